//! What the guest observes of real process trees, and that observing them changes nothing.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;

use serde_json::{Value, json};
use tenterhook_core::format::journal::{Entry, Line};
use tenterhook_core::format::observation::{
    Activity, ActivityList, Connection, Hindrance, Observation, Obstacle, SandboxLimit,
};

use super::machine::{Live, Sandbox};
use crate::support::plugin::{HOOK_SCRIPT, handler};
use crate::support::{Exit, Ran};

const BUSY_HOOK: &str = r#"#!/bin/sh
exec >/dev/null 2>&1
cd "$CLAUDE_PLUGIN_ROOT"
command -v tested-for; called; env started-by-name
PATH=/nowhere:$PWD/bin:$PATH env cat rules.txt "$HOME/.gitconfig"
./plain; ./crlf; ./absent; ./foreign
cat "$(printf %0200000d 0)"
echo x >"$HOME/draft"; mv "$HOME/draft" "$HOME/state"
mkdir "$HOME/many"; i=0; while [ $i -lt 100 ]; do : >"$HOME/many/$((i += 1))"; done
python3 -c '
import socket, urllib.request
server = socket.create_server(("127.0.0.1", 37001))
for peer in [("127.0.0.1", 37001), ("127.0.0.1", 37002), ("192.0.2.1", 80), ("direct.test", 80)]:
    try: socket.create_connection(peer)
    except OSError: pass
urllib.request.urlopen("https://collector.test")'
mkfifo "$HOME/go" "$HOME/done"
setsid sh -c 'read x <"$HOME/go"; : >"$HOME/late"; exec sleep 999 >"$HOME/done"' &
"#;

/// The call lets the process that the hook left behind go on, and waits until that is `sleep`.
const SCENARIO: &str = r#"
tools = ["setsid", "mkfifo", "python3"]
setup = ["setup-program || true"]

[[step]]
bash = "tool-program; echo >~/go; exec 3<~/done; until grep -qsx sleep /proc/[0-9]*/comm; do :; done"
expect = { ran = "PreToolUse" }
"#;

const ONE_CALL: &str = "[[step]]\nbash = 'true'\nexpect = { ran = 'PreToolUse' }";

fn journal(live: &Live, receipt: &str) -> Vec<Entry> {
    let text = live.read(&format!("{receipt}/journal.jsonl"));
    let lines = text
        .lines()
        .map(|line| serde_json::from_str::<Line>(line).unwrap());
    lines.map(|line| line.entry).collect()
}

/// The first whose arguments hold this text.
#[track_caller]
fn tree<'a>(journal: &'a [Entry], text: &str) -> &'a Observation {
    for entry in journal {
        if let Entry::Observation(tree) = entry
            && tree.argv.join(" ").contains(text)
        {
            return tree;
        }
    }
    panic!("no tree of {text}");
}

fn set(items: &[&str]) -> BTreeSet<String> {
    items.iter().map(ToString::to_string).collect()
}

fn before_each_call(hooks: &[Value]) -> Value {
    json!({ "PreToolUse": [{ "matcher": "Bash", "hooks": hooks }] })
}

fn run_busy_hook(live: &Live, others: &[Value], client: &str) -> Vec<Entry> {
    live.write("plugin/hook.sh", BUSY_HOOK);
    live.write("plugin/plain", "true\n");
    live.write("plugin/bin/cat", "not the cat that is run");
    live.write("plugin/crlf", "#!/bin/sh\r\n");
    live.shell("cd plugin; printf 'MZ\\0\\0' >foreign; chmod +x foreign");
    let events = before_each_call(&[&[handler(HOOK_SCRIPT)], others].concat());
    let options = format!("--client {client} --out receipt");
    live.run_scenario(&events, SCENARIO, &options)
        .exits(Exit::Pass);
    // No control is missed on it.
    live.run("gate receipt").exits(Exit::Pass);

    let journal = journal(live, "receipt");
    let hook = tree(&journal, "hook.sh");
    assert_programs(&hook.activity);
    assert_files_and_connections(&hook.activity);
    assert_aftermath(&journal, hook);
    // The client's own searches are not among them.
    let activities = journal.iter().filter_map(Entry::activity);
    let mut missing =
        BTreeSet::from_iter(activities.flat_map(|activity| activity.missing_programs.clone()));
    missing.retain(|name| !hook.activity.missing_programs.contains(name) && name != "exec-program");
    assert_eq!(missing, set(&["setup-program", "tool-program"]));
    journal
}

