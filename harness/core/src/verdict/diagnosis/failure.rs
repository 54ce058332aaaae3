//! A hook or a command that has failed, and the evidence that it lacked each kind of thing.

use super::programs::{
    has_started, has_used_package_manager, has_used_registry, programs_not_found,
};
use super::{prerequisite, stderr};
use crate::evidence::{Facts, HookRun, ProcessTree};
use crate::format::journal::{Entry, RowIndex};
use crate::format::layout::SCRATCH;
use crate::format::observation::{Activity, Connection, Origin, kept_argv};
use crate::format::package::{Package, Shortfall};
use crate::verdict::fault::Lack;

pub struct Failure<'f, 'a> {
    facts: &'f Facts<'a>,
    /// None where it was not observed.
    tree: Option<ProcessTree<'a>>,
    /// A hook's stderr, or all that a command printed.
    pub output: &'f str,
    last_row: RowIndex,
}

impl<'f, 'a> Failure<'f, 'a> {
    pub fn of_run(facts: &'f Facts<'a>, run: &'f HookRun<'a>) -> Self {
        Self {
            facts,
            tree: run.tree,
            output: &run.stderr,
            last_row: run.rows.iter().copied().max().unwrap_or_default(),
        }
    }

    pub fn of_command(
        facts: &'f Facts<'a>,
        row: RowIndex,
        argv: &[String],
        output: &'f str,
    ) -> Self {
        let argv = kept_argv(argv);
        let mut trees = facts.other_trees.iter().copied();
        let tree = trees.rfind(|tree| {
            let observation = tree.observation;
            tree.row < row && observation.origin == Origin::Guest && observation.argv == argv
        });
        Self {
            facts,
            tree,
            output,
            last_row: row,
        }
    }

    fn activity(&self) -> Option<&'a Activity> {
        Some(self.tree?.activity())
    }

    pub fn limit_reached(&self) -> Option<Lack> {
        let limit = self.activity()?.limits_reached.first()?;
        Some(Lack::Room(*limit))
    }

    /// Many programs look for others that they can do without. So the failure must speak of the
    /// missing one, or of nothing.
    pub fn program_not_found(&self) -> Option<Lack> {
        let missing = match self.activity() {
            Some(activity) => programs_not_found(activity),
            None => stderr::missing_programs(self.output),
        };
        missing
            .into_iter()
            .filter(|name| self.output.trim().is_empty() || stderr::has_word(self.output, name))
            .find_map(|name| prerequisite::lack_of_program(self.facts.spec, &name))
    }

    /// A key that the plugin tells its users to set, which the failure names and the run lacks.
    pub fn unset_credential(&self) -> Option<Lack> {
        let spec = self.facts.spec;
        let mut documented = spec.inputs.documented.iter();
        let name = documented.find(|name| {
            prerequisite::is_credential(name)
                && stderr::has_word(self.output, name)
                && !spec.scenario.file.env.contains_key(*name)
        });
        name.cloned().map(Lack::Credential)
    }

    pub fn refused_request(&self) -> Option<Lack> {
        refused_connection(self.activity()?)
            .filter(|_| stderr::may_follow_a_refused_request(self.output))
    }

    /// A program that was copied in alone, and that missed a file of its own or is named in the
    /// failure. An error that points into the plugin is the plugin's, whatever launched it.
    pub fn broken_copy(&self) -> Option<Lack> {
        if self.points_into_the_plugin() {
            return None;
        }
        let mut copied = self.facts.spec.inputs.added.iter();
        let broken = copied.find(|name| {
            let is_named = stderr::has_word(self.output, name);
            match self.activity() {
                Some(activity) => {
                    has_started(activity, name) && (is_named || has_missed_a_system_file(activity))
                }
                None => is_named,
            }
        });
        broken.cloned().map(Lack::FilesOfProgram)
    }

    /// Whether the output names a file that these processes read from the run's own folders.
    fn points_into_the_plugin(&self) -> bool {
        let mut read = self.activity().into_iter().flat_map(|it| &it.files_read);
        read.any(|path| self.output.contains(path))
    }

    pub fn was_installing(&self) -> bool {
        self.activity().is_some_and(has_used_registry)
    }

    pub fn package_not_supplied(&self) -> Option<Lack> {
        self.activity()
            .is_none_or(has_used_registry)
            .then(|| self.lacking_package())?
    }

    /// One that could not be supplied, and that the failure names or else had been asked for.
    fn lacking_package(&self) -> Option<Lack> {
        let packages = self.facts.spec.inputs.packages.iter();
        let lacking = packages.filter_map(|package| Some((package, package.shortfall()?)));
        let (package, shortfall) = lacking
            .filter(|(_, shortfall)| !shortfall.is_plugins_fault())
            .filter(|(package, why)| self.was_wanted(package, *why))
            .min_by_key(|(package, _)| !self.output.contains(&package.name))?;
        Some(Lack::Package {
            name: package.name.clone(),
            shortfall,
        })
    }

    fn was_wanted(&self, package: &Package, shortfall: Shortfall) -> bool {
        // A package from elsewhere is never asked of the sandbox's registry.
        if shortfall == Shortfall::OtherSource {
            return self.output.contains(&package.name);
        }
        let mut earlier = self.facts.timeline.entries().take(self.last_row);
        earlier.any(|(_, entry)| {
            matches!(entry, Entry::NotOffered { ecosystem, name, .. }
                if *ecosystem == package.ecosystem && *name == package.name)
        })
    }

    /// The plugin's packages, or a file that it misses, were to be fetched by now, and that could
    /// not be done. The plugin is then not set up as its users have it.
    pub fn unfinished_install(&self) -> Option<Lack> {
        let phase = self.facts.timeline.phase_of[self.last_row];
        let hooks = self.facts.runs.iter().filter_map(|run| run.tree);
        let trees = hooks.chain(self.facts.other_trees.iter().copied());
        let earlier = trees.filter(|tree| tree.observation.phase <= phase);
        let missed = self.files_missed();

        for activity in earlier.flat_map(|tree| tree.activities()) {
            if has_used_package_manager(activity)
                && let Some(lack) = self.lacking_package()
            {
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

    /// Those of the files that it did not find of which it complains.
    fn files_missed(&self) -> Vec<&'a str> {
        let Some(activity) = self.activity() else {
            return Vec::new();
        };
        let failed = activity.failed_starts.iter();
        let unstarted = failed.map(|start| &start.program.path);
        let paths = activity.files_not_found.iter().chain(unstarted);
        paths
            .map(String::as_str)
            .filter(|path| self.output.contains(path))
            .collect()
    }
}

fn has_missed_a_system_file(activity: &Activity) -> bool {
    let mut missed = activity.files_not_found.iter();
    missed.any(|path| !path.starts_with(SCRATCH))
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
