//! The built-in experiments on the real clients, and how a run ends when the machine or the user gets in its way.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Ran, Scratch, any_sandbox, has_sandbox};

fn rows(scratch: &Scratch, receipt: &str, kind: &str) -> Vec<Value> {
    let journal =
        fs::read_to_string(scratch.path(&format!("{receipt}/journal.jsonl"))).unwrap_or_default();
    journal
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|row| row["kind"] == kind)
        .collect()
}

fn lifecycle(client: &str, sandbox: &str, observed: &str, processes: usize) {
    if !has_sandbox(sandbox) {
        return;
    }
    let scratch = Scratch::new();
    let ran = scratch.run(&[
        "run",
        "lifecycle",
        "--client",
        client,
        "--sandbox",
        sandbox,
        "--out",
        "reçu 1",
        "--json",
    ]);
    assert_eq!(
        (ran.exits(0).observed().as_str(), ran.findings()),
        (observed, vec![])
    );
    let report = &ran.reports()[0];
    assert_eq!(
        (&report["model_requests"], &report["control"]["caught"]),
        (&0.into(), &true.into())
    );
    assert_eq!(
        rows(&scratch, "reçu 1", "exit")
            .iter()
            .filter(|row| row["code"] == 0)
            .count(),
        processes
    );

    let replayed: Ran = scratch
        .command(&["replay", "reçu 1", "--json"])
        .env_clear()
        .output()
        .unwrap()
        .into();
    assert_eq!(replayed.exits(0).observed(), observed);
    for file in fs::read_dir(scratch.path("reçu 1")).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        for local in [
            scratch.path(""),
            crate::support::repository(""),
            crate::support::cache(),
        ] {
            assert!(
                !text.contains(local.to_str().unwrap()),
                "the receipt holds {local:?}"
            );
        }
    }
}

const CLAUDE_CODE: &str = "v1 v1 v2 v2 absent absent absent v2";
const CODEX: &str = "v1 v1 v1 refused v2 v2 absent absent absent v2";

#[test]
fn claude_code_gives_its_eight_observations_in_namespaces() {
    lifecycle("claude-code", "embedded", CLAUDE_CODE, 3);
}

#[test]
fn claude_code_gives_its_eight_observations_in_docker() {
    lifecycle("claude-code", "docker", CLAUDE_CODE, 3);
}

#[test]
fn codex_gives_its_ten_observations_in_namespaces() {
    lifecycle("codex", "embedded", CODEX, 4);
}

#[test]
fn codex_gives_its_ten_observations_in_docker() {
    lifecycle("codex", "docker", CODEX, 4);
}

#[test]
fn the_other_built_ins_pass_on_both_clients() {
    let ran = Scratch::new().drive(&[
        "run",
        "flag-lane",
        "marketplace",
        "activation",
        "--client",
        "claude-code",
        "--client",
        "codex",
    ]);
    assert_eq!((ran.exits(0).reports().len(), ran.findings()), (6, vec![]));
    assert!(
        ran.reports()
            .iter()
            .all(|report| report["built_in"] == true)
    );
}

#[test]
fn a_copy_of_a_built_in_runs_as_the_users_own() {
    let ran = Scratch::new()
        .copy("fixtures/builtin", "mine")
        .drive(&["run", "mine/flag-lane.toml"]);
    assert_eq!(ran.exits(0).reports()[0]["built_in"], false);
}

#[test]
fn the_library_runs_a_scenario_and_replays_its_receipt() {
    let scratch = Scratch::new();
    // The library finds the cache by the environment, which only a process of its own may be given.
    if std::env::var_os("TENTERHOOK_CACHE").is_none() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again
            .args(["--exact", std::thread::current().name().unwrap()])
            .env("TENTERHOOK_CACHE", crate::support::cache());
        Ran::from(again.output().unwrap()).exits(0).says("1 passed");
        return;
    }
    let reports = tenterhook::Run::new("flag-lane", crate::support::PROGRAM)
        .execute(scratch.path("out"))
        .unwrap();
    let replayed = tenterhook::replay(scratch.path("out"), None).unwrap();
    assert_eq!(
        (reports[0].verdict, &reports[0].probes),
        (tenterhook::Verdict::Pass, &replayed.probes)
    );
    assert_eq!(
        tenterhook::replay(scratch.path("none"), None)
            .unwrap_err()
            .kind(),
        tenterhook::ErrorKind::Input
    );
}

