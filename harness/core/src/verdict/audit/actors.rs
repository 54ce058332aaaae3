//! The parts of a plugin that act, each with the runs and trees that are its own.

use std::collections::BTreeMap;

use super::secrets;
use crate::client::are_filled_in;
use crate::evidence::{Facts, HookRun, Owner, ProcessTree};
use crate::format::audit::Server;
use crate::format::observation::Origin;
use crate::hook::Declaration;
use crate::util::path::name_of;
use crate::verdict::finding::Finding;

#[derive(Clone, Debug, PartialEq)]
pub enum Who {
    Hook(Box<Declaration>),
    Server(Server),
    /// It ran with this command, and the plugin's files do not declare it. The plugin may have put
    /// it in the user's settings.
    UndeclaredHook(String),
    /// The client started this command, which fits no declaration, and it read a key or token.
    OtherProcess(String),
}

pub struct Actor<'f, 'a> {
    pub who: Who,
    pub runs: Vec<&'f HookRun<'a>>,
    pub trees: Vec<ProcessTree<'a>>,
}

impl Who {
    /// A hook's event, or a server's name. Neither changes where only lines have moved.
    pub fn name(&self) -> String {
        match self {
            Self::Hook(hook) => hook.event.clone(),
            Self::Server(server) => format!("MCP server {}", server.name),
            Self::UndeclaredHook(_) => "an undeclared hook".into(),
            Self::OtherProcess(_) => "a process that the client started".into(),
        }
    }

    pub fn file_and_line(&self) -> Option<(&str, usize)> {
        match self {
            Self::Hook(hook) => Some((&hook.file, hook.line)),
            Self::Server(server) => Some((&server.file, server.line)),
            Self::UndeclaredHook(_) | Self::OtherProcess(_) => None,
        }
    }

    pub(super) fn place(&self, finding: &mut Finding) {
        if let Some((file, line)) = self.file_and_line() {
            finding.in_file(0, file, line);
        }
    }
}

pub fn all<'f, 'a>(facts: &'f Facts<'a>, servers: &[Server]) -> Vec<Actor<'f, 'a>> {
    let mut actors = Vec::new();
    for hook in &facts.spec.first_declarations().hooks {
        let who = Who::Hook(hook.clone().into());
        actors.push(of_runs(who, facts.runs_of(hook)));
    }
    let mut undeclared: BTreeMap<&str, Vec<&HookRun<'_>>> = BTreeMap::new();
    for run in facts.runs.iter().filter(|run| is_undeclared(run)) {
        undeclared.entry(&run.command).or_default().push(run);
    }
    for (command, runs) in undeclared {
        actors.push(of_runs(Who::UndeclaredHook(command.into()), runs));
    }
    for server in servers {
        let mut trees = facts.other_trees.clone();
        trees.retain(|tree| is_start_of(server, tree));
        actors.push(Actor {
            who: Who::Server(server.clone()),
            runs: Vec::new(),
            trees,
        });
    }
    for tree in &facts.other_trees {
        let is_known = servers.iter().any(|server| is_start_of(server, tree));
        let is_the_clients = tree.observation.origin == Origin::Client;
        if is_the_clients && !is_known && secrets::reads_a_key(facts.spec, tree) {
            actors.push(Actor {
                who: Who::OtherProcess(tree.observation.argv.join(" ")),
                runs: Vec::new(),
                trees: vec![*tree],
            });
        }
    }
    actors
}

fn of_runs<'f, 'a>(who: Who, runs: Vec<&'f HookRun<'a>>) -> Actor<'f, 'a> {
    let trees = runs.iter().filter_map(|run| run.tree).collect();
    Actor { who, runs, trees }
}

fn is_undeclared(run: &HookRun<'_>) -> bool {
    match run.owner {
        Owner::Subject => run.declaration().is_none(),
        Owner::Settings | Owner::Unknown => true,
        Owner::Harness | Owner::OtherPlugin(_) => false,
    }
}

/// A client may look the program up before it starts it, so only the program's name is compared.
fn is_start_of(server: &Server, tree: &ProcessTree<'_>) -> bool {
    let declared = with_bare_program(&server.argv);
    let started = with_bare_program(&tree.observation.argv);
    tree.observation.origin == Origin::Client
        && !declared.is_empty()
        && !started.is_empty()
        && are_filled_in(&declared, &started)
}

fn with_bare_program(argv: &[String]) -> Vec<String> {
    let mut argv = argv.to_vec();
    if let Some(program) = argv.first_mut() {
        *program = name_of(program).to_owned();
    }
    argv
}
