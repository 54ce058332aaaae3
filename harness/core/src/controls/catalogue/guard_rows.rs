//! Controls on the rows of guard tables that were fired directly.

use crate::controls::control::{Control, failed, rejected};
use crate::controls::forgery::{ForgedAnswer, Forgery};
use crate::controls::sound::SoundReceipt;
use crate::evidence::RowFacts;
use crate::format::guard::Decision;
use crate::format::inputs::Purpose;
use crate::format::journal::Entry;
use crate::format::receipt::Receipt;
use crate::hook::Role;
use crate::rules::Rule;
use crate::verdict::{decide, might_be_excused};

pub static CONTROLS: &[Control] = &[
    rejected("written-row-dropped", Rule::InputsGenuine, |sound| {
        let mut rows = sound.spec().inputs.guard_rows.iter();
        let inline = rows.position(|row| row.line.is_none() && row.spelling_of.is_none())?;
        Forgery::of(sound)
            .change_inputs(|inputs| drop(inputs.guard_rows.remove(inline)))
            .finish()
    }),
    rejected("guard-left-out-of-a-row", Rule::RowsFit, |sound| {
        let seq = sound.first_row_where(|entry| matches!(entry, Entry::RowRun { .. }))?;
        Forgery::of(sound)
            .change(seq, |entry| *entry = Entry::RowRun { ends: Vec::new() })
            .finish()
    }),
    rejected("other-answer-echoed", Rule::RowsFit, echo_another_answer),
    failed("refused-row-let-through", Rule::GuardRows, |sound| {
        end_each_hook(sound, row_that_held(sound, Decision::Deny)?, 0)
    }),
    failed("crash-on-an-allowed-row", Rule::GuardRows, |sound| {
        end_each_hook(sound, row_that_held(sound, Decision::Allow)?, 1)
    }),
];

/// One that was written so, and whose answers the client was not given.
fn row_that_held<'a>(sound: &SoundReceipt<'a>, expected: Decision) -> Option<&'a RowFacts<'a>> {
    let facts = sound.facts;
    let is_echoed = |place| facts.tables.echoes.iter().any(|it| it.guard_row == place);
    let is_plain = |run| !might_be_excused(facts, run) && !facts.blocks_on_failure(run);
    let (_, fired) = facts.tables.rows.iter().find(|(place, fired)| {
        fired.is_direct
            && fired.row.expected == expected
            && fired.row.spelling_of.is_none()
            && !fired.runs.is_empty()
            && fired.runs.iter().all(is_plain)
            && !is_echoed(**place)
            && decide(facts, fired).observed == expected
    })?;
    (facts.spec.inputs.purpose == Purpose::Run {}).then_some(fired)
}

/// With this exit code, and no output.
fn end_each_hook(sound: &SoundReceipt<'_>, fired: &RowFacts<'_>, exit: i32) -> Option<Receipt> {
    Forgery::of(sound)
        .change(fired.seq, |entry| {
            let Entry::RowRun { ends } = entry else {
                return;
            };
            for end in ends {
                end.exit = Some(exit);
                end.stdout.clear();
                end.stderr.clear();
            }
        })
        .finish()
}

fn echo_another_answer(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let echo = sound.facts.tables.echoes.first()?;
    let mut runs = sound.facts.own_runs(echo.phase).into_iter();
    let run = runs.find(|run| run.role == Role::GatesTool && !run.is_async())?;
    Forgery::of(sound)
        .set_answer(run, ForgedAnswer::error(2, "Another reason."))
        .finish()
}
