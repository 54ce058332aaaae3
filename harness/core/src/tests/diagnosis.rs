//! What is wrong with a hook that started: it crashed, timed out, carried on after an error, or
//! gave an answer that was lost.

use serde_json::{Value, json};

use super::sketch::{Sketch, SketchedRun, build, ran, shell, with};
use crate::evidence::Breach;
use crate::format::frozen::Witness;
use crate::hook::answer::AnswerFlaw;
use crate::verdict::{CrashKind, Fault, Miss, Problem, Weight, crashed, fault_of};

const EVENT: &str = "PreToolUse";
const TRACEBACK: &str = "Traceback (most recent call last):";

fn hook() -> SketchedRun {
    ran(EVENT, "hook")
}

/// A plugin with that hook, and these files.
fn with_files(paths: &[&str]) -> Sketch {
    let files: Vec<(&str, &str)> = paths.iter().map(|path| (*path, "")).collect();
    Sketch::of_builds(vec![build("plugin", &[shell(EVENT, "hook")], &files)])
}

fn fault(sketch: &Sketch) -> Option<Fault> {
    sketch.inspect_first_run(fault_of)
}

fn fault_after(exit: i32, stderr: &str) -> Option<Fault> {
    fault(with_files(&["lib.sh"]).run(hook().exits(exit, stderr)))
}

fn exited_1(kind: CrashKind) -> Option<Fault> {
    Some(Fault::Crashed {
        exit: Some(1),
        kind,
    })
}

#[test]
fn a_script_that_misses_bash_or_a_program_and_carries_on_is_named() {
    assert_eq!(
        fault_after(0, "hook.sh: 2: [[: not found"),
        Some(Fault::BashSyntaxUnderSh)
    );
    assert_eq!(
        fault_after(0, "hook.sh: 2: jq: not found"),
        Some(Fault::ProgramMissed("jq".into()))
    );
    assert_eq!(fault_after(0, "spawn git ENOENT"), None);
}

#[test]
fn a_stack_trace_is_a_fault_in_a_success_and_not_in_a_refusal() {
    assert_eq!(fault_after(0, TRACEBACK), Some(Fault::InnerProgramCrashed));
    assert_eq!(fault_after(2, TRACEBACK), None);
}

#[test]
fn a_missing_file_is_a_fault_only_if_it_is_a_plugins_own() {
    let misses_its_own = "cat: lib.sh: No such file";
    assert_eq!(
        fault_after(0, misses_its_own),
        Some(Fault::OwnFileMissed("lib.sh".into()))
    );
    assert_eq!(fault_after(0, "cat: other: No such file"), None);

    let mut project = with_files(&["lib.sh"]);
    project
        .in_project()
        .run(hook().without_root().exits(0, misses_its_own));
    assert_eq!(fault(&project), None);
}

#[test]
fn a_fault_that_a_sound_hook_might_show_is_not_certain() {
    assert!(!Fault::ProgramMissed("jq".into()).is_certain());
    assert!(!Fault::InnerProgramCrashed.is_certain());
    assert!(!Fault::NeedsUnfetchedPackages.is_certain());
    assert!(!Fault::ServerDidNotAnswer.is_certain());

    assert!(Fault::BashSyntaxUnderSh.is_certain());
    assert!(Fault::OwnFileMissed("lib.sh".into()).is_certain());
    assert!(Fault::McpToolUnreachable.is_certain());
    assert!(Fault::PathSplitAtSpace.is_certain());
    assert!(
        Fault::TimedOut {
            after_seconds: None
        }
        .is_certain()
    );
    assert!(Fault::AnswerIgnored(AnswerFlaw::ReplacementIgnored).is_certain());
}

#[test]
fn a_crashs_kind_is_read_from_its_stderr() {
    for (stderr, kind) in [
        ("No module named 'yaml'", CrashKind::ModuleMissing),
        ("Error: Cannot find module 'yaml'", CrashKind::ModuleMissing),
        ("fatal: not a git repository", CrashKind::NoRepository),
        ("Traceback", CrashKind::StackTrace),
        ("TypeError\n    at main", CrashKind::StackTrace),
        ("no", CrashKind::Unexplained),
    ] {
        assert_eq!(fault_after(1, stderr), exited_1(kind), "{stderr}");
    }
}

fn fault_for_missing_module(files: &[&str], exit: i32, module: &str) -> Option<Fault> {
    let stderr = format!("Cannot find module '{module}'");
    fault(with_files(files).run(hook().exits(exit, &stderr)))
}

#[test]
fn packages_that_the_installer_would_have_fetched_are_not_the_hooks_fault() {
    let locked = ["package-lock.json"];
    assert_eq!(
        fault_for_missing_module(&locked, 1, "yaml"),
        Some(Fault::NeedsUnfetchedPackages)
    );
    assert_eq!(fault_for_missing_module(&locked, 0, "yaml"), None);
}

#[test]
fn a_module_that_the_installer_would_not_have_fetched_is_the_hooks_fault() {
    let crash = exited_1(CrashKind::ModuleMissing);
    assert_eq!(
        fault_for_missing_module(&["package-lock.json"], 1, "./lib"),
        crash
    );
    let installed = ["package-lock.json", "node_modules/other/index.js"];
    assert_eq!(fault_for_missing_module(&installed, 1, "yaml"), crash);
}

