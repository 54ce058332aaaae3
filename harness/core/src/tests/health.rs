//! What `check` says of each hook, and what a scenario's run says of a faulty one.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::sketch::{SPACED_ROOT, Sketch, SketchedRun, exec, http, ran, shell, with};
use crate::evidence::Breach;
use crate::format::frozen::{Effect, Witness};
use crate::format::inputs::{CheckPart, Purpose};
use crate::format::journal::{Reply, RequestClass};
use crate::gate::Judgement;
use crate::hook::HookForm;
use crate::rules::{Rule, Verdict};
use crate::verdict::{CrashKind, Fault, HookState, Miss, Problem, Regression, RunOutcome, Weight};

const CRASHED: Fault = Fault::Crashed {
    exit: Some(1),
    kind: CrashKind::Unexplained,
};

fn hook() -> SketchedRun {
    ran("Stop", "hook")
}

fn crash() -> SketchedRun {
    hook().exits(1, "")
}

/// A run with a fault that is not certain.
fn doubtful() -> SketchedRun {
    hook().exits(0, "sh: 1: jq: not found")
}

/// `check`'s first run, on a plugin with this one hook.
fn checking(handler: Value) -> Sketch {
    let mut sketch = Sketch::of(&[handler]);
    sketch.checking(CheckPart::Hooks);
    sketch
}

fn checked(runs: &[SketchedRun]) -> Judgement {
    checking(shell(runs[0].event(), "hook")).runs(runs).judge()
}

fn with_endings(class: RequestClass, count: usize) -> Sketch {
    let mut sketch = Sketch::of(&[]);
    for _ in 0..count {
        sketch.request(class, Reply::Done, "");
    }
    sketch
}

fn refusals(event: &str, command: &str, count: usize) -> Vec<SketchedRun> {
    vec![ran(event, command).refuses("more"); count]
}

#[test]
fn eight_refusals_of_one_hook_that_the_client_obeyed_are_a_loop() {
    for (event, class) in [
        ("Stop", RequestClass::Main),
        ("SubagentStop", RequestClass::Subagent),
    ] {
        let judgement = with_endings(class, 8)
            .runs(&refusals(event, "a", 8))
            .judge();
        assert_eq!(judgement.only_faults(), [Fault::NeverLetsGo { rounds: 8 }]);
        assert_eq!(judgement.verdict(), Verdict::Fail);
    }
}

#[test]
fn eight_refusals_are_no_loop_if_one_was_not_obeyed_or_was_another_hooks() {
    let mut one_ignored = with_endings(RequestClass::Main, 7);
    one_ignored.runs(&refusals("Stop", "a", 8));
    one_ignored.judge().assert_clean();

    let mut two_hooks = with_endings(RequestClass::Main, 8);
    two_hooks
        .runs(&refusals("Stop", "a", 7))
        .runs(&refusals("Stop", "b", 1));
    two_hooks.judge().assert_clean();
}

#[test]
fn in_a_scenario_a_fault_that_no_expectation_shows_is_one_warning() {
    let judgement = Sketch::of(&[]).run(crash()).run(crash()).judge();
    assert_eq!(judgement.only_faults(), [CRASHED]);
    assert_eq!(judgement.only_finding().weight, Weight::Warning);
}

#[test]
fn a_fault_of_the_users_own_hook_is_not_told() {
    Sketch::of(&[])
        .run(crash().without_root())
        .judge()
        .assert_clean();
}

#[test]
fn a_fault_is_told_even_where_a_breach_cites_its_run() {
    let judgement = Sketch::of(&[]).record(crash()).judge();
    judgement.assert_has(Breach::NotInFrames {
        event: "Stop".into(),
        witness: Witness::Recorder,
    });
    assert!(judgement.breaks(Rule::HookSurvives));
}

#[test]
fn try_fails_on_a_certain_fault_and_warns_of_any_other() {
    for (run, weight) in [(crash(), Weight::Failure), (doubtful(), Weight::Warning)] {
        let mut sketch = Sketch::of(&[]);
        sketch.inputs.purpose = Purpose::Try {};
        let finding = sketch.run(run).judge().only_finding();
        assert_eq!(finding.problem.rule(), Rule::HookSurvives);
        assert_eq!(finding.weight, weight);
    }
}

