//! The `[project]` table, in which a project says once what its hooks need.
//!
//! `check`, `try` and `init` read it alone, with [`parse_project`]. The steps of the file that
//! holds it inherit it.

use std::collections::BTreeMap;
use std::mem;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::{Key, ScenarioError};
use super::file::{File, List, Runtime, WrittenLimits, WrittenVersion, is_default};
use super::parse::syntax_error;
use super::parse_world::parse_world;
use crate::util::text::near_miss;

/// The table's key.
pub const PROJECT: &str = "project";

/// What the hooks need, for `check`, `try`, `init` and this file's own steps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Project {
    /// The workspace at the start: path to text.
    #[serde(skip_serializing_if = "is_default")]
    pub files: BTreeMap<String, String>,
    /// The home at the start: path to text.
    #[serde(skip_serializing_if = "is_default")]
    pub home: BTreeMap<String, String>,
    /// Shell commands run in the workspace, in the sandbox, before the client starts.
    #[serde(skip_serializing_if = "is_default")]
    pub setup: List<String>,
    /// Programs of this machine to add to the sandbox.
    #[serde(skip_serializing_if = "is_default")]
    pub tools: List<String>,
    /// Variables for the client and its hooks.
    #[serde(skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
    /// Folders of this repository to copy in: name to folder. Each appears at
    /// `/sandbox/deps/NAME`.
    #[serde(skip_serializing_if = "is_default")]
    pub dependencies: BTreeMap<String, String>,
    /// The user's values for the options that the plugin's manifest declares.
    #[serde(skip_serializing_if = "is_default")]
    pub options: BTreeMap<String, Value>,
    /// The versions of `node`, `bun`, `uv` and `python` in the sandbox.
    #[serde(skip_serializing_if = "is_default")]
    pub runtimes: BTreeMap<Runtime, WrittenVersion>,
    /// What the sandbox may use.
    #[serde(skip_serializing_if = "is_default")]
    pub limits: WrittenLimits,
    /// How long any one hook may run before the harness ends it.
    pub timeout: Option<String>,
    /// The findings that `check` drops, each as `RULE` or `RULE:EVENT`.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_rules: List<String>,
}

/// A file of which only the table is read.
#[derive(Deserialize)]
struct TableAlone {
    project: Option<Project>,
}

/// The table of this file, if it has one. A fault in its other keys is not looked for.
pub fn parse_project(text: &str) -> Result<Option<Project>, ScenarioError> {
    let root = Key::root(text);
    let project = match toml::from_str::<TableAlone>(text) {
        Ok(file) => file.project,
        Err(error) if text.contains(PROJECT) => return Err(syntax_error(&error)),
        Err(_) => None,
    };
    match &project {
        Some(project) => project.check(&root.child(PROJECT))?,
        None => refuse_misspelt_table(text)?,
    }
    Ok(project)
}

fn refuse_misspelt_table(text: &str) -> Result<(), ScenarioError> {
    for key in top_keys(text) {
        if near_miss(&key, [PROJECT]).is_some() {
            let cause = format!("unknown key `{key}`");
            let remedy = format!("did you mean `{PROJECT}`?");
            return Err(Key::root(text).child(key).error(cause, remedy));
        }
    }
    Ok(())
}

/// Whether the file has the table and nothing else, and so is no scenario.
pub fn holds_only_project(text: &str) -> bool {
    top_keys(text) == [PROJECT]
}

fn top_keys(text: &str) -> Vec<String> {
    let document: toml::Table = text.parse().unwrap_or_default();
    document.keys().cloned().collect()
}

impl Project {
    pub(super) fn check(&self, key: &Key<'_>) -> Result<(), ScenarioError> {
        for (name, folder) in &self.dependencies {
            if folder.starts_with('/') {
                return Err(key.child("dependencies").child(name).error(
                    format!("`{folder}` is an absolute path"),
                    "give a folder of this repository, relative to this file",
                ));
            }
        }
        let mut alone = File::default();
        alone.inherit(self.clone());
        parse_world(&alone, key).map(drop)
    }
}

