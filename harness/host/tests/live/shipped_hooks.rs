//! The hooks of `tenterhook-hooks`, packaged, and proven in the real clients by their scenarios.

use std::path::Path;
use std::process::Command;

use super::machine::{ALLOW_SLOW_HOOKS, BOTH_CLIENTS, Live};
use crate::support::{Exit, PROGRAM, Ran, has};

const PLUGINS: [&str; 3] = ["afk", "ui-flag", "rules"];

/// How many files `hooks/scenarios` has at least.
const SCENARIOS: usize = 17;

/// A folder that holds the scenarios, and under `scenarios/packaged` the plugins that they name.
fn packaged() -> Option<Live> {
    let live = Live::new()?;
    let program = Path::new(PROGRAM).with_file_name("tenterhook-hooks");
    if !has(
        "tenterhook-hooks, which scripts/test builds",
        program.is_file(),
    ) {
        return None;
    }
    live.copy("hooks/scenarios", "scenarios");
    for name in PLUGINS {
        let folder = live.path(&format!("scenarios/packaged/{name}"));
        let mut package = Command::new(&program);
        Ran::of(package.args(["package", name, "--out"]).arg(folder)).exits(Exit::Pass);
    }
    Some(live)
}

fn assert_scenarios_pass_on(client: &str) {
    let Some(live) = packaged() else { return };
    let ran = live.drive(&format!("run scenarios --client {client}"));
    assert!(ran.passes_cleanly().reports().len() >= SCENARIOS);
}

#[test]
fn their_scenarios_pass_on_claude_code() {
    assert_scenarios_pass_on("claude-code");
}

#[test]
fn their_scenarios_pass_on_codex() {
    assert_scenarios_pass_on("codex");
}

#[test]
fn each_passes_a_strict_check_on_both_clients() {
    let Some(live) = packaged() else { return };
    let options = format!("{BOTH_CLIENTS} --strict --allow hook-exercised {ALLOW_SLOW_HOOKS}");
    for name in PLUGINS {
        let ran = live.drive(&format!("check scenarios/packaged/{name} {options}"));
        ran.exits(Exit::Pass);
    }
}

/// The client runs only in a sandbox, so its validator is run as a scenario's set-up.
#[test]
fn each_passes_claude_codes_own_validator() {
    let Some(live) = packaged() else { return };
    let scenario = r#"
        plugin = "scenarios/packaged/afk"
        setup = [
            "/opt/client/claude plugin validate --strict /sandbox/deps/afk",
            "/opt/client/claude plugin validate --strict /sandbox/deps/ui-flag",
            "/opt/client/claude plugin validate --strict /sandbox/deps/rules",
        ]
        step = [{ prompt = "hi", expect = { ran = "Stop" } }]

        [dependencies]
        afk = "scenarios/packaged/afk"
        ui-flag = "scenarios/packaged/ui-flag"
        rules = "scenarios/packaged/rules"
    "#;
    live.write("validate.toml", scenario);
    live.drive("run validate.toml").exits(Exit::Pass);
}
