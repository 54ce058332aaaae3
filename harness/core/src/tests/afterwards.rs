//! What a working hook costs, loses or leaves behind, and what it does as published.

use serde_json::{Value, json};

use super::sketch::{Sketch, SketchedRun, build, ran, shell, with};
use crate::client::{CallEnd, RunStatus};
use crate::format::frozen::Effect;
use crate::format::inputs::{CheckPart, Publication};
use crate::format::journal::Entry;
use crate::format::observation::{Activity, Aftermath, Program};
use crate::hook::declarations::UncheckedReason;
use crate::report::Cost;
use crate::rules::{Rule, Verdict};
use crate::verdict::{Fault, Problem, Weight};

fn checking(handlers: &[Value]) -> Sketch {
    let mut sketch = Sketch::of(handlers);
    sketch.in_format_2().checking(CheckPart::Hooks);
    sketch
}

fn faults(sketch: &Sketch, rule: Rule) -> Vec<Fault> {
    let mut faults = Vec::new();
    for finding in sketch.judge().findings {
        if let Problem::HookFault { fault, .. } = finding.problem
            && fault.rule() == rule
        {
            faults.push(fault);
        }
    }
    faults
}

fn not_renewed(matchers: &[&str], stdout: &str) -> Vec<Fault> {
    let mut handlers = Vec::new();
    for matcher in matchers {
        handlers.push(with(shell("SessionStart", matcher), "matcher", *matcher));
    }
    let run = ran("SessionStart", matchers[0]).given("source", "startup");
    let mut sketch = checking(&handlers);
    faults(
        sketch.run(run.prints(stdout)).model_sees(stdout),
        Rule::ContextRenewed,
    )
}

