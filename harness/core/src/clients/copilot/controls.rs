//! Negative controls that corrupt Copilot's own frames.

use serde_json::{Value, json};

use super::forger::event_beside;
use crate::controls::{Control, Forgery, SoundReceipt, failed, rejected, warned};
use crate::format::journal::RowIndex;
use crate::format::receipt::Receipt;
use crate::hook::Role;
use crate::rules::Rule;

const LIST_PLUGINS: &str = "session.plugins.list";
const SET_MODE: &str = "session.permissions.setMode";

pub static CONTROLS: &[Control] = &[
    // Signs of a model, and events that no reader knows.
    rejected("usage-event", Rule::NoModelUse, |sound| {
        add_event(sound, "assistant.usage")
    }),
    rejected("error-event", Rule::NoModelUse, |sound| {
        add_event(sound, "session.error")
    }),
    rejected(
        "unknown-event-about-hooks",
        Rule::FramesUnderstood,
        |sound| add_event(sound, "hook.skipped"),
    ),
    warned("unknown-event", Rule::FramesUnderstood, |sound| {
        add_event(sound, "greeting")
    }),
    // The frames of a turn.
    rejected(
        "prompt-not-said-to-be-blocked",
        Rule::BlockerHeld,
        |sound| {
            let warning = event_in_probe(sound, "session.warning")?;
            Forgery::of(sound).delete(warning).finish()
        },
    ),
    rejected("call-never-completed", Rule::TurnsComplete, |sound| {
        let mut calls = sound
            .facts
            .frames
            .turns
            .values()
            .flat_map(|turn| turn.calls.values());
        Forgery::of(sound)
            .delete(*calls.next()?.rows.last()?)
            .finish()
    }),
    // The one pair of frames that all the hooks on an event have.
    rejected("end-of-another-events-hooks", Rule::HooksPaired, |sound| {
        Forgery::of(sound)
            .set_json(
                sound.first_completion()?,
                "params/event/data/hookType",
                "preCommit",
            )
            .finish()
    }),
    rejected(
        "client-took-words-of-no-hook",
        Rule::WitnessesAgree,
        add_context_of_no_hook,
    ),
    rejected(
        "client-saw-no-hook-fail",
        Rule::WitnessesAgree,
        hide_a_failure,
    ),
    // What the client says of itself, and of the plugins that it has loaded.
    rejected("server-of-another-version", Rule::ClientIdentity, |sound| {
        set_in_reply(sound, "connect", "result/version", "0.0.1")
    }),
    rejected("another-session-opened", Rule::OneSession, |sound| {
        set_in_reply(sound, "session.create", "result/sessionId", "another")
    }),
    failed(
        "session-that-never-asks",
        Rule::PermissionMode,
        allow_all_everywhere,
    ),
    rejected("list-holds-a-stranger", Rule::LoadedStateFits, |sound| {
        let stranger = json!({ "name": "stranger", "enabled": true });
        set_in_synthetic_list(sound, "result/plugins/+", stranger)
    }),
    rejected(
        "disabled-by-the-list-alone",
        Rule::LoadedStateFits,
        |sound| set_in_synthetic_list(sound, "result/plugins/0/enabled", json!(false)),
    ),
    // Replies to the harness's requests.
    failed("mode-refused", Rule::ControlsAnswered, |sound| {
        refuse(sound, SET_MODE)
    }),
    failed(
        "reload-of-plugins-refused",
        Rule::ReloadSucceeded,
        |sound| refuse(sound, "session.plugins.reload"),
    ),
    failed("installer-refused", Rule::PluginLoaded, |sound| {
        refuse(sound, "plugins.install")
    }),
    // Bad news of a step.
    failed(
        "allowed-call-rejected",
        Rule::ExpectAllowed,
        reject_an_allowed_call,
    ),
    failed("compaction-not-applied", Rule::ExpectCompacted, |sound| {
        let turn = sound.turn_that_met(|expect| expect.compacted == Some(true))?;
        let end = sound.frame_in(turn, |frame| is_event(frame, "session.compaction_complete"))?;
        Forgery::of(sound)
            .set_json(end, "params/event/data/success", false)
            .finish()
    }),
];

