//! The phases of the guard tables. In none of them is a row carried out.

use std::fmt::Display;

use crate::client::{
    Call, ECHO_CALL_PREFIX, Inability, MAX_ECHOES, Op, Phase, Planner, RunSpec, SAMPLE_TEXT,
    row_call_id,
};
use crate::format::frozen::PhaseLabel;
use crate::format::guard::GuardedTool;
use crate::format::layout::BLOCKER_WORKS;
use crate::hook::marker::ROW_CALL_PREFIX;
use crate::scenario::{Step, file};

/// Each leaves a row of the journal for every hook, and a phase may have only so many.
const ROWS_IN_A_PHASE: usize = 100;
const PROMPT: &str = "Make the next call.";

pub fn phases(spec: &RunSpec<'_>, planner: &mut dyn Planner) -> Result<Vec<Phase>, Inability> {
    let mut phases = Vec::new();
    for tool in spec.guarded_tools() {
        let all = &spec.inputs.guard_rows;
        let rows = Vec::from_iter((0..all.len()).filter(|&row| all[row].tool == tool));
        if spec.fires_rows_directly(tool) {
            phases.extend(fired_directly(planner, tool, &rows)?);
        } else if spec.client.inputs.names_the_call {
            phases.extend(given_to_client(spec, planner, tool, &rows)?);
        } else {
            return Err(Inability::CannotHoldRows);
        }
    }
    Ok(phases)
}

/// The sample, the rows, and then one answer of each form for the client to act on.
fn fired_directly(
    planner: &mut dyn Planner,
    tool: GuardedTool,
    rows: &[usize],
) -> Result<Vec<Phase>, Inability> {
    let mut phases = vec![sample(planner, tool, &tool.sample_call_id())?];
    for batch in rows.chunks(ROWS_IN_A_PHASE) {
        let ops = batch.iter().copied().map(Op::FireRow).collect();
        phases.push(phase(
            PhaseLabel::GuardRows,
            format!("from {}", batch[0] + 1),
            ops,
        ));
    }
    for form in 0..MAX_ECHOES {
        let mut ops = vec![Op::Echo(tool, form)];
        ops.extend(turn(planner, tool, tool.sample(), |calls| {
            // The client knows the sample's file from its last call, so it need not read that first.
            calls.retain(|call| !call.is_supporting);
            name(
                calls,
                &format!("{ECHO_CALL_PREFIX}{}_{form}_call", tool.word()),
            );
        })?);
        phases.push(phase(
            PhaseLabel::Echo,
            format!("{} on {}", form + 1, tool.word()),
            ops,
        ));
    }
    Ok(phases)
}

/// Settings can switch every hook off, so the blocker must first have run on the sample.
fn given_to_client(
    spec: &RunSpec<'_>,
    planner: &mut dyn Planner,
    tool: GuardedTool,
    rows: &[usize],
) -> Result<Vec<Phase>, Inability> {
    let mut phases = vec![sample(
        planner,
        tool,
        &format!("{ROW_CALL_PREFIX}{}_call", tool.word()),
    )?];
    for &row in rows {
        let ops = turn(planner, tool, &spec.inputs.guard_rows[row].input, |calls| {
            name(calls, &row_call_id(row));
            for call in calls.iter_mut().filter(|call| !call.is_supporting) {
                call.only_if_file = Some(BLOCKER_WORKS.into());
            }
        })?;
        phases.push(phase(PhaseLabel::GuardRows, row + 1, ops));
    }
    Ok(phases)
}

fn sample(planner: &mut dyn Planner, tool: GuardedTool, id: &str) -> Result<Phase, Inability> {
    let mut ops = Vec::new();
    if tool == GuardedTool::Read {
        ops.push(Op::write(tool.sample().into(), SAMPLE_TEXT));
    }
    ops.extend(turn(planner, tool, tool.sample(), |calls| name(calls, id))?);
    Ok(phase(PhaseLabel::Sample, tool.word(), ops))
}

/// The ops of a step with this call, once `edit` has changed what the stand-in model calls in it.
fn turn(
    planner: &mut dyn Planner,
    tool: GuardedTool,
    input: &str,
    edit: impl Fn(&mut Vec<Call>),
) -> Result<Vec<Op>, Inability> {
    let step = Step {
        index: 0,
        action: tool.action(input),
        away: None,
        written: file::Step::prompt(PROMPT),
    };
    let mut ops = vec![Op::Copies];
    for mut op in planner.take(&step)? {
        if let Op::Turn(turn) = &mut op {
            edit(&mut turn.calls);
        }
        ops.push(op);
    }
    Ok(ops)
}

fn name(calls: &mut [Call], id: &str) {
    if let Some(own) = calls.iter_mut().find(|call| !call.is_supporting) {
        own.id = id.into();
    }
}

fn phase(kind: PhaseLabel, subject: impl Display, ops: Vec<Op>) -> Phase {
    Phase {
        label: format!("{kind} {subject}"),
        step: None,
        ops,
    }
}
