//! ui-flag: what it records, where, and under contention.

use super::*;

const STATE: &str = ".cyclaudes/pending-ui/s.json";

fn event(project: &Project, session: &str, file: &str) -> Value {
    json!({ "hook_event_name": "PostToolUse", "session_id": session, "cwd": project.root, "tool_name": "Write",
            "tool_input": { "file_path": project.root.join(file) } })
}

fn edit(project: &Project, session: &str, files: &[&str]) {
    for file in files {
        assert_eq!(project.hook("ui-flag", event(project, session, file)), Value::Null);
    }
}

#[test]
fn ui_files_are_listed_once_and_sessions_never_mix() {
    let project = Project::new();
    edit(&project, "s", &["ui/a.txt", "App.tsx", "ui/a.txt", r"src\é b.xaml", "src/ui/c.rs"]);
    edit(&project, "t", &["frontend/x"]);
    assert_eq!(
        project.json(STATE),
        json!({ "session_id": "s", "ui_touched": ["ui/a.txt", "App.tsx", "src/é b.xaml"] })
    );
    assert_eq!(project.json(".cyclaudes/pending-ui/t.json")["ui_touched"], json!(["frontend/x"]));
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
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let project = Project::new();
        project.write(".cyclaudes/ui-globs.txt", bytes);
        edit(&project, "s", &["a.css", "src/b.vue", "web/c/d"]);
        assert_eq!(project.json(STATE)["ui_touched"], json!(["src/b.vue", "web/c/d"]));
        assert_holds(&project.run("doctor").out, "ui-globs.txt, line 4");
    }
}

#[test]
fn fifty_concurrent_calls_lose_nothing() {
    let project = Project::new();
    let files: Vec<String> = (10..60).map(|number| format!("ui/{number}.css")).collect();
    // All are started, and wait on stdin, before any gets its event.
    let waiting: Vec<Child> = files.iter().map(|_| project.command("ui-flag").spawn().unwrap()).collect();
    let running: Vec<Child> = waiting
        .into_iter()
        .zip(&files)
        .map(|(child, file)| send(child, &event(&project, "s", file).to_string()))
        .collect();
    assert!(running.into_iter().map(finish).all(|outcome| outcome.code == 0 && outcome.err.is_empty()));
    let mut touched: Vec<String> = serde_json::from_value(project.json(STATE)["ui_touched"].take()).unwrap();
    touched.sort();
    assert_eq!(touched, files);
}

#[test]
fn a_session_id_cannot_name_a_file_elsewhere() {
    let project = Project::new();
    let ids = ["../../x", r"..\..\x", "..", "a/b", "a:b", "NUL", &"x".repeat(300)];
    ids.iter().for_each(|id| edit(&project, id, &["a.css"]));
    let states: Vec<String> = project.files("..").into_iter().filter(|file| file.ends_with(".json")).collect();
    assert_eq!(states.len(), ids.len());
    states.iter().for_each(|file| assert_holds(file, "my café/.cyclaudes/pending-ui/@"));
}

#[test]
fn a_damaged_state_file_is_kept() {
    let project = Project::new();
    project.write(STATE, "{\"cut");
    edit(&project, "s", &["a.css"]);
    assert_eq!(project.json(STATE)["ui_touched"], json!(["a.css"]));
    assert_eq!(project.read(format!("{STATE}.damaged-1")), "{\"cut");
}

#[test]
fn the_project_that_the_client_names_wins_over_cwd() {
    let project = Project::new();
    let mut event = event(&project, "s", "ui/a.txt");
    event["cwd"] = json!(project.root.join("ui"));
    finish(send(
        project.command("ui-flag").env("CLAUDE_PROJECT_DIR", &project.root).spawn().unwrap(),
        &event.to_string(),
    ));
    assert_eq!(project.json(STATE)["ui_touched"], json!(["ui/a.txt"]));
}

#[test]
fn a_codex_patch_flags_each_file_that_it_names() {
    let project = Project::new();
    let patch = "*** Begin Patch\n*** Update File: a.css\n*** Move to: b.css\n+*** Add File: c.css\n*** End Patch";
    let event = json!({ "session_id": "s", "tool_name": "apply_patch", "tool_input": { "command": patch },
                        "cwd": project.root.join("src"), "workspace_cwd": project.root });
    project.hook("ui-flag --client codex", event);
    assert_eq!(project.json(STATE)["ui_touched"], json!(["src/a.css", "src/b.css"]));
}
