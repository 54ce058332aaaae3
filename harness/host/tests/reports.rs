//! JUnit, HTML, Markdown, GitHub Actions and `diff`.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::json;

use crate::support::{Ran, Scratch, any_sandbox, has_program, on};

/// What a hook might say, to a browser, an XML parser, a Markdown table, a terminal and a CI runner.
const NOISY_HOOK: &str = r#"#!/bin/sh
printf '</pre><img id=planted src=x><script>document.title="planted"</script> a|b ]]> \033[2J\001 100%%\n' >&2
printf '::error::planted\n  ::add-mask::planted\nand ##[error]planted\n' >&2
exit 1
"#;

/// A scenario, missed on its fifth line, whose hook crashes with all of that.
fn noisy(folder: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.plugin(
        folder,
        "1.0.0",
        &json!({ "PreToolUse": on("Bash", "\"${CLAUDE_PLUGIN_ROOT}/hook.sh\"") }),
    );
    scratch.write(&format!("{folder}/hook.sh"), NOISY_HOOK);
    let scenario = "plugin = \".\"\n\n[[step]]\nbash = \"echo '<i id=planted>'\"\nexpect = { denied = true }\n";
    scratch.write(&format!("{folder}/guard.toml"), scenario);
    scratch
}

fn with_receipt() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy("receipts/lifecycle-embedded", "receipt");
    scratch
}

fn junit(scratch: &Scratch, path: &str) -> quick_junit::Report {
    quick_junit::Report::deserialize_from_str(&scratch.read(path)).unwrap()
}

