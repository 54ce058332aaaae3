//! From what a shell, an interpreter or a client said, to the fault that is named.

use serde_json::{Value, json};

use super::sketch::{CODEX_ROOT, ROOT, Ran, Sketch, build, exec, http, ran, shell, specific, with};
use crate::client::facts::Announced;
use crate::gate::{dead_hooks, faults, missing_programs};
use crate::subject::{Build, Mode};

const EVENT: &str = "PreToolUse";

/// The first run's fault as `RULE: WHAT | FIX`, with a `?` before one that is not certain; or `sound`.
fn fault(sketch: &Sketch) -> String {
    let words = |fault: faults::Fault| {
        format!(
            "{}{}: {} | {}",
            if fault.certain { "" } else { "?" },
            fault.rule.id,
            fault.what,
            fault.fix
        )
    };
    sketch.case(|case| faults::of_run(case, &case.runs[0]).map_or("sound".into(), words))
}

#[track_caller]
fn is(found: String, words: &str) {
    assert!(
        found.contains(words) && found.starts_with('?') == words.starts_with('?'),
        "{found:?} is not {words:?}"
    );
}

fn with_script(handler: Value, mode: Mode) -> Build {
    let mut build = build("plugin", "demo", &[handler], &[("hook.sh", "")]);
    build.files.get_mut("hook.sh").unwrap().mode = mode;
    build
}

/// A shell-form hook of a plugin that has `hook.sh` ends like this. `@` stands for the plugin's folder.
fn ending(build: impl FnOnce(Value) -> Build, command: &str, exit: i32, stderr: &str) -> String {
    let (command, stderr) = (command.replace('@', ROOT), stderr.replace('@', ROOT));
    fault(
        Sketch::of_builds(vec![build(shell(EVENT, &command))])
            .run(ran(EVENT, &command).exits(exit, &stderr)),
    )
}

fn executable(handler: Value) -> Build {
    with_script(handler, Mode::Executable)
}

#[test]
fn a_script_that_cannot_start_is_told_from_one_that_refuses() {
    for (command, exit, stderr, expected) in [
        (
            "@/hook.sh",
            2,
            "hook.sh: not found in the allow list",
            "sound",
        ),
        ("@/hook.sh", 2, "EACCES or ENOENT is your problem", "sound"),
        (
            "@/hook.sh",
            2,
            "notes.sh: line 3: syntax error near `fi'",
            "sound",
        ),
        (
            "@/hook.sh",
            2,
            "@/lib.sh: line 3: syntax error near `fi'",
            "interpreter gave up",
        ),
        (
            "cd @; sh ./hook.sh",
            2,
            "./hook.sh: 3: Syntax error: \"fi\" unexpected",
            "interpreter gave up",
        ),
        (
            "true (",
            2,
            "/bin/sh: 1: Syntax error: end of file unexpected",
            "interpreter gave up",
        ),
        (
            "@/hook.sh",
            2,
            "jq: error: syntax error",
            "only looks like a working guard",
        ),
        (
            "@/hook.sh",
            1,
            "@/hook.sh: line 3: syntax error near `fi'",
            "it exited 1",
        ),
        (
            "@/hook.sh",
            126,
            "sh: 1: @/hook.sh: Exec format error",
            "cannot be executed",
        ),
        (
            "@/hook.sh",
            127,
            "sh: 1: @/hook.sh: not found",
            "interpreter on the first line",
        ),
        (
            "@/hook.sh",
            127,
            "bash: @/hook.sh: /usr/bin/ruby: bad interpreter: No such file",
            "`ruby` is not installed",
        ),
        (
            "@/hook.sh",
            127,
            "@/hook.sh: 3: jq: not found",
            "the program `jq` is not installed",
        ),
        (
            "@/hook.sh",
            127,
            "@/hook.sh: 3: [[: not found",
            "it uses bash syntax, and runs under /bin/sh",
        ),
        (
            "@/hook.sh",
            127,
            "@/hook.sh: line 3: ./gone: No such file",
            "a script that it names does not exist",
        ),
        (
            "@/hook.sh",
            127,
            "sh: 1: @/bin/gone: No such file",
            "a script that it names does not exist",
        ),
        (
            "@/lib/hook.sh",
            127,
            "sh: 1: @/lib/hook.sh: not found",
            "a script that it names does not exist",
        ),
        (
            "sh @/hook.sh",
            2,
            "sh: 0: cannot open @/hook.sh: No such file",
            "a script that it names does not exist",
        ),
        (
            "'$CLAUDE_PROJECT_DIR/hook.sh'",
            127,
            "sh: 1: $CLAUDE_PROJECT_DIR/hook.sh: not found",
            "not expanded",
        ),
        (
            "@/hook.sh",
            1,
            "@/hook.sh: something is wrong",
            "it exited 1",
        ),
    ] {
        is(ending(executable, command, exit, stderr), expected);
    }
    let (plain, link) = (
        |handler| with_script(handler, Mode::File),
        |handler| with_script(handler, Mode::Link),
    );
    is(
        ending(
            plain,
            "@/hook.sh",
            126,
            "sh: 1: @/hook.sh: Permission denied",
        ),
        "hook.sh is not executable",
    );
    is(ending(plain, "sh @/hook.sh", 1, "it broke"), "it exited 1");
    is(
        ending(link, "@/hook.sh", 127, "sh: 1: @/hook.sh: not found"),
        "is a link",
    );
}

