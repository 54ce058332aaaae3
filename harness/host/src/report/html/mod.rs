//! One self-contained HTML page, with no script. The templates escape every value.

mod claims;
mod timeline;

use askama::Template;

use self::claims::Section;
use self::timeline::Timeline;
use super::behaviour::{self, Comparison};
use super::grid::{Batch, Grid, Mark, cell_of};
use crate::error::{Error, Result};
use crate::gate::outcome::Report;
use crate::journal::{Direction, Entry};
use crate::receipt::{Authorship, Evidence, Files, JOURNAL};
use crate::run::Judged;
use crate::text::{clipped, excerpt};

/// How every such file begins.
pub const SIGN: &str = "<!DOCTYPE html>\n<!-- tenterhook report -->";
/// Characters of one row in the journal's listing, and where a claim quotes it.
const LISTED: usize = 20_000;
const QUOTED: usize = 1_200;
/// A claim quotes this many of its rows, and links to more.
const MAX_QUOTED: usize = 8;
const MAX_LINKED: usize = 200;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    batch: &'a Batch,
    grid: &'a Grid,
    comparisons: Vec<Comparison<'a>>,
    articles: &'a [String],
}

#[derive(Template)]
#[template(path = "receipt.html")]
struct Article<'a> {
    /// Its place in the batch, which is in each of its anchors.
    run: usize,
    judged: &'a Judged,
    report: &'a Report,
    mark: Mark,
    title: String,
    authorship: String,
    identity: Vec<(&'static str, String)>,
    timeline: Timeline<'a>,
    sections: Vec<Section>,
    journal: Vec<JournalRow>,
}

struct JournalRow {
    kind: String,
    gist: String,
    text: String,
}

/// A cell's receipt. It is rendered by itself, so that only one journal is in memory at a time.
pub fn article(run: usize, judged: &Judged, evidence: &Evidence, files: &Files) -> Result<String> {
    let authorship = match &evidence.authorship {
        Authorship::SignedBy(principal) => format!("Authenticated: signed by {principal}."),
        Authorship::Refused(reason) => format!("Not authenticated: {reason}."),
        Authorship::Unchecked => "Not authenticated: no signature was verified.".into(),
    };
    let article = Article {
        run,
        judged,
        report: &judged.report,
        mark: Mark::of(judged),
        title: cell_of(judged).0,
        authorship,
        identity: identity(judged),
        timeline: Timeline::of(&judged.report, evidence),
        sections: claims::sections(judged, evidence, files),
        journal: journal(evidence, files),
    };
    article.render().map_err(Error::internal)
}

pub fn page(batch: &Batch, articles: &[String]) -> Result<String> {
    let grid = batch.grid();
    let page = Page {
        batch,
        grid: &grid,
        comparisons: behaviour::comparisons(batch, &grid),
        articles,
    };
    // The markup itself holds no control character but the line feed.
    Ok(format!(
        "{SIGN}\n{}\n",
        super::legible(&page.render().map_err(Error::internal)?)
    ))
}

fn identity(judged: &Judged) -> Vec<(&'static str, String)> {
    let mut lines = Vec::from_iter(
        judged
            .receipt
            .iter()
            .map(|path| ("receipt", path.display().to_string())),
    );
    if let Some(inputs) = &judged.inputs {
        lines.push((
            "client",
            format!(
                "{}, sha256 {}",
                inputs.pin.package, inputs.pin.executable.sha256
            ),
        ));
        lines.push((
            "tenterhook",
            format!(
                "{}, sha256 {}",
                inputs.tenterhook.version, inputs.tenterhook.sha256
            ),
        ));
    }
    let builds = judged.report.builds.iter();
    lines.extend(builds.map(|build| ("build", format!("{}, sha256 {}", build.name, build.sha256))));
    lines
}

/// The lines as they are in the file, with the first that could not be read.
fn journal(evidence: &Evidence, files: &Files) -> Vec<JournalRow> {
    let bytes = files.bytes.get(JOURNAL).map_or(&[][..], Vec::as_slice);
    let lines = bytes
        .split_inclusive(|&byte| byte == b'\n')
        .take(evidence.rows.len() + 1)
        .enumerate();
    let row = |(seq, line): (usize, &[u8])| {
        #[derive(serde::Deserialize)]
        struct Kind {
            kind: String,
        }
        let kind = serde_json::from_slice::<Kind>(line).map_or("unreadable".into(), |row| row.kind);
        let text = clipped(String::from_utf8_lossy(line).trim_end(), LISTED);
        JournalRow {
            kind,
            gist: evidence
                .rows
                .get(seq)
                .map(|row| excerpt(&gist(row)))
                .unwrap_or_default(),
            text,
        }
    };
    lines.map(row).collect()
}

fn gist(row: &crate::journal::Row) -> String {
    let words = |paths: &[&str]| -> String {
        paths
            .iter()
            .filter_map(|path| Some(format!(" {}", row.json().pointer(path)?.as_str()?)))
            .collect()
    };
    match &row.entry {
        Entry::Frame { process, dir, .. } => {
            let way = if *dir == Direction::ToClient {
                "to"
            } else {
                "from"
            };
            format!(
                "{way} {process}{}",
                words(&["/type", "/subtype", "/request/subtype", "/state", "/method"])
            )
        }
        Entry::Marker { build, .. } => format!("{build}{}", words(&["/hook_event_name"])),
        Entry::Start { process, .. } | Entry::Hangup { process } | Entry::Exit { process, .. } => {
            process.clone()
        }
        Entry::Step { label: text }
        | Entry::Stage { build: text, .. }
        | Entry::Write { path: text, .. }
        | Entry::Log { raw: text, .. }
        | Entry::HookStart { command: text, .. }
        | Entry::Tripwire { line: text, .. } => text.clone(),
        Entry::Exec { argv, .. } => argv.join(" "),
        Entry::ModelRequest(request) => request.line.clone(),
        _ => String::new(),
    }
}

impl Page<'_> {
    /// The cells that have a receipt come first in the batch.
    fn article_of(&self, entry: &super::grid::Entry) -> Option<usize> {
        entry.run.filter(|run| *run < self.articles.len())
    }
}

impl Article<'_> {
    /// Findings come before the timeline, and the other claims after it.
    fn before_timeline(&self) -> usize {
        (!self.report.findings.is_empty()).into()
    }

    fn quoted(&self, rows: &[usize]) -> Vec<(usize, &JournalRow, String)> {
        let quote = |&seq: &usize| {
            self.journal
                .get(seq)
                .map(|row| (seq, row, clipped(&row.text, QUOTED)))
        };
        rows.iter().take(MAX_QUOTED).filter_map(quote).collect()
    }

    fn linked(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter()
            .copied()
            .skip(MAX_QUOTED)
            .take(MAX_LINKED)
            .filter(|seq| *seq < self.journal.len())
            .collect()
    }

    fn unlinked(&self, rows: &[usize]) -> usize {
        rows.len().saturating_sub(MAX_QUOTED + MAX_LINKED)
    }
}
