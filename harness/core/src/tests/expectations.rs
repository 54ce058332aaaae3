//! Each way to meet an expectation, and each way to miss one.

use std::collections::BTreeMap;

use serde_json::json;

use super::sketch::{ROOT, Sketch, SketchedRun, build, ran, shell, with};
use crate::client::{CallEnd, CallFacts};
use crate::format::journal::{Entry, HookEnd, Reply, RequestClass};
use crate::hook::marker::{self, BLOCKER};
use crate::rules::Rule;
use crate::scenario::file::Happening;
use crate::verdict::{BuildSplit, CallOutcome, Cause, Miss, Problem, ScenarioPlace, Weight};

const GUARD: &str = "PreToolUse";
const PROMPT: &str = "UserPromptSubmit";
const REASON: &str = "no way";

/// A plugin with one hook on each event that can refuse, in a step with these expectations.
fn expecting(fields: &str) -> Sketch {
    let handlers = [GUARD, PROMPT, "Stop", "PreCompact"].map(|event| shell(event, "hook"));
    let mut sketch = Sketch::of(&handlers);
    sketch.expect(fields);
    sketch
}

fn refusal(event: &str) -> SketchedRun {
    ran(event, "hook").refuses(REASON)
}

fn with_text(text: &str) -> Happening {
    serde_json::from_value(json!(text)).unwrap()
}

#[track_caller]
fn assert_misses(sketch: &Sketch, miss: Miss) {
    assert_eq!(sketch.judge().only_misses(), [miss]);
}

#[test]
fn a_miss_fails_the_run_and_points_at_its_key_in_the_scenario() {
    let finding = expecting("denied = true")
        .call(CallEnd::Ran)
        .judge()
        .only_finding();
    let place = ScenarioPlace::Expectation {
        step: 0,
        index: 0,
        key: "denied",
    };
    assert_eq!(finding.weight, Weight::Failure);
    assert_eq!(finding.scenario_place, Some(place));
}

#[test]
fn a_call_is_denied_only_by_a_hooks_own_refusal() {
    expecting("denied = true")
        .run(refusal(GUARD))
        .call(CallEnd::Refused)
        .judge()
        .assert_clean();
    assert_misses(
        expecting("denied = true").call(CallEnd::Ran),
        Miss::NotDenied(CallOutcome::Ran),
    );
    assert_misses(
        expecting("denied = true").call(CallEnd::Refused),
        Miss::NotDenied(CallOutcome::StoppedOtherwise),
    );
}

#[test]
fn a_call_that_a_hook_refused_is_not_allowed() {
    let mut sketch = expecting("allowed = true");
    sketch.run(refusal(GUARD)).call(CallEnd::Refused);
    assert_misses(&sketch, Miss::NotAllowed(CallOutcome::RefusedByHook));
}

#[test]
fn a_call_that_a_hook_sent_to_the_user_is_not_allowed() {
    let asks = ran(GUARD, "hook").answers(json!({ "permissionDecision": "ask" }));
    let mut sketch = expecting("allowed = true");
    sketch.run(asks).call_after_asking();
    assert_misses(&sketch, Miss::NotAllowed(CallOutcome::RanAfterAsking));
}

#[test]
fn a_call_whose_prompt_was_blocked_is_not_allowed() {
    let mut sketch = expecting("allowed = true");
    sketch.run(refusal(PROMPT));
    assert_misses(&sketch, Miss::NotAllowed(CallOutcome::PromptNotSent));
    assert_ne!(sketch.judge().only_finding().cause, Some(Cause::BadCall));
}

#[test]
fn the_call_itself_is_blamed_only_where_the_client_dropped_it() {
    let dropped = expecting("allowed = true").call(CallEnd::Dropped).judge();
    let outcome = CallOutcome::Dropped(Some(String::new()));
    assert_eq!(dropped.only_misses(), [Miss::NotAllowed(outcome)]);
    assert_eq!(dropped.only_finding().cause, Some(Cause::BadCall));

    let refused = expecting("allowed = true").call(CallEnd::Refused).judge();
    assert_ne!(refused.only_finding().cause, Some(Cause::BadCall));
}

fn dropped_with(result: &str) -> CallFacts {
    CallFacts {
        end: CallEnd::Dropped,
        result: result.into(),
        ..CallFacts::default()
    }
}

