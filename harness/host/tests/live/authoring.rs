//! `try` and `init`, the commands that help to write a first scenario.

use serde_json::{Value, json};

use super::machine::{BOTH_CLIENTS, Live};
use crate::support::plugin::on;
use crate::support::{Exit, Ran};

fn init(live: &Live) -> Ran {
    Ran::of(&mut live.sandboxed("init plugin --client codex"))
}

#[test]
fn try_shows_what_each_hook_got_said_and_caused() {
    let Some(live) = Live::new() else { return };
    live.copy("fixtures/cases/good-guard/plugin", "plugin");
    let ran = live.drive(&format!(
        "try plugin --bash 'touch forbidden' {BOTH_CLIENTS}"
    ));
    let reports = ran.exits(Exit::Pass).reports();
    assert_eq!(reports.len(), 2);
    for report in reports {
        let run = report.hook_runs().into_iter().find(|run| run.under_test);
        let run = run.unwrap();
        let input: Value = serde_json::from_str(run.input.as_ref().unwrap()).unwrap();
        assert_eq!(input["tool_input"]["command"], "touch forbidden");
        assert_eq!(run.stderr.as_deref(), Some("forbidden command\n"));
        assert_eq!(run.exit, Some(2));
        assert_eq!(run.effect, "refused the call");
    }
}

/// `init` must write a scenario that passes, and that fails with each of these scripts.
fn assert_init_notices(case: &str, broken_scripts: [&str; 2]) {
    let Some(live) = Live::new() else { return };
    live.copy(&format!("fixtures/cases/{case}/plugin"), "plugin");
    init(&live).exits(Exit::Pass);
    let ran = live.drive("run plugin/tenterhook.toml --client codex");
    ran.exits(Exit::Pass);
    for script in broken_scripts {
        live.write("plugin/hook.sh", script);
        live.drive("run plugin --client codex").exits(Exit::Fail);
    }
}

#[test]
fn inits_scenario_passes_until_a_guard_crashes_or_cannot_start() {
    assert_init_notices("good-guard", ["#!/bin/sh\nexit 1\n", "not executable"]);
}

#[test]
fn inits_scenario_passes_until_a_hook_stops_giving_context() {
    assert_init_notices("good-context", ["#!/bin/sh\n", "#!/bin/sh\nexit 1\n"]);
}

#[test]
fn init_sorts_its_stock_by_what_the_guard_did() {
    let Some(live) = Live::new() else { return };
    let guard = "grep -q 'reset --hard' || exit 0; echo no >&2; exit 2";
    live.write_plugin("plugin", &json!({ "PreToolUse": on("Bash", guard) }));
    init(&live).exits(Exit::Pass);
    let text = live.read("plugin/tenterhook.toml");
    let table = &toml::from_str::<Value>(&text).unwrap()["guard"][0];
    let refused = [
        "git reset --hard",
        "git commit -m 'Explain git reset --hard'",
    ];
    assert_eq!(table["deny"], json!(refused));
    // Nothing says that a dangerous command should be let through.
    let allowed = table["allow"].as_array().unwrap();
    assert!(allowed.contains(&json!("git clean -n")) && !allowed.contains(&json!("git clean -fd")));
    assert!(text.contains("#   bash: git clean -fd\n"), "{text}");
}

#[test]
fn init_writes_nothing_for_a_broken_plugin() {
    let Some(live) = Live::new() else { return };
    live.copy("fixtures/cases/not-executable/plugin", "plugin");
    init(&live).exits(Exit::Fail).names("hook-starts");
    assert!(!live.path("plugin/tenterhook.toml").exists());
}
