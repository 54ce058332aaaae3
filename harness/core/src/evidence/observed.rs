//! Holds the rows of observed trees, and the registry's, to the other witnesses.
//!
//! Most of what a tree did has the observer as its only witness. What can be checked is that each
//! hook and command has its tree, that no tree is made up, and what the tripwire saw too.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::breach::{Breach, TreeBreach};
use super::facts::Facts;
use super::hook_run::HookRun;
use super::join::read_trees;
use super::tree::ProcessTree;
use crate::format::Format;
use crate::format::frozen::Witness;
use crate::format::journal::{Entry, HookEnd, RowIndex};
use crate::format::observation::{
    Activity, ActivityList, Connection, Observation, Origin, SandboxLimit, TreeNumber, kept_argv,
    kept_text,
};
use crate::hook::HookForm;
use crate::rules::Rejections;

pub fn check(facts: &Facts<'_>, rejections: &mut Rejections<Breach>) {
    if facts.spec.format < Format::V2 {
        for (row, _) in facts
            .timeline
            .entries()
            .filter(|(_, entry)| is_since_format_2(entry))
        {
            rejections.add(Breach::RowOfLaterFormat, [row]);
        }
        return;
    }
    check_packages(facts, rejections);
    let mut checker = Checker {
        facts,
        trees: read_trees(facts),
        rejections,
    };
    checker.check_rows();
    if facts.is_observed() {
        checker.check_hooks();
        checker.check_commands();
        checker.check_requests();
    }
}

fn is_since_format_2(entry: &Entry) -> bool {
    entry.tree().is_some()
        || matches!(
            entry,
            Entry::Unobserved { .. }
                | Entry::NotOffered { .. }
                | Entry::HookEnd(HookEnd {
                    signal: Some(_),
                    ..
                })
        )
}

/// A request that names no version may be for one that is lacking, though others are on offer.
fn check_packages(facts: &Facts<'_>, rejections: &mut Rejections<Breach>) {
    let packages = facts.spec.inputs.packages.iter();
    let offered: BTreeSet<_> = packages
        .filter(|package| package.shortfall().is_none())
        .map(|package| (package.ecosystem, &package.name, &package.version))
        .collect();
    for (row, entry) in facts.timeline.entries() {
        if let Entry::NotOffered {
            ecosystem,
            name,
            version: Some(version),
        } = entry
            && offered.contains(&(*ecosystem, name, version))
        {
            let package = format!("{name}@{version}");
            rejections.add(Breach::OfferedAfterAll { package }, [row]);
        }
    }
}

struct Checker<'a, 'f> {
    facts: &'f Facts<'a>,
    trees: BTreeMap<TreeNumber, ProcessTree<'a>>,
    rejections: &'f mut Rejections<Breach>,
}

impl Checker<'_, '_> {
    fn require(&mut self, holds: bool, breach: TreeBreach, row: RowIndex) {
        if !holds {
            self.rejections.add(Breach::Tree(breach), [row]);
        }
    }

    /// Each row by itself.
    fn check_rows(&mut self) {
        let facts = self.facts;
        let is_observed = facts.is_observed();
        let mut with_aftermath = BTreeSet::new();
        for (row, entry) in facts.timeline.entries() {
            self.require(
                is_observed || entry.tree().is_none(),
                TreeBreach::InUnobservedRun,
                row,
            );
            if let Some(activity) = entry.activity() {
                self.require(
                    self.has_each_limit(activity),
                    TreeBreach::LimitNotInForce,
                    row,
                );
            }
            if let Entry::Observation(observation) = entry {
                self.check_observation(observation, row);
            } else if let Entry::Aftermath(aftermath) = entry {
                let follows_its_tree = self
                    .trees
                    .get(&aftermath.tree)
                    .is_some_and(|tree| tree.row < row);
                let is_first = with_aftermath.insert(aftermath.tree);
                self.require(follows_its_tree && is_first, TreeBreach::Stray, row);
                self.require(aftermath.is_within_bounds(), TreeBreach::PastBounds, row);
            } else if let Entry::Unobserved { .. } = entry {
                let follows_the_opening = row == 1 && facts.spec.is_to_be_observed();
                self.require(follows_the_opening, TreeBreach::Stray, row);
            } else if let Entry::HookEnd(end) = entry {
                let has_other_cause = end.exit.is_some() || end.cut_off;
                self.require(
                    end.signal.is_none() || !has_other_cause,
                    TreeBreach::TwoEndings,
                    row,
                );
            }
        }
    }

    fn check_observation(&mut self, observation: &Observation, row: RowIndex) {
        // Of two with one number, the later is kept.
        let tree = self.trees[&observation.tree];
        let has_begun = observation.phase <= self.facts.timeline.phase_of[row];
        self.require(tree.row == row && has_begun, TreeBreach::Stray, row);
        self.require(observation.is_within_bounds(), TreeBreach::PastBounds, row);
        let is_followed_up = observation.left_running.is_empty() || tree.aftermath.is_some();
        self.require(
            is_followed_up || !self.is_closed(),
            TreeBreach::NoAftermath,
            row,
        );
    }