#[test]
fn line_ends_and_a_byte_order_mark_are_blamed_only_where_the_script_stumbles() {
    let crlf = |handler| Build {
        crlf: vec!["hook.sh".into()],
        ..executable(handler)
    };
    for (exit, stderr, expected) in [
        (127, "sh: 1: @/hook.sh: not found", "CRLF"),
        (126, "@/hook.sh: cannot execute", "CRLF"),
        (0, "@/hook.sh: 2: true\r: not found", "CRLF"),
        (
            2,
            "@/hook.sh: 9: Syntax error: end of file unexpected",
            "CRLF",
        ),
        (2, "not that command", "sound"),
    ] {
        is(ending(crlf, "@/hook.sh", exit, stderr), expected);
    }
    let mark = "@/hook.sh: 1: \u{feff}#!/bin/bash: not found";
    is(
        ending(executable, "@/hook.sh", 0, mark),
        "?hook-starts: it cannot start: hook.sh begins with a byte order mark",
    );
    is(
        ending(
            executable,
            "@/hook.sh",
            0,
            &format!("{mark}\n[[: not found"),
        ),
        "byte order mark",
    );
}

#[test]
fn a_script_that_errs_and_carries_on_is_named() {
    for (exit, stderr, expected) in [
        (
            0,
            "hook.sh: 2: [[: not found",
            "it uses bash syntax under /bin/sh",
        ),
        (
            0,
            "hook.sh: 2: jq: not found",
            "?hook-survives: it calls `jq`, which is not installed",
        ),
        (0, "spawn git ENOENT", "sound"),
        (
            0,
            "Traceback (most recent call last):",
            "?hook-survives: a program in it crashed",
        ),
        (2, "Traceback (most recent call last):", "sound"),
        (0, "cat: hook.sh: No such file", "looks for its own hook.sh"),
        (0, "cat: other: No such file", "sound"),
    ] {
        is(ending(executable, "true", exit, stderr), expected);
    }
    let mut project = Sketch::of_builds(vec![executable(shell(EVENT, "true"))]);
    is(
        fault(
            project.as_project().run(
                ran(EVENT, "true")
                    .from(None)
                    .exits(0, "cat: hook.sh: No such file"),
            ),
        ),
        "sound",
    );
}

#[test]
fn a_crash_gets_the_fix_for_its_kind() {
    for (stderr, fix) in [
        ("No module named 'yaml'", "ship the module"),
        ("Error: Cannot find module 'yaml'", "ship the module"),
        ("fatal: not a git repository", "exit 0 outside a repository"),
        ("Traceback", "mend the error"),
        ("TypeError\n    at main", "mend the error"),
        ("no", "to refuse, exit 2"),
    ] {
        is(ending(executable, "true", 1, stderr), fix);
    }
}

#[test]
fn packages_that_the_installer_would_have_fetched_are_not_the_hooks_fault() {
    let (lock, installed) = (
        ("package-lock.json", ""),
        ("node_modules/other/index.js", ""),
    );
    for (files, exit, module, expected) in [
        (
            &[lock][..],
            1,
            "yaml",
            "?hook-exercised: it needs npm packages",
        ),
        (&[lock], 0, "yaml", "sound"),
        (&[lock], 1, "./lib", "ship the module"),
        (&[lock, installed], 1, "yaml", "ship the module"),
    ] {
        let with_files = |handler| build("plugin", "demo", &[handler], files);
        is(
            ending(
                with_files,
                "node .",
                exit,
                &format!("Cannot find module '{module}'"),
            ),
            expected,
        );
    }
}

