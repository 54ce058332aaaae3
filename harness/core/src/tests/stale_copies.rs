//! `check --from`, where the new build's hook uses a file that the old one left.

use super::sketch::{PROMPT_STEP, ROOT, Sketch, build, ran, shell};
use crate::format::build::FileMode;
use crate::format::inputs::CheckPart;
use crate::format::observation::{Activity, Program};
use crate::verdict::{Problem, Weight};

fn activity(read: &[&str], written: &[&str]) -> Activity {
    Activity {
        files_read: read.iter().map(ToString::to_string).collect(),
        files_written: written.iter().map(ToString::to_string).collect(),
        ..Activity::default()
    }
}

fn copying(name: &str) -> Activity {
    activity(&[&format!("{ROOT}/{name}")], &[&format!("/data/{name}")])
}

/// The hook does `before` under the old build, and `after` under the new. Only `same.sh` is alike in both.
fn updated(before: Activity, after: Activity) -> Sketch {
    let release = |name: &str| {
        let files = [("note.sh", name), ("rules.txt", name), ("same.sh", "")];
        let mut build = build(name, &[shell("Stop", "./hook")], &files);
        build.files.get_mut("rules.txt").unwrap().mode = FileMode::File;
        build
    };
    let mut sketch = Sketch::of_builds(vec![release("old"), release("new")]);
    let named = format!("{PROMPT_STEP}\nname = 'after'");
    sketch.steps(&[PROMPT_STEP, &named]);
    sketch.in_format_2().checking(CheckPart::Update);
    sketch
        .on_disk(&[(ROOT, 0)])
        .run(ran("Stop", "./hook").doing(before));
    sketch.next_step();
    sketch
        .on_disk(&[(ROOT, 1)])
        .run(ran("Stop", "./hook").doing(after));
    sketch
}

#[test]
fn a_copy_of_old_code_fails_and_one_of_other_files_warns() {
    for (name, weight) in [("note.sh", Weight::Failure), ("rules.txt", Weight::Warning)] {
        let path = format!("/data/{name}");
        let judgement = updated(copying(name), activity(&[&path], &[])).judge();
        let finding = judgement.only_finding();
        let original = name.into();
        assert_eq!(finding.problem, Problem::StaleCopy { path, original });
        assert_eq!(finding.weight, weight);
    }
}

#[test]
fn a_copy_under_another_name_is_known_by_the_command_that_made_it() {
    let mut before = activity(&[], &["/data/run"]);
    before.programs.push(Program {
        path: "/usr/bin/cp".into(),
        argv: vec!["cp".into(), format!("{ROOT}/note.sh"), "/data/run".into()],
    });
    let judgement = updated(before, activity(&["/data/run"], &[])).judge();
    assert_eq!(judgement.only_finding().weight, Weight::Failure);
}

#[test]
fn a_copy_that_is_renewed_or_still_right_or_no_copy_at_all_is_sound() {
    let own = format!("{ROOT}/note.sh");
    for (before, after) in [
        (
            copying("note.sh"),
            activity(&["/data/note.sh"], &["/data/note.sh"]),
        ),
        (copying("same.sh"), activity(&["/data/same.sh"], &[])),
        (
            activity(&[&own], &["/data/state"]),
            activity(&[&own, "/data/state"], &[]),
        ),
    ] {
        updated(before, after).judge().assert_clean();
    }
}
