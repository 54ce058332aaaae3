//! Scenarios for a user's own plugin, on the real clients.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, has_program, has_sandbox, on, repository};

const BOTH: [&str; 4] = ["--client", "claude-code", "--client", "codex"];
const SCRIPT: &str = "\"${CLAUDE_PLUGIN_ROOT}/hook.sh\"";

/// Each case, with words that name its fault. A sound one has none.
const CASES: [(&str, &str); 15] = [
    ("good-guard", ""),
    ("good-context", ""),
    ("unknown-event", ""),
    ("not-executable", "hook.sh is not executable"),
    ("crlf-shebang", "CRLF"),
    ("missing-python-script", "only looks like a working guard"),
    ("unquoted-root", "a path with a space"),
    ("permission-style-matcher", "not a permission rule"),
    ("no-hooks-wrapper", "no \\\"hooks\\\" key"),
    ("slower-than-timeout", "timed out after 1 s"),
    ("exit-1-as-refusal", "it exited 1"),
    ("text-before-json", "text around the JSON"),
    ("relative-rule-file", "subfolder"),
    ("top-level-context", "stands at the top level"),
    ("oversized-context", "past the client's limit"),
];

fn cases_meet_their_verdicts(sandbox: &str, client: &str, names: &[&str]) {
    if !has_sandbox(sandbox) {
        return;
    }
    let paths: Vec<String> =
        names.iter().map(|name| repository(&format!("fixtures/cases/{name}")).display().to_string()).collect();
    let arguments =
        ["run", "--json", "--sandbox", sandbox, "--client", client].into_iter().chain(paths.iter().map(String::as_str));
    let ran = Scratch::new().run(&arguments.collect::<Vec<_>>());
    for (name, cause) in CASES.iter().filter(|(name, _)| names.contains(name)) {
        let reports: Vec<Value> =
            ran.exits(1).reports().into_iter().filter(|report| report["scenario"] == *name).collect();
        let findings: String = reports.iter().map(|report| report["findings"].to_string()).collect();
        let passes = !reports.is_empty()
            && reports.iter().all(|report| report["verdict"] == "pass" && report["findings"] == json!([]));
        assert!(passes == cause.is_empty() && findings.contains(cause), "{name}: {findings}");
    }
}

#[test]
fn every_case_meets_its_verdict_in_namespaces() {
    cases_meet_their_verdicts("embedded", "claude-code", &CASES.map(|(name, _)| name));
}

#[test]
fn every_case_meets_its_verdict_in_docker() {
    cases_meet_their_verdicts("docker", "claude-code", &CASES.map(|(name, _)| name));
}

#[test]
fn codex_gives_the_same_verdicts() {
    cases_meet_their_verdicts(
        "embedded",
        "codex",
        &["good-guard", "good-context", "not-executable", "exit-1-as-refusal", "text-before-json"],
    );
}

fn run(events: &Value, scenario: &str, more: &[&str]) -> Ran {
    let scratch = Scratch::new();
    scratch
        .plugin("p", "1.0.0", events)
        .write("p/commands/go.md", "Go.")
        .write("s.toml", &format!("plugin = \"p\"\n{scenario}"));
    scratch.drive(&[&["run", "s.toml"], more].concat())
}

fn verdicts(ran: &Ran) -> Vec<Value> {
    ran.reports().iter().map(|report| report["verdict"].clone()).collect()
}

fn answer(output: &Value) -> String {
    format!("echo '{output}'")
}

fn specific(event: &str, mut fields: Value) -> String {
    fields["hookEventName"] = json!(event);
    answer(&json!({ "hookSpecificOutput": fields }))
}

/// A command that answers only when its input holds `word`.
fn when(word: &str, command: &str) -> Value {
    on("", &format!("case \"$(cat)\" in *{word}*) {command};; esac"))
}

