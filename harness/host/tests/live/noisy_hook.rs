//! A hook's output stays text in a terminal, in every report, and under GitHub Actions.
//!
//! No stored receipt has such output, and only a live run knows where its plugin's files are.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::json;

use super::machine::Live;
use crate::support::plugin::{HOOK_SCRIPT, on};
use crate::support::{Exit, Ran, has_program};

/// Speaks to a browser, an XML parser, a Markdown table, a terminal and a CI runner, and crashes.
const NOISY_HOOK: &str = r#"#!/bin/sh
exec >&2
printf '</pre><img id=planted src=x><script>document.title="planted"</script> a|b ]]> '
printf '\033[2J\001\033]0;title\007\r\302\233 100%%\n'
printf '::error::planted\n  ::add-mask::planted\nand ##[error]planted\n'
exit 1
"#;

/// The expectation on the fifth line is missed.
const SCENARIO: &str = r#"plugin = "."

[[step]]
bash = "echo '<i id=planted>'"
expect = { denied = true }
"#;

/// A folder that holds the noisy plugin at this path, with the scenario as its `guard.toml`.
fn with_noisy_plugin(folder: &str) -> Option<Live> {
    let live = Live::new()?;
    live.write_plugin(folder, &json!({ "PreToolUse": on("Bash", HOOK_SCRIPT) }));
    live.write(&format!("{folder}/hook.sh"), NOISY_HOOK);
    live.write(&format!("{folder}/guard.toml"), SCENARIO);
    Some(live)
}

/// The document that Chromium builds from a file.
fn document_in_chromium(live: &Live, file: &str) -> String {
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-gpu",
        "--disable-quic",
        "--disable-sync",
        "--no-first-run",
        "--dump-dom",
    ]);
    // Chromium refuses to start as root with its sandbox on.
    if live.root().metadata().unwrap().uid() == 0 {
        chromium.arg("--no-sandbox");
    }
    chromium.arg(format!(
        "--user-data-dir={}",
        live.path("profile").display()
    ));
    chromium.arg(format!("file://{}", live.path(file).display()));
    Ran::of(&mut chromium).exits(Exit::Pass).stdout
}

#[test]
fn it_stays_text_in_every_report() {
    let Some(live) = with_noisy_plugin("plugin") else {
        return;
    };
    live.drive("run plugin/guard.toml --client codex --out out --junit run.xml")
        .exits(Exit::Fail);
    live.run("report out --html r.html --markdown r.md --junit r.xml")
        .exits(Exit::Fail);

    for file in ["run.xml", "r.xml", "r.md", "r.html"] {
        let text = live.read(file).replace('\n', " ");
        assert!(text.contains("u{1b}"), "{file} drops the escape character");
        assert!(!text.contains(char::is_control), "{file}");
        for tag in ["<img", "<script", "<i id"] {
            assert!(!text.contains(tag), "{file} holds {tag}");
        }
    }
    assert!(live.read("r.md").contains("a&#124;b"));
    let junit = live.junit("run.xml");
    assert_eq!(junit.failures, 1);
    let status = format!("{:?}", junit.test_suites[0].test_cases[0].status);
    assert!(status.contains("</pre><img id=planted src=x>"));

    if has_program("chromium") {
        let document = document_in_chromium(&live, "r.html");
        assert!(document.contains("<title>tenterhook: fail</title>"));
        assert!(document.contains("&lt;/pre&gt;&lt;img id=planted src=x&gt;&lt;script&gt;"));
        assert!(!document.contains("id=\"planted\""));
        assert!(!document.contains("<script"));
    }
}

#[test]
fn its_control_characters_never_reach_the_terminal() {
    let Some(live) = with_noisy_plugin("plugin") else {
        return;
    };
    for format in ["", "--json"] {
        let mut command =
            live.sandboxed(&format!("try plugin --bash true --client codex {format}"));
        let ran = Ran::of(command.env("CLICOLOR_FORCE", "1"));
        let output = ran.exits(Exit::Fail).names("0;title").output();
        for sequence in ["\u{1b}]", "\u{1b}[2J", "\u{7}", "\r", "\u{9b}"] {
            assert!(!output.contains(sequence), "{sequence:?} in {output:?}");
        }
    }
}

/// The workspace's subfolder in which Actions runs the program. Its name needs escaping.
const JOB_FOLDER: &str = "in, é";

fn run_under_actions(live: &Live, arguments: &str) -> Ran {
    let mut command = live.sandboxed(&format!("{arguments} --client codex"));
    command
        .current_dir(live.path(JOB_FOLDER))
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_WORKSPACE", live.root())
        .env("GITHUB_STEP_SUMMARY", live.path("summary.md"));
    Ran::of(&mut command).exits(Exit::Fail).names("planted")
}

/// Each line that the runner would obey, up to its title.
fn workflow_commands(ran: &Ran) -> Vec<String> {
    let output = ran.output();
    assert!(!output.contains("##["), "the runner obeys this anywhere");
    let mut commands = Vec::new();
    for line in output.lines().map(str::trim_start) {
        // `:::` begins a line of a source snippet.
        if line.starts_with("::") && !line.starts_with("::: ") {
            commands.push(line.split(",title=").next().unwrap().to_owned());
        }
    }
    commands
}

#[test]
fn under_actions_findings_are_annotations_and_nothing_else_is_a_command() {
    let Some(live) = with_noisy_plugin(&format!("{JOB_FOLDER}/plugin")) else {
        return;
    };
    let hooks = live.read(&format!("{JOB_FOLDER}/plugin/hooks/hooks.json"));
    let line = 1 + hooks.lines().position(|it| it.contains("hook.sh")).unwrap();
    let on_the_hook = format!("::error file=in%2C é/plugin/hooks/hooks.json,line={line}");
    let on_the_step = "::error file=in%2C é/plugin/guard.toml,line=5";

    let text = run_under_actions(&live, "run plugin/guard.toml").names("100%25%0A");
    assert_eq!(workflow_commands(&text), [on_the_step, &on_the_hook]);

    let json = run_under_actions(&live, "run plugin/guard.toml --json");
    assert_eq!(workflow_commands(&json), [on_the_step, &on_the_hook]);
    let evidence = json.report().findings.remove(0).evidence.unwrap();
    assert!(evidence.contains("##[error]planted"));

    let tried = run_under_actions(&live, "try plugin --bash true");
    assert_eq!(workflow_commands(&tried), [on_the_hook]);

    let summary = live.read("summary.md");
    assert_eq!(summary.matches("| guard | **fail** |").count(), 2);
}
