//! The scenarios that tenterhook writes for `check` and `try`, and what `init` shares with them.
//!
//! They expect nothing. The gate judges such a run by its purpose, with the rules on hooks.

use tenterhook_core::client::Client;
use tenterhook_core::clients;
use tenterhook_core::format::build::SubjectKind;
use tenterhook_core::format::trial::{Change, PLACEHOLDER, Trial};
use tenterhook_core::scenario::file::{Builds, File, List, NamedBuild, Step};
use tenterhook_core::scenario::{Act, Comments, Install, PreparedStep};

use super::components;
use super::steps::{self, Firing};
use crate::error::Result;
use crate::run::{NEW_BUILD, OLD_BUILD, Source, Subject, confirming_name, plugin_options};

const MAKE_REPOSITORY: &str = "git init -q && git add -A && git commit -q --allow-empty -m start";

/// The scenario's name in a report: the command, and the subject's name.
pub fn name(command: &str, subject: &Subject, client: &dyn Client) -> String {
    let manifest = client.profile().dialect.manifest(subject.newest_build());
    let subject_name = match manifest["name"].as_str() {
        Some(name) if subject.kind == SubjectKind::Plugin => name,
        _ => &subject.folder_name,
    };
    format!("{command} {subject_name}")
}

pub fn firing(subject: &Subject, client: &dyn Client) -> Firing {
    components::firing(client.profile(), subject.newest_build(), subject.kind)
}

/// A scenario that takes these steps with the subject in the scenario's own folder.
///
/// It holds a copy of the subject's `[project]` table, so that its receipt stands alone.
pub fn with_steps(subject: &Subject, steps: impl IntoIterator<Item = PreparedStep>) -> File {
    let mut file = File {
        plugin: Some(".".into()),
        project: subject.project.as_ref().map(|file| file.table.clone()),
        ..File::default()
    };
    // Most projects are repositories, and hooks rely on that. One that the table's `setup` has
    // made is left as it is.
    file.setup = match &file.project {
        Some(project) if !project.setup.is_empty() => {
            List::one(format!("test -e .git || {{ {MAKE_REPOSITORY}; }}"))
        }
        _ => List::one(MAKE_REPOSITORY),
    };
    let has_listed_hooks =
        subject.kind == SubjectKind::Plugin && subject.newest_build().listing.is_some();
    if has_listed_hooks || has_packages_to_install(subject) {
        file.install = Install::Marketplace;
    }
    let builds = subject.builds.iter().map(|loaded| &loaded.build);
    plugin_options::make_up(&plugin_options::declared(builds), &mut file);
    for step in steps {
        file.push(step);
    }
    file
}

/// No client installs the packages of an inline plugin, whose hooks would then lack them.
fn has_packages_to_install(subject: &Subject) -> bool {
    let mut profiles = clients::ALL.iter().map(|client| client.profile());
    subject.kind == SubjectKind::Plugin
        && profiles.any(|profile| profile.package_installer(subject.newest_build()).is_some())
}

/// The scenario, named after the command that wrote it and ready to run.
pub fn source(
    command: &str,
    file: &File,
    subject: &Subject,
    client: &dyn Client,
) -> Result<Source> {
    let name = name(command, subject, client);
    Source::generated(&name, file, Comments::default(), subject)
}

/// `check`'s first run.
pub fn hooks(subject: &Subject, client: &dyn Client) -> Result<Source> {
    source("check", &whole_life(subject, client), subject, client)
}

/// Fires every hook. A plugin is then disabled, restarted, enabled and uninstalled.
pub fn whole_life(subject: &Subject, client: &dyn Client) -> File {
    let mut file = with_steps(subject, firing(subject, client).steps);
    if subject.kind == SubjectKind::Plugin {
        file.install = Install::Marketplace;
        file.push(Step::act(Act::Disable));
        // The session's end may fire an `http` hook too.
        file.push(Step {
            http_reply: file.step[0].http_reply.clone(),
            ..Step::act(Act::Restart)
        });
        file.push(steps::harmless_command());
        file.push(Step::act(Act::Enable));
        file.push(Step::act(Act::Uninstall));
    }
    file
}

