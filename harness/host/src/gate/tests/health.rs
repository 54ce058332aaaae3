//! What `check` says of each hook, and what a scenario's run says of a faulty one.

use serde_json::{Value, json};

use super::sketch::{Ran, SPACED_ROOT, Sketch, exec, http, ran, shell, with};
use crate::client::facts::Listing;
use crate::gate::outcome::{HookState, Report};
use crate::inputs::{CheckPart, Purpose};
use crate::journal::{Class, Reply};

const PROMPT: &str = "UserPromptSubmit";

fn checking(handlers: &[Value], runs: &[Ran]) -> Sketch {
    let mut sketch = Sketch::of(handlers);
    runs.iter().for_each(|run| _ = sketch.run(run.clone()));
    sketch.checking(CheckPart::Hooks);
    sketch
}

fn checked(event: &str, runs: &[Ran]) -> Report {
    checking(&[shell(event, "hook")], runs).report()
}

#[test]
fn a_loop_takes_eight_refusals_of_one_hook_and_a_model_that_was_asked_each_time() {
    for (event, class, commands, requests, loops) in [
        ("Stop", Class::Main, "aaaaaaaa", 8, true),
        ("SubagentStop", Class::Subagent, "aaaaaaaa", 8, true),
        ("Stop", Class::Main, "aaaaaaaa", 7, false),
        ("Stop", Class::Main, "aaaaaaab", 8, false),
    ] {
        let mut sketch = Sketch::of(&[]);
        (0..requests).for_each(|_| _ = sketch.request(class, Reply::Done, ""));
        commands
            .chars()
            .for_each(|command| _ = sketch.run(ran(event, &command.to_string()).exits(2, "more")));
        sketch
            .report()
            .finds_only(if loops { "fail stop-lets-go" } else { "" });
    }
}

#[test]
fn a_fault_that_no_expectation_shows_is_told_once_and_only_of_the_subject() {
    let (crash, doubt) = (
        ran("Stop", "hook").exits(1, ""),
        ran("Stop", "hook").exits(0, "sh: 1: jq: not found"),
    );
    Sketch::of(&[])
        .run(crash.clone())
        .run(crash.clone())
        .report()
        .finds_only("pass hook-survives");
    Sketch::of(&[])
        .run(crash.clone().from(None))
        .report()
        .finds_only("");
    for (run, expected) in [(crash, "fail hook-survives"), (doubt, "pass hook-survives")] {
        let mut tried = Sketch::of(&[]);
        tried.inputs.purpose = Purpose::Try {};
        tried.run(run).report().finds_only(expected);
    }
}

#[test]
fn the_worst_of_a_hooks_runs_is_the_one_told() {
    let (crash, doubt) = (
        ran("Stop", "hook").exits(1, ""),
        ran("Stop", "hook").exits(0, "sh: 1: jq: not found"),
    );
    checked("Stop", &[doubt.clone(), crash]).finds_only("fail hook-survives");
    let report = checked("Stop", &[doubt.prints("for nobody")]);
    assert_eq!(
        (report.findings.len(), report.hooks[0].state),
        (2, HookState::Warning)
    );
    assert!(report.hooks[0].problem.as_ref().unwrap().contains("jq"));

    let long = "Keep commits small. ".repeat(200);
    let giving = |text: &str| {
        checking(
            &[shell(PROMPT, "hook")],
            &[ran(PROMPT, "hook").prints(text)],
        )
    };
    giving("rules")
        .shown("other")
        .report()
        .finds_only("its context is in no model request");
    giving("rules")
        .shown("rules")
        .run(ran(PROMPT, "hook").prints(&long))
        .shown(&long[..400])
        .report()
        .finds_only("context-whole");
}

