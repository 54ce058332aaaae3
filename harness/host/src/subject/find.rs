//! Finds the subjects that a folder stands for: a plugin, the plugins of a marketplace, or a
//! project with hooks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use ignore::WalkBuilder;
use serde_json::Value;
use tenterhook_core::client::{PlainManifest, WrongPlace};
use tenterhook_core::clients;
use tenterhook_core::format::build::{Listing, SubjectKind};
use tenterhook_core::hook::declarations::DEFAULT_HOOKS_FILE;
use tenterhook_core::util::json::{self, Lenient};

use crate::error::{Error, Result};
use crate::folder::{join_written, text_within};

/// How deep, and through how many files and folders, unlisted plugins are looked for.
const MAX_NESTING: usize = 6;
const MAX_SEARCHED: usize = 100_000;
const MAX_MARKETPLACE_BYTES: u64 = 64 << 20;

/// Where clients look for things, relative to a plugin's or a project's folder. The default is
/// nowhere, for a folder that is no subject.
#[derive(Clone, Debug, Default)]
pub struct Conventions {
    pub manifests: Vec<&'static str>,
    pub plain_manifests: Vec<PlainManifest>,
    pub marketplaces: Vec<&'static str>,
    pub project_files: Vec<&'static str>,
    pub project_extras: Vec<&'static str>,
    /// A user's own files in a project, which are never read.
    pub private_files: Vec<&'static str>,
}

impl Conventions {
    /// One plugin may serve several clients, so its files are loaded for all of them.
    pub fn of_all_clients() -> Self {
        let mut all = Self::default();
        for client in clients::ALL {
            let own = &client.profile().conventions;
            all.manifests.extend(own.manifests);
            all.plain_manifests.extend(own.plain_manifest);
            all.marketplaces.extend(own.marketplaces);
            all.project_files.extend(own.project_files);
            all.project_extras.extend(own.project_extras);
            all.private_files.extend(own.private_files);
        }
        all
    }

    /// Any other folder was named by a scenario for what it holds.
    pub fn is_for_a_subject(&self) -> bool {
        !self.manifests.is_empty()
    }
}

/// A subject on this machine.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub kind: SubjectKind,
    /// It starts with the path that was searched, so that messages show what the user typed.
    pub folder: PathBuf,
}

/// All that a folder stands for.
#[derive(Debug, Default)]
pub struct Search {
    pub found: Vec<Found>,
    /// The entries of the plugins that a marketplace lists and does not hold.
    pub elsewhere: Vec<Value>,
    /// The folder itself, where it holds plugins and may have hooks as a project too.
    pub project_beside: Option<Found>,
}

impl Search {
    pub fn is_empty(&self) -> bool {
        self.found.is_empty() && self.elsewhere.is_empty()
    }
}

/// Every subject in a folder.
pub fn all(folder: &Path, conventions: &Conventions) -> Result<Search> {
    let real_folder = searchable(folder)?;
    let mut search = Search::default();
    // A marketplace may list its own folder, and two marketplaces may list the same plugin.
    let mut seen = BTreeSet::new();
    if is_plainly_a_plugin(&real_folder, conventions) {
        seen.insert(PathBuf::new());
        search.found.push(Found {
            kind: SubjectKind::Plugin,
            folder: folder.into(),
        });
    }
    for listed in listed_plugins(&real_folder, conventions) {
        let Some(inner) = listed.inner_folder else {
            search.elsewhere.push(listed.entry);
            continue;
        };
        // With no sign of a plugin, a marketplace's own folder counts only for its skills.
        let is_plugin = inner != Path::new("") || folder.join("skills").is_dir();
        if is_plugin && seen.insert(inner.clone()) {
            search.found.push(Found {
                kind: SubjectKind::Plugin,
                folder: folder.join(inner),
            });
        }
    }
    let mut extras = conventions.project_extras.iter();
    if has_any(folder, &conventions.project_files) || extras.any(|it| folder.join(it).exists()) {
        let project = Found {
            kind: SubjectKind::Project,
            folder: folder.into(),
        };
        if search.found.is_empty() {
            search.found.push(project);
        } else {
            search.project_beside = Some(project);
        }
    }
    Ok(search)
}

fn is_plainly_a_plugin(real_folder: &Path, conventions: &Conventions) -> bool {
    has_any(real_folder, &conventions.manifests)
        || has_any(real_folder, &[DEFAULT_HOOKS_FILE])
        || has_plain_manifest_with_hooks(real_folder, conventions)
        || listing_with_code(real_folder, conventions).is_some()
}

fn has_plain_manifest_with_hooks(folder: &Path, conventions: &Conventions) -> bool {
    conventions.plain_manifests.iter().any(|plain| {
        let Some(text) = text_within(folder, &folder.join(plain.path), MAX_MARKETPLACE_BYTES)
        else {
            return false;
        };
        has_any(folder, plain.hooks_files) || !json::parse(&text)["hooks"].is_null()
    })
}

