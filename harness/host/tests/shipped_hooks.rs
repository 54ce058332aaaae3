//! The three hooks of `tenterhook-hooks`, packaged, and proven in the real clients by their own scenarios.

use std::path::Path;
use std::process::Command;

use crate::support::{PROGRAM, Ran, Scratch, able};

const NAMES: [&str; 3] = ["afk", "ui-flag", "rules"];

fn packaged() -> Option<Scratch> {
    let (scratch, hooks) = (
        Scratch::new(),
        Path::new(PROGRAM).with_file_name("tenterhook-hooks"),
    );
    able(
        hooks.is_file(),
        "tenterhook-hooks to be built, as scripts/test does",
    )
    .then_some(())?;
    scratch.copy("hooks/scenarios", "scenarios");
    for name in NAMES {
        let mut package = Command::new(&hooks);
        Ran::from(
            package
                .args(["package", name, "--out"])
                .arg(scratch.path(&format!("scenarios/packaged/{name}")))
                .output()
                .unwrap(),
        )
        .exits(0);
    }
    Some(scratch)
}

fn scenarios_pass_on(client: &str) {
    let Some(scratch) = packaged() else { return };
    let ran = scratch.drive(&["run", "scenarios", "--client", client]);
    assert!(
        ran.exits(0).reports().len() >= 17 && ran.findings().is_empty(),
        "{:?}",
        ran.findings()
    );
}

#[test]
fn their_scenarios_pass_on_claude_code() {
    scenarios_pass_on("claude-code");
}

#[test]
fn their_scenarios_pass_on_codex() {
    scenarios_pass_on("codex");
}

#[test]
fn check_and_the_clients_own_validator_pass_on_each() {
    let Some(scratch) = packaged() else { return };
    for name in NAMES {
        let folder = format!("scenarios/packaged/{name}");
        scratch
            .drive(&[
                "check",
                &folder,
                "--client",
                "claude-code",
                "--client",
                "codex",
                "--strict",
                "--allow",
                "hook-exercised",
            ])
            .exits(0);
    }
    // The client runs only in a sandbox, so the validator is a scenario's set-up.
    let dependencies = NAMES
        .map(|name| format!("{name} = \"scenarios/packaged/{name}\""))
        .join(", ");
    let setup = NAMES
        .map(|name| format!("\"/opt/client/claude plugin validate --strict /sandbox/deps/{name}\""))
        .join(", ");
    let step = "[[step]]\nprompt = \"hi\"\nexpect = { ran = \"Stop\" }";
    scratch.write(
        "validate.toml",
        &format!("plugin = \"scenarios/packaged/afk\"\ndependencies = {{ {dependencies} }}\nsetup = [{setup}]\n{step}"),
    );
    scratch.drive(&["run", "validate.toml"]).exits(0);
}
