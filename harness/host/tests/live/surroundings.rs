//! What a hook finds around it in the sandbox: its programs, and the scenario's set-up.

use std::env;

use serde_json::json;

use super::machine::Live;
use crate::support::plugin::{HOOK_SCRIPT, always};
use crate::support::{Exit, Ran, Verdict};

const USE_EVERY_TOOL: &str = r#"#!/usr/bin/env bash
set -e
jq -r .hook_event_name
perl -MJSON::PP -e 'print qq(from perl\n)'
python3 -c 'import json, extra; print(extra.WORD)'
node -p '"from " + "node"'
git log --format=%s
"#;

#[test]
fn hooks_get_the_usual_tools_and_the_scenarios_surroundings() {
    let Some(live) = Live::new() else { return };
    live.write("plugin/hook.sh", USE_EVERY_TOOL);
    live.write("lib/extra.py", "WORD = 'from python'");
    let events = json!({ "SessionStart": always(HOOK_SCRIPT) });
    let scenario = r#"
        vary = ["without:jq"]
        dependencies = { python = "lib" }
        env = { PYTHONPATH = "/sandbox/deps/python" }
        setup = ["git init -q", "git commit -q --allow-empty -m 'from git'"]
        [[step]]
        prompt = "hi"
        expect = { model_sees = ["from perl", "from python", "from node", "from git"] }
    "#;
    let ran = live.run_scenario(&events, scenario, "--client codex");
    assert_eq!(ran.verdicts(), [Verdict::Pass, Verdict::Fail]);
    let without_jq = ran.reports().remove(1);
    assert_eq!(without_jq.hook_runs()[0].exit, Some(127));
}

#[test]
fn a_program_that_only_the_machine_has_is_never_blamed_on_the_plugin() {
    let Some(live) = Live::new() else { return };
    live.write("bin/helper-one", "#!/bin/sh\necho helped\n");
    live.write("bin/helper-two", "#!/bin/sh\ncat /opt/helper-two/data\n");
    live.write("bin/helper-three", "#!/opt/venv/bin/python\n");
    let path = format!(
        "{}:{}",
        live.path("bin").display(),
        env::var("PATH").unwrap()
    );
    live.write_plugin("plugin", &json!({ "SessionStart": always(HOOK_SCRIPT) }));
    let scenario = r#"
        plugin = "plugin"
        step = [{ prompt = "hi", expect = { model_sees = "helped" } }]
    "#;
    live.write("s.toml", scenario);
    for (script, exit) in [
        ("helper-one", Exit::Pass),
        (
            "command -v helper-one >/dev/null || exit 0; helper-one",
            Exit::Pass,
        ),
        ("helper-two", Exit::CannotRun),
        ("command -v helper-three || echo helped", Exit::Pass),
    ] {
        live.write("plugin/hook.sh", &format!("#!/bin/sh\n{script}\n"));
        Ran::of(
            live.sandboxed("run s.toml --client codex")
                .env("PATH", &path),
        )
        .exits(exit);
    }
}