/// The plugins in a folder's subfolders that are not among those found. What git ignores is skipped.
pub fn unlisted(folder: &Path, found: &[Found], conventions: &Conventions) -> Vec<PathBuf> {
    let walk = WalkBuilder::new(folder)
        .hidden(false)
        .require_git(false)
        .git_global(false)
        .max_depth(Some(MAX_NESTING))
        .filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules")
        .build();
    let known: BTreeSet<&Path> = found.iter().map(|it| it.folder.as_path()).collect();
    let mut nested = Vec::new();
    for entry in walk.flatten().take(MAX_SEARCHED) {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let path = entry.into_path();
        if is_folder && !known.contains(path.as_path()) && has_any(&path, &conventions.manifests) {
            nested.push(path);
        }
    }
    nested.sort();
    nested
}

/// Whether a marketplace's entry declares hooks or servers of its own.
pub fn declares_code(entry: &Value) -> bool {
    !entry["hooks"].is_null() || !entry["mcpServers"].is_null()
}

/// The plugin's entry in the nearest marketplace that declares code for it, within its repository.
pub fn listing_with_code(real_folder: &Path, conventions: &Conventions) -> Option<Listing> {
    for (levels, above) in real_folder.ancestors().enumerate() {
        for name in &conventions.marketplaces {
            let Some(text) = marketplace_text(above, name) else {
                continue;
            };
            let marketplace = json::parse(&text);
            let entry = marketplace["plugins"].items().iter().position(|entry| {
                declares_code(entry)
                    && held_plugin(above, &marketplace, entry)
                        .is_some_and(|inner| above.join(inner) == real_folder)
            });
            if let Some(entry) = entry {
                let path = format!("{}{name}", "../".repeat(levels));
                return Some(Listing { path, text, entry });
            }
        }
        if above.join(".git").exists() {
            break;
        }
    }
    None
}

/// One entry of a marketplace.
pub struct ListedPlugin {
    pub name: String,
    pub marketplace: String,
    pub entry: Value,
    /// Relative to the marketplace's folder. `None` if its files are elsewhere.
    pub inner_folder: Option<PathBuf>,
}

/// The entries of the marketplaces in a folder whose links are resolved.
pub fn listed_plugins(real_folder: &Path, conventions: &Conventions) -> Vec<ListedPlugin> {
    let mut listed = Vec::new();
    for name in &conventions.marketplaces {
        let Some(text) = marketplace_text(real_folder, name) else {
            continue;
        };
        let marketplace = json::parse(&text);
        for entry in marketplace["plugins"].items() {
            listed.push(ListedPlugin {
                name: entry["name"].text().into(),
                marketplace: marketplace["name"].text().into(),
                entry: entry.clone(),
                inner_folder: held_plugin(real_folder, &marketplace, entry),
            });
        }
    }
    listed
}

fn marketplace_text(folder: &Path, name: &str) -> Option<String> {
    text_within(folder, &folder.join(name), MAX_MARKETPLACE_BYTES)
}

/// Git's own files may hold a login.
pub(super) fn is_in_git_folder(inner: &Path) -> bool {
    inner.iter().any(|name| name == ".git")
}

/// The folder with its links resolved, unless it is no folder or is the user's home.
fn searchable(folder: &Path) -> Result<PathBuf> {
    let real = fs::canonicalize(folder).map_err(|error| Error::unreadable(folder, &error))?;
    if !real.is_dir() {
        let cause = format!("{} is not a folder", folder.display());
        return Err(Error::input(cause, "name the plugin's folder"));
    }
    let home = env::home_dir().and_then(|home| fs::canonicalize(home).ok());
    if home.as_ref() == Some(&real) {
        return Err(Error::input(
            "this is your home folder, which holds your real profile",
            "name the folder of a plugin or a project",
        ));
    }
    Ok(real)
}

fn has_any(folder: &Path, files: &[&str]) -> bool {
    files.iter().any(|file| folder.join(file).is_file())
}

/// Where the plugin of a marketplace's entry is, relative to the marketplace's folder. `None` if
/// it is not within that folder.
fn held_plugin(real_folder: &Path, marketplace: &Value, entry: &Value) -> Option<PathBuf> {
    let source = &entry["source"];
    let path = if source["source"] == "local" {
        source["path"].as_str()?
    } else {
        source.as_str()?
    };
    let plugin_root = Path::new(marketplace["metadata"]["pluginRoot"].text());
    for written in [PathBuf::from(path), plugin_root.join(path)] {
        let candidate = join_written(real_folder, &written)?;
        if let Ok(real) = fs::canonicalize(candidate)
            && let Ok(inner) = real.strip_prefix(real_folder)
            && !is_in_git_folder(inner)
        {
            return Some(inner.into());
        }
    }
    None
}

/// The one subject that a folder stands for. A plugin that is also a marketplace stands for itself.
pub fn one(folder: &Path, conventions: &Conventions) -> Result<Found> {
    let search = all(folder, conventions)?;
    let mut found = search.found;
    // A marketplace's own folder that counts only for its skills gives way to any other subject.
    let has_another = found.len() > 1 || search.project_beside.is_some();
    if has_another && !is_plainly_a_plugin(&searchable(folder)?, conventions) {
        found.retain(|subject| subject.folder != folder);
    }
    if found.is_empty() {
        found.extend(search.project_beside);
    }
    let Some(first) = found.first() else {
        return Err(nothing_in(folder, conventions));
    };
    if found.len() == 1 || first.folder == folder {
        return Ok(first.clone());
    }
    Err(several_in(folder, &found))
}

