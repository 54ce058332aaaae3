//! Unusual things that a sound client does, none of which is bad evidence.

use serde_json::json;

use super::machine::Live;
use crate::support::Exit;
use crate::support::plugin::{always, handler};

const GUARD: &str = r#"case "$(cat)" in
*half*) printf %s '{"decision": "block", "reason": "not now \ud83d"}'; echo log >&2; exit 2;;
*fail*) echo 'ask first' >&2; exit 1;;
*loud*) yes 'a line of a log' | head -c 9000000;;
esac"#;

const SCENARIO: &str = r#"plugin = "plugin"

[[step]]
bash = "touch half"
expect = { denied = "not now" }

[[step]]
bash = "touch fail"
expect = { denied = "ask first" }

[[step]]
bash = "touch loud"
expect = { allowed = true }

[[step]]
tool = { name = "Bash", input = { command = "sleep 1", run_in_background = true } }
expect = { allowed = true }

[[step]]
tool = { name = "Bash", input = { command = "touch slow; sleep 600", timeout = 1000 } }
expect = { allowed = true }
"#;

#[test]
fn odd_answers_long_output_and_calls_in_the_background_are_judged() {
    let Some(live) = Live::new() else { return };
    let mut guard = handler(GUARD);
    guard["onFailure"] = json!("block");
    let events = json!({
        "SessionStart": [{ "hooks": [{ "type": "prompt", "prompt": "Is all well?" }] }],
        "PreToolUse": [{ "hooks": [guard] }],
    });
    live.write_plugin("plugin", &events);
    live.write("s.toml", SCENARIO);
    let ran = live.drive("run s.toml").exits(Exit::Pass);
    assert_eq!(ran.rules(), ["hook-starts"]);
}

#[test]
fn codex_blocks_on_a_failure_where_a_hook_asks_it_to() {
    let Some(live) = Live::new() else { return };
    let mut events = json!({ "PreToolUse": always("exit 1") });
    events["PreToolUse"][0]["hooks"][0]["onFailure"] = json!("block");
    live.write_plugin("plugin", &events);
    let step = "step = [{ bash = 'touch a', expect = { denied = true } }]";
    live.write("s.toml", &format!("plugin = 'plugin'\n{step}"));
    live.drive("run s.toml --client codex").exits(Exit::Pass);
}

#[test]
fn an_exec_form_hook_that_hangs_is_ended_and_has_timed_out() {
    let Some(live) = Live::new() else { return };
    let hook = json!({ "type": "command", "command": "sleep", "args": ["600"] });
    live.write_plugin("plugin", &json!({ "PreToolUse": [{ "hooks": [hook] }] }));
    let step = "step = [{ bash = 'touch a', expect = { file = 'a' } }]";
    live.write(
        "s.toml",
        &format!("plugin = 'plugin'\ntimeout = '1s'\n{step}"),
    );
    let ran = live.drive("run s.toml").exits(Exit::Pass);
    assert_eq!(ran.rules(), ["hook-in-time"]);
}

#[test]
fn a_client_that_waits_for_a_hooks_leftover_output_is_let_go_at_the_time_limit() {
    let Some(live) = Live::new() else { return };
    let events = json!({ "PreToolUse": always("sleep 1000 &") });
    let scenario = "timeout = '2s'\nstep = [{ bash = 'touch a', expect = { file = 'a' } }]";
    let ran = live.run_scenario(&events, scenario, "--client codex");
    assert_eq!(ran.exits(Exit::Pass).rules(), ["output-released"]);
}
