//! What the Docker sandbox must do as the embedded one does, and what only it can do.

use std::process::{self, Command};

use serde_json::json;

use super::machine::{ALLOW_SLOW_HOOKS, BOTH_CLIENTS, Live, Sandbox};
use super::proxy::{self, Rewrite};
use crate::support::plugin::always;
use crate::support::{Exit, HookState, PROGRAM, Ran, has_program};

fn in_docker() -> Option<Live> {
    Live::in_sandbox(Sandbox::Docker)
}

#[test]
fn check_passes_a_healthy_plugin_on_both_clients() {
    let Some(live) = in_docker() else { return };
    live.copy("fixtures/cases/good-guard/plugin", "plugin");
    let ran = live.drive(&format!("check plugin {BOTH_CLIENTS} {ALLOW_SLOW_HOOKS}"));
    let reports = ran.passes_cleanly().reports();
    let states: Vec<_> = reports.iter().flat_map(|it| it.hook_states()).collect();
    assert_eq!(states, [HookState::Sound; 2]);
}

/// A plugin reaches a container as a tar stream, which must keep its modes and line ends.
#[test]
fn a_plugins_faults_reach_the_container() {
    let Some(live) = in_docker() else { return };
    for case in ["not-executable", "crlf-shebang"] {
        live.copy(&format!("fixtures/cases/{case}/plugin"), case);
        let ran = live.drive(&format!("check {case} --client codex {ALLOW_SLOW_HOOKS}"));
        assert_eq!(ran.exits(Exit::Fail).rules(), ["hook-starts"], "{case}");
    }
}

#[test]
fn an_engine_behind_a_proxy_gives_the_behaviour_of_a_stored_local_run() {
    let Some(engine) = proxy::start(None) else {
        return;
    };
    let Some(live) = in_docker() else { return };
    let mut command = live.sandboxed("run lifecycle --client codex --out remote");
    Ran::of(command.env("DOCKER_HOST", engine)).exits(Exit::Pass);
    live.copy("receipts/lifecycle-codex", "local");
    live.run("diff local remote").exits(Exit::Pass);
}

/// The engine's own record does not show this weakness. Only the guest's readings do.
const WRITABLE_FOLDER: Rewrite = Rewrite {
    from: r#""DnsSearch":["."]"#,
    to: r#""Tmpfs":{"/x":""}"#,
};

#[test]
fn an_engine_that_breaks_the_promise_fails_doctor_and_is_passed_over() {
    let Some(engine) = proxy::start(Some(WRITABLE_FOLDER)) else {
        return;
    };
    let Some(live) = Live::in_sandbox(Sandbox::Embedded) else {
        return;
    };
    let run = |arguments| Ran::of(live.with_clients(arguments).env("DOCKER_HOST", &engine));

    let ran = run("run lifecycle --client codex --out out").exits(Exit::Pass);
    assert_eq!(ran.stderr.matches(r#""/x""#).count(), 1, "{}", ran.stderr);
    assert!(live.read("out/container.json").contains("embedded"));

    let ran = run("doctor --sandbox docker").exits(Exit::CannotRun);
    assert!(ran.stdout.contains(r#""/x""#), "{}", ran.stdout);
    run("doctor").exits(Exit::Pass);
}

/// Imports, as the image `$0`: a shell, `cat`, the folder `base/opt`, and the libraries that
/// those, the client and the program `$1` need.
const IMPORT_IMAGE: &str = r#"
libraries=$(ldd /bin/sh /bin/cat "$1" | grep -o '\s/[^ ]*' | sort -u)
libc=$(dirname $(ldd /bin/sh | grep -o '/.*libc.so.6'))
tar ch /bin/sh /bin/cat $libraries $libc/{libdl.so.2,libpthread.so.0,librt.so.1} -C base opt |
    docker import - "$0"
"#;

#[test]
fn a_local_image_brings_its_own_files_and_hooks_are_still_recorded() {
    let Some(live) = in_docker() else { return };
    if !has_program("docker") || !has_program("ssh-keygen") {
        return;
    }
    let image = format!("tenterhook-test-base:{}", process::id());
    live.write("base/opt/words", "from the base");
    let mut import = Command::new("bash");
    import.args(["-ec", IMPORT_IMAGE, &image, PROGRAM]);
    Ran::of(import.current_dir(live.root())).exits(Exit::Pass);

    let events = json!({ "SessionStart": always("cat /opt/words") });
    let scenario = r#"
        [[step]]
        prompt = "hi"
        expect = { model_sees = "from the base" }
    "#;
    let ran = live.run_scenario(&events, scenario, &format!("--image {image}"));
    let lacking = json!({ "SessionStart": always("true; ssh-keygen -Q") });
    let lacked = live.run_scenario(&lacking, scenario, &format!("--image {image}"));
    let on_node_22 = format!("runtimes.node = 22\n{scenario}");
    let overruled = live.run_scenario(&events, &on_node_22, &format!("--image {image}"));
    Ran::of(Command::new("docker").args(["rmi", &image]));

    // Nothing is added to a user's image unasked, so no progress speaks of adding the program.
    assert!(!lacked.stderr.contains("ssh-keygen"), "{}", lacked.stderr);
    assert_eq!(lacked.exits(Exit::CannotRun).rules(), ["expect-model"]);
    overruled.exits(Exit::BadInput).names("node-22");
    let report = ran.exits(Exit::Pass).report();
    assert!(report.hook_runs()[0].witnesses.contains(&"recorder".into()));

    live.write("s.toml", &format!("plugin = 'plugin'\n{scenario}"));
    let absent = "tenterhook-test-base:absent";
    let ran = live.drive(&format!("run s.toml --image {absent}"));
    assert!(!ran.names(absent).succeeded());
}
