//! Whose hook a run was, and which declaration it answers to.

use serde_json::{Value, json};

use super::sketch::{BESIDE_ROOT, Sketch, SketchedRun, exec, http, ran, shell, with};
use crate::client::AnnouncedRun;
use crate::evidence::{Breach, Owner};
use crate::util::json::Lenient;

const EVENT: &str = "UserPromptSubmit";

/// A tag lets a test tell declarations apart that the gate cannot.
fn tagged(handler: Value, tag: &str) -> Value {
    with(handler, "tag", tag)
}

/// Asserts the first run's owner, and the tags of the declarations that it answers to.
#[track_caller]
fn assert_whose(sketch: &Sketch, owner: Owner, tags: &[&str]) {
    assert_eq!(sketch.inspect_first_run(|_, run| run.owner.clone()), owner);
    let found: Vec<String> = sketch.inspect_first_run(|_, run| {
        let hooks = run.attribution.declarations.iter();
        hooks
            .map(|hook| hook.handler["tag"].text().into())
            .collect()
    });
    assert_eq!(found, tags);
}

/// The subject and the plugin beside it both declare this handler.
fn twins(handler: Value) -> Sketch {
    let mut sketch = Sketch::of(&[tagged(handler.clone(), "ours")]);
    sketch.beside(&[tagged(handler, "theirs")]);
    sketch
}

fn other_plugin(name: &str) -> Owner {
    Owner::OtherPlugin(name.into())
}

/// The frames of a hook that succeeded. They do not say which hook it was.
fn unnamed_success() -> AnnouncedRun {
    ran(EVENT, "").frames()
}

#[test]
fn a_recorded_run_belongs_to_the_plugin_at_its_root() {
    let cases: [(SketchedRun, Owner, &[&str]); _] = [
        (ran(EVENT, "same"), Owner::Subject, &["ours"]),
        (ran(EVENT, "undeclared"), Owner::Subject, &[]),
        (
            ran(EVENT, "same").at_root(BESIDE_ROOT),
            other_plugin("beside"),
            &["theirs"],
        ),
        (ran(EVENT, "same").without_root(), Owner::Settings, &[]),
    ];
    for (run, owner, tags) in cases {
        assert_whose(twins(shell(EVENT, "same")).run(run), owner, tags);
    }
}

#[test]
fn a_recorded_run_with_no_root_belongs_to_a_project_that_declares_it() {
    let mut sketch = twins(shell(EVENT, "same"));
    sketch.in_project().run(ran(EVENT, "same").without_root());
    assert_whose(&sketch, Owner::Subject, &["ours"]);
}

#[test]
fn an_unrecorded_run_belongs_to_the_plugin_that_the_log_names() {
    let cases: [(Option<&str>, Owner, &[&str]); _] = [
        (Some("demo"), Owner::Subject, &["ours"]),
        (Some("beside"), other_plugin("beside"), &["theirs"]),
        (Some("stranger"), other_plugin("stranger"), &[]),
        (None, Owner::Unknown, &["theirs"]),
    ];
    for (plugin, owner, tags) in cases {
        let mut sketch = twins(exec(EVENT, "same"));
        sketch
            .announce(unnamed_success())
            .log(EVENT, "same", plugin, Some(0));
        assert_whose(&sketch, owner, tags);
    }
}

fn with_unnamed_success(handlers: &[Value]) -> Sketch {
    let mut sketch = Sketch::of(handlers);
    sketch.announce(unnamed_success());
    sketch
}

#[test]
fn a_run_with_no_name_answers_to_the_declaration_that_is_likeliest_to_go_unnamed() {
    let handlers = [
        tagged(shell(EVENT, "a"), "shell"),
        tagged(exec(EVENT, "b"), "exec"),
        tagged(http(EVENT), "http"),
    ];
    assert_whose(&with_unnamed_success(&handlers[..1]), Owner::Unknown, &[]);
    assert_whose(
        &with_unnamed_success(&handlers[..2]),
        Owner::Subject,
        &["exec"],
    );
    assert_whose(&with_unnamed_success(&handlers), Owner::Subject, &["http"]);
}

