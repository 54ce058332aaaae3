//! `check`'s first run: for each declared hook, did it load, run and take effect?

use super::health::{HookHealth, HookState};
use super::runs::{self, RunsOfHook, ShownFault};
use super::{afterwards, doubts, timeout};
use crate::evidence::Facts;
use crate::format::Format;
use crate::hook::{Declaration, HookForm};
use crate::rules::Rule;
use crate::verdict::diagnosis::{FaultAtLine, foreseen_start_failure, never_started, why_dead};
use crate::verdict::fault::Fault;
use crate::verdict::finding::{Finding, Findings, HookTitle, Problem, Weight};
use crate::verdict::plugin::Loading;
use crate::verdict::reproduction;

pub fn examine_each(
    facts: &Facts<'_>,
    loading: Loading,
    findings: &mut Findings,
) -> Vec<HookHealth> {
    let mut all = Vec::new();
    for fired in runs::of_each_hook(facts) {
        let mut health = if fired.runs.is_empty() {
            examine_unfired(facts, fired.hook, loading, findings)
        } else {
            examine_fired(&fired, findings)
        };
        if facts.spec.format >= Format::V2 {
            examine_timeout(&fired, &mut health, findings);
        }
        all.push(health);
    }
    let has_verdict = findings.has_broken(Rule::PluginLoaded);
    if facts.spec.format >= Format::V2 && all.iter().all(is_unshown) && !has_verdict {
        findings.add(Weight::Unsupported, Problem::NothingShown);
    }
    all
}

/// Nothing is held against it, and it was not seen to work either.
fn is_unshown(health: &HookHealth) -> bool {
    health.state() == HookState::NotExercised
        || (health.state() == HookState::Warning && !health.ran)
}

fn examine_timeout(fired: &RunsOfHook<'_, '_>, health: &mut HookHealth, findings: &mut Findings) {
    let hook = fired.hook;
    let Some(FaultAtLine { fault, line }) = timeout::mistake(fired.facts.spec, hook) else {
        return;
    };
    health.note(&fault);
    let finding = report(hook, fault, findings).in_file(hook.folder, &hook.file, line);
    if let Some(run) = fired.runs.first() {
        finding
            .at(run.rows.clone())
            .reproduced_by(reproduction::of_run(fired.facts, run));
    }
}

fn examine_fired(fired: &RunsOfHook<'_, '_>, findings: &mut Findings) -> HookHealth {
    let mut health = HookHealth {
        hook: fired.hook.clone(),
        loaded: Some(true),
        ran: fired
            .runs
            .iter()
            .any(|run| !never_started(fired.facts, run)),
        outcome: fired.outcome(),
        worst_fault: None,
    };
    let mut faults = Vec::from_iter(fired.worst_fault());
    // Doubts about a hook that is plainly broken would only distract.
    if !faults.iter().any(|shown| shown.fault.is_failure()) {
        faults.extend(doubts::doubts(fired));
        if fired.facts.spec.format >= Format::V2 {
            faults.extend(afterwards::doubts(fired));
        }
    }
    for ShownFault { fault, run } in faults {
        health.note(&fault);
        let scenario = reproduction::of_fault(fired.facts, run, &fault);
        report(fired.hook, fault, findings)
            .shown_by(run)
            .reproduced_by(scenario);
    }
    health
}

fn examine_unfired(
    facts: &Facts<'_>,
    hook: &Declaration,
    loading: Loading,
    findings: &mut Findings,
) -> HookHealth {
    let mut health = HookHealth {
        hook: hook.clone(),
        loaded: is_listed(facts, hook),
        ran: false,
        outcome: None,
        worst_fault: None,
    };
    // One finding on the plugin has said that already, for all its hooks.
    if loading == Loading::Dropped {
        health.loaded = Some(false);
        health.note(&Fault::PluginDropped);
        return health;
    }
    let mut dead = why_dead(facts, hook).unwrap_or_else(|| FaultAtLine {
        fault: why_unfired(facts, hook, health.loaded),
        line: hook.line,
    });
    if let Some(fault) = fault_if_fired(facts, hook, &dead.fault) {
        dead = FaultAtLine {
            fault,
            line: hook.line,
        };
    }
    let FaultAtLine { fault, line } = dead;
    health.note(&fault);
    let listing_row = facts.frames.listings.first().map(|listing| listing.row);
    report(hook, fault, findings)
        .in_file(hook.folder, &hook.file, line)
        .at(listing_row);
    health
}

/// A hook that only `check` could not fire must at least be able to start.
fn fault_if_fired(facts: &Facts<'_>, hook: &Declaration, why_unfired: &Fault) -> Option<Fault> {
    let is_for_elsewhere = matches!(
        why_unfired,
        Fault::UnknownEvent | Fault::FormNotRun(_) | Fault::FormNotLoaded
    );
    if !facts.is_observed() || why_unfired.is_certain() || is_for_elsewhere {
        return None;
    }
    Some(Fault::CannotStart {
        failure: foreseen_start_failure(facts, hook)?,
        refuses_everything: false,
        is_certain: true,
    })
}

fn report<'f>(hook: &Declaration, fault: Fault, findings: &'f mut Findings) -> &'f mut Finding {
    let weight = Weight::of_fault(&fault);
    let problem = Problem::HookFault {
        hook: HookTitle::of(hook),
        fault,
    };
    findings.add(weight, problem).about(Some(hook))
}

/// Whether the client listed the hook at the start, or `None` if it cannot list hooks.
fn is_listed(facts: &Facts<'_>, hook: &Declaration) -> Option<bool> {
    // The client has a component's hooks only once that is in use.
    if hook.component.is_some() {
        return None;
    }
    let listing = &facts.frames.listings.first()?.fact;
    let mut on_event = listing.iter().filter(|listed| listed.event == hook.event);
    // Only a shell command is listed as it was written.
    if hook.form != HookForm::Shell {
        return Some(on_event.next().is_some());
    }
    Some(on_event.any(|listed| hook.could_be(&listed.command, None)))
}

/// For a hook whose event and matcher are sound.
fn why_unfired(facts: &Facts<'_>, hook: &Declaration, is_listed: Option<bool>) -> Fault {
    // A client with no exec form still runs such a hook's `command`, so that is not why.
    if !facts.spec.client.hook_forms.contains(&hook.form) && hook.form != HookForm::Exec {
        return Fault::FormNotRun(hook.form);
    }
    let events = facts.spec.client.events;
    if is_listed != Some(false)
        && let Some(reason) = events.why_out_of_reach(&hook.event, &hook.matcher)
    {
        return Fault::OutOfReach(reason);
    }
    match is_listed {
        Some(false) if hook.form == HookForm::Shell => Fault::NotLoaded,
        Some(false) => Fault::FormNotLoaded,
        _ if hook.condition().is_some() => Fault::ConditionNotMet,
        _ => Fault::NotFired,
    }
}
