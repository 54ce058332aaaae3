//! The calls of Claude Code's tools that the stand-in model makes for a step.

use serde_json::{Value, json};

use crate::client::{Call, RunSpec};
use crate::scenario::{Action, Step};
use crate::util::json::Lenient;

/// The fields in which the client's own tools take a path.
const PATH_FIELDS: [&str; 2] = ["file_path", "notebook_path"];

pub fn for_step(spec: &RunSpec<'_>, step: &Step) -> Vec<Call> {
    match &step.action {
        Action::Bash(command) => vec![bash(command, "Run a command")],
        Action::Write(write) => {
            let input = json!({ "file_path": write.path, "content": write.text });
            tool_calls(spec, "Write", input)
        }
        Action::Read(path) => tool_calls(spec, "Read", json!({ "file_path": path })),
        Action::Tool(tool) => tool_calls(spec, &tool.name, Value::Object(tool.input.clone())),
        Action::Subagent(task) => vec![subagent(spec, task, step.written.agent.as_deref())],
        Action::Skill(name) => {
            let input = json!({ "skill": qualified_name(spec, name) });
            vec![Call::new("Skill", input)]
        }
        Action::Prompt(_)
        | Action::Probe(_)
        | Action::Update(_)
        | Action::Do(_)
        | Action::Fire(_) => Vec::new(),
    }
}

pub fn bash(command: &str, description: &str) -> Call {
    let input = json!({ "command": command, "description": description });
    Call::new("Bash", input)
}

/// A plugin's skills, commands and subagents go by `PLUGIN:NAME`.
pub fn qualified_name(spec: &RunSpec<'_>, name: &str) -> String {
    let name = name.trim_start_matches('/');
    if name.contains(':') || spec.is_project() {
        name.into()
    } else {
        format!("{}:{name}", spec.subject.name)
    }
}

/// The client wants a path to be absolute, and changes a file only after it has read it.
fn tool_calls(spec: &RunSpec<'_>, tool: &str, mut input: Value) -> Vec<Call> {
    let mut calls = Vec::new();
    if !tool.starts_with("mcp__")
        && let Some(field) = PATH_FIELDS.iter().find(|field| input[field].is_string())
    {
        let path = spec.absolute(input[field].text());
        input[field] = json!(path);
        if tool != "Read" {
            calls.push(Call {
                is_supporting: true,
                only_if_file: Some(path.clone()),
                ..Call::new("Read", json!({ "file_path": path }))
            });
        }
    }
    calls.push(Call::new(tool, input));
    calls
}

fn subagent(spec: &RunSpec<'_>, task: &str, agent: Option<&str>) -> Call {
    let agent_type = match agent {
        Some(name) if defines_agent(spec, name) => qualified_name(spec, name),
        Some(name) => name.into(),
        None => "general-purpose".into(),
    };
    let input = json!({
        "description": "A task",
        "prompt": task,
        "subagent_type": agent_type,
        "run_in_background": false,
    });
    Call::new("Agent", input)
}

fn defines_agent(spec: &RunSpec<'_>, name: &str) -> bool {
    let path = format!("agents/{name}.md");
    let builds = &spec.inputs.builds;
    builds.iter().any(|build| build.files.contains_key(&path))
}
