//! What a hook's run, and a whole step, came to.
//!
//! That a hook ran is not that it took effect. An effect is judged by what the client then did, and
//! never by the status that the client gives the run.

use super::context::{Reach, context_reach};
use super::diagnosis::{continued_class, fault_of, refusal};
use super::fault::Fault;
use crate::client::{CallEnd, PhaseIndex, TurnKind};
use crate::evidence::{Facts, HookRun, RunEnding};
use crate::format::frozen::{Effect, StepEffect};
use crate::format::journal::RequestClass;
use crate::hook::Role;

#[derive(Clone, Debug, PartialEq)]
pub enum RunOutcome {
    Effect(Effect),
    /// It had no effect that it meant to have.
    Fault(Fault),
}

pub fn outcome_of(facts: &Facts<'_>, run: &HookRun<'_>) -> RunOutcome {
    let refuses = refusal(facts, run).is_some();
    if !refuses && let Some(fault) = fault_of(facts, run).filter(Fault::is_failure) {
        return RunOutcome::Fault(fault);
    }
    let effect = if run.ending == RunEnding::Unfinished {
        Effect::StillRunning
    } else if run.marker.is_some() {
        Effect::LeftMarker
    } else if refuses {
        effect_of_refusal(facts, run)
    } else if run.answer.halt.is_some() {
        effect_of_stopping(facts, run).unwrap_or(Effect::AskedToHalt)
    } else {
        effect_without_refusal(facts, run)
    };
    RunOutcome::Effect(effect)
}

fn effect_of_refusal(facts: &Facts<'_>, run: &HookRun<'_>) -> Effect {
    if run.role.can_stop_a_call() {
        return if tool_ran(facts, run.phase) {
            Effect::RefusedButToolRan
        } else {
            Effect::RefusedCall
        };
    }
    if let Some(class) = continued_class(run.role) {
        let went_on = facts.continuations(run.phase, class) > 0;
        return if went_on {
            Effect::ContinuedTurn
        } else {
            Effect::TurnEndedAnyway
        };
    }
    effect_of_stopping(facts, run).unwrap_or(Effect::Objected)
}

/// On a prompt or a compaction, a refusal and a halt mean the same.
fn effect_of_stopping(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<Effect> {
    if run.role.can_stop_a_prompt() {
        let was_sent = facts.reached_the_model(run.phase);
        return Some(if was_sent {
            Effect::RefusedButPromptSent
        } else {
            Effect::StoppedPrompt
        });
    }
    if run.role == Role::GatesCompaction {
        let happened = facts.was_compacted(run.phase);
        return Some(if happened {
            Effect::RefusedButCompacted
        } else {
            Effect::StoppedCompaction
        });
    }
    None
}

fn effect_without_refusal(facts: &Facts<'_>, run: &HookRun<'_>) -> Effect {
    let answer = &run.answer;
    if answer.asks_user && facts.user_was_asked(run.phase) {
        Effect::AskedUser
    } else if answer.rewrite.is_some() {
        Effect::RewroteInput
    } else if answer.context.is_some() {
        match context_reach(facts, run) {
            Reach::Whole => Effect::ContextArrived,
            Reach::Part => Effect::ContextCutShort,
            Reach::Nothing => Effect::ContextLost,
            Reach::Unknown => Effect::ContextPending,
        }
    } else if answer.message.is_some() {
        Effect::MessagedUser
    } else if run.role.can_stop_a_call() && tool_ran(facts, run.phase) {
        Effect::LetCallThrough
    } else {
        Effect::NoObjection
    }
}

/// The texts of the run's answer that its client shows to the user.
pub fn shown_to_user(facts: &Facts<'_>, run: &HookRun<'_>) -> Vec<String> {
    let answer = &run.answer;
    if !answer.flaws.is_empty() {
        return Vec::new();
    }
    let stopped_the_prompt = run.role.can_stop_a_prompt() && !facts.reached_the_model(run.phase);
    let texts = [
        answer.message.as_deref(),
        answer.halt.as_deref(),
        answer
            .reason_to_ask
            .as_deref()
            .filter(|_| facts.user_was_asked(run.phase)),
        refusal(facts, run).filter(|_| stopped_the_prompt),
    ];
    let filled = texts.into_iter().flatten().filter(|text| !text.is_empty());
    filled.map(String::from).collect()
}

fn tool_ran(facts: &Facts<'_>, phase: PhaseIndex) -> bool {
    facts.own_call_end(phase) == CallEnd::Ran
}

/// What the client did in a step, in the order in which it happened.
pub fn step_effects(facts: &Facts<'_>, phase: PhaseIndex) -> Vec<StepEffect> {
    let Some(turn) = facts.turn(phase) else {
        return Vec::new();
    };
    if facts.turn_facts(phase).is_none() {
        return Vec::new();
    }
    let was_sent = facts.reached_the_model(phase);
    let mut effects = Vec::new();

    if turn.kind == TurnKind::Model && !was_sent && turn.outage.is_none() {
        effects.push(StepEffect::PromptNotSent);
    }
    if facts.user_was_asked(phase) {
        effects.push(StepEffect::UserAsked);
    }
    match facts.own_call_end(phase) {
        CallEnd::Ran => effects.push(StepEffect::ToolRan),
        CallEnd::Refused => effects.push(StepEffect::CallRefused),
        CallEnd::Dropped if was_sent && turn.own_call().is_some() => {
            effects.push(StepEffect::CallDropped)
        }
        CallEnd::Dropped => {}
    }
    if was_sent && turn.calls.is_empty() {
        effects.push(StepEffect::PromptSent);
    }
    if facts.continuations(phase, RequestClass::Main) > 0 {
        effects.push(StepEffect::TurnContinued);
    }
    if facts.was_compacted(phase) {
        effects.push(StepEffect::Compacted);
    } else if turn.kind == TurnKind::Compact {
        effects.push(StepEffect::NotCompacted);
    }
    effects
}
