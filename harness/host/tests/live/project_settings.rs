//! Project settings, options and the plugins that one depends on, as the real client takes them.

use serde_json::json;

use super::machine::{ALLOW_SLOW_HOOKS, Live};
use crate::support::plugin::always;
use crate::support::{Exit, Ran};

/// It fails unless it has all that the settings give, and values for the required options.
const NEEDY_HOOK: &str = r#"set -e
test "$MODE" = quiet
grep -q on "$HOME/.config/demo"
test -f /sandbox/deps/lib/data
test "$CLAUDE_PLUGIN_OPTION_TOKEN" = given
test -f "$CLAUDE_PLUGIN_OPTION_RULES"
test "$CLAUDE_PLUGIN_OPTION_PORT" -ge 1024"#;

const SETTINGS: &str = "[project] # Mine.
env = { MODE = 'quiet' }
home = { '.config/demo' = 'on' }
dependencies = { lib = 'lib' }
options = { token = 'given' }
";

/// A marketplace whose `demo` has that hook, and depends on `base`, which has a broken one.
fn marketplace() -> Option<Live> {
    let live = Live::new()?;
    let mut options = json!({
        "token": { "type": "string", "sensitive": true },
        "rules": { "type": "file" },
        "port": { "type": "number", "min": 1024 },
    });
    for option in options.as_object_mut()?.values_mut() {
        option["title"] = json!("Title");
        option["description"] = json!("Description");
        option["required"] = json!(true);
    }
    let manifest = json!({ "name": "demo", "userConfig": options, "dependencies": ["base@tools"] });
    live.write_plugin("m/demo", &json!({ "UserPromptSubmit": always(NEEDY_HOOK) }));
    live.write_manifest("m/demo", &manifest);
    live.write("m/demo/tenterhook.toml", SETTINGS);
    live.write("m/demo/lib/data", "");
    live.write_plugin("m/base", &json!({ "UserPromptSubmit": always("exit 1") }));
    live.write_manifest("m/base", &json!({ "name": "base" }));
    let plugins = ["demo", "base"].map(|name| json!({ "name": name, "source": name }));
    let listing = json!({ "name": "tools", "plugins": plugins });
    live.write("m/.claude-plugin/marketplace.json", &listing.to_string());
    Some(live)
}

#[test]
fn check_gives_a_plugin_its_settings_its_options_and_the_plugins_that_it_needs() {
    let Some(live) = marketplace() else { return };
    let ran = live.drive(&format!("check m/demo --strict {ALLOW_SLOW_HOOKS}"));
    let reports = ran.exits(Exit::Pass).reports();
    assert_eq!(reports.len(), 3);
    for report in reports {
        let mut runs = report.hook_runs().into_iter();
        assert!(runs.any(|run| !run.under_test && run.exit == Some(1)));
    }
}

#[test]
fn init_adds_steps_to_the_settings_and_a_second_install_keeps_the_options() {
    let Some(live) = marketplace() else { return };
    Ran::of(&mut live.sandboxed("init m/demo")).exits(Exit::Pass);
    let written = live.read("m/demo/tenterhook.toml");
    assert!(written.contains(SETTINGS), "{written}");

    let again = "[[step]]\ndo = 'uninstall'\n[[step]]\ndo = 'install'\n[[step]]\ndo = 'restart'\n\
                 [[step]]\nprompt = 'hi'\nexpect = { build = 'plugin' }";
    let scenario = format!("install = 'marketplace'\n{written}\n{again}");
    live.write("m/demo/tenterhook.toml", &scenario);
    live.drive("run m").exits(Exit::Pass);
}
