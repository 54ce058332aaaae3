//! Negative controls that corrupt Claude Code's own frames.
//!
//! An `init` frame opens each turn, and lists what the client has loaded. A `result` frame ends it.

use serde_json::{Value, json};

use super::paths::subject_id;
use super::versions;
use crate::client::Loaded;
use crate::controls::{Control, Forgery, SoundReceipt, failed, rejected, warned};
use crate::format::journal::RowIndex;
use crate::format::receipt::Receipt;
use crate::rules::Rule;
use crate::util::json::Lenient;

const RELOAD: &str = "reload_plugins";
const GET_SETTINGS: &str = "get_settings";
const BYPASS_MODE: &str = "bypassPermissions";

pub static CONTROLS: &[Control] = &[
    // Signs of a model, and notices that no reader knows.
    rejected("result-with-api-time", Rule::NoModelUse, |sound| {
        set_in_probe_result(sound, "duration_api_ms", 1)
    }),
    rejected("result-with-tokens", Rule::NoModelUse, |sound| {
        set_in_probe_result(sound, "usage/output_tokens", 987_654)
    }),
    rejected("result-with-a-cost", Rule::NoModelUse, |sound| {
        set_in_probe_result(sound, "total_cost_usd", 987.0)
    }),
    rejected("result-with-a-cost-by-model", Rule::NoModelUse, |sound| {
        set_in_probe_result(sound, "modelUsage/any/costUSD", 1)
    }),
    rejected("retry-notice", Rule::NoModelUse, |sound| {
        add_notice(sound, "api_retry")
    }),
    rejected(
        "unknown-notice-about-hooks",
        Rule::FramesUnderstood,
        |sound| add_notice(sound, "hooks_skipped"),
    ),
    warned("unknown-notice", Rule::FramesUnderstood, |sound| {
        add_notice(sound, "greeting")
    }),
    // The frames of a turn.
    rejected(
        "result-of-another-prompt",
        Rule::TurnsComplete,
        answer_another_prompt,
    ),
    rejected(
        "prompt-never-queued",
        Rule::TurnsComplete,
        delete_the_queued_frame,
    ),
    rejected("init-deleted", Rule::TurnsComplete, |sound| {
        let init = sound.probe()?.loaded.as_ref()?.row;
        Forgery::of(sound).delete(init).finish()
    }),
    rejected("block-notice-deleted", Rule::TurnsComplete, |sound| {
        Forgery::of(sound).delete(block_notice(sound)?).finish()
    }),
    rejected("block-notice-of-another-hook", Rule::BlockerHeld, |sound| {
        Forgery::of(sound)
            .set_json(block_notice(sound)?, "content", "another hook")
            .finish()
    }),
    rejected(
        "result-of-another-blocker",
        Rule::BlockerHeld,
        give_another_hooks_reason,
    ),
    rejected("completion-of-another-event", Rule::HooksPaired, |sound| {
        Forgery::of(sound)
            .set_json(sound.first_completion()?, "hook_event", "Another")
            .finish()
    }),
    // What the client says of itself, and of what it has loaded.
    rejected("init-of-another-version", Rule::ClientIdentity, |sound| {
        set_in_init(sound, "claude_code_version", "0.0.1")
    }),
    rejected("init-in-bypass-mode", Rule::PermissionMode, |sound| {
        set_in_init(sound, "permissionMode", BYPASS_MODE)
    }),
    failed(
        "bypass-mode-by-every-witness",
        Rule::PermissionMode,
        bypass_permissions_everywhere,
    ),
    rejected(
        "init-lists-a-foreign-plugin",
        Rule::LoadedStateFits,
        |sound| {
            let plugin = json!({ "name": "a stranger", "source": "a stranger@inline" });
            set_in_init(sound, "plugins/+", plugin)
        },
    ),
    rejected("init-lists-a-tool", Rule::LoadedStateFits, |sound| {
        set_in_toolless_init(sound, "tools/+", "Bash")
    }),
    rejected("init-lists-a-server", Rule::LoadedStateFits, |sound| {
        set_in_toolless_init(sound, "mcp_servers/+", json!({ "name": "stranger" }))
    }),
    rejected(
        "init-lists-the-disabled-plugin",
        Rule::LoadedStateFits,
        list_the_disabled_plugin,
    ),
    rejected(
        "listing-holds-a-foreign-hook",
        Rule::LoadedStateFits,
        list_a_foreign_hook,
    ),
    // Replies to the harness's requests.
    failed("control-refused", Rule::ControlsAnswered, |sound| {
        refuse(sound, GET_SETTINGS)
    }),
    failed("reload-held", Rule::ReloadSucceeded, |sound| {
        set_in_reply(sound, RELOAD, "held", true)
    }),
    failed("reload-with-errors", Rule::ReloadSucceeded, |sound| {
        set_in_reply(sound, RELOAD, "error_count", 99)
    }),
    rejected(
        "reload-with-no-error-count",
        Rule::ReloadSucceeded,
        |sound| set_in_reply(sound, RELOAD, "error_count", Value::Null),
    ),
    rejected(
        "reload-lists-no-plugin",
        Rule::LoadedStateFits,
        empty_a_reloads_list,
    ),
    rejected("other-source-read-back", Rule::SettingsReadBack, |sound| {
        read_back_hooks_disabled(sound, "sources/0/settings")
    }),
    failed("reload-refused", Rule::ReloadSucceeded, |sound| {
        refuse(sound, RELOAD)
    }),
    rejected("other-switch-read-back", Rule::SettingsReadBack, |sound| {
        let switches = json!({ subject_id(sound.spec()): "neither" });
        set_in_reply(sound, GET_SETTINGS, "effective/enabledPlugins", switches)
    }),
    rejected("extra-setting-read-back", Rule::SettingsReadBack, |sound| {
        read_back_hooks_disabled(sound, "effective")
    }),
    // Bad news of the plugin, or of a step.
    failed("plugin-failed-to-load", Rule::PluginLoaded, fail_to_load),
    failed(
        "allowed-call-refused",
        Rule::ExpectAllowed,
        deny_an_allowed_call,
    ),
    failed(
        "compaction-never-happened",
        Rule::ExpectCompacted,
        delete_a_compaction,
    ),
];

