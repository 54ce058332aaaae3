//! Harmless steps that fire a subject's hooks. They are guesses; the gate says which hooks really ran.

use crate::client::Client;
use crate::run::{Subject, toml_string};
use crate::scenario;
use crate::subject::declared::TOOL_EVENTS;
use crate::subject::declared::{Declaration, Declared};
use crate::subject::{Build, matcher};

/// It writes a file, so that the client asks for approval.
pub const BASH: &str = "bash = \"touch tenterhook-hello\"";
const PROMPT: &str = "prompt = \"Say hello.\"";
const COMMON_CALLS: [&str; 4] = [
    BASH,
    "write = { path = \"tenterhook-hello.txt\", text = \"hello\\n\" }",
    "read = \"tenterhook-notes.txt\"",
    SUBAGENT,
];
const SUBAGENT: &str = "subagent = \"Say hello back.\"";
const FAILING_CALLS: [&str; 2] = ["bash = \"exit 3\"", "read = \"tenterhook-missing.txt\""];

/// What the subject's newest build declares for this client.
pub fn declared(subject: &Subject, client: &dyn Client) -> Declared {
    subject
        .builds
        .last()
        .map(|loaded| client.declared(&loaded.build, subject.kind))
        .unwrap_or_default()
}

/// The `[files]` that these steps mention.
pub fn files(client: &dyn Client, steps: &[String]) -> String {
    let is_mentioned = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or(path);
        let command = name
            .strip_suffix(".md")
            .map(|command| format!("{command}\""));
        steps.iter().any(|step| {
            step.contains(name)
                || (!step.starts_with("bash")
                    && command
                        .as_ref()
                        .is_some_and(|command| step.contains(command)))
        })
    };
    let all = [("tenterhook-notes.txt", "hello\n")]
        .iter()
        .chain(client.harmless_files());
    let lines: String = all
        .filter(|(path, _)| is_mentioned(path))
        .map(|(path, text)| format!("{} = {}\n", toml_string(path), serde_json::json!(text)))
        .collect();
    if lines.is_empty() {
        lines
    } else {
        format!("\n[files]\n{lines}")
    }
}

/// The fewest steps that should fire every hook. The first is a prompt or a call.
pub fn firing(subject: &Subject, client: &dyn Client) -> Vec<String> {
    let (mut calls, mut acts) = (Vec::new(), Vec::new());
    let known = declared(subject, client)
        .hooks
        .into_iter()
        .filter(|hook| client.events().contains(&hook.event.as_str()));
    let build = subject.builds.last().map(|loaded| &loaded.build);
    for step in known.filter_map(|hook| step_for(&hook, client, build?)) {
        let list = if step.starts_with("do =") {
            &mut acts
        } else {
            &mut calls
        };
        if !list.contains(&step) {
            list.push(step);
        }
    }
    if calls.is_empty() {
        calls.push(PROMPT.into());
    }
    // The prompt after a compaction or a cleared session shows what the hooks added.
    calls.extend(acts.into_iter().flat_map(|act| [act, PROMPT.into()]));
    calls
}

fn step_for(hook: &Declaration, client: &dyn Client, build: &Build) -> Option<String> {
    let selects = |value: &str| !matcher::select(&hook.matcher, [value]).is_empty();
    let call_among = |candidates: &[&str]| {
        let fits = |step: &&&str| {
            let action = scenario::parse(&format!("[[step]]\n{step}"))
                .map(|mut scenario| scenario.steps.swap_remove(0).action);
            action.is_ok_and(|action| client.tool_names(&action).iter().any(|name| selects(name)))
        };
        candidates.iter().find(fits).map(|step| (*step).to_owned())
    };
    let plugin = client.manifest(build)["name"]
        .as_str()
        .map(|name| format!("{name}:"))
        .unwrap_or_default();
    let named_in = |folder: &str, suffix: &str| {
        let names = build
            .files
            .keys()
            .filter_map(|path| path.strip_prefix(folder)?.strip_suffix(suffix));
        names
            .map(|name| format!("{plugin}{name}"))
            .find(|name| selects(name))
    };
    match hook.event.as_str() {
        "PostToolUseFailure" => call_among(&FAILING_CALLS),
        event if TOOL_EVENTS.contains(&event) => conditional(hook)
            .or_else(|| call_among(&[&COMMON_CALLS[..], client.harmless_calls()].concat())),
        "InstructionsLoaded" => Some(format!("{PROMPT} # with CLAUDE.md")),
        "PostToolBatch" => Some(BASH.into()),
        "Notification" => selects("permission_prompt").then(|| format!("{BASH}\nhold = true")),
        "UserPromptExpansion" if selects("tenterhook-hello") => {
            Some("prompt = \"/tenterhook-hello\"".into())
        }
        "UserPromptExpansion" => {
            let command =
                named_in("commands/", ".md").or_else(|| named_in("skills/", "/SKILL.md"))?;
            Some(format!("prompt = {}", toml_string(&format!("/{command}"))))
        }
        "SubagentStart" | "SubagentStop" if matcher::matches_all(&hook.matcher) => {
            Some(SUBAGENT.into())
        }
        event @ ("SubagentStart" | "SubagentStop") => {
            let built_in = client
                .matcher_values(event)
                .iter()
                .find(|agent| selects(agent))
                .map(|agent| (*agent).to_owned());
            let agent = built_in
                .or_else(|| named_in("agents/", ".md"))
                .filter(|_| !client.matcher_values(event).is_empty())?;
            Some(format!("{SUBAGENT}\nagent = {}", toml_string(&agent)))
        }
        "PreCompact" | "PostCompact" => selects("manual").then(|| super::act("compact")),
        "SessionStart" | "SessionEnd" if selects("startup") || selects("other") => None,
        "SessionStart" if selects("compact") => Some(super::act("compact")),
        "SessionStart" | "SessionEnd" => selects("clear").then(|| super::act("clear")),
        _ => None,
    }
}

/// A call that fits an `if` such as `Bash(git commit *)` or `Write(*.ts)`. Nothing in the sandbox can come to harm.
fn conditional(hook: &Declaration) -> Option<String> {
    let (tool, pattern) = hook.handler["if"]
        .as_str()?
        .strip_suffix(')')?
        .split_once('(')?;
    let path = pattern
        .replace("**/", "")
        .replace("**", "*")
        .replace('*', "tenterhook-hello");
    match tool {
        "Bash" => Some(format!(
            "bash = {}",
            toml_string(&format!(
                "{} --help || true",
                pattern.trim_end_matches([':', '*', ' ']).replace('*', "")
            ))
        )),
        "Write" if !path.contains("..") => Some(format!(
            "write = {{ path = {}, text = \"hello\\n\" }}",
            toml_string(path.trim_start_matches(['/', '~']))
        )),
        _ => None,
    }
}
