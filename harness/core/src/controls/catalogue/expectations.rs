//! Controls on expectations. The scenario stays as it is, and the evidence that met one of its
//! expectations is taken away.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::client::PhaseIndex;
use crate::controls::control::{Control, failed};
use crate::controls::forgery::{ForgedAnswer, Forgery};
use crate::controls::sound::{Met, SoundReceipt};
use crate::evidence::HookRun;
use crate::format::journal::{Entry, RequestClass, part_id};
use crate::format::layout::KEPT_OUTPUT_BYTES;
use crate::format::receipt::Receipt;
use crate::rules::Rule;
use crate::scenario::Expect;
use crate::scenario::file::{Approver, Happening};
use crate::util::json::Lenient;

pub static CONTROLS: &[Control] = &[
    failed("guard-never-refused", Rule::ExpectDenied, |sound| {
        silence_hooks(sound, |expect| must_happen(&expect.denied))
    }),
    failed("reason-kept-from-the-model", Rule::ExpectDenied, |sound| {
        let reason =
            sound.first_met(|expect| expect.denied.as_ref()?.texts().first()?.as_plain())?;
        withhold(sound, reason.expected)
    }),
    failed("hook-never-asked", Rule::ExpectAsked, |sound| {
        silence_hooks(sound, |expect| expect.asked == Some(true))
    }),
    failed("hook-never-rewrote", Rule::ExpectRewritten, |sound| {
        silence_hooks(sound, |expect| must_happen(&expect.rewritten))
    }),
    failed("hook-never-blocked", Rule::ExpectBlocked, |sound| {
        silence_hooks(sound, |expect| must_happen(&expect.blocked))
    }),
    failed("hook-never-held-the-turn", Rule::ExpectContinued, |sound| {
        silence_hooks(sound, |expect| must_happen(&expect.continued))
    }),
    failed("hook-never-ran", Rule::ExpectRan, |sound| {
        let event = sound.first_met(|expect| expect.ran.as_ref()?.first())?;
        delete_runs(sound, event.phase, |run| run.event == *event.expected)
    }),
    failed(
        "no-build-ran",
        Rule::ExpectBuild,
        delete_the_runs_of_a_build,
    ),
    failed("text-kept-from-the-model", Rule::ExpectModel, |sound| {
        let text = sound.first_met(|expect| expect.model_sees.as_ref()?.first()?.as_plain())?;
        withhold(sound, text.expected)
    }),
    failed("text-kept-from-the-subagent", Rule::ExpectModel, |sound| {
        let text = sound.first_met(|expect| expect.subagent_sees.as_ref()?.first()?.as_plain())?;
        withhold(sound, text.expected)
    }),
    failed("text-leaked-to-the-model", Rule::ExpectModel, leak_a_text),
    failed("file-gone", Rule::ExpectFile, |sound| {
        let path = sound.first_met(|expect| expect.file.as_ref()?.first())?;
        find_instead(sound, path, Found::Nothing)
    }),
    failed("file-appeared", Rule::ExpectFile, |sound| {
        let path = sound.first_met(|expect| expect.no_file.as_ref()?.first())?;
        find_instead(sound, path, Found::EmptyFile)
    }),
    failed("file-emptied", Rule::ExpectFile, |sound| {
        let path = sound.first_met(file_that_must_hold_text)?;
        find_instead(sound, path, Found::EmptyFile)
    }),
];

pub static ON_USERS_AND_COSTS: &[Control] = &[
    failed("hook-never-approved", Rule::ExpectApproved, |sound| {
        silence_hooks(sound, |expect| expect.approved_by == Some(Approver::Hook))
    }),
    failed("user-never-told", Rule::ExpectUser, |sound| {
        let phase = sound.phase_that_met(|expect| expect.user_sees.is_some())?;
        delete_runs(sound, phase, |_| true)
    }),
    failed("hook-took-longer", Rule::ExpectTime, |sound| {
        let limit = sound.first_met(Expect::time_limit)?;
        let ms = limit.expected.as_millis() as u64 + 1;
        let run = first_awaited_run(sound, limit.phase)?;
        Forgery::of(sound)
            .change_ending(run, |end| end.own_ms = Some(ms))
            .finish()
    }),
    failed("context-grew", Rule::ExpectContext, grow_the_context),
];

fn first_awaited_run<'a>(sound: &SoundReceipt<'a>, phase: PhaseIndex) -> Option<&'a HookRun<'a>> {
    let mut runs = sound.facts.own_and_startup_runs(phase).into_iter();
    runs.find(|run| !run.is_async())
}

fn grow_the_context(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let limit =
        sound.first_met(|expect| expect.max_context.filter(|it| *it < KEPT_OUTPUT_BYTES))?;
    let mut runs = sound.facts.own_and_startup_runs(limit.phase).into_iter();
    let run = runs.find(|run| run.answer.context.is_some() && run.succeeded())?;
    let context = "x".repeat(limit.expected + 1);
    let output = sound.spec().client.context_answer(&run.event, &context);
    Forgery::of(sound)
        .set_answer(run, ForgedAnswer::success(&output.to_string()))
        .finish()
}

