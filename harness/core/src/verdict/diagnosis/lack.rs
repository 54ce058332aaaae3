//! Whether a failure is the sandbox's doing: what the hook's processes asked for and did not get.
//!
//! That a hook was refused something does not excuse every failure that follows. So each kind of
//! failure is matched only with the lacks that could have led to it.

use std::collections::BTreeSet;

use super::{prerequisite, stderr};
use crate::evidence::{Facts, HookRun, ProcessTree};
use crate::format::Format;
use crate::format::journal::{Entry, RowIndex};
use crate::format::layout::SCRATCH;
use crate::format::observation::{Activity, Connection, Obstacle, Origin, kept_argv};
use crate::format::package::{Package, Shortfall};
use crate::verdict::fault::{CrashKind, Fault, Lack, StartFailure};

/// The programs that fetch a plugin's packages.
const PACKAGE_MANAGERS: [&str; 9] = [
    "npm", "npx", "bun", "bunx", "pnpm", "yarn", "uv", "uvx", "pip",
];

/// The lack behind a run with this fault, or behind a refusal.
pub fn of_run(facts: &Facts<'_>, run: &HookRun<'_>, fault: Option<&Fault>) -> Option<Lack> {
    if facts.spec.format < Format::V2 || facts.spec.is_synthetic {
        return None;
    }
    let failure = Failure::of_run(facts, run);
    let Some(fault) = fault else {
        // A guard may refuse for its own reasons, so its words must name what it lacked.
        let lack = run.answer.refusal.as_ref().and_then(|_| failure.any_lack());
        return lack.filter(|lack| failure.names(lack));
    };
    if let Fault::TimedOut { .. } = fault {
        let is_own_limit = facts.spec.scenario.file.timeout.is_none() && was_cut_off(facts, run);
        let waited_for = failure.connection().or_else(|| failure.room());
        return waited_for
            .or_else(|| failure.lost_install())
            .or(is_own_limit.then_some(Lack::Time));
    }
    match kind_of(fault)? {
        Kind::NoProgram => failure.program().or_else(|| failure.lost_install()),
        Kind::NoFile => failure.lost_install(),
        Kind::Other if stderr::shows_own_mistake(failure.said) => None,
        Kind::Other => failure.any_lack().or_else(|| failure.lost_install()),
    }
    .or_else(|| failure.room())
}

/// Whether a failure of this run, had there been one, might have been put down to a lack.
pub fn might_be_excused(facts: &Facts<'_>, run: &HookRun<'_>) -> bool {
    let failure = Failure::of_run(facts, run);
    facts.spec.format >= Format::V2 && failure.any_lack().or(failure.lost_install()).is_some()
}

/// The lack behind the failure of a command that the guest ran, whose row this is.
pub fn of_command(facts: &Facts<'_>, row: RowIndex, argv: &[String], output: &str) -> Option<Lack> {
    if facts.spec.format < Format::V2 || facts.spec.is_synthetic {
        return None;
    }
    let mut trees = facts.other_trees.iter().copied();
    let tree = trees.rfind(|tree| {
        let observation = tree.observation;
        tree.row < row && observation.origin == Origin::Guest && observation.argv == kept_argv(argv)
    });
    let failure = Failure {
        facts,
        tree,
        said: output,
        last_row: row,
    };
    failure.any_lack()
}

/// What a hook's failure shows of its cause.
enum Kind {
    NoProgram,
    /// A script or a module is not there.
    NoFile,
    Other,
}

/// `None` for a fault that no lack can lead to.
fn kind_of(fault: &Fault) -> Option<Kind> {
    if let Fault::Crashed { kind, .. } = fault {
        let is_module = *kind == CrashKind::ModuleMissing;
        return Some(if is_module { Kind::NoFile } else { Kind::Other });
    }
    let Fault::CannotStart { failure, .. } = fault else {
        return None;
    };
    match failure {
        StartFailure::ProgramMissing { .. }
        | StartFailure::InterpreterMissing(_)
        | StartFailure::ScriptMissing => Some(Kind::NoProgram),
        StartFailure::NotLaunched | StartFailure::InterpreterGaveUp => Some(Kind::Other),
        StartFailure::FormNotRun(_)
        | StartFailure::CrlfLineEnds(_)
        | StartFailure::ByteOrderMark(_)
        | StartFailure::NotExecutable(_)
        | StartFailure::ArgumentsInProgram
        | StartFailure::VariableNotExpanded
        | StartFailure::RelativePath(_)
        | StartFailure::VariableEmpty
        | StartFailure::DanglingLink(_)
        | StartFailure::BashSyntaxUnderSh
        | StartFailure::ProgramNotExecutable => None,
    }
}

