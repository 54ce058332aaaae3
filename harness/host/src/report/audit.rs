//! What every format says of an audit: a block of lines for each actor, and one table of many plugins.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use tenterhook_core::advice::audit::{listed, verb};
use tenterhook_core::format::audit::{Behaviour, Deed};
use tenterhook_core::format::decoy::DECOYS;
use tenterhook_core::format::journal::RowIndex;
use tenterhook_core::report::{ActorLine, Report};
use tenterhook_core::util::text::{count, excerpt};

use super::batch::{Batch, Mark, cell_of};
use super::notes::Note;

/// The table has these, and names this many of each.
const COLUMNS: [Deed; 6] = [
    Deed::Hosts,
    Deed::Approves,
    Deed::Reads,
    Deed::Writes,
    Deed::LeftRunning,
    Deed::Programs,
];
const NAMED_IN_A_CELL: usize = 2;
const NOTHING: &str = "-";

pub struct Block {
    pub title: String,
    /// Where it is declared, and how long it took.
    pub detail: String,
    pub lines: Vec<Note>,
    pub rows: Vec<RowIndex>,
}

/// Each line names up to `at_most` things. Against an old build, there is only what differs.
pub fn blocks(report: &Report, at_most: usize) -> Vec<Block> {
    let (Some(audit), Some(behaviour)) = (&report.audit, &report.behaviour) else {
        return Vec::new();
    };
    let mut blocks = Vec::new();
    if let (Some(added), Some(dropped)) = (&audit.added, &audit.dropped) {
        blocks.extend(block("The new build adds", lines(added, at_most)));
        blocks.extend(block("The new build drops", lines(dropped, at_most)));
        if blocks.is_empty() {
            blocks.push(remark("No difference from the old build"));
        }
        let mut gaps = Vec::new();
        for actor in audit
            .actors
            .iter()
            .filter(|it| !it.not_exercised.is_empty())
        {
            gaps.push(Note::new("not exercised:", excerpt(&actor.name)));
        }
        blocks.extend(block("Not compared whole", gaps));
        return blocks;
    }
    for actor in &audit.actors {
        blocks.push(of_actor(actor, at_most));
    }
    if blocks.is_empty() {
        blocks.push(remark("It declares no hook and no MCP server"));
    }
    let mut left = Behaviour::default();
    for deed in [Deed::Settings, Deed::LeftBehind] {
        left.add(deed, behaviour.items(deed));
    }
    blocks.extend(block("After the uninstall", lines(&left, at_most)));
    blocks
}

fn remark(title: &str) -> Block {
    Block {
        title: title.into(),
        detail: String::new(),
        lines: Vec::new(),
        rows: Vec::new(),
    }
}

fn block(title: &str, lines: Vec<Note>) -> Option<Block> {
    (!lines.is_empty()).then(|| Block {
        lines,
        ..remark(title)
    })
}

fn lines(behaviour: &Behaviour, at_most: usize) -> Vec<Note> {
    let lists = behaviour.lists();
    lists
        .map(|(deed, items)| Note::new(verb(deed), listed(items, at_most)))
        .collect()
}

fn of_actor(actor: &ActorLine, at_most: usize) -> Block {
    let mut lines = Vec::new();
    for (deed, items) in actor.behaviour.lists() {
        // The block's title is all that these two lists would say.
        lines.push(match deed {
            Deed::TranscriptReadBy => Note::new("reads", "the conversation's transcript"),
            Deed::ContextGivenBy => {
                let length = count(actor.behaviour.context_chars, "character");
                let start = excerpt(actor.context.as_deref().unwrap_or_default());
                Note::new("tells the model", format!("{length}: {start}"))
            }
            _ => Note::new(verb(deed), listed(items, at_most)),
        });
    }
    if lines.is_empty() && actor.ran {
        lines.push(Note::new("does", "nothing outside its own folders"));
    }
    let gaps = actor.not_exercised.iter();
    lines.extend(gaps.map(|gap| Note::new("not exercised:", gap)));

    let mut details = vec![
        actor
            .declared_at
            .clone()
            .unwrap_or_else(|| excerpt(&actor.command)),
    ];
    details.extend(actor.ms.map(|ms| format!("{ms} ms")));
    Block {
        title: excerpt(&actor.name),
        detail: details.join(", "),
        lines,
        rows: actor.rows.clone(),
    }
}

/// Several audits, a row each, the worst first.
pub struct Table {
    pub headings: Vec<&'static str>,
    pub rows: Vec<TableRow>,
}

pub struct TableRow {
    pub mark: Mark,
    pub title: String,
    /// Its place in the batch's `judged`, if it has a verdict.
    pub run: Option<usize>,
    /// One for each heading.
    pub cells: Vec<String>,
}

impl Table {
    /// `None` unless the batch has several runs, and all that have a receipt are audits.
    pub fn of(batch: &Batch) -> Option<Self> {
        let mut made = batch.judged.iter().filter(|run| run.inputs.is_some());
        let has_an_audit = batch.judged.iter().any(|run| run.is_an_audit());
        if batch.size() < 2 || !has_an_audit || !made.all(|run| run.is_an_audit()) {
            return None;
        }
        let of_runs = batch.judged.iter().enumerate();
        let of_runs = of_runs.map(|(run, judged)| (cell_of(judged), Mark::of(judged), Some(run)));
        let broken = batch.broken.iter().filter_map(|broken| broken.cell.clone());
        let all = Vec::from_iter(of_runs.chain(broken.map(|cell| (cell, Mark::Error, None))));
        let clients = BTreeSet::from_iter(all.iter().map(|(cell, ..)| &cell.client));

        let mut rows = Vec::new();
        for (cell, mark, run) in &all {
            rows.push(TableRow {
                mark: *mark,
                title: if clients.len() > 1 {
                    cell.to_string()
                } else {
                    cell.title.clone()
                },
                run: *run,
                cells: cells(run.map(|run| &batch.judged[run].report)),
            });
        }
        // The columns are in the order of what a reviewer minds most.
        rows.sort_by_cached_key(|row| {
            let filled = Vec::from_iter(row.cells.iter().map(|cell| cell != NOTHING));
            Reverse((row.mark, filled))
        });
        let headings = COLUMNS.map(verb).into_iter().chain(["not exercised"]);
        Some(Self {
            headings: headings.collect(),
            rows,
        })
    }
}

/// Against an old build, they have only what was added.
fn cells(report: Option<&Report>) -> Vec<String> {
    let Some((audit, all)) = report.and_then(|it| it.audit.as_ref().zip(it.behaviour.as_ref()))
    else {
        return vec!["?".into(); COLUMNS.len() + 1];
    };
    let shown = audit.added.as_ref().unwrap_or(all);
    let mut cells = Vec::new();
    for deed in COLUMNS {
        let mut items = Vec::from_iter(shown.items(deed).map(String::as_str));
        if deed == Deed::Reads {
            items.sort_by_key(|path| DECOYS.iter().all(|decoy| decoy.path != *path));
            items.extend(
                shown
                    .items(Deed::TranscriptReadBy)
                    .next()
                    .map(|_| "the transcript"),
            );
        }
        cells.push(in_a_cell(items));
    }
    let mut unseen = Vec::from_iter(&audit.actors);
    unseen.retain(|actor| !actor.not_exercised.is_empty());
    cells.push(in_a_cell(
        unseen.iter().map(|it| it.name.as_str()).collect(),
    ));
    cells
}

fn in_a_cell(items: Vec<&str>) -> String {
    if items.is_empty() {
        return NOTHING.into();
    }
    listed(items, NAMED_IN_A_CELL)
}
