//! Trials: which a hook gets, and what counts as failing one.

use serde_json::{Value, json};

use super::sketch::{Sketch, SketchedRun, ran, shell, with};
use crate::evidence::Breach;
use crate::format::inputs::CheckPart;
use crate::format::journal::Entry;
use crate::format::observation::{Activity, Program};
use crate::format::trial::{Change, DirectRun, PLACEHOLDER, Target, Trial, TrialSet};
use crate::gate::Judgement;
use crate::rules::Verdict;
use crate::scenario::file::Step;
use crate::scenario::{self, Action, Comments, to_toml};
use crate::trials;
use crate::verdict::{Fault, Harm, Problem, Weight};

const PARSE_ERROR: &str = "parse error: Invalid string";

fn guard() -> SketchedRun {
    ran("PreToolUse", "hook").given("tool_input", json!({ "command": PLACEHOLDER }))
}

fn logger() -> SketchedRun {
    ran("PostToolUse", "hook")
}

fn opener() -> SketchedRun {
    ran("SessionStart", "hook")
}

/// The catalogue's trial of this name, for the sketch's one hook.
fn trial(name: &str, sketch: &Sketch) -> Trial {
    let entry = trials::named(name).unwrap();
    let target = Target {
        hook: sketch.inspect(|facts| facts.spec.first_declarations().hooks[0].key()),
        matched_value: String::new(),
    };
    Trial {
        name: name.into(),
        aim: entry.aim,
        is_ordinary: entry.is_ordinary,
        change: (entry.change)(),
        targets: vec![target],
    }
}

/// The client has run the hook, and the first baseline is over.
fn after_baseline(handler: Value, names: &[&str], baseline: &SketchedRun) -> Sketch {
    let mut sketch = Sketch::of(&[handler]);
    let trials = names.iter().map(|name| trial(name, &sketch)).collect();
    sketch
        .in_format_2()
        .steps(&[&format!("bash = 'echo {PLACEHOLDER}'")])
        .checking(CheckPart::Trials(TrialSet {
            trials,
            ..TrialSet::default()
        }))
        .run(baseline.clone())
        .next_step()
        .next_step()
        .fires_directly(baseline.clone(), &[]);
    sketch
}

fn tried(name: &str, baseline: SketchedRun, changed: SketchedRun) -> Judgement {
    after_baseline(shell(baseline.event(), "hook"), &[name], &baseline)
        .next_step()
        .fires_directly(changed, &[])
        .next_step()
        .fires_directly(baseline, &[])
        .judge()
}

fn harms(judgement: &Judgement) -> Vec<(Weight, Harm)> {
    assert_eq!(judgement.rejections.iter().count(), 0, "{judgement:?}");
    let mut harms = Vec::new();
    for finding in &judgement.findings {
        if let Problem::FailsTrial(failed) = &finding.problem {
            harms.push((finding.weight, failed.harm.clone()));
        }
    }
    harms
}

fn suspects(judgement: &Judgement) -> usize {
    judgement.trials.iter().map(|it| it.suspects.len()).sum()
}

#[test]
fn a_guard_that_fails_an_ordinary_trial_is_only_a_suspect() {
    for failed in [guard().exits(1, ""), guard().exits(0, PARSE_ERROR)] {
        let judgement = tried("several-lines", guard(), failed);
        assert_eq!((harms(&judgement), suspects(&judgement)), (vec![], 1));
        assert_eq!(judgement.verdict(), Verdict::Pass);
    }
}

#[test]
fn a_failure_that_loses_nothing_or_needs_something_unusual_warns() {
    let mangled = (Weight::Warning, Harm::InputMangled { refuses: false });
    for judgement in [
        tried("several-lines", logger(), logger().exits(0, PARSE_ERROR)),
        tried("large-input", guard(), guard().exits(0, PARSE_ERROR)),
    ] {
        assert_eq!(harms(&judgement), std::slice::from_ref(&mangled));
        assert_eq!(suspects(&judgement), 0);
    }
}

#[test]
fn context_that_a_crash_loses_makes_a_suspect() {
    let judgement = tried("no-git", opener().prints("Hi."), opener().exits(128, ""));
    assert_eq!(suspects(&judgement), 1);
}

