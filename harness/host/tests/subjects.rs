//! Where a scenario's plugin comes from, and what surrounds it: builds, projects, other plugins and tools.

use std::process::Command;

use serde_json::json;

use crate::support::{BOTH, Ran, SCRIPT, Scratch, has_program, has_sandbox, on, when};

fn two_builds(scratch: &Scratch, new_version: &str, new_command: &str) {
    for (folder, version, command) in [("old", "1.0.0", SCRIPT), ("new", new_version, new_command)]
    {
        scratch.plugin(
            folder,
            version,
            &json!({ "UserPromptSubmit": on("", command) }),
        );
        scratch.write(
            &format!("{folder}/hook.sh"),
            &format!("#!/bin/sh\necho {folder}\n"),
        );
    }
}

fn steps(words: &str) -> String {
    let step = |word| {
        match word {
        "update" => "update = \"new\"".into(),
        "probe" => "probe = \"p\"\nexpect = { build = [\"old\", \"new\", \"absent\", \"mixed\", \"refused\"] }".into(),
        act => format!("do = \"{act}\""),
    }
    };
    words
        .split(' ')
        .map(|word| format!("[[step]]\n{}\n", step(word)))
        .collect()
}

#[test]
fn a_new_script_under_an_old_declaration_is_mixed() {
    let scratch = Scratch::new();
    two_builds(&scratch, "2.0.0", &format!("{SCRIPT} new"));
    let words = "probe update probe reload probe disable reload probe enable restart probe uninstall restart probe";
    scratch.write(
        "s.toml",
        &format!(
            "builds = {{ old = \"old\", new = \"new\" }}\n{}",
            steps(words)
        ),
    );
    assert_eq!(
        scratch.drive(&["run", "s.toml"]).exits(0).observed(),
        "old mixed new absent new absent"
    );
}

#[test]
fn a_marketplace_update_arrives_on_reload_or_on_trust() {
    let scratch = Scratch::new();
    two_builds(&scratch, "2.0.0", SCRIPT);
    let head = "builds = { old = \"old\", new = \"new\" }\ninstall = \"marketplace\"\n";
    scratch.write(
        "s.toml",
        &format!(
            "{head}{}",
            steps("probe update probe reload probe trust probe uninstall restart probe")
        ),
    );
    let ran = scratch.drive(&[&["run", "s.toml"], &BOTH[..]].concat());
    assert_eq!(
        ran.exits(0).observed(),
        "old old new new absent old refused refused new absent"
    );
}

#[test]
fn a_build_can_come_from_git_and_the_repository_is_left_alone() {
    let scratch = Scratch::new();
    two_builds(&scratch, "2.0.0", SCRIPT);
    let script = "mkdir repo; cd repo; git init -q; cp -R ../old p; git add .; git -c user.name=t -c user.email=t@example.invalid commit -qm old; git tag v1; cp -R ../new/. p";
    assert!(
        Command::new("sh")
            .args(["-ec", script])
            .current_dir(scratch.path(""))
            .status()
            .unwrap()
            .success()
    );
    let index = std::fs::read(scratch.path("repo/.git/index")).unwrap();
    let steps = "[[step]]\nprompt = \"a\"\nexpect = { build = \"old\", model_sees = \"old\" }\n[[step]]\nupdate = \"new\"\n[[step]]\nprompt = \"b\"\nexpect = { build = \"new\" }";
    scratch
        .write(
            "repo/s.toml",
            &format!("builds = {{ old = \"git:v1\", new = \"p\" }}\n{steps}"),
        )
        .drive(&["run", "repo/s.toml"])
        .exits(0);
    assert_eq!(
        std::fs::read(scratch.path("repo/.git/index")).unwrap(),
        index
    );
    scratch
        .write(
            "repo/s.toml",
            &format!("builds = {{ old = \"git:v9\", new = \"p\" }}\n{steps}"),
        )
        .run(&["run", "repo/s.toml"])
        .exits(2)
        .says("v9");
}

