//! What every hook does with input that is odd or broken.

use serde_json::json;

use crate::project::{Project, RULES_FILE, run_with_input, sole_system_message};

const STOP_RULE: &str = "[[rule]]\nevent = 'Stop'\nmessage = 'café'\n";

#[test]
fn input_that_is_not_an_event_gets_a_quiet_answer_and_writes_nothing() {
    let project = Project::new();
    for (hook, quiet_answer) in [
        ("afk --client codex", "{}\n"),
        ("ui-flag", ""),
        ("rules --client claude-code", ""),
    ] {
        for input in ["", "[]", "{\"cut", "{}"] {
            let outcome = run_with_input(&mut project.command(hook), input);
            assert_eq!(outcome.code, 0, "{hook} on {input:?}");
            assert_eq!(outcome.stdout, quiet_answer, "{hook} on {input:?}");
        }
    }
    assert!(project.files_under(".").is_empty());
}

#[test]
fn settings_with_a_byte_order_mark_are_read_in_its_encoding() {
    let project = Project::new();
    let text = format!("\u{feff}{STOP_RULE}");
    let utf8 = text.as_bytes().to_vec();
    let utf16_le = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let utf16_be = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [utf8, utf16_le, utf16_be] {
        project.write(RULES_FILE, bytes);
        let answer = project.run_hook("rules --client codex", json!({ "hook_event_name": "Stop" }));
        assert_eq!(answer, json!({ "systemMessage": "café" }));
    }
}

#[test]
fn settings_that_are_not_text_are_refused() {
    let project = Project::new();
    let latin_1 = b"# one\n# caf\xe9\n".as_slice();
    let unpaired_surrogate = b"\xff\xfe\x3d\xd8\n\0".as_slice();
    let mut messages = Vec::new();
    for bytes in [latin_1, unpaired_surrogate] {
        project.write(RULES_FILE, bytes);
        let answer = project.run_hook("rules --client codex", json!({ "hook_event_name": "Stop" }));
        messages.push(project.mask(sole_system_message(&answer)));
    }
    insta::assert_snapshot!(messages.join("\n"));
}