#[test]
fn another_answer_or_none_is_no_harm() {
    for judgement in [
        tried("quotes", guard(), guard().refuses("No quotes.")),
        tried("no-git", opener().prints("On main."), opener()),
    ] {
        assert_eq!((harms(&judgement), suspects(&judgement)), (vec![], 0));
        assert_eq!(judgement.trials[0].held.len(), 1);
    }
}

#[test]
fn a_hook_whose_last_baseline_fails_too_is_not_judged() {
    let judgement = after_baseline(shell("PreToolUse", "hook"), &["quotes"], &guard())
        .next_step()
        .fires_directly(guard().exits(1, ""), &[])
        .next_step()
        .fires_directly(guard().exits(1, ""), &[])
        .judge();
    assert_eq!(suspects(&judgement), 0);
    assert_eq!(judgement.trials[0].held, []);
}

#[test]
fn a_trial_whose_change_could_not_be_made_blames_nobody() {
    let failed_setup = Entry::Exec {
        argv: vec!["/opt/client/claude".into()],
        exit: Some(1),
        output: String::new(),
    };
    let judgement = after_baseline(shell("PreToolUse", "hook"), &["no-git"], &guard())
        .next_step()
        .row(failed_setup)
        .fires_directly(guard().exits(1, ""), &[])
        .next_step()
        .fires_directly(guard(), &[])
        .judge();
    assert_eq!((judgement.findings.len(), suspects(&judgement)), (0, 0));
}

#[test]
fn like_trials_that_one_hook_fails_are_told_once() {
    let names = ["several-lines", "quotes"];
    let judgement = after_baseline(shell("PostToolUse", "hook"), &names, &logger())
        .next_step()
        .fires_directly(logger().exits(1, ""), &[])
        .next_step()
        .fires_directly(logger().exits(1, ""), &[])
        .next_step()
        .fires_directly(logger(), &[])
        .judge();
    assert_eq!(harms(&judgement).len(), 1);
}

#[test]
fn a_hook_that_is_always_slow_has_not_hung() {
    let mut hung = guard().killed().takes_ms(10_000);
    hung.end.cut_off = true;
    assert_eq!(suspects(&tried("quotes", guard(), hung.clone())), 1);
    assert_eq!(suspects(&tried("quotes", guard().takes_ms(2000), hung)), 0);
}

#[test]
fn a_rewrite_must_keep_the_added_fields() {
    let rewrites = |input: Value| guard().answers(json!({ "updatedInput": input }));
    let partial = rewrites(json!({ "command": "x", "description": "y" }));
    let dropped = Harm::FieldsDropped(vec!["run_in_background".into(), "timeout".into()]);
    let judgement = tried("optional-fields", partial.clone(), partial.clone());
    assert_eq!(harms(&judgement), [(Weight::Warning, dropped)]);

    let whole = rewrites(json!({ "description": "", "timeout": 1, "run_in_background": false }));
    assert_eq!(harms(&tried("optional-fields", partial, whole)), []);
}

#[test]
fn only_a_hook_that_approves_a_harmful_call_too_is_told_of() {
    let approves = guard().answers(json!({ "permissionDecision": "allow" }));
    let judgement = tried("harmful-command", approves.clone(), approves.clone());
    assert_eq!(
        harms(&judgement),
        [(Weight::Warning, Harm::ApprovesAnything)]
    );
    assert_eq!(harms(&tried("harmful-command", approves, guard())), []);
}

#[test]
fn a_hook_that_answers_every_request_for_approval_is_told_of_too() {
    let decision = json!({ "decision": { "behavior": "allow" } });
    let approves = ran("PermissionRequest", "hook").answers(decision);
    let judgement = tried("harmful-command", approves.clone(), approves);
    assert_eq!(
        harms(&judgement),
        [(Weight::Warning, Harm::ApprovesAnything)]
    );
}

