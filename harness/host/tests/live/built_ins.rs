//! The built-in scenarios on each client, and the receipts that they leave.

use std::process::Command;
use std::{env, fs, thread};

use serde_json::Value;

use super::machine::{BOTH_CLIENTS, Live, Sandbox, cache};
use crate::support::{Exit, PROGRAM, Ran, has_program, repository, ssh};

/// What `lifecycle` must show on one client.
struct Lifecycle {
    client: &'static str,
    observed: &'static str,
    processes: usize,
}

const CLAUDE_CODE: Lifecycle = Lifecycle {
    client: "claude-code",
    observed: "v1 v1 v2 v2 absent absent absent v2",
    processes: 3,
};

const CODEX: Lifecycle = Lifecycle {
    client: "codex",
    observed: "v1 v1 v1 refused v2 v2 absent absent absent v2",
    processes: 4,
};

const COPILOT: Lifecycle = Lifecycle {
    client: "copilot",
    observed: "v1 v1 v2 v2 absent absent v2",
    processes: 3,
};

fn clean_exits(journal: &str) -> usize {
    let mut exits = 0;
    for line in journal.lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        if row["kind"] == "exit" && row["code"] == 0 {
            exits += 1;
        }
    }
    exits
}

fn assert_names_no_local_path(live: &Live, receipt: &str) {
    for file in fs::read_dir(live.path(receipt)).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        for local in [live.root(), &repository(""), &cache()] {
            assert!(!text.contains(local.to_str().unwrap()), "{local:?}");
        }
    }
}

fn assert_lifecycle(expected: &Lifecycle, sandbox: Sandbox) {
    let Some(live) = Live::in_sandbox(sandbox) else {
        return;
    };
    let client = expected.client;
    let ran = live.drive(&format!("run lifecycle --client {client} --out 'reçu 1'"));
    let ran = ran.passes_cleanly();
    assert_eq!(ran.observed(), expected.observed);
    assert_eq!(ran.report().model_requests, 0);
    assert!(ran.report().control.unwrap().caught);
    let journal = live.read("reçu 1/journal.jsonl");
    assert_eq!(clean_exits(&journal), expected.processes);

    let replayed = Ran::of(live.command("replay 'reçu 1' --json").env_clear());
    assert_eq!(replayed.exits(Exit::Pass).observed(), expected.observed);
    assert_names_no_local_path(&live, "reçu 1");
}

#[test]
fn lifecycle_passes_on_claude_code_in_namespaces() {
    assert_lifecycle(&CLAUDE_CODE, Sandbox::Embedded);
}

#[test]
fn lifecycle_passes_on_claude_code_in_docker() {
    assert_lifecycle(&CLAUDE_CODE, Sandbox::Docker);
}

#[test]
fn lifecycle_passes_on_codex_in_namespaces() {
    assert_lifecycle(&CODEX, Sandbox::Embedded);
}

#[test]
fn lifecycle_passes_on_codex_in_docker() {
    assert_lifecycle(&CODEX, Sandbox::Docker);
}

/// Its other live tests are in namespaces.
#[test]
fn lifecycle_passes_on_copilot_in_docker() {
    assert_lifecycle(&COPILOT, Sandbox::Docker);
}

#[test]
fn the_other_built_ins_pass_on_both_clients() {
    let Some(live) = Live::new() else { return };
    let ran = live.drive(&format!(
        "run flag-lane marketplace activation {BOTH_CLIENTS}"
    ));
    let reports = ran.passes_cleanly().reports();
    assert_eq!(reports.len(), 6);
    assert!(reports.iter().all(|report| report.built_in));
}

#[test]
fn a_copy_of_a_built_in_runs_as_the_users_own() {
    let Some(live) = Live::new() else { return };
    live.copy("fixtures/builtin", "mine");
    let ran = live.drive("run mine/flag-lane.codex.toml --client codex");
    assert!(!ran.exits(Exit::Pass).report().built_in);
}

/// The stored receipts are all of older releases, so only this shows the controls on a new one.
#[test]
fn a_new_receipt_satisfies_ssh_keygen_sha256sum_and_the_controls() {
    let Some(live) = Live::new() else { return };
    if !has_program("ssh-keygen") {
        return;
    }
    ssh::make_keys(&live);
    let ran = live.drive("run flag-lane --client codex --sign ours --out receipt");
    ran.exits(Exit::Pass);
    assert!(ssh::verifies(&live));
    live.shell("cd receipt; sha256sum --strict -c SHA256SUMS");
    let gated = live.run("gate receipt --signers signers --json");
    let report = gated.exits(Exit::Pass).report();
    assert_eq!(report.signed_by.as_deref(), Some("ci"));
}

/// The library finds the cache by a variable, which only a new process can safely be given.
fn run_this_test_again_with_the_cache() {
    let mut again = Command::new(env::current_exe().unwrap());
    again.args(["--exact", thread::current().name().unwrap()]);
    let ran = Ran::of(again.env("TENTERHOOK_CACHE", cache()));
    ran.exits(Exit::Pass).names("1 passed");
}

#[test]
fn the_library_runs_a_scenario_and_replays_its_receipt() {
    let Some(live) = Live::new() else { return };
    if env::var_os("TENTERHOOK_CACHE").is_none() {
        return run_this_test_again_with_the_cache();
    }
    let run = tenterhook::Run::new("flag-lane", PROGRAM).client("codex");
    let reports = run.execute(live.path("out")).unwrap();
    assert_eq!(reports[0].verdict, tenterhook::Verdict::Pass);

    let replayed = tenterhook::replay(live.path("out"), None).unwrap();
    assert_eq!(replayed.probes, reports[0].probes);
    let error = tenterhook::replay(live.path("none"), None).unwrap_err();
    assert_eq!(error.kind(), tenterhook::ErrorKind::Input);
}
