//! Getting a client: other versions, `bisect`, pins, archives and the cache.

use std::fs;

use serde_json::{Value, json};

use super::machine::{Live, cache};
use crate::support::{Exit, Ran, Report, Verdict};

/// A version with no built-in pin, which drops a plugin that names an event it does not know.
const OLD_CLIENT: &str = "claude-code@2.1.202";

/// Writes the old client's pin to the folder `pins`, and leaves the client in the shared cache.
fn pin_old_client(live: &Live) {
    let mut command = live.with_clients(&format!("pin {OLD_CLIENT} --pins pins"));
    Ran::of(&mut command).exits(Exit::Pass);
}

#[test]
fn locked_runs_an_old_client_only_once_it_is_pinned() {
    let Some(live) = Live::new() else { return };
    live.copy("fixtures/cases/unknown-event", "case");
    let command =
        format!("run case --client {OLD_CLIENT} --client claude-code --locked --pins pins");
    let remedy = format!("tenterhook pin {OLD_CLIENT}");
    live.drive(&command).exits(Exit::BadInput).names(&remedy);

    pin_old_client(&live);
    let ran = live.drive(&command).exits(Exit::Fail);
    assert_eq!(ran.verdicts(), [Verdict::Fail, Verdict::Pass]);
    let old = ran.reports().remove(0);
    assert_eq!(old.client.version, "2.1.202");
    assert!(old.rules().contains(&"plugin-loaded"));
    let inputs = live.read(&format!("{}/inputs.json", old.receipt.unwrap()));
    let inputs: Value = serde_json::from_str(&inputs).unwrap();
    assert_eq!(inputs["pinned"], "file");
}

#[test]
fn bisect_confirms_the_release_that_lets_an_inline_plugin_be_disabled() {
    let Some(live) = Live::new() else { return };
    let ran = live.drive("bisect lifecycle --old claude-code@2.1.143 --new claude-code@2.1.144");
    let stdout = ran.exits(Exit::Pass).stdout;
    let mut lines: Vec<&str> = stdout.lines().collect();

    let conclusion: Value = serde_json::from_str(lines.pop().unwrap()).unwrap();
    let expected = json!({ "last_old": "2.1.143", "first_new": "2.1.144" });
    assert_eq!(conclusion, expected);

    let mut runs = Vec::new();
    for line in lines {
        let report: Report = serde_json::from_str(line).unwrap();
        assert!(live.path(&report.receipt.unwrap()).is_dir());
        runs.push(format!("{} {:?}", report.client.version, report.verdict));
    }
    let each_end_twice = [
        "2.1.143 Fail",
        "2.1.143 Fail",
        "2.1.144 Pass",
        "2.1.144 Pass",
    ];
    assert_eq!(runs, each_end_twice);
}

/// Copies the old client from the shared cache to the test's own, which it may prune.
fn copy_old_client_to_own_cache(live: &Live) {
    for entry in fs::read_dir(cache().join("clients")).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().into_string().unwrap();
        if name.starts_with("claude-code-2.1.202-") {
            let path = entry.path();
            live.copy(path.to_str().unwrap(), &format!("cache/clients/{name}"));
        }
    }
}

/// The names that `cache` prints. It has no engine, so `prune` spares the other tests' images.
fn cache_entries(live: &Live, arguments: &str) -> Vec<String> {
    let ran = live.run(&format!("cache --json {arguments}"));
    let mut names = Vec::new();
    for line in ran.exits(Exit::Pass).stdout.lines() {
        let entry: Value = serde_json::from_str(line).unwrap();
        names.push(entry["name"].as_str().unwrap().to_owned());
    }
    names
}

#[test]
fn pruning_keeps_the_clients_that_a_pin_names() {
    let Some(live) = Live::new() else { return };
    pin_old_client(&live);
    copy_old_client_to_own_cache(&live);
    let cached = cache_entries(&live, "");
    assert_eq!(cached.len(), 1);
    assert!(cached[0].contains("2.1.202"), "{cached:?}");

    assert!(cache_entries(&live, "prune --pins pins").is_empty());
    assert_eq!(cache_entries(&live, "list"), cached);
    assert_eq!(cache_entries(&live, "prune"), cached);
    assert!(cache_entries(&live, "").is_empty());
}

/// Runs `lifecycle` from an archive that is no client's. The cache is empty, since a cached
/// client would be used in place of the archive.
fn run_from_wrong_archive(live: &Live, options: &str) -> Ran {
    live.write("wrong.tgz", "not the pinned archive");
    let mut command = live.sandboxed(&format!("run lifecycle --archive wrong.tgz {options}"));
    Ran::of(command.env("TENTERHOOK_CACHE", live.path("cache")))
}

#[test]
fn a_wrong_archive_is_bad_input_and_leaves_the_output_folder_free() {
    let Some(live) = Live::new() else { return };
    let ran = run_from_wrong_archive(&live, "--out out");
    ran.exits(Exit::BadInput).names("wrong.tgz");
    assert!(!live.path("out").exists());
}

/// The pin is read before the archive, so the size in the error shows that it was understood.
#[test]
#[cfg(target_arch = "x86_64")]
fn a_pin_file_of_release_0_1_0_is_still_read() {
    let Some(live) = Live::new() else { return };
    live.copy("fixtures/format-1/released", "pins");
    let options = format!("--client {OLD_CLIENT} --locked --pins pins");
    let ran = run_from_wrong_archive(&live, &options);
    ran.exits(Exit::BadInput).names("80500253");
}

#[test]
fn a_machine_without_npm_or_pip_cannot_fetch_a_client() {
    let Some(live) = Live::new() else { return };
    let mut command = live.sandboxed("run lifecycle");
    command.env("TENTERHOOK_CACHE", live.path("cache"));
    let ran = Ran::of(command.env("PATH", "/nowhere").env_remove("UV"));
    ran.exits(Exit::CannotRun).names("install Node.js with npm");
}
