//! Real clients across versions and machines: the matrix, `bisect`, pins, the cache, shards and a remote engine.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, able, any_sandbox, cache};

/// "scenario version verdict" for each run.
fn cells(ran: &Ran) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let reports = ran
        .reports()
        .into_iter()
        .filter(|report| report["verdict"].is_string());
    reports
        .map(|it| {
            [&it["scenario"], &it["client"]["version"], &it["verdict"]]
                .map(text)
                .join(" ")
        })
        .collect()
}

#[test]
fn an_unknown_event_breaks_a_plugin_on_an_older_client_only() {
    let scratch = Scratch::new();
    scratch.copy("fixtures/cases/unknown-event", "unknown-event");
    let clients = [
        "--client",
        "claude-code@2.1.202",
        "--client",
        "claude-code@2.1.296",
    ];
    let ran = scratch.drive(&[&["run", "unknown-event", "--out", "out"][..], &clients].concat());
    assert_eq!(
        cells(ran.exits(1)),
        ["unknown-event 2.1.202 fail", "unknown-event 2.1.296 pass"]
    );

    scratch
        .run(&["report", "out", "--markdown", "grid.md"])
        .exits(1)
        .says("2 runs: 1 pass, 1 fail");
    let grid =
        "| claude-code | 2.1.202 | 2.1.296 |\n|---|---|---|\n| unknown-event | **fail** | pass |\n";
    assert!(scratch.read("grid.md").contains(grid));
}

#[test]
fn bisect_confirms_the_release_that_lets_an_inline_plugin_be_disabled() {
    let scratch = Scratch::new();
    let ran = scratch.drive(&[
        "bisect",
        "lifecycle",
        "--old",
        "claude-code@2.1.143",
        "--new",
        "claude-code@2.1.144",
    ]);
    let (old, new) = ("lifecycle 2.1.143 fail", "lifecycle 2.1.144 pass");
    assert_eq!(cells(ran.exits(0)), [old, old, new, new]);
    let reports = ran.reports();
    assert_eq!(
        reports[4],
        json!({ "last_old": "2.1.143", "first_new": "2.1.144" })
    );

    let kept = [0, 2].map(|run| reports[run]["receipt"].as_str().unwrap());
    let told = scratch
        .run(&["diff", kept[0], kept[1], "--json"])
        .exits(1)
        .reports()
        .remove(0);
    let disabled = json!({ "what": "probe restarted-disabled", "old": "v2", "new": "absent" });
    assert!(
        told["differences"].as_array().unwrap().contains(&disabled),
        "{told:#}"
    );
}

#[test]
fn bisect_refuses_ends_that_make_no_range() {
    let scratch = Scratch::new();
    let bisect = |old, new| scratch.run(&["bisect", "lifecycle", "--old", old, "--new", new]);
    bisect("claude-code@2.1.202", "claude-code@2.1.143")
        .exits(2)
        .says("not before");
    bisect("claude-code@2.1.202", "claude-code@2.1.202")
        .exits(2)
        .says("not before");
    bisect("claude-code@2.1.202", "codex")
        .exits(2)
        .says("different clients");
}

#[test]
fn locked_takes_a_version_once_it_is_pinned() {
    let scratch = Scratch::new();
    let run = || {
        scratch.drive(&[
            "run",
            "lifecycle",
            "--client",
            "claude-code@2.1.202",
            "--locked",
        ])
    };
    run().exits(2).says("tenterhook pin claude-code@2.1.202");
    scratch.run(&["pin", "claude-code@2.1.202"]).exits(0);
    assert!(!run().exits(0).stdout.contains("pinned on first use"));
}

#[test]
fn pruning_keeps_the_clients_that_a_pin_names() {
    let scratch = Scratch::new();
    scratch
        .run(&["pin", "claude-code@2.1.202", "--pins", "pins"])
        .exits(0);
    let mut entries = cache()
        .join("clients")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let client = entries
        .find(|path| path.to_string_lossy().contains("claude-code-2.1.202-"))
        .unwrap();
    std::fs::create_dir_all(scratch.path("cache/clients")).unwrap();
    assert!(
        Command::new("cp")
            .arg("-R")
            .arg(client)
            .arg(scratch.path("cache/clients"))
            .status()
            .unwrap()
            .success()
    );

    let listed = |arguments: &[&str]| {
        let mut command = scratch.command(&[&["cache", "--json"], arguments].concat());
        // With an engine, `prune` would remove the images that other tests are using.
        command.env(
            "DOCKER_HOST",
            format!("unix://{}", scratch.path("no-engine").display()),
        );
        Ran::from(
            command
                .env("TENTERHOOK_CACHE", scratch.path("cache"))
                .output()
                .unwrap(),
        )
        .exits(0)
        .reports()
    };
    let before = listed(&[]);
    assert!(
        before.len() == 1 && before[0]["name"].as_str().unwrap().contains("2.1.202"),
        "{before:?}"
    );
    assert!(listed(&["prune", "--pins", "pins"]).is_empty());
    assert_eq!(listed(&["list"]), before);
    assert_eq!(listed(&["prune"]), before);
    assert!(listed(&[]).is_empty());
}

