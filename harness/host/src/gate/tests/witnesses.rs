//! When the recorder, the client's frames and its log are accounts of one run, and when they are at odds.

use serde_json::json;

use super::sketch::{Ran, Sketch, exec, http, ran, shell, with};
use crate::client::facts::{Announced, Named, Outcome};
use crate::gate::hook_runs::Ending;
use crate::journal::{Class, Entry, HookEnd, Reply};

const EVENT: &str = "PreToolUse";
/// An event that Claude Code sends no frames for.
const UNANNOUNCED: &str = "InstructionsLoaded";

fn hook() -> Ran {
    ran(EVENT, "hook")
}

fn borne_out(run: Ran, frames: Announced) -> bool {
    let report = Sketch::of(&[shell(EVENT, "hook")])
        .record(run)
        .announce(frames)
        .report();
    !report
        .lines()
        .iter()
        .any(|line| line.contains("do not bear out"))
}

fn cut_short(mut run: Ran) -> Ran {
    run.end.partial = true;
    run
}

#[test]
fn frames_that_repeat_a_hooks_output_must_repeat_all_that_counts() {
    let (answer, failure) = (hook().prints("{}"), |said: &str| hook().exits(1, said));
    for (index, (run, told, fits)) in [
        (hook().prints("a\n"), hook().prints("\u{feff}a"), true),
        (hook().prints("a"), hook().prints("b"), false),
        (hook().exits(2, "no"), hook(), false),
        (hook().exits(2, "no"), hook().exits(2, "[hook]: no"), true),
        (hook().exits(2, "no"), hook().exits(2, "yes"), false),
        (
            cut_short(hook().exits(2, "no")),
            hook().exits(2, "yes"),
            true,
        ),
        (
            hook().exits(3, "no"),
            hook().exits(3, "the client's own words"),
            true,
        ),
        (answer.clone(), failure("bad answer"), true),
        (answer.clone(), failure("bad answer").prints("{}"), true),
        (answer.clone(), failure("bad answer").prints("other"), false),
        (answer.clone(), failure(""), false),
        (answer.clone(), failure("spawn failed"), false),
        (answer.clone(), hook().exits(3, "bad answer"), false),
        (hook().prints("text"), failure("bad answer"), false),
        (cut_short(hook().prints("text")), failure("too long"), true),
        (cut_short(hook().prints("a")), hook().prints("ab"), true),
        (hook().times_out(), hook(), true),
        (hook(), hook().times_out(), true),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(borne_out(run, told.frames()), fits, "pair {index}");
    }
    let mut killed = hook();
    killed.end.exit = None;
    assert!(borne_out(killed, hook().exits(137, "").frames()));
    let success_with_exit_1 = Announced {
        outcome: Outcome::Success,
        ..failure("bad answer").frames()
    };
    assert!(!borne_out(answer, success_with_exit_1));
}

/// The frames of a client that names the hook, and gives only its own status.
fn status(command: &str, outcome: Outcome) -> Announced {
    let named = Some(Named {
        command: command.into(),
        plugin: Some("demo".into()),
    });
    Announced {
        event: EVENT.into(),
        outcome,
        named,
        ..Announced::default()
    }
}

#[test]
fn a_status_must_fit_the_exit_code_and_name_the_same_command() {
    use Outcome::{Cancelled, Error, Refused, Stopped, Success};
    for (exit, fitting) in [
        (0, &[Success, Stopped, Error, Cancelled][..]),
        (2, &[Stopped, Error, Cancelled]),
        (1, &[Error, Cancelled]),
    ] {
        for outcome in [Success, Stopped, Error, Cancelled, Refused] {
            let fits = borne_out(hook().exits(exit, ""), status("hook", outcome));
            assert_eq!(fits, fitting.contains(&outcome), "{exit} {outcome:?}");
        }
    }
    assert!(
        !borne_out(hook(), status("other", Success))
            && !borne_out(hook().times_out(), status("hook", Refused))
    );
    assert!(borne_out(
        cut_short(hook().exits(1, "")),
        status("hook", Success)
    ));
}

#[test]
fn an_exact_account_is_never_taken_by_a_run_that_it_only_loosely_fits() {
    let (slow, quick) = (
        ran(EVENT, "slow").times_out(),
        ran(EVENT, "quick").exits(1, "a"),
    );
    let mut sketch = Sketch::of(&[]);
    sketch
        .record(slow.clone())
        .record(quick.clone())
        .announce(quick.frames())
        .announce(slow.frames());
    assert_eq!(
        sketch.case(|case| case.runs[0].rows[2]),
        sketch.reading.announced[1].started
    );

    let (first, second) = (
        ran(EVENT, "first").exits(1, "a"),
        ran(EVENT, "second").exits(1, "b"),
    );
    let mut sketch = Sketch::of(&[]);
    sketch
        .record(first.clone())
        .record(second.clone())
        .announce(second.frames())
        .announce(first.frames());
    assert_eq!(
        sketch.case(|case| case.runs[0].rows[2]),
        sketch.reading.announced[1].started
    );
}

