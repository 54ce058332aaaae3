//! What can be said against a scenario once its plugin and its client are known, before any sandbox starts.

use crate::brief::Brief;
use crate::client;
use crate::inputs::Purpose;
use crate::plan::Unsupported;
use crate::scenario::{Act, Action, Install, ScenarioError, Spans, Step, Via};
use crate::subject::declared::Declaration;
use crate::subject::declared::TOOL_EVENTS;
use crate::subject::{Kind, matcher};
use crate::text::suggestion;

/// Bad input, whatever the client can do. `text` is the scenario as the user wrote it.
pub fn check(brief: &Brief<'_>, text: &str) -> Result<(), ScenarioError> {
    let refuse = |path: &[&str], cause: String, remedy: String| {
        Err(ScenarioError {
            span: Spans::new(text).of(path),
            cause,
            remedy,
        })
    };
    let (scenario, name, is_project) = (
        &brief.scenario,
        brief.client.name(),
        brief.inputs.subject == Kind::Project,
    );
    if let Some(fixed) = scenario
        .file
        .env
        .keys()
        .find(|key| brief.fixed_environment().contains_key(*key))
    {
        return refuse(
            &["env", fixed],
            format!("`{fixed}` is set by the harness"),
            "remove it".into(),
        );
    }
    if is_project && scenario.file.install == Install::Marketplace {
        return refuse(
            &["install"],
            "a project's hooks are not installed".into(),
            "remove `install`".into(),
        );
    }
    if let Some(twice) = brief.plugins[1..].iter().find(|other| {
        brief
            .plugins
            .iter()
            .filter(|plugin| plugin == other)
            .count()
            > 1
    }) {
        return refuse(
            &["alongside"],
            format!("two plugins are named `{twice}`"),
            "list each plugin once".into(),
        );
    }
    let declared = brief.all_hooks().map(|(_, hook)| hook.event.as_str());
    let mut events: Vec<&str> = client::ALL
        .iter()
        .flat_map(|client| client.events())
        .copied()
        .chain(declared)
        .collect();
    events.sort_unstable();
    events.dedup();
    for step in &scenario.steps {
        let number = step.index.to_string();
        let limited = step.written.client.iter().chain(
            step.written
                .expect
                .iter()
                .filter_map(|expect| expect.client.as_ref()),
        );
        if let Some(unknown) = limited
            .into_iter()
            .find(|only| client::named(only).is_none())
        {
            return refuse(
                &["step", &number, "client"],
                format!("unknown client `{unknown}`"),
                suggestion(unknown, &client::names()),
            );
        }
        if let (
            true,
            Action::Do(act @ (Act::Disable | Act::Enable | Act::Install | Act::Uninstall)),
        ) = (is_project, &step.action)
        {
            return refuse(
                &["step", &number, "do"],
                format!("`{}` needs a plugin, and this is a project", act.word()),
                "remove the step".into(),
            );
        }
        if step.written.via == Some(Via::Source) && is_project {
            return refuse(
                &["step", &number, "via"],
                "a project has no marketplace".into(),
                "remove `via`".into(),
            );
        }
        for (place, expect) in step.written.expect.iter().enumerate() {
            let place = place.to_string();
            if let Some(unknown) = expect
                .events()
                .find(|event| !events.contains(&event.as_str()))
            {
                let key = if expect.ran.as_ref().is_some_and(|ran| ran.contains(unknown)) {
                    "ran"
                } else {
                    "not_ran"
                };
                return refuse(
                    &["step", &number, "expect", &place, key],
                    format!("unknown event `{unknown}`"),
                    suggestion(unknown, &events),
                );
            }
        }
    }
    for step in scenario.steps_for(name) {
        let about_builds = step
            .expectations(name)
            .find(|(_, expect)| expect.build.is_some());
        if let Some((place, _)) =
            about_builds.filter(|_| !brief.hooks().any(|(_, hook)| fires(brief, step, hook)))
        {
            let remedy =
                "put it on a step that fires one of the plugin's hooks; a probe fires only UserPromptSubmit".into();
            let at = [
                "step",
                &step.index.to_string(),
                "expect",
                &place.to_string(),
                "build",
            ];
            return refuse(
                &at,
                "no build declares a hook that this step fires, so `build` would prove nothing"
                    .into(),
                remedy,
            );
        }
    }
    if brief.inputs.purpose == (Purpose::Run {})
        && scenario
            .steps
            .iter()
            .all(|step| step.written.expect.is_empty())
    {
        let remedy = "add one, such as `expect = { allowed = true }`; `tenterhook try` looks without judging".into();
        return refuse(
            &["step", "0"],
            "the scenario has no expectation, so it could not fail".into(),
            remedy,
        );
    }
    Ok(())
}