#[test]
fn report_merges_shards_and_tells_a_missing_cell_from_an_unsupported_one() {
    let scratch = Scratch::new();
    scratch.copy("fixtures/cases/good-context/plugin", "plugin");
    let scenario = |event| {
        format!(
            "plugin = \"plugin\"\n[[step]]\nprompt = \"hi\"\nexpect = {{ not_ran = \"{event}\" }}\n"
        )
    };
    scratch
        .write("a.toml", &scenario("Stop"))
        .write("b.toml", &scenario("Stop"))
        .write("c.toml", &scenario("Stop"));
    scratch.write("d.toml", &scenario("PostToolBatch"));
    let shard = |part: &str, out: &str, order: [&str; 4]| {
        scratch.drive(
            &[
                &["run", "--client", "codex", "--shard", part, "--out", out][..],
                &order,
            ]
            .concat(),
        )
    };
    let first = shard("1/2", "one", ["a.toml", "b.toml", "c.toml", "d.toml"]);
    let second = shard("2/2", "two", ["d.toml", "c.toml", "b.toml", "a.toml"]);
    let whole = [cells(first.exits(0)), cells(second.exits(4))].concat();
    assert_eq!(
        whole,
        [
            "a 0.177.3 pass",
            "b 0.177.3 pass",
            "c 0.177.3 pass",
            "d 0.177.3 unsupported"
        ]
    );
    assert_eq!(
        cells(scratch.run(&["report", "one", "two", "--json"]).exits(4)),
        whole
    );

    let ran = scratch.run(&["report", "one", "one", "--html", "page.html"]);
    ran.says("the receipt of c on codex@0.177.3 is missing")
        .says("1 unsupported, 1 missing");
    assert!(
        scratch
            .read("page.html")
            .contains("<span class=\"chip missing\">missing</span>")
    );
}

#[test]
fn a_lost_shard_is_incomplete_evidence() {
    let scratch = Scratch::new();
    scratch.copy("fixtures/cases/good-guard", "guard");
    let shard = |part, out| {
        scratch.drive(&[
            "run", "guard", "--client", "codex", "--shard", part, "--out", out,
        ])
    };
    shard("1/2", "shards/one").exits(0);
    let ran = scratch.run(&["report", "shards", "--json"]);
    assert_eq!(ran.exits(3).reports()[2]["receipt"], Value::Null);
    ran.says("the receipt of guard [spaces] on codex@0.177.3 is missing");
    scratch
        .run(&["report", "shards/one/guard.codex@0.177.3"])
        .exits(0)
        .says("one of 3");
    shard("2/2", "shards/two").exits(0);
    assert_eq!(
        scratch
            .run(&["report", "shards", "--json"])
            .exits(0)
            .reports()
            .len(),
        3
    );
}

#[test]
fn a_remote_engine_gives_the_same_behaviour_as_a_local_sandbox() {
    let host = std::env::var("TENTERHOOK_TEST_TCP_HOST").unwrap_or_default();
    if !able(
        host.starts_with("tcp://127.0.0.1:"),
        "a Docker engine in TENTERHOOK_TEST_TCP_HOST",
    ) {
        return;
    }
    let scratch = Scratch::new();
    let mut remote =
        scratch.command(&["run", "lifecycle", "--sandbox", "docker", "--out", "remote"]);
    Ran::from(remote.env("DOCKER_HOST", &host).output().unwrap())
        .exits(0)
        .says("docker sandbox");
    scratch
        .run(&[
            "run",
            "lifecycle",
            "--sandbox",
            any_sandbox(),
            "--out",
            "local",
        ])
        .exits(0);
    scratch.run(&["diff", "local", "remote"]).exits(0);
}
