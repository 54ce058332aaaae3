//! Claude Code's reader on a transcript that is still being written when the hook starts.

use std::io::{self, BufReader, Read};

use serde_json::json;

use super::generate::{Format, START, Step, at, transcript};
use crate::afk::claude;
use crate::afk::settings::Settings;
use crate::afk::transcript::{Transcript, Unreadable};
use crate::afk::turn::Turn;
use crate::event::Event;

/// Reports the end of the file once, after `early`, and has `late` to read after that.
struct GrowingFile<'a> {
    early: &'a [u8],
    late: &'a [u8],
}

impl Read for GrowingFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.early.read(buffer)?;
        if count == 0 {
            self.early = std::mem::take(&mut self.late);
        }
        Ok(count)
    }
}

/// Reads a turn that the prompt "p1" began two hours ago. At first the file ends partway through
/// the turn's only tool call.
fn read_growing_file(stopping_prompt_id: &str) -> Result<Option<Turn>, Unreadable> {
    let prompt = json!({
        "type": "user",
        "promptId": "p1",
        "timestamp": START,
        "message": { "content": "go" },
    });
    let closing_words = json!({
        "type": "assistant",
        "message": { "content": [{ "type": "text", "text": "Done." }] },
    });
    let work = transcript(Format::Claude, &[Step::Work]);
    let (start_of_work, rest_of_work) = work.split_at(9);
    let early = format!("{prompt}\n{start_of_work}");
    let late = format!("{rest_of_work}{closing_words}\n");
    let file = GrowingFile {
        early: early.as_bytes(),
        late: late.as_bytes(),
    };

    let stop = json!({ "prompt_id": stopping_prompt_id, "last_assistant_message": "Done." });
    claude::latest_turn(
        Transcript::new(BufReader::new(file)),
        &Event::parse(&stop.to_string()).unwrap(),
        &Settings::default(),
        at(START + 2 * 3600),
    )
}

#[test]
fn rows_that_arrive_late_are_waited_for() {
    let expected = Turn {
        prompted_at: at(START),
        has_work: true,
        has_hand_off: false,
    };
    assert_eq!(read_growing_file("p1"), Ok(Some(expected)));
}

#[test]
fn there_is_no_turn_if_the_current_prompt_never_arrives() {
    assert_eq!(read_growing_file("p2"), Ok(None));
}