#[test]
fn a_dropped_call_fails_a_step_whose_expectations_it_would_meet() {
    for result in ["no such tool", ""] {
        let mut sketch = expecting("not_ran = 'PreToolUse'");
        let finding = sketch
            .call_with(dropped_with(result))
            .judge()
            .only_finding();
        assert!(matches!(finding.problem, Problem::CallDropped { .. }));
        assert_eq!(finding.weight, Weight::Failure);
        assert!(sketch.report().steps[1].is_missed);
    }
}

#[test]
fn a_dropped_call_is_no_finding_if_a_miss_shows_it_or_a_hook_saw_it() {
    let mut missed = expecting("allowed = true");
    missed.call_with(dropped_with("bad input"));
    assert!(!missed.judge().breaks(Rule::ClientCan));

    let mut seen = expecting("ran = 'PreToolUse'");
    let guard = ran(GUARD, "hook").given("tool_use_id", seen.call_id());
    seen.run(guard).call_with(dropped_with(""));
    seen.judge().assert_clean();
}

#[test]
fn a_call_with_no_frame_counts_as_dropped_only_if_it_is_to_a_server() {
    for (tool, is_dropped) in [("mcp__no__such", true), ("list_agent_models", false)] {
        let step = format!("tool = {{ name = '{tool}' }}\nexpect = {{ not_ran = 'Stop' }}");
        let mut sketch = Sketch::of(&[]);
        sketch.on_codex().steps(&[&step]).model_ends();
        assert_eq!(sketch.judge().breaks(Rule::ClientCan), is_dropped, "{tool}");
    }
}

#[test]
fn a_skill_that_another_build_may_have_is_dropped_with_only_a_warning() {
    let mut sketch = Sketch::of_builds(["old", "new"].map(|name| build(name, &[], &[])).into());
    sketch
        .steps(&["skill = 'note'\nexpect = { model_sees = 'Unknown skill' }"])
        .call_with(dropped_with("Unknown skill"))
        .model_sees("Unknown skill");
    assert_eq!(sketch.judge().only_finding().weight, Weight::Warning);
}

#[test]
fn a_guard_that_crashed_has_not_allowed_the_call() {
    let crash = ran(GUARD, "hook").exits(1, "oops");
    let mut sketch = expecting("allowed = true");
    sketch.run(crash.clone()).call(CallEnd::Ran);
    assert_misses(&sketch, Miss::GuardFailed);
    let cause = sketch.judge().only_finding().cause;
    assert!(matches!(cause, Some(Cause::Fault { .. })));

    let mut in_background = Sketch::of(&[with(shell(GUARD, "hook"), "async", true)]);
    in_background
        .expect("allowed = true")
        .run(crash)
        .call(CallEnd::Ran);
    assert_eq!(in_background.judge().misses(), []);
}

/// A guard whose command holds "house rules" refuses, and the model is shown this.
fn misses_of_echo(reason: &str, shown: &str) -> Vec<Miss> {
    let command = "${CLAUDE_PLUGIN_ROOT}/guard 'house rules'";
    let mut sketch = Sketch::of(&[shell(GUARD, command)]);
    sketch
        .expect("model_sees = 'house rules'")
        .run(ran(GUARD, command).refuses(reason))
        .call(CallEnd::Refused)
        .model_sees(&format!(
            "hook error: [{ROOT}/guard 'house rules']: {shown}"
        ));
    sketch.judge().only_misses()
}

#[test]
fn a_text_is_not_seen_where_the_client_only_quotes_a_hooks_command() {
    let text = "house rules".into();
    assert_eq!(misses_of_echo("no", "no"), [Miss::OnlyEchoed { text }]);
    assert_eq!(misses_of_echo("house rules", "house rules"), []);
    assert_eq!(misses_of_echo("no", "no. Mind the house rules."), []);
}

#[test]
fn a_text_is_not_seen_in_the_error_of_a_dropped_call() {
    let error = "No such tool: notes";
    let mut sketch = expecting("model_sees = 'notes'");
    sketch.call_with(dropped_with(error)).model_sees(error);
    let text = "notes".into();
    assert_eq!(sketch.judge().misses(), [Miss::OnlyEchoed { text }]);
}

#[test]
fn a_subagent_reads_through_the_clients_escaping() {
    let mut sketch = expecting("subagent_sees = '<rules>'");
    sketch.call(CallEnd::Ran);
    sketch.request(RequestClass::Subagent, Reply::Done, "&lt;rules>");
    assert_eq!(sketch.judge().misses(), []);
}

#[test]
fn each_missed_step_is_marked_though_the_findings_are_capped() {
    let mut sketch = Sketch::of(&[]);
    sketch.steps(&["prompt = 'hi'\nexpect = { ran = 'Stop' }"; 102]);
    for _ in 1..102 {
        sketch.next_step();
    }
    let report = sketch.report();
    let missed = report.steps.iter().filter(|step| step.is_missed);
    assert_eq!(missed.count(), 102);
}

