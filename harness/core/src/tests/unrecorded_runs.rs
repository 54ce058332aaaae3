//! Runs that the recorder did not see: how each is named and judged, and which must have a record.

use serde_json::{Value, json};

use super::sketch::{HOOK_URL, Sketch, exec, http, ran, shell};
use crate::client::{AnnouncedRun, HookName, RunStatus};
use crate::evidence::Breach;
use crate::format::journal::{Reply, RequestClass};
use crate::hook::marker::{self, BLOCKER};

const EVENT: &str = "PreToolUse";
/// An event for which Claude Code sends no frames.
const UNANNOUNCED: &str = "InstructionsLoaded";

fn frames(exit: i32, said: &str) -> AnnouncedRun {
    ran(EVENT, "").exits(exit, said).frames()
}

/// The only witness of this handler's run is a log line, which says that it took 7 ms.
fn only_logged(handler: Value, exit: i32) -> Sketch {
    let event = handler["event"].as_str().unwrap().to_owned();
    let mut sketch = Sketch::of(&[handler]);
    sketch.log(&event, "hook", Some("demo"), Some(exit));
    sketch.frames.logged[0].duration_ms = Some(7);
    sketch
}

#[test]
fn a_log_line_alone_is_a_run_of_a_hook_that_nothing_else_could_show() {
    for (handler, exit) in [
        (exec(UNANNOUNCED, "hook"), 0),
        (shell(UNANNOUNCED, "hook"), 1),
    ] {
        let sketch = only_logged(handler, exit);
        assert_eq!(sketch.judge().breaches(), []);
        let runs = &sketch.report().steps[1].hook_runs;
        assert_eq!(runs.len(), 1);
        assert_eq!(runs[0].exit, Some(exit));
        assert_eq!(runs[0].duration_ms, Some(7));
    }
}

#[test]
fn a_log_line_alone_is_no_run_on_an_event_that_has_frames() {
    let sketch = only_logged(exec(EVENT, "hook"), 0);
    assert_eq!(sketch.judge().breaches(), []);
    assert_eq!(sketch.inspect(|facts| facts.runs.len()), 0);
}

/// What the gate takes an unrecorded run to be.
#[derive(Debug, PartialEq)]
struct Account {
    command: String,
    exit: Option<i32>,
    complaint: String,
}

fn run_of(command: &str, exit: Option<i32>) -> Account {
    Account {
        command: command.into(),
        exit,
        complaint: String::new(),
    }
}

/// One of three exec-form hooks has these frames. The log has these commands and exit codes.
fn account(frames: AnnouncedRun, lines: &[(&str, Option<i32>)]) -> Account {
    let mut sketch = Sketch::of(&["one", "two", "three"].map(|program| exec(EVENT, program)));
    sketch.announce(frames);
    for &(command, exit) in lines {
        sketch.log(EVENT, command, Some("demo"), exit);
    }
    sketch.inspect_first_run(|_, run| Account {
        command: run.command.clone(),
        exit: run.exit,
        complaint: run.complaint.clone(),
    })
}

#[test]
fn an_unrecorded_run_takes_the_log_line_with_its_exit_code() {
    for exit in [0, 3, 255] {
        let lines = [("one", Some(1)), ("two", Some(exit))];
        assert_eq!(
            account(frames(exit, "a note"), &lines),
            run_of("two", Some(exit))
        );
    }
}

#[test]
fn a_success_that_fits_no_log_line_stays_unnamed() {
    let lines = [("one", Some(1)), ("two", Some(1))];
    assert_eq!(account(frames(0, ""), &lines), run_of("", Some(0)));
}

#[test]
fn an_error_in_the_frames_of_a_logged_success_is_the_clients_complaint() {
    let expected = Account {
        complaint: "bad answer".into(),
        ..run_of("one", Some(0))
    };
    assert_eq!(
        account(frames(1, "bad answer"), &[("one", Some(0))]),
        expected
    );
}

#[test]
fn a_failed_launch_is_of_the_program_that_it_names_or_else_of_the_hook_with_no_line() {
    let lines = [("one", None), ("two", None)];
    assert_eq!(
        account(frames(1, "cannot start two"), &lines),
        run_of("two", Some(1))
    );
    assert_eq!(account(frames(1, "no"), &lines), run_of("three", Some(1)));
}