#[test]
fn a_cancelled_hook_timed_out_only_if_it_had_not_ended_or_gone_to_the_background() {
    let ending = |sketch: &mut Sketch| {
        sketch
            .announce(hook().times_out().frames())
            .case(|case| case.runs[0].ending)
    };
    assert_eq!(
        ending(&mut Sketch::of(&[exec(EVENT, "hook")])),
        Ending::TimedOut
    );
    assert_eq!(ending(Sketch::of(&[]).begin(hook())), Ending::Unfinished);
    assert_eq!(ending(Sketch::of(&[]).record(hook())), Ending::Ended);
    let mut killed = hook();
    killed.end.exit = None;
    assert_eq!(
        Sketch::of(&[])
            .record(killed)
            .case(|case| case.runs[0].ending),
        Ending::Ended
    );
}

#[test]
fn a_recorded_start_has_a_number_of_its_own() {
    let mut sketch = Sketch::of(&[]);
    let run = sketch.next_row() as u32;
    let raw = json!({ "session_id": "s", "hook_event_name": UNANNOUNCED }).to_string();
    sketch
        .begin(ran(UNANNOUNCED, "hook"))
        .row(Entry::HookStart {
            run,
            command: "hook".into(),
            root: None,
            raw,
        });
    sketch
        .row(Entry::HookEnd(HookEnd {
            run,
            exit: Some(0),
            ..HookEnd::default()
        }))
        .report()
        .finds_only("starts twice");
}

#[test]
fn a_log_line_may_come_a_step_late_but_each_needs_a_record_of_its_own() {
    let logged = |recorded: &[(&str, &str)], lines: usize| {
        let mut sketch = Sketch::of(&[shell(UNANNOUNCED, "hook")]);
        recorded
            .iter()
            .for_each(|(event, command)| _ = sketch.record(ran(event, command)));
        sketch.next_step();
        (0..lines).for_each(|_| _ = sketch.log(UNANNOUNCED, "hook", Some("demo"), Some(0)));
        sketch.report()
    };
    let (its, unrecorded) = (
        (UNANNOUNCED, "hook"),
        "logged a InstructionsLoaded hook that left no record",
    );
    assert!(
        logged(&[its, its], 2).finds_only("").steps[2]
            .hook_runs
            .is_empty()
    );
    logged(&[its], 2).finds_only(unrecorded);
    logged(&[(UNANNOUNCED, "other")], 1).finds_only(unrecorded);
    logged(&[("SessionEnd", "hook")], 1).finds_only(unrecorded);
}

#[test]
fn a_log_line_alone_is_a_run_only_of_a_hook_that_nothing_else_could_show() {
    let runs = |handler, event, exit| {
        let mut sketch = Sketch::of(&[handler]);
        sketch.log(event, "hook", Some("demo"), exit).reading.logged[0].duration_ms = Some(7);
        let report = sketch.report();
        Vec::from_iter(
            report.lacks("rejected").steps[1]
                .hook_runs
                .iter()
                .map(|run| (run.exit, run.duration_ms)),
        )
    };
    assert_eq!(
        runs(exec(UNANNOUNCED, "hook"), UNANNOUNCED, Some(0)),
        [(Some(0), Some(7))]
    );
    assert_eq!(
        runs(shell(UNANNOUNCED, "hook"), UNANNOUNCED, Some(1)),
        [(Some(1), Some(7))]
    );
    assert_eq!(runs(exec(EVENT, "hook"), EVENT, Some(0)), []);
}

#[test]
fn a_log_line_joins_the_record_whose_command_it_names() {
    for (command, logged, joins) in [("a ${X}", "a 1", true), ("a", "a", true), ("a", "b", false)] {
        let mut sketch = Sketch::of(&[]);
        sketch
            .run(ran(EVENT, command))
            .log(EVENT, logged, None, Some(0));
        assert_eq!(
            sketch.case(|case| case.runs[0].witnesses.contains(&"debug log")),
            joins,
            "{command}"
        );
    }
}

/// The command, exit code and complaint of an exec-form run with these frames, among these log lines.
fn unrecorded(frames: Announced, lines: &[(&str, Option<i32>)]) -> (String, Option<i32>, String) {
    let mut sketch = Sketch::of(&["one", "two", "three"].map(|program| exec(EVENT, program)));
    sketch.announce(frames);
    lines
        .iter()
        .for_each(|(command, exit)| _ = sketch.log(EVENT, command, Some("demo"), *exit));
    sketch.case(|case| {
        (
            case.runs[0].command.clone(),
            case.runs[0].exit,
            case.runs[0].complaint.clone(),
        )
    })
}