#[test]
fn a_run_with_no_name_answers_to_several_declarations_only_if_they_have_one_command() {
    let first = tagged(exec(EVENT, "a"), "first");
    let repeated = with_unnamed_success(&[first.clone(), tagged(exec(EVENT, "a"), "second")]);
    assert_whose(&repeated, Owner::Subject, &["first", "second"]);

    let different = with_unnamed_success(&[first, exec(EVENT, "b")]);
    assert_whose(&different, Owner::Subject, &[]);
}

#[test]
fn a_run_on_an_event_with_only_shell_form_hooks_needs_its_record() {
    let handlers = [shell(EVENT, "a"), exec("Stop", "b")];
    for declared in [&handlers[..1], &handlers] {
        assert_eq!(
            with_unnamed_success(declared).judge().only_breaches(),
            [Breach::AnnouncedButNotRecorded {
                event: EVENT.into()
            }]
        );
    }
}

#[test]
fn a_run_that_may_be_in_exec_form_needs_no_record() {
    with_unnamed_success(&[exec(EVENT, "a"), exec(EVENT, "b")])
        .judge()
        .assert_clean();
}

#[test]
fn a_run_that_the_log_gives_to_the_users_settings_needs_no_record() {
    let mut sketch = with_unnamed_success(&[shell(EVENT, "a")]);
    sketch.log(EVENT, "users-own", None, Some(0));
    sketch.judge().assert_clean();
}

#[test]
fn a_failed_launch_is_laid_to_the_only_command_that_did_not_run() {
    let failure = ran(EVENT, "").exits(1, "no").frames();
    let a = tagged(shell(EVENT, "a"), "a");
    let b = tagged(shell(EVENT, "b"), "b");

    let mut one_command = Sketch::of(&[a.clone(), a.clone()]);
    assert_whose(
        one_command.announce(failure.clone()),
        Owner::Subject,
        &["a", "a"],
    );
    let mut two_commands = Sketch::of(&[a, b]);
    assert_whose(two_commands.announce(failure), Owner::Subject, &[]);
}

/// One guard is declared once for each value of this key, with that value as its tag.
fn guards_that_differ_in(key: &str, values: &[&str]) -> Sketch {
    let mut handlers = Vec::new();
    for value in values {
        handlers.push(tagged(
            with(shell("PreToolUse", "same"), key, *value),
            value,
        ));
    }
    Sketch::of(&handlers)
}

fn guard_ran_on(tool: &str) -> SketchedRun {
    ran("PreToolUse", "same").given("tool_name", tool)
}

#[test]
fn a_matcher_tells_one_commands_declarations_apart() {
    let mut sketch = guards_that_differ_in("matcher", &["Bash", "Read"]);
    sketch.expect("allowed = true").run(guard_ran_on("Read"));
    assert_whose(&sketch, Owner::Subject, &["Read"]);
}

#[test]
fn a_matcher_may_select_the_steps_tool_by_its_other_name() {
    let mut sketch = guards_that_differ_in("matcher", &["Task", "Read"]);
    sketch
        .steps(&["subagent = 'Help.'\nexpect = { allowed = true }"])
        .run(guard_ran_on("Agent"));
    assert_whose(&sketch, Owner::Subject, &["Task"]);
}

#[test]
fn with_no_value_to_match_a_run_answers_to_every_matcher() {
    let mut sketch = guards_that_differ_in("matcher", &["Bash", "Read", "*"]);
    sketch.expect("allowed = true").run(guard_ran_on(""));
    assert_whose(&sketch, Owner::Subject, &["Bash", "Read", "*"]);
}

#[test]
fn a_condition_tells_one_commands_declarations_apart() {
    let mut sketch = guards_that_differ_in("if", &["Bash(git commit *)", "Bash(git push *)"]);
    sketch.run(guard_ran_on("Bash").given("tool_input", json!({ "command": "git push origin" })));
    assert_whose(&sketch, Owner::Subject, &["Bash(git push *)"]);
}
