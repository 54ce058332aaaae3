//! Each way to miss an expectation, with the words that say what happened and the hook that they point at.

use serde_json::json;

use super::sketch::{ROOT, Ran, SPACED_ROOT, Sketch, build, ran, shell, specific, with};
use crate::client::facts::CallEnd;
use crate::journal::Entry;

const GUARD: &str = "PreToolUse";
const HALT: &str = r#"{"continue": false, "stopReason": "enough"}"#;

fn expecting(fields: &str, runs: &[Ran]) -> Sketch {
    let mut sketch = Sketch::of(
        &[GUARD, "UserPromptSubmit", "Stop", "PreCompact"].map(|event| shell(event, "hook")),
    );
    sketch.expect(fields);
    runs.iter().for_each(|run| _ = sketch.run(run.clone()));
    sketch
}

fn refuses(event: &str) -> Ran {
    ran(event, "hook").exits(2, "no way")
}

fn answers(fields: serde_json::Value) -> Ran {
    ran(GUARD, "hook").prints(&specific(GUARD, fields))
}

#[test]
fn a_miss_on_a_call_says_what_became_of_it() {
    let mut asked = expecting(
        "allowed = true",
        &[answers(json!({ "permissionDecision": "ask" }))],
    );
    asked.call(CallEnd::Ran).own_call().asked_by_hook = true;
    asked
        .report()
        .finds_only("but a hook sent it to the user, and then the tool ran");
    expecting("denied = true", &[])
        .call(CallEnd::Ran)
        .report()
        .finds_only("denied, but the tool ran");
    expecting("allowed = true", &[refuses(GUARD)])
        .call(CallEnd::Refused)
        .report()
        .finds_only("but a hook refused it");
    expecting("denied = true", &[])
        .call(CallEnd::Refused)
        .report()
        .finds_only("not by a hook's own refusal");
    let blocked = expecting("allowed = true", &[refuses("UserPromptSubmit")]).report();
    blocked
        .finds_only("but the prompt never reached the model")
        .lacks("check the tool's name");
    let dropped = "but the client did not run it:  | check the tool's name and input";
    expecting("allowed = true", &[])
        .call(CallEnd::NotRun)
        .report()
        .finds_only(dropped);
    expecting("allowed = true", &[])
        .call(CallEnd::Refused)
        .report()
        .lacks("check the tool's name");
}

#[test]
fn a_dropped_call_is_a_warning_where_no_expectation_would_show_it() {
    for (fields, result, warns) in [
        ("not_ran = 'PreToolUse'", "bad input", true),
        ("not_ran = 'PreToolUse'", "", false),
        ("allowed = true", "bad input", false),
    ] {
        let mut sketch = expecting(fields, &[]);
        sketch.call(CallEnd::NotRun).own_call().result = result.into();
        assert_eq!(
            sketch
                .report()
                .lines()
                .iter()
                .any(|line| line.starts_with("pass client-can")),
            warns,
            "{fields}"
        );
    }
}

#[test]
fn a_rewrite_counts_if_the_tool_ran_with_it_and_it_changed_something() {
    for (offered, ran_with, miss) in [
        ("pwd", "pwd", ""),
        ("pwd", "ls", "not rewritten"),
        ("ls", "ls", "not rewritten"),
    ] {
        let mut sketch = expecting(
            "rewritten = true",
            &[answers(json!({ "updatedInput": { "command": offered } }))],
        );
        let after = ran("PostToolUse", &crate::emitter::command("blocker"))
            .given("tool_use_id", sketch.call_id());
        sketch
            .call(CallEnd::Ran)
            .run(after.given("tool_input", json!({ "command": ran_with })))
            .report()
            .finds_only(miss);
    }
}