/// The document as Chromium has built it from this file.
fn in_chromium(scratch: &Scratch, file: &str) -> String {
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
        "--dump-dom",
    ]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
    ]);
    // Chromium refuses to start as root with its sandbox on.
    chromium.args((scratch.path("").metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    chromium.arg(format!(
        "--user-data-dir={}",
        scratch.path("profile").display()
    ));
    let ran = Ran::from(
        chromium
            .arg(format!("file://{}", scratch.path(file).display()))
            .output()
            .unwrap(),
    );
    ran.exits(0).stdout.clone()
}

#[test]
fn a_hooks_output_stays_text_in_every_report() {
    let scratch = noisy("plugin");
    scratch
        .drive(&[
            "run",
            "plugin/guard.toml",
            "--out",
            "out",
            "--junit",
            "run.xml",
        ])
        .exits(1);
    scratch
        .run(&[
            "report",
            "out",
            "--html",
            "r.html",
            "--markdown",
            "r.md",
            "--junit",
            "r.xml",
        ])
        .exits(1);

    for file in ["run.xml", "r.xml", "r.md", "r.html"] {
        let text = scratch.read(file);
        assert!(
            text.contains("u{1b}") && !text.contains(|c: char| c.is_control() && c != '\n'),
            "{file}"
        );
        assert!(
            !["<img", "<script", "<i id"]
                .iter()
                .any(|tag| text.contains(tag)),
            "{file}"
        );
    }
    let read = junit(&scratch, "run.xml");
    assert_eq!((read.tests, read.failures, read.errors), (1, 1, 0));
    assert!(
        format!("{:?}", read.test_suites[0].test_cases[0].status)
            .contains("</pre><img id=planted src=x>")
    );
    assert!(scratch.read("r.md").contains("a&#124;b"));

    if has_program("chromium") {
        let document = in_chromium(&scratch, "r.html");
        assert!(document.contains("<title>tenterhook: fail</title>"));
        assert!(document.contains("&lt;/pre&gt;&lt;img id=planted src=x&gt;&lt;script&gt;"));
        assert!(!document.contains("id=\"planted\"") && !document.contains("<script"));
    }
}

#[test]
fn under_actions_findings_are_annotations_and_nothing_else_is_a_command() {
    let scratch = noisy("in, é/plugin");
    scratch.write("summary.md", "an earlier step\n");
    let run = |arguments: &[&str]| {
        let mut command = scratch.command(
            &[
                arguments,
                &["--sandbox", any_sandbox(), "--client", "codex"],
            ]
            .concat(),
        );
        command
            .current_dir(scratch.path("in, é"))
            .env("GITHUB_ACTIONS", "true");
        command
            .env("GITHUB_WORKSPACE", scratch.path(""))
            .env("GITHUB_STEP_SUMMARY", scratch.path("summary.md"));
        let ran = Ran::from(command.output().unwrap());
        let all = format!("{}\n{}", ran.stdout, ran.stderr);
        assert!(all.contains("planted") && !all.contains("##["), "{all}");
        let commands = all
            .lines()
            .map(str::trim_start)
            .filter(|line| line.starts_with("::") && !line.starts_with("::: "));
        let heads: Vec<String> = commands
            .map(|line| line.split(",title=").next().unwrap().into())
            .collect();
        (ran, heads)
    };
    let hooks = scratch.read("in, é/plugin/hooks/hooks.json");
    let line = 1 + hooks
        .lines()
        .position(|line| line.contains("hook.sh"))
        .unwrap();
    let expected = [
        "::error file=in%2C é/plugin/guard.toml,line=5".to_owned(),
        format!("::error file=in%2C é/plugin/hooks/hooks.json,line={line}"),
    ];

    let (ran, commands) = run(&["run", "plugin/guard.toml"]);
    ran.exits(1).says("100%25%0A");
    assert_eq!(commands, expected);
    let (ran, commands) = run(&["run", "plugin/guard.toml", "--json"]);
    assert_eq!(commands, expected);
    assert!(
        ran.findings()[0]["evidence"]
            .as_str()
            .unwrap()
            .contains("##[error]planted")
    );
    assert!(
        run(&["try", "plugin", "--bash", "true"])
            .1
            .iter()
            .all(|command| command.contains("hooks.json"))
    );

    let summary = scratch.read("summary.md");
    assert!(summary.starts_with("an earlier step\n"));
    assert_eq!(
        summary.matches("| guard | **fail** |").count(),
        2,
        "{summary}"
    );
}

#[test]
fn the_page_has_every_claim_and_each_link_leads_somewhere_on_it() {
    let scratch = with_receipt();
    scratch
        .copy("receipts/lifecycle-codex", "codex")
        .copy("receipts/flag-lane", "cut");
    scratch.write(
        "cut/journal.jsonl",
        &scratch.read("cut/journal.jsonl")[..5000],
    );
    let ran = scratch.run(&["report", "receipt", "codex", "cut", "--html", "page.html"]);
    ran.exits(3).says("3 runs: 2 pass, 1 rejected");

    let page = scratch.read("page.html");
    let values = |attribute: &str| -> std::collections::BTreeSet<&str> {
        page.split(attribute)
            .skip(1)
            .map(|rest| rest.split('"').next().unwrap())
            .collect()
    };
    let (links, ids) = (values(" href=\""), values(" id=\""));
    assert!(
        ["#r0", "#r1", "#r2", "#r0-20"]
            .iter()
            .all(|link| links.contains(link))
    );
    assert_eq!(
        links
            .iter()
            .find(|link| !link.strip_prefix('#').is_some_and(|id| ids.contains(id))),
        None
    );
    assert!(!page.contains(" src=\"") && !page.contains("url("));
    let told = [
        "Timeline",
        "restarted-disabled",
        "no-model-use",
        "expect-build",
        "trust-honoured",
        "Isolation in force",
    ];
    for text in told.iter().chain(&[
        "Limits of the proof",
        "Not authenticated",
        "not a new run",
        "is cut short",
    ]) {
        assert!(page.contains(text), "{text}");
    }
    assert!(!page.contains("expect-denied"), "no step expects a refusal");
}

#[test]
fn a_check_on_two_clients_has_its_hook_lines_side_by_side_and_on_the_page() {
    let scratch = Scratch::new();
    scratch.write(
        "project/.codex/hooks.json",
        &json!({ "hooks": { "PreToolUse": on("Bash", "true") } }).to_string(),
    );
    scratch.write(
        "project/.claude/settings.json",
        &scratch.read("project/.codex/hooks.json"),
    );
    scratch
        .drive(&[
            "check",
            "project",
            "--client",
            "codex",
            "--client",
            "claude-code",
            "--out",
            "out",
        ])
        .exits(0);
    let ran = scratch.run(&["report", "out", "--html", "page.html"]);
    ran.exits(0)
        .says("PreToolUse Bash  ok: let the call through  ok: let the call through");
    assert_eq!(
        scratch
            .read("page.html")
            .matches("<code>PreToolUse Bash</code>")
            .count(),
        2
    );
}

#[test]
fn the_page_says_who_signed() {
    if !has_program("ssh-keygen") {
        return;
    }
    let scratch = with_receipt();
    let keygen = |arguments: &[&str]| {
        Ran::from(
            Command::new("ssh-keygen")
                .args(arguments)
                .current_dir(scratch.path(""))
                .output()
                .unwrap(),
        )
        .exits(0);
    };
    keygen(&["-t", "ed25519", "-N", "", "-f", "key"]);
    scratch.write("signers", &format!("ann {}", scratch.read("key.pub")));
    let report = [
        "report",
        "receipt",
        "--signers",
        "signers",
        "--html",
        "page.html",
    ];
    scratch.run(&report).exits(3);
    assert!(scratch.read("page.html").contains("Not authenticated"));
    keygen(&[
        "-Y",
        "sign",
        "-n",
        "tenterhook",
        "-f",
        "key",
        "receipt/SHA256SUMS",
    ]);
    scratch.run(&report).exits(0);
    assert!(
        scratch
            .read("page.html")
            .contains("Authenticated: signed by ann.")
    );
}

#[test]
fn a_report_replaces_only_an_earlier_one_of_its_kind() {
    let scratch = with_receipt();
    let report = |option: &str, path: &str| scratch.run(&["report", "receipt", option, path]);
    std::os::unix::fs::symlink("receipt", scratch.path("link")).unwrap();
    scratch.write("mine.txt", "my notes");
    for (option, path) in [("--html", "é 1"), ("--markdown", "é 2"), ("--junit", "é 3")] {
        report(option, path).exits(0);
        let first = scratch.read(path);
        scratch.write(path, &format!("\u{feff}{}", first.replace('\n', "\r\n")));
        report(option, path).exits(0);
        assert_eq!(scratch.read(path), first);

        report(option, "mine.txt").exits(2).says("is there already");
        report(option, "link/new").exits(2).says("inside a receipt");
        report(option, "receipt").exits(2).says("not a plain file");
        assert_eq!(
            report(option, "no/such")
                .exits(2)
                .says("cannot write no/such")
                .stdout,
            ""
        );
    }
    report("--html", "é 2").exits(2);
    scratch
        .run(&["report", "receipt", "--html", "one", "--markdown", "./one"])
        .exits(2)
        .says("two reports");
    assert_eq!(scratch.read("mine.txt"), "my notes");
    scratch.run(&["replay", "receipt"]).exits(0);
}

#[test]
fn a_bad_junit_path_stops_a_run_before_it_starts() {
    let scratch = Scratch::new();
    scratch
        .run(&["run", "lifecycle", "--out", "out", "--junit", "no/such.xml"])
        .exits(2);
    scratch
        .run(&[
            "run",
            "lifecycle",
            "--out",
            "out",
            "--junit",
            "out/junit.xml",
        ])
        .exits(2)
        .says("output folder");
    assert!(!scratch.path("out").exists());
}

#[test]
fn an_error_is_in_the_junit_file_and_no_earlier_pass_is_left_there() {
    let scratch = with_receipt();
    let counts = || {
        let read = junit(&scratch, "junit.xml");
        (read.tests, read.errors)
    };
    for command in ["replay", "gate"] {
        scratch
            .run(&[command, "receipt", "--junit", "junit.xml"])
            .exits(0);
        assert_eq!(counts(), (1, 0));
    }
    for command in [
        &["run", "absent.toml"][..],
        &["check", "absent"],
        &["try", "absent", "--bash", "true"],
    ] {
        scratch
            .run(&[command, &["--junit", "junit.xml"]].concat())
            .exits(2);
        assert_eq!(counts(), (1, 1));
    }
    let mut run = scratch.command(&[
        "run",
        "lifecycle",
        "flag-lane",
        "--sandbox",
        "docker",
        "--junit",
        "junit.xml",
    ]);
    run.env(
        "DOCKER_HOST",
        format!("unix://{}", scratch.path("no-engine").display()),
    );
    Ran::from(run.output().unwrap()).exits(4);
    assert_eq!(counts(), (2, 2));
}

#[test]
fn two_clients_are_set_side_by_side_and_many_passes_get_a_line_each() {
    let scratch = with_receipt();
    scratch.copy("receipts/lifecycle-codex", "codex");
    let ran = scratch.run(&["replay", "receipt", "codex"]);
    let lines: Vec<String> = ran
        .stdout
        .lines()
        .map(|line| Vec::from_iter(line.split_whitespace()).join(" "))
        .collect();
    for line in [
        "baseline v1 v1",
        "installed-again - refused",
        "lifecycle pass pass",
        "2 runs: 2 pass",
    ] {
        assert!(lines.contains(&line.to_owned()), "{line}\n{}", ran.stdout);
    }
    let many = scratch.run(&[&["report"][..], &["receipt"; 8]].concat());
    assert!(
        !many
            .exits(0)
            .says("8 runs: 8 pass")
            .stdout
            .contains("baseline")
    );
}

#[test]
fn diff_shows_behaviour_and_nothing_else() {
    let scratch = Scratch::new();
    let plugin = |last: &str| {
        let hooks = ["echo $$", "date +%N >&2", last]
            .map(|command| json!({ "type": "command", "command": command }));
        scratch.plugin(
            "plugin",
            "1.0.0",
            &json!({ "PreToolUse": [{ "hooks": hooks }] }),
        );
    };
    plugin("sh \"${CLAUDE_PLUGIN_ROOT}/guard.sh\"");
    scratch.write(
        "s.toml",
        "plugin = \"plugin\"\n[[step]]\nbash = \"true\"\nexpect = { allowed = true }\n",
    );
    for (out, guard, code) in [
        ("one", "exit 0", 0),
        ("two", "exit 0", 0),
        ("three", "echo no >&2; exit 2", 1),
    ] {
        scratch
            .write("plugin/guard.sh", guard)
            .drive(&["run", "s.toml", "--out", out])
            .exits(code);
    }
    scratch
        .run(&["diff", "one", "two"])
        .exits(0)
        .says("No difference");
    scratch
        .run(&["diff", "one", "three"])
        .exits(1)
        .says("+ exit 2, refused the call");
    let told = &scratch.run(&["diff", "one", "three", "--json"]).reports()[0];
    assert_eq!(
        told["differences"][0],
        json!({ "what": "verdict", "old": "pass", "new": "fail" })
    );
    assert!(
        told["same"] == false
            && told
                .to_string()
                .contains("finding expect-allowed at bash true")
    );

    scratch
        .run(&["diff", "one", "."])
        .exits(2)
        .says("holds 3 receipts");
    scratch.write("two/journal.jsonl", "");
    scratch
        .run(&["diff", "one", "two"])
        .exits(3)
        .says("two is rejected");
}