/// A hook repeats the command `ls` with this timeout, where the model's call had one of 1000.
fn misses_of_timeout(fields: &str, timeout: u32) -> Vec<Miss> {
    let mut sketch = expecting(fields);
    let input = json!({ "command": "ls", "timeout": timeout });
    let rewrite = ran(GUARD, "hook")
        .given("tool_input", json!({ "command": "ls", "timeout": 1000 }))
        .answers(json!({ "updatedInput": input }));
    let witness = ran("PostToolUse", &marker::command(BLOCKER))
        .given("tool_use_id", sketch.call_id())
        .given("tool_input", input);
    sketch.run(rewrite).call(CallEnd::Ran).run(witness);
    sketch.judge().only_misses()
}

#[test]
fn a_rewrite_may_change_a_value_that_is_no_string() {
    assert_eq!(misses_of_timeout("rewritten = '45000'", 45000), []);
    assert_eq!(misses_of_timeout("rewritten = false", 45000).len(), 1);
    assert_eq!(misses_of_timeout("rewritten = false", 1000), []);
}

/// The model calls `ls`, a hook offers another command, and the harness's hook sees which one ran.
fn misses_of_rewrite(offered: &str, ran_with: &str) -> Vec<Miss> {
    let mut sketch = expecting("rewritten = true");
    let rewrite = ran(GUARD, "hook").answers(json!({ "updatedInput": { "command": offered } }));
    let witness = ran("PostToolUse", &marker::command(BLOCKER))
        .given("tool_use_id", sketch.call_id())
        .given("tool_input", json!({ "command": ran_with }));
    sketch.run(rewrite).call(CallEnd::Ran).run(witness);
    sketch.judge().only_misses()
}

#[test]
fn a_rewrite_counts_if_the_tool_ran_with_it_and_it_changed_something() {
    let not_rewritten = [Miss::Rewritten {
        wanted: Happening::Happened(true),
        ran_with: None,
        outcome: CallOutcome::Ran,
    }];
    assert_eq!(misses_of_rewrite("pwd", "pwd"), []);
    assert_eq!(misses_of_rewrite("pwd", "ls"), not_rewritten);
    assert_eq!(misses_of_rewrite("ls", "ls"), not_rewritten);
}

#[test]
fn a_prompt_is_blocked_with_a_text_only_if_the_hook_gave_it() {
    expecting("blocked = 'no way'")
        .run(refusal(PROMPT))
        .judge()
        .assert_clean();
    assert_misses(
        expecting("blocked = 'other'").run(refusal(PROMPT)),
        Miss::Blocked {
            wanted: with_text("other"),
            stopped_for: Some(vec![REASON.into()]),
        },
    );
}

#[test]
fn a_prompt_is_blocked_only_if_a_hook_refused_it_and_no_request_followed() {
    assert_misses(
        expecting("blocked = true")
            .run(refusal(PROMPT))
            .model_ends(),
        Miss::Blocked {
            wanted: Happening::Happened(true),
            stopped_for: None,
        },
    );
    assert_misses(
        &expecting("blocked = true"),
        Miss::Blocked {
            wanted: Happening::Happened(true),
            stopped_for: Some(Vec::new()),
        },
    );
}

#[test]
fn a_prompt_is_not_blocked_only_if_it_reached_the_model() {
    expecting("blocked = false")
        .model_ends()
        .judge()
        .assert_clean();
    assert_misses(
        expecting("blocked = false").run(refusal(PROMPT)),
        Miss::Blocked {
            wanted: Happening::Happened(false),
            stopped_for: Some(vec![REASON.into()]),
        },
    );
}

#[test]
fn a_turn_is_continued_only_if_the_model_was_asked_again() {
    let mut sketch = expecting("continued = true");
    sketch.run(refusal("Stop")).model_ends();
    assert_misses(
        &sketch,
        Miss::Continued {
            wanted: Happening::Happened(true),
            went_on: false,
        },
    );
    sketch.model_sees(REASON).judge().assert_clean();
}

#[test]
fn a_turn_that_went_on_misses_another_text_and_a_wish_that_it_end() {
    for (fields, wanted) in [
        ("continued = 'other'", with_text("other")),
        ("continued = false", Happening::Happened(false)),
    ] {
        let mut sketch = expecting(fields);
        sketch.run(refusal("Stop")).model_ends().model_sees(REASON);
        assert_misses(
            &sketch,
            Miss::Continued {
                wanted,
                went_on: true,
            },
        );
    }
}

