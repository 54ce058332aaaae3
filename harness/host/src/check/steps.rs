//! Chooses harmless steps that should fire a subject's hooks. They are guesses: the gate says which
//! hooks really ran.

use crate::client::Client;
use crate::scenario::file::Step;
use crate::scenario::{Act, PreparedStep};
use crate::subject::declared::{Declaration, TOOL_EVENTS};
use crate::subject::{Build, Kind, matcher};

/// How to fire the hooks of one build on one client.
pub struct Firing {
    /// The fewest steps that should fire every hook. The first is a prompt or a call.
    pub steps: Vec<PreparedStep>,
    /// Whether a hook is asked before a tool call, and so may refuse it.
    pub guards_calls: bool,
    /// Whether a hook runs when a session ends.
    pub sees_session_end: bool,
}

pub fn firing(client: &dyn Client, build: &Build, kind: Kind) -> Firing {
    let hooks = client.declared(build, kind).hooks;
    let mut steps = Vec::new();
    let mut acts = Vec::new();
    for hook in &hooks {
        if !client.events().contains(&hook.event.as_str()) {
            continue;
        }
        let Some(prepared) = step_for(hook, client, build) else {
            continue;
        };
        let list = if prepared.step.act.is_some() {
            &mut acts
        } else {
            &mut steps
        };
        if !list.contains(&prepared) {
            list.push(prepared);
        }
    }
    if steps.is_empty() {
        steps.push(greeting().into());
    }
    for act in acts {
        // The prompt after a compaction or a cleared session shows what the hooks added.
        steps.extend([act, greeting().into()]);
    }
    Firing {
        steps,
        guards_calls: hooks.iter().any(|hook| hook.event == "PreToolUse"),
        sees_session_end: hooks.iter().any(|hook| hook.event == "SessionEnd"),
    }
}

/// It writes a file, so that the client asks for approval.
pub fn harmless_command() -> Step {
    Step::bash("touch tenterhook-hello")
}

fn greeting() -> Step {
    Step::prompt("Say hello.")
}

fn subagent_task() -> Step {
    Step::subagent("Say hello back.")
}

fn harmless_calls(client: &dyn Client) -> Vec<PreparedStep> {
    let mut calls = vec![
        harmless_command().into(),
        Step::write("tenterhook-hello.txt", "hello\n").into(),
        Step::read("tenterhook-notes.txt").needing_file("tenterhook-notes.txt", "hello\n"),
        subagent_task().into(),
    ];
    calls.extend(client.harmless_calls());
    calls
}

fn failing_calls() -> Vec<PreparedStep> {
    vec![
        Step::bash("exit 3").into(),
        Step::read("tenterhook-missing.txt").into(),
    ]
}

fn step_for(hook: &Declaration, client: &dyn Client, build: &Build) -> Option<PreparedStep> {
    let selects = |value: &str| !matcher::select(&hook.matcher, [value]).is_empty();
    let call_among = |candidates: Vec<PreparedStep>| {
        candidates.into_iter().find(|candidate| {
            let action = candidate.step.action();
            action.is_some_and(|action| client.tool_names(&action).iter().any(|name| selects(name)))
        })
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
    let event = hook.event.as_str();
    let step = match event {
        "PostToolUseFailure" => return call_among(failing_calls()),
        _ if TOOL_EVENTS.contains(&event) => match conditional(hook) {
            Some(step) => step,
            None => return call_among(harmless_calls(client)),
        },
        "InstructionsLoaded" => return client.harmless_prompt(event),
        "PostToolBatch" => harmless_command(),
        "Notification" if selects("permission_prompt") => Step {
            hold: true,
            ..harmless_command()
        },
        "UserPromptExpansion" if selects("tenterhook-hello") => {
            return client.harmless_prompt(event);
        }
        "UserPromptExpansion" => {
            let command =
                named_in("commands/", ".md").or_else(|| named_in("skills/", "/SKILL.md"))?;
            Step::prompt(format!("/{command}"))
        }
        "SubagentStart" | "SubagentStop" if matcher::matches_all(&hook.matcher) => subagent_task(),
        "SubagentStart" | "SubagentStop" if !client.matcher_values(event).is_empty() => {
            let mut built_in = client.matcher_values(event).iter();
            let agent = match built_in.find(|agent| selects(agent)) {
                Some(agent) => (*agent).to_owned(),
                None => named_in("agents/", ".md")?,
            };
            Step {
                agent: Some(agent),
                ..subagent_task()
            }
        }
        "PreCompact" | "PostCompact" if selects("manual") => Step::act(Act::Compact),
        "SessionStart" | "SessionEnd" if selects("startup") || selects("other") => return None,
        "SessionStart" if selects("compact") => Step::act(Act::Compact),
        "SessionStart" | "SessionEnd" if selects("clear") => Step::act(Act::Clear),
        _ => return None,
    };
    Some(step.into())
}

/// A call that fits an `if` such as `Bash(git commit *)` or `Write(*.ts)`. Nothing in the sandbox
/// can come to harm.
fn conditional(hook: &Declaration) -> Option<Step> {
    let (tool, pattern) = hook.handler["if"]
        .as_str()?
        .strip_suffix(')')?
        .split_once('(')?;
    let path = pattern
        .replace("**/", "")
        .replace("**", "*")
        .replace('*', "tenterhook-hello");
    match tool {
        "Bash" => {
            let command = pattern.trim_end_matches([':', '*', ' ']).replace('*', "");
            Some(Step::bash(format!("{command} --help || true")))
        }
        "Write" if !path.contains("..") => {
            Some(Step::write(path.trim_start_matches(['/', '~']), "hello\n"))
        }
        _ => None,
    }
}