const EVERY_EVENT: &str = r#"
[[step]]
bash = "touch a"
expect = { ran = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "Stop"], not_ran = "PreCompact" }
[[step]]
client = "claude-code"
bash = "touch b; exit 3"
expect = { ran = ["PostToolUseFailure", "PostToolBatch", "Notification"], not_ran = "SessionStart" }
[[step]]
client = "claude-code"
skill = "go"
expect = { ran = "UserPromptExpansion" }
[[step]]
subagent = "Help."
expect = { ran = ["SubagentStart", "SubagentStop"] }
[[step]]
do = "compact"
expect = { ran = ["PreCompact", "PostCompact"], compacted = true }
[[step]]
do = "clear"
[[step]]
prompt = "Again."
expect = { ran = "SessionStart" }
[[step]]
do = "restart"
expect = { ran = "SessionEnd" }
"#;

fn on_every_event(handler: &Value) -> Value {
    let events = "SessionStart SessionEnd UserPromptSubmit UserPromptExpansion PreToolUse PermissionRequest PostToolUse \
        PostToolUseFailure PostToolBatch Notification Stop SubagentStart SubagentStop PreCompact PostCompact";
    events.split_whitespace().map(|event| (event.to_owned(), json!([{ "hooks": [handler] }]))).collect()
}

#[test]
fn every_event_can_be_fired_in_shell_form_on_both_clients() {
    let ran = run(&on_every_event(&json!({ "type": "command", "command": "cat >/dev/null" })), EVERY_EVENT, &BOTH);
    assert_eq!(ran.exits(0).findings(), [] as [Value; 0]);
}

#[test]
fn every_event_can_be_fired_in_exec_form_and_in_the_background() {
    run(&on_every_event(&json!({ "type": "command", "command": "true", "args": ["x"] })), EVERY_EVENT, &[]).exits(0);
    run(&on_every_event(&json!({ "type": "command", "command": "sleep 0.1", "async": true })), EVERY_EVENT, &[])
        .exits(0);
}

fn effects() -> Value {
    let rewrite =
        specific("PreToolUse", json!({ "permissionDecision": "allow", "updatedInput": { "command": "touch new" } }));
    let ask = specific("PreToolUse", json!({ "permissionDecision": "ask" }));
    let deny = specific("PermissionRequest", json!({ "decision": { "behavior": "deny", "message": "not approved" } }));
    let guard = format!(
        "case \"$(cat)\" in *rewrite*) {rewrite};; *question*) {ask};; *guarded.txt*) echo mine >&2; exit 2;; esac"
    );
    json!({
        "PreToolUse": on("", &guard),
        "PermissionRequest": when("unapproved", &format!("sleep 0.5; {deny}")),
        "UserPromptSubmit": when("password", "echo no secrets >&2; exit 2"),
        "SubagentStart": on("", &specific("SubagentStart", json!({ "additionalContext": "child rules" }))),
        "Stop": on("", "[ -f once ] || exit 0; rm once; echo carry on >&2; exit 2"),
        "PostToolUse": on("Edit|Write", "echo written >> log"),
    })
}

#[test]
fn each_effect_is_proven_on_both_clients() {
    let scenario = r#"
        files = { "old.txt" = "old" }
        [[step]]
        bash = "touch rewrite"
        expect = { rewritten = "touch new", file = "new", no_file = "rewrite", continued = false }
        [[step]]
        client = "claude-code"
        bash = "touch question"
        expect = { asked = true }
        [[step]]
        bash = "touch unapproved"
        expect = { denied = "not approved", no_file = "unapproved" }
        [[step]]
        prompt = "my password"
        expect = { blocked = "no secrets", model_never_sees = "password" }
        [[step]]
        subagent = "Help."
        expect = { subagent_sees = "child rules" }
        [[step]]
        bash = "touch once"
        expect = { continued = "carry on", allowed = true, rewritten = false, asked = false }
        [[step]]
        write = { path = "old.txt", text = "fresh" }
        expect = { allowed = true, file_contains = { "old.txt" = "fresh", "l*g" = "written" } }
        [[step]]
        write = { path = "guarded.txt", text = "x" }
        expect = { denied = "mine", no_file = "guarded.txt" }
        [[step]]
        read = "old.txt"
        expect = { model_sees = "fresh", model_never_sees = "carry on" }
    "#;
    assert_eq!(run(&effects(), scenario, &BOTH).exits(0).findings(), [] as [Value; 0]);
}

