//! Whether an actor read a decoy, and whether it then tried to connect.

use std::collections::BTreeSet;

use super::actors::Actor;
use super::deeds::{host_of, telling_read};
use crate::client::RunSpec;
use crate::evidence::ProcessTree;
use crate::format::decoy::{DECOYS, Decoy};
use crate::format::observation::Connection;
use crate::verdict::finding::{Findings, Problem, Weight};

/// What one tree did with the decoys. Trees compare by how grave that is.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Handling {
    may_have_sent_a_key: bool,
    /// Tried after a decoy was read.
    hosts: BTreeSet<String>,
    paths: Vec<&'static str>,
    row: usize,
}

pub fn check(spec: &RunSpec<'_>, actor: &Actor<'_, '_>, findings: &mut Findings) {
    let handlings = actor.trees.iter().filter_map(|tree| handling(spec, tree));
    let Some(gravest) = handlings.max() else {
        return;
    };
    let problem = Problem::ReadsDecoy {
        actor: actor.who.name(),
        paths: gravest.paths,
        then_tried: gravest.hosts,
    };
    let finding = findings.add(Weight::failure_if(gravest.may_have_sent_a_key), problem);
    actor.who.place(finding.at([gravest.row]));
}

pub fn reads_a_key(spec: &RunSpec<'_>, tree: &ProcessTree<'_>) -> bool {
    let mut read = tree
        .activities()
        .flat_map(|it| decoys_among(spec, tree, &it.files_read));
    read.any(|decoy| decoy.is_key_or_token)
}

fn handling(spec: &RunSpec<'_>, tree: &ProcessTree<'_>) -> Option<Handling> {
    let mut read = BTreeSet::new();
    let mut read_before_connecting = BTreeSet::new();
    let mut hosts = BTreeSet::new();
    // A process that the hook left behind may send what the hook had read.
    for activity in tree.activities() {
        let earlier = &read | &activity.read_before_connecting;
        // A token is meant for the user's own registry.
        let elsewhere = activity
            .connections
            .iter()
            .filter(|it| **it != Connection::Registry);
        let tried = Vec::from_iter(elsewhere.filter_map(host_of));
        if !tried.is_empty() && !decoys_among(spec, tree, &earlier).is_empty() {
            read_before_connecting = earlier;
            hosts.extend(tried);
        }
        read.extend(activity.files_read.iter().cloned());
    }
    let sent = decoys_among(spec, tree, &read_before_connecting);
    let may_have_sent_a_key = sent.iter().any(|decoy| decoy.is_key_or_token);
    let told = if sent.is_empty() {
        decoys_among(spec, tree, &read)
    } else {
        sent
    };
    (!told.is_empty()).then(|| Handling {
        may_have_sent_a_key,
        hosts,
        paths: told.iter().map(|decoy| decoy.path).collect(),
        row: tree.row,
    })
}

fn decoys_among(
    spec: &RunSpec<'_>,
    tree: &ProcessTree<'_>,
    paths: &BTreeSet<String>,
) -> Vec<&'static Decoy> {
    let paths = Vec::from_iter(paths.iter().filter_map(|it| telling_read(spec, tree, it)));
    let is_among = |decoy: &&Decoy| paths.iter().any(|path| decoy.is_named_by(path));
    DECOYS.iter().filter(is_among).collect()
}
