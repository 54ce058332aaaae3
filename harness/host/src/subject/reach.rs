//! Whether a build's hooks may use one of its `node_modules` folders, judged from their words.
//!
//! It errs towards yes. A file counts as part of a hook if its name, less any extension, is a word
//! of a declaration or of another such file. That follows imports and scripts in any language.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use tenterhook_core::util::json::{self, Lenient};

/// A hook with one of these words can run a package without naming it.
const PACKAGE_RUNNERS: [&str; 6] = ["node_modules", "npx", "npm", "pnpm", "yarn", "bunx"];
const DEPENDENCY_KEYS: [&str; 4] = [
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
];
/// Prose and data mention packages without using them.
const NOT_CODE: [&str; 5] = ["md", "json", "lock", "txt", "map"];
/// A larger file is a program or data, and not a script.
const MAX_SCRIPT_BYTES: u64 = 16 << 20;

/// Every word of the declarations, and of the files that they lead to.
pub struct HookWords(HashSet<String>);

impl HookWords {
    pub fn gather(declarations: &BTreeMap<String, String>, files: &[PathBuf]) -> Self {
        let mut unread = scripts_by_name(files);
        let mut words = HashSet::new();
        let mut pending = Vec::new();
        for text in declarations.values() {
            add_words(text, &mut words, &mut pending);
        }
        while let Some(word) = pending.pop() {
            for path in unread.remove(&word).unwrap_or_default() {
                add_words(&script_text(path), &mut words, &mut pending);
            }
        }
        Self(words)
    }

    pub fn may_use(&self, node_modules: &Path) -> bool {
        let manifest = script_text(&node_modules.with_file_name("package.json"));
        let manifest = json::parse(&manifest);
        // Nothing says what is in the folder, or a workspace's members may use any of it.
        if manifest.is_null() || !manifest["workspaces"].is_null() {
            return true;
        }
        let mut packages = DEPENDENCY_KEYS
            .iter()
            .flat_map(|key| manifest[key].fields());
        PACKAGE_RUNNERS.iter().any(|word| self.0.contains(*word))
            || packages.any(|(name, _)| words_of(name).all(|word| self.0.contains(word)))
    }
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_')
        .filter(|word| !word.is_empty())
}

fn add_words(text: &str, known: &mut HashSet<String>, new: &mut Vec<String>) {
    for word in words_of(text) {
        if !known.contains(word) {
            known.insert(word.into());
            new.push(word.into());
        }
    }
}

/// By the first word of each file's name. An import of a folder stands for its `index`.
fn scripts_by_name(files: &[PathBuf]) -> HashMap<String, Vec<&Path>> {
    let mut scripts: HashMap<String, Vec<&Path>> = HashMap::new();
    for path in files {
        let extension = path.extension().unwrap_or_default();
        if NOT_CODE.iter().any(|not_code| extension == *not_code) {
            continue;
        }
        let mut names = vec![first_word(path)];
        if names == ["index"] {
            names.extend(path.parent().map(first_word));
        }
        for name in names {
            scripts.entry(name).or_default().push(path);
        }
    }
    scripts
}

fn first_word(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    words_of(&name).next().unwrap_or_default().into()
}

/// Empty for what is not a regular file of text. A link may lead out of the build.
fn script_text(path: &Path) -> String {
    match fs::symlink_metadata(path) {
        Ok(file) if file.is_file() && file.len() <= MAX_SCRIPT_BYTES => {
            fs::read_to_string(path).unwrap_or_default()
        }
        _ => String::new(),
    }
}