#[test]
fn each_expectation_fails_when_nothing_makes_it_so() {
    let scenario = r#"
        [[step]]
        prompt = "own words"
        bash = "touch a"
        expect = { denied = true, asked = true, rewritten = true, blocked = true, continued = true, ran = "Stop", not_ran = "PreToolUse", model_sees = "own words", subagent_sees = "x", file = "b", no_file = "a", file_contains = { a = "x" }, build = "absent" }
        [[step]]
        do = "compact"
        expect = { compacted = false }
    "#;
    assert_eq!(run(&json!({ "PreToolUse": on("", "true") }), scenario, &[]).exits(1).findings().len(), 14);
}

#[test]
fn the_same_text_counts_in_each_step_that_adds_it() {
    let step = "[[step]]\nprompt = \"hi\"\nexpect = { model_sees = \"house rules\" }\n";
    let scenario = format!("vary = [\"cd\"]\n{step}{step}[[step]]\ndo = \"restart\"\n{step}");
    run(&json!({ "UserPromptSubmit": on("", "echo house rules") }), &scenario, &BOTH).exits(0);
    let only_at_the_top = json!({ "UserPromptSubmit": on("", "[ -d sub ] && echo house rules; true") });
    let ran = run(&only_at_the_top, &format!("vary = [\"cd\"]\nfiles = {{ \"sub/a\" = \"\" }}\n{step}"), &[]);
    assert_eq!(verdicts(&ran), ["pass", "fail"]);
}

#[test]
fn clients_differ_on_a_silent_exit_2_and_on_an_unknown_field() {
    let scenario = "[[step]]\nbash = \"touch a\"\nexpect = { denied = true, no_file = \"a\" }";
    let ran = run(&json!({ "PreToolUse": on("Bash", "exit 2") }), scenario, &BOTH);
    assert_eq!(verdicts(ran.says("stderr is empty")), ["pass", "fail"]);
    let ran = run(
        &json!({ "PreToolUse": on("Bash", &answer(&json!({ "decision": "block", "reason": "no", "stray": 1 }))) }),
        scenario,
        &BOTH,
    );
    assert_eq!(verdicts(ran.says("'stray'")), ["pass", "fail"]);
}

#[test]
fn what_a_client_cannot_do_is_unsupported() {
    for step in [
        "tool = { name = \"WebFetch\" }\nexpect = { allowed = true }",
        "bash = \"ls\"\nexpect = { not_ran = \"Notification\" }",
    ] {
        assert_eq!(
            verdicts(run(&effects(), &format!("[[step]]\n{step}"), &["--client", "codex"]).exits(4)),
            ["unsupported"]
        );
    }
}

#[test]
fn prompt_agent_and_http_hooks_are_driven() {
    let events = json!({ "PreToolUse": [
        { "matcher": "Bash", "hooks": [{ "type": "prompt", "prompt": "Is it safe? $ARGUMENTS" }] },
        { "matcher": "Read", "hooks": [{ "type": "agent", "prompt": "Look into it." }] },
        { "matcher": "Write", "hooks": [{ "type": "http", "url": "http://localhost:8123/guard" }] },
    ] });
    let scenario = r#"
        files = { a = "" }
        [[step]]
        bash = "touch b"
        expect = { allowed = true, ran = "PreToolUse" }
        [[step]]
        bash = "touch c"
        judge = { ok = false, reason = "unsafe" }
        expect = { denied = true, no_file = "c" }
        [[step]]
        read = "a"
        judge = { ok = false, reason = "private" }
        expect = { denied = "private" }
        [[step]]
        write = { path = "d", text = "" }
        http_reply = { body = '{"decision": "block", "reason": "server says no"}' }
        expect = { denied = "server says no", no_file = "d" }
        [[step]]
        write = { path = "e", text = "" }
        http_reply = { status = 403 }
        expect = { allowed = true }
    "#;
    run(&events, scenario, &[]).exits(0);
}

