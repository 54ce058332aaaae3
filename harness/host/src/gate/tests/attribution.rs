//! Whose hook a run was, which declaration it answers to, and which build it shows.

use serde_json::{Value, json};

use super::sketch::{ROOT, Ran, Sketch, build, exec, http, ran, shell, with};
use crate::gate::attribute::observed;
use crate::journal::Entry;
use crate::json::Lenient;
use crate::subject::Build;

const EVENT: &str = "UserPromptSubmit";
const BESIDE: &str = "/sandbox/plugins/beside";
const SCRIPT: &str = "${CLAUDE_PLUGIN_ROOT}/hook.sh";

fn tagged(handler: Value, tag: &str) -> Value {
    with(handler, "tag", tag)
}

/// The first run's owner, then the tags of the declarations that it answers to.
fn whose(sketch: &Sketch) -> String {
    sketch.case(|case| {
        let tags = case.runs[0]
            .source
            .declarations
            .iter()
            .map(|hook| format!(" {}", hook.handler["tag"].text()));
        format!("{:?}{}", case.runs[0].owner, String::from_iter(tags))
    })
}

fn twins(form: fn(&str, &str) -> Value) -> Sketch {
    let mut sketch = Sketch::of(&[tagged(form(EVENT, "same"), "ours")]);
    sketch.beside(&[tagged(form(EVENT, "same"), "theirs")]);
    sketch
}

#[test]
fn a_recorded_run_belongs_to_the_plugin_at_its_root() {
    for (root, command, expected) in [
        (Some(ROOT), "same", "Subject ours"),
        (Some(ROOT), "undeclared", "Subject"),
        (Some(BESIDE), "same", "Other(\"beside\") theirs"),
        (None, "same", "Other(\"settings\")"),
    ] {
        assert_eq!(
            whose(twins(shell).run(ran(EVENT, command).from(root))),
            expected
        );
    }
    assert_eq!(
        whose(twins(shell).as_project().run(ran(EVENT, "same").from(None))),
        "Subject ours"
    );
}

#[test]
fn an_unrecorded_run_belongs_to_the_plugin_that_the_log_names() {
    for (plugin, expected) in [
        (Some("demo"), "Subject ours"),
        (Some("beside"), "Other(\"beside\") theirs"),
        (Some("stranger"), "Other(\"stranger\")"),
        (None, "Unknown theirs"),
    ] {
        let mut sketch = twins(exec);
        assert_eq!(
            whose(
                sketch
                    .announce(ran(EVENT, "").frames())
                    .log(EVENT, "same", plugin, Some(0))
            ),
            expected
        );
    }
}

#[test]
fn a_run_with_no_name_answers_to_the_one_declaration_that_could_go_unnamed() {
    let (recorded, logged) = (
        tagged(shell(EVENT, "a"), "shell"),
        tagged(exec(EVENT, "b"), "exec"),
    );
    for (handlers, expected) in [
        (vec![recorded.clone()], "Unknown"),
        (vec![recorded.clone(), logged.clone()], "Subject exec"),
        (
            vec![recorded, logged.clone(), tagged(http(EVENT), "http")],
            "Subject http",
        ),
        (vec![logged.clone(), logged.clone()], "Subject exec exec"),
        (vec![logged, exec(EVENT, "c")], "Subject"),
    ] {
        assert_eq!(
            whose(Sketch::of(&handlers).announce(ran(EVENT, "").frames())),
            expected
        );
    }
}

#[test]
fn a_run_that_nothing_could_have_hidden_needs_its_record() {
    for (handlers, expected) in [
        (vec![shell(EVENT, "a")], "left no marker or record"),
        (
            vec![shell(EVENT, "a"), exec("Stop", "b")],
            "left no marker or record",
        ),
        (vec![exec(EVENT, "a"), exec(EVENT, "b")], ""),
    ] {
        Sketch::of(&handlers)
            .announce(ran(EVENT, "").frames())
            .report()
            .finds_only(expected);
    }
    let mut from_settings = Sketch::of(&[shell(EVENT, "a")]);
    from_settings
        .announce(ran(EVENT, "").frames())
        .log(EVENT, "users-own", None, Some(0))
        .report()
        .finds_only("");
}