fn must_happen(expected: &Option<Happening>) -> bool {
    expected.as_ref().is_some_and(Happening::happened)
}

/// In a step with such an expectation, each hook that answered now exits 0 and says nothing.
fn silence_hooks(sound: &SoundReceipt<'_>, wanted: impl Fn(&Expect) -> bool) -> Option<Receipt> {
    let phase = sound.phase_that_met(wanted)?;
    let mut runs = sound.facts.own_runs(phase);
    runs.retain(|run| {
        run.exit == Some(2) || !run.stdout.is_empty() || run.answer.refusal.is_some()
    });
    // A hook that the recorder did not see would go on answering.
    if runs.iter().any(|run| sound.recorded_end(run).is_none()) {
        return None;
    }
    let mut forgery = Forgery::of(sound);
    for run in runs {
        forgery.set_answer(run, ForgedAnswer::success(""));
    }
    forgery.finish()
}

fn delete_the_runs_of_a_build(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    // Where the synthetic plugin is listed and does not run, the receipt is rejected instead.
    if sound.spec().is_synthetic {
        return None;
    }
    let phase = sound.phase_that_met(|expect| expects_a_build_to_run(sound, expect))?;
    delete_runs(sound, phase, |_| true)
}

/// `build` may also allow a word such as `absent`.
fn expects_a_build_to_run(sound: &SoundReceipt<'_>, expect: &Expect) -> bool {
    let Some(names) = &expect.build else {
        return false;
    };
    let inputs = sound.spec().inputs;
    names.iter().all(|name| inputs.build_index(name).is_some())
}

fn delete_runs(
    sound: &SoundReceipt<'_>,
    phase: PhaseIndex,
    wanted: impl Fn(&HookRun<'_>) -> bool,
) -> Option<Receipt> {
    let mut runs = sound.facts.own_and_startup_runs(phase);
    runs.retain(|run| wanted(run));
    Forgery::of(sound).delete_runs(&runs).finish()
}

/// No model request holds this text. A part that held it gets the id of what is left of it.
fn withhold(sound: &SoundReceipt<'_>, text: &str) -> Option<Receipt> {
    if text.is_empty() {
        return None;
    }
    let mut forgery = Forgery::of(sound);
    let mut new_ids = BTreeMap::new();
    for (row, entry) in sound.facts.timeline.entries() {
        if let Entry::Part { id, .. } = entry
            && let Some(raw) = without_text(sound.json(row), text)
        {
            let new_id = part_id(&raw);
            new_ids.insert(id.clone(), new_id.clone());
            forgery.change(row, |part| *part = Entry::Part { id: new_id, raw });
        }
    }
    for view in &sound.facts.requests {
        forgery.change(view.row, |request| rename_parts(request, &new_ids));
    }
    forgery.finish()
}

/// The part's JSON without the text, or `None` if it does not hold it.
fn without_text(part: &Value, text: &str) -> Option<String> {
    if !part.strings().iter().any(|held| held.contains(text)) {
        return None;
    }
    let mut part = part.clone();
    blank_out(&mut part, text);
    Some(part.to_string())
}

/// A character stays in the text's place, so that what was around it cannot join up into it.
fn blank_out(value: &mut Value, text: &str) {
    match value {
        Value::String(held) => *held = held.replace(text, "\u{fffd}"),
        Value::Array(items) => {
            for item in items {
                blank_out(item, text);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                blank_out(field, text);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn rename_parts(entry: &mut Entry, new_ids: &BTreeMap<String, String>) {
    let Entry::ModelRequest(request) = entry else {
        return;
    };
    for id in request
        .messages
        .iter_mut()
        .chain(request.fields.values_mut())
    {
        if let Some(new_id) = new_ids.get(id) {
            id.clone_from(new_id);
        }
    }
}

fn leak_a_text(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let text = sound.first_met(|expect| expect.model_never_sees.as_ref()?.first()?.as_plain())?;
    let mut requests = sound.facts.requests_in(text.phase).iter();
    let last = requests.rfind(|view| view.request.class == RequestClass::Main)?;
    let message = format!("A hook adds: {}", text.expected);
    Forgery::of(sound).show_model(last.row, &message).finish()
}

fn file_that_must_hold_text(expect: &Expect) -> Option<&String> {
    expect.file_contains.as_ref()?.keys().next()
}

#[derive(Clone, Copy, PartialEq)]
enum Found {
    Nothing,
    EmptyFile,
}

/// After the step, the guest finds this at the path, wherever it looks for it.
fn find_instead(sound: &SoundReceipt<'_>, path: Met<&String>, instead: Found) -> Option<Receipt> {
    let mut entries = sound.facts.timeline.entries_of(path.phase);
    let (look, _) = entries.rfind(|(_, entry)| matches!(entry, Entry::Look { .. }))?;
    let mut forgery = Forgery::of(sound);
    for place in sound.spec().places_of(path.expected) {
        let mut files = BTreeMap::new();
        if instead == Found::EmptyFile {
            files.insert(place.clone(), String::new());
        }
        forgery.change(look, |entry| {
            if let Entry::Look { found } = entry {
                found.insert(place, files);
            }
        });
    }
    forgery.finish()
}
