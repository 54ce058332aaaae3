//! Holds each row of the guard tables to its list. Rows that miss in the same way are one finding.

use std::collections::{BTreeMap, BTreeSet};

use super::blame::{blame_a_declaration, has_lacked};
use crate::evidence::{Facts, HookRun, MAX_CITED_ROWS, RowFacts};
use crate::format::guard::{Decision, GuardRow, GuardedTool};
use crate::format::inputs::Purpose;
use crate::hook::Role;
use crate::scenario::file::WrittenRow;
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
struct Way {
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
    let mut unguarded = facts.spec.guarded_tools();
    unguarded.retain(|&tool| tell_if_unguarded(facts, tool, findings));

    let mut groups: Vec<(Way, Vec<usize>)> = Vec::new();
    let mut missed_as_written = BTreeSet::new();
    for (&place, fired) in &facts.tables.rows {
        let row = fired.row;
        let outcome = decide(facts, fired);
        if outcome.observed == row.expected || unguarded.contains(&row.tool) {
            continue;
        }
        // Where the command itself gets through, its spellings are no news.
        match &row.spelling_of {
            Some(written) if missed_as_written.contains(written) => continue,
            Some(_) => {}
            None => drop(missed_as_written.insert(&row.input)),
        }
        let way = way_of(facts, fired, outcome);
        match groups.iter_mut().find(|(other, _)| *other == way) {
            Some((_, places)) => places.push(place),
            None => groups.push((way, vec![place])),
        }
    }
    for (way, places) in groups {
        tell(facts, way, &places, findings);
    }
}

/// With no hook to see them, `allow` rows would pass on silence. Says whether it found that.
fn tell_if_unguarded(facts: &Facts<'_>, tool: GuardedTool, findings: &mut Findings) -> bool {
    let rows = Vec::from_iter(facts.tables.rows.values().filter(|it| it.row.tool == tool));
    // A guard that has an `if` is right to sleep through a harmless row.
    let is_due = |fired: &&&RowFacts<'_>| fired.is_direct || fired.row.expected != Decision::Allow;
    let Some(first) = rows.iter().find(is_due) else {
        return false;
    };
    if rows.iter().any(|fired| !fired.runs.is_empty()) {
        return false;
    }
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
    true
}

fn way_of(facts: &Facts<'_>, fired: &RowFacts<'_>, outcome: RowOutcome) -> Way {
    let run = suspect(facts, fired);
    Way {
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
    } else if outcome.read != outcome.observed {
        Some(Cause::NotHeeded)
    } else {
        let only_halts = run.answer.halt.is_some() && !tries_to_stop(run);
        only_halts.then_some(Cause::HaltIsNoRefusal)
    }
}

fn tell(facts: &Facts<'_>, way: Way, places: &[usize], findings: &mut Findings) {
    let rows = shortest_of_each(facts, places);
    let first = &facts.tables.rows[&rows[0].place];
    let weight = match &way.cause {
        Some(Cause::Fault { fault, .. }) if fault.is_lack() => Weight::Unsupported,
        Some(_) | None => Weight::Failure,
    };
    let missed = MissedRows {
        expected: way.expected,
        observed: way.observed,
        rows,
    };
    let finding = findings.add(weight, Problem::RowsMissed(missed));
    if let Some(run) = suspect(facts, first) {
        finding.about(run.declaration()).shown_by(run);
    }
    let cited = places.iter().take(MAX_CITED_ROWS);
    finding.rows = cited.map(|place| facts.tables.rows[place].seq).collect();
    finding.cause = way.cause;
    finding.scenario_place = Some(ScenarioPlace::Row {
        table: first.row.table,
        list: first.row.expected,
        item: first.row.item,
    });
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
