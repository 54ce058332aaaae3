//! Which build a step shows, where the subject has an old one and a new one.

use serde_json::Value;

use super::sketch::{BESIDE_ROOT, ROOT, Sketch, build, exec, ran, shell};
use crate::format::frozen::NoBuild;
use crate::format::inputs::FolderIndex;
use crate::format::journal::Entry;
use crate::verdict::{Observed, observed};

const EVENT: &str = "UserPromptSubmit";
const SCRIPT: &str = "${CLAUDE_PLUGIN_ROOT}/hook.sh";
const SCRIPT_WITH_FLAG: &str = "${CLAUDE_PLUGIN_ROOT}/hook.sh --new";

const NEW_FILES: FolderIndex = 1;
const UNKNOWN_FILES: FolderIndex = 2;

const OLD: Observed<'_> = Observed::Build("old");
const NEW: Observed<'_> = Observed::Build("new");
const MIXED: Observed<'_> = Observed::No(NoBuild::Mixed);
const UNATTRIBUTED: Observed<'_> = Observed::No(NoBuild::Unattributed);
const ABSENT: Observed<'_> = Observed::No(NoBuild::Absent);

/// Two builds with these handlers, whose one file has a different text in each.
fn builds_that_differ_in(file: &str, old: Value, new: Value) -> Sketch {
    Sketch::of_builds(vec![
        build("old", &[old], &[(file, "old")]),
        build("new", &[new], &[(file, "new")]),
    ])
}

fn with_commands(old: &str, new: &str) -> Sketch {
    builds_that_differ_in("hook.sh", shell(EVENT, old), shell(EVENT, new))
}

#[track_caller]
fn assert_observed(sketch: &Sketch, expected: Observed<'_>) {
    sketch.inspect(|facts| assert_eq!(observed(facts, 1), expected));
}

#[test]
fn a_build_is_named_where_its_declaration_ran_its_files() {
    let mut sketch = with_commands(SCRIPT, SCRIPT);
    sketch.on_disk(&[(ROOT, NEW_FILES)]).run(ran(EVENT, SCRIPT));
    assert_observed(&sketch, NEW);
}

#[test]
fn an_old_declaration_that_runs_a_new_script_is_mixed() {
    let mut sketch = with_commands(SCRIPT, SCRIPT_WITH_FLAG);
    sketch.on_disk(&[(ROOT, NEW_FILES)]).run(ran(EVENT, SCRIPT));
    assert_observed(&sketch, MIXED);
}

#[test]
fn a_declaration_that_runs_an_unknown_script_is_unattributed() {
    let mut sketch = with_commands(SCRIPT, SCRIPT_WITH_FLAG);
    sketch
        .on_disk(&[(ROOT, UNKNOWN_FILES)])
        .run(ran(EVENT, SCRIPT));
    assert_observed(&sketch, UNATTRIBUTED);
}

#[test]
fn new_prose_does_not_make_an_old_declarations_run_mixed() {
    let mut sketch = builds_that_differ_in(
        "README.md",
        shell(EVENT, SCRIPT),
        shell(EVENT, SCRIPT_WITH_FLAG),
    );
    sketch.on_disk(&[(ROOT, NEW_FILES)]).run(ran(EVENT, SCRIPT));
    assert_observed(&sketch, OLD);
}

#[test]
fn a_command_that_reads_no_file_shows_the_build_that_declares_it() {
    for files in [NEW_FILES, UNKNOWN_FILES] {
        let mut sketch = with_commands("echo old", "echo new");
        sketch.on_disk(&[(ROOT, files)]).run(ran(EVENT, "echo old"));
        assert_observed(&sketch, OLD);
    }
}

fn folders_of_declarations(sketch: &Sketch) -> Vec<FolderIndex> {
    sketch.inspect_first_run(|_, run| {
        run.attribution
            .declarations
            .iter()
            .map(|hook| hook.folder)
            .collect()
    })
}

