//! From what a shell or a client said, to the reason why a hook never got to its own work.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::sketch::{CODEX_ROOT, ROOT, Sketch, build, exec, http, ran, shell, with};
use crate::format::build::{Build, FileMode};
use crate::hook::HookForm;
use crate::verdict::{CrashKind, Fault, StartFailure, fault_of, missing_programs};

const EVENT: &str = "PreToolUse";
const SCRIPT: &str = "hook.sh";
const EXITED_1: Option<Fault> = Some(Fault::Crashed {
    exit: Some(1),
    kind: CrashKind::Unexplained,
});

/// A plugin that has `hook.sh`, and one hook. In each text, `@` stands for the plugin's folder.
struct Plugin(Build);

impl Plugin {
    fn with_handler(handler: Value) -> Self {
        let handler = serde_json::from_str(&in_folder(&handler.to_string())).unwrap();
        Self(build("plugin", &[handler], &[(SCRIPT, "")]))
    }

    fn running(command: &str) -> Self {
        Self::with_handler(shell(EVENT, command))
    }

    fn with_script_mode(mut self, mode: FileMode) -> Self {
        self.0.files.get_mut(SCRIPT).unwrap().mode = mode;
        self
    }

    fn with_crlf(mut self) -> Self {
        self.0.crlf.push(SCRIPT.into());
        self
    }

    /// The fault, where the recorder sees the hook end like this.
    fn ends(self, exit: i32, stderr: &str) -> Option<Fault> {
        let mut sketch = Sketch::of_builds(vec![self.0]);
        let command =
            sketch.inspect(|facts| facts.spec.first_declarations().hooks[0].command.clone());
        sketch.run(ran(EVENT, &command).exits(exit, &in_folder(stderr)));
        sketch.inspect_first_run(fault_of)
    }

    /// The fault, where only the client's frames tell of the run.
    fn ends_unrecorded(self, exit: i32, said: &str) -> Option<Fault> {
        let mut sketch = Sketch::of_builds(vec![self.0]);
        sketch.announce(ran(EVENT, "").exits(exit, &in_folder(said)).frames());
        sketch.inspect_first_run(fault_of)
    }
}

fn in_folder(text: &str) -> String {
    text.replace('@', ROOT)
}

/// The usual plugin, whose command is the script.
fn plugin() -> Plugin {
    Plugin::running("@/hook.sh")
}

fn cannot_start(failure: StartFailure) -> Option<Fault> {
    Some(Fault::CannotStart {
        failure,
        refuses_everything: false,
        is_certain: true,
    })
}

fn cannot_start_and_refuses(failure: StartFailure) -> Option<Fault> {
    Some(Fault::CannotStart {
        failure,
        refuses_everything: true,
        is_certain: true,
    })
}

fn lacks_program(program: &str) -> Option<Fault> {
    cannot_start(StartFailure::ProgramMissing {
        program: program.into(),
    })
}

#[test]
fn a_refusal_may_quote_the_words_of_a_failure() {
    for reason in [
        "hook.sh: not found in the allow list",
        "EACCES or ENOENT is your problem",
        "notes.sh: line 3: syntax error near `fi'",
    ] {
        assert_eq!(plugin().ends(2, reason), None, "{reason}");
    }
}

#[test]
fn an_interpreters_exit_2_is_no_refusal() {
    for (command, stderr) in [
        ("@/hook.sh", "@/lib.sh: line 3: syntax error near `fi'"),
        (
            "cd @; sh ./hook.sh",
            "./hook.sh: 3: Syntax error: \"fi\" unexpected",
        ),
        ("true (", "/bin/sh: 1: Syntax error: end of file unexpected"),
        ("@/hook.sh", "jq: error: syntax error"),
    ] {
        let fault = Plugin::running(command).ends(2, stderr);
        assert_eq!(
            fault,
            cannot_start_and_refuses(StartFailure::InterpreterGaveUp),
            "{stderr}"
        );
    }
}

