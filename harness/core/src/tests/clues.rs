//! Clues: which lines of a hook's code become one, and which of those the client bears out.

use serde_json::json;

use super::sketch::{ROOT, Sketch, SketchedRun, build, ran, shell};
use crate::format::clue::{Clue, ClueKind};
use crate::format::inputs::CheckPart;
use crate::format::observation::Activity;
use crate::format::trial::TrialSet;
use crate::trials;
use crate::verdict::{Fault, Problem};

fn reading(path: &str) -> Activity {
    Activity {
        files_read: [path.into()].into(),
        ..Activity::default()
    }
}

fn after_a_call() -> SketchedRun {
    ran("PostToolUse", "hook").given("tool_response", json!({ "stdout": "" }))
}

/// Each clue's file and name, in a plugin with a hook for each run, and with these scripts.
fn found(runs: &[SketchedRun], scripts: &[(&str, &str)]) -> Vec<String> {
    let handlers = Vec::from_iter(runs.iter().map(|run| shell(run.event(), &run.command)));
    let mut sketch = Sketch::of_builds(vec![build("plugin", &handlers, scripts)]);
    sketch.in_format_2().checking(CheckPart::Hooks).runs(runs);
    let hooks = sketch.judge().hooks;
    let read = |path: &str| Some(scripts.iter().find(|it| it.0 == path)?.1.to_owned());
    let follow_up = sketch.inspect(|facts| trials::follow_up(facts, &hooks, &read));
    let clues = follow_up.trials.clues.iter();
    clues.map(|it| format!("{} {}", it.file, it.name)).collect()
}

#[test]
fn only_the_files_that_a_working_hook_used_are_read() {
    let scripts = [("used.sh", "flock 9"), ("unused.sh", "timeout 5 make")];
    let run = after_a_call().doing(reading(&format!("{ROOT}/used.sh")));
    assert_eq!(
        found(std::slice::from_ref(&run), &scripts),
        ["used.sh flock"]
    );
    assert_eq!(found(&[run.exits(1, "")], &scripts), [""; 0]);
}

#[test]
fn a_shared_script_may_read_a_field_for_another_of_its_hooks() {
    let scripts = [("both.py", "json.load(sys.stdin)['tool_response']")];
    let uses = reading(&format!("{ROOT}/both.py"));
    let before = ran("PreToolUse", "hook").doing(uses.clone());
    assert_eq!(
        found(std::slice::from_ref(&before), &scripts),
        ["both.py tool_response"]
    );
    assert_eq!(
        found(&[before, after_a_call().doing(uses)], &scripts),
        [""; 0]
    );
}

/// What the gate makes of one clue, for a hook with this run.
fn borne_out(name: &str, kind: ClueKind, run: SketchedRun) -> Option<Fault> {
    let mut sketch = Sketch::of(&[shell(run.event(), "hook")]);
    let clue = Clue {
        hook: sketch.inspect(|facts| facts.spec.first_declarations().hooks[0].key()),
        file: "hook.sh".into(),
        line: 7,
        name: name.into(),
        kind,
    };
    let part = CheckPart::Trials(TrialSet {
        clues: vec![clue],
        ..TrialSet::default()
    });
    let finding = sketch
        .in_format_2()
        .checking(part)
        .run(run)
        .judge()
        .findings
        .pop()?;
    assert_eq!(finding.place.map(|place| place.line), Some(7));
    let hook_file = finding.hook_place.map(|place| place.file);
    assert_eq!(hook_file.as_deref(), Some("hooks/hooks.json"));
    let Problem::HookFault { fault, .. } = finding.problem else {
        panic!("{:?}", finding.problem);
    };
    Some(fault)
}

#[test]
fn a_field_is_told_of_only_where_the_client_sends_the_other() {
    let slip = || ClueKind::Field {
        meant: Some("tool_response".into()),
    };
    let expected = Fault::UnsentField {
        field: "tool_result".into(),
        sent: vec!["tool_response".into()],
    };
    assert_eq!(
        borne_out("tool_result", slip(), after_a_call()),
        Some(expected)
    );
    let with_both = after_a_call().given("tool_result", "");
    assert_eq!(borne_out("tool_result", slip(), with_both), None);
    assert_eq!(borne_out("tool_result", slip(), ran("Stop", "hook")), None);
}

#[test]
fn a_field_with_no_counterpart_is_told_of_with_those_beside_it() {
    let field = "tool_response.exit_code";
    let expected = Fault::UnsentField {
        field: field.into(),
        sent: vec!["stdout".into()],
    };
    let kind = ClueKind::Field { meant: None };
    assert_eq!(borne_out(field, kind, after_a_call()), Some(expected));
}

#[test]
fn a_variable_is_told_of_only_if_the_recorder_saw_it_unset() {
    let guess = || ClueKind::Variable {
        meant: "tool_response".into(),
    };
    let mut without = after_a_call();
    without.end.unset_variables = ["TOOL_OUTPUT".into()].into();
    assert!(borne_out("TOOL_OUTPUT", guess(), without).is_some());
    assert_eq!(borne_out("TOOL_OUTPUT", guess(), after_a_call()), None);
}

#[test]
fn an_import_is_told_of_only_if_the_hook_was_idle_and_never_read_the_module() {
    let swallowed = Some(Fault::ImportSwallowed("yaml".into()));
    assert_eq!(
        borne_out("yaml", ClueKind::Import, after_a_call()),
        swallowed
    );
    for run in [
        after_a_call().prints("{}"),
        after_a_call().doing(reading("/lib/yaml/__init__.py")),
    ] {
        assert_eq!(borne_out("yaml", ClueKind::Import, run), None);
    }
}

#[test]
fn a_script_for_an_event_with_no_hook_is_a_clue_unless_something_starts_it() {
    let beside = |own: &str, head: &str| {
        let scripts = [("hooks/own.sh", own), ("hooks/clock.sh", head)];
        found(&[ran("Stop", "sh ${ROOT}/hooks/own.sh")], &scripts)
    };
    let head = "# Runs on UserPromptSubmit.";
    assert_eq!(beside("", head), ["hooks/clock.sh UserPromptSubmit"]);
    assert_eq!(beside("test -e later && ./clock.sh", head), [""; 0]);
    assert_eq!(beside("", "# An older Stop hook."), [""; 0]);
    assert_eq!(beside("", "# Setup for a new checkout."), [""; 0]);
}
