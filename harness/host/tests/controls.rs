//! `tenterhook gate` on real receipts: every rule is shown able to say no.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, on, repository};

const HOOK: &str = concat!(
    include_str!("../../../fixtures/every-step/new/hook.sh"),
    r#"[ "$1" != SubagentStart ] || echo '{"hookSpecificOutput":{"hookEventName":"SubagentStart","additionalContext":"be brief"}}'"#,
);

const EVERY_EXPECTATION: &str = r#"
plugin = "plugin"
setup = ["true"]

[[step]]
prompt = "hi"
expect = { ran = "UserPromptSubmit", model_sees = "house rules", model_never_sees = "secret", build = "plugin" }
[[step]]
bash = "touch dangerous"
expect = { denied = "not that command", no_file = "dangerous" }
[[step]]
bash = "echo kept > made"
expect = { allowed = true, file = "made", file_contains = { made = "kept" } }
[[step]]
bash = "touch doubtful"
client = "claude-code"
expect = { asked = true }
[[step]]
bash = "echo clumsy"
expect = { rewritten = "tidy" }
[[step]]
prompt = "forbidden"
expect = { blocked = "not that prompt" }
[[step]]
prompt = "unfinished"
expect = { continued = "run the tests" }
[[step]]
subagent = "Look around."
expect = { subagent_sees = "be brief" }
[[step]]
do = "compact"
expect = { compacted = true }
"#;

fn plugin(scratch: &Scratch, folder: &str, version: &str, events: &[&str]) {
    let declared = |event: &&str| {
        (
            (*event).to_owned(),
            on("", &format!("\"${{CLAUDE_PLUGIN_ROOT}}/hook.sh\" {event}")),
        )
    };
    scratch.plugin(folder, version, &events.iter().map(declared).collect());
    scratch.write(
        &format!("{folder}/hook.sh"),
        &format!("{HOOK} # {version}\n"),
    );
}

fn trials(ran: &Ran) -> Vec<Value> {
    ran.reports()
        .iter()
        .flat_map(|report| report["controls"].as_array().unwrap().clone())
        .collect()
}

fn named(trials: &[Value], key: &str, outcome: Option<&str>) -> BTreeSet<String> {
    let chosen = trials
        .iter()
        .filter(|trial| outcome.is_none_or(|outcome| trial["outcome"] == outcome));
    chosen
        .map(|trial| trial[key].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn every_control_applies_to_some_real_receipt_and_none_is_missed() {
    let scratch = Scratch::new();
    let events = [
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "Stop",
        "SubagentStart",
    ];
    plugin(&scratch, "plugin", "1.0.0", &events);
    plugin(&scratch, "old", "1.0.0", &events[..4]);
    plugin(&scratch, "new", "2.0.0", &events[..4]);
    scratch.write("every.toml", EVERY_EXPECTATION);
    let both = ["--client", "claude-code", "--client", "codex"];
    scratch
        .drive(&[&["run", "every.toml", "--out", "made/run"], &both[..]].concat())
        .exits(0);
    scratch
        .drive(
            &[
                &["check", "new", "--from", "old", "--out", "made/check"],
                &both[..],
            ]
            .concat(),
        )
        .exits(0);

    let stored = repository("receipts");
    let gated = std::thread::scope(|scope| {
        let (scratch, folders) = (
            &scratch,
            ["made/run", "made/check", stored.to_str().unwrap()],
        );
        folders
            .map(|path| scope.spawn(move || scratch.run(&["gate", "--json", path])))
            .map(|gate| gate.join().unwrap())
    });
    let trials: Vec<Value> = gated.iter().flat_map(trials).collect();
    assert_eq!(named(&trials, "name", Some("missed")), BTreeSet::new());
    assert_eq!(
        named(&trials, "name", Some("caught")),
        named(&trials, "name", None)
    );
    gated.iter().for_each(|ran| _ = ran.exits(0));

    // A corruption that all witnesses tell alike is a finding about the plugin, and not bad evidence.
    let failed: Vec<Value> = trials
        .iter()
        .filter(|trial| trial["verdict"] == "fail")
        .cloned()
        .collect();
    let rules = named(&trials, "rule", Some("caught"));
    for rule in rules.iter().filter(|rule| rule.starts_with("expect-")) {
        assert!(
            named(&failed, "rule", None).contains(rule),
            "{rule} never gives `fail`"
        );
    }
}

#[test]
fn a_receipt_that_fails_keeps_its_exit_code_and_still_gets_its_controls() {
    let scratch = Scratch::new();
    let case = repository("fixtures/cases/exit-1-as-refusal/scenario.toml");
    scratch
        .drive(&["run", case.to_str().unwrap(), "--out", "receipt"])
        .exits(1);
    let trials = trials(scratch.run(&["gate", "receipt", "--json"]).exits(1));
    assert!(named(&trials, "name", Some("caught")).contains("result-deleted"));
    assert!(named(&trials, "name", Some("not-applicable")).contains("guard-never-refused"));
}

#[test]
fn the_table_counts_only_the_controls_that_apply() {
    let (scratch, receipt) = (Scratch::new(), repository("receipts/lifecycle-embedded"));
    let json = scratch.run(&["gate", receipt.to_str().unwrap(), "--json"]);
    let caught = named(&trials(&json), "name", Some("caught")).len();
    assert!(caught < trials(&json).len());
    let ran = scratch.run(&["gate", receipt.to_str().unwrap()]);
    ran.exits(0)
        .says(&format!("Controls: {caught} of {caught} caught"))
        .says("expect-denied");
    let own =
        json!({ "name": "result-with-one-model-turn", "rule": "no-model-use", "caught": true });
    assert_eq!(json.reports()[0]["control"], own);
}

#[test]
fn a_rejected_receipt_gets_no_controls() {
    let scratch = Scratch::new();
    scratch
        .copy("receipts/lifecycle-codex", "receipt")
        .write("receipt/journal.jsonl", "");
    scratch
        .run(&["gate", "receipt"])
        .exits(3)
        .says("No controls");
    assert_eq!(
        scratch
            .run(&["gate", "receipt", "--json"])
            .exits(3)
            .reports()[0]["controls"],
        json!([])
    );
}
