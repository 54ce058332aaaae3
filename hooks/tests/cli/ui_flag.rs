//! `ui-flag`: which edits it records, where, and under contention.

use serde_json::{Value, json};

use crate::project::{Project, run_with_input, send_input, wait_for};

/// The state file of the session "s".
const STATE_FILE: &str = ".cyclaudes/pending-ui/s.json";

fn write_event(project: &Project, session_id: &str, file: &str) -> Value {
    json!({
        "hook_event_name": "PostToolUse",
        "session_id": session_id,
        "cwd": project.root,
        "tool_name": "Write",
        "tool_input": { "file_path": project.root.join(file) },
    })
}

/// Sends the hook one edit for each file.
pub fn edit(project: &Project, session_id: &str, files: &[&str]) {
    for file in files {
        let answer = project.run_hook("ui-flag", write_event(project, session_id, file));
        assert_eq!(answer, Value::Null);
    }
}

fn flagged_files(project: &Project) -> Vec<String> {
    serde_json::from_value(project.read_json(STATE_FILE)["ui_touched"].take()).unwrap()
}

#[test]
fn ui_files_are_listed_once_and_sessions_never_mix() {
    let project = Project::new();
    edit(
        &project,
        "s",
        &[
            "ui/a.txt",
            "App.tsx",
            "ui/a.txt",
            r"src\é b.xaml",
            "src/ui/c.rs",
        ],
    );
    edit(&project, "t", &["frontend/x"]);
    assert_eq!(
        project.read_json(STATE_FILE),
        json!({ "session_id": "s", "ui_touched": ["ui/a.txt", "App.tsx", "src/é b.xaml"] })
    );
    assert_eq!(
        project.read_json(".cyclaudes/pending-ui/t.json"),
        json!({ "session_id": "t", "ui_touched": ["frontend/x"] })
    );
    assert_eq!(project.read(".cyclaudes/pending-ui/.gitignore"), "*\n");
}

#[test]
fn other_paths_write_nothing() {
    let project = Project::new();
    edit(&project, "s", &["src/main.rs", "../outside.css", "uix/a"]);
    assert!(!project.root.join(".cyclaudes").exists());
}

#[test]
fn a_globs_file_replaces_the_defaults_however_it_was_saved() {
    let text = "\u{feff}# views\r\n\r\n *.vue # at any depth\r\n[broken\r\nweb\\\r\n";
    let utf8 = text.as_bytes().to_vec();
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [utf8, utf16] {
        let project = Project::new();
        project.write(".cyclaudes/ui-globs.txt", bytes);
        edit(&project, "s", &["a.css", "src/b.vue", "web/c/d"]);
        assert_eq!(flagged_files(&project), ["src/b.vue", "web/c/d"]);
    }
}

#[test]
fn a_folder_is_named_as_in_gitignore() {
    let [deep, top] = ["src/views/a/b.vue", "views/c.vue"];
    for (glob, flagged) in [
        ("views", vec![deep, top]),
        ("views/", vec![deep, top]),
        ("src/views", vec![deep]),
        ("/views", vec![top]),
        ("./views/", vec![top]),
        ("*/*", vec![top]),
    ] {
        let project = Project::new();
        project.write(".cyclaudes/ui-globs.txt", glob);
        edit(&project, "s", &[deep, top, "src/db/reviews.rs"]);
        assert_eq!(flagged_files(&project), flagged, "{glob}");
    }
}

#[test]
fn fifty_concurrent_calls_lose_nothing() {
    let project = Project::new();
    let files: Vec<String> = (10..60).map(|number| format!("ui/{number}.css")).collect();

    // All are started, and wait on stdin, before any gets its event.
    let mut children = Vec::new();
    for _ in &files {
        children.push(project.command("ui-flag").spawn().unwrap());
    }
    for (child, file) in children.iter_mut().zip(&files) {
        send_input(child, &write_event(&project, "s", file).to_string());
    }
    for child in children {
        let outcome = wait_for(child);
        assert_eq!(outcome.code, 0);
        assert_eq!(outcome.stderr, "");
    }

    let mut flagged = flagged_files(&project);
    flagged.sort();
    assert_eq!(flagged, files);
}

#[test]
fn a_session_id_cannot_name_a_file_elsewhere() {
    let project = Project::new();
    let long_id = "x".repeat(300);
    let session_ids = ["../../x", r"..\..\x", "..", "a/b", "a:b", "NUL", &long_id];
    for session_id in session_ids {
        edit(&project, session_id, &["a.css"]);
    }
    let mut state_files = project.files_under("..");
    state_files.retain(|file| file.ends_with(".json"));
    assert_eq!(state_files.len(), session_ids.len());
    for file in state_files {
        assert!(
            file.starts_with("my café/.cyclaudes/pending-ui/@"),
            "{file}"
        );
    }
}

#[test]
fn a_damaged_state_file_is_kept() {
    let project = Project::new();
    project.write(STATE_FILE, "{\"cut");
    edit(&project, "s", &["a.css"]);
    assert_eq!(flagged_files(&project), ["a.css"]);
    assert_eq!(project.read(format!("{STATE_FILE}.damaged-1")), "{\"cut");
}

#[test]
fn the_project_that_the_client_names_wins_over_cwd() {
    let project = Project::new();
    let mut event = write_event(&project, "s", "ui/a.txt");
    event["cwd"] = json!(project.root.join("ui"));
    let mut command = project.command("ui-flag");
    command.env("CLAUDE_PROJECT_DIR", &project.root);

    run_with_input(&mut command, &event.to_string());

    assert_eq!(flagged_files(&project), ["ui/a.txt"]);
}

#[test]
fn a_codex_patch_flags_each_file_that_it_names() {
    let project = Project::new();
    let patch = [
        "*** Begin Patch",
        "*** Update File: a.css",
        "*** Move to: b.css",
        "+*** Add File: c.css",
        "*** End Patch",
    ];
    let event = json!({
        "session_id": "s",
        "tool_name": "apply_patch",
        "tool_input": { "command": patch.join("\n") },
        "cwd": project.root.join("src"),
        "workspace_cwd": project.root,
    });
    project.run_hook("ui-flag --client codex", event);
    assert_eq!(flagged_files(&project), ["src/a.css", "src/b.css"]);
}