#[test]
fn a_certain_fault_hides_the_doubts_about_the_same_hook() {
    let judgement = checked(&[doubtful(), crash()]);
    assert_eq!(judgement.only_faults(), [CRASHED]);
    assert_eq!(judgement.verdict(), Verdict::Fail);
}

#[test]
fn of_two_doubts_both_are_told_and_the_first_is_the_hooks_worst() {
    let judgement = checked(&[doubtful().prints("for nobody")]);
    assert_eq!(judgement.only_faults().len(), 2);
    let health = &judgement.hooks[0];
    assert_eq!(health.state(), HookState::Warning);
    assert_eq!(health.worst_fault, Some(Fault::ProgramMissed("jq".into())));
}

fn gives_context(text: &str) -> SketchedRun {
    ran("UserPromptSubmit", "hook").prints(text)
}

#[test]
fn context_that_is_in_no_request_is_a_fault() {
    let mut sketch = checking(shell("UserPromptSubmit", "hook"));
    sketch.run(gives_context("rules")).model_sees("other");
    assert_eq!(sketch.judge().only_faults(), [Fault::ContextLost]);
}

#[test]
fn context_that_is_cut_short_is_a_fault_even_if_another_runs_arrived_whole() {
    let long = "Keep commits small.".repeat(200);
    let mut sketch = checking(shell("UserPromptSubmit", "hook"));
    sketch.run(gives_context("rules")).model_sees("rules");
    sketch.run(gives_context(&long)).model_sees(&long[..400]);
    assert_eq!(
        sketch.judge().only_faults(),
        [Fault::ContextCutShort {
            characters: long.len()
        }]
    );
}

