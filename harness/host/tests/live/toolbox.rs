//! The pinned toolbox: what it holds, where it comes from, and what stands in for it.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::{env, thread};

use serde_json::{Value, json};

use super::machine::{Live, cache};
use crate::support::plugin::{HOOK_SCRIPT, always};
use crate::support::{Exit, Ran, Verdict};

/// Prints nothing but versions if every program is there and has its libraries.
const TAKE_STOCK: &str = r#"#!/bin/bash
for program in awk bc column curl envsubst flock gawk git hexdump jq mawk pgrep python shasum tput \
    unzip uuidgen which xxd xz npx bunx uvx pip; do
  type -P $program >/dev/null || echo "BROKEN: no $program"
done
find /usr/bin /usr/local -xtype l -printf 'BROKEN: %p dangles\n'
find /usr/bin /usr/lib/*-linux-gnu/{perl,gawk}/ /usr/lib/{git-core,python3.*/lib-dynload} -type f |
  xargs ldd 2>/dev/null | grep 'not found' | sed 's/^/BROKEN: /'
python3 -c 'import sqlite3, ssl, zoneinfo; zoneinfo.ZoneInfo("Asia/Tokyo")' || echo BROKEN
pip list >/dev/null || echo BROKEN
echo "$(node -v) with npm $(npm -v), bun $(bun -v), $(uv -V), $(python3 -V), perl $(perl -e 'print $]')"
"#;

fn toolbox_of(ran: &Ran) -> Value {
    let first_report = ran.stdout.lines().next().unwrap();
    serde_json::from_str::<Value>(first_report).unwrap()["toolbox"].take()
}

#[test]
fn every_layer_runs_with_the_version_that_was_chosen() {
    let Some(live) = Live::new() else { return };
    live.write("plugin/hook.sh", TAKE_STOCK);
    let events = json!({ "SessionStart": always(HOOK_SCRIPT) });
    let scenario = |runtimes: &str, node: &str, python: &str| {
        format!(
            "runtimes = {runtimes}\n[[step]]\nprompt = 'hi'\n\
             expect.model_sees = ['{node}', '{python}', 'bun 1.', 'uv 0.', 'perl 5.']\n\
             expect.model_never_sees = 'BROKEN'"
        )
    };
    let options = "--client codex --toolbox pinned";
    let defaults = scenario("{}", "v24.", "Python 3.11.");
    live.run_scenario(&events, &defaults, options)
        .exits(Exit::Pass);

    let chosen = scenario("{ node = 22, python = '3.13' }", "v22.", "Python 3.13.");
    let ran = live.run_scenario(&events, &format!("vary = 'node:20'\n{chosen}"), options);
    assert_eq!(ran.verdicts(), [Verdict::Pass, Verdict::Fail]);
    assert!(ran.stdout.contains("v20."));
}

#[test]
fn the_machines_programs_come_in_only_where_they_are_asked_for() {
    let Some(live) = Live::new() else { return };
    live.write("bin/jq", "#!/bin/sh\necho the machine\n");
    let path = format!(
        "{}:{}",
        live.path("bin").display(),
        env::var("PATH").unwrap()
    );
    let events = json!({ "SessionStart": always("jq -r .source") });
    let scenario = "step = [{ prompt = 'hi', expect.model_never_sees = 'the machine' }]";
    let plain = live
        .run_scenario(&events, scenario, "--client codex")
        .exits(Exit::Pass);
    let plain = toolbox_of(&plain);
    assert_eq!(plain["kind"], "pinned");
    let layers: Vec<_> = plain["layers"].as_object().unwrap().keys().collect();
    assert_eq!(layers, ["shell", "unix"]);

    let with_own_jq = |options: &str, exit| {
        let mut command = live.sandboxed(&format!("run s.toml --json --client codex {options}"));
        toolbox_of(&Ran::of(command.env("PATH", &path)).exits(exit))
    };
    assert_eq!(with_own_jq("", Exit::Pass), plain);
    let added = with_own_jq("--tool jq", Exit::Fail);
    assert_eq!(added["digest"], plain["digest"]);
    assert!(
        added["from_machine"]
            .as_array()
            .unwrap()
            .contains(&json!("jq"))
    );
    assert_eq!(
        with_own_jq("--toolbox machine", Exit::Fail)["kind"],
        "machine"
    );
}

/// A mirror that gives other bytes for every file. Returns its address.
fn start_lying_mirror() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/debian", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            lines.take_while(|line| !line.is_empty()).for_each(drop);
            let answer = "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 2\r\n\r\nno";
            let _ = stream.write_all(answer.as_bytes());
        }
    });
    address
}

#[test]
fn a_layer_that_differs_from_its_pin_is_never_used() {
    let Some(live) = Live::new() else { return };
    live.drive("run lifecycle --client codex").exits(Exit::Pass);
    // A cache with the client and no layer.
    let clients = cache().join("clients").display().to_string();
    live.shell(&format!("mkdir cache; ln -s '{clients}' cache/clients"));
    let mirror = start_lying_mirror();
    let run = |options: &str| {
        let mut command = live.sandboxed(&format!("run lifecycle --json --client codex {options}"));
        command.env("TENTERHOOK_CACHE", live.path("cache"));
        Ran::of(command.env("TENTERHOOK_DEBIAN_MIRROR", &mirror))
    };

    run("--toolbox pinned")
        .exits(Exit::CannotRun)
        .names("SHA-256");
    for (options, reason) in [("", "SHA-256"), ("--offline", "--offline")] {
        let toolbox = toolbox_of(&run(options).exits(Exit::Pass));
        assert_eq!(toolbox["kind"], "machine");
        assert!(
            toolbox["not_had"]["shell"]
                .as_str()
                .unwrap()
                .contains(reason)
        );
    }
}
