//! Copilot's tools, and the calls of them that the stand-in model makes for a step.

use serde_json::{Value, json};

use crate::client::{Call, HarmlessCall, Inability, RunSpec};
use crate::scenario::file::Tool;
use crate::scenario::{Action, McpTool, Step};

pub const SUBAGENT_TOOL: &str = "task";
pub const CREATE_TOOL: &str = "create";
/// After this, the client would leave a command to run in the background.
const COMMAND_WAIT_SECONDS: u64 = 600;

pub struct OwnTool {
    pub name: &'static str,
    /// A hook in Claude Code's layout is told the first, and its matcher may use any.
    pub claude_names: &'static [&'static str],
}

const fn tool(name: &'static str, claude_names: &'static [&'static str]) -> OwnTool {
    OwnTool { name, claude_names }
}

/// Those that it has offline.
pub const TOOLS: &[OwnTool] = &[
    tool("bash", &["Bash"]),
    tool("view", &["Read"]),
    tool(CREATE_TOOL, &["Write"]),
    tool("edit", &["Edit"]),
    tool("grep", &["Grep"]),
    tool("glob", &["Glob"]),
    tool(SUBAGENT_TOOL, &["Agent", "Task"]),
    tool("skill", &[]),
    tool("sql", &[]),
    tool("read_bash", &[]),
    tool("stop_bash", &[]),
    tool("list_bash", &[]),
    tool("read_agent", &[]),
    tool("list_agents", &[]),
    tool("write_agent", &[]),
];

/// The fields of Claude Code's tools, each with this client's name for it.
pub const FIELD_NAMES: [(&str, &str); 4] = [
    ("file_path", "path"),
    ("content", "file_text"),
    ("old_string", "old_str"),
    ("new_string", "new_str"),
];

pub fn harmless_calls() -> Vec<HarmlessCall> {
    let call = |tool, input| HarmlessCall {
        tool,
        input,
        files: Vec::new(),
    };
    vec![
        call("grep", json!({ "pattern": "hello" })),
        call("glob", json!({ "pattern": "*.txt" })),
    ]
}

/// The client's own name for the tool that this action calls.
pub fn tool_of(action: &Action) -> Option<String> {
    let name = match action {
        Action::Bash(_) => "bash",
        Action::Write(_) => CREATE_TOOL,
        Action::Read(_) => "view",
        Action::Subagent(_) => SUBAGENT_TOOL,
        Action::Skill(_) => "skill",
        Action::Tool(tool) => return own_name(&tool.name),
        Action::Prompt(_)
        | Action::Probe(_)
        | Action::Update(_)
        | Action::Do(_)
        | Action::Fire(_) => return None,
    };
    Some(name.into())
}

fn own_name(written: &str) -> Option<String> {
    if let Some(McpTool { server, tool }) = McpTool::parse(written) {
        return Some(format!("{server}-{tool}"));
    }
    let mut tools = TOOLS.iter();
    let tool = tools.find(|tool| tool.name == written || tool.claude_names.contains(&written))?;
    Some(tool.name.into())
}

/// `None` for a step that calls no tool.
pub fn for_step(spec: &RunSpec<'_>, step: &Step) -> Result<Option<Call>, Inability> {
    let input = match &step.action {
        Action::Bash(command) => json!({ "command": command }),
        Action::Write(write) => json!({ "path": write.path, "file_text": write.text }),
        Action::Read(path) => json!({ "path": path }),
        Action::Subagent(task) => subagent(spec, task, step.written.agent.as_deref()),
        Action::Skill(name) => json!({ "skill": name.rsplit([':', '/']).next() }),
        Action::Tool(tool) if McpTool::parse(&tool.name).is_some() => {
            let call = own_name(&tool.name).map(|name| Call::new(&name, json!(tool.input)));
            return Ok(call);
        }
        Action::Tool(tool) if own_name(&tool.name).is_none() => {
            return Err(Inability::NoSuchTool(tool.name.clone()));
        }
        Action::Tool(tool) => with_own_fields(tool),
        Action::Prompt(_)
        | Action::Probe(_)
        | Action::Update(_)
        | Action::Do(_)
        | Action::Fire(_) => return Ok(None),
    };
    Ok(tool_of(&step.action).map(|name| completed(spec, &name, input)))
}

/// Claude Code's calls are translated, so that one scenario serves several clients.
fn with_own_fields(tool: &Tool) -> Value {
    let mut input = tool.input.clone();
    for (claudes, own) in FIELD_NAMES {
        if let Some(value) = input.remove(claudes) {
            input.insert(own.into(), value);
        }
    }
    Value::Object(input)
}

/// The client wants a path to be absolute, and a command to be described.
fn completed(spec: &RunSpec<'_>, name: &str, mut input: Value) -> Call {
    if let Some(path) = input["path"].as_str() {
        input["path"] = json!(spec.absolute(path));
    }
    if name == "bash" && input["description"].is_null() {
        input["description"] = json!("Run a command");
        input["initial_wait"] = json!(COMMAND_WAIT_SECONDS);
    }
    Call::new(name, input)
}

fn subagent(spec: &RunSpec<'_>, task: &str, agent: Option<&str>) -> Value {
    let agent_type = match agent {
        Some(name) if defines_agent(spec, name) => format!("{}:{name}", spec.subject.name),
        Some(name) => name.into(),
        None => "general-purpose".into(),
    };
    json!({ "name": "helper", "description": "A task", "prompt": task, "agent_type": agent_type })
}

fn defines_agent(spec: &RunSpec<'_>, name: &str) -> bool {
    let paths = [
        format!("agents/{name}.md"),
        format!("agents/{name}.agent.md"),
    ];
    let mut builds = spec.inputs.builds.iter();
    builds.any(|build| paths.iter().any(|path| build.files.contains_key(path)))
}
