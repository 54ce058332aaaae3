//! Commands that must stop, and say why, before any sandbox starts.

use std::fs;

use serde_json::json;

use crate::support::{Exit, Ran, Scratch};

const GOOD_PLUGIN: &str = "fixtures/cases/good-guard/plugin";

const BAD_SCENARIOS: [&str; 10] = [
    r#"plugin = "good"
[[step]]
bash = "ls"
expect = { alowed = true }"#,
    r#"plugin = "gone"
[[step]]
bash = "ls"
expect = { allowed = true }"#,
    r#"plugin = "good"
[[step]]
bash = "ls""#,
    r#"plugin = "good"
[[step]]
bash = "ls"
expect = { not_ran = "PreToolUs" }"#,
    r#"plugin = "good"
[[step]]
probe = "x"
expect = { build = "absent" }"#,
    r#"plugin = "good"
env = { HOME = "/" }
[[step]]
bash = "ls"
expect = { allowed = true }"#,
    r#"plugin = "good"
[[step]]
prompt = "hi"
expect = { no_file = "~other/.bashrc" }"#,
    r#"plugin = "good"
[[step]]
prompt = "hi"
expect = { no_file = ["./~", "$id.tsx", "${HOME}/.bashrc"] }"#,
    r#"plugin = "good"
[[step]]
prompt = "hi"
expect = { no_file = "**/*.log" }"#,
    r#"plugin = "good"
vary = ["without:jq", "without:pyhton3"]
[[step]]
bash = "ls"
expect = { allowed = true }"#,
];

/// Each is run in the folder that [`subjects`] makes.
const BAD_COMMANDS: [&str; 15] = [
    "check empty",
    "check no-hooks",
    "check good --allow journal-whole",
    "try marketplace --prompt hi",
    "init initialised",
    "run lifecycle --out empty",
    "run lifecycle --out out --junit no/such.xml",
    "run lifecycle --out out --junit out/junit.xml",
    "bisect lifecycle --old claude-code@2.1.202 --new claude-code@2.1.143",
    "bisect lifecycle --old claude-code@2.1.202 --new claude-code@2.1.202",
    "bisect lifecycle --old claude-code@2.1.202 --new codex",
    "gate empty",
    "gate empty/notes.txt",
    "gate gone",
    "explain hook-start",
];

const NEEDS_AN_ENGINE: &str = "run lifecycle --sandbox docker";

fn subjects() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("empty/notes.txt", "mine");
    scratch.write_plugin("no-hooks", &json!({}));
    scratch.copy(GOOD_PLUGIN, "good");

    scratch.copy(GOOD_PLUGIN, "initialised");
    scratch.write("initialised/tenterhook.toml", "# mine");

    scratch.copy(GOOD_PLUGIN, "marketplace/a");
    scratch.copy(GOOD_PLUGIN, "marketplace/b");
    let listing = json!({ "plugins": [
        { "name": "a", "source": "./a" },
        { "name": "b", "source": "./b" },
    ] });
    let path = "marketplace/.claude-plugin/marketplace.json";
    scratch.write(path, &listing.to_string());
    scratch
}

/// There is no engine, so a scenario that got as far as the sandbox would exit 4.
fn run_scenario(scratch: &Scratch, scenario: &str) -> Ran {
    scratch.write("s.toml", scenario);
    scratch.run("run s.toml --sandbox docker --out out")
}

#[test]
fn a_bad_scenario_is_refused_by_name() {
    let scratch = subjects();
    for scenario in BAD_SCENARIOS {
        let ran = run_scenario(&scratch, scenario);
        ran.exits(Exit::BadInput).names("s.toml");
        assert!(!scratch.path("out").exists());
    }
}

#[test]
fn a_bad_command_is_refused_and_changes_no_file() {
    let scratch = subjects();
    for command in BAD_COMMANDS {
        let ran = scratch.run(command).exits(Exit::BadInput);
        assert_eq!(ran.stdout, "", "{command}");
    }
    assert!(!scratch.path("out").exists());
    assert_eq!(scratch.read("initialised/tenterhook.toml"), "# mine");
    assert_eq!(scratch.read("empty/notes.txt"), "mine");
    assert_eq!(fs::read_dir(scratch.path("empty")).unwrap().count(), 1);
}

#[test]
fn a_run_may_go_without_any_program_that_a_hook_names() {
    let scratch = subjects();
    let scenario = r#"plugin = "good"
        vary = ["without:rare-linter"]
        step = [{ bash = "ls", expect = { allowed = true } }]"#;
    scratch.write("good/copy.toml", scenario);
    run_scenario(&scratch, scenario).exits(Exit::BadInput);
    scratch.write("good/lint.sh", "rare-linter --fix");
    run_scenario(&scratch, scenario).exits(Exit::CannotRun);
}

#[test]
fn a_bad_argument_is_no_command_to_a_runner() {
    let scratch = Scratch::new();
    let mut command = scratch.command("run x --shard '##[error]one\n::error::two'");
    let ran = Ran::of(command.env("GITHUB_ACTIONS", "true"));
    let output = ran.exits(Exit::BadInput).names("error::two").output();
    assert!(
        !output.contains("##[") && !output.contains("\n::"),
        "{output}"
    );
}

#[test]
fn a_run_cannot_start_where_the_engine_does_not_answer() {
    let ran = Scratch::new().run(NEEDS_AN_ENGINE);
    ran.exits(Exit::CannotRun).names("no-engine");
}

#[test]
fn doctor_fails_where_the_engine_does_not_answer() {
    let ran = Scratch::new().run("doctor --sandbox docker");
    ran.exits(Exit::CannotRun).names("no-engine");
}

mod wording {
    use super::*;

    #[test]
    fn of_bad_scenarios() {
        let scratch = subjects();
        let mut text = String::new();
        for scenario in BAD_SCENARIOS {
            text += &run_scenario(&scratch, scenario).stderr;
        }
        insta::assert_snapshot!(scratch.masked(&text));
    }

    #[test]
    fn of_refused_commands() {
        let scratch = subjects();
        let mut text = String::new();
        for command in BAD_COMMANDS.into_iter().chain([NEEDS_AN_ENGINE]) {
            text += &format!("$ {command}\n{}", scratch.run(command).output());
        }
        insta::assert_snapshot!(scratch.masked(&text));
    }
}