fn is_event(frame: &Value, kind: &str) -> bool {
    frame["params"]["event"]["type"] == kind
}

fn event_in_probe(sound: &SoundReceipt<'_>, kind: &str) -> Option<RowIndex> {
    sound.frame_in(sound.probe()?, |frame| is_event(frame, kind))
}

/// A probe gains an event.
fn add_event(sound: &SoundReceipt<'_>, kind: &str) -> Option<Receipt> {
    let end = sound.probe()?.ended?;
    let event = event_beside(sound.json(end), kind, json!({}));
    Forgery::of(sound).insert_frame(end, event).finish()
}

/// Edits the reply to the first request with this method, if it was a success.
fn set_in_reply(
    sound: &SoundReceipt<'_>,
    method: &str,
    path: &str,
    new: impl Into<Value>,
) -> Option<Receipt> {
    let exchange = sound.exchange_where(|request| request["method"] == method)?;
    if !sound.json(exchange.reply)["error"].is_null() {
        return None;
    }
    Forgery::of(sound)
        .set_json(exchange.reply, path, new)
        .finish()
}

fn refuse(sound: &SoundReceipt<'_>, method: &str) -> Option<Receipt> {
    set_in_reply(sound, method, "error", json!({ "message": "refused" }))
}

/// Only of the synthetic plugin is it known what the list must say.
fn set_in_synthetic_list(sound: &SoundReceipt<'_>, path: &str, new: Value) -> Option<Receipt> {
    if !sound.spec().is_synthetic {
        return None;
    }
    set_in_reply(sound, LIST_PLUGINS, path, new)
}

fn allow_all_everywhere(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let rows = sound.frames_in_default_mode()?;
    Forgery::of(sound)
        .replace_text(&rows, "\"manual\"", "\"allow-all\"")
        .finish()
}

/// The end of an event whose hooks were all seen to print nothing.
fn add_context_of_no_hook(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let facts = sound.facts;
    let silent = facts.runs.iter().find(|run| {
        let mut beside = facts.runs.iter().filter(|other| other.event == run.event);
        run.role != Role::ClosesSession
            && facts.spec.records_every_hook_on(&run.event)
            && beside.all(|other| {
                other.stdout.is_empty() && other.stderr.is_empty() && other.succeeded()
            })
    })?;
    let output = json!({ "additionalContext": "Words of no hook." });
    Forgery::of(sound)
        .set_json(
            sound.frames_of(silent)?.completion,
            "params/event/data/output",
            output,
        )
        .finish()
}

/// The recorder saw a hook fail, and each of the client's frames says that all went well.
fn hide_a_failure(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let mut runs = sound.facts.runs.iter();
    let run = runs.find(|run| sound.recorded_end(run).is_some() && run.exit == Some(1))?;
    sound.frames_of(run)?;
    let ends = sound
        .facts
        .frames
        .announced
        .iter()
        .filter_map(|frames| frames.answered);
    let mut forgery = Forgery::of(sound);
    for end in ends {
        forgery.set_json(end, "params/event/data/success", true);
    }
    forgery.finish()
}

fn reject_an_allowed_call(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let turn = sound.turn_that_met(|expect| expect.allowed.is_some())?;
    let followed = |frame: &Value| frame["params"]["event"]["data"]["hookType"] == "postToolUse";
    if sound.frame_in(turn, followed).is_some() {
        return None;
    }
    let mut forgery = Forgery::of(sound);
    for call in turn.calls.values() {
        let error = json!({ "code": "rejected", "message": "The user rejected this tool call." });
        forgery.set_json(*call.rows.last()?, "params/event/data/error", error);
    }
    forgery.finish()
}
