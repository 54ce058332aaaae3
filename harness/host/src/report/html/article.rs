//! One receipt's part of the page: its claims, its timeline, its isolation and its whole journal.

use askama::Template;
use tenterhook_core::advice::isolation::{self, SummaryLine};
use tenterhook_core::advice::of_bad_signature;
use tenterhook_core::format::journal::RowIndex;
use tenterhook_core::format::receipt::{Authorship, Receipt, ReceiptFiles};
use tenterhook_core::report::Report;
use tenterhook_core::rules::Group;
use tenterhook_core::util::text::{clipped, count};

use super::claim::Section;
use super::journal::{self, ListedRow};
use super::rule_claims::RuleClaims;
use super::run_claims;
use super::timeline::Timeline;
use crate::error::{Error, Result};
use crate::report::batch::{Mark, cell_of};
use crate::report::notes::{self, Note};
use crate::run::Judged;

/// A claim quotes this many of its rows, each up to this many characters, and links to more.
const MAX_QUOTED_ROWS: usize = 8;
const MAX_QUOTED_CHARACTERS: usize = 1_200;
const MAX_LINKED_ROWS: usize = 200;

#[derive(Template)]
#[template(path = "receipt.html")]
struct Article<'a> {
    /// Its place in the batch, which is in each of its anchors.
    run: usize,
    judged: &'a Judged,
    report: &'a Report,
    mark: Mark,
    title: String,
    model_requests: String,
    authorship: String,
    identity: Vec<Note>,
    isolation: Vec<SummaryLine>,
    timeline: Timeline<'a>,
    sections: Vec<Section>,
    journal: Vec<ListedRow>,
}

struct QuotedRow<'a> {
    seq: RowIndex,
    row: &'a ListedRow,
    text: String,
}

/// Each is rendered by itself, so that only one journal is in memory at a time.
pub fn article(
    run: usize,
    judged: &Judged,
    receipt: &Receipt,
    files: &ReceiptFiles,
) -> Result<String> {
    let report = &judged.report;
    let article = Article {
        run,
        judged,
        report,
        mark: Mark::of(judged),
        title: cell_of(judged).title,
        model_requests: count(report.model_requests, "model request"),
        authorship: authorship(&receipt.authorship),
        identity: identity(judged),
        isolation: judged
            .container
            .as_ref()
            .map(isolation::summary)
            .unwrap_or_default(),
        timeline: Timeline::of(report, receipt),
        sections: sections(judged, receipt, files),
        journal: journal::listing(receipt, files),
    };
    article.render().map_err(Error::internal)
}

fn sections(judged: &Judged, receipt: &Receipt, files: &ReceiptFiles) -> Vec<Section> {
    let rules = RuleClaims::new(&judged.report, receipt, files);
    let mut sections = vec![
        Section {
            title: "Findings",
            claims: run_claims::findings(judged),
        },
        Section {
            title: "Hooks",
            claims: run_claims::hooks(&judged.report),
        },
        Section {
            title: "Probes",
            claims: run_claims::probes(&judged.report, receipt),
        },
        Section {
            title: "Rules on expectations",
            claims: rules.of_group(Group::Expectation),
        },
        Section {
            title: "Rules on hooks",
            claims: rules.of_group(Group::Hook),
        },
        Section {
            title: "Rules on the evidence",
            claims: rules.of_group(Group::Evidence),
        },
        Section {
            title: "Rules on the receipt",
            claims: rules.of_group(Group::Receipt),
        },
    ];
    sections.retain(|section| !section.claims.is_empty());
    sections
}

fn authorship(authorship: &Authorship) -> String {
    match authorship {
        Authorship::SignedBy(signer) => notes::authorship(Some(signer)),
        Authorship::Unchecked => notes::authorship(None),
        Authorship::Refused(reason) => format!("Not authenticated: {}.", of_bad_signature(reason)),
    }
}

/// Where the receipt is, the digests of all that ran, and what the hooks cost.
fn identity(judged: &Judged) -> Vec<Note> {
    let mut notes = Vec::new();
    if let Some(path) = &judged.receipt {
        notes.push(Note::new("receipt", path.display().to_string()));
    }
    if let Some(inputs) = &judged.inputs {
        notes.push(with_digest(
            "client",
            &inputs.pin.package,
            &inputs.pin.executable.sha256,
        ));
        notes.push(with_digest(
            "tenterhook",
            &inputs.tenterhook.version,
            &inputs.tenterhook.sha256,
        ));
    }
    if let Some(cost) = judged.report.cost.as_ref().and_then(notes::cost_in_words) {
        notes.push(Note::new("cost", cost));
    }
    for build in &judged.report.builds {
        notes.push(with_digest("build", &build.name, &build.sha256));
        if let Some(commit) = &build.commit {
            let text = format!("{} ({})", commit.id, notes::state_of(commit));
            notes.push(Note::new("commit", text));
        }
    }
    notes
}

fn with_digest(label: &'static str, name: &str, sha256: &str) -> Note {
    Note::new(label, format!("{name}, sha256 {sha256}"))
}

impl Article<'_> {
    /// Findings come before the timeline, and the other claims after it.
    fn sections_before_timeline(&self) -> usize {
        if self.report.findings.is_empty() {
            0
        } else {
            1
        }
    }

    fn quoted(&self, rows: &[RowIndex]) -> Vec<QuotedRow<'_>> {
        let mut quoted = Vec::new();
        for &seq in rows.iter().take(MAX_QUOTED_ROWS) {
            if let Some(row) = self.journal.get(seq) {
                quoted.push(QuotedRow {
                    seq,
                    row,
                    text: clipped(&row.text, MAX_QUOTED_CHARACTERS),
                });
            }
        }
        quoted
    }

    fn linked(&self, rows: &[RowIndex]) -> Vec<RowIndex> {
        let further = rows
            .iter()
            .copied()
            .skip(MAX_QUOTED_ROWS)
            .take(MAX_LINKED_ROWS);
        further.filter(|seq| *seq < self.journal.len()).collect()
    }

    fn unlinked(&self, rows: &[RowIndex]) -> usize {
        rows.len().saturating_sub(MAX_QUOTED_ROWS + MAX_LINKED_ROWS)
    }
}