#[test]
fn a_script_that_began_and_exited_1_has_crashed() {
    assert_eq!(
        plugin().ends(1, "@/hook.sh: line 3: syntax error near `fi'"),
        EXITED_1
    );
    assert_eq!(plugin().ends(1, "@/hook.sh: something is wrong"), EXITED_1);
}

#[test]
fn a_scripts_mode_is_blamed_only_where_it_is_not_executable_and_had_to_be() {
    let without_mode = plugin().with_script_mode(FileMode::File);
    assert_eq!(
        without_mode.ends(126, "sh: 1: @/hook.sh: Permission denied"),
        cannot_start(StartFailure::NotExecutable(SCRIPT.into()))
    );
    assert_eq!(
        plugin().ends(126, "sh: 1: @/hook.sh: Exec format error"),
        cannot_start(StartFailure::ProgramNotExecutable)
    );
    let given_to_sh = Plugin::running("sh @/hook.sh").with_script_mode(FileMode::File);
    assert_eq!(given_to_sh.ends(1, "it broke"), EXITED_1);
}

#[test]
fn a_script_that_is_there_and_is_not_found_lacks_its_interpreter_or_is_a_link() {
    let not_found = "sh: 1: @/hook.sh: not found";
    assert_eq!(
        plugin().ends(127, not_found),
        cannot_start(StartFailure::InterpreterMissing(SCRIPT.into()))
    );
    assert_eq!(
        plugin()
            .with_script_mode(FileMode::Link)
            .ends(127, not_found),
        cannot_start(StartFailure::DanglingLink(SCRIPT.into()))
    );
}

#[test]
fn a_missing_program_is_named() {
    let bad_interpreter = "bash: @/hook.sh: /usr/bin/ruby: bad interpreter: No such file";
    assert_eq!(plugin().ends(127, bad_interpreter), lacks_program("ruby"));
    assert_eq!(
        plugin().ends(127, "@/hook.sh: 3: jq: not found"),
        lacks_program("jq")
    );
}

#[test]
fn a_missing_program_is_read_from_each_runtimes_words() {
    for said in [
        "hook.sh: line 2: uv: command not found",
        "/usr/bin/env: 'uv': No such file or directory",
        "Error: spawn uv ENOENT",
        "FileNotFoundError: [Errno 2] No such file or directory: 'uv'",
    ] {
        assert_eq!(
            missing_programs(said),
            BTreeSet::from(["uv".into()]),
            "{said}"
        );
    }
}

#[test]
fn a_bash_test_that_is_not_found_is_no_missing_program() {
    assert_eq!(
        plugin().ends(127, "@/hook.sh: 3: [[: not found"),
        cannot_start(StartFailure::BashSyntaxUnderSh)
    );
}

#[test]
fn a_path_that_leads_to_no_file_is_a_missing_script() {
    for (command, stderr) in [
        ("@/hook.sh", "@/hook.sh: line 3: ./gone: No such file"),
        ("@/hook.sh", "sh: 1: @/bin/gone: No such file"),
        ("@/lib/hook.sh", "sh: 1: @/lib/hook.sh: not found"),
    ] {
        let fault = Plugin::running(command).ends(127, stderr);
        assert_eq!(fault, cannot_start(StartFailure::ScriptMissing), "{stderr}");
    }
    assert_eq!(
        Plugin::running("sh @/hook.sh").ends(2, "sh: 0: cannot open @/hook.sh: No such file"),
        cannot_start_and_refuses(StartFailure::ScriptMissing)
    );
}

#[test]
fn a_variable_in_the_shells_complaint_was_not_expanded() {
    let quoted = Plugin::running("'$CLAUDE_PROJECT_DIR/hook.sh'");
    assert_eq!(
        quoted.ends(127, "sh: 1: $CLAUDE_PROJECT_DIR/hook.sh: not found"),
        cannot_start(StartFailure::VariableNotExpanded)
    );
}

