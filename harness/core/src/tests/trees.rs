//! Observed process trees: whose each is, and what is held against their rows.

use proptest::prelude::*;
use serde_json::json;

use super::sketch::{Sketch, exec, ran, shell, with};
use crate::client::RunStatus;
use crate::evidence::{Breach, Facts, RunEnding, TreeBreach};
use crate::format::journal::{Entry, Row};
use crate::format::observation::{
    Activity, Connection, Hindrance, Observation, SandboxLimit, kept_argv,
};
use crate::format::package::Ecosystem;
use crate::testing::{in_format_2, judge, seeded};

const EVENT: &str = "PreToolUse";

fn lacking(program: &str) -> Activity {
    Activity {
        missing_programs: [program.into()].into(),
        ..Activity::default()
    }
}

/// What each run's tree lacked.
fn lacked(facts: &Facts<'_>) -> Vec<String> {
    let trees = facts.runs.iter().filter_map(|run| run.tree);
    trees
        .flat_map(|tree| tree.activity().missing_programs.clone())
        .collect()
}

/// A plugin whose one hook is `node ROOT/a.js`, in exec form.
fn with_exec_hook() -> Sketch {
    let mut sketch = Sketch::of(&[with(
        exec(EVENT, "node"),
        "args",
        json!(["${CLAUDE_PLUGIN_ROOT}/a.js"]),
    )]);
    sketch.in_format_2();
    sketch
}

fn tell_of_exec_hook(sketch: &mut Sketch) {
    sketch.announce(ran(EVENT, "").frames());
    sketch.log(
        EVENT,
        "node ${CLAUDE_PLUGIN_ROOT}/a.js",
        Some("demo"),
        Some(0),
    );
}

#[test]
fn a_recorded_hook_has_its_own_tree_and_the_rest_are_no_hooks() {
    let mut sketch = Sketch::of(&[shell(EVENT, "a"), shell(EVENT, "b")]);
    sketch
        .in_format_2()
        .run(ran(EVENT, "a").doing(lacking("bun")));
    sketch.client_starts(&["a"], lacking("deno"));
    sketch.run(ran(EVENT, "b").doing(lacking("uv")));
    assert_eq!(sketch.judge().breaches(), []);
    assert_eq!(sketch.inspect(lacked), ["bun", "uv"]);
    assert_eq!(sketch.inspect(|facts| facts.other_trees.len()), 1);
}

#[test]
fn runs_of_an_exec_form_hook_take_the_trees_with_its_arguments_in_turn() {
    let mut sketch = with_exec_hook();
    sketch.client_starts(&["node", "/p/server.js"], lacking("other"));
    for program in ["first", "second"] {
        sketch.client_starts(&["node", "/p/a.js"], lacking(program));
        tell_of_exec_hook(&mut sketch);
    }
    assert_eq!(sketch.judge().breaches(), []);
    assert_eq!(sketch.inspect(lacked), ["first", "second"]);
}

#[test]
fn an_exec_form_hook_that_ran_must_have_a_tree() {
    let mut sketch = with_exec_hook();
    sketch.client_starts(&["node", "/p/a.js", "more"], Activity::default());
    tell_of_exec_hook(&mut sketch);
    assert_eq!(
        sketch.judge().breaches(),
        [Breach::Tree(TreeBreach::Missing)]
    );
}

#[test]
fn an_exec_form_hook_that_passes_through_the_recorder_takes_its_own_log_line() {
    let direct = with(exec(EVENT, "node"), "args", json!(["a.js"]));
    let through_shell = with(exec(EVENT, "/bin/sh"), "args", json!(["-c", "true"]));
    let mut sketch = Sketch::of(&[direct, through_shell]);
    sketch
        .in_format_2()
        .run(ran(EVENT, "true").doing(lacking("first")));
    sketch.client_starts(&["node", "a.js"], lacking("second"));
    sketch.announce(ran(EVENT, "").frames());
    for command in ["/bin/sh -c true", "node a.js"] {
        sketch.log(EVENT, command, Some("demo"), Some(0));
    }
    assert_eq!(sketch.judge().breaches(), []);
    assert_eq!(sketch.inspect(lacked), ["first", "second"]);
}

