//! Negative controls that corrupt Codex's own frames.

use serde_json::{Value, json};

use super::TRUST_HONOURED;
use super::planner::APPROVAL_POLICY;
use crate::gate::controls::{Control, Forger, Forgery, failed, put, rejected, warned};
use crate::journal::HookEnd;
use crate::rules::{
    CLIENT_CAN, CLIENT_IDENTITY, CONTROLS_ANSWERED, EXPECT_ALLOWED, EXPECT_COMPACTED,
    FRAMES_UNDERSTOOD, HOOKS_PAIRED, LOADED_STATE_FITS, NO_MODEL_USE, PERMISSION_MODE,
    PLUGIN_LOADED, RELOAD_SUCCEEDED, TURNS_COMPLETE, UPDATE_WINDOW,
};

pub struct AppServer;

impl Forger for AppServer {
    fn catalogue(&self) -> &'static [Control] {
        CONTROLS
    }

    fn is_reply(&self, frame: &Value) -> bool {
        frame["method"].is_null() && !frame["id"].is_null()
    }

    /// Codex counts no turns. A model's answer is an item of its own.
    fn after_a_model_turn(&self, end: &Value) -> Vec<Value> {
        let (thread, turn) = (&end["params"]["threadId"], &end["params"]["turn"]["id"]);
        let params = json!({ "threadId": thread, "turnId": turn, "item": answer() });
        vec![
            json!({ "method": "item/completed", "params": params }),
            end.clone(),
        ]
    }

    fn retell(&self, completion: &mut Value, end: &HookEnd) {
        let (status, text) = match end.exit {
            Some(0) => ("completed", &*end.stdout),
            Some(2) => ("blocked", &*end.stderr),
            Some(_) => ("failed", &*end.stderr),
            None => ("failed", "hook timed out"),
        };
        tell(completion, status, text);
    }

    fn message(&self, text: &str) -> Value {
        json!({ "type": "message", "role": "developer", "content": [{ "type": "input_text", "text": text }] })
    }
}

