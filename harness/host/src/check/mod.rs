//! The scenarios that tenterhook writes by itself: for `check`, for `try` and for `init`.

pub mod first_scenario;
pub mod scenarios;
mod steps;

use std::collections::BTreeMap;

use crate::gate::outcome::{HookState, Report};

/// What each hook that works did, which it must do again from a path with a space.
pub fn working_hooks(report: &Report) -> BTreeMap<String, String> {
    let working = report
        .hooks
        .iter()
        .filter(|hook| hook.ran && hook.state <= HookState::Warning);
    working
        .map(|hook| (hook.key(), hook.effect.clone()))
        .collect()
}