#[test]
fn a_run_that_is_pending_or_cancelled_takes_a_log_line_with_no_exit_code() {
    let pending = AnnouncedRun {
        event: EVENT.into(),
        ..AnnouncedRun::default()
    };
    let cancelled = AnnouncedRun {
        status: RunStatus::Cancelled,
        ..frames(1, "")
    };
    for frames in [pending, cancelled] {
        assert_eq!(account(frames, &[("one", None)]), run_of("one", None));
    }
}

#[test]
fn frames_that_name_their_hook_need_no_log_line() {
    let name = HookName {
        command: "two".into(),
        plugin: Some("demo".into()),
    };
    let named = AnnouncedRun {
        name: Some(name),
        ..frames(0, "")
    };
    assert_eq!(account(named, &[]).command, "two");
}

#[test]
fn an_http_hook_succeeded_if_its_http_status_or_the_client_says_so() {
    for (http_status, status, exit) in [
        (200, RunStatus::Success, 0),
        (204, RunStatus::Error, 0),
        (500, RunStatus::Success, 0),
        (500, RunStatus::Error, 1),
    ] {
        let mut sketch = Sketch::of(&[http(EVENT)]);
        sketch.announce(AnnouncedRun {
            status,
            ..frames(http_status, "")
        });
        let found = sketch.inspect_first_run(|_, run| run.exit);
        assert_eq!(found, Some(exit), "{http_status} {status:?}");
    }
}

#[test]
fn frames_with_an_http_status_take_no_log_line() {
    for (http_status, status) in [(200, RunStatus::Success), (500, RunStatus::Error)] {
        let mut sketch = Sketch::of(&[http(EVENT), exec(EVENT, "one")]);
        sketch.announce(AnnouncedRun {
            status,
            ..frames(http_status, "one")
        });
        sketch.log(EVENT, "one", None, None);
        assert_eq!(
            sketch.inspect_first_run(|_, run| run.command.clone()),
            HOOK_URL
        );
    }
}

fn not_recorded() -> Breach {
    Breach::AnnouncedButNotRecorded {
        event: EVENT.into(),
    }
}

#[test]
fn a_shell_form_hook_needs_its_record_if_it_succeeded_or_refused() {
    for (exit, breaches) in [
        (0, vec![not_recorded()]),
        (2, vec![not_recorded()]),
        (1, vec![]),
    ] {
        // A user's hook may happen to print words like a marker's.
        let run = ran(EVENT, "hook")
            .exits(exit, "no")
            .prints("it ran on time");
        let mut sketch = Sketch::of(&[shell(EVENT, "hook")]);
        sketch
            .announce(run.frames())
            .log(EVENT, "hook", Some("demo"), Some(exit));
        assert_eq!(sketch.judge().breaches(), breaches, "exit {exit}");
    }
}

#[test]
fn the_harnesss_own_hook_needs_its_marker() {
    let mut sketch = Sketch::of(&[]);
    sketch
        .announce(frames(0, ""))
        .log(EVENT, &marker::command(BLOCKER), None, Some(0));
    assert_eq!(sketch.judge().only_breaches(), [not_recorded()]);
}

fn prompt_hook(event: &str, prompt: &str) -> Value {
    json!({ "event": event, "type": "prompt", "prompt": prompt })
}

#[test]
fn a_hook_that_a_model_judges_is_known_by_its_prompt_and_its_event() {
    let handlers = [
        prompt_hook("Stop", "Safe? $ARGUMENTS"),
        prompt_hook(EVENT, "Safe? $ARGUMENTS"),
        prompt_hook("Stop", "Done at last? $ARGUMENTS"),
        shell("Stop", "Safe? Yes, quite safe"),
    ];
    for (event, ok, refusal) in [("Stop", true, None), (EVENT, false, Some("why"))] {
        let input = json!({ "hook_event_name": event });
        let reply = Reply::Judgement {
            ok,
            reason: "why".into(),
        };
        let mut sketch = Sketch::of(&handlers);
        sketch.request(
            RequestClass::Hook,
            reply,
            &format!("Safe? Yes, quite safe {input}"),
        );
        sketch.inspect_first_run(|_, run| {
            assert_eq!(run.event, event);
            assert_eq!(run.command, "Safe? $ARGUMENTS");
            assert_eq!(run.exit, Some(0));
            assert_eq!(run.answer.refusal.as_deref(), refusal);
        });
    }
}
