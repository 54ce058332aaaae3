//! Checks every reader against a plain model, on generated and on damaged transcripts.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::generate::{Format, START, Step, at, transcript};
use crate::afk::settings::Settings;
use crate::afk::transcript::{Transcript, Unreadable};
use crate::afk::turn::Turn;
use crate::afk::{claude, codex, cursor};
use crate::client::Client;
use crate::event::Event;

fn read(format: Format, bytes: &[u8]) -> Result<Option<Turn>, Unreadable> {
    let transcript = Transcript::new(bytes);
    let settings = Settings::default();
    match format.client() {
        Client::ClaudeCode => {
            let stop_event = Event::parse("{}").unwrap();
            claude::latest_turn(transcript, &stop_event, &settings, at(START))
        }
        Client::Codex => codex::latest_turn(transcript, &settings.hand_off),
        Client::Cursor => cursor::latest_turn(transcript, Some(at(START)), &settings.hand_off),
    }
}

/// What the steps mean, worked out from the end where the readers work from the start.
fn expected(format: Format, steps: &[Step]) -> Result<Option<Turn>, Unreadable> {
    let Some(last_prompt) = steps
        .iter()
        .rposition(|step| matches!(step, Step::Prompt { .. }))
    else {
        return Ok(None);
    };
    let last_turn = &steps[last_prompt..];
    let has_hand_off = last_turn.contains(&Step::HandOff);
    Ok(Some(Turn {
        prompted_at: at(second_of_last_prompt(format, steps)?),
        has_work: has_hand_off || last_turn.contains(&Step::Work),
        has_hand_off,
    }))
}

fn second_of_last_prompt(format: Format, steps: &[Step]) -> Result<i64, Unreadable> {
    if format == Format::CursorUntimed {
        return Ok(START);
    }
    let mut gaps = Vec::new();
    for step in steps {
        if let Step::Prompt {
            seconds_after_previous,
        } = step
        {
            gaps.push(*seconds_after_previous);
        }
    }
    let time_goes_backwards = gaps[1..].iter().any(|gap| *gap < 0);
    if time_goes_backwards {
        return Err(Unreadable);
    }
    Ok(START + gaps.iter().sum::<i64>())
}

fn any_format() -> impl Strategy<Value = Format> {
    prop::sample::select(vec![
        Format::Claude,
        Format::CodexPaginated,
        Format::CodexLegacy,
        Format::CursorTimed,
        Format::CursorUntimed,
    ])
}

fn any_steps() -> impl Strategy<Value = Vec<Step>> {
    let prompt = (-5..100_i64).prop_map(|gap| Step::Prompt {
        seconds_after_previous: gap,
    });
    let step = prop_oneof![
        3 => prompt,
        3 => Just(Step::Work),
        1 => Just(Step::HandOff),
        6 => (0..10_usize).prop_map(Step::Noise),
    ];
    prop::collection::vec(step, 1..16)
}

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn only_what_follows_the_last_prompt_counts(format in any_format(), steps in any_steps()) {
        let text = transcript(format, &steps);
        prop_assert_eq!(read(format, text.as_bytes()), expected(format, &steps));
    }

    #[test]
    fn a_bom_crlf_and_blank_lines_change_nothing(format in any_format(), steps in any_steps()) {
        let text = transcript(format, &steps).replace('\n', "\r\n\r\n");
        let resaved = format!("\u{feff}{}", text.trim_end());
        prop_assert_eq!(read(format, resaved.as_bytes()), expected(format, &steps));
    }

    #[test]
    fn an_unfinished_last_line_is_left_out(
        format in any_format(),
        steps in any_steps(),
        cut: Index,
    ) {
        let text = transcript(format, &steps);
        let earlier_steps = &steps[..steps.len() - 1];
        let last_row_start = transcript(format, earlier_steps).len();
        let last_row_length = text.trim_end().len() - last_row_start;
        let unfinished = &text.as_bytes()[..last_row_start + cut.index(last_row_length)];
        prop_assert_eq!(read(format, unfinished), expected(format, earlier_steps));
    }

    #[test]
    fn a_damaged_row_makes_the_transcript_unreadable(
        format in any_format(),
        steps in any_steps(),
        junk: Vec<u8>,
    ) {
        let text = transcript(format, &steps);
        let damaged_start = [b"{\"cut\n", junk.as_slice(), b"\n", text.as_bytes()].concat();
        let damaged_end = [text.as_bytes(), b"[", junk.as_slice(), b"\n"].concat();
        prop_assert_eq!(read(format, &damaged_start), Err(Unreadable));
        prop_assert_eq!(read(format, &damaged_end), Err(Unreadable));
    }

    #[test]
    fn another_clients_transcript_has_no_turn(
        written_as in any_format(),
        read_as in any_format(),
        steps in any_steps(),
    ) {
        prop_assume!(written_as.client() != read_as.client());
        let turn = read(read_as, transcript(written_as, &steps).as_bytes());
        prop_assert!(matches!(turn, Ok(None) | Err(Unreadable)), "{turn:?}");
    }
}