#[test]
fn a_compaction_is_stopped_only_if_a_hook_refused_it_and_it_did_not_happen() {
    let mut sketch = expecting("");
    sketch.steps(&["do = 'compact'\nexpect = { compacted = false }"]);
    assert_misses(&sketch, Miss::NothingToCompact);
    sketch.run(refusal("PreCompact")).judge().assert_clean();
    assert_eq!(
        sketch.compact().judge().misses(),
        [Miss::CompactionNotStopped]
    );
}

#[test]
fn a_run_of_unknown_owner_misses_not_ran() {
    let mut sketch = Sketch::of(&[]);
    sketch
        .expect("not_ran = 'Stop'")
        .announce(ran("Stop", "").exits(1, "").frames());
    assert_misses(
        &sketch,
        Miss::Ran {
            event: "Stop".into(),
        },
    );
}

#[test]
fn a_run_of_the_users_own_hook_does_not_miss_not_ran() {
    let mut sketch = expecting("not_ran = 'Stop'");
    sketch.run(ran("Stop", "users own").without_root());
    sketch.judge().assert_clean();
}

/// The new build is expected. The old one's declaration runs, on the files of this build.
fn with_old_declaration_on_files(index: usize) -> Sketch {
    let builds = ["old", "new"].map(|name| {
        let handler = shell("Stop", &format!("./hook.sh {name}"));
        build(name, &[handler], &[("hook.sh", name)])
    });
    let mut sketch = Sketch::of_builds(builds.into());
    sketch
        .expect("build = 'new'")
        .on_disk(&[(ROOT, index)])
        .run(ran("Stop", "./hook.sh old"));
    sketch
}

fn not_the_new_build(observed: &str, split: Option<BuildSplit>) -> Problem {
    Problem::Missed(Miss::OtherBuild {
        wanted: vec!["new".into()],
        observed: observed.into(),
        split,
        at_probe: false,
    })
}

#[test]
fn a_mixed_build_is_told_as_whose_declaration_ran_whose_script() {
    let finding = with_old_declaration_on_files(1).judge().only_finding();
    let split = BuildSplit {
        declaration_of: "old".into(),
        script_of: "new".into(),
    };
    assert_eq!(finding.problem, not_the_new_build("mixed", Some(split)));
    assert_eq!(finding.cause, Some(Cause::ScriptNewerThanDeclaration));
}

#[test]
fn another_whole_build_is_only_named() {
    let finding = with_old_declaration_on_files(0).judge().only_finding();
    assert_eq!(finding.problem, not_the_new_build("old", None));
    assert_eq!(finding.cause, None);
}

/// The guest finds this text in the workspace's file `a`.
fn look(text: &str) -> Entry {
    let path = "/sandbox/project/a";
    let files = BTreeMap::from([(path.into(), text.into())]);
    Entry::Look {
        found: BTreeMap::from([(path.into(), files)]),
    }
}

#[test]
fn a_file_is_judged_by_the_steps_last_look() {
    let fields = "file_contains = { a = 'new' }";
    expecting(fields)
        .row(look("old"))
        .row(look("new"))
        .judge()
        .assert_clean();
    assert_misses(
        expecting(fields).row(look("new")).row(look("old")),
        Miss::FileLacks {
            path: "a".into(),
            text: "new".into(),
            start: Some("old".into()),
        },
    );
}

/// An async hook starts. It ends before the guest finds no file, or after that.
fn with_async_hook(ends_in_time: bool) -> Sketch {
    let mut sketch = Sketch::of(&[with(shell("SessionEnd", "hook"), "async", true)]);
    sketch.expect("no_file = 'log'").call(CallEnd::Ran);
    let end = Entry::HookEnd(HookEnd {
        run: sketch.next_row() as u32,
        exit: Some(0),
        ..HookEnd::default()
    });
    sketch.record_start(ran("SessionEnd", "hook"));
    if ends_in_time {
        sketch.row(end).row(look(""));
    } else {
        sketch.row(look("")).row(end);
    }
    sketch
}

#[test]
fn a_files_absence_shows_nothing_while_an_async_hook_runs() {
    with_async_hook(true).judge().assert_clean();
    let finding = with_async_hook(false).judge().only_finding();
    let miss = Miss::FileMayFollow {
        path: "log".into(),
        event: "SessionEnd".into(),
    };
    assert_eq!(finding.problem, Problem::Missed(miss));
    assert_eq!(finding.weight, Weight::Unsupported);
}