#[test]
fn a_hooks_outcome_is_that_of_a_run_that_answered() {
    for (answering, effect) in [
        (
            hook().prints(r#"{"systemMessage": "hi"}"#),
            Effect::MessagedUser,
        ),
        (hook().refuses("more"), Effect::TurnEndedAnyway),
    ] {
        let judgement = checked(&[hook(), answering]);
        assert_eq!(judgement.hooks[0].outcome, Some(RunOutcome::Effect(effect)));
    }
}

fn faults_with_fastest_run(event: &str, ms: u64) -> Vec<Fault> {
    let runs = [9000, ms].map(|ms| ran(event, "hook").takes_ms(ms));
    checked(&runs).only_faults()
}

#[test]
fn a_hook_whose_fastest_run_takes_a_second_is_slow() {
    assert_eq!(
        faults_with_fastest_run("PreToolUse", 1000),
        [Fault::Slow { ms: 1000 }]
    );
    assert_eq!(
        faults_with_fastest_run("Stop", 2500),
        [Fault::Slow { ms: 2500 }]
    );
    assert_eq!(faults_with_fastest_run("Stop", 999), []);
}

#[test]
fn a_hook_that_runs_once_in_a_session_is_slow_from_five_seconds() {
    assert_eq!(
        faults_with_fastest_run("SessionEnd", 5000),
        [Fault::Slow { ms: 5000 }]
    );
    assert_eq!(faults_with_fastest_run("SessionEnd", 4999), []);
}

#[track_caller]
fn assert_not_exercised(sketch: &Sketch, why: Fault) {
    let judgement = sketch.judge();
    assert_eq!(judgement.only_faults(), [why]);
    assert_eq!(judgement.only_finding().weight, Weight::Warning);
    assert_eq!(judgement.hooks[0].state(), HookState::NotExercised);
}

#[test]
fn a_hook_that_is_to_make_a_worktree_must_print_its_path() {
    let event = "WorktreeCreate";
    let mut silent = checking(shell(event, "hook"));
    let judgement = silent.record(ran(event, "hook")).judge();
    assert_eq!(judgement.only_faults(), [Fault::NoWorktree]);

    let mut sound = checking(shell(event, "hook"));
    let run = ran(event, "hook").prints("/tmp/tree");
    sound.record(run).judge().assert_clean();
}

#[test]
fn a_listed_hook_that_never_ran_is_not_exercised() {
    let listing = [("Stop", "hook")];
    assert_not_exercised(
        checking(shell("Stop", "hook")).lists(&listing),
        Fault::NotFired,
    );
    let mut out_of_reach = checking(shell("TeammateIdle", "hook"));
    let judgement = out_of_reach.lists(&[("TeammateIdle", "hook")]).judge();
    assert!(matches!(
        judgement.only_faults()[..],
        [Fault::OutOfReach(_)]
    ));

    let with_condition = with(shell("Stop", "hook"), "if", "Bash(x)");
    assert_not_exercised(
        checking(with_condition).lists(&listing),
        Fault::ConditionNotMet,
    );
}

#[test]
fn a_shell_form_hook_that_is_not_listed_by_event_and_command_is_faulty() {
    for listed in [("Stop", "other"), ("Setup", "hook")] {
        let judgement = checking(shell("Stop", "hook")).lists(&[listed]).judge();
        assert_eq!(judgement.only_faults(), [Fault::NotLoaded]);
        assert_eq!(judgement.only_finding().weight, Weight::Failure);
        assert_eq!(judgement.hooks[0].state(), HookState::Faulty);
    }
}

#[test]
fn a_hook_of_another_form_is_listed_if_its_event_is() {
    assert_not_exercised(
        checking(http("Stop")).lists(&[("Stop", "other")]),
        Fault::NotFired,
    );
    assert_not_exercised(
        checking(http("Stop")).lists(&[("Setup", "hook")]),
        Fault::FormNotLoaded,
    );
}

#[test]
fn a_form_that_the_client_lacks_explains_a_hooks_silence_unless_it_is_the_exec_form() {
    assert_not_exercised(
        checking(http("Stop")).on_codex(),
        Fault::FormNotRun(HookForm::Http),
    );
    assert_not_exercised(checking(exec("Stop", "hook")).on_codex(), Fault::NotFired);
}

#[test]
fn a_finding_under_another_rule_does_not_excuse_a_hook_that_never_ran() {
    let judgement = checking(shell("Stop", "hook")).expect("file = 'a'").judge();
    assert!(judgement.breaks(Rule::HookExercised));
}

#[test]
fn each_hook_of_a_dropped_plugin_is_faulty_and_the_cause_is_told_once() {
    let mut sketch = checking(shell("Stop", "hook"));
    let judgement = sketch.load_error("bad").judge();
    assert_eq!(
        judgement.only_problems(),
        [Problem::NotLoaded {
            lost_every_hook: true,
            defect: None
        }]
    );
    assert_eq!(judgement.hooks[0].worst_fault, Some(Fault::PluginDropped));

    let line = json!(sketch.report().hooks[0]);
    assert_eq!(line["loaded"], false);
    assert_eq!(line["state"], "faulty");
    assert!(line["problem"].is_string());
}

/// `check`'s second run has these runs of a hook that had no objection in the first.
fn changes_with_spaces(runs: &[SketchedRun]) -> Vec<Regression> {
    let mut sketch = checking(shell("Stop", "hook"));
    let key = sketch.report().hooks[0].key();
    let before = BTreeMap::from([(key, Effect::NoObjection.to_string())]);
    sketch
        .vary("spaces")
        .checking(CheckPart::Spaces(before))
        .runs(runs);

    let mut changes = Vec::new();
    for problem in sketch.judge().only_problems() {
        let Problem::BreaksOnSpaces { change, .. } = problem else {
            panic!("{problem:?} is not about spaces");
        };
        changes.push(change);
    }
    changes
}

#[test]
fn a_hook_must_do_from_a_path_with_a_space_what_it_did_before() {
    assert_eq!(changes_with_spaces(&[hook().at_root(SPACED_ROOT)]), []);
    assert_eq!(
        changes_with_spaces(&[crash().at_root(SPACED_ROOT)]),
        [Regression::Fault(CRASHED)]
    );
    let before = Effect::NoObjection.to_string();
    assert_eq!(
        changes_with_spaces(&[]),
        [Regression::OtherOutcome { now: None, before }]
    );
}

#[test]
fn two_hooks_on_one_event_have_different_keys() {
    let mut sketch = Sketch::of(&[shell("Stop", "a"), shell("Stop", "b")]);
    let hooks = sketch.checking(CheckPart::Hooks).report().hooks;
    assert_ne!(hooks[0].key(), hooks[1].key());
}

#[test]
fn allow_drops_only_findings_on_hooks() {
    let mut sketch = Sketch::of(&[shell("Stop", "hook")]);
    sketch.inputs.purpose = Purpose::Check {
        part: CheckPart::Hooks,
        strict: false,
        allow: ["hook-survives", "expect-file"].map(String::from).into(),
    };
    sketch.expect("file = 'a'").run(crash());
    assert_eq!(
        sketch.judge().only_misses(),
        [Miss::FileAbsent { path: "a".into() }]
    );
}
