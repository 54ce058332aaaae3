//! What `check` found of one declared hook: whether it loaded, ran and took effect.

use schemars::JsonSchema;
use serde::Serialize;

use crate::hook::Declaration;
use crate::rules::Rule;
use crate::verdict::effect::RunOutcome;
use crate::verdict::fault::Fault;

#[derive(Clone, Debug, PartialEq)]
pub struct HookHealth {
    pub hook: Declaration,
    /// `None` where the client cannot list its hooks and this one did not run.
    pub loaded: Option<bool>,
    pub ran: bool,
    /// Of its most telling run.
    pub outcome: Option<RunOutcome>,
    pub worst_fault: Option<Fault>,
}

// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum HookState {
    Sound,
    Warning,
    NotExercised,
    // It failed for want of something that the sandbox could not give.
    Unsupported,
    Faulty,
}

impl HookHealth {
    pub fn state(&self) -> HookState {
        self.worst_fault
            .as_ref()
            .map_or(HookState::Sound, state_with)
    }

    /// Keeps the fault if it is worse than any so far.
    pub(super) fn note(&mut self, fault: &Fault) {
        if state_with(fault) > self.state() {
            self.worst_fault = Some(fault.clone());
        }
    }
}

fn state_with(fault: &Fault) -> HookState {
    if fault.is_certain() {
        HookState::Faulty
    } else if fault.is_lack() {
        HookState::Unsupported
    } else if fault.rule() == Rule::HookExercised {
        HookState::NotExercised
    } else {
        HookState::Warning
    }
}
