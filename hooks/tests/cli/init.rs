//! init and doctor.

use super::*;

const HOOKS: &str = ".codex/hooks.json";

#[test]
fn init_registers_every_event_keeps_the_rest_and_is_safe_to_repeat() {
    for (client, file, events) in [("codex", HOOKS, 14), ("claude-code", ".claude/settings.json", 11)] {
        let project = Project::new();
        let theirs = json!({ "hooks": [{ "type": "command", "command": "./mine.sh" }] });
        project.write(file, format!("\u{feff}{{\"zeta\": 1.50,\r\n\"hooks\": {{\"Stop\": [{theirs}]}}}}"));
        assert_eq!(project.run(&format!("init --client {client}")).code, 0);
        let (written, hooks) = (project.read(file), project.json(file)["hooks"].take());
        assert!(written.starts_with("{\r\n  \"zeta\": 1.50,"), "{written}");
        assert_eq!((hooks.as_object().unwrap().len(), &hooks["Stop"][0]), (events, &theirs));
        assert_holds(hooks["Stop"][1]["hooks"][0]["command"].as_str().unwrap(), &format!("rules --client {client}"));

        project.write(".tenterhook/rules.toml", "# mine");
        assert_eq!(project.run(&format!("init --client {client}")).code, 0);
        assert_eq!((project.read(file), project.read(".tenterhook/rules.toml")), (written, "# mine".into()));
    }
}

#[test]
fn init_leaves_a_file_that_it_cannot_understand() {
    let project = Project::new();
    for text in ["{,", "[]", r#"{"hooks":[]}"#, r#"{"hooks":{"Stop":{}}}"#] {
        project.write(HOOKS, text);
        let outcome = project.run("init --client codex");
        assert_holds(&outcome.err, "hooks.json");
        assert_eq!((outcome.code, project.read(HOOKS).as_str()), (2, text));
    }
}

#[test]
fn doctor_names_what_is_missing_and_init_mends_it() {
    let project = Project::new();
    assert_holds(&project.run("doctor").out, "the rules hook is missing");
    let moved = json!([{ "hooks": [{ "type": "command", "command": "gone rules --client claude-code" }] }]);
    project.write(".claude/settings.json", json!({ "hooks": { "Stop": moved } }).to_string());
    let before = finish(project.command("doctor").env("PATH", &project.root).spawn().unwrap());
    assert_eq!(before.code, 1);
    assert_holds(&before.out, "SessionStart, UserPromptSubmit");
    assert_holds(&before.out, "the program gone is missing");

    finish(project.command("init --client claude-code").env("PATH", &project.root).spawn().unwrap());
    project.write(".tenterhook/rules.toml", "[[rule]]\nevent = 'SubagentStart'\nmessage = 'M'\nblock = true");
    let after = finish(project.command("doctor").env("PATH", &project.root).spawn().unwrap());
    assert_eq!(after.code, 0, "{}", after.out);
    assert_holds(&after.out, "line 2: claude-code cannot block SubagentStart");
}

#[test]
fn doctor_reads_codexs_trust() {
    let project = Project::new();
    let ours = json!([{ "hooks": [{ "type": "command", "command": "tenterhook-hooks rules --client codex" }] }]);
    let hooks = json!({ "PreToolUse": ours, "SessionEnd": ours, "Stop": ours, "Interrupt": ours, "PreCompact": ours });
    let file = project.write(HOOKS, json!({ "hooks": hooks }).to_string());
    assert_holds(&project.run("doctor").out, "is untrusted; open it in Codex");

    let mut config = format!("[projects.'{}']\ntrust_level = 'trusted'\n", project.root.display());
    // The two digests are those that Codex 0.177.3 lists for this command.
    for (event, state) in [
        ("pre_tool_use", "trusted_hash = 'sha256:18694350ececb0fabb7baeb894078ca57fae36f21d07301336b72dd370add48f'"),
        ("session_end", "trusted_hash = 'sha256:c173ad838228b54825311c4b7164aeec00ca821fbad29cb15678d8d5f816a077'"),
        ("stop", "trusted_hash = 'sha256:00'"),
        ("interrupt", "enabled = false"),
    ] {
        config += &format!("[hooks.state.'{}:{event}:0:0']\n{state}\n", file.display());
    }
    project.write(project.home.path().join("config.toml"), config);
    let report = project.run("doctor").out;
    for line in ["codex: untrusted: PreCompact;", "so untrusted: Stop;", "codex: disabled: Interrupt;"] {
        assert_holds(&report, line);
    }
    assert!(!report.contains("open it in Codex"), "{report}");
}
