//! Which of a build's files are one hook's code.

use std::collections::BTreeSet;

use crate::client::RunSpec;
use crate::evidence::{Facts, HookRun};
use crate::hook::Declaration;
use crate::verdict::{HookHealth, HookState};

pub struct HookCode<'f, 'a> {
    pub hook: &'f Declaration,
    pub runs: Vec<&'f HookRun<'a>>,
    pub works: bool,
    /// Those that it started or read, and those that its command names.
    pub files: BTreeSet<&'a str>,
}

impl<'f, 'a> HookCode<'f, 'a> {
    pub fn of(facts: &Facts<'a>, health: &'f HookHealth, runs: Vec<&'f HookRun<'a>>) -> Self {
        let hook = &health.hook;
        let paths = runs.iter().flat_map(|run| run.paths_used());
        let mut files = BTreeSet::from_iter(paths.filter_map(|path| in_build(facts.spec, path)));
        let words = hook.command.split(['"', '\'', ' ', ';']);
        files.extend(words.filter_map(|word| named_by(facts.spec, word)));
        Self {
            hook,
            works: health.state() <= HookState::Warning && !runs.is_empty(),
            runs,
            files,
        }
    }

    pub fn is_sent(&self, field: &str) -> bool {
        self.runs.iter().any(|run| run.input.field(field).is_some())
    }
}

/// The build's name for a path in the sandbox.
fn in_build<'a>(spec: &RunSpec<'a>, path: &str) -> Option<&'a str> {
    let mut slashes = path.match_indices('/').map(|(at, _)| at);
    slashes.find_map(|at| own_file(spec, &path[at + 1..]).filter(|_| spec.is_root(&path[..at])))
}

/// The file that a word such as `${ROOT}/hooks/guard.sh` ends in.
fn named_by<'a>(spec: &RunSpec<'a>, word: &str) -> Option<&'a str> {
    let (_root, inner) = word.split_once('/')?;
    own_file(spec, inner).or_else(|| own_file(spec, word))
}

fn own_file<'a>(spec: &RunSpec<'a>, path: &str) -> Option<&'a str> {
    let (name, _) = spec.inputs.builds[0].files.get_key_value(path)?;
    Some(name)
}
