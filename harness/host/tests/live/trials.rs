//! `check`'s trials: a real hook fails one, the client confirms it, and its scenario shows it again.

use serde_json::{Value, json};

use super::machine::{ALLOW_SLOW_HOOKS, Live};
use crate::support::plugin::{HOOK_SCRIPT, always, on};
use crate::support::{Exit, Ran};

fn check(live: &Live, events: &Value, options: &str) -> Ran {
    live.write_plugin("plugin", events);
    live.drive(&format!("check plugin {ALLOW_SLOW_HOOKS} {options}"))
}

fn sorted_rules(ran: &Ran) -> Vec<String> {
    let mut rules = ran.rules();
    rules.sort();
    rules
}

/// Pastes the scenario of the finding with this rule into a file, and runs that.
fn reproduce(live: &Live, ran: &Ran, rule: &str) -> Ran {
    let mut findings = ran.reports().into_iter().flat_map(|it| it.findings);
    let finding = findings.find(|finding| finding.rule == rule).unwrap();
    live.write("plugin/again.toml", &finding.reproduction.unwrap());
    live.drive("run plugin/again.toml")
}

const MANGLES_ITS_INPUT: &str = r#"#!/bin/sh
input=$(cat)
echo "$input" | jq -e .tool_input >/dev/null
"#;

#[test]
fn an_ordinary_input_or_project_that_breaks_a_hook_is_an_error_that_a_scenario_repeats() {
    let Some(live) = Live::new() else { return };
    live.write("plugin/hook.sh", MANGLES_ITS_INPUT);
    let events = json!({
        "SessionStart": always("git log --oneline -1"),
        "PreToolUse": on("Bash", HOOK_SCRIPT),
    });
    let ran = check(&live, &events, "--out receipts").exits(Exit::Fail);
    assert_eq!(sorted_rules(&ran), ["any-input", "any-surroundings"]);
    let replayed = live.run("replay receipts --json").exits(Exit::Fail);
    assert_eq!(sorted_rules(&replayed), sorted_rules(&ran));
    for rule in ran.rules() {
        reproduce(&live, &ran, &rule).exits(Exit::Fail);
    }
}

const COMMIT_ALL_BUT_THE_SCRIPT: &str = "
    cd plugin
    echo hook.sh >.gitignore
    git init -q
    git add .
    git -c user.name=t -c user.email=t@example.invalid commit -qm all
";

#[test]
fn a_script_that_git_ignores_is_an_error_that_a_scenario_repeats() {
    let Some(live) = Live::new() else { return };
    let events = json!({ "SessionStart": always(HOOK_SCRIPT) });
    live.write("plugin/hook.sh", "#!/bin/sh\n");
    live.write_plugin("plugin", &events);
    live.shell(COMMIT_ALL_BUT_THE_SCRIPT);
    let ran = check(&live, &events, "").exits(Exit::Fail);
    assert_eq!(ran.rules(), ["as-published"]);
    reproduce(&live, &ran, "as-published").exits(Exit::Fail);
}

const HAS_BAD_HABITS: &str = r#"#!/bin/bash
timeout 5 ls "$CLAUDE_PROJECT_DIR/" >/dev/null
echo 'export SEEN=1' >>"$PLUGIN_DATA/env"
sleep 1.5 &
"#;

#[test]
fn what_only_code_repetition_or_waiting_shows_is_a_warning() {
    let Some(live) = Live::new() else { return };
    live.write("plugin/hook.sh", HAS_BAD_HABITS);
    let command = format!(r#"mkdir -p "$PLUGIN_DATA"; {HOOK_SCRIPT}"#);
    let events = json!({ "SessionStart": always(&command) });
    let ran = check(&live, &events, "--client codex").exits(Exit::Pass);
    let expected = [
        "nothing-piles-up",
        "other-systems",
        "output-released",
        "reads-what-is-sent",
    ];
    assert_eq!(sorted_rules(&ran), expected);
}

#[test]
fn init_keeps_only_the_variations_that_hold() {
    let Some(live) = Live::new() else { return };
    let needs_a_repository = "git rev-parse --git-dir >/dev/null";
    live.write_plugin("plugin", &json!({ "Stop": always(needs_a_repository) }));
    Ran::of(&mut live.sandboxed("init plugin --client codex")).exits(Exit::Pass);
    let scenario: Value = toml::from_str(&live.read("plugin/tenterhook.toml")).unwrap();
    assert_eq!(scenario["vary"], json!(["spaces", "cd", "empty-repo"]));
}
