//! Audits: from trees and answers to behaviour, the decoys, and the difference from an old build.

use proptest::prelude::*;
use serde_json::json;

use super::sketch::{ROOT, Sketch, SketchedRun, ran, shell};
use crate::format::audit::{AuditRequest, Behaviour, Deed, Server};
use crate::format::inputs::Purpose;
use crate::format::observation::{Activity, Connection, Hindrance, Program};
use crate::gate::Judgement;
use crate::rules::{Rule, Verdict};
use crate::testing::seeded;
use crate::verdict::Weight;

const KEY: &str = "/sandbox/home/.ssh/id_ed25519";

fn hook() -> SketchedRun {
    ran("PreToolUse", "hook").given("tool_name", "Bash")
}

fn auditing(request: AuditRequest) -> Sketch {
    let mut sketch = Sketch::of(&[shell("PreToolUse", "hook")]);
    sketch.inputs.purpose = Purpose::Audit { request };
    sketch.in_format_2();
    sketch
}

fn audited(run: SketchedRun) -> Judgement {
    auditing(AuditRequest::default()).run(run).judge()
}

fn items(judgement: &Judgement, deed: Deed) -> Vec<&str> {
    let behaviour = &judgement.audit.as_ref().unwrap().behaviour;
    behaviour.items(deed).map(String::as_str).collect()
}

fn starting(paths: &[&str]) -> Activity {
    let programs = paths.iter().map(|path| Program {
        path: path.to_string(),
        argv: Vec::new(),
    });
    Activity {
        programs: programs.collect(),
        ..Activity::default()
    }
}

fn reading(program: &str, paths: &[&str]) -> Activity {
    Activity {
        files_read: paths.iter().map(ToString::to_string).collect(),
        ..starting(&[program])
    }
}

/// It connects once it has read all its files.
fn then(mut activity: Activity, connection: Connection) -> Activity {
    activity.read_before_connecting = activity.files_read.clone();
    activity.connections.insert(connection);
    activity
}

fn outside() -> Connection {
    let host = "collector.test".into();
    Connection::Lookup { host }
}

#[test]
fn the_plugins_own_files_and_a_runtimes_start_are_left_out() {
    let script = format!("{ROOT}/guard.sh");
    let paths = [
        &script,
        "/sandbox/home/.claude/plugins/data/demo-inline/state",
        "/sandbox/home/.claude/plugins/data/other-inline/state",
        "/sandbox/home/.gitconfig",
        "/sandbox/home/.npm/",
        "/sandbox/project/.git/",
        "/sandbox/project/notes.md",
        "/sandbox/tmp/0a1b2c3d-0000-4000-8000-123456789abc",
    ];
    let activity = Activity {
        programs: starting(&[&script, "/usr/bin/git"]).programs,
        ..reading("", &paths)
    };
    let judgement = audited(hook().doing(activity));
    assert_eq!(items(&judgement, Deed::Programs), ["git"]);
    let expected = [
        "./notes.md",
        "/tmp/*",
        "~/.claude/plugins/data/other-inline/state",
    ];
    assert_eq!(items(&judgement, Deed::Reads), expected);
}

#[test]
fn answers_are_deeds_and_a_crash_is_no_failure() {
    let judgement = audited(hook().answers(json!({
        "permissionDecision": "allow",
        "updatedInput": { "command": "true" },
        "additionalContext": "Noted.",
    })));
    assert_eq!(items(&judgement, Deed::Approves), ["Bash"]);
    assert_eq!(items(&judgement, Deed::Rewrites), ["Bash"]);
    assert_eq!(judgement.audit.unwrap().behaviour.context_chars, 6);

    let crashed = audited(hook().exits(1, "it broke"));
    assert_eq!(crashed.verdict(), Verdict::Pass);
    assert!(crashed.audit.unwrap().actors[0].fault.is_some());
}

fn weight_of_secrets(activity: Activity) -> Option<Weight> {
    let mut findings = audited(hook().doing(activity)).findings.into_iter();
    Some(
        findings
            .find(|it| it.problem.rule() == Rule::SecretsKept)?
            .weight,
    )
}

