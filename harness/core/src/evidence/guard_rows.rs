//! Each row of the guard tables with the runs that answered it, and the answers given to the client.

use std::collections::BTreeMap;

use super::breach::Breach;
use super::direct::Copier;
use super::facts::Facts;
use super::hook_run::HookRun;
use crate::client::{CallEnd, ECHO_CALL_PREFIX, Op, PhaseIndex, row_of_call};
use crate::format::guard::{GuardRow, GuardedTool};
use crate::format::journal::{Entry, HookEnd, RowIndex};
use crate::hook::Role;
use crate::hook::answer::AnswerForm;
use crate::rules::Rejections;

#[derive(Default)]
pub struct TableFacts<'a> {
    /// Those that the run got to, by their places in the inputs.
    pub rows: BTreeMap<usize, RowFacts<'a>>,
    pub echoes: Vec<Echo>,
}

pub struct RowFacts<'a> {
    pub row: &'a GuardRow,
    /// The journal's row that tells of it, or that begins its turn.
    pub seq: RowIndex,
    /// Those of the hooks under test that gate its tool.
    pub runs: Vec<HookRun<'a>>,
    /// If so, each run has the sample's input, and not the row's.
    pub is_direct: bool,
    pub form: Option<AnswerForm>,
}

/// In this phase, the client was given that row's answers on a harmless call.
pub struct Echo {
    pub guard_row: usize,
    pub phase: PhaseIndex,
}

pub fn read<'a>(
    facts: &Facts<'a>,
    copier: &Copier<'_, 'a>,
    rejections: &mut Rejections<Breach>,
) -> TableFacts<'a> {
    let mut launches = BTreeMap::new();
    for tool in facts.spec.guarded_tools() {
        let due = facts
            .spec
            .launches_for_rows(tool, copier.launches.iter().copied());
        launches.insert(tool, due);
    }
    let mut tables = TableFacts::default();
    for (&seq, op) in &facts.timeline.ops {
        let phase = facts.timeline.phase_of[seq];
        match (op, facts.timeline.entry(seq)) {
            (Op::FireRow(place), Entry::RowRun { ends }) => {
                let row = &facts.spec.inputs.guard_rows[*place];
                if !ends.iter().map(|end| &end.run).eq(&launches[&row.tool]) {
                    rejections.add(Breach::OtherGuardsFired, [seq]);
                }
                tables
                    .rows
                    .insert(*place, fired_directly(copier, row, seq, ends));
            }
            (Op::Echo(tool, form), &Entry::Echo { guard_row }) => {
                let echo = guard_row.map(|guard_row| Echo { guard_row, phase });
                let is_due = guard_row == tables.first_in_form(*tool, *form);
                if is_due && echo.iter().all(|echo| tables.is_faithful(facts, echo)) {
                    tables.echoes.extend(echo);
                } else {
                    rejections.add(Breach::OtherAnswerEchoed, [seq]);
                }
            }
            (Op::Turn(turn), _) => {
                let Some(place) = turn.own_call().and_then(|call| row_of_call(&call.id)) else {
                    continue;
                };
                if facts.own_call_end(phase) == CallEnd::Ran {
                    rejections.add(Breach::RowCarriedOut, [seq]);
                }
                tables
                    .rows
                    .insert(place, given_to_client(facts, place, seq));
            }
            _ => {}
        }
    }
    tables
}

fn fired_directly<'a>(
    copier: &Copier<'_, 'a>,
    row: &'a GuardRow,
    seq: RowIndex,
    ends: &[HookEnd],
) -> RowFacts<'a> {
    let mut runs = Vec::new();
    for (place, end) in ends.iter().enumerate() {
        runs.extend(copier.copy(seq, place, end).map(|(run, _)| run));
    }
    runs.retain(HookRun::is_under_test);
    RowFacts {
        row,
        seq,
        runs,
        is_direct: true,
        form: AnswerForm::of_all(ends),
    }
}

fn given_to_client<'a>(facts: &Facts<'a>, place: usize, seq: RowIndex) -> RowFacts<'a> {
    let own = facts.own_runs(facts.timeline.phase_of[seq]).into_iter();
    RowFacts {
        row: &facts.spec.inputs.guard_rows[place],
        seq,
        runs: own
            .filter(|run| run.role == Role::GatesTool)
            .cloned()
            .collect(),
        is_direct: false,
        form: None,
    }
}

impl TableFacts<'_> {
    fn first_in_form(&self, tool: GuardedTool, form: AnswerForm) -> Option<usize> {
        let mut rows = self.rows.iter();
        let (place, _) = rows.find(|(_, it)| it.row.tool == tool && it.form == Some(form))?;
        Some(*place)
    }

    /// Whether each hook that answered the row said the very same on the harmless call.
    fn is_faithful(&self, facts: &Facts<'_>, echo: &Echo) -> bool {
        let runs = facts.runs_in(echo.phase).iter();
        let mut repeated = runs.filter(|run| run.input.call().starts_with(ECHO_CALL_PREFIX));
        repeated.all(|again| {
            let mut originals = self.rows[&echo.guard_row].runs.iter();
            let original = originals.find(|run| is_same_hook(run, again));
            original.is_none_or(|run| {
                (run.exit, &run.stdout, &run.stderr) == (again.exit, &again.stdout, &again.stderr)
            })
        })
    }
}

fn is_same_hook(one: &HookRun<'_>, other: &HookRun<'_>) -> bool {
    (&one.event, &one.matched_value, &one.command, one.root)
        == (
            &other.event,
            &other.matched_value,
            &other.command,
            other.root,
        )
}