#[test]
fn an_output_folder_in_use_is_left_alone() {
    let scratch = Scratch::new();
    scratch
        .write("out/report.json", "mine")
        .run(&["run", "lifecycle", "--out", "out"])
        .exits(2)
        .says("not empty");
    assert_eq!(
        (
            scratch.read("out/report.json").as_str(),
            fs::read_dir(scratch.path("out")).unwrap().count()
        ),
        ("mine", 1)
    );
}

#[test]
fn a_wrong_archive_is_bad_input_and_leaves_the_folder_free() {
    let scratch = Scratch::new();
    scratch.write("client.tgz", "not it");
    scratch
        .run(&[
            "run",
            "lifecycle",
            "--archive",
            "client.tgz",
            "--out",
            "out",
            "--sandbox",
            any_sandbox(),
        ])
        .exits(2)
        .says("client.tgz");
    assert!(!scratch.path("out").exists());
}

#[test]
fn a_machine_that_cannot_run_it_is_told_why() {
    let scratch = Scratch::new();
    let mut no_npm = scratch.command(&["run", "lifecycle", "--sandbox", any_sandbox()]);
    Ran::from(
        no_npm
            .env("PATH", "/nowhere")
            .env("TENTERHOOK_CACHE", scratch.path("cache"))
            .output()
            .unwrap(),
    )
    .exits(4)
    .says("npm");
    for command in [&["run", "lifecycle"][..], &["doctor"]] {
        let mut no_engine = scratch.command(&[command, &["--sandbox", "docker"]].concat());
        no_engine.env(
            "DOCKER_HOST",
            format!("unix://{}", scratch.path("none.sock").display()),
        );
        Ran::from(no_engine.output().unwrap())
            .exits(4)
            .says("engine");
    }
}

const ENDLESS: &str =
    "plugin = \"p\"\n[[step]]\nbash = \"sleep 86399\"\nexpect = { allowed = true }\n";

fn sleepers(seconds: &str) -> usize {
    let lines = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| fs::read(entry.path().join("cmdline")).ok());
    lines
        .filter(|line| *line == format!("sleep\0{seconds}\0").as_bytes())
        .count()
}

/// The number of seconds marks this test's own process among the machine's.
fn stopped_by(signal: &str, sandbox: &str, seconds: &str) {
    if !has_sandbox(sandbox) {
        return;
    }
    let scratch = Scratch::new();
    scratch
        .copy("fixtures/cases/good-guard/plugin", "p")
        .write("s.toml", &ENDLESS.replace("86399", seconds));
    let mut command = scratch.command(&["run", "s.toml", "--sandbox", sandbox, "--out", "out"]);
    let child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let since = Instant::now();
    while sleepers(seconds) == 0 && since.elapsed() < Duration::from_secs(300) {
        std::thread::sleep(Duration::from_millis(50));
    }
    assert_eq!(sleepers(seconds), 1);
    assert!(
        Command::new("kill")
            .args([signal, &child.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    Ran::from(child.wait_with_output().unwrap())
        .exits(130)
        .says("interrupted");
    assert_eq!(sleepers(seconds), 0);
    assert!(!rows(&scratch, "out", "hook_end").is_empty());
    assert!(
        scratch
            .run(&["replay", "out", "--json"])
            .exits(3)
            .rules()
            .contains(&"run-finished".into())
    );
}

#[test]
fn ctrl_c_keeps_what_was_seen_and_leaves_no_process() {
    stopped_by("-INT", "embedded", "86301");
}

#[test]
fn sigterm_keeps_what_was_seen_and_leaves_no_container() {
    stopped_by("-TERM", "docker", "86302");
}

#[test]
fn a_run_past_its_deadline_is_rejected_as_incomplete() {
    let scratch = Scratch::new();
    scratch
        .copy("fixtures/cases/good-guard/plugin", "p")
        .write("s.toml", ENDLESS);
    scratch
        .drive(&["run", "s.toml", "--deadline", "2"])
        .exits(3)
        .says("deadline");
    assert_eq!(sleepers("86399"), 0);
}
