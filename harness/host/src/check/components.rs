//! Fires the hooks in front matter, which the client has only once their skill or agent is in use.

use tenterhook_core::client::Profile;
use tenterhook_core::format::build::{Build, SubjectKind};
use tenterhook_core::hook::{Component, Declaration};
use tenterhook_core::scenario::file::Step;

use super::steps::{self, Firing};

/// Fires the subject's standing hooks first, since a skill's guard may refuse all that follows it.
/// Then it uses each component, and fires that one's hooks.
pub fn firing(client: &Profile, build: &Build, kind: SubjectKind) -> Firing {
    let hooks = client.dialect.declarations(build, kind).hooks;
    let (standing, in_front_matter): (Vec<_>, Vec<_>) =
        hooks.into_iter().partition(|hook| hook.component.is_none());
    let mut firing = steps::firing(client, build, kind, &standing);

    let manifest = client.dialect.manifest(build);
    let plugin = manifest["name"]
        .as_str()
        .filter(|_| kind == SubjectKind::Plugin);
    for own in in_front_matter.chunk_by(|one, next| one.file == next.file) {
        let Some(step) = step_that_uses(&own[0], plugin) else {
            continue;
        };
        let is_agent = step.agent.is_some();
        firing.steps.push(step.into());
        // The stand-in model calls no tool as a subagent, so that step is all that can be done.
        if !is_agent {
            firing
                .steps
                .extend(steps::firing(client, build, kind, own).steps);
        }
    }
    // An `http` hook that one step is for may fire in any other.
    let mut replies = firing.steps.iter().map(|it| it.step.http_reply.clone());
    let http_reply = replies.find(Option::is_some).flatten();
    for prepared in &mut firing.steps {
        prepared.step.http_reply.clone_from(&http_reply);
    }
    firing
}

/// `None` for a component with no name.
fn step_that_uses(hook: &Declaration, plugin: Option<&str>) -> Option<Step> {
    Some(match hook.component.as_ref()? {
        Component::Skill(name) | Component::TypedCommand(name) | Component::Agent(name)
            if name.is_empty() =>
        {
            return None;
        }
        Component::Skill(name) => Step {
            skill: Some(name.clone()),
            ..Step::default()
        },
        Component::TypedCommand(name) => match plugin {
            Some(plugin) => Step::prompt(format!("/{plugin}:{name}")),
            None => Step::prompt(format!("/{name}")),
        },
        Component::Agent(name) => Step {
            agent: Some(name.clone()),
            ..Step::subagent("Say hello back.")
        },
    })
}
