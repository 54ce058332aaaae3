//! Negative controls that corrupt Codex's own frames.

use serde_json::{Value, json};

use super::forger::{model_answer, set_run_status};
use super::planner::APPROVAL_POLICY;
use crate::controls::{Control, Forgery, SoundReceipt, failed, first_sound_run, rejected, warned};
use crate::format::journal::RowIndex;
use crate::format::receipt::Receipt;
use crate::rules::Rule;
use crate::scenario;

const START_THREAD: &str = "thread/start";

pub static CONTROLS: &[Control] = &[
    // Signs of a model, and notifications that no reader knows.
    rejected("turn-ends-with-an-answer", Rule::NoModelUse, |sound| {
        let end = sound.probe()?.ended?;
        Forgery::of(sound)
            .set_json(end, "params/turn/items/+", model_answer())
            .finish()
    }),
    rejected("turn-failed", Rule::NoModelUse, |sound| {
        let end = sound.probe()?.ended?;
        Forgery::of(sound)
            .set_json(end, "params/turn/status", "failed")
            .finish()
    }),
    rejected("token-usage-notice", Rule::NoModelUse, |sound| {
        add_notification(sound, "thread/tokenUsage/updated")
    }),
    rejected("error-notice", Rule::NoModelUse, |sound| {
        add_notification(sound, "error")
    }),
    rejected(
        "unknown-notification-about-hooks",
        Rule::FramesUnderstood,
        |sound| add_notification(sound, "hook/skipped"),
    ),
    warned("unknown-notification", Rule::FramesUnderstood, |sound| {
        add_notification(sound, "greeting")
    }),
    // The frames of a turn.
    rejected("end-of-another-turn", Rule::TurnsComplete, |sound| {
        let end = sound.plain_turn()?.ended?;
        Forgery::of(sound)
            .set_json(end, "params/turn/id", "another")
            .finish()
    }),
    rejected(
        "turn-never-started",
        Rule::TurnsComplete,
        delete_a_turns_start,
    ),
    rejected(
        "completion-of-another-handler",
        Rule::HooksPaired,
        |sound| {
            Forgery::of(sound)
                .set_json(sound.first_completion()?, "params/run/displayOrder", -1)
                .finish()
        },
    ),
    // What the client says of itself, and of the hooks that it has loaded and trusts.
    rejected("thread-of-another-version", Rule::ClientIdentity, |sound| {
        set_in_reply(sound, START_THREAD, "result/thread/cliVersion", "0.0.1")
    }),
    rejected(
        "thread-that-never-asks",
        Rule::PermissionMode,
        turn_approvals_off_in_one_reply,
    ),
    failed(
        "no-approvals-by-every-witness",
        Rule::PermissionMode,
        turn_approvals_off_everywhere,
    ),
    rejected(
        "listing-holds-a-stranger",
        Rule::LoadedStateFits,
        list_a_foreign_hook,
    ),
    rejected("hook-ran-unlisted", Rule::LoadedStateFits, |sound| {
        Forgery::of(sound)
            .set_json(listing(sound)?, "result/data/0/hooks", json!([]))
            .finish()
    }),
    rejected(
        "hook-ran-untrusted",
        Rule::TrustHonoured,
        list_hooks_as_untrusted,
    ),
    rejected("trust-bypassed", Rule::TrustHonoured, bypass_trust),
    // Replies to the harness's requests.
    failed("request-refused", Rule::ControlsAnswered, |sound| {
        set_in_reply(sound, "server/diagnostics", "result", Value::Null)
    }),
    failed("configuration-overridden", Rule::ReloadSucceeded, |sound| {
        set_in_reply(sound, "config/batchWrite", "result/status", "okOverridden")
    }),
    failed("install-refused", Rule::PluginLoaded, |sound| {
        set_in_reply(sound, "plugin/install", "result", Value::Null)
    }),
    // Bad news of the plugin, or of a step.
    failed(
        "hook-skipped-until-trusted",
        Rule::UpdateWindow,
        skip_a_hook_as_untrusted,
    ),
    failed(
        "allowed-call-declined",
        Rule::ExpectAllowed,
        decline_an_allowed_call,
    ),
    failed(
        "compaction-never-completed",
        Rule::ExpectCompacted,
        delete_a_compactions_end,
    ),
    rejected(
        "step-that-the-client-cannot-take",
        Rule::ClientCan,
        call_an_unknown_tool,
    ),
];

