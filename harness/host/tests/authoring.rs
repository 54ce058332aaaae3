//! `try` and `init`, and how output behaves in a terminal or a pipe.

use std::process::Stdio;

use serde_json::json;

use crate::support::{Ran, Scratch, any_sandbox, on, repository};

#[test]
fn try_shows_what_each_hook_got_said_and_caused() {
    let scratch = Scratch::new();
    scratch.copy("fixtures/cases/good-guard/plugin", "p");
    for client in ["claude-code", "codex"] {
        let ran = scratch.run(&[
            "try",
            "p",
            "--bash",
            "touch forbidden",
            "--client",
            client,
            "--sandbox",
            any_sandbox(),
        ]);
        ran.exits(0)
            .says("\"command\":\"touch forbidden\"")
            .says("stderr forbidden command")
            .says("caused refused the call");
    }
}

#[test]
fn a_hooks_control_characters_never_reach_the_terminal() {
    let scratch = Scratch::new();
    scratch.plugin(
        "p",
        "1.0.0",
        &json!({ "UserPromptSubmit": on("", "printf '\\033]0;title\\007\\r\\302\\233' | tee /dev/stderr; exit 1") }),
    );
    for format in [&[][..], &["--json"]] {
        let mut command = scratch.command(
            &[
                &["try", "p", "--prompt", "hi", "--sandbox", any_sandbox()],
                format,
            ]
            .concat(),
        );
        let ran = Ran::from(command.env("CLICOLOR_FORCE", "1").output().unwrap());
        let shown = format!("{}{}", ran.exits(1).says("title").stdout, ran.stderr);
        assert!(
            !shown.contains("\u{1b}]") && !shown.contains(['\u{7}', '\r', '\u{9b}']),
            "{shown:?}"
        );
    }
}

#[test]
fn init_writes_a_scenario_that_passes_until_the_hook_is_broken() {
    for (case, breakages) in [
        ("good-guard", ["#!/bin/sh\nexit 1\n", "not executable"]),
        ("good-context", ["#!/bin/sh\n", "#!/bin/sh\nexit 1\n"]),
    ] {
        let scratch = Scratch::new();
        scratch
            .copy(&format!("fixtures/cases/{case}/plugin"), "p")
            .run(&["init", "p", "--sandbox", any_sandbox()])
            .exits(0);
        let written = scratch.read("p/tenterhook.toml");
        scratch.drive(&["run", "p/tenterhook.toml"]).exits(0);
        for broken in breakages {
            scratch
                .write("p/hook.sh", broken)
                .drive(&["run", "p"])
                .exits(1);
        }
        scratch
            .run(&["init", "p"])
            .exits(2)
            .says("is there already");
        assert_eq!(scratch.read("p/tenterhook.toml"), written);
    }
}

#[test]
fn init_keeps_a_command_that_the_guard_refuses_and_writes_nothing_for_a_broken_one() {
    let scratch = Scratch::new();
    scratch.plugin(
        "p",
        "1.0.0",
        &json!({ "PreToolUse": on("Bash", "grep -q 'reset --hard' || exit 0; echo no >&2; exit 2") }),
    );
    scratch
        .run(&["init", "p", "--sandbox", any_sandbox()])
        .exits(0)
        .says("bash = \"git reset --hard\"\nexpect = { denied = true }");
    scratch
        .copy("fixtures/cases/not-executable/plugin", "broken")
        .run(&["init", "broken", "--sandbox", any_sandbox()])
        .exits(1)
        .says("not executable");
    assert!(!scratch.path("broken/tenterhook.toml").exists());
}

#[test]
fn colour_follows_the_stream_and_no_color() {
    let (scratch, receipt) = (Scratch::new(), repository("receipts/lifecycle-embedded"));
    let replay = || scratch.command(&["replay", receipt.to_str().unwrap()]);
    let is_coloured =
        |command: &mut std::process::Command| command.output().unwrap().stdout.contains(&0x1b);
    assert!(
        !is_coloured(&mut replay())
            && is_coloured(replay().env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1"))
    );
    assert!(!is_coloured(
        replay().env("CLICOLOR_FORCE", "1").env("NO_COLOR", "1")
    ));
}

#[test]
fn a_closed_pipe_keeps_the_verdict_and_a_full_disk_is_an_error() {
    let (scratch, receipt) = (Scratch::new(), repository("receipts/lifecycle-embedded"));
    let replay_to = |stdout: Stdio| {
        Ran::from(
            scratch
                .command(&["replay", receipt.to_str().unwrap()])
                .stdout(stdout)
                .output()
                .unwrap(),
        )
    };
    let (_, closed) = std::io::pipe().unwrap();
    assert_eq!(replay_to(closed.into()).exits(0).stderr, "");
    replay_to(std::fs::File::create("/dev/full").unwrap().into())
        .exits(4)
        .says("free some space");
}