#[test]
fn a_projects_hooks_are_a_subject_on_both_clients() {
    let scratch = Scratch::new();
    let hooks =
        json!({ "hooks": { "PreToolUse": when("forbidden", "echo no >&2; exit 2") } }).to_string();
    scratch
        .write("p/.claude/settings.json", &hooks)
        .write("p/.codex/hooks.json", &hooks)
        .write("p/.claude/settings.local.json", "private words");
    let scenario = "vary = [\"cd\"]\n[[step]]\nbash = \"touch forbidden\"\nexpect = { denied = \"no\", no_file = [\"forbidden\", \".claude/settings.local.json\"] }";
    scratch
        .write("p/tests/s.toml", scenario)
        .drive(&[&["run", "p"], &BOTH[..]].concat())
        .exits(0);
}

#[test]
fn another_plugins_refusal_is_not_the_subjects() {
    let scratch = Scratch::new();
    scratch
        .copy("fixtures/cases/good-guard/plugin", "guard")
        .plugin("p", "1.0.0", &json!({ "PreToolUse": on("", SCRIPT) }));
    scratch
        .write("p/.claude-plugin/plugin.json", r#"{"name": "idle"}"#)
        .write("p/hook.sh", "#!/bin/sh\n");
    let scenario = "plugin = \"p\"\nalongside = [\"guard\"]\n[[step]]\nbash = \"touch forbidden\"\nexpect = { denied = true, no_file = \"forbidden\" }";
    let ran = scratch
        .write("s.toml", scenario)
        .drive(&[&["run", "s.toml"], &BOTH[..]].concat());
    assert_eq!(ran.exits(1).rules(), ["expect-denied"; 2]);
}

#[test]
fn hooks_get_the_machines_tools_and_the_scenarios_surroundings() {
    if !["jq", "perl", "python3", "node", "git"]
        .into_iter()
        .all(has_program)
    {
        return;
    }
    let scratch = Scratch::new();
    let script = "#!/usr/bin/env bash\nset -e\njq -r .hook_event_name\nperl -MJSON::PP -e 'print qq(from perl\\n)'\n\
        python3 -c 'import json, extra; print(extra.WORD)'\nnode -p '\"from \" + \"node\"'\ngit log --format=%s\n";
    scratch
        .plugin("p", "1.0.0", &json!({ "SessionStart": on("", SCRIPT) }))
        .write("p/hook.sh", script)
        .write("lib/extra.py", "WORD = 'from python'");
    let scenario = r#"
        plugin = "p"
        vary = ["without:jq"]
        dependencies = { python = "lib" }
        env = { PYTHONPATH = "/sandbox/deps/python" }
        setup = ["git init -q", "git commit -q --allow-empty -m 'from git'"]
        [[step]]
        prompt = "hi"
        expect = { model_sees = ["from perl", "from python", "from node", "from git"] }
    "#;
    let ran = scratch.write("s.toml", scenario).drive(&["run", "s.toml"]);
    assert_eq!(
        ran.says("`jq` is not installed").verdicts(),
        ["pass", "fail"]
    );
}

#[test]
fn a_program_that_only_the_machine_has_is_never_blamed_on_the_plugin() {
    let scratch = Scratch::new();
    scratch
        .write("bin/helper-one", "#!/bin/sh\necho helped\n")
        .write("bin/helper-two", "#!/bin/sh\ncat /opt/helper-two/data\n");
    let path = format!(
        "{}:{}",
        scratch.path("bin").display(),
        std::env::var("PATH").unwrap()
    );
    scratch.plugin("p", "1.0.0", &json!({ "SessionStart": on("", SCRIPT) }));
    scratch.write(
        "s.toml",
        "plugin = \"p\"\n[[step]]\nprompt = \"hi\"\nexpect = { model_sees = \"helped\" }",
    );
    for (script, code) in [
        ("helper-one", 0),
        ("command -v helper-one >/dev/null || exit 0; helper-one", 0),
        ("helper-two", 4),
    ] {
        scratch.write("p/hook.sh", &format!("#!/bin/sh\n{script}\n"));
        let mut command =
            scratch.command(&["run", "s.toml", "--sandbox", crate::support::any_sandbox()]);
        Ran::from(command.env("PATH", &path).output().unwrap()).exits(code);
    }
}

#[test]
fn a_scenario_as_windows_saves_it_gives_the_same_result() {
    let scratch = Scratch::new();
    scratch
        .write("mes règles/.keep", "")
        .copy("fixtures/cases/good-guard/plugin", "mes règles/gardé");
    let plugin = scratch.path("mes règles/gardé");
    let clean = format!(
        "plugin = {plugin:?}\n\n[[step]]\nbash = '''\ntouch été\ntouch \"l'hiver\"'''\nexpect = {{ file = [\"été\", \"l'hiver\"] }}\n"
    );
    scratch.write(
        "mes règles/à moi.toml",
        &format!("\u{feff}{}", clean.replace('\n', "\r\n")),
    );
    scratch
        .drive(&["run", "mes règles", "--out", "out"])
        .exits(0);
    assert!(
        !scratch
            .read("out/inputs.json")
            .contains(scratch.path("").to_str().unwrap())
    );
}

#[test]
fn a_bad_scenario_is_refused_before_any_sandbox_starts() {
    let scratch = Scratch::new();
    scratch.copy("fixtures/cases/good-guard/plugin", "p");
    for (text, said) in [
        (
            "plugin = \"p\"\n[[step]]\nbash = \"ls\"\nexpect = { alowed = true }",
            "did you mean `allowed`?",
        ),
        (
            "plugin = \"gone\"\n[[step]]\nbash = \"ls\"\nexpect = { allowed = true }",
            "s.toml:1:1",
        ),
        ("plugin = \"p\"\n[[step]]\nbash = \"ls\"", "no expectation"),
        (
            "plugin = \"p\"\n[[step]]\nbash = \"ls\"\nexpect = { not_ran = \"PreToolUs\" }",
            "did you mean `PreToolUse`?",
        ),
        (
            "plugin = \"p\"\n[[step]]\nprobe = \"x\"\nexpect = { build = \"absent\" }",
            "a probe fires only UserPromptSubmit",
        ),
        (
            "plugin = \"p\"\nenv = { HOME = \"/\" }\n[[step]]\nbash = \"ls\"\nexpect = { allowed = true }",
            "set by the harness",
        ),
    ] {
        let mut command = scratch.write("s.toml", text).command(&[
            "run",
            "s.toml",
            "--sandbox",
            "docker",
            "--out",
            "out",
        ]);
        Ran::from(
            command
                .env("DOCKER_HOST", "unix:///nowhere")
                .output()
                .unwrap(),
        )
        .exits(2)
        .says(said);
        assert!(!scratch.path("out").exists());
    }
}

#[test]
fn a_local_image_brings_its_own_files_and_hooks_are_still_recorded() {
    if !has_sandbox("docker") || !has_program("docker") {
        return;
    }
    let (scratch, image) = (
        Scratch::new(),
        format!("tenterhook-test-base:{}", std::process::id()),
    );
    let import = "tar ch /bin/sh /bin/cat $(ldd /bin/sh /bin/cat \"$1\" | grep -o '\\s/[^ ]*' | sort -u) $(dirname $(ldd /bin/sh | grep -o '/.*libc.so.6'))/{libdl.so.2,libpthread.so.0,librt.so.1} -C base opt | docker import - \"$0\"";
    scratch.write("base/opt/words", "from the base").plugin(
        "p",
        "1.0.0",
        &json!({ "SessionStart": on("", "cat /opt/words") }),
    );
    Ran::from(
        Command::new("bash")
            .args(["-ec", import, &image, crate::support::PROGRAM])
            .current_dir(scratch.path(""))
            .output()
            .unwrap(),
    )
    .exits(0);
    scratch.write(
        "s.toml",
        "plugin = \"p\"\n[[step]]\nprompt = \"hi\"\nexpect = { model_sees = \"from the base\" }",
    );
    let run = |image| {
        scratch.run(&[
            "run",
            "s.toml",
            "--sandbox",
            "docker",
            "--json",
            "--image",
            image,
        ])
    };
    let ran = run(&image);
    Command::new("docker")
        .args(["rmi", &image])
        .output()
        .unwrap();
    ran.exits(0).says("\"recorder\"");
    assert_ne!(run("tenterhook-test-base:absent").says("absent").code, 0);
}
