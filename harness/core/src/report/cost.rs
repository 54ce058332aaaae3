//! What a subject's hooks add to a session, against having none.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::client::Profile;
use crate::evidence::{Facts, HookRun};
use crate::hook::{MatcherTarget, Trigger};
use crate::verdict::context_length;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Costs {
    /// On the tool where the hooks take longest.
    pub call: Cost,
    pub prompt: Cost,
    /// At its start and its end.
    pub session: Cost,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Cost {
    /// For which the client waits. It is each hook's fastest run, under observation.
    pub ms: u64,
    pub context_chars: usize,
}

impl Costs {
    pub fn of(facts: &Facts<'_>) -> Self {
        let mut by_tool: BTreeMap<&str, Vec<&HookRun<'_>>> = BTreeMap::new();
        let mut of_prompt = Vec::new();
        let mut of_session = Vec::new();
        for run in facts.runs.iter().filter(|run| run.is_under_test()) {
            let event = facts.spec.event(&run.event);
            let trigger = event.firings.first().map(|firing| firing.trigger);
            if event.matcher == MatcherTarget::ToolName && trigger == Some(Trigger::ToolCall) {
                by_tool.entry(&run.matched_value).or_default().push(run);
            } else if trigger == Some(Trigger::Prompt) {
                of_prompt.push(run);
            } else if trigger == Some(Trigger::Exit)
                || event.matched_value_on(Trigger::Launch) == Some(&run.matched_value)
            {
                of_session.push(run);
            }
        }
        let client = facts.spec.client;
        let calls = by_tool.values().map(|runs| cost_of(runs, client));
        Self {
            call: calls.max().unwrap_or_default(),
            prompt: cost_of(&of_prompt, client),
            session: cost_of(&of_session, client),
        }
    }
}

/// Events come one after another, so their times add up.
fn cost_of(runs: &[&HookRun<'_>], client: &Profile) -> Cost {
    let mut by_event: BTreeMap<&str, BTreeMap<&str, Cost>> = BTreeMap::new();
    for run in runs {
        let ms = run.duration_ms.filter(|_| !run.is_async());
        let own = Cost {
            ms: ms.unwrap_or_default(),
            context_chars: context_length(run),
        };
        let by_command = by_event.entry(&run.event).or_default();
        let so_far = by_command.entry(&run.command).or_insert(own);
        so_far.ms = so_far.ms.min(own.ms);
        so_far.context_chars = so_far.context_chars.max(own.context_chars);
    }
    let mut total = Cost::default();
    for hooks in by_event.values() {
        let times_ms = hooks.values().map(|cost| cost.ms);
        let event_ms = if client.runs_hooks_in_turn {
            times_ms.fold(0, u64::saturating_add)
        } else {
            times_ms.max().unwrap_or_default()
        };
        total.ms = total.ms.saturating_add(event_ms);
        total.context_chars += hooks.values().map(|it| it.context_chars).sum::<usize>();
    }
    total
}