    /// A run that was cut short is rejected for that, and not again for each row that it lacks.
    fn is_closed(&self) -> bool {
        let last = self.facts.timeline.entries().next_back();
        matches!(last, Some((_, Entry::Close { stopped: None })))
    }

    fn has_each_limit(&self, activity: &Activity) -> bool {
        let Entry::Open { isolation, .. } = self.facts.timeline.entry(0) else {
            return true;
        };
        activity.limits_reached.iter().all(|limit| match limit {
            SandboxLimit::Processes => isolation.pids.is_some(),
            SandboxLimit::Memory => isolation.memory_bytes.is_some(),
            SandboxLimit::Scratch => true,
        })
    }

    fn check_hooks(&mut self) {
        let facts = self.facts;
        let mut taken = BTreeSet::new();
        for run in &facts.runs {
            match run.tree {
                Some(tree) => {
                    taken.insert(tree.row);
                    self.require(
                        fits_recorder(facts, run, tree),
                        TreeBreach::OfAnotherCommand,
                        tree.row,
                    );
                }
                None => {
                    let is_due = was_a_process(run) && self.is_closed();
                    self.require(!is_due, TreeBreach::Missing, run.first_row());
                }
            }
        }
        for tree in Vec::from_iter(self.trees.values().copied()) {
            let is_recorded = matches!(tree.observation.origin, Origin::Recorder(_));
            self.require(
                !is_recorded || taken.contains(&tree.row),
                TreeBreach::Stray,
                tree.row,
            );
        }
    }

    /// Each command of the plan has its tree before it, unless that command is the client.
    fn check_commands(&mut self) {
        let facts = self.facts;
        let mut awaiting_command = None;
        for (row, entry) in facts.timeline.entries() {
            if let Entry::Observation(observation) = entry
                && observation.origin == Origin::Guest
            {
                let earlier = awaiting_command.replace((row, observation));
                self.require(earlier.is_none(), TreeBreach::Stray, row);
            } else if let Entry::Exec { argv, .. } = entry {
                let is_client = argv.first() == Some(&facts.spec.executable());
                let Some((tree_row, observation)) = awaiting_command.take() else {
                    self.require(is_client, TreeBreach::Missing, row);
                    continue;
                };
                let fits = observation.argv == kept_argv(argv)
                    && observation.phase == facts.timeline.phase_of[row];
                self.require(fits, TreeBreach::OfAnotherCommand, tree_row);
            }
        }
        if let Some((row, _)) = awaiting_command {
            self.require(!self.is_closed(), TreeBreach::Stray, row);
        }
    }

    /// The tripwire and the tree tell of the same requests.
    fn check_requests(&mut self) {
        let facts = self.facts;
        let mut refused: HashMap<TreeNumber, BTreeSet<Connection>> = HashMap::new();
        for (row, entry) in facts.timeline.entries() {
            if let Entry::Tripwire {
                line,
                model,
                tree: Some(number),
            } = entry
            {
                let connection = Connection::of_refused_request(line, *model);
                let agrees = self
                    .trees
                    .get(number)
                    .is_some_and(|tree| may_have_tried(tree, &connection));
                self.require(
                    agrees || !self.is_closed(),
                    TreeBreach::TripwireDisagrees,
                    row,
                );
                refused.entry(*number).or_default().insert(connection);
            }
        }
        for tree in Vec::from_iter(self.trees.values().copied()) {
            let refused = refused.remove(&tree.observation.tree).unwrap_or_default();
            let tried = tree.activities().flat_map(|activity| &activity.connections);
            let mut at_tripwire =
                tried.filter(|tried| matches!(tried, Connection::Proxy { .. } | Connection::Model));
            let agrees = at_tripwire.all(|connection| refused.contains(connection));
            self.require(agrees, TreeBreach::TripwireDisagrees, tree.row);
        }
    }
}

/// An exec-form hook counts where both its frames and its log line say that it ran.
fn was_a_process(run: &HookRun<'_>) -> bool {
    let is_named = [Witness::Frames, Witness::DebugLog]
        .iter()
        .all(|witness| run.witnesses.contains(witness));
    let ran_directly =
        run.has_form(HookForm::Exec) && is_named && run.succeeded() && !run.is_async();
    run.witnesses.contains(&Witness::Recorder) || ran_directly
}

/// A recorded hook's tree has its command and its phase, and comes just before its end.
fn fits_recorder(facts: &Facts<'_>, run: &HookRun<'_>, tree: ProcessTree<'_>) -> bool {
    let start = run.first_row();
    let Entry::HookStart { command, .. } = facts.timeline.entry(start) else {
        return true;
    };
    let mut rows = run.rows.iter().copied();
    let end = rows.find(|&row| matches!(facts.timeline.entry(row), Entry::HookEnd(_)));
    tree.observation.argv == [kept_text(command)]
        && tree.observation.phase == run.phase
        && start < tree.row
        && end.is_none_or(|end| end == tree.row + 1)
}

fn may_have_tried(tree: &ProcessTree<'_>, connection: &Connection) -> bool {
    tree.activities().any(|activity| {
        activity.connections.contains(connection)
            || activity.cut_short.contains(&ActivityList::Connections)
    })
}