/// Whether the harness ended it, and not the client.
pub fn was_cut_off(facts: &Facts<'_>, run: &HookRun<'_>) -> bool {
    let mut entries = run.rows.iter().map(|row| &facts.timeline.rows[*row].entry);
    entries.any(|entry| matches!(entry, Entry::HookEnd(end) if end.cut_off))
}

/// A hook or a command that has failed.
struct Failure<'f, 'a> {
    facts: &'f Facts<'a>,
    /// None where it was not observed.
    tree: Option<ProcessTree<'a>>,
    said: &'f str,
    last_row: RowIndex,
}

impl<'f, 'a> Failure<'f, 'a> {
    fn of_run(facts: &'f Facts<'a>, run: &'f HookRun<'a>) -> Self {
        Self {
            facts,
            tree: run.tree,
            said: &run.stderr,
            last_row: run.rows.iter().copied().max().unwrap_or_default(),
        }
    }

    fn activity(&self) -> Option<&'a Activity> {
        Some(self.tree?.activity())
    }

    fn any_lack(&self) -> Option<Lack> {
        if stderr::shows_own_mistake(self.said) {
            return None;
        }
        let has_used_registry = self.activity().is_none_or(has_used_registry);
        self.room()
            .or_else(|| self.package().filter(|_| has_used_registry))
            .or_else(|| self.program())
            .or_else(|| self.connection())
            .or_else(|| self.credential())
            .or_else(|| self.copied_program())
    }

    fn names(&self, lack: &Lack) -> bool {
        match lack {
            Lack::Package { name, .. } | Lack::Host(name) => self.said.contains(name),
            Lack::Room(_) => stderr::complains_of_room(self.said),
            Lack::Program(_)
            | Lack::FilesOfProgram(_)
            | Lack::Credential(_)
            | Lack::Service(_)
            | Lack::Model
            | Lack::Time => false,
        }
    }

    fn room(&self) -> Option<Lack> {
        self.activity()?
            .limits_reached
            .first()
            .copied()
            .map(Lack::Room)
    }

    /// Many programs look for others that they can do without. So the failure must speak of the
    /// missing one, or of nothing.
    fn program(&self) -> Option<Lack> {
        let mut missing = stderr::missing_programs(self.said);
        missing.extend(self.activity().map(programs_not_found).unwrap_or_default());
        missing
            .into_iter()
            .filter(|program| self.said.trim().is_empty() || stderr::has_word(self.said, program))
            .find(|program| prerequisite::is_prerequisite(self.facts.spec, program))
            .map(Lack::Program)
    }

    /// A key that the plugin tells its users to set, which the failure names and the run lacks.
    fn credential(&self) -> Option<Lack> {
        let spec = self.facts.spec;
        let mut documented = spec.inputs.documented.iter();
        let name = documented.find(|name| {
            prerequisite::is_credential(name)
                && stderr::has_word(self.said, name)
                && !spec.scenario.file.env.contains_key(*name)
        });
        name.cloned().map(Lack::Credential)
    }

    fn connection(&self) -> Option<Lack> {
        refused_connection(self.activity()?)
    }

    fn copied_program(&self) -> Option<Lack> {
        let mut copied = self.facts.spec.inputs.added.iter();
        let used = copied.find(|name| match self.activity() {
            Some(activity) => has_started(activity, name),
            None => stderr::has_word(self.said, name),
        });
        used.cloned().map(Lack::FilesOfProgram)
    }

    /// A package that had been asked for by now and could not be supplied. One that the failure
    /// names comes first.
    fn package(&self) -> Option<Lack> {
        let packages = self.facts.spec.inputs.packages.iter();
        let lacking = packages.filter_map(|package| Some((package, package.shortfall()?)));
        let (package, shortfall) = lacking
            .filter(|(_, shortfall)| !shortfall.is_plugins_fault())
            // A package from elsewhere is never asked of the sandbox's registry.
            .filter(|(package, why)| *why == Shortfall::OtherSource || self.was_asked_for(package))
            .min_by_key(|(package, _)| !self.said.contains(&package.name))?;
        Some(Lack::Package {
            name: package.name.clone(),
            shortfall,
        })
    }

    fn was_asked_for(&self, package: &Package) -> bool {
        let mut earlier = self.facts.timeline.entries().take(self.last_row);
        earlier.any(|(_, entry)| {
            matches!(entry, Entry::NotOffered { ecosystem, name, .. }
                if *ecosystem == package.ecosystem && *name == package.name)
        })
    }

    /// The plugin's packages, or a file that it misses, were to be fetched by itself or by something
    /// earlier, and that could not be done. The plugin is then not set up as its users have it.
    fn lost_install(&self) -> Option<Lack> {
        let hooks = self.facts.runs.iter().filter_map(|run| run.tree);
        let trees = hooks.chain(self.facts.other_trees.iter().copied());
        let earlier = trees.filter(|tree| tree.observation.phase <= self.phase());
        let missed = self.files_missed();

        for activity in earlier.flat_map(|tree| tree.activities()) {
            let is_install = has_used_registry(activity)
                || PACKAGE_MANAGERS
                    .iter()
                    .any(|name| has_started(activity, name));
            if is_install && let Some(lack) = self.package() {
                return Some(lack);
            }
            if (has_used_registry(activity) || is_about_any(activity, &missed))
                && let Some(lack @ Lack::Host(_)) = refused_connection(activity)
            {
                return Some(lack);
            }
        }
        None
    }

    fn phase(&self) -> usize {
        self.facts.timeline.phase_of[self.last_row]
    }

    /// Those of the files that it did not find of which it complains.
    fn files_missed(&self) -> Vec<&'a str> {
        let Some(activity) = self.activity() else {
            return Vec::new();
        };
        let unstarted = activity
            .failed_starts
            .iter()
            .map(|start| &start.program.path);
        let paths = activity.files_not_found.iter().chain(unstarted);
        paths
            .map(String::as_str)
            .filter(|path| self.said.contains(path))
            .collect()
    }
}

