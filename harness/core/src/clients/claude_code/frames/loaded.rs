//! What the client says that it has loaded: plugins, hooks, tools and skills.

use serde_json::{Value, json};

use crate::client::{
    Cited, FrameBreach, FrameFacts, Identity, ListedHook, Loaded, RunSpec, check_identity,
};
use crate::clients::claude_code::paths::{plugin_id, subject_id};
use crate::clients::claude_code::versions::PLUGIN_VERSION;
use crate::format::journal::RowIndex;
use crate::hook::marker::{self, BLOCKER};
use crate::util::json::Lenient;

/// Reads the `init` frame that opens each turn.
pub fn read_init(
    spec: &RunSpec<'_>,
    uses_the_model: bool,
    row: RowIndex,
    frame: &Value,
    facts: &mut FrameFacts,
) -> Loaded {
    let version = &frame["claude_code_version"];
    let pinned = spec.inputs.pin.version.as_str();
    check_identity(row, Identity::Version, version, pinned, facts);
    if frame["permissionMode"].is_null() {
        facts.modes.push(Cited::new(row, String::new()));
    }
    note_tools(frame, facts);
    note_skills(spec, frame, facts);
    note_load_errors(spec, row, frame, facts);

    let lists_only_what_was_given = if uses_the_model {
        !spec.is_synthetic || has_only_subjects_servers(spec, frame)
    } else {
        frame["tools"] == json!([]) && frame["mcp_servers"] == json!([])
    };
    if !lists_only_what_was_given {
        facts.rejections.add(FrameBreach::ListsUnknownTool, [row]);
    }
    read_plugins(spec, row, frame, facts)
}

/// Reads the list of plugins in an `init` frame, or in the reply to a reload.
pub fn read_plugins(
    spec: &RunSpec<'_>,
    row: RowIndex,
    body: &Value,
    facts: &mut FrameFacts,
) -> Loaded {
    let mut loaded = Loaded::Absent;
    for plugin in body["plugins"].items() {
        if plugin["path"] == "builtin" && plugin["source"].text().ends_with("@builtin") {
            continue;
        }
        if loaded == Loaded::Absent && is_subject(spec, plugin) {
            let version = plugin["version"].as_str().map(String::from);
            loaded = Loaded::Present { version };
            continue;
        }
        let was_given = plugin["name"]
            .as_str()
            .is_some_and(|name| spec.has_plugin(name));
        if spec.is_synthetic || !was_given {
            let breach = FrameBreach::ListsUnknownPlugin(plugin.clone());
            facts.rejections.add(breach, [row]);
        }
    }
    loaded
}

/// Reads the reply to `get_hooks_listing`.
pub fn read_hook_listing(spec: &RunSpec<'_>, row: RowIndex, body: &Value, facts: &mut FrameFacts) {
    let hooks = body["hooks"].items();
    if spec.is_synthetic && !hooks.iter().all(|hook| was_given(spec, hook)) {
        facts.rejections.add(FrameBreach::ListsUnknownHook, [row]);
    }

    let mut listed = Vec::new();
    for hook in hooks.iter().filter(|hook| is_subjects_hook(spec, hook)) {
        listed.push(ListedHook {
            event: hook["event"].text().into(),
            command: hook["commandText"].text().into(),
        });
    }
    facts.listings.push(Cited::new(row, listed));

    let events = body["eventCatalog"].items().iter();
    facts.known_events = events.map(|event| event["name"].text().into()).collect();
}

fn note_tools(init: &Value, facts: &mut FrameFacts) {
    for tool in init["tools"].items() {
        facts.tools.insert(tool.text().into());
        // The client lists this tool by one name, and a matcher may use either.
        if tool == "Task" {
            facts.tools.insert("Agent".into());
        }
    }
}

fn note_skills(spec: &RunSpec<'_>, init: &Value, facts: &mut FrameFacts) {
    let prefix = format!("{}:", spec.subject.name);
    for field in ["skills", "slash_commands"] {
        for name in init[field].items().iter().map(Value::text) {
            if name.starts_with(&prefix) {
                facts.discovered.insert(name.into());
            }
        }
    }
}

fn note_load_errors(spec: &RunSpec<'_>, row: RowIndex, init: &Value, facts: &mut FrameFacts) {
    for error in init["plugin_errors"].items() {
        let is_of_another_plugin = spec
            .alongside
            .iter()
            .any(|other| error["plugin"] == plugin_id(spec, &other.name));
        let is_of_a_server = error["type"].text().starts_with("mcp");
        if !is_of_another_plugin && !is_of_a_server {
            let message = error["message"].text().into();
            facts.load_errors.push(Cited::new(row, message));
        }
    }
}

fn has_only_subjects_servers(spec: &RunSpec<'_>, init: &Value) -> bool {
    let prefix = format!("plugin:{}:", spec.subject.name);
    let servers = init["mcp_servers"].items();
    servers
        .iter()
        .all(|server| server["name"].text().starts_with(&prefix))
}

fn is_subject(spec: &RunSpec<'_>, plugin: &Value) -> bool {
    // Each build of the synthetic plugin declares a version.
    let needs_version = spec.is_synthetic && PLUGIN_VERSION.is_in(&spec.version);
    plugin["source"] == subject_id(spec)
        && plugin["name"] == spec.subject.name
        && (plugin["version"].is_string() || !needs_version)
}

fn is_subjects_hook(spec: &RunSpec<'_>, listed: &Value) -> bool {
    if spec.is_project() {
        listed["source"] == "projectSettings"
    } else {
        listed["pluginName"] == subject_id(spec)
    }
}

/// Whether a listed hook is one that the subject declares, or the blocker.
fn was_given(spec: &RunSpec<'_>, listed: &Value) -> bool {
    let command = &listed["commandText"];
    if !is_subjects_hook(spec, listed) {
        return *command == marker::command(BLOCKER);
    }
    spec.subject_hooks()
        .any(|hook| listed["event"] == hook.event && *command == hook.command)
}
