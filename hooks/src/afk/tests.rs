//! The transcript readers against a plain model, on generated and damaged input, and on a file that lags.

use std::io::{self, BufReader, Read};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::settings::Shared;
use super::turn::Format;
use super::*;

const START: i64 = 1_800_000_000;

#[derive(Clone, Copy, Debug)]
enum Step {
    /// So many seconds after the last one.
    Prompt(i64),
    Work,
    HandOff,
    Noise(usize),
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    Claude,
    CodexPaginated,
    CodexLegacy,
    CursorTimed,
    CursorUntimed,
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn row(shape: Shape, step: Step, time: &str) -> Value {
    let command = if matches!(step, Step::HandOff) {
        "cat skills/hand-off/SKILL.md"
    } else {
        "make café"
    };
    let call = json!([{ "type": "tool_use", "name": "Shell", "input": { "command": command } }]);
    let words = json!([{ "type": "text", "text": "see hand-off/SKILL.md" }]);
    let codex = |kind: &str, payload: Value| json!({ "type": kind, "payload": payload });
    let mut row = match (shape, step) {
        (Shape::Claude, Step::Prompt(_)) => json!({ "type": "user", "message": { "content": "go" } }),
        (Shape::Claude, Step::Noise(kind)) => [
            json!({ "type": "user", "toolUseResult": null, "message": { "content": "typed?" } }),
            json!({ "type": "user", "sourceToolAssistantUUID": "u", "message": { "content": call } }),
            json!({ "type": "user", "isMeta": true, "message": { "content": words } }),
            json!({ "type": "user", "isCompactSummary": true, "message": { "content": "so far" } }),
            json!({ "type": "user", "isSidechain": true, "message": { "content": "a task" } }),
            json!({ "type": "user", "message": { "content": "<command-name>/compact</command-name>" } }),
            json!({ "type": "user", "message": { "content": "<local-command-stdout>ok</local-command-stdout>" } }),
            json!({ "type": "user", "origin": { "kind": "task-notification" }, "message": { "content": "done" } }),
            json!({ "type": "assistant", "message": { "content": words } }),
            json!({ "type": "queue-operation", "content": "go" }),
        ][kind]
            .clone(),
        (Shape::Claude, _) => json!({ "type": "assistant", "message": { "content": call } }),
        (Shape::CodexLegacy, Step::Prompt(_)) => codex("event_msg", json!({ "type": "user_message", "message": "go" })),
        (Shape::CodexPaginated, Step::Prompt(_)) => {
            codex("event_msg", json!({ "type": "item_completed", "item": { "type": "UserMessage" } }))
        }
        (Shape::CodexPaginated | Shape::CodexLegacy, Step::Noise(kind)) => [
            codex("response_item", json!({ "type": "message", "role": "user", "content": words })),
            codex("response_item", json!({ "type": "message", "role": "assistant", "content": words })),
            codex("response_item", json!({ "type": "function_call_output", "output": "hand-off/SKILL.md" })),
            codex("event_msg", json!({ "type": "item_completed", "item": { "type": "HookPrompt" } })),
        ][kind % 4]
            .clone(),
        (Shape::CodexPaginated | Shape::CodexLegacy, _) => {
            codex("response_item", json!({ "type": "function_call", "name": "exec_command", "arguments": command }))
        }
        (Shape::CursorTimed, Step::Prompt(_)) => json!({ "event": "user_message", "text": "go" }),
        (Shape::CursorTimed, Step::Noise(_)) => json!({ "event": "assistant_message", "text": "on it" }),
        (Shape::CursorTimed, _) => json!({ "event": "tool_call", "name": "shell", "args": { "command": command } }),
        (Shape::CursorUntimed, Step::Prompt(_)) => return json!({ "role": "user", "message": { "content": words } }),
        (Shape::CursorUntimed, Step::Noise(_)) => return json!({ "type": "turn_ended", "status": "success" }),
        (Shape::CursorUntimed, _) => return json!({ "role": "assistant", "message": { "content": call } }),
    };
    row["timestamp"] = json!(time);
    row
}

fn transcript(shape: Shape, steps: &[Step]) -> String {
    let is_codex = matches!(shape, Shape::CodexPaginated | Shape::CodexLegacy);
    let mut text = String::from(if is_codex {
        "{\"type\":\"session_meta\"}\n"
    } else {
        ""
    });
    let mut second = START;
    for &step in steps {
        second += if let Step::Prompt(later) = step {
            later
        } else {
            0
        };
        text += &format!("{}\n", row(shape, step, &at(second).to_string()));
    }
    text
}

/// What the steps mean, worked out from the end.
fn model(shape: Shape, steps: &[Step]) -> Option<Turn> {
    let last = steps
        .iter()
        .rposition(|step| matches!(step, Step::Prompt(_)))?;
    let gaps: Vec<i64> = steps
        .iter()
        .filter_map(|step| {
            if let Step::Prompt(gap) = step {
                Some(*gap)
            } else {
                None
            }
        })
        .collect();
    let prompted = match shape {
        Shape::CursorUntimed => START,
        _ if gaps[1..].iter().any(|gap| *gap < 0) => return None,
        _ => START + gaps.iter().sum::<i64>(),
    };
    let shared = steps[last..]
        .iter()
        .any(|step| matches!(step, Step::HandOff));
    let worked = shared || steps[last..].iter().any(|step| matches!(step, Step::Work));
    Some(Turn {
        prompted: at(prompted),
        worked,
        shared,
    })
}

fn read(shape: Shape, bytes: &[u8]) -> Option<Turn> {
    fn reduce(format: impl Format, bytes: &[u8]) -> Option<Turn> {
        let mut reducer = Reducer::new(format, &Shared::SkillUsed);
        reducer.read(&mut Lines::new(bytes))?;
        reducer.turn()
    }
    match shape {
        Shape::Claude => reduce(claude::Claude::default(), bytes),
        Shape::CodexPaginated | Shape::CodexLegacy => reduce(codex::Codex::default(), bytes),
        _ => cursor::read(&mut Lines::new(bytes), Some(at(START)), &Shared::SkillUsed),
    }
}

fn shapes() -> impl Strategy<Value = Shape> {
    use Shape::*;
    prop::sample::select(vec![
        Claude,
        CodexPaginated,
        CodexLegacy,
        CursorTimed,
        CursorUntimed,
    ])
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        3 => (-5..100_i64).prop_map(Step::Prompt),
        3 => Just(Step::Work),
        1 => Just(Step::HandOff),
        6 => (0..10_usize).prop_map(Step::Noise),
    ];
    prop::collection::vec(step, 1..16)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn only_what_follows_the_last_prompt_counts(shape in shapes(), steps in steps()) {
        let text = transcript(shape, &steps);
        prop_assert_eq!(read(shape, text.as_bytes()), model(shape, &steps));
        let resaved = format!("\u{feff}{}", text.replace('\n', "\r\n\r\n"));
        prop_assert_eq!(read(shape, resaved.trim_end().as_bytes()), model(shape, &steps));
    }