#[test]
fn a_failed_launch_is_laid_to_the_only_command_that_did_not_run() {
    let failed = ran(EVENT, "").exits(1, "no").frames();
    let [a, b] = ["a", "b"].map(|name| tagged(shell(EVENT, name), name));
    assert_eq!(
        whose(Sketch::of(&[a.clone(), a.clone()]).announce(failed.clone())),
        "Subject a a"
    );
    assert_eq!(whose(Sketch::of(&[a, b]).announce(failed)), "Subject");
}

#[test]
fn matcher_and_condition_tell_one_commands_declarations_apart() {
    let declared = |key: &str, values: &[&str]| -> Vec<Value> {
        values
            .iter()
            .map(|value| tagged(with(shell("PreToolUse", "same"), key, *value), value))
            .collect()
    };
    let on = |tool: &str| ran("PreToolUse", "same").given("tool_name", tool);
    let mut by_tool = Sketch::of(&declared("matcher", &["Task", "Read"]));
    by_tool.steps(&["subagent = 'Help.'\nexpect = { allowed = true }"]);
    assert_eq!(whose(by_tool.run(on("Agent"))), "Subject Task");
    for (tool, expected) in [("Read", "Subject Read"), ("", "Subject Bash Read *")] {
        let matchers = &["Bash", "Read", "*"][..if tool.is_empty() { 3 } else { 2 }];
        assert_eq!(
            whose(
                Sketch::of(&declared("matcher", matchers))
                    .expect("allowed = true")
                    .run(on(tool))
            ),
            expected
        );
    }
    let push = on("Bash").given("tool_input", json!({ "command": "git push origin" }));
    let conditions = declared("if", &["Bash(git commit *)", "Bash(git push *)"]);
    assert_eq!(
        whose(Sketch::of(&conditions).run(push)),
        "Subject Bash(git push *)"
    );
}

fn old_and_new(commands: [&str; 2], files: [&[(&str, &str)]; 2]) -> Vec<Build> {
    let one = |at: usize, name| {
        build(
            name,
            "demo",
            &[tagged(shell(EVENT, commands[at]), name)],
            files[at],
        )
    };
    vec![one(0, "old"), one(1, "new")]
}

const SCRIPTS: [&[(&str, &str)]; 2] = [&[("hook.sh", "old")], &[("hook.sh", "new")]];

fn seen(sketch: &Sketch) -> String {
    sketch.case(|case| observed(case, 1).to_owned())
}

#[test]
fn a_build_is_named_only_where_declaration_and_files_agree() {
    let (changed, prose): (_, [&[_]; 2]) = (
        format!("{SCRIPT} new"),
        [&[("README.md", "a")], &[("README.md", "b")]],
    );
    const NEITHER: usize = 2;
    for (commands, files, on_disk, expected) in [
        ([SCRIPT, SCRIPT], SCRIPTS, 1, "new"),
        ([SCRIPT, &changed], SCRIPTS, 1, "mixed"),
        ([SCRIPT, &changed], prose, 1, "old"),
        (["echo old", "echo new"], SCRIPTS, 1, "old"),
        (["echo old", "echo new"], SCRIPTS, NEITHER, "old"),
        ([SCRIPT, &changed], SCRIPTS, NEITHER, "unattributed"),
    ] {
        let mut sketch = Sketch::of_builds(old_and_new(commands, files));
        assert_eq!(
            seen(
                sketch
                    .on_disk(&[(ROOT, on_disk)])
                    .run(ran(EVENT, commands[0]))
            ),
            expected,
            "{commands:?}"
        );
    }
}

#[test]
fn a_run_answers_to_the_declaration_of_the_build_on_disk() {
    let mut sketch = Sketch::of_builds(old_and_new([SCRIPT; 2], SCRIPTS));
    assert_eq!(
        whose(sketch.on_disk(&[(ROOT, 1)]).run(ran(EVENT, SCRIPT))),
        "Subject new"
    );
    let mut sketch = Sketch::of_builds(old_and_new(["echo old", "echo new"], SCRIPTS));
    assert_eq!(
        whose(sketch.on_disk(&[(ROOT, 1)]).run(ran(EVENT, "echo old"))),
        "Subject old"
    );
}

