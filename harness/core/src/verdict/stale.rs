//! Finds the files of an older build that a hook of a newer one still uses: a copy that an earlier
//! hook made and none has renewed, or the older build's own folder.

use crate::evidence::{Facts, HookRun};
use crate::format::build::{Build, FileMode};

/// The endings of files that are run, and so are not settings that a user may have edited.
const CODE_ENDINGS: [&str; 11] = [
    ".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".php",
];

pub struct StaleFile<'a> {
    /// In the sandbox.
    pub path: &'a str,
    /// In the older build, which differs from the newer one there.
    pub original: &'a str,
    pub is_code: bool,
}

/// Code comes before any other file.
pub fn stale_file<'a>(facts: &Facts<'a>, run: &HookRun<'a>) -> Option<StaleFile<'a>> {
    let builds = &facts.spec.inputs.builds;
    let current = run.attribution.files_of?;
    if builds.len() == 1 {
        return None;
    }
    let mut stale = Vec::new();
    for path in run.paths_used() {
        let Some(earlier) = run_behind(facts, run, path) else {
            continue;
        };
        let Some(older) = earlier.attribution.files_of.filter(|it| *it != current) else {
            continue;
        };
        let (older, newer) = (&builds[older], &builds[current]);
        if let Some(original) = original_of(earlier, older, path)
            && older.files.get(original) != newer.files.get(original)
        {
            let is_code = older.files[original].mode == FileMode::Executable
                || CODE_ENDINGS.iter().any(|end| original.ends_with(end));
            stale.push(StaleFile {
                path,
                original,
                is_code,
            });
        }
    }
    stale.into_iter().min_by_key(|file| !file.is_code)
}

/// The hook that last wrote the file, up to and including `run`'s step, or else one whose plugin
/// folder holds it. `None` for a file of `run`'s own build, which an update puts in place.
fn run_behind<'f, 'a>(
    facts: &'f Facts<'a>,
    run: &HookRun<'a>,
    path: &str,
) -> Option<&'f HookRun<'a>> {
    let own_root = run.root.unwrap_or(&facts.spec.places.workspace);
    let own_files = &facts.spec.inputs.builds[run.attribution.files_of?].files;
    if within(path, own_root).is_some_and(|inner| own_files.contains_key(inner)) {
        return None;
    }
    let so_far = || {
        let latest_first = facts.runs.iter().rev();
        latest_first.filter(|other| other.is_under_test() && other.phase <= run.phase)
    };
    so_far()
        .find(|other| has_written(other, path))
        .or_else(|| so_far().find(|other| in_root_of(other, path).is_some()))
}

fn has_written(run: &HookRun<'_>, path: &str) -> bool {
    let mut written = run
        .activities()
        .flat_map(|activity| &activity.files_written);
    // A path that ends in `/` stands for many files in that folder.
    written.any(|it| it == path || (it.ends_with('/') && path.starts_with(it.as_str())))
}

fn within<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    path.strip_prefix(folder)?.strip_prefix('/')
}

fn in_root_of<'p>(run: &HookRun<'_>, path: &'p str) -> Option<&'p str> {
    within(path, run.root?)
}

/// The file of its build that `earlier` had at `path`, or copied there. A copy is known by its
/// name, or by a command such as `cp` that ends with both paths.
fn original_of<'a>(earlier: &HookRun<'a>, build: &'a Build, path: &str) -> Option<&'a str> {
    let mut sources = vec![path];
    for activity in earlier.activities() {
        let read = activity.files_read.iter().map(String::as_str);
        sources.extend(read.filter(|source| base_name(source) == base_name(path)));
        for program in &activity.programs {
            if let [.., source, target] = program.argv.as_slice()
                && ["cp", "ln", "install"].contains(&program.name())
                && target == path
            {
                sources.push(source);
            }
        }
    }
    sources.into_iter().find_map(|source| {
        let (original, _) = build.files.get_key_value(in_root_of(earlier, source)?)?;
        Some(original.as_str())
    })
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