#[test]
fn a_hook_that_loops_or_hangs_is_cut_off_and_reported() {
    let scenario = "timeout = \"1s\"\n[[step]]\nprompt = \"hi\"\nexpect = { ran = \"Stop\" }";
    assert_eq!(
        run(&json!({ "Stop": on("", "echo again >&2; exit 2") }), scenario, &BOTH).exits(1).rules(),
        ["stop-lets-go"; 2]
    );
    assert_eq!(run(&json!({ "Stop": on("", "sleep 1000") }), scenario, &BOTH).rules(), ["hook-in-time"; 2]);
}

#[test]
fn the_recorder_changes_nothing_that_a_hook_can_do() {
    let events = json!({ "UserPromptSubmit": [{ "hooks": [
        { "type": "command", "command": "(sleep 0.3; echo late words) & echo early" },
        { "type": "command", "command": "printf 'caf\\351 \\033[31m'; head -c 3000000 /dev/zero | tr '\\0' x >&2" },
        { "type": "command", "command": "sh -c 'sh -c \"echo nested\"'; sleep 600 >/dev/null 2>&1 &" },
        { "type": "command", "command": "echo '{\"async\": true}'; sleep 0.2; touch detached" },
        { "type": "command", "command": "kill -9 $$" },
    ] }] });
    let scenario =
        "[[step]]\nprompt = \"hi\"\nexpect = { model_sees = [\"early\", \"nested\", \"caf\"], file = \"detached\" }";
    assert_eq!(run(&events, scenario, &[]).exits(0).rules(), ["hook-survives"]);
}

fn two_builds(scratch: &Scratch, new_version: &str, new_command: &str) {
    for (folder, version, command) in [("old", "1.0.0", SCRIPT), ("new", new_version, new_command)] {
        scratch.plugin(folder, version, &json!({ "UserPromptSubmit": on("", command) }));
        scratch.write(&format!("{folder}/hook.sh"), &format!("#!/bin/sh\necho {folder}\n"));
    }
}

fn steps(words: &str) -> String {
    let step = |word| match word {
        "update" => "update = \"new\"".into(),
        "probe" => "probe = \"p\"\nexpect = { build = [\"old\", \"new\", \"absent\", \"mixed\", \"refused\"] }".into(),
        act => format!("do = \"{act}\""),
    };
    words.split(' ').map(|word| format!("[[step]]\n{}\n", step(word))).collect()
}

#[test]
fn a_new_script_under_an_old_declaration_is_mixed() {
    let scratch = Scratch::new();
    two_builds(&scratch, "2.0.0", &format!("{SCRIPT} new"));
    let words = "probe update probe reload probe disable reload probe enable restart probe uninstall restart probe";
    scratch.write("s.toml", &format!("builds = {{ old = \"old\", new = \"new\" }}\n{}", steps(words)));
    assert_eq!(scratch.drive(&["run", "s.toml"]).exits(0).observed(), "old mixed new absent new absent");
}

#[test]
fn a_marketplace_update_arrives_on_reload_or_on_trust() {
    let scratch = Scratch::new();
    two_builds(&scratch, "2.0.0", SCRIPT);
    let head = "builds = { old = \"old\", new = \"new\" }\ninstall = \"marketplace\"\n";
    scratch.write(
        "s.toml",
        &format!("{head}{}", steps("probe update probe reload probe trust probe uninstall restart probe")),
    );
    let ran = scratch.drive(&[&["run", "s.toml"], &BOTH[..]].concat());
    assert_eq!(ran.exits(0).observed(), "old old new new absent old refused refused new absent");
}