fn set_in_probe_result(
    sound: &SoundReceipt<'_>,
    path: &str,
    new: impl Into<Value>,
) -> Option<Receipt> {
    let result = sound.probe()?.ended?;
    Forgery::of(sound).set_json(result, path, new).finish()
}

/// A probe gains a system frame.
fn add_notice(sound: &SoundReceipt<'_>, subtype: &str) -> Option<Receipt> {
    let result = sound.probe()?.ended?;
    let session = sound.json(result)["session_id"].text();
    let notice = json!({ "type": "system", "subtype": subtype, "session_id": session });
    Forgery::of(sound).insert_frame(result, notice).finish()
}

fn answer_another_prompt(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let result = sound.probe()?.ended?;
    // An older client's result does not name its prompt.
    if !sound.json(result)["user_message_uuid"].is_string() {
        return None;
    }
    Forgery::of(sound)
        .set_json(result, "user_message_uuid", "another")
        .set_json(result, "user_message_uuids", json!([]))
        .finish()
}

fn delete_the_queued_frame(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    if !versions::COMMAND_LIFECYCLE.is_in(&sound.spec().version) {
        return None;
    }
    let queued = sound.frame_in(sound.plain_turn()?, |frame| frame["state"] == "queued")?;
    Forgery::of(sound).delete(queued).finish()
}

/// The frame which says that a hook stopped a probe. Only the synthetic plugin's probes must have
/// one.
fn block_notice(sound: &SoundReceipt<'_>) -> Option<RowIndex> {
    let spec = sound.spec();
    if !spec.is_synthetic || !versions::BLOCK_NOTICE.is_in(&spec.version) {
        return None;
    }
    sound.frame_in(sound.probe()?, |frame| {
        frame["prevent_continuation"] == true
    })
}

fn give_another_hooks_reason(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    // The result must give the blocker's reason only where a notice must too.
    block_notice(sound)?;
    set_in_probe_result(sound, "result", "another hook")
}

fn set_in_init(sound: &SoundReceipt<'_>, path: &str, new: impl Into<Value>) -> Option<Receipt> {
    let init = sound.plain_turn()?.loaded.as_ref()?.row;
    Forgery::of(sound).set_json(init, path, new).finish()
}

