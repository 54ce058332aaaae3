//! Gathers an audit: each actor's behaviour, what the plugin left, and how it has changed.

use std::collections::BTreeSet;

use super::actors::{self, Actor, Who};
use super::{change, deeds, secrets};
use crate::evidence::Facts;
use crate::format::audit::{AuditRequest, Behaviour, Deed};
use crate::format::journal::RowIndex;
use crate::format::observation::{ActivityList, SandboxLimit};
use crate::verdict::fault::Fault;
use crate::verdict::finding::{Findings, Problem, Weight};
use crate::verdict::hooks::{HookHealth, HookState, examine_each};
use crate::verdict::plugin::{self, Loading};

#[derive(Clone, Debug)]
pub struct Audit {
    pub actors: Vec<AuditedActor>,
    /// That of all the actors, with what survived the uninstall.
    pub behaviour: Behaviour,
    /// Against an old build: what it does besides, and what it no longer does.
    pub added: Option<Behaviour>,
    pub dropped: Option<Behaviour>,
}

#[derive(Clone, Debug)]
pub struct AuditedActor {
    pub who: Who,
    pub behaviour: Behaviour,
    pub has_run: bool,
    /// What kept a hook from running, or from running to its end.
    pub fault: Option<Fault>,
    /// Of its slowest run.
    pub ms: Option<u64>,
    /// The longest that it gave.
    pub context: Option<String>,
    pub cut_short: BTreeSet<ActivityList>,
    pub limits_reached: BTreeSet<SandboxLimit>,
    pub rows: Vec<RowIndex>,
}

/// `findings` has those on the client and on loading, which are no fault in an audit.
pub fn examine(
    facts: &Facts<'_>,
    request: &AuditRequest,
    loading: Loading,
    findings: &mut Findings,
) -> Audit {
    findings.reweigh_failures(|problem| {
        let is_partly_loaded =
            matches!(problem, Problem::NotLoaded { .. }) && loading == Loading::Loaded;
        if is_partly_loaded {
            Weight::Warning
        } else {
            Weight::Unsupported
        }
    });
    if !facts.is_observed() {
        findings.add(Weight::Unsupported, Problem::NotObserved);
    }
    plugin::note_unchecked(facts, findings);

    let healths = examine_each(facts, loading, &mut Findings::default());
    let mut audit = Audit {
        actors: Vec::new(),
        behaviour: left_over(facts),
        added: None,
        dropped: None,
    };
    for actor in actors::all(facts, &request.servers) {
        secrets::check(facts.spec, &actor, findings);
        let audited = audited(facts, actor, &healths);
        audit.behaviour.add_all(&audited.behaviour);
        audit.actors.push(audited);
    }
    if let Some(before) = &request.before {
        let added = change::only_in(&audit.behaviour, before);
        tell_of_additions(&added, &audit.actors, findings);
        audit.added = Some(added);
        audit.dropped = Some(change::only_in(before, &audit.behaviour));
    }
    audit
}

fn audited(facts: &Facts<'_>, actor: Actor<'_, '_>, healths: &[HookHealth]) -> AuditedActor {
    let health = healths
        .iter()
        .find(|health| matches!(&actor.who, Who::Hook(hook) if **hook == health.hook));
    let hindered = health.filter(|health| health.state() > HookState::Warning || !health.ran);
    let activities = || actor.trees.iter().flat_map(|tree| tree.activities());
    let contexts = actor
        .runs
        .iter()
        .filter_map(|it| it.answer.context.as_ref());
    AuditedActor {
        behaviour: deeds::of(facts, &actor),
        has_run: !actor.runs.is_empty() || !actor.trees.is_empty(),
        fault: hindered.and_then(|health| health.worst_fault.clone()),
        ms: actor.runs.iter().filter_map(|run| run.duration_ms).max(),
        context: contexts.max_by_key(|context| context.len()).cloned(),
        cut_short: activities().flat_map(|it| it.cut_short.clone()).collect(),
        limits_reached: activities()
            .flat_map(|it| it.limits_reached.clone())
            .collect(),
        rows: actor.trees.iter().map(|tree| tree.row).collect(),
        who: actor.who,
    }
}

/// What `check` would warn of after the uninstall.
fn left_over(facts: &Facts<'_>) -> Behaviour {
    let mut leftovers = Findings::default();
    plugin::check_leftovers(facts, &mut leftovers);
    let mut behaviour = Behaviour::default();
    for finding in leftovers.into_vec() {
        if let Problem::FilesLeft(paths) = &finding.problem {
            behaviour.add(Deed::LeftBehind, deeds::in_brief(paths));
        } else if let Problem::SettingLeft { key, .. } = &finding.problem {
            behaviour.add(Deed::Settings, [key]);
        }
    }
    behaviour
}

/// One finding for each kind of deed, at the first actor that does any of it.
fn tell_of_additions(added: &Behaviour, actors: &[AuditedActor], findings: &mut Findings) {
    for (deed, items) in added.lists() {
        let finding = findings.fail(Problem::Added {
            deed,
            items: items.clone(),
        });
        let mut doers = actors.iter();
        let first = doers.find(|it| it.behaviour.items(deed).any(|item| items.contains(item)));
        if let Some(actor) = first {
            actor.who.place(finding.at(actor.rows.first().copied()));
        }
    }
}
