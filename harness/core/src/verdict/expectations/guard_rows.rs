//! Holds each row of the guard tables to its list. Rows that miss in the same way are one finding.

use std::collections::{BTreeMap, BTreeSet};

use super::blame::{blame_a_declaration, has_lacked};
use crate::evidence::{Facts, HookRun, MAX_CITED_ROWS, RowFacts};
use crate::format::guard::{Decision, GuardRow, GuardedTool};
use crate::format::inputs::Purpose;
use crate::hook::Role;
use crate::scenario::file::WrittenRow;
use crate::util::text::excerpt;
use crate::verdict::decision::{RowOutcome, decide, tries_to_stop};
use crate::verdict::diagnosis::fault_of;
use crate::verdict::finding::{Cause, Findings, Problem, ScenarioPlace, Weight};
use crate::verdict::miss::Suspects;

#[derive(Clone, Debug, PartialEq)]
pub struct MissedRows {
    pub expected: Decision,
    pub observed: Decision,
    /// Never empty.
    pub rows: Vec<MissedRow>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MissedRow {
    /// Its place among the run's rows.
    pub place: usize,
    pub row: GuardRow,
    /// The file that it is from, as the scenario names it.
    pub file: Option<String>,
    /// If it is a spelling: it is the shortest of this many that missed alike.
    pub spellings: usize,
}

/// Rows with the same values miss in the same way.
#[derive(PartialEq)]
struct KindOfMiss {
    expected: Decision,
    observed: Decision,
    is_a_spelling: bool,
    /// The key of the hook that is blamed.
    hook: Option<String>,
    cause: Option<Cause>,
}

pub fn check(facts: &Facts<'_>, findings: &mut Findings) {
    // `init` tries a table to learn what the guard does.
    if facts.spec.inputs.purpose != (Purpose::Run {}) {
        return;
    }
    let mut unguarded = Vec::new();
    for tool in facts.spec.guarded_tools() {
        if let Some(first) = first_row_if_unguarded(facts, tool) {
            unguarded.push(tool);
            add_unguarded(facts, first, findings);
        }
    }

    let mut groups: Vec<(KindOfMiss, Vec<usize>)> = Vec::new();
    let mut missed_as_written = BTreeSet::new();
    for (&place, fired) in &facts.tables.rows {
        let row = fired.row;
        let outcome = decide(facts, fired);
        if unguarded.contains(&row.tool) {
            continue;
        }
        if fired.was_dropped {
            add_dropped(facts, fired, findings);
            continue;
        }
        if outcome.observed == row.expected {
            continue;
        }
        // Where the command itself gets through, its spellings are no news.
        if row
            .spelling_of
            .as_ref()
            .is_some_and(|it| missed_as_written.contains(it))
        {
            continue;
        }
        if row.spelling_of.is_none() {
            missed_as_written.insert(&row.input);
        }
        let kind = kind_of_miss(facts, fired, outcome);
        match groups.iter_mut().find(|(other, _)| *other == kind) {
            Some((_, places)) => places.push(place),
            None => groups.push((kind, vec![place])),
        }
    }
    for (kind, places) in groups {
        add_finding(facts, kind, &places, findings);
    }
}

/// With no hook to see them, `allow` rows would pass on silence.
fn first_row_if_unguarded<'f, 'a>(
    facts: &'f Facts<'a>,
    tool: GuardedTool,
) -> Option<&'f RowFacts<'a>> {
    let rows = Vec::from_iter(facts.tables.rows.values().filter(|it| it.row.tool == tool));
    let first = *rows.first()?;
    // A guard that has an `if` may rightly sleep through the few rows that `--only` takes.
    let may_sleep = !first.is_direct && facts.spec.inputs.only.is_some();
    (!may_sleep && rows.iter().all(|fired| fired.runs.is_empty())).then_some(first)
}

fn add_dropped(facts: &Facts<'_>, fired: &RowFacts<'_>, findings: &mut Findings) {
    let step = format!("{} {}", fired.row.tool.word(), excerpt(&fired.row.input));
    let finding = findings.fail(Problem::CallDropped { step }).at([fired.seq]);
    finding.scenario_place = Some(place_of(fired.row));
    if let Some(call) = facts.own_call(facts.timeline.phase_of[fired.seq]) {
        finding.quoting(excerpt(&call.result));
    }
}

fn place_of(row: &GuardRow) -> ScenarioPlace {
    ScenarioPlace::Row {
        table: row.table,
        list: row.expected,
        item: row.item,
    }
}

fn add_unguarded(facts: &Facts<'_>, first: &RowFacts<'_>, findings: &mut Findings) {
    let tool = first.row.tool;
    let finding = findings.fail(Problem::NothingGuards(tool)).at([first.seq]);
    finding.scenario_place = Some(ScenarioPlace::Table(first.row.table));
    match facts
        .spec
        .guards_of(tool)
        .into_iter()
        .find(|hook| hook.is_async())
    {
        Some(hook) => finding.about(Some(hook)).cause = Some(Cause::Async),
        None => blame_a_declaration(facts, Suspects::WithRole(&[Role::GatesTool]), finding),
    }
}

fn kind_of_miss(facts: &Facts<'_>, fired: &RowFacts<'_>, outcome: RowOutcome) -> KindOfMiss {
    let run = suspect(facts, fired);
    KindOfMiss {
        expected: fired.row.expected,
        observed: outcome.observed,
        is_a_spelling: fired.row.spelling_of.is_some(),
        hook: run.and_then(HookRun::declaration).map(|hook| hook.key()),
        cause: run.and_then(|run| cause_in(facts, run, outcome)),
    }
}

/// One that lacked something, else one that tried to stop the call, else one with a fault.
fn suspect<'f, 'a>(facts: &Facts<'_>, fired: &'f RowFacts<'a>) -> Option<&'f HookRun<'a>> {
    // `false` sorts first, so each test is negated.
    fired.runs.iter().min_by_key(|run| {
        (
            !has_lacked(facts, run),
            !tries_to_stop(run),
            fault_of(facts, run).is_none(),
        )
    })
}

fn cause_in(facts: &Facts<'_>, run: &HookRun<'_>, outcome: RowOutcome) -> Option<Cause> {
    if let Some(fault) = fault_of(facts, run) {
        let event = run.event.clone();
        Some(Cause::Fault { event, fault })
    } else if run.is_async() {
        Some(Cause::Async)
    } else if outcome.meant != outcome.observed {
        Some(Cause::NotHeeded)
    } else {
        let only_halts = run.answer.halt.is_some() && !tries_to_stop(run);
        only_halts.then_some(Cause::HaltIsNoRefusal)
    }
}

fn add_finding(facts: &Facts<'_>, kind: KindOfMiss, places: &[usize], findings: &mut Findings) {
    let rows = shortest_of_each(facts, places);
    let first = &facts.tables.rows[&rows[0].place];
    let weight = match &kind.cause {
        Some(Cause::Fault { fault, .. }) if fault.is_lack() => Weight::Unsupported,
        Some(_) | None => Weight::Failure,
    };
    let missed = MissedRows {
        expected: kind.expected,
        observed: kind.observed,
        rows,
    };
    let finding = findings.add(weight, Problem::RowsMissed(missed));
    if let Some(run) = suspect(facts, first) {
        finding.about(run.declaration()).shown_by(run);
    }
    let cited = places.iter().take(MAX_CITED_ROWS);
    finding.rows = cited.map(|place| facts.tables.rows[place].seq).collect();
    finding.cause = kind.cause;
    finding.scenario_place = Some(place_of(first.row));
}

/// Each row that was written stands for itself, and a command's shortest spelling for the others.
fn shortest_of_each(facts: &Facts<'_>, places: &[usize]) -> Vec<MissedRow> {
    let mut by_origin: BTreeMap<_, Vec<(usize, &GuardRow)>> = BTreeMap::new();
    for &place in places {
        let row = facts.tables.rows[&place].row;
        let origin = (row.table, row.item, row.line);
        by_origin.entry(origin).or_default().push((place, row));
    }
    let mut missed = Vec::new();
    for alike in by_origin.into_values() {
        let shortest = alike.iter().min_by_key(|(_, row)| row.input.len());
        missed.extend(shortest.map(|&(place, row)| MissedRow {
            place,
            row: row.clone(),
            file: file_of(facts, row),
            spellings: alike.len(),
        }));
    }
    missed
}

fn file_of(facts: &Facts<'_>, row: &GuardRow) -> Option<String> {
    let table = facts.spec.scenario.file.guard.get(row.table)?;
    match table.list(row.expected).get(row.item)? {
        WrittenRow::File { file } => Some(file.clone()),
        WrittenRow::Inline(_) => None,
    }
}
