//! What a run's settings and manifests come to: its plan, its time limits and its allowances.

use serde_json::{Value, json};

use super::sketch::{Sketch, ran, shell, with};
use crate::client::{Op, RunSpec};
use crate::format::Format;
use crate::format::inputs::{CheckPart, Inputs, Purpose};
use crate::testing::built_ins;
use crate::util::json;
use crate::verdict::HookState;
use crate::{clients, plan};

/// A plugin with these handlers and this manifest, in a scenario with these keys.
fn inputs(format: Format, handlers: &[Value], manifest: &Value, keys: &str) -> Inputs {
    let mut inputs = in_format(format, Sketch::of(handlers)).inputs;
    inputs.scenario.text = format!("{keys}\n[[step]]\nprompt = 'hi'");
    let texts = &mut inputs.builds[0].texts;
    texts.insert(".claude-plugin/plugin.json".into(), manifest.to_string());
    inputs
}

fn in_format(format: Format, mut sketch: Sketch) -> Sketch {
    sketch.inputs.format = format.number();
    sketch.inputs.nonce = format.new_nonce(&[0; 12]);
    sketch
}

fn spec(inputs: &Inputs) -> RunSpec<'_> {
    RunSpec::new(inputs, clients::default().profile(), built_ins()).unwrap()
}

/// The text that the plan writes to this file of the home.
fn written(inputs: &Inputs, file: &str) -> String {
    let phases = plan::derive(clients::default(), &spec(inputs)).unwrap();
    let mut texts = Vec::new();
    for op in phases.into_iter().flat_map(|phase| phase.ops) {
        if let Op::Write { path, text } = op
            && path == format!("/sandbox/home/{file}")
        {
            texts.push(text);
        }
    }
    assert_eq!(texts.len(), 1);
    texts.remove(0)
}

#[test]
fn the_users_git_settings_follow_the_harnesss() {
    let keys = "home = { '.gitconfig' = '[core]', '.config/a' = 'b' }";
    let inputs = inputs(Format::V2, &[], &json!({}), keys);
    assert_eq!(written(&inputs, ".config/a"), "b");
    let git_config = written(&inputs, ".gitconfig");
    assert!(git_config.starts_with("[user]") && git_config.ends_with("\n[core]"));
}

#[test]
fn a_sensitive_option_is_stored_apart_from_the_settings() {
    let options = json!({ "team": {}, "pin": { "type": "number", "sensitive": true } });
    let manifest = json!({ "name": "demo", "userConfig": options });
    let inputs = inputs(
        Format::V2,
        &[],
        &manifest,
        "options = { team = 'a', pin = 7 }",
    );
    let settings = json::parse(&written(&inputs, ".claude/settings.json"));
    let stored = json!({ "demo@inline": { "options": { "team": "a" } } });
    assert_eq!(settings["pluginConfigs"], stored);
    let secrets = json::parse(&written(&inputs, ".claude/.credentials.json"));
    assert_eq!(
        secrets["pluginSecrets"],
        json!({ "demo@inline": { "pin": "7" } })
    );
}

#[test]
fn from_format_2_the_marketplace_has_the_name_that_a_dependency_gives_it() {
    for (format, dependency, name) in [
        (Format::V2, json!("other@tools"), "tools"),
        (
            Format::V2,
            json!({ "name": "other", "marketplace": "tools" }),
            "tools",
        ),
        (Format::V2, json!("other@^1.2"), "shop"),
        (Format::V1, json!("other@tools"), "shop"),
    ] {
        let inputs = inputs(format, &[], &json!({ "dependencies": [dependency] }), "");
        assert_eq!(spec(&inputs).market_name, name);
    }
}

#[test]
fn from_format_2_a_hook_has_the_time_that_it_declares_unless_the_scenario_sets_one() {
    let declaring = |command, seconds: f64| with(shell("Stop", command), "timeout", seconds);
    let handlers = [
        shell("Stop", "silent"),
        declaring("quick", 2.0),
        declaring("slow", 300.0),
        declaring("endless", 1e300),
        declaring("negative", -1.0),
    ];
    for (format, keys, seconds) in [
        (Format::V2, "", [60, 60, 305, 605, 60]),
        (Format::V2, "timeout = '9s'", [9; 5]),
        (Format::V1, "", [60; 5]),
    ] {
        let inputs = inputs(format, &handlers, &json!({}), keys);
        let spec = spec(&inputs);
        let commands = ["silent", "quick", "slow", "endless", "negative"];
        assert_eq!(commands.map(|it| spec.hook_limit(it).as_secs()), seconds);
        assert!(spec.op_limit() > spec.hook_limit("endless"));
    }
}

#[test]
fn the_default_deadline_lets_a_hook_take_its_time_in_every_phase() {
    let handlers = [with(shell("Stop", "slow"), "timeout", 300)];
    let inputs = inputs(Format::V2, &handlers, &json!({}), "");
    let spec = spec(&inputs);
    assert!(spec.default_deadline(100) > spec.hook_limit("slow") * 100);
}

fn checking_with(handlers: &[Value], allowance: &str) -> Sketch {
    let mut sketch = in_format(Format::V2, Sketch::of(handlers));
    sketch.inputs.purpose = Purpose::Check {
        part: CheckPart::Hooks,
        strict: true,
        allow: [allowance.into()].into(),
    };
    sketch
}

#[test]
fn an_allowance_with_an_event_drops_and_counts_only_that_events_findings() {
    let handlers = [shell("Stop", "hook"), shell("UserPromptSubmit", "hook")];
    for (allowance, allowed) in [
        ("hook-survives", [true, true]),
        ("hook-survives:Stop", [true, false]),
        ("hook-starts:Stop", [false, false]),
    ] {
        let mut sketch = checking_with(&handlers, allowance);
        for event in ["UserPromptSubmit", "Stop"] {
            sketch.run(ran(event, "hook").exits(1, event));
        }
        let report = sketch.report();
        assert_eq!(
            Vec::from_iter(report.hooks.iter().map(|it| it.allowed)),
            allowed
        );
        let dropped = allowed.iter().filter(|is_allowed| **is_allowed).count();
        assert_eq!(report.dropped_findings, dropped);
        assert_eq!(report.findings.len(), 2 - dropped);
    }
}

#[test]
fn a_hook_whose_only_warning_is_allowed_is_sound() {
    for (allowance, state) in [
        ("hook-is-quick", HookState::Sound),
        ("hook-starts", HookState::Warning),
    ] {
        let mut sketch = checking_with(&[shell("UserPromptSubmit", "hook")], allowance);
        let run = ran("UserPromptSubmit", "hook").takes_ms(30_000);
        assert_eq!(sketch.run(run).report().hooks[0].state, state);
    }
}