#[test]
fn crlf_line_ends_are_blamed_only_where_the_script_stumbles() {
    let crlf = StartFailure::CrlfLineEnds(SCRIPT.into());
    for (exit, stderr) in [
        (127, "sh: 1: @/hook.sh: not found"),
        (126, "@/hook.sh: cannot execute"),
        (0, "@/hook.sh: 2: true\r: not found"),
    ] {
        assert_eq!(
            plugin().with_crlf().ends(exit, stderr),
            cannot_start(crlf.clone()),
            "{stderr}"
        );
    }
    let syntax_error = "@/hook.sh: 9: Syntax error: end of file unexpected";
    assert_eq!(
        plugin().with_crlf().ends(2, syntax_error),
        cannot_start_and_refuses(crlf)
    );
    assert_eq!(plugin().with_crlf().ends(2, "not that command"), None);
}

#[test]
fn a_byte_order_mark_is_sure_to_matter_only_to_a_script_that_needs_bash() {
    let complaint = "@/hook.sh: 1: \u{feff}#!/bin/bash: not found";
    let failure = StartFailure::ByteOrderMark(SCRIPT.into());
    assert_eq!(
        plugin().ends(0, &format!("{complaint}\n[[: not found")),
        cannot_start(failure.clone())
    );
    assert_eq!(
        plugin().ends(0, complaint),
        Some(Fault::CannotStart {
            failure,
            refuses_everything: false,
            is_certain: false
        })
    );
}

#[test]
fn arguments_that_the_client_drops_are_blamed_only_for_a_failure() {
    for (arguments, exit, expected) in [
        (
            json!(["a"]),
            1,
            cannot_start(StartFailure::FormNotRun(HookForm::Exec)),
        ),
        (json!(["a"]), 0, None),
        (json!([]), 1, EXITED_1),
    ] {
        let mut sketch = Sketch::of(&[with(shell(EVENT, "node"), "args", arguments)]);
        sketch
            .on_codex()
            .run(ran(EVENT, "node").at_root(CODEX_ROOT).exits(exit, ""));
        assert_eq!(sketch.inspect_first_run(fault_of), expected);
    }
}

#[test]
fn only_an_exec_form_hook_can_have_its_arguments_in_its_program() {
    let no_interpreter = cannot_start(StartFailure::InterpreterMissing(SCRIPT.into()));
    for (handler, expected) in [
        (
            exec(EVENT, "@/hook.sh now"),
            cannot_start(StartFailure::ArgumentsInProgram),
        ),
        (exec(EVENT, "@/hook.sh"), no_interpreter.clone()),
        (shell(EVENT, "@/hook.sh now"), no_interpreter),
    ] {
        let said = format!("ENOENT '{}'", handler["command"].as_str().unwrap());
        assert_eq!(
            Plugin::with_handler(handler).ends_unrecorded(1, &said),
            expected
        );
    }
}

#[test]
fn an_exec_form_hook_is_judged_by_the_clients_words_unless_it_refused() {
    for (exit, said, expected) in [
        (
            1,
            "Executable not found in $PATH: \"jq\"",
            lacks_program("jq"),
        ),
        (
            1,
            "EACCES",
            cannot_start(StartFailure::ProgramNotExecutable),
        ),
        (1, "it broke", EXITED_1),
        (2, "ENOENT is not allowed here", None),
    ] {
        let fault = Plugin::with_handler(exec(EVENT, "jq")).ends_unrecorded(exit, said);
        assert_eq!(fault, expected, "{said}");
    }
}

#[test]
fn an_http_hook_is_judged_by_its_status_alone() {
    let failure = Plugin::with_handler(http(EVENT)).ends_unrecorded(500, "ENOENT");
    assert_eq!(failure, Some(Fault::ServerDidNotAnswer));
    assert_eq!(
        Plugin::with_handler(http(EVENT)).ends_unrecorded(200, ""),
        None
    );
}

#[test]
fn an_mcp_tool_hook_that_fails_could_not_reach_its_tool() {
    let handler = json!({ "event": EVENT, "type": "mcp_tool", "server": "s", "tool": "t" });
    let failure = Plugin::with_handler(handler.clone()).ends_unrecorded(1, "");
    assert_eq!(failure, Some(Fault::McpToolUnreachable));
    assert_eq!(Plugin::with_handler(handler).ends_unrecorded(0, ""), None);
}