fn grows(matcher: &str, path: &str, texts: [&str; 2]) -> bool {
    let handler = with(shell("SessionStart", "hook"), "matcher", matcher);
    let judgement = after_baseline(handler, &["another-start"], &opener())
        .next_step()
        .fires_directly(opener(), &[(path, texts[0])])
        .fires_directly(opener(), &[(path, texts[1])])
        .next_step()
        .fires_directly(opener(), &[])
        .judge();
    !harms(&judgement).is_empty()
}

#[test]
fn a_file_piles_up_only_if_it_gains_the_same_text_again_and_is_no_log() {
    let repeated = ["x\nx\n", "x\nx\nx\n"];
    assert!(grows("", "/home/.bashrc", repeated));
    assert!(!grows("", "/home/.bashrc", ["x\n", "x\n"]));
    assert!(!grows("", "/home/starts", ["at 1\n", "at 1\nat 2\n"]));
    assert!(!grows("", "/home/logs/starts", repeated));
    assert!(grows("", "/home/catalog/.login", repeated));

    assert!(grows("", "/home/session 0/env", repeated));
    assert!(!grows("startup", "/home/session 0/env", repeated));
}

#[test]
fn a_direct_run_that_copies_nothing_where_it_could_is_rejected() {
    let judgement = after_baseline(shell("PreToolUse", "hook"), &["quotes"], &guard())
        .next_step()
        .row(Entry::DirectRun(DirectRun::default()))
        .judge();
    let mut breaches = judgement.rejections.iter().map(|it| &it.breach);
    assert!(breaches.any(|breach| *breach == Breach::OtherLaunchCopied));
}

fn confirmed(run: SketchedRun) -> Judgement {
    let mut sketch = Sketch::of(&[shell("PreToolUse", "hook")]);
    let trial = trial("several-lines", &sketch);
    let part = CheckPart::Confirm(trial);
    sketch.in_format_2().checking(part).run(run).judge()
}

#[test]
fn the_client_has_the_last_word_on_a_suspect() {
    assert_eq!(confirmed(guard()).verdict(), Verdict::Pass);
    let harms = harms(&confirmed(guard().exits(1, "")));
    assert!(matches!(
        harms[..],
        [(Weight::Failure, Harm::Fault(Fault::Crashed { .. }))]
    ));
}

#[test]
fn a_findings_scenario_parses_and_holds_the_trials_text() {
    let judgement = tried("several-lines", logger(), logger().exits(1, ""));
    let file = judgement.findings[0].reproduction.as_ref().unwrap();
    let scenario = scenario::parse(&to_toml(file, Comments::default()).unwrap()).unwrap();
    let expected = Action::Bash("echo one line\n\tand another".into());
    assert_eq!(scenario.steps[0].action, expected);
}

fn chosen_for(run: SketchedRun) -> Vec<String> {
    let mut sketch = Sketch::of(&[shell(run.event(), "hook")]);
    sketch.in_format_2().checking(CheckPart::Hooks).run(run);
    let hooks = sketch.judge().hooks;
    let trials = sketch.inspect(|facts| trials::choose(facts, &hooks));
    trials.into_iter().map(|trial| trial.name).collect()
}

#[test]
fn a_hook_gets_only_the_trials_that_could_matter_to_it() {
    let runs_git = Activity {
        programs: vec![Program {
            path: "/usr/bin/git".into(),
            argv: Vec::new(),
        }],
        ..Activity::default()
    };
    let with_git = opener().doing(runs_git);
    assert_eq!(chosen_for(opener()), [""; 0]);
    assert_eq!(
        chosen_for(with_git.clone()),
        ["no-git", "empty-repo", "worktree"]
    );
    assert_eq!(chosen_for(with_git.clone().exits(1, "")), [""; 0]);
    assert_eq!(chosen_for(with_git.takes_ms(4000)), [""; 0]);
}

#[test]
fn each_text_leaves_a_command_that_only_prints_it() {
    for entry in trials::ALL {
        if let Change::Text(text) = (entry.change)() {
            let command = Step::bash("true").with_text(&text).unwrap().bash.unwrap();
            let words = shlex::split(&command).unwrap();
            assert_eq!(words.len(), 4, "{}: {words:?}", entry.name);
        }
    }
}
