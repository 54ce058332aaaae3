//! The phases of the guard tables. In none of them is a row carried out.

use std::fmt::Display;

use crate::client::{
    ECHO_CALL_PREFIX, Inability, Op, Phase, Planner, RunSpec, SAMPLE_FILE, SAMPLE_TEXT, row_call_id,
};
use crate::format::frozen::PhaseLabel;
use crate::format::guard::GuardedTool;
use crate::hook::answer::AnswerForm;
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
            continue;
        }
        for row in rows {
            let ops = call(planner, tool, &all[row].input, row_call_id(row))?;
            phases.push(phase(PhaseLabel::GuardRows, row + 1, ops));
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
    let mut ops = Vec::new();
    if tool == GuardedTool::Read {
        ops.push(Op::write(SAMPLE_FILE.into(), SAMPLE_TEXT));
    }
    ops.extend(call(planner, tool, tool.sample(), tool.sample_call_id())?);
    let mut phases = vec![phase(PhaseLabel::Sample, tool.word(), ops)];

    for batch in rows.chunks(ROWS_IN_A_PHASE) {
        let ops = batch.iter().copied().map(Op::FireRow).collect();
        phases.push(phase(
            PhaseLabel::GuardRows,
            format!("from {}", batch[0] + 1),
            ops,
        ));
    }
    for (place, form) in AnswerForm::ALL.into_iter().enumerate() {
        let id = format!("{ECHO_CALL_PREFIX}{}_{place}_call", tool.word());
        let mut ops = vec![Op::Echo(tool, form)];
        ops.extend(call(planner, tool, tool.sample(), id)?);
        let subject = format!("{} on {}", form.word(), tool.word());
        phases.push(phase(PhaseLabel::Echo, subject, ops));
    }
    Ok(phases)
}

/// A turn in which the stand-in model makes this call, as it would in a step.
fn call(
    planner: &mut dyn Planner,
    tool: GuardedTool,
    input: &str,
    id: String,
) -> Result<Vec<Op>, Inability> {
    let step = Step {
        index: 0,
        action: tool.action(input),
        away: None,
        written: file::Step::prompt(PROMPT),
    };
    let mut ops = vec![Op::Copies];
    for mut op in planner.take(&step)? {
        if let Op::Turn(turn) = &mut op
            && let Some(own) = turn.calls.iter_mut().find(|call| !call.is_supporting)
        {
            own.id.clone_from(&id);
        }
        ops.push(op);
    }
    Ok(ops)
}

fn phase(kind: PhaseLabel, subject: impl Display, ops: Vec<Op>) -> Phase {
    Phase {
        label: format!("{kind} {subject}"),
        step: None,
        ops,
    }
}
