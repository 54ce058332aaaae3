//! Follows what the guest has put on the sandbox's disk, to check each later row about it.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::client::RunSpec;
use crate::format::Format;
use crate::format::build::{Build, FileMode, telling_paths};
use crate::format::journal::{PluginCopy, WrittenFile};
use crate::util::json;

pub struct KnownFiles<'a> {
    spec: &'a RunSpec<'a>,
    /// The build that was last staged in each folder.
    staged: BTreeMap<&'a str, &'a Build>,
    /// The text that was last written to each file.
    texts: BTreeMap<&'a str, &'a str>,
}

impl<'a> KnownFiles<'a> {
    pub fn new(spec: &'a RunSpec<'a>) -> Self {
        Self {
            spec,
            staged: BTreeMap::new(),
            texts: BTreeMap::new(),
        }
    }

    /// Notes that `build` was staged, and says whether these changes are exactly what that takes.
    pub fn stage(
        &mut self,
        root: &'a str,
        build: &'a Build,
        written: &[WrittenFile],
        removed: &[String],
    ) -> bool {
        let before = self.staged.insert(root, build);
        let changes = build.changes_from(before.map(|before| &before.files));
        written.iter().map(|file| &file.path).eq(changes.to_write)
            && written
                .iter()
                .all(|file| is_as_built(file, build, self.spec.format))
            && removed.iter().eq(changes.to_remove)
    }

    pub fn write(&mut self, path: &'a str, text: &'a str) {
        self.texts.insert(path, text);
    }

    /// Notes a settings file's new text, and says whether it is the old one with this key set.
    pub fn set(&mut self, path: &'a str, text: &'a str, key: &[String], value: bool) -> bool {
        let after = json::parse_settings(path, text);
        // A client adds to a TOML file by itself, and a user's hook may add to any. Then nothing
        // is known of the other keys.
        let only_the_guest_writes = self.spec.is_synthetic && !path.ends_with(".toml");
        let mut expected = match self.texts.insert(path, text) {
            Some(before) if only_the_guest_writes => json::parse(before),
            _ => after.clone(),
        };
        json::set(&mut expected, key, Value::Bool(value));
        after == expected
    }

    /// Whether what was staged accounts for these copies of the subject.
    pub fn explain(&self, copies: &[PluginCopy]) -> bool {
        // A folder that the guest fills holds what it last staged there.
        for root in self.spec.roots() {
            if let Some(build) = self.staged.get(root.as_str())
                && !matches!(copies, [copy] if self.holds(copy, build))
            {
                return false;
            }
        }
        copies
            .iter()
            .all(|copy| self.spec.is_root(&copy.root) && self.holds_some_build(copy))
    }

    /// A folder that an installer fills may hold any build, unless it is named for a version.
    fn holds_some_build(&self, copy: &PluginCopy) -> bool {
        let builds = &self.spec.inputs.builds;
        let mut candidates: Vec<&Build> = builds
            .iter()
            .filter(|build| self.is_named_for(copy, build))
            .collect();
        if candidates.is_empty() {
            candidates.extend(builds);
        }
        candidates.iter().any(|build| self.holds(copy, build))
    }

    fn is_named_for(&self, copy: &PluginCopy, build: &Build) -> bool {
        let version = self.spec.declared_version(build);
        version.is_some_and(|version| copy.root.ends_with(&format!("/{version}")))
    }

    fn holds(&self, copy: &PluginCopy, build: &Build) -> bool {
        let telling = telling_paths(&self.spec.inputs.builds);
        copy.digest == build.digest && copy.telling == build.digest_of(&telling)
    }
}

fn is_as_built(file: &WrittenFile, build: &Build, format: Format) -> bool {
    // The guest may write a link before the file that it leads to.
    let has_own_text = format == Format::V1 || file.state.mode != FileMode::Link;
    build.files.get(&file.path) == Some(&file.state)
        && (!has_own_text || build.texts.get(&file.path) == file.text.as_ref())
}