/// Fires every hook once more, for a run that changes one thing. Its name begins with `word`.
pub fn repeated(word: &str, subject: &Subject, client: &dyn Client) -> Result<Source> {
    let file = with_steps(subject, firing(subject, client).steps);
    source(word, &file, subject, client)
}

/// Fires every hook with a placeholder for free text, so that the guest can then fire it directly.
pub fn trials(subject: &Subject, client: &dyn Client) -> Result<Source> {
    let file = with_steps(subject, steps_with_text(subject, client, PLACEHOLDER));
    source("trials", &file, subject, client)
}

/// Fires every hook with the trial's change made for the client itself.
pub fn confirming(trial: &Trial, subject: &Subject, client: &dyn Client) -> Result<Source> {
    let steps = match &trial.change {
        Change::Text(text) => steps_with_text(subject, client, text),
        _ => firing(subject, client).steps,
    };
    let mut file = with_steps(subject, steps);
    if let Change::Setup { enter, .. } = &trial.change {
        file.setup.0.push(enter.clone());
    }
    let name = confirming_name(&name("trials", subject, client), trial);
    Source::generated(&name, &file, Comments::default(), subject)
}

/// The steps that fire every hook, each with the text, and a last one that is nothing else.
fn steps_with_text(subject: &Subject, client: &dyn Client, text: &str) -> Vec<PreparedStep> {
    let mut steps = firing(subject, client).steps;
    for prepared in &mut steps {
        let is_call = prepared.step.action().is_some_and(|it| it.calls_a_tool());
        if is_call && let Some(step) = prepared.step.with_text(text) {
            prepared.step = step;
        }
    }
    let talk = Step {
        reply: Some(text.into()),
        http_reply: steps[0].step.http_reply.clone(),
        ..Step::prompt(text)
    };
    steps.push(talk.into());
    steps
}

/// Updates an open session from the subject's old build to its new one, and looks at each stage
/// for the build that runs.
pub fn update(subject: &Subject, client: &dyn Client) -> Result<Source> {
    let fire = firing(subject, client).steps.swap_remove(0);
    let mut file = with_steps(
        subject,
        [
            observed_as("before-update", &fire),
            Step::update(NEW_BUILD).into(),
            observed_as("before-reload", &fire),
            Step::act(Act::Reload).into(),
            observed_as("after-reload", &fire),
            Step::act(Act::Trust).into(),
            Step::act(Act::Restart).into(),
            observed_as("after-restart", &fire),
        ],
    );
    // Both builds are loaded already, so `from` is only there for the receipt's reader.
    let old = NamedBuild {
        name: OLD_BUILD.into(),
        from: "(old)".into(),
    };
    let new = NamedBuild {
        name: NEW_BUILD.into(),
        from: ".".into(),
    };
    file.plugin = None;
    file.builds = Builds(vec![old, new]);
    if subject.kind == SubjectKind::Plugin {
        file.install = Install::Marketplace;
    }
    source("update", &file, subject, client)
}

fn observed_as(name: &str, step: &PreparedStep) -> PreparedStep {
    let mut named = step.clone();
    named.step.name = Some(name.into());
    named
}

/// The one step of `try`.
pub fn single_step(step: &PreparedStep, subject: &Subject, client: &dyn Client) -> Result<Source> {
    let mut step = step.clone();
    // A made-up file must not take the place of one that the workspace would have.
    let from_settings = subject.project.as_ref().map(|file| &file.table.files);
    step.files.retain(|path, _| {
        let is_the_projects =
            subject.kind == SubjectKind::Project && subject.newest_build().files.contains_key(path);
        !is_the_projects && from_settings.is_none_or(|files| !files.contains_key(path))
    });
    source("try", &with_steps(subject, [step]), subject, client)
}
