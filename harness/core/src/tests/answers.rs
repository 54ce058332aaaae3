//! Where the clients differ in what they make of an exit code, an answer or a declaration.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::sketch::{Sketch, SketchedRun, build, ran, shell, with};
use crate::client::CallEnd;
use crate::clients;
use crate::format::journal::Schemas;
use crate::format::layout::KEPT_OUTPUT_BYTES;
use crate::hook::HookForm;
use crate::hook::answer::{Answer, AnswerFlaw, HookOutput};
use crate::rules::Verdict;
use crate::testing::seeded;
use crate::util::json::{parse_frame, without_lone_surrogates};
use crate::verdict::{Fault, Lack, MatcherMistake, fault_of, why_dead};

const GUARD: &str = "PreToolUse";
const CLAUDE: &str = "claude-code";
const CODEX: &str = "codex";

fn denial(reason: &str) -> String {
    let fields = json!({ "hookEventName": GUARD, "permissionDecision": "deny", "permissionDecisionReason": "REASON" });
    json!({ "hookSpecificOutput": fields })
        .to_string()
        .replace("REASON", reason)
}

fn answer(client: &str, event: &str, exit: i32, stdout: &str) -> Answer {
    let output = HookOutput {
        input: crate::hook::HookInput::UNOBSERVED,
        event,
        exit,
        stdout,
        stderr: "on stderr",
    };
    let dialect = clients::named(client).unwrap().profile().dialect;
    dialect.answer(output, &Schemas::new())
}

fn fault_of_first_run(sketch: &Sketch) -> Option<Fault> {
    sketch.inspect_first_run(fault_of)
}

fn fault_of_first_hook(sketch: &Sketch) -> Option<Fault> {
    sketch.inspect(|facts| Some(why_dead(facts, &facts.spec.first_declarations().hooks[0])?.fault))
}

#[test]
fn a_denial_in_json_outweighs_the_exit_code_on_claude_code_alone() {
    for (client, exit, reason) in [
        (CLAUDE, 1, Some("in JSON")),
        (CLAUDE, 2, Some("in JSON")),
        (CODEX, 1, None),
        (CODEX, 2, Some("on stderr")),
    ] {
        let refusal = answer(client, GUARD, exit, &denial("in JSON")).refusal;
        assert_eq!(refusal.as_deref(), reason, "{client}, exit {exit}");
    }
}

