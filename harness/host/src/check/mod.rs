//! The scenarios that tenterhook writes by itself: for `check`, for `try` and for `init`.

pub mod first_scenario;
mod steps;

use std::collections::BTreeMap;

use crate::client::Client;
use crate::error::Result;
use crate::gate::outcome::{HookState, Report};
use crate::run::{Source, Subject, toml_string};
use crate::subject::Kind;

pub use self::steps::declared;

const REPOSITORY: &str =
    "setup = [\"git init -q && git add -A && git commit -q --allow-empty -m start\"]\n";

/// The scenario's name in a report.
pub fn name(command: &str, subject: &Subject, client: &dyn Client) -> String {
    let manifest = subject
        .builds
        .last()
        .map(|loaded| client.manifest(&loaded.build))
        .unwrap_or_default();
    format!(
        "{command} {}",
        manifest["name"].as_str().unwrap_or(&subject.folder_name)
    )
}

fn text(head: &str, client: &dyn Client, steps: &[String]) -> String {
    // Most projects are repositories, and hooks rely on that.
    let setup = if crate::sandbox::on_this_machine("git") {
        REPOSITORY
    } else {
        ""
    };
    format!(
        "{head}\n{setup}{}{}",
        steps::files(client, steps),
        steps
            .iter()
            .map(|step| format!("\n[[step]]\n{step}\n"))
            .collect::<String>()
    )
}

fn act(word: &str) -> String {
    format!("do = \"{word}\"")
}

/// Fires every hook; then disables, restarts, enables and uninstalls.
pub fn hooks(subject: &Subject, client: &dyn Client) -> Result<Source> {
    let mut steps = steps::firing(subject, client);
    let mut head = "plugin = \".\"".to_owned();
    if subject.kind == Kind::Plugin {
        head.push_str("\ninstall = \"marketplace\"");
        steps.extend([
            act("disable"),
            act("restart"),
            steps::BASH.into(),
            act("enable"),
            act("uninstall"),
        ]);
    }
    Source::generated(
        &name("check", subject, client),
        text(&head, client, &steps),
        subject.clone(),
    )
}

/// Fires them once more, for the `spaces` variation.
pub fn spaces(subject: &Subject, client: &dyn Client) -> Result<Source> {
    Source::generated(
        &name("check", subject, client),
        text("plugin = \".\"", client, &steps::firing(subject, client)),
        subject.clone(),
    )
}

/// What each hook that works did, which it must do again from a path with a space.
pub fn working_hooks(report: &Report) -> BTreeMap<String, String> {
    let working = report
        .hooks
        .iter()
        .filter(|hook| hook.ran && hook.state <= HookState::Warning);
    working
        .map(|hook| (hook.key(), hook.effect.clone()))
        .collect()
}

/// Updates an open session from the subject's first build to its second.
pub fn update(subject: &Subject, client: &dyn Client) -> Result<Source> {
    let firing = steps::firing(subject, client).swap_remove(0);
    let fire = |name: &str| format!("{firing}\nname = \"{name}\"");
    let mut steps = vec![
        fire("before-update"),
        "update = \"new\"".into(),
        fire("before-reload"),
        act("reload"),
        fire("after-reload"),
    ];
    steps.extend([act("trust"), act("restart"), fire("after-restart")]);
    let install = if subject.kind == Kind::Plugin {
        "\ninstall = \"marketplace\""
    } else {
        ""
    };
    let head = format!("builds = {{ old = \"(old)\", new = \".\" }}{install}");
    Source::generated(
        &name("update", subject, client),
        text(&head, client, &steps),
        subject.clone(),
    )
}

/// One step, with nothing expected.
pub fn attempt(
    subject: &Subject,
    client: &dyn Client,
    bash: Option<&str>,
    prompt: Option<&str>,
) -> Result<Source> {
    let keys = [("bash", bash), ("prompt", prompt)]
        .into_iter()
        .filter_map(|(key, text)| Some(format!("{key} = {}", toml_string(text?))));
    let step = keys.collect::<Vec<_>>().join("\n");
    Source::generated(
        &name("try", subject, client),
        text("plugin = \".\"", client, &[step]),
        subject.clone(),
    )
}