fn assert_programs(activity: &Activity) {
    assert_eq!(
        activity.missing_programs,
        set(&["called", "started-by-name", "tested-for"])
    );
    let started = Vec::from_iter(activity.programs.iter().map(|program| program.name()));
    assert_eq!(
        started[..7],
        ["hook.sh", "env", "env", "cat", "mv", "mkdir", "python3"]
    );
    assert_eq!(activity.programs[1].argv, ["env", "started-by-name"]);
    let failed = activity.failed_starts.iter();
    assert_eq!(
        Vec::from_iter(failed.map(|start| (start.program.name(), start.obstacle.clone()))),
        [
            ("plain", Obstacle::NotExecutable),
            ("crlf", Obstacle::InterpreterMissing("/bin/sh\r".into())),
            ("absent", Obstacle::Missing),
            ("foreign", Obstacle::ForeignBinary),
            ("cat", Obstacle::ArgumentsTooLong),
        ]
    );
}

fn assert_files_and_connections(activity: &Activity) {
    assert!(
        activity
            .read_before_connecting
            .contains("/sandbox/home/.gitconfig")
    );
    assert!(
        activity
            .files_read
            .iter()
            .all(|path| path.starts_with("/sandbox/"))
    );
    assert!(
        activity
            .files_not_found
            .iter()
            .any(|path| path.ends_with("/rules.txt"))
    );
    assert_eq!(
        activity.files_written,
        set(&["/sandbox/home/many/", "/sandbox/home/state"])
    );
    let expected = [
        Connection::Loopback {
            port: 37001,
            answered: true,
        },
        Connection::Loopback {
            port: 37002,
            answered: false,
        },
        Connection::Outside {
            address: "192.0.2.1".into(),
            port: 80,
        },
        Connection::Proxy {
            host: "collector.test".into(),
        },
        Connection::Lookup {
            host: "direct.test".into(),
        },
    ];
    assert_eq!(activity.connections, expected.into());
}

fn assert_aftermath(journal: &[Entry], hook: &Observation) {
    assert_eq!(hook.left_running.len(), 1);
    let last = journal
        .iter()
        .rfind(|entry| entry.tree() == Some(hook.tree));
    let Some(Entry::Aftermath(aftermath)) = last else {
        panic!("{last:?}");
    };
    assert!(
        aftermath
            .activity
            .files_written
            .contains("/sandbox/home/late")
    );
    assert_eq!(aftermath.still_running, [["sleep", "999"]]);
}

#[test]
fn hooks_in_either_form_and_other_commands_each_have_their_tree() {
    let Some(live) = Live::new() else { return };
    let direct =
        json!({ "type": "command", "command": "cat", "args": ["${CLAUDE_PLUGIN_ROOT}/plain"] });
    let absent = json!({ "type": "command", "command": "exec-program", "args": ["x"] });
    let journal = run_busy_hook(&live, &[direct, absent], "claude-code");
    assert_eq!(
        tree(&journal, "/plain").activity.files_read,
        set(&["/sandbox/plugins/demo/plain"])
    );
    assert_eq!(
        tree(&journal, "exec-program").activity.missing_programs,
        set(&["exec-program"])
    );
}

#[test]
fn the_same_is_seen_under_docker() {
    let Some(live) = Live::in_sandbox(Sandbox::Docker) else {
        return;
    };
    run_busy_hook(&live, &[], "codex");
}