#[test]
fn a_run_that_could_not_be_observed_needs_no_trees_and_says_why() {
    let hindrance = Hindrance::MemoryUnreadable;
    let mut sketch = Sketch::unobserved(&[shell(EVENT, "a")], hindrance);
    sketch.run(ran(EVENT, "a"));
    assert_eq!(sketch.judge().breaches(), []);
    assert_eq!(sketch.inspect(|facts| facts.hindrance()), Some(hindrance));
    assert!(!sketch.inspect(|facts| facts.is_observed()));
}

#[test]
fn format_1_has_none_of_the_later_rows() {
    let mut killed = ran(EVENT, "a").killed();
    killed.end.signal = Some(9);
    let mut sketch = Sketch::of(&[shell(EVENT, "a")]);
    sketch
        .run(killed)
        .client_starts(&["a"], Activity::default());
    sketch.row(Entry::NotOffered {
        ecosystem: Ecosystem::Npm,
        name: "a".into(),
        version: None,
    });
    assert_eq!(sketch.judge().breaches(), vec![Breach::RowOfLaterFormat; 3]);
}

#[test]
fn a_hook_that_a_signal_killed_timed_out_only_if_the_client_says_so() {
    let mut killed = ran(EVENT, "a").killed().cut_short();
    killed.end.signal = Some(9);
    for (status, ending, signal) in [
        (RunStatus::Error, RunEnding::Ended, Some(9)),
        (RunStatus::Cancelled, RunEnding::TimedOut, None),
    ] {
        let mut frames = killed.frames();
        frames.status = status;
        let mut sketch = Sketch::of(&[shell(EVENT, "a")]);
        sketch.in_format_2().record(killed.clone()).announce(frames);
        assert_eq!(sketch.judge().breaches(), []);
        assert_eq!(
            sketch.inspect_first_run(|_, run| (run.ending, run.signal)),
            (ending, signal)
        );
    }
}

#[test]
fn a_hook_that_exited_was_not_killed() {
    let mut run = ran(EVENT, "a").exits(1, "");
    run.end.signal = Some(9);
    let mut sketch = Sketch::of(&[shell(EVENT, "a")]);
    sketch.in_format_2().run(run);
    assert_eq!(
        sketch.judge().breaches(),
        [Breach::Tree(TreeBreach::TwoEndings)]
    );
}

#[test]
fn no_tree_runs_out_of_memory_in_a_sandbox_that_sets_no_limit() {
    let sound = in_format_2("project-codex").receipt;
    let mut edited = sound.clone();
    edited.stored_report = None;
    let row = sound
        .rows
        .iter()
        .position(|row| matches!(row.entry, Entry::Observation(_)))
        .unwrap();
    let mut entry = sound.rows[row].entry.clone();
    if let Entry::Observation(tree) = &mut entry {
        tree.activity.limits_reached.insert(SandboxLimit::Memory);
    }
    edited.rows[row] = Row::new(entry).into();
    assert_eq!(
        judge(&edited).breaches(),
        [Breach::Tree(TreeBreach::LimitNotInForce)]
    );
}

#[test]
fn a_refused_request_names_its_host_in_either_form() {
    for (line, host) in [
        ("CONNECT Collector.test:443", Some("collector.test")),
        ("CONNECT [2001:db8::1]:443", Some("2001:db8::1")),
        (
            "GET http://me:secret@collector.test:8080/a@b?c",
            Some("collector.test"),
        ),
        ("POST /hook?next=http://collector.test", None),
        ("(not HTTP) ", None),
    ] {
        assert_eq!(
            Connection::of_refused_request(line, false).outside_host(),
            host,
            "{line}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn whatever_the_guest_keeps_of_any_arguments_is_within_bounds(
        lengths in prop::collection::vec(0..1500usize, 0..12),
    ) {
        let argv = Vec::from_iter(lengths.iter().map(|&length| "é".repeat(length)));
        let mut tree = Observation::of_recorded(1, 1, 0, "");
        tree.argv = kept_argv(&argv);
        prop_assert!(tree.is_within_bounds());
        let is_whole = tree.argv == argv;
        tree.argv = argv;
        prop_assert_eq!(tree.is_within_bounds(), is_whole);
    }
}
