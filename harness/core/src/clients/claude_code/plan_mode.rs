//! Plan mode: the calls that enter and leave it, and what the approval of a plan needs.

use serde_json::{Value, json};

use crate::client::{Call, RunSpec};
use crate::format::Format;
use crate::format::layout::SCRATCH;
use crate::scenario::{Action, Mode};

pub const ENTER: &str = "EnterPlanMode";
pub const EXIT: &str = "ExitPlanMode";

/// In a planned call, this stands for the plan's file, whose name the client makes up.
const PLAN_FILE: &str = "$plan_file";
const PLANS_FOLDER: &str = "/.claude/plans/";

/// The mode that a call of this tool leads to.
pub fn mode_after(tool: &str) -> Option<Mode> {
    match tool {
        ENTER => Some(Mode::Plan),
        EXIT => Some(Mode::Default),
        _ => None,
    }
}

/// In plan mode the client would have a second model judge each command, in the user's place.
pub fn prepare(spec: &RunSpec<'_>, settings: &mut Value) {
    let may_plan = spec.scenario.file.mode == Mode::Plan
        || spec.has_action(
            |action| matches!(action, Action::Tool(tool) if mode_after(&tool.name).is_some()),
        );
    if may_plan && spec.format >= Format::V2 {
        settings["useAutoModeDuringPlan"] = json!(false);
    }
}

/// The calls that must come before a call of [`EXIT`]. The client shows its hooks the plan's file,
/// and not the `plan` in the call's input.
pub fn calls_before_exit(exit: &Call, is_planning: bool) -> Vec<Call> {
    let mut calls = Vec::new();
    if !is_planning {
        calls.push(Call::new(ENTER, json!({})).supporting());
    }
    if let Some(plan) = exit.input["plan"].as_str() {
        let input = json!({ "file_path": PLAN_FILE, "content": plan });
        calls.push(Call::new("Write", input).supporting());
    }
    calls
}

/// The call's input, with the plan's file as the request in `body` names it to the model.
pub fn with_plan_file(input: &Value, body: &str) -> Value {
    let mut input = input.clone();
    if input["file_path"] == PLAN_FILE
        && let Some(path) = plan_file_in(body)
    {
        input["file_path"] = json!(path);
    }
    input
}

fn plan_file_in(body: &str) -> Option<&str> {
    let folder = body.rfind(PLANS_FOLDER)?;
    let start = body[..folder].rfind(SCRATCH)?;
    let end = folder + body[folder..].find(".md")? + ".md".len();
    Some(&body[start..end])
}