static CONTROLS: &[Control] = &[
    rejected("turn-ends-with-an-answer", &NO_MODEL_USE, |f| {
        f.set(f.probe()?.ended?, "params/turn/items/+", answer())
    }),
    rejected("turn-failed", &NO_MODEL_USE, |f| {
        f.set(f.probe()?.ended?, "params/turn/status", "failed")
    }),
    rejected("token-usage-notice", &NO_MODEL_USE, |f| {
        notice(f, "thread/tokenUsage/updated")
    }),
    rejected("error-notice", &NO_MODEL_USE, |f| notice(f, "error")),
    rejected(
        "unknown-notification-about-hooks",
        &FRAMES_UNDERSTOOD,
        |f| notice(f, "hook/skipped"),
    ),
    warned("unknown-notification", &FRAMES_UNDERSTOOD, |f| {
        notice(f, "greeting")
    }),
    rejected("end-of-another-turn", &TURNS_COMPLETE, |f| {
        f.set(f.plain_turn()?.ended?, "params/turn/id", "another")
    }),
    rejected("turn-never-started", &TURNS_COMPLETE, |f| {
        f.delete(f.frame_in(f.plain_turn()?, |frame| frame["method"] == "turn/started"))
    }),
    rejected("completion-of-another-handler", &HOOKS_PAIRED, |f| {
        f.set(
            f.reading.announced.iter().find_map(|hook| hook.answered)?,
            "params/run/displayOrder",
            -1,
        )
    }),
    rejected("thread-of-another-version", &CLIENT_IDENTITY, |f| {
        f.set(
            reply(f, "thread/start")?,
            "result/thread/cliVersion",
            "0.0.1",
        )
    }),
    rejected("thread-that-never-asks", &PERMISSION_MODE, |f| {
        let row = reply(f, "thread/start").filter(|_| f.reading.modes.len() > 1)?;
        f.set(row, "result/approvalPolicy", "never")
    }),
    failed("no-approvals-by-every-witness", &PERMISSION_MODE, |f| {
        f.set_hooks_mode("bypassPermissions");
        f.replace(
            f.reading.modes.iter().map(|(row, _)| *row),
            &format!("\"{APPROVAL_POLICY}\""),
            "\"never\"",
        )
    }),
    rejected("listing-holds-a-stranger", &LOADED_STATE_FITS, |f| {
        let hook = json!({ "eventName": "stop", "command": "stranger" });
        f.set(
            listing(f).filter(|_| f.brief.synthetic)?,
            "result/data/0/hooks/+",
            hook,
        )
    }),
    rejected("hook-ran-unlisted", &LOADED_STATE_FITS, |f| {
        f.set(listing(f)?, "result/data/0/hooks", json!([]))
    }),
    rejected("hook-ran-untrusted", &TRUST_HONOURED, |f| {
        f.replace(
            listing(f),
            "\"trustStatus\":\"trusted\"",
            "\"trustStatus\":\"untrusted\"",
        )
    }),
    rejected("trust-bypassed", &TRUST_HONOURED, |f| {
        let (request, _) = f.exchange(|request| request["method"] == "thread/start")?;
        f.set(request, "params/config/bypass_hook_trust", true)
    }),
    failed("request-refused", &CONTROLS_ANSWERED, |f| {
        f.set(reply(f, "server/diagnostics")?, "result", Value::Null)
    }),
    failed("configuration-overridden", &RELOAD_SUCCEEDED, |f| {
        f.set(
            reply(f, "config/batchWrite")?,
            "result/status",
            "okOverridden",
        )
    }),
    failed("install-refused", &PLUGIN_LOADED, |f| {
        f.set(reply(f, "plugin/install")?, "result", Value::Null)
    }),
    failed("hook-skipped-until-trusted", &UPDATE_WINDOW, |f| {
        let (recorded, completion) = f.sound_run()?;
        f.delete(recorded).and(f.edit(completion, |frame| {
            tell(frame, "failed", "hook approval required")
        }))
    }),
    failed("allowed-call-declined", &EXPECT_ALLOWED, |f| {
        let calls = &f.turn_expecting(|expect| expect.allowed.is_some())?.calls;
        calls
            .values()
            .try_for_each(|call| f.set(*call.rows.last()?, "params/item/status", "declined"))
    }),
    failed("compaction-never-completed", &EXPECT_COMPACTED, |f| {
        let is_its_end = |frame: &Value| {
            frame["method"] == "item/completed"
                && frame["params"]["item"]["type"] == "contextCompaction"
        };
        f.delete(f.frame_in(
            f.turn_expecting(|expect| expect.compacted == Some(true))?,
            is_its_end,
        ))
    }),
    rejected("step-that-the-client-cannot-take", &CLIENT_CAN, |f| {
        f.add_step("tool = { name = \"NoSuchTool\" }")
    }),
];

fn answer() -> Value {
    json!({ "type": "agentMessage", "id": "msg_control", "text": "Done." })
}

fn tell(completion: &mut Value, status: &str, text: &str) {
    put(completion, "params/run/status", status);
    put(completion, "params/run/entries", json!([{ "text": text }]));
}

/// The successful reply to the first request with this method.
fn reply(f: &Forgery<'_>, method: &str) -> Option<usize> {
    let (_, reply) = f.exchange(|request| request["method"] == method)?;
    f.json(reply)["result"].is_object().then_some(reply)
}

/// The listing before the first turn in which a hook ran to its end.
fn listing(f: &Forgery<'_>) -> Option<usize> {
    let ran = |frame: &Value| {
        frame["method"] == "hook/completed" && frame["params"]["run"]["status"] != "failed"
    };
    Some(
        f.reading
            .turns
            .values()
            .find(|turn| f.frame_in(turn, ran).is_some())?
            .loaded
            .as_ref()?
            .0,
    )
}

/// A probe gains a notification.
fn notice(f: &mut Forgery<'_>, method: &str) -> Option<()> {
    let end = f.probe()?.ended?;
    f.insert_frame(
        end,
        json!({ "method": method, "params": { "threadId": f.json(end)["params"]["threadId"] } }),
    )
}
