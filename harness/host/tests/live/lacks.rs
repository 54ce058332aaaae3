//! What the sandbox cannot give a hook is never the plugin's fault, and what it can give is enough.

use serde_json::{Value, json};

use super::machine::{ALLOW_SLOW_HOOKS, Live};
use crate::support::plugin::{always, handler};
use crate::support::{Exit, HookState};

const CHECK: &str = "check plugin --client codex --toolbox pinned";

#[test]
fn a_hook_that_needs_a_download_or_a_compiler_leaves_the_others_to_be_judged() {
    let Some(live) = Live::new() else { return };
    let mut events = json!({
        "SessionStart": always("curl -fsS https://downloads.test/tool"),
        "UserPromptSubmit": always("cc --version"),
        "PostToolUse": always("cat >/dev/null"),
    });
    live.write_plugin("plugin", &events);
    let ran = live.drive(&format!("{CHECK} {ALLOW_SLOW_HOOKS}"));
    let ran = ran.exits(Exit::CannotRun).names("downloads.test");
    let mut states = ran.reports()[0].hook_states();
    states.retain(|state| *state != HookState::Unsupported);
    assert_eq!(states, [HookState::Sound]);

    events["PostToolUse"] = always("no-such-program");
    live.write_plugin("plugin", &events);
    live.drive(CHECK).exits(Exit::Fail);
}

#[test]
fn a_hook_that_breaks_on_a_node_that_engines_allows_is_warned_of() {
    let Some(live) = Live::new() else { return };
    // Node 22 was the first to have `Object.groupBy`.
    let events = json!({ "SessionStart": always("node -e 'Object.groupBy([], String)'") });
    live.write_plugin("plugin", &events);
    let check = format!("{CHECK} {ALLOW_SLOW_HOOKS}");
    assert_eq!(live.drive(&check).exits(Exit::Pass).rules(), ["older-node"]);

    live.write("plugin/package.json", r#"{"engines":{"node":">=22"}}"#);
    live.drive(&check).passes_cleanly();
}

#[test]
fn thirty_node_hooks_fit_on_one_event() {
    let Some(live) = Live::new() else { return };
    // None ends until all have started.
    let script = "const fs = require('fs'); fs.mkdirSync('in/' + process.argv[1], \
        { recursive: true }); setInterval(() => fs.readdirSync('in').length < 30 || \
        process.exit(), 100)";
    let hooks: Vec<Value> = (0..30)
        .map(|number| handler(&format!("node -e \"{script}\" {number}")))
        .collect();
    let events = json!({ "UserPromptSubmit": [{ "hooks": hooks }] });
    let scenario = "step = [{ prompt = 'hi', expect.file = 'in/29' }]";
    let report = live.run_scenario(&events, scenario, "").report();
    let mut runs = report.hook_runs();
    runs.retain(|run| run.under_test && run.exit == Some(0));
    assert_eq!(runs.len(), 30);
}