#[test]
fn exit_2_refuses_whatever_is_wrong_with_the_json_beside_it() {
    let answer = answer(CLAUDE, GUARD, 2, r#"{"decision": "deny"}"#);
    assert_eq!(answer.refusal.as_deref(), Some("on stderr"));
    assert_eq!(answer.flaws, []);
}

#[test]
fn exit_1_is_a_crash_unless_it_comes_with_an_answer() {
    for (stdout, is_crash) in [(denial("no"), false), ("{}".into(), true)] {
        let mut sketch = Sketch::of(&[shell(GUARD, "hook")]);
        sketch.run(ran(GUARD, "hook").prints(&stdout).exits(1, ""));
        assert_eq!(fault_of_first_run(&sketch).is_some(), is_crash, "{stdout}");
    }
}

#[test]
fn half_a_character_voids_an_answer_on_codex_alone() {
    let stdout = denial(r"no \ud83d");
    let refusal = answer(CLAUDE, GUARD, 0, &stdout).refusal;
    assert_eq!(refusal.as_deref(), Some("no \u{fffd}"));
    let flaws = answer(CODEX, GUARD, 0, &stdout).flaws;
    assert!(matches!(flaws[..], [AnswerFlaw::InvalidJson(_)]));
}

#[test]
fn a_terminal_sequence_is_no_lost_text() {
    let answer = answer(CLAUDE, "Stop", 0, r#"{"terminalSequence": "\u0007bell"}"#);
    assert_eq!((answer.unseen, answer.flaws), (None, Vec::new()));
}

#[test]
fn exit_2_as_a_session_opens_is_a_message_on_claude_code_unless_it_loses_context() {
    let shown = answer(CLAUDE, "SessionStart", 2, "");
    assert_eq!(shown.message.as_deref(), Some("on stderr"));
    assert_eq!(shown.flaws, []);
    for (client, stdout) in [(CLAUDE, "house rules"), (CODEX, "")] {
        let flaws = answer(client, "SessionStart", 2, stdout).flaws;
        assert_eq!(flaws, [AnswerFlaw::Exit2Ignored], "{client}");
    }
}

#[test]
fn an_answer_longer_than_the_recorder_keeps_is_taken_from_the_frames_and_never_called_invalid() {
    let whole = denial(&"x".repeat(KEPT_OUTPUT_BYTES));
    let kept = &whole[..KEPT_OUTPUT_BYTES];
    assert_eq!(answer(CODEX, GUARD, 0, kept).flaws, []);

    let mut sketch = Sketch::of(&[shell(GUARD, "hook")]);
    sketch.record(ran(GUARD, "hook").prints(kept).cut_short());
    sketch.announce(ran(GUARD, "hook").prints(&whole).frames());
    assert!(sketch.inspect_first_run(|_, run| run.answer.refusal.is_some()));
}

fn blocking_on_failure(run: SketchedRun) -> Sketch {
    let handler = with(shell(run.event(), "hook"), "onFailure", "block");
    let mut sketch = Sketch::of(&[handler]);
    sketch
        .expect("denied = true")
        .run(run)
        .call(CallEnd::Refused)
        .model_ends();
    sketch
}

#[test]
fn a_guard_that_blocks_on_failure_refuses_by_exit_1_but_not_by_crashing() {
    let meant = blocking_on_failure(ran(GUARD, "hook").exits(1, "ask first"));
    assert_eq!(fault_of_first_run(&meant), None);
    assert_eq!(meant.judge().verdict(), Verdict::Pass);

    let trace = "Traceback (most recent call last):\nKeyError: 'x'";
    for run in [
        ran(GUARD, "hook").exits(1, trace),
        ran(GUARD, "hook").times_out(),
    ] {
        let broken = blocking_on_failure(run);
        let fault = fault_of_first_run(&broken);
        assert!(matches!(fault, Some(Fault::FailedClosed(_))), "{fault:?}");
        assert_eq!(broken.judge().verdict(), Verdict::Fail);
    }
}

#[test]
fn claude_code_never_blocks_a_stop_on_failure() {
    let fault = fault_of_first_run(&blocking_on_failure(ran("Stop", "hook").exits(1, "")));
    assert!(matches!(fault, Some(Fault::Crashed { .. })), "{fault:?}");
}

fn fault_of_mcp_hook(server: &str, said: &str) -> Option<Fault> {
    let handler = json!({ "event": GUARD, "type": "mcp_tool", "server": server, "tool": "t" });
    let mut sketch = Sketch::of(&[handler]);
    sketch
        .in_format_2()
        .announce(ran(GUARD, "").exits(1, said).frames());
    sketch.frames.tools = ["mcp__plugin_demo_own__t".into()].into();
    fault_of_first_run(&sketch)
}

#[test]
fn only_an_mcp_server_that_the_plugin_does_not_ship_is_a_lack() {
    let absent = "MCP server 'x' not connected";
    let lack = Fault::Lacked(Lack::McpServer("db".into()));
    assert_eq!(fault_of_mcp_hook("db", absent), Some(lack));
    for server in ["own", "plugin:demo:db"] {
        assert_eq!(
            fault_of_mcp_hook(server, absent),
            Some(Fault::McpToolUnreachable)
        );
    }
    let too_early = fault_of_mcp_hook("db", "not available (no MCP client context)");
    assert_eq!(too_early, Some(Fault::FormNotRunOnEvent(HookForm::McpTool)));
}

#[test]
fn a_hook_for_powershell_lacks_its_shell() {
    let mut sketch = Sketch::of(&[with(shell("SessionEnd", "Get-Date"), "shell", "powershell")]);
    let lack = Fault::Lacked(Lack::Program("pwsh".into()));
    assert_eq!(fault_of_first_hook(sketch.in_format_2()), Some(lack));
}

#[test]
fn a_hook_that_asks_a_model_is_dead_where_there_is_no_conversation() {
    for (event, hook_type, is_dead) in [
        ("SessionEnd", "prompt", true),
        ("PermissionRequest", "agent", true),
        ("PermissionRequest", "prompt", false),
        ("Stop", "agent", false),
    ] {
        let mut sketch =
            Sketch::of(&[json!({ "event": event, "type": hook_type, "prompt": "ok?" })]);
        sketch.frames.tools = ["Bash".into()].into();
        let expected = is_dead.then_some(Fault::FormNotRunOnEvent(HookForm::Model));
        assert_eq!(
            fault_of_first_hook(&sketch),
            expected,
            "{hook_type} on {event}"
        );
    }
}

fn mistake_in(matcher: &str, client: &str) -> Option<MatcherMistake> {
    let mut sketch = Sketch::of(&[with(shell(GUARD, "hook"), "matcher", matcher)]);
    if client == CODEX {
        sketch.on_codex();
    }
    sketch.frames.tools = ["Edit", "Write"].map(String::from).into();
    match fault_of_first_hook(&sketch) {
        Some(Fault::MatcherNeverMatches { mistake, .. }) => Some(mistake),
        _ => None,
    }
}

#[test]
fn codex_has_neither_look_around_nor_lists_with_commas() {
    let names = vec!["Edit".into(), "Write".into()];
    for (matcher, mistake) in [
        ("^(?!Read$).*", MatcherMistake::LookAround),
        ("Edit, Write", MatcherMistake::BadList { names }),
    ] {
        assert_eq!(mistake_in(matcher, CLAUDE), None);
        assert_eq!(mistake_in(matcher, CODEX), Some(mistake));
    }
}

#[test]
fn the_bare_name_of_an_mcp_server_selects_none_of_its_tools() {
    let mistake = MatcherMistake::BareServer("mcp__db".into());
    assert_eq!(mistake_in("mcp__db", CLAUDE), Some(mistake));
    for matcher in ["mcp__db.*", "mcp__db__query", "mcp__db|mcp__db__query"] {
        assert_eq!(mistake_in(matcher, CLAUDE), None, "{matcher}");
    }
}

#[test]
fn a_manifest_at_the_top_is_why_codex_lists_no_hook() {
    let builds = vec![build(
        "v1",
        &[shell("Stop", "hook")],
        &[("plugin.json", "{}")],
    )];
    let mut sketch = Sketch::of_builds(builds);
    assert_eq!(fault_of_first_hook(sketch.lists(&[])), None);
    let fault = fault_of_first_hook(sketch.on_codex());
    assert!(
        matches!(fault, Some(Fault::HiddenByManifest(_))),
        "{fault:?}"
    );
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn escaped_utf16_reads_as_its_lossy_decoding(
        units in prop::collection::vec(prop_oneof![0xd7fe..0xe002u16, Just(0x5c)], 0..8),
    ) {
        let escapes: String = units.iter().map(|unit| format!("\\u{unit:04x}")).collect();
        let text = String::from_utf16_lossy(&units);
        prop_assert_eq!(parse_frame(&format!("\"{escapes}\"")), Value::String(text));
    }

    #[test]
    fn sound_json_is_left_as_it_is(text in r"(\\|ud83d|é|😀){0,8}") {
        let json = json!(text).to_string();
        prop_assert_eq!(without_lone_surrogates(&json), json.as_str());
    }
}
