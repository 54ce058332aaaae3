//! Negative controls that corrupt Claude Code's own frames.

use serde_json::{Value, json};

use super::{plugin_id, versions};
use crate::client::facts::Loaded;
use crate::gate::controls::{Control, Forger, Forgery, failed, put, rejected, warned};
use crate::journal::HookEnd;
use crate::json::Lenient;
use crate::rules::{
    BLOCKER_HELD, CLIENT_IDENTITY, CONTROLS_ANSWERED, EXPECT_ALLOWED, EXPECT_COMPACTED,
    FRAMES_UNDERSTOOD, HOOKS_PAIRED, LOADED_STATE_FITS, NO_MODEL_USE, PERMISSION_MODE,
    PLUGIN_LOADED, RELOAD_SUCCEEDED, SETTINGS_READ_BACK, TURNS_COMPLETE,
};

pub struct StreamJson;

impl Forger for StreamJson {
    fn catalogue(&self) -> &'static [Control] {
        CONTROLS
    }

    fn is_reply(&self, frame: &Value) -> bool {
        frame["type"] == "control_response"
    }

    fn after_a_model_turn(&self, end: &Value) -> Vec<Value> {
        let mut result = end.clone();
        put(&mut result, "num_turns", 1);
        vec![result]
    }

    fn retell(&self, completion: &mut Value, end: &HookEnd) {
        let outcome = end.exit.map_or(
            "cancelled",
            |exit| if exit == 0 { "success" } else { "error" },
        );
        put(completion, "outcome", outcome);
        put(completion, "exit_code", end.exit);
        put(completion, "stdout", &*end.stdout);
        put(completion, "stderr", &*end.stderr);
        put(
            completion,
            "output",
            format!("{}{}", end.stdout, end.stderr),
        );
    }

    fn renew(&self, frame: &mut Value, round: u32) {
        for key in ["uuid", "hook_id"] {
            if let Some(Value::String(id)) = frame.get_mut(key) {
                id.push_str(&format!("-{round}"));
            }
        }
    }

    fn message(&self, text: &str) -> Value {
        json!({ "role": "user", "content": [{ "type": "text", "text": text }] })
    }
}