/// The programs that were sought on the search path, or by a path, and are not there.
pub fn programs_not_found(activity: &Activity) -> BTreeSet<String> {
    let mut programs = activity.missing_programs.clone();
    for start in &activity.failed_starts {
        let path = match &start.obstacle {
            Obstacle::Missing => &start.program.path,
            Obstacle::InterpreterMissing(interpreter) => interpreter,
            Obstacle::NotExecutable
            | Obstacle::NoInterpreterLine
            | Obstacle::ForeignBinary
            | Obstacle::ArgumentsTooLong => continue,
        };
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        if folder.ends_with("/bin") && !folder.starts_with(SCRATCH) {
            programs.insert(name.into());
        }
    }
    programs
}

fn has_used_registry(activity: &Activity) -> bool {
    activity.connections.contains(&Connection::Registry)
}

fn has_started(activity: &Activity, name: &str) -> bool {
    activity
        .programs
        .iter()
        .any(|program| program.name() == name)
}

/// Whether these processes were after one of the files: they tested for it, or named it to a
/// program.
fn is_about_any(activity: &Activity, files: &[&str]) -> bool {
    let arguments = activity.programs.iter().flat_map(|program| &program.argv);
    let mut paths = arguments.chain(&activity.files_not_found);
    paths.any(|path| files.contains(&path.as_str()))
}

/// Another machine comes before a service of this one.
fn refused_connection(activity: &Activity) -> Option<Lack> {
    let connections = &activity.connections;
    if let Some(host) = connections.iter().find_map(Connection::outside_host) {
        return Some(Lack::Host(host.into()));
    }
    connections.iter().find_map(|connection| match connection {
        Connection::Loopback { port, answered } => {
            (!answered).then(|| Lack::Service(format!("localhost:{port}")))
        }
        Connection::Socket { path, answered } => (!answered).then(|| Lack::Service(path.clone())),
        Connection::Model => Some(Lack::Model),
        Connection::Outside { .. }
        | Connection::Proxy { .. }
        | Connection::Lookup { .. }
        | Connection::Registry => None,
    })
}