impl File {
    /// Fills in what the file's own keys leave unsaid. Tables are merged key by key, and the
    /// project's `setup` runs before the file's.
    pub(super) fn inherit(&mut self, project: Project) {
        merge(&mut self.files, project.files);
        merge(&mut self.home, project.home);
        merge(&mut self.env, project.env);
        merge(&mut self.dependencies, project.dependencies);
        merge(&mut self.options, project.options);
        merge(&mut self.runtimes, project.runtimes);
        self.setup.0.splice(..0, project.setup.0);
        self.tools.0.splice(..0, project.tools.0);
        self.timeout = self.timeout.take().or(project.timeout);
        let own = mem::take(&mut self.limits);
        self.limits = WrittenLimits {
            processes: own.processes.or(project.limits.processes),
            memory: own.memory.or(project.limits.memory),
            disk: own.disk.or(project.limits.disk),
        };
    }
}

fn merge<K: Ord, V>(own: &mut BTreeMap<K, V>, inherited: BTreeMap<K, V>) {
    for (key, value) in inherited {
        own.entry(key).or_insert(value);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::scenario::{Limits, parse};
    use crate::testing::seeded;

    const TABLE: &str = "[project]\nenv = { A = 'table', B = 'table' }\nsetup = 'first'\n\
                         limits = { processes = 100, disk = '1GiB' }\ntimeout = '5s'\n";
    const STEP: &str = "[[step]]\nprompt = 'hi'\n";

    #[test]
    fn a_files_own_keys_are_merged_over_its_table() {
        let own = "env = { A = 'own' }\nsetup = 'second'\nlimits = { processes = 200 }\n";
        let scenario = parse(&format!("{own}{TABLE}{STEP}")).unwrap();
        assert_eq!(Vec::from_iter(scenario.file.env.values()), ["own", "table"]);
        assert_eq!(*scenario.file.setup, ["first", "second"]);
        assert_eq!(scenario.hook_limit.as_secs(), 5);
        let limits = Limits {
            processes: Some(200),
            memory_bytes: None,
            disk_bytes: Some(1 << 30),
        };
        assert_eq!(scenario.limits, limits);
    }

    #[test]
    fn the_table_is_read_alone() {
        let text = format!("env = {{ C = 'own' }}\nunknown = 1\n{TABLE}[[step]]\n");
        let project = parse_project(&text).unwrap().unwrap();
        assert_eq!(Vec::from_iter(project.env.keys()), ["A", "B"]);
        assert_eq!(parse_project(STEP).unwrap(), None);
        assert_eq!(parse_project("[[step").unwrap(), None);
        assert!(holds_only_project(TABLE) && !holds_only_project(&text));
    }

    #[test]
    fn a_fault_in_the_table_is_underlined_there_by_both_readers() {
        for (entry, at_fault) in [
            ("plugin = '.'", "plugin"),
            ("timeout = 'soon'", "timeout = 'soon'"),
            ("home = { '../x' = '' }", "'../x' = ''"),
            ("home = { '~/x' = '' }", "'~/x' = ''"),
            ("dependencies = { a = '/etc' }", "a = '/etc'"),
        ] {
            let text = format!("timeout = '9s'\n[project]\n{entry}\n{STEP}");
            assert_eq!(&text[parse_project(&text).unwrap_err().span], at_fault);
            assert_eq!(&text[parse(&text).unwrap_err().span], at_fault);
        }
        assert!(parse_project("[projcet]\nenv = {}").is_err());
    }

    #[test]
    fn an_inherited_key_is_found_in_the_table() {
        let text = format!("env = {{ A = 'own' }}\n{TABLE}{STEP}");
        for (name, at_fault) in [("A", "A = 'own'"), ("B", "B = 'table'")] {
            let error = Key::root(&text).child("env").child(name).error("", "");
            assert_eq!(&text[error.span], at_fault);
        }
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn an_edited_table_is_read_or_refused_at_a_place_in_it(
            start in 0..TABLE.len(),
            removed in 0..4usize,
            inserted in "\\PC{0,3}",
        ) {
            let mut text = TABLE.to_owned();
            text.replace_range(start..TABLE.len().min(start + removed), &inserted);
            if let Err(error) = parse_project(&text) {
                prop_assert!(error.span.end <= text.len());
                prop_assert!(!error.remedy.is_empty());
            }
        }
    }
}