static CONTROLS: &[Control] = &[
    rejected("result-with-api-time", &NO_MODEL_USE, |f| {
        f.set(f.probe()?.ended?, "duration_api_ms", 1)
    }),
    rejected("result-with-tokens", &NO_MODEL_USE, |f| {
        f.set(f.probe()?.ended?, "usage/output_tokens", 987_654)
    }),
    rejected("result-with-a-cost", &NO_MODEL_USE, |f| {
        f.set(f.probe()?.ended?, "total_cost_usd", 987.0)
    }),
    rejected("result-with-a-cost-by-model", &NO_MODEL_USE, |f| {
        f.set(f.probe()?.ended?, "modelUsage/any/costUSD", 1)
    }),
    rejected("retry-notice", &NO_MODEL_USE, |f| notice(f, "api_retry")),
    rejected("unknown-notice-about-hooks", &FRAMES_UNDERSTOOD, |f| {
        notice(f, "hooks_skipped")
    }),
    warned("unknown-notice", &FRAMES_UNDERSTOOD, |f| {
        notice(f, "greeting")
    }),
    rejected("result-of-another-prompt", &TURNS_COMPLETE, |f| {
        let end = f
            .probe()?
            .ended
            .filter(|end| f.json(*end)["user_message_uuid"].is_string())?;
        f.set(end, "user_message_uuid", "another")
            .and(f.set(end, "user_message_uuids", json!([])))
    }),
    rejected("prompt-never-queued", &TURNS_COMPLETE, |f| {
        let queued = f.frame_in(f.plain_turn()?, |frame| frame["state"] == "queued");
        f.delete(queued.filter(|_| versions::COMMAND_LIFECYCLE.on(&f.brief.version)))
    }),
    rejected("init-deleted", &TURNS_COMPLETE, |f| {
        f.delete([f.probe()?.loaded.as_ref()?.0])
    }),
    rejected("block-notice-deleted", &TURNS_COMPLETE, |f| {
        f.delete(block_notice(f))
    }),
    rejected("block-notice-of-another-hook", &BLOCKER_HELD, |f| {
        f.set(block_notice(f)?, "content", "another hook")
    }),
    rejected("result-of-another-blocker", &BLOCKER_HELD, |f| {
        block_notice(f).and(f.set(f.probe()?.ended?, "result", "another hook"))
    }),
    rejected("completion-of-another-event", &HOOKS_PAIRED, |f| {
        f.set(
            f.reading.announced.iter().find_map(|hook| hook.answered)?,
            "hook_event",
            "Another",
        )
    }),
    rejected("init-of-another-version", &CLIENT_IDENTITY, |f| {
        f.set(init(f)?, "claude_code_version", "0.0.1")
    }),
    rejected("init-in-bypass-mode", &PERMISSION_MODE, |f| {
        f.set(init(f)?, "permissionMode", "bypassPermissions")
    }),
    failed("bypass-mode-by-every-witness", &PERMISSION_MODE, |f| {
        f.set_hooks_mode("bypassPermissions");
        let rows = f.reading.modes.iter().map(|(row, _)| *row);
        f.replace(rows, "ode\":\"default\"", "ode\":\"bypassPermissions\"")
    }),
    rejected("init-lists-a-foreign-plugin", &LOADED_STATE_FITS, |f| {
        f.set(
            init(f)?,
            "plugins/+",
            json!({ "name": "a stranger", "source": "a stranger@inline" }),
        )
    }),
    rejected("init-lists-a-tool", &LOADED_STATE_FITS, |f| {
        f.set(toolless_init(f)?, "tools/+", "Bash")
    }),
    rejected("init-lists-a-server", &LOADED_STATE_FITS, |f| {
        f.set(
            toolless_init(f)?,
            "mcp_servers/+",
            json!({ "name": "stranger" }),
        )
    }),
    rejected("init-lists-the-disabled-plugin", &LOADED_STATE_FITS, |f| {
        let mut listings = f
            .reading
            .turns
            .values()
            .filter_map(|turn| turn.loaded.as_ref());
        let (row, _) =
            listings.find(|(_, loaded)| *loaded == Loaded::Absent && toolless_init(f).is_some())?;
        let name = &f.brief.plugins[0];
        let plugin =
            json!({ "name": name, "source": plugin_id(f.brief, name), "version": "1.0.0" });
        f.brief
            .synthetic
            .then(|| f.set(*row, "plugins/+", plugin))?
    }),
    rejected("listing-holds-a-foreign-hook", &LOADED_STATE_FITS, |f| {
        let hook = json!({ "event": "Stop", "source": "userSettings", "commandText": "stranger" });
        f.set(
            reply(f, "get_hooks_listing").filter(|_| f.brief.synthetic)?,
            "response/response/hooks/+",
            hook,
        )
    }),
    failed("control-refused", &CONTROLS_ANSWERED, |f| {
        f.set(reply(f, "get_settings")?, "response/subtype", "error")
    }),
    failed("reload-held", &RELOAD_SUCCEEDED, |f| {
        f.set(reply(f, "reload_plugins")?, "response/response/held", true)
    }),
    failed("reload-with-errors", &RELOAD_SUCCEEDED, |f| {
        f.set(
            reply(f, "reload_plugins")?,
            "response/response/error_count",
            99,
        )
    }),
    rejected("reload-with-no-error-count", &RELOAD_SUCCEEDED, |f| {
        f.set(
            reply(f, "reload_plugins")?,
            "response/response/error_count",
            Value::Null,
        )
    }),
    rejected("reload-lists-no-plugin", &LOADED_STATE_FITS, |f| {
        let mut reloads = f.reading.reloads.iter().filter(|_| f.brief.synthetic);
        let (row, _) =
            reloads.find(|(row, loaded)| *loaded != Loaded::Absent && f.is_probed_next(*row))?;
        f.set(*row, "response/response/plugins", json!([]))
    }),
    rejected("other-source-read-back", &SETTINGS_READ_BACK, |f| {
        let row = reply(f, "get_settings").filter(|_| f.brief.synthetic)?;
        f.set(
            row,
            "response/response/sources/0/settings/disableAllHooks",
            true,
        )
    }),
    failed("reload-refused", &RELOAD_SUCCEEDED, |f| {
        f.set(reply(f, "reload_plugins")?, "response/subtype", "error")
    }),
    rejected("other-switch-read-back", &SETTINGS_READ_BACK, |f| {
        let switches = json!({ plugin_id(f.brief, &f.brief.plugins[0]): "neither" });
        f.set(
            reply(f, "get_settings")?,
            "response/response/effective/enabledPlugins",
            switches,
        )
    }),
    rejected("extra-setting-read-back", &SETTINGS_READ_BACK, |f| {
        let row = reply(f, "get_settings").filter(|_| f.brief.synthetic)?;
        f.set(row, "response/response/effective/disableAllHooks", true)
    }),
    failed("plugin-failed-to-load", &PLUGIN_LOADED, |f| {
        let error = json!({ "type": "hook-load-failed", "message": "its hooks cannot be read" });
        f.set(
            init(f).filter(|_| !f.breaks(&PLUGIN_LOADED))?,
            "plugin_errors/+",
            error,
        )
    }),
    failed("allowed-call-refused", &EXPECT_ALLOWED, |f| {
        let turn = f.turn_expecting(|expect| expect.allowed.is_some())?;
        let denials: Value = turn
            .calls
            .keys()
            .map(|id| json!({ "tool_use_id": id }))
            .collect();
        f.set(turn.ended?, "permission_denials", denials)
    }),
    failed("compaction-never-happened", &EXPECT_COMPACTED, |f| {
        let turn = f.turn_expecting(|expect| expect.compacted == Some(true))?;
        f.delete(f.frame_in(turn, |frame| frame["subtype"] == "compact_boundary"))
    }),
];

/// The successful reply to the first request of this kind.
fn reply(f: &Forgery<'_>, name: &str) -> Option<usize> {
    let (_, reply) = f.exchange(|request| request["request"]["subtype"] == name)?;
    (f.json(reply)["response"]["subtype"] == "success").then_some(reply)
}

fn init(f: &Forgery<'_>) -> Option<usize> {
    Some(f.plain_turn()?.loaded.as_ref()?.0)
}

fn toolless_init(f: &Forgery<'_>) -> Option<usize> {
    init(f).filter(|_| !f.brief.uses_the_model())
}

/// Only the synthetic plugin's probes must have one.
fn block_notice(f: &Forgery<'_>) -> Option<usize> {
    let notice = f.frame_in(f.probe()?, |frame| frame["prevent_continuation"] == true);
    notice.filter(|_| f.brief.synthetic && versions::BLOCK_NOTICE.on(&f.brief.version))
}

/// A probe gains a system frame.
fn notice(f: &mut Forgery<'_>, subtype: &str) -> Option<()> {
    let end = f.probe()?.ended?;
    let session = f.json(end)["session_id"].text();
    f.insert_frame(
        end,
        json!({ "type": "system", "subtype": subtype, "session_id": session }),
    )
}
