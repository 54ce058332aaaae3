//! The hook that a missed expectation points at, and the cause that it gives.

use serde_json::Value;

use super::sketch::{SPACED_ROOT, Sketch, SketchedRun, ran, shell, with};
use crate::client::CallEnd;
use crate::rules::Rule;
use crate::verdict::{Cause, Fault, Finding, Problem};

const GUARD: &str = "PreToolUse";
const DENIED: &str = "denied = true";
const SEES_RULES: &str = "model_sees = 'rules'";

/// These hooks run, and then so does the tool.
fn expecting(fields: &str, runs: &[SketchedRun]) -> Sketch {
    let mut sketch = Sketch::of(&[shell(GUARD, "hook")]);
    sketch.expect(fields).runs(runs).call(CallEnd::Ran);
    sketch
}

/// For each miss, the command of the run whose rows it cites, or an empty one.
fn blamed_commands(fields: &str, runs: &[SketchedRun]) -> Vec<String> {
    let sketch = expecting(fields, runs);
    let mut commands = Vec::new();
    for finding in sketch.judge().findings {
        if matches!(finding.problem, Problem::Missed(_)) {
            commands.push(cited_command(&sketch, &finding).unwrap_or_default());
        }
    }
    commands
}

fn cited_command(sketch: &Sketch, finding: &Finding) -> Option<String> {
    sketch.inspect(|facts| {
        let run = facts
            .runs
            .iter()
            .find(|run| finding.rows.contains(&run.first_row()))?;
        Some(run.command.clone())
    })
}

fn first() -> SketchedRun {
    ran(GUARD, "first")
}

fn second() -> SketchedRun {
    ran(GUARD, "second")
}

#[test]
fn where_any_hook_could_be_to_blame_a_quiet_one_is_blamed_only_if_it_ran_alone() {
    assert_eq!(blamed_commands(SEES_RULES, &[first()]), ["first"]);
    assert_eq!(blamed_commands("file = 'a'", &[first()]), ["first"]);
    assert_eq!(blamed_commands(SEES_RULES, &[first(), second()]), [""]);
}

#[test]
fn a_hook_that_printed_the_text_or_has_a_fault_stands_out() {
    for suspect in [
        second().prints("rules"),
        second().exits(0, "rules"),
        second().exits(1, ""),
    ] {
        assert_eq!(blamed_commands(SEES_RULES, &[first(), suspect]), ["second"]);
    }
}

#[test]
fn of_guards_that_all_let_a_call_through_the_first_is_blamed() {
    assert_eq!(blamed_commands(DENIED, &[first(), second()]), ["first"]);
}

#[test]
fn a_missing_file_blames_no_hook_after_another_miss() {
    let fields = "denied = true, model_sees = 'rules', file = 'a'";
    assert_eq!(blamed_commands(fields, &[first()]), ["first", "first", ""]);
}

/// The plugin has this one hook, which does not run.
fn miss_with_unfired(handler: Value, fields: &str) -> Finding {
    Sketch::of(&[handler])
        .expect(fields)
        .call(CallEnd::Ran)
        .judge()
        .only_finding()
}

#[test]
fn a_miss_with_no_run_points_at_a_guard_that_was_not_fired() {
    let finding = miss_with_unfired(shell(GUARD, "hook"), DENIED);
    assert_eq!(finding.cause, Some(Cause::NotFired));
    assert_eq!(finding.place.unwrap().file, "hooks/hooks.json");
}

#[test]
fn a_miss_with_no_run_points_at_a_misspelt_event() {
    let finding = miss_with_unfired(shell("PreTooluse", "hook"), DENIED);
    let fault = Fault::MisspeltEvent {
        meant: GUARD.into(),
    };
    assert_eq!(
        finding.cause,
        Some(Cause::Fault {
            event: "PreTooluse".into(),
            fault
        })
    );
}

#[test]
fn an_unfired_hook_is_not_blamed_for_a_miss_that_is_not_its_job() {
    assert_eq!(miss_with_unfired(shell("Stop", "hook"), DENIED).cause, None);
    assert_eq!(
        miss_with_unfired(shell(GUARD, "hook"), SEES_RULES).cause,
        None
    );
}

#[test]
fn an_unfired_hook_is_not_blamed_where_the_plugin_did_not_load() {
    let mut sketch = Sketch::of(&[shell(GUARD, "hook")]);
    sketch.load_error("bad").expect(DENIED);
    assert_eq!(sketch.judge().finding(Rule::ExpectDenied).cause, None);
}

fn guard() -> SketchedRun {
    ran(GUARD, "hook")
}

fn cause(sketch: &Sketch) -> Option<Cause> {
    sketch.judge().only_finding().cause
}

#[test]
fn a_sound_guard_that_did_not_refuse_is_told_what_it_did() {
    let halts = guard().prints(r#"{"continue": false, "stopReason": "enough"}"#);
    assert_eq!(
        cause(&expecting(DENIED, &[guard()])),
        Some(Cause::NoObjection)
    );
    assert_eq!(
        cause(&expecting(DENIED, &[halts])),
        Some(Cause::HaltIsNoRefusal)
    );
    assert_eq!(cause(&expecting(DENIED, &[guard().refuses("no")])), None);
}

#[test]
fn under_a_variation_the_variation_is_the_likely_cause() {
    let mut with_spaces = expecting(DENIED, &[guard().at_root(SPACED_ROOT)]);
    assert_eq!(
        cause(with_spaces.vary("spaces")),
        Some(Cause::PathsHoldSpaces)
    );

    let mut without_jq = expecting(DENIED, &[guard()]);
    assert_eq!(
        cause(without_jq.vary("without:jq")),
        Some(Cause::ToolMissing("jq".into()))
    );
}

#[test]
fn a_text_that_was_printed_and_not_seen_was_in_the_wrong_form() {
    assert_eq!(
        cause(&expecting(SEES_RULES, &[guard().prints("rules")])),
        Some(Cause::WrongForm)
    );
    assert_eq!(cause(&expecting(SEES_RULES, &[guard()])), None);
}

#[test]
fn an_async_guard_is_told_that_nothing_waits_for_it() {
    let mut sketch = Sketch::of(&[with(shell(GUARD, "hook"), "async", true)]);
    sketch.expect(DENIED).run(guard()).call(CallEnd::Ran);
    assert_eq!(cause(&sketch), Some(Cause::Async));
}