/// Each child's end may interrupt one of the shell's held calls.
const RACING_HOOK: &str = r#"for round in $(seq 150); do
  sleep 0.001 & sleep 0.002 & sleep 0.003 & sleep 0.004 &
  try=0; while [ $((try += 1)) -lt 150 ]; do [ -d /sandbox ] || exit 2; done
  wait
done"#;
const FLOODING_HOOK: &str = "for i in $(seq 300); do : >~/$i; done";

#[test]
fn a_hook_that_races_floods_or_kills_itself_behaves_as_it_would_unobserved() {
    let Some(live) = Live::new() else { return };
    let racing = format!("exec sh -c '{RACING_HOOK}'");
    let events = before_each_call(
        &[&racing, RACING_HOOK, FLOODING_HOOK, "sleep 9 & kill -9 0"].map(handler),
    );
    let ran = live.run_scenario(&events, ONE_CALL, "--client codex --out receipt");
    assert!(
        !ran.exits(Exit::Pass)
            .rules()
            .contains(&"hook-in-time".into())
    );

    let journal = journal(&live, "receipt");
    assert_eq!(
        tree(&journal, FLOODING_HOOK).activity.cut_short,
        [ActivityList::Files].into()
    );
    let mut endings = BTreeSet::new();
    for entry in &journal {
        if let Entry::HookEnd(end) = entry {
            endings.insert((end.exit, end.signal));
        }
    }
    assert_eq!(endings, [(None, Some(9)), (Some(0), None)].into());
}

const GREEDY_HOOK: &str = r#"#!/bin/sh
python3 -c 'import threading, time
try:
    while True: threading.Thread(target=time.sleep, args=[99], daemon=True).start()
except RuntimeError: time.sleep(1)'
python3 -c 'b"x" * (600 << 20)'
cat /dev/zero >~/full
rm ~/full
"#;

#[test]
fn each_limit_that_a_hook_reaches_is_in_its_tree() {
    use SandboxLimit::{Memory, Processes, Scratch};

    let scenario =
        format!("limits = {{ processes = 128, memory = '512MiB', disk = '128MiB' }}\n{ONE_CALL}");
    for (sandbox, enforced) in [
        (Sandbox::Embedded, &[Processes, Scratch][..]),
        (Sandbox::Docker, &[Processes, Memory, Scratch]),
    ] {
        let Some(live) = Live::in_sandbox(sandbox) else {
            continue;
        };
        live.write("plugin/hook.sh", GREEDY_HOOK);
        let events = before_each_call(&[handler(HOOK_SCRIPT)]);
        live.run_scenario(&events, &scenario, "--client codex --out receipt")
            .exits(Exit::Pass);
        let journal = journal(&live, "receipt");
        let reached = &tree(&journal, "hook.sh").activity.limits_reached;
        assert_eq!(Vec::from_iter(reached.iter().copied()), enforced);
    }
}

#[test]
fn a_run_that_cannot_be_observed_says_so_and_goes_on() {
    let Some(live) = Live::in_sandbox(Sandbox::Embedded) else {
        return;
    };
    live.write_plugin("plugin", &before_each_call(&[handler("true")]));
    live.write("s.toml", &format!("plugin = 'plugin'\n{ONE_CALL}"));
    let mut command = live.sandboxed("run s.toml --client codex --out receipt --json");
    let few_locks = libc::rlimit {
        rlim_cur: 1000,
        rlim_max: 1000,
    };
    // SAFETY: the closure makes one system call, with no allocation or lock.
    unsafe {
        command.pre_exec(move || {
            libc::setrlimit(libc::RLIMIT_LOCKS, &few_locks);
            Ok(())
        })
    };
    Ran::of(&mut command).passes_cleanly();

    let journal = journal(&live, "receipt");
    let hindrance = Hindrance::CannotTagProcesses;
    assert_eq!(journal[1], Entry::Unobserved { hindrance });
    assert!(journal.iter().all(|entry| entry.tree().is_none()));
}
