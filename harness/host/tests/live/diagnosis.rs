//! The cause of each fault, from what a real shell and a real client were seen to do.

use serde_json::{Value, json};

use super::machine::{ALLOW_SLOW_HOOKS, Live};
use crate::support::plugin::handler;

const SCRIPTS: [(&str, &str); 10] = [
    ("bin/own", "#!/bin/sh\ntrue\n"),
    ("fine.sh", "#!/bin/sh\ntrue\n"),
    ("crlf.sh", "#!/bin/sh\r\ntrue\r\n"),
    ("crlf-env.sh", "#!/usr/bin/env bash\r\ntrue\r\n"),
    ("bom.sh", "\u{feff}#!/bin/bash\n[[ -n x ]]\n"),
    ("homebrew.sh", "#!/opt/homebrew/bin/bash\ntrue\n"),
    ("needs-zsh.sh", "#!/bin/zsh\ntrue\n"),
    ("mach-o", "\u{cf}\0\0\u{1}"),
    ("launcher.sh", "#!/bin/sh\nexec sh \"${0%/*}/gone.sh\"\n"),
    ("syntax.sh", "#!/bin/sh\nfi\n"),
];

/// `@` stands for the plugin's folder.
const COMMANDS: [&str; 25] = [
    "@/crlf.sh",
    "@/crlf-env.sh",
    "sh @/crlf.sh",
    "@/bom.sh",
    "@/homebrew.sh",
    "@/needs-zsh.sh",
    "@/mach-o",
    "@/launcher.sh",
    "@/syntax.sh",
    "@/plain.sh",
    "@/gone.sh",
    "./fine.sh",
    "sh $UNSET/fine.sh",
    "$UNSET/bin/own",
    "sh $(dirname ${BASH_SOURCE[0]})/fine.sh",
    "'$CLAUDE_PROJECT_DIR/fine.sh'",
    "absent-tool 2>/dev/null",
    "absent-tool; true",
    "command -v absent-tool >/dev/null || exit 0",
    "command -v absent-tool >/dev/null || cat >/dev/null",
    "@/fine.sh $(printf %0200000d 0)",
    "grep x @/rules.txt",
    "grep -q . && echo 'grep: not allowed here' >&2; exit 2",
    "echo 'jq: error: use the wrapper' >&2; exit 2",
    "echo 'sh: 1: rm: not found' >&2; exit 127",
];
const EXEC_FORMS: [&str; 4] = ["@/plain.sh", "@/fine.sh now", "@/crlf.sh", "absent-tool"];

fn in_plugin(command: &str) -> String {
    command.replace('@', "${CLAUDE_PLUGIN_ROOT}")
}

#[test]
fn wording_of_each_observed_cause() {
    let Some(live) = Live::new() else { return };
    for (name, text) in SCRIPTS {
        live.write(&format!("plugin/{name}"), text);
    }
    let mut hooks: Vec<Value> = COMMANDS.map(|it| handler(&in_plugin(it))).into();
    for program in EXEC_FORMS {
        hooks.push(json!({ "type": "command", "command": in_plugin(program), "args": [] }));
    }
    live.write_plugin("plugin", &json!({ "PostToolUse": [{ "hooks": hooks }] }));
    live.shell("chmod +x plugin/*; cp plugin/fine.sh plugin/plain.sh; chmod -x plugin/plain.sh");

    let options = "--toolbox pinned --allow harmless-allowed";
    let ran = live.drive(&format!("check plugin {options} {ALLOW_SLOW_HOOKS}"));
    let mut text = String::new();
    let commands = COMMANDS.iter().chain(&EXEC_FORMS);
    for (command, hook) in commands.zip(&ran.reports()[0].hooks) {
        let problem = hook.problem.as_deref().unwrap_or_default();
        text += &format!("{command}\n    {:?} {problem}\n", hook.state);
    }
    insta::assert_snapshot!(text);
}