/// The error for a command that takes one subject, in a folder that stands for these.
pub fn several_in(folder: &Path, found: &[Found]) -> Error {
    let cause = format!(
        "{} is a marketplace of {} plugins",
        folder.display(),
        found.len()
    );
    Error::input(cause, name_one_of(found.iter().map(|it| &it.folder)))
}

pub fn name_one_of<'a>(folders: impl IntoIterator<Item = &'a PathBuf>) -> String {
    let names = folders.into_iter().map(|it| it.display().to_string());
    format!("name one of them: {}", Vec::from_iter(names).join(", "))
}

/// The nearest subject at or above a folder, within its repository.
pub fn around(folder: &Path, conventions: &Conventions) -> Result<Found> {
    let real = fs::canonicalize(folder).map_err(|error| Error::unreadable(folder, &error))?;
    // The same folder as `ancestor`, spelt from the path that the user gave.
    let mut spelt = folder.to_path_buf();
    let mut fallback = None;
    for ancestor in real.ancestors() {
        let found = all(&spelt, conventions).unwrap_or_default().found;
        match found.first() {
            Some(first) if !is_project_by_extras(first, conventions) => {
                return one(&spelt, conventions);
            }
            Some(first) => {
                fallback.get_or_insert(first.clone());
            }
            None => {}
        }
        if ancestor.join(".git").exists() {
            break;
        }
        spelt.push("..");
    }
    fallback.ok_or_else(|| nothing_in(folder, conventions))
}

/// Such a folder may well have skills and no hook, so a subject above it comes first.
fn is_project_by_extras(found: &Found, conventions: &Conventions) -> bool {
    found.kind == SubjectKind::Project && !has_any(&found.folder, &conventions.project_files)
}

/// The error for a folder that stands for no subject.
pub fn nothing_in(folder: &Path, conventions: &Conventions) -> Error {
    let nested = unlisted(folder, &[], conventions);
    if !nested.is_empty() {
        let cause = format!("{} has plugins only in subfolders", folder.display());
        return Error::input(cause, name_one_of(&nested));
    }
    let mut signs = conventions.manifests.clone();
    signs.push(DEFAULT_HOOKS_FILE);
    signs.extend(&conventions.project_files);
    Error::input(
        format!("{} holds no plugin and no project hooks", folder.display()),
        remedy_for_misplaced_hooks(folder)
            .unwrap_or_else(|| format!("name a folder that has one of {}", signs.join(", "))),
    )
}

/// For a folder that has no other hooks. Beside others, a `hooks.json` at a plugin's top may be for
/// a client that is not known here.
pub fn remedy_for_misplaced_hooks(folder: &Path) -> Option<String> {
    let at_the_top = WrongPlace::in_plugin("hooks.json");
    let profiles = clients::ALL.iter().map(|client| client.profile());
    let places = profiles.flat_map(|profile| profile.conventions.wrong_places);
    let WrongPlace { file, meant, .. } = places
        .chain([&at_the_top])
        .find(|place| folder.join(place.file).is_file())?;
    Some(format!(
        "the client does not read {file}: declare its hooks in {meant}"
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A marketplace that lists these folders. It has skills, a repository and the plugin `inner`.
    fn marketplace(sources: &[&str]) -> tempfile::TempDir {
        let top = tempfile::tempdir().unwrap();
        for folder in [".claude-plugin", ".git", "skills", "inner"] {
            fs::create_dir(top.path().join(folder)).unwrap();
        }
        let plugins = sources.iter().map(|source| json!({ "source": source }));
        let listing = json!({ "plugins": Vec::from_iter(plugins) }).to_string();
        fs::write(top.path().join(".claude-plugin/marketplace.json"), listing).unwrap();
        top
    }

    #[test]
    fn a_marketplace_that_lists_its_own_skills_stands_for_its_other_plugin() {
        let top = marketplace(&["./", "./inner"]);
        let found = one(top.path(), &Conventions::of_all_clients()).unwrap();
        assert_eq!(found.folder, top.path().join("inner"));
    }

    #[test]
    fn a_marketplaces_file_is_read_up_to_its_limit_and_no_further() {
        let top = marketplace(&[]);
        let name = ".claude-plugin/marketplace.json";
        let file = fs::File::create(top.path().join(name)).unwrap();
        for (size, is_read) in [(64 << 20, true), ((64 << 20) + 1, false)] {
            file.set_len(size).unwrap();
            assert_eq!(marketplace_text(top.path(), name).is_some(), is_read);
        }
    }

    #[test]
    fn an_entry_cannot_make_a_plugin_of_gits_own_files() {
        let top = marketplace(&["./.git"]);
        let search = all(top.path(), &Conventions::of_all_clients()).unwrap();
        assert_eq!(search.found, []);
    }
}
