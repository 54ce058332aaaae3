//! Checks one `[[step]]`: it has exactly one action, and its other keys fit that action.

use super::checked::{Action, McpTool, Occasion, Step};
use super::duration::parse_duration;
use super::error::{Key, ScenarioError};
use super::file::{self, Act, Via};
use super::free_text::filler;
use super::parse_expect::check_expect;
use crate::util::text::suggestion;

const MAX_PAD_BYTES: usize = 1_000_000;

pub(super) fn parse_step(
    index: usize,
    written: file::Step,
    build_names: &[&str],
    key: &Key<'_>,
) -> Result<Step, ScenarioError> {
    check_texts_are_filled(&written, key)?;
    let action = only_action(&padded(&written, key)?, key)?;
    if let Action::Update(build) = &action
        && !build_names.contains(&build.as_str())
    {
        let cause = format!("no build is named `{build}`");
        let remedy = suggestion(build, build_names);
        return Err(key.child("update").error(cause, remedy));
    }
    check_keys_fit_action(&written, &action, key)?;
    for (place, expect) in written.expect.iter().enumerate() {
        let key = key.child("expect").child(place);
        check_expect(expect, &action, build_names, &key)?;
    }
    let away = match &written.away {
        Some(away) => Some(parse_duration(away, &key.child("away"))?),
        None => None,
    };
    Ok(Step {
        index,
        action,
        away,
        written,
    })
}

/// With nothing to resume, a client would start afresh and say nothing of it.
pub(super) fn check_resumes_something(
    step: &Step,
    earlier: &[Step],
    key: &Key<'_>,
) -> Result<(), ScenarioError> {
    if step.action != Action::Do(Act::Resume)
        || earlier.iter().any(|step| step.action.prompts_the_model())
    {
        return Ok(());
    }
    Err(key.child("do").error(
        "there is no conversation to resume",
        "put a prompt or a tool call before this step",
    ))
}

fn padded(step: &file::Step, key: &Key<'_>) -> Result<file::Step, ScenarioError> {
    let Some(bytes) = step.pad else {
        return Ok(step.clone());
    };
    if bytes > MAX_PAD_BYTES {
        let cause = format!("`pad` is over {MAX_PAD_BYTES} bytes");
        return Err(key.child("pad").error(cause, "make it smaller"));
    }
    let remedy = "it goes with `prompt`, `bash`, `write`, `subagent` or an edit";
    step.with_text(&filler(bytes))
        .ok_or_else(|| misfit(key, "pad", remedy))
}

fn check_texts_are_filled(step: &file::Step, key: &Key<'_>) -> Result<(), ScenarioError> {
    let texts = [
        ("prompt", &step.prompt),
        ("reply", &step.reply),
        ("probe", &step.probe),
        ("bash", &step.bash),
        ("read", &step.read),
        ("subagent", &step.subagent),
        ("skill", &step.skill),
        ("fire", &step.fire),
    ];
    for (name, text) in texts {
        if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
            let cause = format!("`{name}` is empty");
            return Err(key.child(name).error(cause, "give it a text"));
        }
    }
    Ok(())
}

fn only_action(step: &file::Step, key: &Key<'_>) -> Result<Action, ScenarioError> {
    match written_actions(step).as_slice() {
        [(_, action)] => Ok(action.clone()),
        [] => Err(key.error(
            "this step does nothing",
            "give it one of prompt, probe, bash, write, read, tool, subagent, skill, update, do or \
             fire",
        )),
        [(first, _), (second, _), ..] => Err(key.child(second).error(
            format!("this step has both `{first}` and `{second}`"),
            "give each its own [[step]]",
        )),
    }
}

/// Every action that the step names, each with its key.
pub(super) fn written_actions(step: &file::Step) -> Vec<(&'static str, Action)> {
    let occasion = step.fire.as_deref().map(Occasion::parse);
    let candidates = [
        ("probe", step.probe.clone().map(Action::Probe)),
        ("bash", step.bash.clone().map(Action::Bash)),
        ("write", step.write.clone().map(Action::Write)),
        ("read", step.read.clone().map(Action::Read)),
        ("tool", step.tool.clone().map(Action::Tool)),
        ("subagent", step.subagent.clone().map(Action::Subagent)),
        ("skill", step.skill.clone().map(Action::Skill)),
        ("update", step.update.clone().map(Action::Update)),
        ("do", step.act.map(Action::Do)),
        ("fire", occasion.map(Action::Fire)),
    ];
    let mut actions = Vec::new();
    for (name, action) in candidates {
        if let Some(action) = action {
            actions.push((name, action));
        }
    }
    // Beside a tool call, `prompt` is the prompt that leads to the call, and no action of its own.
    let leads_to_call = matches!(actions.first(), Some((_, action)) if action.calls_a_tool());
    if !leads_to_call && let Some(text) = &step.prompt {
        actions.push(("prompt", Action::Prompt(text.clone())));
    }
    actions
}

fn check_keys_fit_action(
    step: &file::Step,
    action: &Action,
    key: &Key<'_>,
) -> Result<(), ScenarioError> {
    if step.via.is_some_and(|via| !via_fits(via, action)) {
        let remedy = "`flag` goes with disable and enable, and `source` with update";
        return Err(misfit(key, "via", remedy));
    }
    if step.agent.is_some() && step.subagent.is_none() {
        return Err(misfit(key, "agent", "it goes with `subagent`"));
    }
    if step.away.is_some() && !action.prompts_the_model() {
        return Err(misfit(key, "away", "it goes with a prompt or a tool call"));
    }
    if step.reply.is_some() && !action.prompts_the_model() {
        return Err(misfit(key, "reply", "it goes with a prompt or a tool call"));
    }
    if step.hold && !action.calls_a_tool() {
        return Err(misfit(key, "hold", "it goes with a tool call"));
    }
    if step.approve.is_some() && !action.calls_a_tool() {
        return Err(misfit(key, "approve", "it goes with a tool call"));
    }
    let calls_mcp = matches!(action, Action::Tool(tool) if McpTool::parse(&tool.name).is_some());
    if step.mcp_reply.is_some() && !calls_mcp {
        let remedy =
            "it goes with a `tool` named mcp__SERVER__TOOL, in letters, digits, `_` and `-`";
        return Err(misfit(key, "mcp_reply", remedy));
    }
    if step.judge.is_some() && !action.prompts_the_model() {
        return Err(misfit(key, "judge", "it goes with a prompt or a tool call"));
    }
    if step.http_reply.is_some() && matches!(action, Action::Update(_)) {
        let remedy = "it goes with a step that fires hooks";
        return Err(misfit(key, "http_reply", remedy));
    }
    if step.name.is_some() && step.probe.is_some() {
        return Err(misfit(key, "name", "a probe has a name already"));
    }
    Ok(())
}

fn via_fits(via: Via, action: &Action) -> bool {
    match via {
        Via::Flag => matches!(action, Action::Do(Act::Disable | Act::Enable)),
        Via::Source => matches!(action, Action::Update(_)),
    }
}

fn misfit(step: &Key<'_>, name: &str, remedy: &str) -> ScenarioError {
    let cause = format!("`{name}` does not fit this step");
    step.child(name).error(cause, remedy)
}
