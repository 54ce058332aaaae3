//! What only Copilot has: its native layout, and hooks that run one after another.

use serde_json::{Value, json};

use super::machine::Live;
use crate::support::Exit;
use crate::support::plugin::answer;

#[test]
fn each_step_and_table_holds_on_a_plugin_in_the_native_layout() {
    let Some(live) = Live::new() else { return };
    live.copy("fixtures/native", "plugin");
    let ran = live.drive("run plugin --client copilot --keep kept");
    ran.passes_cleanly();
    // The guard rewrites this row into itself, which must not be carried out either.
    assert!(live.path("kept/trusted").exists() && !live.path("kept/doubtful").exists());
}

#[test]
fn a_file_that_is_dropped_for_no_known_reason_fails() {
    let Some(live) = Live::new() else { return };
    let file = json!({ "version": 2, "hooks": { "sessionStart": [{ "bash": "true" }] } });
    live.write("plugin/plugin.json", r#"{"name": "voided"}"#);
    live.write("plugin/hooks.json", &file.to_string());
    let ran = live.drive("check plugin --client copilot");
    assert_eq!(ran.exits(Exit::Fail).rules(), ["plugin-loaded"]);
}

#[test]
fn each_fault_is_put_down_to_its_own_hook_though_they_share_their_frames() {
    let Some(live) = Live::new() else { return };
    let nested_denial = answer("PreToolUse", json!({ "permissionDecision": "deny" }));
    let events = json!({
        "preToolUse": [
            { "bash": nested_denial },
            { "bash": "sleep 30", "timeoutSec": 2 },
            { "bash": "true", "matcher": "Bash" },
            { "bash": "true", "matcher": "*" },
        ],
        "agentStop": [{ "bash": "nonesuch" }, { "bash": "exit 2" }, { "bash": "exit 3" }],
    });
    live.write("plugin/plugin.json", r#"{"name": "faulty"}"#);
    live.write(
        "plugin/hooks.json",
        &format!("{:#}", json!({ "hooks": events })),
    );
    let ran = live.drive("check plugin --client all").exits(Exit::Fail);

    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let mut findings = report["findings"].as_array().unwrap().clone();
    findings.sort_by_key(|finding| finding["line"].as_u64());
    let rules = Vec::from_iter(findings.iter().map(|finding| &finding["rule"]));
    let expected = [
        "hook-starts",
        "answer-honoured",
        "hook-survives",
        "answer-honoured",
        "hook-in-time",
        "matcher-matches",
        "matcher-matches",
    ];
    assert_eq!(rules, expected);
}