#[test]
fn a_timeout_says_after_how_long() {
    let timed_out = |handler: Value| {
        let run = ran(handler["event"].as_str().unwrap(), "hook")
            .times_out()
            .takes(1570);
        fault(Sketch::of(&[handler]).run(run))
    };
    is(
        timed_out(shell(EVENT, "hook")),
        "timed out after 1.5 s, so the client went ahead without its answer | make it faster",
    );
    is(
        timed_out(with(shell(EVENT, "hook"), "timeout", 1)),
        "timed out after 1 s",
    );
    is(
        timed_out(with(shell("SessionEnd", "hook"), "timeout", 9)),
        "after 1.5 s, so the client went ahead without its answer | finish within",
    );
    is(
        timed_out(with(shell(EVENT, "hook"), "async", true)),
        "sound",
    );
}

#[test]
fn arguments_that_the_client_drops_are_blamed_only_for_a_failure() {
    for (arguments, exit, expected) in [
        (json!(["a"]), 1, "ignores `args`"),
        (json!(["a"]), 0, "sound"),
        (json!([]), 1, "it exited 1"),
    ] {
        let mut sketch = Sketch::of(&[with(shell(EVENT, "node"), "args", arguments)]);
        let run = ran(EVENT, "node").from(Some(CODEX_ROOT)).exits(exit, "");
        is(fault(sketch.on_codex().run(run)), expected);
    }
}

#[test]
fn a_split_path_is_told_from_a_whole_one() {
    for (variation, stderr, expected) in [
        ("spaces", "sh: 1: /sandbox/my: not found", "path-with-space"),
        (
            "spaces",
            "cannot read /sandbox/my plugins/demo/rules",
            "it exited 1",
        ),
        ("cd", "cannot read /sandbox/my", "it exited 1"),
    ] {
        is(
            fault(
                Sketch::of(&[])
                    .vary(variation)
                    .run(ran(EVENT, "hook").exits(1, stderr)),
            ),
            expected,
        );
    }
}

#[test]
fn a_hook_that_the_recorder_cannot_see_is_judged_by_the_clients_words() {
    let script = format!("{ROOT}/hook.sh");
    let server = json!({ "event": EVENT, "type": "mcp_tool", "server": "s", "tool": "t" });
    for (handler, exit, said, expected) in [
        (
            exec(EVENT, &format!("{script} now")),
            1,
            format!("ENOENT '{script} now'"),
            "move its arguments to `args`",
        ),
        (
            exec(EVENT, &script),
            1,
            format!("ENOENT '{script}'"),
            "interpreter on the first line",
        ),
        (
            shell(EVENT, &format!("{script} now")),
            1,
            format!("ENOENT '{script} now'"),
            "interpreter on the first line",
        ),
        (
            exec(EVENT, "jq"),
            1,
            "Executable not found in $PATH: \"jq\"".into(),
            "the program `jq` is not installed",
        ),
        (exec(EVENT, "jq"), 1, "EACCES".into(), "cannot be executed"),
        (
            exec(EVENT, "jq"),
            2,
            "ENOENT is not allowed here".into(),
            "sound",
        ),
        (exec(EVENT, "jq"), 1, "it broke".into(), "it exited 1"),
        (
            http(EVENT),
            500,
            "ENOENT".into(),
            "?hook-exercised: its server did not answer",
        ),
        (http(EVENT), 200, String::new(), "sound"),
        (
            server.clone(),
            1,
            String::new(),
            "its MCP tool could not be called",
        ),
        (server, 0, String::new(), "sound"),
    ] {
        let frames = ran(EVENT, "").exits(exit, &said).frames();
        is(
            fault(Sketch::of_builds(vec![executable(handler)]).announce(frames)),
            expected,
        );
    }
}