#[test]
fn context_is_lost_on_each_occasion_that_no_hook_has() {
    let lost_on = |values: &[&'static str]| [Fault::ContextNotRenewed(values.into())];
    assert_eq!(
        not_renewed(&["startup"], "Rules."),
        lost_on(&["compact", "clear"])
    );
    assert_eq!(
        not_renewed(&["startup", "compact"], "Rules."),
        lost_on(&["clear"])
    );
    assert_eq!(not_renewed(&["startup|clear|compact"], "Rules."), []);
    assert_eq!(not_renewed(&["startup"], ""), []);
}

#[test]
fn only_a_round_number_of_thousands_looks_like_milliseconds() {
    for (timeout, is_told) in [
        (5000, true),
        (1500, true),
        (600, false),
        (3600, false),
        (432_000, false),
    ] {
        let mut sketch = checking(&[with(shell("Stop", "hook"), "timeout", timeout)]);
        let told = faults(sketch.run(ran("Stop", "hook")), Rule::TimeoutInSeconds);
        assert_eq!(!told.is_empty(), is_told, "{timeout}");
    }
}

#[test]
fn a_timeout_that_codex_cuts_is_told_of_there_alone() {
    let mut sketch = checking(&[with(shell("SessionEnd", "hook"), "timeout", 30)]);
    assert_eq!(faults(&sketch, Rule::TimeoutInSeconds), []);
    assert_eq!(
        faults(sketch.on_codex(), Rule::TimeoutInSeconds),
        [Fault::TimeoutCut(3)]
    );
}

#[test]
fn a_hooks_file_that_the_client_does_not_read_is_named() {
    let stray = [(".claude-plugin/hooks.json", "{}")];
    let mut sketch = Sketch::of_builds(vec![build("plugin", &[shell("Stop", "hook")], &stray)]);
    sketch
        .in_format_2()
        .checking(CheckPart::Hooks)
        .run(ran("Stop", "hook"));
    let misplaced = Problem::Unchecked(UncheckedReason::Misplaced("hooks/hooks.json"));
    assert_eq!(sketch.judge().findings[0].problem, misplaced);
}

#[test]
fn a_plugins_script_that_only_the_project_declares_is_told_of() {
    let starting = |path: &str| {
        let mut sketch = checking(&[shell("Stop", "hook")]);
        let workspace = sketch.inspect(|facts| facts.spec.places.workspace.clone());
        let activity = Activity {
            programs: vec![Program {
                path: format!("{workspace}/{path}"),
                argv: Vec::new(),
            }],
            ..Activity::default()
        };
        let run = ran("Stop", "hook").without_root().doing(activity);
        faults(sketch.in_project().run(run), Rule::AsPublished)
    };
    assert_eq!(starting(".claude-plugin/hook.sh"), [Fault::OnlyInProject]);
    assert_eq!(starting("scripts/lint.sh"), []);
}

/// The hook ends with a process alive, and these are still so at the end.
fn straggling(sketch: &mut Sketch, mut run: SketchedRun, at_the_end: &[&str]) {
    run.left_running = vec![vec!["sleep".into()]];
    let tree = sketch.next_row() as u32;
    sketch.record(run).row(Entry::Aftermath(Aftermath {
        tree,
        activity: Activity::default(),
        still_running: at_the_end.iter().map(|it| vec![it.to_string()]).collect(),
    }));
}

#[test]
fn only_a_process_that_outlives_the_session_is_told_of() {
    let left = |at_the_end: &[&str]| {
        let mut sketch = checking(&[shell("Stop", "hook")]);
        straggling(&mut sketch, ran("Stop", "hook"), at_the_end);
        faults(
            sketch.announce(ran("Stop", "hook").frames()),
            Rule::NothingLeftRunning,
        )
    };
    assert_eq!(left(&["watch"]), [Fault::LeavesProcess("watch".into())]);
    assert_eq!(left(&[]), []);
}

#[test]
fn output_is_held_only_if_the_client_waited_for_it() {
    let held = |client_ms: u64| {
        let run = ran("Stop", "hook").cut_short().takes_ms(20);
        let mut frames = run.frames();
        frames.status = RunStatus::Success;
        frames.duration_ms = Some(client_ms);
        let mut sketch = checking(&[shell("Stop", "hook")]);
        straggling(&mut sketch, run, &[]);
        faults(sketch.announce(frames), Rule::OutputReleased)
    };
    let waited = Fault::OutputHeld {
        waited_ms: 3000,
        is_answer_lost: false,
    };
    assert_eq!(held(3020), [waited]);
    assert_eq!(held(300), []);
}

fn published(is_ignored: bool, run: SketchedRun) -> Sketch {
    let mut sketch = Sketch::of(&[shell("PreToolUse", "hook")]);
    let key = sketch.inspect(|facts| facts.spec.first_declarations().hooks[0].key());
    let part = CheckPart::Published(Publication {
        effects: [(key.clone(), Effect::LetCallThrough.to_string())].into(),
        lacking: "dist/guard.js".into(),
        used_by: key,
        is_ignored,
    });
    sketch.in_format_2().checking(part).run(run);
    sketch
}

fn as_published(is_ignored: bool, run: SketchedRun) -> Vec<(Rule, Weight)> {
    let findings = published(is_ignored, run).judge().findings;
    findings
        .iter()
        .map(|it| (it.problem.rule(), it.weight))
        .collect()
}

#[test]
fn a_guard_that_does_without_an_ignored_script_in_silence_is_told_of() {
    let mut sketch = published(true, ran("PreToolUse", "hook"));
    let findings = sketch.call(CallEnd::Ran).judge().findings;
    assert_eq!(findings[0].problem.rule(), Rule::AsPublished);
}

#[test]
fn only_a_crash_for_want_of_an_ignored_file_fails() {
    let guard = || ran("PreToolUse", "hook");
    let weighed = |weight| [(Rule::AsPublished, weight)];
    assert_eq!(
        as_published(true, guard().exits(1, "")),
        weighed(Weight::Failure)
    );
    assert_eq!(
        as_published(false, guard().exits(1, "")),
        weighed(Weight::Warning)
    );
    assert_eq!(
        as_published(true, guard().refuses("No.")),
        weighed(Weight::Warning)
    );
}

/// How many findings the report has, if hooks on two events crash with these words.
fn findings_of_crashes(first: &str, second: &str) -> usize {
    let runs = [
        ran("Stop", "hook").exits(1, first),
        ran("PostToolUse", "hook").exits(1, second),
    ];
    let report = checking(&[shell("Stop", "hook"), shell("PostToolUse", "hook")])
        .runs(&runs)
        .report();
    assert_eq!(report.verdict, Verdict::Fail);
    report.findings.len()
}

#[test]
fn one_cause_gives_one_finding_however_many_hooks_show_it() {
    assert_eq!(findings_of_crashes("no rules", "no rules"), 1);
    assert_eq!(findings_of_crashes("no rules", "no notes"), 2);
}

#[test]
fn a_part_that_does_not_load_is_told_of_in_the_first_run_alone() {
    for (part, verdict) in [
        (CheckPart::Hooks, Verdict::Fail),
        (CheckPart::Spaces([].into()), Verdict::Pass),
    ] {
        let mut sketch = checking(&[shell("Stop", "hook")]);
        sketch
            .checking(part)
            .load_error("bad agent")
            .run(ran("Stop", "hook"));
        assert_eq!(sketch.judge().verdict(), verdict);
    }
}

#[test]
fn a_call_costs_the_slowest_hook_of_each_event_and_all_their_context() {
    let call = |event, command, ms| ran(event, command).given("tool_name", "Bash").takes_ms(ms);
    let runs = [
        call("PreToolUse", "quick", 10),
        call("PreToolUse", "slow", 70),
        call("PreToolUse", "slow", 900),
        call("PostToolUse", "note", 5).answers(json!({ "additionalContext": "Noted." })),
    ];
    let handlers = [
        shell("PreToolUse", "quick"),
        shell("PreToolUse", "slow"),
        shell("PostToolUse", "note"),
    ];
    let costs = checking(&handlers).runs(&runs).report().cost.unwrap();
    let expected = Cost {
        ms: 75,
        context_chars: 6,
    };
    assert_eq!((costs.call, costs.prompt), (expected, Cost::default()));
}

#[test]
fn hooks_that_run_in_turn_cost_the_sum_of_their_times() {
    let call = |command, ms| {
        let run = ran("PreToolUse", command);
        run.given("tool_name", "Bash").takes_ms(ms)
    };
    let handlers = [shell("PreToolUse", "quick"), shell("PreToolUse", "slow")];
    let mut sketch = checking(&handlers);
    sketch
        .on("copilot")
        .runs(&[call("quick", 10), call("slow", 70)]);
    assert_eq!(sketch.report().cost.unwrap().call.ms, 80);
}