#[test]
fn a_hooks_line_shows_its_most_telling_effect() {
    let (silent, effect) = (ran("Stop", "hook"), |runs: &[Ran]| {
        checked("Stop", runs).hooks[0].effect.clone()
    });
    assert_eq!(
        effect(&[
            silent.clone(),
            silent.clone().prints(r#"{"systemMessage": "hi"}"#)
        ]),
        "gave the user a message"
    );
    assert_eq!(
        effect(&[silent.clone(), silent.exits(2, "more")]),
        "asked to go on, but the turn ended"
    );
}

#[test]
fn a_hook_is_slow_from_a_second_or_from_five_if_it_runs_once() {
    for (event, ms, expected) in [
        ("PreToolUse", 1000, "adds 1.0 s to each call"),
        ("Stop", 2500, "adds 2.5 s to each Stop"),
        ("Stop", 999, ""),
        ("SessionEnd", 4999, ""),
    ] {
        checked(
            event,
            &[ran(event, "hook").takes(9000), ran(event, "hook").takes(ms)],
        )
        .finds_only(expected);
    }
}

#[test]
fn a_hook_that_never_ran_is_judged_by_the_clients_listing() {
    let (stop, listed) = (|| shell("Stop", "hook"), [("Stop", "hook")]);
    let unfired = "pass hook-exercised: Stop hook: no harmless action that `check` knows fires it";
    for (handler, listing, expected, state) in [
        (stop(), &listed, unfired, HookState::NotExercised),
        (
            with(stop(), "if", "Bash(x)"),
            &listed,
            "no harmless action fits its `if`",
            HookState::NotExercised,
        ),
        (
            stop(),
            &[("Stop", "other")],
            "fail plugin-loaded: Stop hook: claude-code did not load it",
            HookState::Faulty,
        ),
        (
            stop(),
            &[("Setup", "hook")],
            "did not load it",
            HookState::Faulty,
        ),
        (
            http("Stop"),
            &[("Stop", "other")],
            unfired,
            HookState::NotExercised,
        ),
        (
            http("Stop"),
            &[("Setup", "hook")],
            "does not load this type of hook",
            HookState::NotExercised,
        ),
    ] {
        let mut sketch = checking(&[handler], &[]);
        sketch.reading.listings.push(Listing {
            row: 0,
            hooks: listing
                .map(|(event, command)| (event.into(), command.into()))
                .into(),
        });
        assert_eq!(sketch.report().finds_only(expected).hooks[0].state, state);
    }
    checking(&[http("Stop")], &[])
        .on_codex()
        .report()
        .finds_only("codex did not run this type of hook");
    checking(&[exec("Stop", "hook")], &[])
        .on_codex()
        .report()
        .finds_only(unfired);
}

#[test]
fn each_hook_of_a_dropped_plugin_is_faulty_and_the_cause_is_told_once() {
    let mut sketch = checking(&[shell("Stop", "hook")], &[]);
    sketch.reading.load_errors.push((0, "bad".into()));
    let line = json!(
        sketch
            .report()
            .finds_only("dropped the plugin's hooks")
            .hooks[0]
    );
    assert_eq!(
        json!([line["loaded"], line["state"], line["problem"]]),
        json!([false, "faulty", "the client dropped the plugin's hooks"])
    );
}

#[test]
fn a_hook_must_do_from_a_path_with_a_space_what_it_did_before() {
    let key = checked("Stop", &[]).hooks[0].key();
    let run = || ran("Stop", "hook").from(Some(SPACED_ROOT));
    for (runs, expected) in [
        (vec![run()], ""),
        (vec![], "it did not run, where before had no objection"),
        (
            vec![run().exits(1, "")],
            "it breaks on a path with a space: it exited 1",
        ),
    ] {
        let before = [(key.clone(), "had no objection".into())].into();
        checking(&[shell("Stop", "hook")], &runs)
            .vary("spaces")
            .checking(CheckPart::Spaces(before))
            .report()
            .finds_only(expected);
    }
    let two = checking(&[shell("Stop", "a"), shell("Stop", "b")], &[]).report();
    assert_ne!(two.hooks[0].key(), two.hooks[1].key());
}

#[test]
fn allow_drops_only_findings_on_hooks() {
    let mut sketch = checking(
        &[shell("Stop", "hook")],
        &[ran("Stop", "hook").exits(1, "")],
    );
    let allow = ["hook-survives", "expect-file"].map(String::from).into();
    sketch.inputs.purpose = Purpose::Check {
        part: CheckPart::Hooks,
        strict: false,
        allow,
    };
    sketch
        .expect("file = 'a'")
        .report()
        .finds_only("fail expect-file");
}
