//! Words that a breach and a finding share. Each of these problems rejects a run when the
//! witnesses differ on it, and fails it or warns when they agree.

use crate::client::ModelSign;
use crate::evidence::ModelUse;
use crate::util::text::{count, excerpt};

pub const BLOCKER_REASON_MISSING: &str =
    "the client does not give the blocker's reason for stopping the probe";
pub const WROTE_TO_STDERR: &str = "the client wrote to its stderr";

pub fn of_model_use(seen: &ModelUse) -> String {
    let mut signs = Vec::new();
    if seen.request_arrived {
        signs.push("a request reached the model's address".into());
    }
    signs.extend(seen.signs.iter().map(of_sign));
    format!("step `{}` shows model use: {}", seen.step, signs.join("; "))
}

fn of_sign(sign: &ModelSign) -> String {
    match sign {
        ModelSign::Frame(kind) => format!("a frame of type `{}`", excerpt(kind)),
        ModelSign::NotZero(field) => format!("`{field}` is not zero"),
        ModelSign::TurnFailed => "the turn ended in an error".into(),
        ModelSign::TurnHasOutput => "the turn ends with a model's output".into(),
        ModelSign::SubagentTurn => "a subagent's turn".into(),
        ModelSign::CallRefused => "a tool call was refused".into(),
    }
}

pub fn of_blocker_runs(step: &str, runs: usize) -> String {
    format!("the blocker ran {} in step `{step}`", count(runs, "time"))
}

pub fn of_other_mode(mode: &str) -> String {
    if mode.is_empty() {
        return "the permission mode is not given".into();
    }
    format!(
        "the permission mode is `{}`, which was not planned",
        excerpt(mode)
    )
}
