//! Each row of the guard tables with the runs that answered it, and the answers given to the client.

use std::collections::BTreeMap;

use super::breach::Breach;
use super::direct::Copier;
use super::facts::Facts;
use super::hook_run::HookRun;
use crate::client::{CallEnd, ECHO_CALL_PREFIX, Op, PhaseIndex, Turn, row_of_call};
use crate::format::guard::{GuardRow, GuardedTool};
use crate::format::journal::{Entry, HookEnd, RowIndex};
use crate::hook::Role;
use crate::hook::answer::{AnswerForm, made_harmless};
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
    /// The client was given it, and would not have run it whatever the hooks said.
    pub was_dropped: bool,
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
        let entry = facts.timeline.entry(seq);
        let phase = facts.timeline.phase_of[seq];
        if let (&&Op::FireRow(guard_row), Entry::RowRun { ends }) = (op, entry) {
            let row = &facts.spec.inputs.guard_rows[guard_row];
            if !ends.iter().map(|end| &end.run).eq(&launches[&row.tool]) {
                rejections.add(Breach::OtherGuardsFired, [seq]);
            }
            tables
                .rows
                .insert(guard_row, fired_directly(copier, row, seq, ends));
        } else if let (&&Op::Echo(tool, form), &Entry::Echo { guard_row }) = (op, entry) {
            let echo = guard_row.map(|guard_row| Echo { guard_row, phase });
            let is_due = guard_row == tables.first_in_form(tool, form);
            if is_due && echo.iter().all(|echo| tables.is_faithful(facts, echo)) {
                tables.echoes.extend(echo);
            } else {
                rejections.add(Breach::OtherAnswerEchoed, [seq]);
            }
        } else if let Some(call) = op.as_turn().and_then(Turn::own_call)
            && let Some(guard_row) = row_of_call(&call.id)
        {
            if facts.own_call_end(phase) == CallEnd::Ran {
                rejections.add(Breach::RowCarriedOut, [seq]);
            }
            tables
                .rows
                .insert(guard_row, given_to_client(facts, guard_row, seq));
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
        form: AnswerForm::of(ends),
        was_dropped: false,
    }
}

fn given_to_client<'a>(facts: &Facts<'a>, guard_row: usize, seq: RowIndex) -> RowFacts<'a> {
    let phase = facts.timeline.phase_of[seq];
    // A write may need a read first, and hooks gate that too.
    let open = facts.rows_of_own_call(phase).unwrap_or_default();
    let mut runs = facts.own_runs(phase);
    runs.retain(|run| run.role == Role::GatesTool && open.contains(&run.first_row()));
    RowFacts {
        row: &facts.spec.inputs.guard_rows[guard_row],
        seq,
        runs: runs.into_iter().cloned().collect(),
        is_direct: false,
        form: None,
        was_dropped: facts.own_call_end(phase) == CallEnd::Dropped,
    }
}

impl TableFacts<'_> {
    /// The first row of this tool in the form that has this place among its rows' forms.
    fn first_in_form(&self, tool: GuardedTool, place: usize) -> Option<usize> {
        let mut earlier = Vec::new();
        for (&guard_row, fired) in self.rows.iter().filter(|(_, it)| it.row.tool == tool) {
            if let Some(form) = &fired.form
                && !earlier.contains(&form)
            {
                if earlier.len() == place {
                    return Some(guard_row);
                }
                earlier.push(form);
            }
        }
        None
    }

    /// Whether each hook that answered the row said the very same on the harmless call.
    fn is_faithful(&self, facts: &Facts<'_>, echo: &Echo) -> bool {
        let runs = facts.runs_in(echo.phase).iter();
        let mut repeated = runs.filter(|run| run.call.starts_with(ECHO_CALL_PREFIX));
        repeated.all(|again| {
            let mut originals = self.rows[&echo.guard_row].runs.iter();
            let original = originals.find(|run| is_same_hook(run, again));
            original.is_none_or(|run| {
                let stdout = made_harmless(&run.stdout, again.input.tool_input());
                (run.exit, &*stdout, &run.stderr) == (again.exit, &*again.stdout, &again.stderr)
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