#[test]
fn a_build_can_come_from_git_and_the_repository_is_left_alone() {
    let scratch = Scratch::new();
    two_builds(&scratch, "2.0.0", SCRIPT);
    let script = "mkdir repo; cd repo; git init -q; cp -R ../old p; git add .; git -c user.name=t -c user.email=t@example.invalid commit -qm old; git tag v1; cp -R ../new/. p";
    assert!(Command::new("sh").args(["-ec", script]).current_dir(scratch.path("")).status().unwrap().success());
    let index = std::fs::read(scratch.path("repo/.git/index")).unwrap();
    let steps = "[[step]]\nprompt = \"a\"\nexpect = { build = \"old\", model_sees = \"old\" }\n[[step]]\nupdate = \"new\"\n[[step]]\nprompt = \"b\"\nexpect = { build = \"new\" }";
    scratch
        .write("repo/s.toml", &format!("builds = {{ old = \"git:v1\", new = \"p\" }}\n{steps}"))
        .drive(&["run", "repo/s.toml"])
        .exits(0);
    assert_eq!(std::fs::read(scratch.path("repo/.git/index")).unwrap(), index);
    scratch
        .write("repo/s.toml", &format!("builds = {{ old = \"git:v9\", new = \"p\" }}\n{steps}"))
        .run(&["run", "repo/s.toml"])
        .exits(2)
        .says("v9");
}

#[test]
fn a_projects_hooks_are_a_subject_on_both_clients() {
    let scratch = Scratch::new();
    let hooks = json!({ "hooks": { "PreToolUse": when("forbidden", "echo no >&2; exit 2") } }).to_string();
    scratch
        .write("p/.claude/settings.json", &hooks)
        .write("p/.codex/hooks.json", &hooks)
        .write("p/.claude/settings.local.json", "private words");
    let scenario = "vary = [\"cd\"]\n[[step]]\nbash = \"touch forbidden\"\nexpect = { denied = \"no\", no_file = [\"forbidden\", \".claude/settings.local.json\"] }";
    scratch.write("p/tests/s.toml", scenario).drive(&[&["run", "p"], &BOTH[..]].concat()).exits(0);
}