/// What this client cannot do, beyond what its planner refuses.
pub fn unsupported(brief: &Brief<'_>) -> Option<Unsupported> {
    let (name, events) = (brief.client.name(), brief.client.events());
    let is_anothers = |event: &&String| {
        !events.contains(&event.as_str())
            && client::ALL
                .iter()
                .any(|other| other.events().contains(&event.as_str()))
    };
    let lacking = brief.scenario.steps_for(name).find_map(|step| {
        let event = step
            .expectations(name)
            .find_map(|(_, expect)| expect.events().find(is_anothers))?;
        Some(Unsupported {
            step: step.index,
            reason: format!("{name} has no {event} event"),
        })
    });
    let expects = brief
        .scenario
        .steps_for(name)
        .any(|step| step.expectations(name).next().is_some());
    let idle = (brief.inputs.purpose == Purpose::Run {} && !expects).then(|| Unsupported {
        step: 0,
        reason: format!("no expectation applies to {name}"),
    });
    let unmet = brief
        .client
        .planner(brief)
        .unmet()
        .map(|reason| Unsupported { step: 0, reason });
    unmet
        .or(lacking)
        .or(idle)
        .or_else(|| crate::plan::derive(brief).err())
}

fn fires(brief: &Brief<'_>, step: &Step, hook: &Declaration) -> bool {
    let event = hook.event.as_str();
    let tools = brief.client.tool_names(&step.action);
    let earlier = || {
        brief
            .scenario
            .steps_for(brief.client.name())
            .take_while(|other| other.index < step.index)
    };
    let since_start = || {
        earlier()
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .take_while(|other| !matches!(other.action, Action::Do(Act::Restart | Act::Clear)))
    };
    match &step.action {
        Action::Probe(_) => event == "UserPromptSubmit",
        Action::Do(Act::Restart | Act::Clear) => matches!(event, "SessionStart" | "SessionEnd"),
        Action::Do(Act::Compact) => matches!(
            event,
            "PreCompact" | "PostCompact" | "SessionStart" | "SubagentStop"
        ),
        Action::Do(_) | Action::Update(_) => false,
        _ if TOOL_EVENTS.contains(&event) => {
            !matcher::select(&hook.matcher, tools.iter().map(String::as_str)).is_empty()
        }
        action => match event {
            "SessionStart" => !since_start().any(|other| {
                other.action.prompts_the_model() || matches!(other.action, Action::Probe(_))
            }),
            "SubagentStart" | "SubagentStop" => {
                matches!(action, Action::Subagent(_) | Action::Tool(_))
            }
            "PostToolBatch" | "Notification" => action.calls_a_tool(),
            "UserPromptExpansion" => {
                matches!(action, Action::Skill(_))
                    || step
                        .written
                        .prompt
                        .as_ref()
                        .is_some_and(|prompt| prompt.starts_with('/'))
            }
            _ => {
                matches!(
                    event,
                    "UserPromptSubmit"
                        | "Stop"
                        | "MessageDisplay"
                        | "PreModelRequest"
                        | "PostModelRequest"
                )
            }
        },
    }
}
