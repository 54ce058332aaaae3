//! The user's own npm: each major release of it, none at all, one that hangs, and a registry that
//! is down.

use std::net::TcpListener;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use super::machine::Live;
use super::registry::{Registry, live_with_runtimes, packages_in};
use crate::support::plugin::always;
use crate::support::{Exit, Ran, has_program};

/// Puts a script named `npm` first on the command's `PATH`.
fn with_npm<'a>(live: &Live, script: &str, command: &'a mut Command) -> &'a mut Command {
    live.write("bin/npm", &format!("#!/bin/sh\n{script}\n"));
    let path = env::var("PATH").unwrap();
    command.env("PATH", format!("{}:{path}", live.path("bin").display()))
}

/// A run whose hook names these packages, and works without them.
fn run_naming(live: &Live, packages: &str) -> Command {
    let hook = always(&format!("echo said || npm install {packages}"));
    live.write_plugin("plugin", &json!({ "UserPromptSubmit": hook }));
    let step = "[[step]]\nprompt = 'hi'\nexpect.model_sees = 'said'";
    live.write("s.toml", &format!("plugin = 'plugin'\n{step}"));
    live.sandboxed("run s.toml --client codex --out out")
}

fn pins_a_tag_and_fetches_packages(release: &str) {
    let Some(live) = live_with_runtimes() else {
        return;
    };
    if !has_program(release) {
        return;
    }
    let script = format!("exec {release} \"$@\"");
    let registry = Registry::new();
    for name in ["", "-linux-x64", "-linux-arm64"] {
        let name = format!("@anthropic-ai/claude-code{name}");
        for (version, tag) in [("9.0.0", "stable"), ("9.1.0", "latest")] {
            let manifest = json!({ "name": name, "version": version });
            registry.publish_npm(&manifest, tag, &[("claude", "made up")]);
        }
    }
    let mut command = live.with_clients("pin claude-code@stable --json");
    command.env("TENTERHOOK_CACHE", live.path("cache"));
    let ran = Ran::of(registry.serve(with_npm(&live, &script, &mut command)));
    let pinned: Value = serde_json::from_str(&ran.exits(Exit::Pass).stdout).unwrap();
    assert_eq!(pinned["pin"]["version"], "9.0.0");

    let manifest = json!({ "name": "@s/~a", "version": "1.0.0" });
    registry.publish_npm(&manifest, "latest", &[]);
    let mut command = run_naming(&live, &registry.named("@s/~a @s/~a@2 @s/~gone"));
    Ran::of(registry.serve(with_npm(&live, &script, &mut command))).exits(Exit::Pass);
    assert_eq!(
        packages_in(&live, "out", &registry),
        [
            "@s/~a 1.0.0",
            "@s/~a 2 not-published",
            "@s/~gone not-published"
        ]
    );
}

#[test]
fn npm_10_pins_a_tag_and_fetches_packages() {
    pins_a_tag_and_fetches_packages("npm-10");
}

#[test]
fn npm_11_pins_a_tag_and_fetches_packages() {
    pins_a_tag_and_fetches_packages("npm-11");
}

#[test]
fn npm_12_pins_a_tag_and_fetches_packages() {
    pins_a_tag_and_fetches_packages("npm-12");
}

#[test]
fn without_npm_a_pinned_one_is_fetched_through_pip_once() {
    let Some(live) = Live::new() else { return };
    if !has_program("pip3") {
        return;
    }
    let path = env::var("PATH").unwrap();
    live.write(
        "bin/pip3",
        &format!("#!/bin/sh\nPATH='{path}' exec pip3 \"$@\"\n"),
    );
    let registry = Registry::new();
    for name in ["", "-linux-x64", "-linux-arm64"] {
        let name = format!("@anthropic-ai/claude-code{name}");
        let manifest = json!({ "name": name, "version": "9.0.0" });
        registry.publish_npm(&manifest, "stable", &[("claude", "made up")]);
    }
    let pin = || {
        let mut command = live.with_clients("pin claude-code@stable");
        command.env("TENTERHOOK_CACHE", live.path("caché with spaces"));
        command.env("npm_config_registry", &registry.url);
        command.env("no_proxy", "127.0.0.1");
        Ran::of(command.env("PATH", live.path("bin"))).exits(Exit::Pass)
    };
    assert_eq!(pin().stderr.matches("npm is not on PATH").count(), 1);
    fs::remove_file(live.path("bin/pip3")).unwrap();
    pin();
}

#[test]
fn a_registry_that_is_down_is_not_taken_for_one_that_lacks_the_package() {
    let Some(live) = live_with_runtimes() else {
        return;
    };
    if !has_program("pip3") {
        return;
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut registry = Registry::new();
    registry.url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));

    let mut command = run_naming(&live, &registry.named("~a || pip install ~b"));
    command.env("npm_config_fetch_retries", "0");
    Ran::of(registry.serve(&mut command)).exits(Exit::Pass);
    assert_eq!(
        packages_in(&live, "out", &registry),
        ["~a fetch-failed", "~b fetch-failed"]
    );
}

#[test]
fn a_hung_npm_ends_at_the_deadline_with_its_children_and_offline_starts_none() {
    let Some(live) = Live::new() else { return };
    // The lock is free again only once the child that holds it has ended.
    let lock = live.path("lock");
    let script = format!("flock '{}' sleep 600", lock.display());
    let run = |options: &str| {
        let mut command = live.sandboxed(&format!("run lifecycle {options}"));
        command.env("TENTERHOOK_CACHE", live.path("cache"));
        Ran::of(with_npm(&live, &script, &mut command)).exits(Exit::CannotRun)
    };
    run("--offline").names("--offline");
    run("--offline --client codex@stable").names("--offline");
    assert!(!lock.exists());

    run("--deadline 1").names("--deadline");
    fs::File::create(lock).unwrap().lock().unwrap();
}