/// The hook is killed after 1.57 seconds.
fn fault_at_time_limit(handler: Value) -> Option<Fault> {
    let run = ran(handler["event"].as_str().unwrap(), "hook")
        .times_out()
        .takes_ms(1570);
    fault(Sketch::of(&[handler]).run(run))
}

fn timed_out_after(seconds: f64) -> Option<Fault> {
    Some(Fault::TimedOut {
        after_seconds: Some(seconds),
    })
}

#[test]
fn a_timeout_gives_the_declared_limit_or_else_how_long_the_hook_ran() {
    let with_limit = with(shell(EVENT, "hook"), "timeout", 1);
    assert_eq!(fault_at_time_limit(with_limit), timed_out_after(1.0));
    assert_eq!(
        fault_at_time_limit(shell(EVENT, "hook")),
        timed_out_after(1.5)
    );
}

#[test]
fn a_declared_limit_does_not_count_as_a_session_closes() {
    let handler = with(shell("SessionEnd", "hook"), "timeout", 9);
    assert_eq!(fault_at_time_limit(handler), timed_out_after(1.5));
}

#[test]
fn a_hook_that_put_itself_in_the_background_and_is_killed_has_no_fault() {
    let killed = ran(EVENT, "hook").times_out();
    let frames = killed.clone().prints("{\"async\": true}\n").frames();
    let mut sketch = Sketch::of(&[shell(EVENT, "hook")]);
    sketch.record(killed).announce(frames);
    assert_eq!(sketch.inspect_first_run(fault_of), None);
}

#[test]
fn an_async_hook_that_is_killed_has_no_fault() {
    assert_eq!(
        fault_at_time_limit(with(shell(EVENT, "hook"), "async", true)),
        None
    );
}

#[test]
fn a_split_path_is_told_from_a_whole_one() {
    let crash = exited_1(CrashKind::Unexplained);
    for (variation, stderr, expected) in [
        (
            "spaces",
            "sh: 1: /sandbox/my: not found",
            Some(Fault::PathSplitAtSpace),
        ),
        (
            "spaces",
            "cannot read /sandbox/my plugins/demo/rules",
            crash.clone(),
        ),
        ("cd", "cannot read /sandbox/my", crash),
    ] {
        let mut sketch = Sketch::of(&[]);
        sketch.vary(variation).run(hook().exits(1, stderr));
        assert_eq!(fault(&sketch), expected, "{stderr}");
    }
}

fn is_a_crash(run: SketchedRun) -> bool {
    Sketch::of(&[]).run(run).inspect_first_run(crashed)
}

#[test]
fn an_ignored_answer_a_doubt_and_a_refusal_are_no_crashes() {
    assert!(is_a_crash(hook().exits(1, "")));
    assert!(!is_a_crash(hook().prints(r#"{"decision": "deny"}"#)));
    assert!(!is_a_crash(hook().exits(0, "sh: 1: jq: not found")));
    assert!(!is_a_crash(hook().refuses("unexpected operator")));
}

fn after_a_replacement() -> Sketch {
    let run = ran("PostToolUse", "hook").answers(json!({ "updatedToolOutput": "hidden" }));
    let mut sketch = Sketch::of(&[]);
    sketch.model_sees("before").run(run);
    sketch
}

#[test]
fn a_replacement_is_missed_only_by_a_request_that_came_after_it() {
    assert_eq!(fault(&after_a_replacement()), None);
    assert_eq!(fault(after_a_replacement().model_sees("hidden")), None);
    assert_eq!(
        fault(after_a_replacement().model_sees("secret")),
        Some(Fault::AnswerIgnored(AnswerFlaw::ReplacementIgnored))
    );
}

#[test]
fn a_clients_complaint_about_an_answer_is_passed_on() {
    let complaint = "expected string, got null";
    let mut sketch = Sketch::of(&[]);
    sketch
        .record(hook().prints("{}"))
        .announce(hook().prints("{}").exits(1, complaint).frames());
    let flaw = AnswerFlaw::ClientComplained(complaint.into());
    assert_eq!(fault(&sketch), Some(Fault::AnswerIgnored(flaw)));
}

/// `uv` was copied in from the machine, and the step misses its expectation.
fn with_copied_uv() -> Sketch {
    let mut sketch = Sketch::of(&[]);
    sketch.inputs.added.insert("uv".into());
    sketch.expect("file = 'a'");
    sketch
}

#[test]
fn a_crash_that_names_a_copied_program_is_not_held_against_the_plugin() {
    for run in [
        ran(EVENT, "uv run x").exits(1, ""),
        hook().exits(1, "/usr/bin/uv: no cache"),
    ] {
        let finding = with_copied_uv().run(run).judge().only_finding();
        assert_eq!(finding.problem, Problem::FailedInCopiedProgram("uv".into()));
        assert_eq!(finding.weight, Weight::Unsupported);
    }
}

#[test]
fn a_crash_in_another_program_or_in_anothers_hook_excuses_nothing() {
    for run in [
        hook().exits(1, "libuv broke"),
        ran(EVENT, "uv run x").without_root().exits(1, ""),
    ] {
        let judgement = with_copied_uv().run(run).judge();
        assert_eq!(
            judgement.only_misses(),
            [Miss::FileAbsent { path: "a".into() }]
        );
    }
}

#[test]
fn a_copied_program_excuses_no_breach() {
    let judgement = with_copied_uv()
        .record(ran(EVENT, "uv").exits(1, ""))
        .judge();
    judgement.assert_has(Breach::NotInFrames {
        event: EVENT.into(),
        witness: Witness::Recorder,
    });
}
