//! Turns text into a [`Scenario`], and refuses all that can be refused without looking at a subject
//! or a client. `parse_world` checks the sandbox's keys, and `parse_step` each step.

use super::checked::{BuildSource, Scenario, Variation};
use super::error::{Key, ScenarioError};
use super::file::File;
use super::guard::check_tables;
use super::parse_expect::EXPECTABLE_OUTCOMES;
use super::parse_step::{check_resumes_something, parse_step};
use super::parse_world::parse_world;
use super::project::PROJECT;
use crate::format::frozen::NoBuild;
use crate::util::text::suggestion;

/// The size of the largest scenario.
pub const MAX_BYTES: usize = 4 << 20;
/// The name of the only build of a scenario that has no `builds`.
pub const DEFAULT_BUILD: &str = "plugin";

const MAX_STEPS: usize = 5000;
const VARIATIONS: [&str; 6] = [
    "spaces",
    "cd",
    "no-git",
    "empty-repo",
    "without:TOOL",
    "node:MAJOR",
];

/// A report gives these where it could give a build's name, as it does [`EXPECTABLE_OUTCOMES`].
const RESERVED_BUILD_NAMES: [&str; 2] = [NoBuild::Unattributed.as_str(), "blocker"];

/// Reads and checks a scenario. The error is the first fault found.
pub fn parse(text: &str) -> Result<Scenario, ScenarioError> {
    if text.len() > MAX_BYTES {
        return Err(ScenarioError {
            span: 0..0,
            cause: format!("the scenario is over {} MiB", MAX_BYTES >> 20),
            remedy: "split it".into(),
        });
    }
    let mut file: File = toml::from_str(text).map_err(|error| syntax_error(&error))?;
    let root = Key::root(text);
    let builds = parse_builds(&file, &root)?;
    if let Some(project) = file.project.clone() {
        project.check(&root.child(PROJECT))?;
        file.inherit(project);
    }
    let world = parse_world(&file, &root)?;
    let variations = parse_variations(&file.vary, &root.child("vary"))?;
    check_tables(&file.guard, &root)?;

    let has_nothing_to_run = file.step.is_empty() && file.guard.is_empty();
    if has_nothing_to_run && file.project.is_some() {
        return Err(root.child(PROJECT).error(
            "the file has settings, and no step to run",
            "`tenterhook check` uses them as they are, and `tenterhook init` adds steps",
        ));
    }
    if has_nothing_to_run {
        return Err(root.error("the scenario has no step", "add a [[step]] or a [[guard]]"));
    }
    if file.step.len() > MAX_STEPS {
        let cause = format!("the scenario has over {MAX_STEPS} steps");
        return Err(root.error(cause, "split it"));
    }
    let build_names: Vec<&str> = builds.iter().map(|build| build.name.as_str()).collect();
    let mut steps = Vec::new();
    for (index, written) in file.step.drain(..).enumerate() {
        let key = root.child("step").child(index);
        let step = parse_step(index, written, &build_names, &key)?;
        check_resumes_something(&step, &steps, &key)?;
        steps.push(step);
    }
    Ok(Scenario {
        builds,
        variations,
        hook_limit: world.hook_limit,
        runtimes: world.runtimes,
        limits: world.limits,
        steps,
        file,
    })
}

/// Rewords an error of the TOML reader, with a suggestion where a word is misspelt.
pub(super) fn syntax_error(error: &toml::de::Error) -> ScenarioError {
    let message = error.message();
    let span = error.span().unwrap_or(0..0);
    let unknown = if message.starts_with("unknown field") {
        Some("key")
    } else if message.starts_with("unknown variant") {
        Some("value")
    } else {
        None
    };
    // serde names the unknown word and then the known ones, each between backticks.
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    if let Some(kind) = unknown
        && let [word, known @ ..] = quoted.as_slice()
    {
        return ScenarioError {
            span,
            cause: format!("unknown {kind} `{word}`"),
            remedy: suggestion(word, known),
        };
    }
    let remedy = if message == "invalid type: map, expected a sequence" {
        "write the header with two brackets, as in [[step]] and [[guard]]"
    } else {
        "correct the TOML here; docs/scenarios.md lists the keys"
    };
    ScenarioError {
        span,
        cause: message.into(),
        remedy: remedy.into(),
    }
}

fn parse_builds(file: &File, root: &Key<'_>) -> Result<Vec<BuildSource>, ScenarioError> {
    if file.builds.0.is_empty() {
        return Ok(vec![BuildSource {
            name: DEFAULT_BUILD.into(),
            from: file.plugin.clone(),
        }]);
    }
    if file.plugin.is_some() {
        let key = root.child("plugin");
        return Err(key.error("both `plugin` and `builds` are given", "keep one of them"));
    }
    let mut builds = Vec::new();
    for build in &file.builds.0 {
        let name = build.name.as_str();
        if name.is_empty()
            || EXPECTABLE_OUTCOMES.contains(&name)
            || RESERVED_BUILD_NAMES.contains(&name)
        {
            let key = root.child("builds").child(name);
            let cause = format!("a build cannot be named `{name}`");
            return Err(key.error(cause, "choose another name"));
        }
        builds.push(BuildSource {
            name: name.into(),
            from: Some(build.from.clone()),
        });
    }
    Ok(builds)
}

fn parse_variations(words: &[String], key: &Key<'_>) -> Result<Vec<Variation>, ScenarioError> {
    let mut variations = Vec::new();
    for word in words {
        let Some(variation) = Variation::parse(word) else {
            let remedy = suggestion(word, &VARIATIONS);
            return Err(key.error(format!("unknown variation `{word}`"), remedy));
        };
        if !variations.contains(&variation) {
            variations.push(variation);
        }
    }
    Ok(variations)
}
