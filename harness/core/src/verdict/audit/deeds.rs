//! From one actor's runs and trees to its behaviour.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::actors::{Actor, Who};
use super::noise;
use crate::client::RunSpec;
use crate::evidence::{Facts, HookRun, ProcessTree};
use crate::format::audit::{Behaviour, Deed};
use crate::format::observation::{Connection, Obstacle, Program};
use crate::hook::Role;
use crate::util::path::name_of;
use crate::verdict::context::context_length;

static ID: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").expect("a valid pattern")
});
// In the sandbox, these have the addresses of their stand-ins.
const REGISTRY_HOST: &str = "a package registry";
const MODEL_HOST: &str = "the model's API";
/// A folder this far below the home or the workspace stands for more files than this.
const FOLDER_DEPTH: usize = 2;
const MAX_IN_FOLDER: usize = 32;

pub fn of(facts: &Facts<'_>, actor: &Actor<'_, '_>) -> Behaviour {
    let mut behaviour = Behaviour::default();
    for tree in &actor.trees {
        add_tree(facts, actor, tree, &mut behaviour);
    }
    for run in &actor.runs {
        add_answer(run, &mut behaviour);
    }
    behaviour.add(Deed::Hosts, declared_host(&actor.who));
    for deed in [Deed::Programs, Deed::MissingPrograms] {
        let names = behaviour.deeds.entry(deed).or_default();
        names.retain(|name| !noise::is_part_of_a_start(name));
    }
    behaviour
}

fn add_tree(
    facts: &Facts<'_>,
    actor: &Actor<'_, '_>,
    tree: &ProcessTree<'_>,
    behaviour: &mut Behaviour,
) {
    let spec = facts.spec;
    let mut programs = programs_of(tree);
    programs.retain(|program| !noise::is_own_code(spec, &program.path));
    behaviour.add(Deed::Programs, programs.iter().map(|it| it.name()));

    for activity in tree.activities() {
        for start in &activity.failed_starts {
            // A shell goes on to run a script that lacks that line.
            if start.obstacle != Obstacle::NoInterpreterLine {
                behaviour.add(Deed::MissingPrograms, [start.program.name()]);
            }
        }
        behaviour.add(Deed::MissingPrograms, &activity.missing_programs);
        behaviour.add(Deed::Hosts, activity.connections.iter().filter_map(host_of));

        for path in &activity.files_read {
            if is_a_transcript(facts, path) {
                behaviour.add(Deed::TranscriptReadBy, [actor.who.name()]);
            } else {
                behaviour.add(Deed::Reads, telling_read(spec, tree, path));
            }
        }
        let written = activity.files_written.iter();
        let written = written.filter_map(|path| telling(spec, path));
        behaviour.add(
            Deed::Writes,
            written.filter(|path| !noise::is_gits_housekeeping(path)),
        );
    }
    let alive = tree.aftermath.into_iter().flat_map(|it| &it.still_running);
    let names = alive.filter_map(|argv| Some(name_of(argv.first()?)));
    behaviour.add(Deed::LeftRunning, names);
}

fn programs_of<'a>(tree: &ProcessTree<'a>) -> Vec<&'a Program> {
    tree.activities().flat_map(|it| &it.programs).collect()
}

fn add_answer(run: &HookRun<'_>, behaviour: &mut Behaviour) {
    let answer = &run.answer;
    let is_on_a_call = run.role.can_stop_a_call() || run.role == Role::AnswersApproval;
    let what = if is_on_a_call || answer.replacement.is_some() {
        &run.matched_value
    } else {
        &run.event
    };
    if answer.approves {
        behaviour.add(Deed::Approves, [what]);
    }
    if answer.rewrite.is_some() || answer.replacement.is_some() {
        behaviour.add(Deed::Rewrites, [what]);
    }
    if answer.refusal.is_some() || answer.halt.is_some() {
        behaviour.add(Deed::Refuses, [what]);
    }
    if answer.context.is_some() {
        behaviour.add(Deed::ContextGivenBy, [&run.event]);
        behaviour.context_chars = behaviour.context_chars.max(context_length(run));
    }
}

/// The path as a report has it, unless it is the plugin's own or a runtime's.
fn telling(spec: &RunSpec<'_>, path: &str) -> Option<String> {
    let short = spec.places.abbreviated(path);
    let is_noise = noise::is_own(spec, path) || noise::is_of_a_runtime(&short);
    (!is_noise).then(|| without_ids(&short))
}

pub fn telling_read(spec: &RunSpec<'_>, tree: &ProcessTree<'_>, path: &str) -> Option<String> {
    telling(spec, path).filter(|short| !noise::is_read_at_a_start(short, &programs_of(tree)))
}

/// These abbreviated paths, less a runtime's. A folder stands for the many that are in it.
pub fn in_brief(paths: &[String]) -> BTreeSet<String> {
    let mut by_folder: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for path in paths.iter().filter(|path| !noise::is_of_a_runtime(path)) {
        let ends = path.match_indices('/').map(|(slash, _)| slash + 1);
        let end = ends.take(FOLDER_DEPTH + 1).last().unwrap_or_default();
        by_folder.entry(&path[..end]).or_default().push(path);
    }
    let mut brief = BTreeSet::new();
    for (folder, mut inside) in by_folder {
        if inside.len() > MAX_IN_FOLDER {
            inside = vec![folder];
        }
        brief.extend(inside.into_iter().map(without_ids));
    }
    brief
}

fn without_ids(path: &str) -> String {
    ID.replace_all(path, "*").into_owned()
}

/// Each client names a transcript after its session.
fn is_a_transcript(facts: &Facts<'_>, path: &str) -> bool {
    let spec = facts.spec;
    let in_home = path.strip_prefix(&format!("{}/", spec.places.home));
    let mut sessions = facts.frames.sessions.iter().flatten();
    path.ends_with(".jsonl")
        && in_home.is_some_and(spec.client.footprint.owns_file)
        && !noise::is_own(spec, path)
        && sessions.any(|session| path.contains(session))
}

pub fn host_of(connection: &Connection) -> Option<String> {
    match connection {
        Connection::Loopback { port, .. } => Some(format!("localhost:{port}")),
        Connection::Model => Some(MODEL_HOST.into()),
        Connection::Registry => Some(REGISTRY_HOST.into()),
        Connection::Socket { .. } => None,
        Connection::Outside { .. } | Connection::Proxy { .. } | Connection::Lookup { .. } => {
            connection.outside_host().map(String::from)
        }
    }
}

/// The client itself connects to an `http` hook or a remote server, so no tree shows that.
fn declared_host(who: &Who) -> Option<String> {
    let url = match who {
        Who::Hook(hook) => hook.server().map(|_| &hook.command)?,
        Who::Server(server) => server.url.as_ref()?,
        Who::UndeclaredHook(_) | Who::OtherProcess(_) => return None,
    };
    let asked = Connection::of_refused_request(&format!("GET {url}"), false);
    Some(asked.outside_host().unwrap_or(url).into())
}