/// A probe gains a notification.
fn add_notification(sound: &SoundReceipt<'_>, method: &str) -> Option<Receipt> {
    let end = sound.probe()?.ended?;
    let thread = &sound.json(end)["params"]["threadId"];
    let notification = json!({ "method": method, "params": { "threadId": thread } });
    Forgery::of(sound).insert_frame(end, notification).finish()
}

fn delete_a_turns_start(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let turn = sound.plain_turn()?;
    let start = sound.frame_in(turn, |frame| frame["method"] == "turn/started")?;
    Forgery::of(sound).delete(start).finish()
}

/// Edits the reply to the first request with this method, if it was a success.
fn set_in_reply(
    sound: &SoundReceipt<'_>,
    method: &str,
    path: &str,
    new: impl Into<Value>,
) -> Option<Receipt> {
    let exchange = sound.exchange_where(|request| request["method"] == method)?;
    if !sound.json(exchange.reply)["result"].is_object() {
        return None;
    }
    Forgery::of(sound)
        .set_json(exchange.reply, path, new)
        .finish()
}

fn turn_approvals_off_in_one_reply(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    // Another frame must still name the true policy, or nothing would disagree.
    if sound.facts.frames.modes.len() < 2 {
        return None;
    }
    set_in_reply(sound, START_THREAD, "result/approvalPolicy", "never")
}

fn turn_approvals_off_everywhere(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let rows = sound.frames_in_default_mode()?;
    Forgery::of(sound)
        .set_hooks_mode("bypassPermissions")
        .replace_text(&rows, &format!("\"{APPROVAL_POLICY}\""), "\"never\"")
        .finish()
}

/// The listing of hooks before the first turn in which one ran to its end.
fn listing(sound: &SoundReceipt<'_>) -> Option<RowIndex> {
    let mut turns = sound.facts.frames.turns.values();
    let turn = turns.find(|turn| sound.frame_in(turn, says_a_hook_ran).is_some())?;
    Some(turn.loaded.as_ref()?.row)
}

fn says_a_hook_ran(frame: &Value) -> bool {
    frame["method"] == "hook/completed" && frame["params"]["run"]["status"] != "failed"
}

fn list_a_foreign_hook(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    // A user's plugin may add hooks to the settings.
    if !sound.spec().is_synthetic {
        return None;
    }
    let hook = json!({ "eventName": "stop", "command": "stranger" });
    Forgery::of(sound)
        .set_json(listing(sound)?, "result/data/0/hooks/+", hook)
        .finish()
}

fn list_hooks_as_untrusted(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let trusted = r#""trustStatus":"trusted""#;
    let untrusted = r#""trustStatus":"untrusted""#;
    Forgery::of(sound)
        .replace_text(&[listing(sound)?], trusted, untrusted)
        .finish()
}

fn bypass_trust(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let exchange = sound.exchange_where(|request| request["method"] == START_THREAD)?;
    Forgery::of(sound)
        .set_json(exchange.request, "params/config/bypass_hook_trust", true)
        .finish()
}

/// The recorder never saw the hook, and the client says that it wanted approval.
fn skip_a_hook_as_untrusted(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let run = first_sound_run(sound)?;
    let recorder_rows = [run.first_row(), sound.recorded_end(run)?.row];
    let completion = sound.frames_of(run)?.completion;
    Forgery::of(sound)
        .delete_all(recorder_rows)
        .delete_tree(run)
        .change_json(completion, |frame| {
            set_run_status(frame, "failed", "hook approval required")
        })
        .finish()
}

fn decline_an_allowed_call(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let turn = sound.turn_that_met(|expect| expect.allowed.is_some())?;
    let mut forgery = Forgery::of(sound);
    for call in turn.calls.values() {
        forgery.set_json(*call.rows.last()?, "params/item/status", "declined");
    }
    forgery.finish()
}

fn delete_a_compactions_end(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let turn = sound.turn_that_met(|expect| expect.compacted == Some(true))?;
    let end = sound.frame_in(turn, ends_a_compaction)?;
    Forgery::of(sound).delete(end).finish()
}

fn ends_a_compaction(frame: &Value) -> bool {
    frame["method"] == "item/completed" && frame["params"]["item"]["type"] == "contextCompaction"
}

fn call_an_unknown_tool(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let mut edited = sound.spec().inputs.scenario.clone();
    edited.built_in = false;
    edited.text += "\n[[step]]\ntool = { name = \"NoSuchTool\" }\n";
    // A scenario that gives its steps as one inline list cannot be added to in this way.
    if scenario::parse(&edited.text).is_err() {
        return None;
    }
    Forgery::of(sound)
        .change_inputs(|inputs| inputs.scenario = edited)
        .finish()
}