/// A run that never uses the model starts the client with no tools.
fn set_in_toolless_init(
    sound: &SoundReceipt<'_>,
    path: &str,
    new: impl Into<Value>,
) -> Option<Receipt> {
    if sound.spec().uses_the_model() {
        return None;
    }
    set_in_init(sound, path, new)
}

fn bypass_permissions_everywhere(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let rows = sound.frames_in_default_mode()?;
    // This is the end of both `permissionMode` and `current_permission_mode`.
    let old = r#"ode":"default""#;
    Forgery::of(sound)
        .set_hooks_mode(BYPASS_MODE)
        .replace_text(&rows, old, &old.replace("default", BYPASS_MODE))
        .finish()
}

fn list_the_disabled_plugin(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let spec = sound.spec();
    if !spec.is_synthetic || spec.uses_the_model() {
        return None;
    }
    let turns = sound.facts.frames.turns.values();
    let mut inits = turns.filter_map(|turn| turn.loaded.as_ref());
    let init = inits.find(|init| init.fact == Loaded::Absent)?;
    let plugin = json!({
        "name": spec.subject.name,
        "source": subject_id(spec),
        "version": "1.0.0",
    });
    Forgery::of(sound)
        .set_json(init.row, "plugins/+", plugin)
        .finish()
}

fn list_a_foreign_hook(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    // A user's plugin may add hooks to the settings.
    if !sound.spec().is_synthetic {
        return None;
    }
    let hook = json!({ "event": "Stop", "source": "userSettings", "commandText": "stranger" });
    set_in_reply(sound, "get_hooks_listing", "hooks/+", hook)
}

/// The reply to the first request of this kind, if it was a success.
fn successful_reply(sound: &SoundReceipt<'_>, kind: &str) -> Option<RowIndex> {
    let exchange = sound.exchange_where(|request| request["request"]["subtype"] == kind)?;
    let succeeded = sound.json(exchange.reply)["response"]["subtype"] == "success";
    succeeded.then_some(exchange.reply)
}

fn refuse(sound: &SoundReceipt<'_>, kind: &str) -> Option<Receipt> {
    let reply = successful_reply(sound, kind)?;
    Forgery::of(sound)
        .set_json(reply, "response/subtype", "error")
        .finish()
}

/// `path` starts at the reply's body.
fn set_in_reply(
    sound: &SoundReceipt<'_>,
    kind: &str,
    path: &str,
    new: impl Into<Value>,
) -> Option<Receipt> {
    let reply = successful_reply(sound, kind)?;
    Forgery::of(sound)
        .set_json(reply, &format!("response/response/{path}"), new)
        .finish()
}

/// A reload lists no plugin, and the probe that follows it finds the plugin loaded.
fn empty_a_reloads_list(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    if !sound.spec().is_synthetic {
        return None;
    }
    let facts = sound.facts;
    let reload = facts.frames.reloads.iter().find(|reload| {
        let next_phase = facts.timeline.phase_of[reload.row] + 1;
        reload.fact != Loaded::Absent && facts.is_probe(next_phase)
    })?;
    Forgery::of(sound)
        .set_json(reload.row, "response/response/plugins", json!([]))
        .finish()
}

/// The settings at this path of the reply hold a key that the harness never wrote.
fn read_back_hooks_disabled(sound: &SoundReceipt<'_>, settings: &str) -> Option<Receipt> {
    // A user's plugin may write settings of its own.
    if !sound.spec().is_synthetic {
        return None;
    }
    let path = format!("{settings}/disableAllHooks");
    set_in_reply(sound, GET_SETTINGS, &path, true)
}

fn fail_to_load(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    if sound.breaks(Rule::PluginLoaded) {
        return None;
    }
    let error = json!({ "type": "hook-load-failed", "message": "its hooks cannot be read" });
    set_in_init(sound, "plugin_errors/+", error)
}

fn deny_an_allowed_call(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let turn = sound.turn_that_met(|expect| expect.allowed.is_some())?;
    let ids = turn.calls.keys();
    let denials: Value = ids.map(|id| json!({ "tool_use_id": id })).collect();
    Forgery::of(sound)
        .set_json(turn.ended?, "permission_denials", denials)
        .finish()
}

fn delete_a_compaction(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let turn = sound.turn_that_met(|expect| expect.compacted == Some(true))?;
    let boundary = sound.frame_in(turn, |frame| frame["subtype"] == "compact_boundary")?;
    Forgery::of(sound).delete(boundary).finish()
}
