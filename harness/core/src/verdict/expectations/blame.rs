//! Points a missed expectation at the hook that is most likely at fault, and at the likely cause.
//!
//! This is a guess, to save the reader a search. It never decides whether the expectation held.

use super::costs::own_ms;
use crate::client::{CallEnd, PhaseIndex};
use crate::evidence::{Facts, HookRun};
use crate::format::frozen::NoBuild;
use crate::hook::Declaration;
use crate::hook::answer::Unseen;
use crate::rules::Rule;
use crate::scenario::Variation;
use crate::verdict::context::{Reach, context_length, context_reach};
use crate::verdict::diagnosis::{fault_of, why_dead};
use crate::verdict::fault::Fault;
use crate::verdict::finding::{Cause, Finding};
use crate::verdict::miss::{Miss, Suspects};

/// Gives the miss's finding a cause, and the place and output of the hook that is blamed.
pub fn explain(facts: &Facts<'_>, phase: PhaseIndex, miss: &Miss, finding: &mut Finding) {
    let call_was_dropped =
        facts.reached_the_model(phase) && facts.own_call_end(phase) == CallEnd::Dropped;
    if call_was_dropped && matches!(miss, Miss::NotAllowed(_)) {
        finding.cause = Some(Cause::BadCall);
    } else if let Some(run) = suspect_run(facts, phase, miss) {
        finding.about(run.declaration()).shown_by(run);
        finding.cause = match fault_of(facts, run) {
            Some(fault) => Some(Cause::Fault {
                event: run.event.clone(),
                fault,
            }),
            None => cause_in_sound_run(facts, miss, run),
        };
    } else if facts.frames.load_errors.is_empty() {
        // With a load error, the finding on that says it all.
        blame_a_declaration(facts, miss.suspects(), finding);
    }
}

/// Whether a hook that could have met the expectation failed for the sandbox's sake. The miss then
/// shows nothing about the plugin.
pub fn may_be_for_a_lack(facts: &Facts<'_>, phase: PhaseIndex, miss: &Miss) -> bool {
    let suspects = miss.suspects();
    let mut runs = facts.own_and_startup_runs(phase).into_iter();
    runs.any(|run| suspects.include(&run.event, run.role) && has_lacked(facts, run))
}

pub fn has_lacked(facts: &Facts<'_>, run: &HookRun<'_>) -> bool {
    fault_of(facts, run).is_some_and(|fault| fault.is_lack())
}

/// One that lacked something, else one that printed the text, else one with a fault, else one that refused, else the first.
fn suspect_run<'f, 'a>(
    facts: &'f Facts<'a>,
    phase: PhaseIndex,
    miss: &Miss,
) -> Option<&'f HookRun<'a>> {
    let suspects = miss.suspects();
    let mut runs = facts.own_and_startup_runs(phase);
    runs.retain(|run| suspects.include(&run.event, run.role));
    if matches!(miss, Miss::TooSlow { .. }) {
        return runs.into_iter().max_by_key(|run| own_ms(facts, run));
    }
    // `false` sorts first, so each test is negated.
    let likeliest = *runs.iter().min_by_key(|run| {
        (
            !has_lacked(facts, run),
            !printed_the_text(run, miss),
            fault_of(facts, run).is_none(),
            run.answer.refusal.is_none(),
        )
    })?;

    // Where any hook could be to blame, one of several is named only for a reason.
    let stands_out = printed_the_text(likeliest, miss) || fault_of(facts, likeliest).is_some();
    (suspects != Suspects::Any || stands_out || runs.len() == 1).then_some(likeliest)
}

fn printed_the_text(run: &HookRun<'_>, miss: &Miss) -> bool {
    miss.sought_text()
        .is_some_and(|text| text.is_in(&run.stdout) || text.is_in(&run.stderr))
}

/// The run has no fault of its own, so the cause is in how, or where, it answered.
fn cause_in_sound_run(facts: &Facts<'_>, miss: &Miss, run: &HookRun<'_>) -> Option<Cause> {
    if run.is_async() {
        return Some(Cause::Async);
    }
    if matches!(miss, Miss::NotSeen { .. }) {
        if context_reach(facts, run) == Reach::Part {
            let fault = Fault::ContextCutShort {
                characters: context_length(run),
            };
            return Some(Cause::Fault {
                event: run.event.clone(),
                fault,
            });
        }
        if printed_the_text(run, miss) {
            return Some(Cause::WrongForm);
        }
    }
    if matches!(miss, Miss::NotSeenByUser { .. })
        && printed_the_text(run, miss)
        && !run.stdout.contains("systemMessage")
    {
        return Some(Cause::NotForTheUser);
    }
    if let Some(unseen @ (Unseen::SystemMessage | Unseen::ReasonOnStderr)) = &run.answer.unseen
        && (printed_the_text(run, miss) || run.answer.refusal.is_some())
    {
        return Some(Cause::Fault {
            event: run.event.clone(),
            fault: Fault::OutputUnseen(unseen.clone()),
        });
    }
    if matches!(miss, Miss::OtherBuild { observed, .. } if observed == NoBuild::Mixed.as_str()) {
        return Some(Cause::ScriptNewerThanDeclaration);
    }
    let should_have_refused = miss.rule() == Rule::ExpectDenied && run.answer.refusal.is_none();
    if should_have_refused && run.answer.halt.is_some() {
        return Some(Cause::HaltIsNoRefusal);
    }
    match &facts.spec.variation {
        Some(Variation::Cd) => Some(Cause::InSubfolder),
        Some(Variation::NoGit) => Some(Cause::NoRepository),
        Some(Variation::EmptyRepo) => Some(Cause::NoCommit),
        Some(Variation::Spaces) => Some(Cause::PathsHoldSpaces),
        Some(Variation::Without(tool)) => Some(Cause::ToolMissing(tool.clone())),
        Some(Variation::Node(_)) | None => should_have_refused.then_some(Cause::NoObjection),
    }
}

/// No run is to blame, so a hook that should have run may be.
pub fn blame_a_declaration(facts: &Facts<'_>, suspects: Suspects<'_>, finding: &mut Finding) {
    let hooks: Vec<&Declaration> = facts
        .spec
        .subject_hooks()
        .filter(|hook| may_be_meant(facts, hook, suspects))
        .collect();
    for hook in &hooks {
        if let Some(dead) = why_dead(facts, hook) {
            finding.in_file(hook.folder, &hook.file, dead.line);
            finding.cause = Some(Cause::Fault {
                event: hook.event.clone(),
                fault: dead.fault,
            });
            return;
        }
    }
    if let Some(hook) = hooks.first()
        && suspects != Suspects::Any
    {
        finding.in_file(hook.folder, &hook.file, hook.matcher_line);
        finding.cause = Some(Cause::NotFired);
    }
}

/// An event that the client does not know may be a slip for any.
fn may_be_meant(facts: &Facts<'_>, hook: &Declaration, suspects: Suspects<'_>) -> bool {
    let event = facts.spec.client.events.find(&hook.event);
    event.is_none_or(|event| suspects.include(event.name, event.role))
}
