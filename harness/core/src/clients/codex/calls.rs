//! The calls of Codex's tools that the stand-in model makes for a step.

use serde_json::{Value, json};

use crate::client::{Call, Inability, RunSpec};
use crate::scenario::file::Tool;
use crate::scenario::{Action, Step};

pub const SPAWN_AGENT: &str = "spawn_agent";
pub const WAIT_AGENT: &str = "wait_agent";
/// The tools that a `tool` step may name, beside those of MCP servers.
const OWN_TOOLS: [&str; 4] = [
    "exec_command",
    "write_stdin",
    "view_image",
    "list_agent_models",
];
const COMMAND_WAIT_MS: u64 = 30_000;
const SUBAGENT_WAIT_MS: u64 = 600_000;

pub fn for_step(spec: &RunSpec<'_>, step: &Step) -> Result<Vec<Call>, Inability> {
    Ok(match &step.action {
        Action::Bash(command) => vec![shell(command)],
        Action::Write(write) => vec![add_file(spec, &write.path, &write.text)],
        Action::Read(path) => {
            let escaped = spec.absolute(path).replace('\'', "'\\''");
            vec![shell(&format!("cat '{escaped}'"))]
        }
        Action::Tool(tool) => vec![named_tool(spec, tool)?],
        Action::Subagent(_) if step.written.agent.is_some() => {
            return Err(Inability::NoPluginSubagents);
        }
        Action::Subagent(task) => subagent(task),
        Action::Skill(_)
        | Action::Prompt(_)
        | Action::Probe(_)
        | Action::Update(_)
        | Action::Do(_)
        | Action::Fire(_) => Vec::new(),
    })
}

fn shell(command: &str) -> Call {
    let input = json!({ "cmd": command, "yield_time_ms": COMMAND_WAIT_MS });
    Call::new("exec_command", input)
}

fn add_file(spec: &RunSpec<'_>, path: &str, text: &str) -> Call {
    let path = spec.absolute(path);
    let added = marked_lines('+', text);
    patch(&format!("*** Add File: {path}\n{added}"))
}

/// A patch replaces whole lines, so `old` must be such.
fn update_file(spec: &RunSpec<'_>, path: &str, old: &str, new: &str) -> Call {
    let removed = marked_lines('-', old);
    let added = marked_lines('+', new);
    let path = spec.absolute(path);
    patch(&format!("*** Update File: {path}\n@@\n{removed}{added}"))
}

fn marked_lines(mark: char, text: &str) -> String {
    text.lines().map(|line| format!("{mark}{line}\n")).collect()
}

fn patch(changes: &str) -> Call {
    shell(&format!(
        "apply_patch <<'PATCH'\n*** Begin Patch\n{changes}*** End Patch\nPATCH"
    ))
}

/// `Bash`, `Write` and `Edit` are translated, so that one scenario serves several clients.
fn named_tool(spec: &RunSpec<'_>, tool: &Tool) -> Result<Call, Inability> {
    let name = tool.name.as_str();
    let input = Value::Object(tool.input.clone());
    if name == "Bash"
        && let Some(command) = input["command"].as_str()
    {
        return Ok(shell(command));
    }
    if name == "Write"
        && let Some(path) = input["file_path"].as_str()
        && let Some(text) = input["content"].as_str()
    {
        return Ok(add_file(spec, path, text));
    }
    if name == "Edit"
        && let Some(path) = input["file_path"].as_str()
        && let Some(old) = input["old_string"].as_str()
        && let Some(new) = input["new_string"].as_str()
    {
        return Ok(update_file(spec, path, old, new));
    }
    if OWN_TOOLS.contains(&name) || name.starts_with("mcp__") {
        return Ok(Call::new(name, input));
    }
    Err(Inability::NoSuchTool(name.into()))
}

/// A subagent runs in the background, so the model must wait for it.
fn subagent(task: &str) -> Vec<Call> {
    let wait = Call {
        is_supporting: true,
        ..Call::new(WAIT_AGENT, json!({ "timeout_ms": SUBAGENT_WAIT_MS }))
    };
    vec![Call::new(SPAWN_AGENT, json!({ "message": task })), wait]
}