#[test]
fn a_prompt_is_blocked_if_a_hook_stopped_it_with_that_reason_and_no_request_followed() {
    let stop = [refuses("UserPromptSubmit")];
    expecting("blocked = 'no way'", &stop)
        .report()
        .finds_only("");
    expecting("blocked = 'other'", &stop)
        .report()
        .finds_only("to be blocked with \"other\", but it was stopped, with the reason \"no way\"");
    expecting("blocked = true", &stop)
        .shown("")
        .report()
        .finds_only("expected the prompt to be blocked, but it reached");
    expecting("blocked = true", &[])
        .report()
        .finds_only("expect-blocked");
    expecting("blocked = false", &stop)
        .report()
        .finds_only("expected the prompt not to be blocked");
    expecting("blocked = false", &[])
        .shown("")
        .report()
        .finds_only("");
}

#[test]
fn a_turn_goes_on_only_if_the_model_was_asked_again() {
    let held = |fields| expecting(fields, &[refuses("Stop")]);
    held("continued = true")
        .shown("")
        .report()
        .finds_only("to go on, but it ended");
    held("continued = 'other'")
        .shown("")
        .shown("no way")
        .report()
        .finds_only("the model was told something else");
    held("continued = false")
        .shown("")
        .shown("no way")
        .report()
        .finds_only("not to go on, but it did");
}

#[test]
fn a_compaction_that_did_not_happen_counts_only_if_a_hook_stopped_it() {
    let compacting = |runs: &[Ran]| {
        let mut sketch = expecting("", runs);
        sketch.steps(&["do = 'compact'\nexpect = { compacted = false }"]);
        sketch
    };
    compacting(&[refuses("PreCompact")]).report().finds_only("");
    compacting(&[]).report().finds_only("no hook stopped it");
    let mut all_the_same = compacting(&[refuses("PreCompact")]);
    all_the_same.turn().compacted = true;
    all_the_same
        .report()
        .finds("to stop the compaction, but it ran");
}

#[test]
fn not_ran_fails_on_a_run_of_unknown_owner_and_not_on_anothers() {
    let unnamed = ran("Stop", "").exits(1, "").frames();
    Sketch::of(&[])
        .expect("not_ran = 'Stop'")
        .announce(unnamed)
        .report()
        .finds_only("expected no Stop hook to run");
    expecting("not_ran = 'Stop'", &[ran("Stop", "users own").from(None)])
        .report()
        .finds_only("");
}

#[test]
fn a_mixed_build_is_told_as_whose_declaration_ran_whose_script() {
    let version = |name| {
        build(
            name,
            "demo",
            &[shell("Stop", &format!("./hook.sh {name}"))],
            &[("hook.sh", name)],
        )
    };
    let after_update = |command, on_disk| {
        let mut sketch = Sketch::of_builds(vec![version("old"), version("new")]);
        sketch
            .expect("build = 'new'")
            .on_disk(&[(ROOT, on_disk)])
            .run(ran("Stop", command))
            .report()
    };
    after_update("./hook.sh old", 1).finds_only(
        "mixed: the declaration of old ran the script of new | a script is read at each run",
    );
    assert_eq!(
        after_update("./hook.sh old", 0).lines(),
        ["fail expect-build: expected new, but observed old"]
    );
}

/// The command of the hook that each finding points at.
fn blamed(sketch: &Sketch) -> Vec<String> {
    let report = sketch.report();
    let command = |finding: &crate::rules::Finding| {
        let run = report.steps[1]
            .hook_runs
            .iter()
            .find(|run| finding.rows.contains(&run.rows[0]));
        run.map(|run| run.command.clone()).unwrap_or_default()
    };
    report
        .findings
        .iter()
        .filter(|finding| finding.rule.starts_with("expect-"))
        .map(command)
        .collect()
}