#[test]
fn of_two_builds_that_are_the_same_the_last_one_staged_is_named() {
    let same = |name| build(name, "demo", &[shell(EVENT, SCRIPT)], &[]);
    let staged = Entry::Stage {
        build: "new".into(),
        root: ROOT.into(),
        written: vec![],
        removed: vec![],
    };
    let mut sketch = Sketch::of_builds(vec![same("old"), same("new")]);
    assert_eq!(
        seen(
            sketch
                .row(staged)
                .on_disk(&[(ROOT, 1)])
                .run(ran(EVENT, SCRIPT))
        ),
        "new"
    );
}

#[test]
fn a_copy_counts_only_if_the_run_can_have_come_from_no_other() {
    let builds = |form: fn(&str, &str) -> Value| {
        [0, 1]
            .map(|at| {
                build(
                    ["old", "new"][at],
                    "demo",
                    &[form(EVENT, "./hook.sh")],
                    SCRIPTS[at],
                )
            })
            .into()
    };
    for (copies, expected) in [
        (&[("/a", 1)][..], "new"),
        (&[("/a", 1), ("/b", 0)], "unattributed"),
    ] {
        let mut sketch = Sketch::of_builds(builds(exec));
        sketch
            .on_disk(copies)
            .announce(ran(EVENT, "").frames())
            .log(EVENT, "./hook.sh", Some("demo"), Some(0));
        assert_eq!(seen(&sketch), expected);
    }
    let mut elsewhere = Sketch::of_builds(builds(shell));
    assert_eq!(
        seen(elsewhere.on_disk(&[("/a", 1)]).run(ran(EVENT, "./hook.sh"))),
        "unattributed"
    );
}

#[test]
fn a_step_shows_a_build_only_if_all_its_runs_do() {
    let step = |commands: [&str; 2], runs: &[Ran]| {
        let mut sketch = Sketch::of_builds(old_and_new(commands, SCRIPTS));
        runs.iter().for_each(|run| _ = sketch.run(run.clone()));
        sketch
    };
    let (old, new) = (ran(EVENT, "echo old"), ran(EVENT, "echo new"));
    assert_eq!(
        seen(&step(["echo old", "echo new"], &[old.clone(), new])),
        "mixed"
    );
    assert_eq!(
        seen(&step(
            ["echo old", SCRIPT],
            &[old.clone(), ran(EVENT, SCRIPT)]
        )),
        "unattributed"
    );
    assert_eq!(
        seen(step(["echo old", "echo new"], &[old]).announce(ran(EVENT, "").frames())),
        "unattributed"
    );
}

#[test]
fn a_restart_shows_the_process_that_it_starts() {
    let declared = |name| {
        build(
            name,
            "demo",
            &["SessionStart", "SessionEnd"].map(|event| shell(event, name)),
            &[],
        )
    };
    let restarted = |runs: &[Ran]| {
        let mut sketch = Sketch::of_builds(vec![declared("old"), declared("new")]);
        runs.iter().for_each(|run| _ = sketch.run(run.clone()));
        seen(&sketch)
    };
    assert_eq!(
        restarted(&[ran("SessionEnd", "old"), ran("SessionStart", "new")]),
        "new"
    );
    assert_eq!(restarted(&[ran("SessionEnd", "old")]), "old");
}

#[test]
fn only_the_subjects_startup_hooks_count_to_the_first_prompt() {
    let handlers = [shell("SessionStart", "same"), shell("Setup", "same")];
    for (event, root, expected) in [
        ("SessionStart", ROOT, "plugin"),
        ("SessionStart", BESIDE, "absent"),
        ("Setup", ROOT, "absent"),
    ] {
        let mut sketch = Sketch::at_startup(vec![build("plugin", "demo", &handlers, &[])]);
        assert_eq!(
            seen(
                sketch
                    .beside(&handlers)
                    .run(ran(event, "same").from(Some(root)))
                    .next_step()
            ),
            expected
        );
    }
}