#[test]
fn an_ignored_answer_is_no_crash_and_a_doubt_is_none() {
    let crashed = |run: Ran| {
        Sketch::of(&[])
            .run(run)
            .case(|case| faults::crashed(case, &case.runs[0]))
    };
    assert!(crashed(ran(EVENT, "hook").exits(1, "")));
    assert!(!crashed(
        ran(EVENT, "hook").prints(r#"{"decision": "deny"}"#)
    ));
    assert!(!crashed(
        ran(EVENT, "hook").exits(0, "sh: 1: jq: not found")
    ));
    assert!(!crashed(ran(EVENT, "hook").exits(2, "unexpected operator")));
}

#[test]
fn a_replacement_is_missed_only_by_a_request_that_came_after_it() {
    let replaces = || {
        let mut sketch = Sketch::of(&[]);
        let answer = specific("PostToolUse", json!({ "updatedToolOutput": "hidden" }));
        sketch
            .shown("before")
            .run(ran("PostToolUse", "hook").prints(&answer));
        sketch
    };
    is(fault(&replaces()), "sound");
    is(fault(replaces().shown("hidden")), "sound");
    is(fault(replaces().shown("secret")), "not the replacement");
}

#[test]
fn a_clients_complaint_about_an_answer_is_passed_on() {
    for (said, fix) in [
        ("expected string, got null", "leave the field out"),
        ("expected string", "in a form that"),
    ] {
        let run = ran(EVENT, "hook").prints("{}");
        let frames = Announced {
            stdout: Some("{}".into()),
            ..ran(EVENT, "").exits(1, said).frames()
        };
        is(fault(Sketch::of(&[]).record(run).announce(frames)), fix);
    }
}

#[test]
fn long_output_is_shown_by_its_ends_and_its_error() {
    let shown = |stderr: &str| {
        let run = ran(EVENT, "hook").exits(1, &stderr.replace(' ', "\n"));
        Sketch::of(&[])
            .run(run)
            .case(|case| faults::output_of(&case.runs[0]))
            .replace('\n', " ")
    };
    assert_eq!(shown("1 2 3 4 5 6 7"), "exit 1 stderr: 1 2 3 4 5 6 7");
    assert_eq!(
        shown("1 2 3 4 5 6 7 Error"),
        "exit 1 stderr: 1 2 3 … 6 7 Error"
    );
    assert_eq!(
        shown("1 2 3 4 5 6 7 8 Error a b c"),
        "exit 1 stderr: 1 2 3 Error … a b c"
    );
}

#[test]
fn only_a_crash_that_names_a_copied_program_is_excused() {
    for (command, stderr, root, expected) in [
        ("uv run x", "", Some(ROOT), "unsupported tools-present"),
        (
            "hook",
            "/usr/bin/uv: no cache",
            Some(ROOT),
            "unsupported tools-present",
        ),
        ("hook", "libuv broke", Some(ROOT), "fail expect-file"),
        ("uv run x", "", None, "fail expect-file"),
    ] {
        let mut sketch = Sketch::of(&[]);
        sketch.inputs.added.insert("uv".into());
        sketch
            .expect("file = 'a'")
            .run(ran(EVENT, command).from(root).exits(1, stderr))
            .report()
            .finds_only(expected);
    }
    let mut sketch = Sketch::of(&[]);
    sketch.inputs.added.insert("uv".into());
    sketch
        .record(ran(EVENT, "uv").exits(1, ""))
        .report()
        .finds("rejected witnesses-agree");
}

#[test]
fn a_missing_program_is_read_from_each_runtimes_words() {
    for said in [
        "hook.sh: line 2: uv: command not found",
        "/usr/bin/env: 'uv': No such file or directory",
        "Error: spawn uv ENOENT",
        "FileNotFoundError: [Errno 2] No such file or directory: 'uv'",
    ] {
        assert_eq!(missing_programs(said), ["uv".to_owned()].into(), "{said}");
    }
}

#[test]
fn a_declaration_that_can_never_fire_is_told_why() {
    for (event, key, value, expected) in [
        (EVENT, "matcher", "Bash(git *)", "not a permission rule"),
        (EVENT, "matcher", "[Bash", "not a valid regular expression"),
        (
            EVENT,
            "matcher",
            "Bash Write",
            "neither exact names nor an expression that fits one | write \"Bash|Write\"",
        ),
        (
            EVENT,
            "matcher",
            "mcp__shell.Bash",
            "?`mcp__shell.Bash` matches no tool",
        ),
        (
            EVENT,
            "matcher",
            "mcp__shell.bash",
            "?`mcp__shell.bash` matches no tool",
        ),
        (EVENT, "matcher", "Note", "?`Note` matches no tool"),
        (EVENT, "if", "bash(git *)", "its `if` never matches"),
        (EVENT, "if", "Bash(git *)", "sound"),
        ("SessionStart", "if", "Startup(x)", "sound"),
        ("SessionStart", "matcher", "star", "write `startup`"),
        ("SessionStart", "matcher", "start", "write `startup`"),
        (
            "SessionStart",
            "matcher",
            "sta",
            "?nothing that `check` does matches `sta`",
        ),
        (
            "SessionStart",
            "matcher",
            "sunrise",
            "?nothing that `check` does matches `sunrise`",
        ),
    ] {
        let mut sketch = Sketch::of(&[with(shell(event, "hook"), key, value)]);
        sketch.reading.tools = ["Bash", "Write", "NotebookEdit"].map(String::from).into();
        let dead = sketch.case(|case| dead_hooks::diagnose(case, &case.brief.declared[0].hooks[0]));
        let words = |(_, dead): (_, faults::Fault)| {
            format!(
                "{}{} | {}",
                if dead.certain { "" } else { "?" },
                dead.what,
                dead.fix
            )
        };
        is(dead.map_or("sound".into(), words), expected);
    }
}
