//! One receipt's part of the page: its claims, its timeline, its isolation and its whole journal.

use askama::Template;
use tenterhook_core::advice::audit::CAN_HIDE;
use tenterhook_core::advice::isolation::{self, SummaryLine};
use tenterhook_core::advice::of_bad_signature;
use tenterhook_core::format::journal::RowIndex;
use tenterhook_core::format::observation::MAX_ITEMS;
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
use crate::report::audit::{self, Block};
use crate::report::batch::{Mark, cell_of};
use crate::report::notes::{self, Note};
use crate::run::Judged;

/// A claim quotes this many of its rows, each up to this many characters, and links to more.
const MAX_QUOTED_ROWS: usize = 8;
const MAX_QUOTED_CHARACTERS: usize = 1_200;
const MAX_LINKED_ROWS: usize = 200;
/// In an article that is not whole, a line of an audit names this many things.
const NAMED_IN_BRIEF: usize = 24;

#[derive(Template)]
#[template(path = "receipt.html")]
struct Article<'a> {
    /// Its place in the batch, which is in each of its anchors.
    run: usize,
    /// If not, it has no timeline, journal or rule that held, and quotes only its first findings' rows.
    is_whole: bool,
    judged: &'a Judged,
    report: &'a Report,
    mark: Mark,
    title: String,
    model_requests: String,
    authorship: String,
    identity: Vec<Note>,
    isolation: Vec<SummaryLine>,
    behaviour: Vec<Block>,
    timeline: Timeline<'a>,
    sections: Vec<Section>,
    journal: Vec<ListedRow>,
}

struct QuotedRow<'a> {
    seq: RowIndex,
    row: &'a ListedRow,
    text: String,
}

pub fn article(
    run: usize,
    is_whole: bool,
    judged: &Judged,
    receipt: &Receipt,
    files: &ReceiptFiles,
) -> Result<String> {
    let report = &judged.report;
    let article = Article {
        run,
        is_whole,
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
        behaviour: audit::blocks(report, if is_whole { MAX_ITEMS } else { NAMED_IN_BRIEF }),
        timeline: Timeline::of(report, receipt),
        sections: if is_whole {
            sections(judged, receipt, files)
        } else {
            sections_in_brief(judged, receipt)
        },
        journal: journal::listing(receipt, files),
    };
    article.render().map_err(Error::internal)
}

fn what_happened(judged: &Judged, receipt: &Receipt) -> Vec<Section> {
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
    ];
    sections.retain(|section| !section.claims.is_empty());
    sections
}

fn sections_in_brief(judged: &Judged, receipt: &Receipt) -> Vec<Section> {
    let mut sections = what_happened(judged, receipt);
    for claim in sections.iter_mut().flat_map(|it| &mut it.claims) {
        claim
            .rows
            .truncate(if claim.is_open { MAX_QUOTED_ROWS } else { 0 });
    }
    sections
}

fn sections(judged: &Judged, receipt: &Receipt, files: &ReceiptFiles) -> Vec<Section> {
    let rules = RuleClaims::new(&judged.report, receipt, files);
    let mut sections = what_happened(judged, receipt);
    sections.extend([
        Section {
            title: "Rules on audits",
            claims: rules.of_group(Group::Audit),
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
    ]);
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
        if let Some(source) = &build.source {
            notes.push(Note::new(
                "source",
                format!("{} at {}", source.address, source.id),
            ));
        } else if let Some(commit) = &build.commit {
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
    /// Findings come before the behaviour and the timeline, and the other claims after them.
    fn sections_on_top(&self) -> usize {
        usize::from(!self.report.findings.is_empty())
    }

    fn caveat(&self) -> &'static str {
        CAN_HIDE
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