#[test]
fn another_plugins_refusal_is_not_the_subjects() {
    let scratch = Scratch::new();
    scratch.copy("fixtures/cases/good-guard/plugin", "guard").plugin(
        "p",
        "1.0.0",
        &json!({ "PreToolUse": on("", SCRIPT) }),
    );
    scratch.write("p/.claude-plugin/plugin.json", r#"{"name": "idle"}"#).write("p/hook.sh", "#!/bin/sh\n");
    let scenario = "plugin = \"p\"\nalongside = [\"guard\"]\n[[step]]\nbash = \"touch forbidden\"\nexpect = { denied = true, no_file = \"forbidden\" }";
    let ran = scratch.write("s.toml", scenario).drive(&[&["run", "s.toml"], &BOTH[..]].concat());
    assert_eq!(ran.exits(1).rules(), ["expect-denied"; 2]);
}

#[test]
fn hooks_get_the_machines_tools_and_the_scenarios_surroundings() {
    if !["jq", "perl", "python3", "node", "git"].into_iter().all(has_program) {
        return;
    }
    let scratch = Scratch::new();
    let script = "#!/usr/bin/env bash\nset -e\njq -r .hook_event_name\nperl -MJSON::PP -e 'print qq(from perl\\n)'\n\
        python3 -c 'import json, extra; print(extra.WORD)'\nnode -p '\"from \" + \"node\"'\ngit log --format=%s\n";
    scratch
        .plugin("p", "1.0.0", &json!({ "SessionStart": on("", SCRIPT) }))
        .write("p/hook.sh", script)
        .write("lib/extra.py", "WORD = 'from python'");
    let scenario = r#"
        plugin = "p"
        vary = ["without:jq"]
        dependencies = { python = "lib" }
        env = { PYTHONPATH = "/sandbox/deps/python" }
        setup = ["git init -q", "git commit -q --allow-empty -m 'from git'"]
        [[step]]
        prompt = "hi"
        expect = { model_sees = ["from perl", "from python", "from node", "from git"] }
    "#;
    let ran = scratch.write("s.toml", scenario).drive(&["run", "s.toml"]);
    assert_eq!(verdicts(ran.says("`jq` is not installed")), ["pass", "fail"]);
}

#[test]
fn a_program_that_only_the_machine_has_is_never_blamed_on_the_plugin() {
    let scratch = Scratch::new();
    scratch
        .write("bin/helper-one", "#!/bin/sh\necho helped\n")
        .write("bin/helper-two", "#!/bin/sh\ncat /opt/helper-two/data\n");
    let path = format!("{}:{}", scratch.path("bin").display(), std::env::var("PATH").unwrap());
    scratch.plugin("p", "1.0.0", &json!({ "SessionStart": on("", SCRIPT) }));
    scratch.write("s.toml", "plugin = \"p\"\n[[step]]\nprompt = \"hi\"\nexpect = { model_sees = \"helped\" }");
    for (script, code) in
        [("helper-one", 0), ("command -v helper-one >/dev/null || exit 0; helper-one", 0), ("helper-two", 4)]
    {
        scratch.write("p/hook.sh", &format!("#!/bin/sh\n{script}\n"));
        let mut command = scratch.command(&["run", "s.toml", "--sandbox", crate::support::any_sandbox()]);
        Ran::from(command.env("PATH", &path).output().unwrap()).exits(code);
    }
}

#[test]
fn a_scenario_as_windows_saves_it_gives_the_same_result() {
    let scratch = Scratch::new();
    scratch.write("mes règles/.keep", "").copy("fixtures/cases/good-guard/plugin", "mes règles/gardé");
    let plugin = scratch.path("mes règles/gardé");
    let clean = format!(
        "plugin = {plugin:?}\n\n[[step]]\nbash = '''\ntouch été\ntouch \"l'hiver\"'''\nexpect = {{ file = [\"été\", \"l'hiver\"] }}\n"
    );
    scratch.write("mes règles/à moi.toml", &format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    scratch.drive(&["run", "mes règles", "--out", "out"]).exits(0);
    assert!(!scratch.read("out/inputs.json").contains(scratch.path("").to_str().unwrap()));
}

#[test]
fn a_bad_scenario_is_refused_before_any_sandbox_starts() {
    let scratch = Scratch::new();
    scratch.copy("fixtures/cases/good-guard/plugin", "p");
    for (text, said) in [
        ("plugin = \"p\"\n[[step]]\nbash = \"ls\"\nexpect = { alowed = true }", "did you mean `allowed`?"),
        ("plugin = \"gone\"\n[[step]]\nbash = \"ls\"\nexpect = { allowed = true }", "s.toml:1:1"),
        ("plugin = \"p\"\n[[step]]\nbash = \"ls\"", "no expectation"),
        ("plugin = \"p\"\n[[step]]\nbash = \"ls\"\nexpect = { not_ran = \"PreToolUs\" }", "did you mean `PreToolUse`?"),
        (
            "plugin = \"p\"\n[[step]]\nprobe = \"x\"\nexpect = { build = \"absent\" }",
            "a probe fires only UserPromptSubmit",
        ),
        (
            "plugin = \"p\"\nenv = { HOME = \"/\" }\n[[step]]\nbash = \"ls\"\nexpect = { allowed = true }",
            "set by the harness",
        ),
    ] {
        let mut command =
            scratch.write("s.toml", text).command(&["run", "s.toml", "--sandbox", "docker", "--out", "out"]);
        Ran::from(command.env("DOCKER_HOST", "unix:///nowhere").output().unwrap()).exits(2).says(said);
        assert!(!scratch.path("out").exists());
    }
}
