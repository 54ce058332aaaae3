//! What the client lists of its settings, hooks, plugins and tools.

use serde_json::{Value, json};

use super::edits::{ACTIVATION, EVERY_STEP, INIT, LIFECYCLE};
use crate::client::FrameBreach;
use crate::controls::Forgery;
use crate::gate::Judgement;
use crate::rules::Rule;
use crate::testing::{find, forged, inspect, with_value};

/// The first reply that gives the settings has this value among its sources.
fn with_source_value(receipt: &str, path: &str, new: Value) -> Judgement {
    let path = format!("response/response/sources/{path}");
    with_value(receipt, &["\"effective\""], &path, new)
}

#[test]
fn with_the_synthetic_plugin_the_settings_are_read_back_whole() {
    let other_source = with_source_value(LIFECYCLE, "+", json!({ "source": "policySettings" }));
    assert_eq!(
        other_source.only_frame_breaches(),
        [FrameBreach::OtherSettings]
    );

    let path = "response/response/sources/1/settings/more";
    let other_flag = with_value("flag-lane", &["\"flagSettings\""], path, 1);
    assert_eq!(
        other_flag.only_frame_breaches(),
        [FrameBreach::OtherSettings]
    );
}

#[test]
fn with_a_users_plugin_only_its_switch_is_read_back() {
    let other_key = with_source_value(EVERY_STEP, "0/settings/more", json!(1));
    assert_eq!(other_key.breaches(), []);

    let switches = json!({ "demo@inline": false });
    let switched_off = with_source_value(EVERY_STEP, "0/settings/enabledPlugins", switches);
    assert!(
        switched_off
            .frame_breaches()
            .contains(&FrameBreach::OtherSettings)
    );
}

#[test]
fn a_listed_hook_of_the_synthetic_plugin_is_one_that_it_declares() {
    for (key, new) in [("event", "Stop"), ("commandText", "other")] {
        let judgement = forged(LIFECYCLE, |sound| {
            let row = find(sound, &["eventCatalog"])?;
            let hooks = sound.json(row)["response"]["response"]["hooks"].as_array()?;
            let index = hooks
                .iter()
                .position(|hook| hook["pluginName"].is_string())?;
            let path = format!("response/response/hooks/{index}/{key}");
            Forgery::of(sound).set_json(row, &path, new).finish()
        });
        assert_eq!(
            judgement.only_frame_breaches(),
            [FrameBreach::ListsUnknownHook]
        );
    }
}

#[test]
fn a_projects_listing_holds_only_its_own_hooks() {
    let listed = inspect("project-claude-code", |sound| {
        sound.facts.frames.listings[0].fact.len()
    });
    assert_eq!(listed, 1);
}

fn counts_as_load_error(error: Value) -> bool {
    with_value(EVERY_STEP, INIT, "plugin_errors/+", error).breaks(Rule::PluginLoaded)
}

#[test]
fn an_error_of_another_plugin_or_of_a_server_is_no_load_error() {
    assert!(counts_as_load_error(json!({ "plugin": "demo@inline" })));
    assert!(!counts_as_load_error(json!({ "plugin": "beside@inline" })));
    assert!(!counts_as_load_error(json!({ "type": "mcp-failed" })));
}

#[test]
fn only_a_users_plugin_may_bring_an_unknown_server() {
    let server = json!({ "name": "stranger" });
    let synthetic = with_value(ACTIVATION, INIT, "mcp_servers/+", server.clone());
    assert_eq!(
        synthetic.only_frame_breaches(),
        [FrameBreach::ListsUnknownTool]
    );
    assert_eq!(
        with_value(EVERY_STEP, INIT, "mcp_servers/+", server).breaches(),
        []
    );
}

#[test]
fn a_listed_plugin_is_the_subject_once_or_is_built_in_by_both_path_and_source() {
    for plugin in [
        json!({ "name": "synthetic", "source": "synthetic@inline", "version": "1.0.0" }),
        json!({ "name": "stranger", "path": "builtin" }),
        json!({ "name": "stranger", "source": "stranger@builtin" }),
    ] {
        let judgement = with_value(LIFECYCLE, INIT, "plugins/+", plugin.clone());
        assert_eq!(
            judgement.only_frame_breaches(),
            [FrameBreach::ListsUnknownPlugin(plugin)]
        );
    }
}

#[test]
fn the_synthetic_plugin_is_listed_with_its_name_source_and_version() {
    for key in ["name", "source", "version"] {
        let judgement = with_value(LIFECYCLE, INIT, &format!("plugins/0/{key}"), Value::Null);
        let breaches = judgement.frame_breaches();
        assert!(
            matches!(breaches[..], [FrameBreach::ListsUnknownPlugin(_)]),
            "{key}: {breaches:?}"
        );
    }
}

#[test]
fn tools_are_named_as_a_matcher_names_them() {
    inspect(EVERY_STEP, |sound| {
        let frames = &sound.facts.frames;
        assert!(frames.tools.contains("Task"));
        assert!(frames.tools.contains("Agent"));
        let mut runs = frames.announced.iter();
        assert!(runs.any(|run| run.event == "PreToolUse" && run.matched_value == "Bash"));
    });
}