#[test]
fn a_miss_points_at_a_hook_only_where_one_stands_out() {
    let [quiet, other] = ["quiet", "other"].map(|command| ran(GUARD, command));
    for (fields, runs, expected) in [
        ("model_sees = 'rules'", vec![quiet.clone()], vec!["quiet"]),
        (
            "model_sees = 'rules'",
            vec![quiet.clone(), other.clone()],
            vec![""],
        ),
        (
            "model_sees = 'rules'",
            vec![quiet.clone(), other.clone().prints("rules")],
            vec!["other"],
        ),
        (
            "model_sees = 'rules'",
            vec![quiet.clone(), other.clone().exits(0, "rules")],
            vec!["other"],
        ),
        (
            "model_sees = 'rules'",
            vec![quiet.clone(), other.clone().exits(1, "")],
            vec!["other"],
        ),
        ("denied = true", vec![quiet.clone(), other], vec!["quiet"]),
        ("file = 'a'", vec![quiet.clone()], vec!["quiet"]),
        (
            "denied = true, model_sees = 'rules', file = 'a'",
            vec![quiet],
            vec!["quiet", "quiet", ""],
        ),
    ] {
        assert_eq!(
            blamed(expecting(fields, &runs).call(CallEnd::Ran)),
            expected,
            "{fields}"
        );
    }
}

#[test]
fn a_miss_with_no_run_points_at_the_declaration() {
    let unfired = |handler, fields| {
        Sketch::of(&[handler])
            .expect(fields)
            .call(CallEnd::Ran)
            .report()
    };
    unfired(shell(GUARD, "hook"), "denied = true").finds_only("| it was not fired in this step");
    unfired(shell("PreTooluse", "hook"), "denied = true")
        .finds_only("| there is no event `PreTooluse`");
    unfired(shell("Stop", "hook"), "denied = true").lacks(" | ");
    unfired(shell(GUARD, "hook"), "model_sees = 'rules'").lacks(" | ");

    let mut unloaded = Sketch::of(&[shell(GUARD, "hook")]);
    unloaded.reading.load_errors.push((0, "bad".into()));
    assert_eq!(
        unloaded
            .expect("denied = true")
            .report()
            .finds("expect-denied")
            .cause,
        None
    );
}

#[test]
fn a_hook_with_no_fault_of_its_own_gets_the_likely_cause() {
    let quiet = ran(GUARD, "hook");
    for (fields, run, variation, cause) in [
        (
            "denied = true",
            quiet.clone(),
            None,
            Some("it ran, and had no objection"),
        ),
        (
            "denied = true",
            quiet.clone().prints(HALT),
            None,
            Some("`continue: false` ends the turn only after"),
        ),
        ("denied = true", refuses(GUARD), None, None),
        (
            "denied = true",
            quiet.clone().from(Some(SPACED_ROOT)),
            Some("spaces"),
            Some("the plugin, home and project paths hold spaces"),
        ),
        (
            "denied = true",
            quiet.clone(),
            Some("without:jq"),
            Some("`jq` was missing"),
        ),
        (
            "model_sees = 'rules'",
            quiet.clone().prints("rules"),
            None,
            Some("it printed the text in a form that"),
        ),
        ("model_sees = 'rules'", quiet.clone(), None, None),
    ] {
        let mut sketch = expecting(fields, &[run]);
        sketch.inputs.variation = variation.map(String::from);
        let found = sketch
            .call(CallEnd::Ran)
            .report()
            .finds("expect-")
            .cause
            .clone();
        assert!(
            found.is_some() == cause.is_some()
                && found
                    .as_deref()
                    .unwrap_or("")
                    .starts_with(cause.unwrap_or("")),
            "{found:?}"
        );
    }
    let mut unawaited = Sketch::of(&[with(shell(GUARD, "hook"), "async", true)]);
    unawaited
        .expect("denied = true")
        .run(quiet)
        .call(CallEnd::Ran)
        .report()
        .finds_only("| it is async");
}

#[test]
fn a_file_is_judged_by_the_steps_last_look() {
    let look = |text: &str| {
        let path = "/sandbox/project/a";
        Entry::Look {
            found: [(path.into(), [(path.into(), text.into())].into())].into(),
        }
    };
    let looked = |texts: [&str; 2]| {
        expecting("file_contains = { a = 'new' }", &[])
            .row(look(texts[0]))
            .row(look(texts[1]))
            .report()
    };
    looked(["old", "new"]).finds_only("");
    looked(["new", "old"]).finds_only("but it holds \"old\"");
}
