//! The hooks in the front matter of skills, commands and agents.
//!
//! Claude Code runs those of a project's three kinds, and of a plugin's skills. It ignores those of
//! a plugin's commands and agents.

use serde_json::Value;

use super::paths::{MANIFEST, PROJECT_AGENTS, PROJECT_COMMANDS, PROJECT_SKILLS};
use crate::format::build::Build;
use crate::hook::declarations::DeclarationReader;
use crate::hook::{Component, front_matter};
use crate::util::json::Lenient;

const SKILL_FILE: &str = "SKILL.md";

pub fn read_plugins(reader: &mut DeclarationReader<'_>, build: &Build) {
    let manifest = build.json(MANIFEST);
    let skill_folders = places_of(&manifest, "skills");
    let others = [
        places_of(&manifest, "commands"),
        places_of(&manifest, "agents"),
    ]
    .concat();
    for (path, text) in markdown_of(build) {
        if let Some(name) = skill_folders.iter().find_map(|top| skill_name(path, top)) {
            reader.read_front_matter(path, &skill(name, text));
        } else if path == SKILL_FILE {
            let name = front_matter::value(text, "name");
            reader.read_front_matter(path, &skill(name.text(), text));
        } else if others
            .iter()
            .any(|top| path == top || within(path, top).is_some())
        {
            reader.pass_over_front_matter(path);
        }
    }
}

pub fn read_projects(reader: &mut DeclarationReader<'_>, build: &Build) {
    for (path, text) in markdown_of(build) {
        if let Some(name) = skill_name(path, PROJECT_SKILLS) {
            reader.read_front_matter(path, &skill(name, text));
        } else if let Some(inner) = within(path, PROJECT_COMMANDS) {
            let name = inner.trim_end_matches(".md").replace('/', ":");
            reader.read_front_matter(path, &skill(&name, text));
        } else if within(path, PROJECT_AGENTS).is_some() {
            let name = front_matter::value(text, "name");
            for hook in reader.read_front_matter(path, &Component::Agent(name.text().into())) {
                if hook.event == "Stop" {
                    hook.event = "SubagentStop".into();
                }
            }
        }
    }
}

fn markdown_of(build: &Build) -> impl Iterator<Item = (&String, &String)> {
    build.texts.iter().filter(|(path, _)| path.ends_with(".md"))
}

/// The usual folder of this name, and the paths that the manifest gives under the same key.
fn places_of(manifest: &Value, key: &str) -> Vec<String> {
    let named = manifest[key].strings().into_iter();
    let paths = named.map(|path| path.trim_start_matches("./").trim_end_matches('/'));
    paths.chain([key]).map(String::from).collect()
}

fn within<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    if folder.is_empty() || folder == "." {
        return Some(path);
    }
    path.strip_prefix(folder)?.strip_prefix('/')
}

/// A skill is named after its folder, which is `top` or one directly in it.
fn skill_name<'p>(path: &'p str, top: &str) -> Option<&'p str> {
    let folder = path.strip_suffix(SKILL_FILE)?.strip_suffix('/')?;
    let name = folder.rsplit('/').next()?;
    (folder == top || within(folder, top) == Some(name)).then_some(name)
}

fn skill(name: &str, text: &str) -> Component {
    if front_matter::value(text, "disable-model-invocation") == true {
        Component::TypedCommand(name.into())
    } else {
        Component::Skill(name.into())
    }
}