    #[test]
    fn a_last_line_being_written_is_left_out(shape in shapes(), steps in steps(), cut: prop::sample::Index) {
        let (text, earlier) = (transcript(shape, &steps), &steps[..steps.len() - 1]);
        let start = transcript(shape, earlier).len();
        let end = start + cut.index(text.len() - 1 - start);
        prop_assert_eq!(read(shape, &text.as_bytes()[..end]), model(shape, earlier));
    }

    #[test]
    fn a_damaged_row_makes_it_unreadable(shape in shapes(), steps in steps(), junk: Vec<u8>) {
        let text = transcript(shape, &steps);
        prop_assert_eq!(read(shape, &[b"{\"cut\n", junk.as_slice(), b"\n", text.as_bytes()].concat()), None);
        prop_assert_eq!(read(shape, &[text.as_bytes(), b"[", junk.as_slice(), b"\n"].concat()), None);
    }

    #[test]
    fn another_clients_transcript_has_no_turn(written in shapes(), reader in shapes(), steps in steps()) {
        let client = |shape| (shape as u8).div_ceil(2);
        prop_assume!(client(written) != client(reader));
        prop_assert_eq!(read(reader, transcript(written, &steps).as_bytes()), None);
    }
}

#[test]
fn a_row_over_the_limit_makes_it_unreadable() {
    let rows = |size: usize| {
        Lines::new(BufReader::new(io::repeat(b' ').take(size as u64))).each(|_| Some(()))
    };
    assert_eq!(
        (rows(lines::MAX_ROW_BYTES), rows(lines::MAX_ROW_BYTES + 1)),
        (Some(()), None)
    );
}

/// A file that ends once, and has more to read afterwards.
struct Lagging<'a>(std::slice::Iter<'a, &'a str>);

impl Read for Lagging<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0
            .next()
            .map_or(&b""[..], |piece| piece.as_bytes())
            .read(buffer)
    }
}

#[test]
fn claude_codes_late_rows_are_waited_for() {
    let folder = tempfile::tempdir().unwrap();
    let settings = Settings::load(folder.path()).unwrap();
    let turn = |prompt_id: &str, late: &str| {
        let event =
            json!({ "prompt_id": prompt_id, "last_assistant_message": "Done." }).to_string();
        let early = format!(
            r#"{{"type":"user","promptId":"p1","timestamp":{START},"message":{{"content":"go"}}}}"#
        );
        let closing =
            r#"{"type":"assistant","message":{"content":[{"type":"text","text":"Done."}]}}"#;
        let pieces = [&early, "\n", &late[..9], "", &late[9..], closing, "\n"];
        let mut lines = Lines::new(BufReader::new(Lagging(pieces.iter())));
        read_claude(
            &mut lines,
            &Event::parse(&event).unwrap(),
            &settings,
            at(START + 7200),
        )
    };
    let work = transcript(Shape::Claude, &[Step::Work]);
    assert_eq!(
        turn("p1", &work),
        Some(Turn {
            prompted: at(START),
            worked: true,
            shared: false
        })
    );
    assert_eq!(
        turn("p2", &work),
        None,
        "the prompt that began this turn never came"
    );
}
