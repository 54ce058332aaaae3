//! `init`: what it adds to a client's hooks file, and what it leaves alone.

use serde_json::json;

use crate::project::{
    CLAUDE_HOOKS_FILE, CODEX_HOOKS_FILE, EXECUTABLE, HOOKS_FILES, Project, RULES_FILE, hook_group,
};

#[test]
fn every_event_is_registered_after_the_users_own_hooks() {
    for (client, file, event_count) in [
        ("codex", CODEX_HOOKS_FILE, 14),
        ("claude-code", CLAUDE_HOOKS_FILE, 11),
    ] {
        let project = Project::new();
        let users_hook = hook_group("./mine.sh");
        project.write(
            file,
            json!({ "hooks": { "Stop": [users_hook] } }).to_string(),
        );

        assert_eq!(project.run(&format!("init --client {client}")).code, 0);

        let hooks = &project.read_json(file)["hooks"];
        assert_eq!(hooks.as_object().unwrap().len(), event_count);
        assert_eq!(hooks["Stop"][0], users_hook);
        let command = hooks["Stop"][1]["hooks"][0]["command"].as_str().unwrap();
        let words = shlex::split(command).unwrap();
        assert_eq!(words, [EXECUTABLE, "rules", "--client", client]);
    }
}

#[test]
fn order_spelling_and_line_ends_are_kept_but_not_a_byte_order_mark() {
    for (client, file) in HOOKS_FILES {
        let project = Project::new();
        project.write(file, "\u{feff}{\"zeta\": 1.50,\r\n\"hooks\": {}}");

        assert_eq!(project.run(&format!("init --client {client}")).code, 0);

        let written = project.read(file);
        let first_lines: Vec<&str> = written.split("\r\n").take(3).collect();
        assert_eq!(first_lines, ["{", "  \"zeta\": 1.50,", "  \"hooks\": {"]);
    }
}

#[test]
fn a_second_run_changes_nothing() {
    for (client, file) in HOOKS_FILES {
        let project = Project::new();
        let init = format!("init --client {client}");
        assert_eq!(project.run(&init).code, 0);
        let after_first_run = project.read(file);
        project.write(RULES_FILE, "# mine");

        assert_eq!(project.run(&init).code, 0);

        assert_eq!(project.read(file), after_first_run);
        assert_eq!(project.read(RULES_FILE), "# mine");
    }
}

#[test]
fn a_hooks_file_of_the_wrong_shape_is_refused_and_left_unchanged() {
    let project = Project::new();
    let mut report = String::new();
    for text in ["{,", "[]", r#"{"hooks":[]}"#, r#"{"hooks":{"Stop":{}}}"#] {
        project.write(CODEX_HOOKS_FILE, text);
        let outcome = project.run("init --client codex");
        assert_eq!(outcome.code, 2, "{text}");
        assert_eq!(project.read(CODEX_HOOKS_FILE), text);
        report += &format!("{text}\n{}\n", outcome.stderr);
    }
    insta::assert_snapshot!(project.mask(&report));
}