#[test]
fn a_run_answers_to_the_declaration_of_the_build_on_disk_if_that_has_one() {
    let mut in_both = with_commands(SCRIPT, SCRIPT);
    in_both
        .on_disk(&[(ROOT, NEW_FILES)])
        .run(ran(EVENT, SCRIPT));
    assert_eq!(folders_of_declarations(&in_both), [1]);

    let mut only_in_old = with_commands("echo old", "echo new");
    only_in_old
        .on_disk(&[(ROOT, NEW_FILES)])
        .run(ran(EVENT, "echo old"));
    assert_eq!(folders_of_declarations(&only_in_old), [0]);
}

#[test]
fn of_two_builds_that_are_the_same_the_last_one_staged_is_named() {
    let builds = ["old", "new"].map(|name| build(name, &[shell(EVENT, SCRIPT)], &[]));
    let mut sketch = Sketch::of_builds(builds.into());
    sketch.row(Entry::Stage {
        build: "new".into(),
        root: ROOT.into(),
        written: Vec::new(),
        removed: Vec::new(),
    });
    sketch.on_disk(&[(ROOT, NEW_FILES)]).run(ran(EVENT, SCRIPT));
    assert_observed(&sketch, NEW);
}

#[test]
fn for_a_run_with_no_root_a_copy_counts_only_if_there_is_no_other() {
    let copies = [("/a", NEW_FILES), ("/b", 0)];
    for (on_disk, expected) in [(&copies[..1], NEW), (&copies[..], UNATTRIBUTED)] {
        let handler = exec(EVENT, "./hook.sh");
        let mut sketch = builds_that_differ_in("hook.sh", handler.clone(), handler);
        sketch.on_disk(on_disk).announce(ran(EVENT, "").frames());
        sketch.log(EVENT, "./hook.sh", Some("demo"), Some(0));
        assert_observed(&sketch, expected);
    }
}

#[test]
fn for_a_run_with_a_root_a_copy_in_another_folder_does_not_count() {
    let mut sketch = with_commands("./hook.sh", "./hook.sh");
    sketch
        .on_disk(&[("/a", NEW_FILES)])
        .run(ran(EVENT, "./hook.sh"));
    assert_observed(&sketch, UNATTRIBUTED);
}

#[test]
fn a_step_in_which_both_builds_ran_is_mixed() {
    let mut sketch = with_commands("echo old", "echo new");
    sketch
        .run(ran(EVENT, "echo old"))
        .run(ran(EVENT, "echo new"));
    assert_observed(&sketch, MIXED);
}

#[test]
fn one_run_of_unknown_files_leaves_its_step_unattributed() {
    let mut sketch = with_commands("echo old", SCRIPT);
    sketch.run(ran(EVENT, "echo old")).run(ran(EVENT, SCRIPT));
    assert_observed(&sketch, UNATTRIBUTED);
}

#[test]
fn one_run_of_unknown_owner_leaves_its_step_unattributed() {
    let mut sketch = with_commands("echo old", "echo new");
    sketch
        .run(ran(EVENT, "echo old"))
        .announce(ran(EVENT, "").frames());
    assert_observed(&sketch, UNATTRIBUTED);
}

#[test]
fn a_restart_shows_the_process_that_it_starts_if_a_hook_ran_there() {
    let builds = ["old", "new"].map(|name| {
        build(
            name,
            &[shell("SessionStart", name), shell("SessionEnd", name)],
            &[],
        )
    });
    let mut sketch = Sketch::of_builds(builds.into());
    assert_observed(sketch.run(ran("SessionEnd", "old")), OLD);
    assert_observed(sketch.run(ran("SessionStart", "new")), NEW);
}

#[test]
fn only_the_subjects_session_start_counts_to_the_first_prompt() {
    let handlers = [shell("SessionStart", "same"), shell("Setup", "same")];
    for (run, expected) in [
        (ran("SessionStart", "same"), Observed::Build("plugin")),
        (ran("SessionStart", "same").at_root(BESIDE_ROOT), ABSENT),
        (ran("Setup", "same"), ABSENT),
    ] {
        let mut sketch = Sketch::at_startup(vec![build("plugin", &handlers, &[])]);
        sketch.beside(&handlers).run(run).next_step();
        assert_observed(&sketch, expected);
    }
}