#[test]
fn an_unrecorded_run_takes_the_log_line_that_fits_its_ending() {
    let ends = |exit, said: &str| hook().exits(exit, said).frames();
    let own =
        |command: &str, exit, complaint: &str| (command.to_owned(), exit, complaint.to_owned());
    assert_eq!(
        unrecorded(ends(0, ""), &[("one", Some(1)), ("two", Some(0))]),
        own("two", Some(0), "")
    );
    assert_eq!(
        unrecorded(ends(0, "note"), &[("one", Some(0))]),
        own("one", Some(0), "")
    );
    assert_eq!(
        unrecorded(ends(3, "no"), &[("one", Some(1)), ("two", Some(3))]),
        own("two", Some(3), "")
    );
    assert_eq!(
        unrecorded(ends(1, "bad answer"), &[("one", Some(0))]),
        own("one", Some(0), "bad answer")
    );
    assert_eq!(
        unrecorded(ends(1, "cannot start two"), &[("one", None), ("two", None)]),
        own("two", Some(1), "")
    );
    assert_eq!(
        unrecorded(ends(1, "no"), &[("one", None), ("two", None)]),
        own("three", Some(1), "")
    );
    assert_eq!(
        unrecorded(ends(255, "no"), &[("one", Some(255))]),
        own("one", Some(255), "")
    );
    assert_eq!(
        unrecorded(ends(0, ""), &[("one", Some(1)), ("two", Some(1))]).0,
        ""
    );
    assert_eq!(
        unrecorded(
            Announced {
                event: EVENT.into(),
                ..Announced::default()
            },
            &[("one", None)]
        )
        .0,
        "one"
    );
    assert_eq!(
        unrecorded(
            Announced {
                exit: Some(1),
                ..hook().times_out().frames()
            },
            &[("one", None)]
        ),
        own("one", None, "")
    );
    assert_eq!(unrecorded(status("two", Outcome::Success), &[]).0, "two");
}

#[test]
fn an_http_status_is_no_exit_code() {
    for (status, outcome, exit) in [
        (200, Outcome::Success, 0),
        (204, Outcome::Error, 0),
        (500, Outcome::Error, 1),
        (500, Outcome::Success, 0),
    ] {
        let mut sketch = Sketch::of(&[http(EVENT)]);
        sketch.announce(Announced {
            outcome,
            ..hook().exits(status, "").frames()
        });
        assert_eq!(
            sketch.case(|case| case.runs[0].exit),
            Some(exit),
            "{status}"
        );
    }
    for (status, outcome) in [(200, Outcome::Success), (500, Outcome::Error)] {
        let mut sketch = Sketch::of(&[http(EVENT), exec(EVENT, "one")]);
        sketch
            .announce(Announced {
                outcome,
                ..hook().exits(status, "one").frames()
            })
            .log(EVENT, "one", None, None);
        assert_eq!(
            sketch.case(|case| case.runs[0].command.clone()),
            "http://localhost/hook"
        );
    }
}

#[test]
fn a_shell_form_hook_that_succeeded_or_refused_needs_its_record() {
    for (exit, needs) in [(0, true), (2, true), (1, false)] {
        let mut sketch = Sketch::of(&[shell(EVENT, "hook")]);
        sketch
            .announce(hook().exits(exit, "no").prints("it ran on time").frames())
            .log(EVENT, "hook", Some("demo"), Some(exit));
        assert_eq!(
            sketch
                .report()
                .lines()
                .iter()
                .any(|line| line.contains("left no marker or record")),
            needs,
            "{exit}"
        );
    }
    let mut sketch = Sketch::of(&[]);
    sketch
        .announce(hook().frames())
        .log(EVENT, &crate::emitter::command("blocker"), None, Some(0));
    sketch.report().finds_only("left no marker or record");
}

#[test]
fn a_hook_that_a_model_judges_is_known_by_its_prompt_and_its_event() {
    let asks = |event, prompt| json!({ "event": event, "type": "prompt", "prompt": prompt });
    let handlers = [
        asks("Stop", "Safe? $ARGUMENTS"),
        asks(EVENT, "Safe? $ARGUMENTS"),
        asks("Stop", "Done at last? $ARGUMENTS"),
        shell("Stop", "Safe? Yes, quite safe"),
    ];
    for (event, ok) in [("Stop", true), (EVENT, false)] {
        let question = format!(
            "Safe? Yes, quite safe {}",
            with(json!({}), "hook_event_name", event)
        );
        let mut sketch = Sketch::of(&handlers);
        sketch.request(
            Class::Hook,
            Reply::Judgement {
                ok,
                reason: "why".into(),
            },
            &question,
        );
        let run = sketch.case(|case| {
            case.runs
                .iter()
                .map(|run| {
                    (
                        run.event.clone(),
                        run.command.clone(),
                        run.exit,
                        run.answer.refusal.is_none(),
                    )
                })
                .next()
        });
        assert_eq!(
            run,
            Some((event.into(), "Safe? $ARGUMENTS".into(), Some(0), ok))
        );
    }
}
