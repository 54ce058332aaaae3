//! Controls on model requests: a probe must make none, and those of other steps must be whole.

use crate::controls::control::{Control, failed, rejected};
use crate::controls::forgery::Forgery;
use crate::controls::sound::SoundReceipt;
use crate::format::journal::{Entry, Reply, RequestClass, RowIndex, part_id};
use crate::format::receipt::Receipt;
use crate::rules::Rule;

pub static CONTROLS: &[Control] = &[
    rejected("request-at-the-tripwire", Rule::NoModelUse, |sound| {
        Forgery::of(sound)
            .insert_after(sound.probe()?.sent, refused_request())
            .finish()
    }),
    rejected(
        "part-of-a-request-in-a-probe",
        Rule::NoModelUse,
        add_a_part_to_a_probe,
    ),
    failed(
        "probe-reached-the-model",
        Rule::NoModelUse,
        let_a_probe_reach_the_model,
    ),
    rejected("request-part-altered", Rule::RequestsWhole, |sound| {
        Forgery::of(sound)
            .set_field(first_message(sound)?, "raw", r#""altered""#)
            .finish()
    }),
    rejected("request-part-deleted", Rule::RequestsWhole, |sound| {
        Forgery::of(sound).delete(first_message(sound)?).finish()
    }),
    rejected(
        "request-deleted",
        Rule::RequestsWhole,
        delete_a_turns_last_request,
    ),
];

fn refused_request() -> Entry {
    Entry::Tripwire {
        line: "POST /model".into(),
        model: true,
        tree: None,
    }
}

fn add_a_part_to_a_probe(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let prompt = sound.probe()?.sent;
    let raw = r#""stray""#;
    let part = Entry::Part {
        id: part_id(raw),
        raw: raw.into(),
    };
    Forgery::of(sound).insert_after(prompt, part).finish()
}

/// The tripwire and the client agree on it, so the run fails and is not rejected.
fn let_a_probe_reach_the_model(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let probe = sound.probe()?;
    Forgery::of(sound)
        .insert_after(probe.sent, refused_request())
        .add_model_turn(probe.ended?)
        .finish()
}

/// The row of the first message that a model was shown.
fn first_message(sound: &SoundReceipt<'_>) -> Option<RowIndex> {
    let wanted = sound.facts.requests.first()?.request.messages.first()?;
    sound.first_row_where(|entry| matches!(entry, Entry::Part { id, .. } if id == wanted))
}

fn delete_a_turns_last_request(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let last = sound.facts.requests.iter().find(|view| {
        view.request.class == RequestClass::Main && view.request.reply == Reply::Done
    })?;
    Forgery::of(sound).delete(last.row).finish()
}
