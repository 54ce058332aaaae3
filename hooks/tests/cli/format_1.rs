//! The files that version 0.1.0 stored still open whole. They are in `tests/format-1/`.

use std::fs;
use std::path::Path;

use jiff::Timestamp;
use serde_json::json;

use crate::afk::{cursor_stop_event, project_that_reports_hours, run_afk, untimed_cursor_rows};
use crate::project::{EXECUTABLE, HOOKS_FILES, Project, RULES_FILE, run_with_input};
use crate::ui_flag::edit;

/// An id that is its own file name, and one that is stored under its digest.
const IDS: [&str; 2] = ["4102e5a4", "team/café"];

fn stored(path: &str) -> Vec<u8> {
    fs::read(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/format-1")
            .join(path),
    )
    .unwrap()
}

/// Copies the files of a stored folder to `destination`.
fn restore(project: &Project, folder: &str, destination: &Path) {
    let source = format!("{}/tests/format-1/{folder}", env!("CARGO_MANIFEST_DIR"));
    for file in project.files_under(&source) {
        project.write(destination.join(&file), stored(&format!("{folder}/{file}")));
    }
}

#[test]
fn stored_flags_are_kept_and_extended() {
    let project = Project::new();
    let folder = ".cyclaudes/pending-ui";
    restore(&project, "pending-ui", Path::new(folder));
    for session_id in IDS {
        edit(&project, session_id, &["src/App.tsx", "new.css"]);
    }

    let mut states = Vec::new();
    for file in project.files_under(folder) {
        if !file.starts_with('.') {
            states.push(project.read_json(format!("{folder}/{file}")));
        }
    }
    let files = ["src/App.tsx", "ui/é menu.css", "new.css"];
    let expected = IDS.map(|id| json!({ "session_id": id, "ui_touched": files }));
    assert_eq!(states, expected);
}

#[test]
fn a_stored_stamp_dates_the_prompt() {
    let project = project_that_reports_hours();
    restore(
        &project,
        "stamps",
        &project.home.path().join("tenterhook/afk"),
    );
    let stamped_at: Timestamp = "2025-01-01T00:00:00Z".parse().unwrap();
    let expected_hours = Timestamp::now().duration_since(stamped_at).as_secs_f64() / 3600.0;

    for conversation_id in IDS {
        let event = cursor_stop_event(conversation_id);
        let answer = run_afk(&project, "cursor", &untimed_cursor_rows(), event);
        let hours: f64 = answer["followup_message"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap();
        assert!(
            (hours - expected_hours).abs() < 0.1,
            "{hours} for {expected_hours}"
        );
    }
}

#[test]
fn stored_registrations_are_complete() {
    for (client, file) in HOOKS_FILES {
        let project = Project::new();
        let registration = stored(&format!("init/{client}.json"));
        project.write(file, &registration);
        let mut init = project.command(&format!("init --client {client}"));
        init.env("PATH", Path::new(EXECUTABLE).parent().unwrap());

        assert_eq!(run_with_input(&mut init, "").code, 0);

        assert_eq!(project.read(file).as_bytes(), registration);
    }
}

#[test]
fn the_stored_starter_rules_have_no_problem() {
    let project = Project::new();
    project.write(RULES_FILE, stored("init/rules.toml"));
    project.run("init --client claude-code");
    assert_eq!(project.run("doctor").code, 0);
}
