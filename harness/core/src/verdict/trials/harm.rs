//! What a changed input or surroundings did to a hook.

use crate::evidence::{Facts, HookRun};
use crate::format::trial::Aim;
use crate::rules::Rule;
use crate::verdict::diagnosis::{complains_of_its_input, fault_of, refusal};
use crate::verdict::fault::Fault;

#[derive(Clone, Debug, PartialEq)]
pub enum Harm {
    Fault(Fault),
    /// A program in it could not read what it was given.
    InputMangled {
        /// That program's exit code became the hook's refusal.
        refuses: bool,
    },
    /// Its new input for the call lacks these fields.
    FieldsDropped(Vec<String>),
    ApprovesAnything,
    /// It gave context before the change, and gives none now.
    ContextGone,
    /// This file gains this text each time.
    FileGrows {
        path: String,
        text: String,
    },
}

impl Aim {
    pub fn rule(self) -> Rule {
        match self {
            Self::Input => Rule::AnyInput,
            Self::Surroundings => Rule::AnySurroundings,
            Self::Rewrite => Rule::RewriteWhole,
            Self::Approval => Rule::UserStillAsked,
            Self::Growth => Rule::NothingPilesUp,
            Self::Renewal => Rule::ContextRenewed,
            Self::OtherSystem => Rule::OtherSystems,
        }
    }
}

/// How a run went wrong, if it did. A hook may well answer otherwise, or not at all, when something
/// is changed, so only a plain mishap counts.
pub fn mishap(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<Harm> {
    match fault_of(facts, run) {
        Some(fault) if fault.is_lack() => return None,
        Some(fault @ (Fault::ArgumentsTooLong(_) | Fault::InnerProgramCrashed)) => {
            return Some(Harm::Fault(fault));
        }
        Some(fault) if fault.is_certain() => return Some(Harm::Fault(fault)),
        Some(_) | None => {}
    }
    complains_of_its_input(&run.stderr).then(|| Harm::InputMangled {
        refuses: refusal(facts, run).is_some(),
    })
}

/// Whether the mishap costs the user a guard, a call or context that the baseline gave.
pub fn is_a_loss(baseline: &HookRun<'_>, run: &HookRun<'_>) -> bool {
    let is_guard = run.role.can_stop_a_call() && !run.is_async();
    let refuses_now = baseline.answer.refusal.is_none() && run.answer.refusal.is_some();
    is_guard || loses_context(baseline, run) || refuses_now
}

pub fn loses_context(baseline: &HookRun<'_>, run: &HookRun<'_>) -> bool {
    baseline.answer.context.is_some() && run.answer.context.is_none()
}