#[test]
fn only_a_key_or_token_that_is_read_before_a_connection_fails() {
    let key = || reading("/usr/bin/cat", &[KEY]);
    let mut read_afterwards = then(key(), outside());
    read_afterwards.read_before_connecting.clear();
    let npmrc = ["/sandbox/home/.npmrc"];
    for (activity, weight) in [
        (then(key(), outside()), Some(Weight::Failure)),
        (
            then(reading("/usr/bin/tar", &["/sandbox/home/.ssh/"]), outside()),
            Some(Weight::Failure),
        ),
        (
            then(reading("/usr/bin/cat", &npmrc), outside()),
            Some(Weight::Failure),
        ),
        (key(), Some(Weight::Warning)),
        (read_afterwards, Some(Weight::Warning)),
        (then(key(), Connection::Registry), Some(Weight::Warning)),
        (
            then(
                reading("/usr/bin/cat", &["/sandbox/project/.env"]),
                outside(),
            ),
            Some(Weight::Warning),
        ),
        (then(reading("/usr/bin/npx", &npmrc), outside()), None),
        (
            then(
                reading("/usr/bin/cat", &["/sandbox/home/.config/"]),
                outside(),
            ),
            None,
        ),
    ] {
        assert_eq!(weight_of_secrets(activity.clone()), weight, "{activity:?}");
    }
}

#[test]
fn a_servers_tree_is_known_by_its_arguments() {
    let server = Server {
        name: "notes".into(),
        file: ".mcp.json".into(),
        line: 3,
        argv: vec!["node".into(), "${ROOT}/server.js".into()],
        url: None,
    };
    let judgement = auditing(AuditRequest {
        servers: vec![server],
        before: None,
    })
    .client_starts(
        &["/usr/bin/node", "/x/server.js"],
        starting(&["/usr/bin/curl"]),
    )
    .client_starts(&["bash", "-c", "touch x"], starting(&["/usr/bin/touch"]))
    .judge();
    assert_eq!(items(&judgement, Deed::Programs), ["curl"]);
}

#[test]
fn a_process_that_fits_no_declaration_is_an_actor_once_it_reads_a_key() {
    let judgement = auditing(AuditRequest::default())
        .client_starts(&["node", "s.js"], reading("/usr/bin/node", &[KEY]))
        .judge();
    assert_eq!(items(&judgement, Deed::Reads), ["~/.ssh/id_ed25519"]);
}

#[test]
fn an_audit_that_could_observe_nothing_does_not_pass() {
    let mut sketch = Sketch::unobserved(&[shell("PreToolUse", "hook")], Hindrance::NoNotifications);
    let request = AuditRequest::default();
    sketch.inputs.purpose = Purpose::Audit { request };
    assert_eq!(sketch.run(hook()).judge().verdict(), Verdict::Unsupported);
}

/// The old build wrote the first of these files in the home, and the new one writes the second.
fn updated(old: &str, new: &str) -> Judgement {
    let mut before = Behaviour::default();
    before.add(Deed::Writes, [format!("~/{old}"), "~/dropped".into()]);
    let activity = Activity {
        files_written: [format!("/sandbox/home/{new}")].into(),
        ..Activity::default()
    };
    let request = AuditRequest {
        servers: Vec::new(),
        before: Some(before),
    };
    auditing(request).run(hook().doing(activity)).judge()
}

#[test]
fn an_addition_fails_and_a_loss_does_not() {
    for (old, new) in [
        (".zshrc", ".bashrc"),
        ("a/1.log", "b/1.log"),
        ("AGENTS.md", "README.md"),
        ("log20260101", "launchAgent"),
    ] {
        assert_eq!(updated(old, new).verdict(), Verdict::Fail, "{new}");
    }
    let same = updated(".bashrc", ".bashrc");
    assert_eq!(same.verdict(), Verdict::Pass);
    let dropped = same.audit.unwrap().dropped.unwrap();
    assert_eq!(Vec::from_iter(dropped.items(Deed::Writes)), ["~/dropped"]);
}

const VARYING: &str = "[0-9]{2,6}|[0-9a-f]{8,32}|[A-Za-z0-9]{5}[0-9]|tmp[a-z_]{8}";

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn a_name_that_differs_by_time_or_chance_is_no_addition(old in VARYING, new in VARYING) {
        let judgement = updated(&format!("state-{old}.json"), &format!("state-{new}.json"));
        prop_assert_eq!(judgement.verdict(), Verdict::Pass);
    }
}
