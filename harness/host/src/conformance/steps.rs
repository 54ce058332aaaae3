//! The steps of one experiment: those that fire its event, and show what came of the answer.

use tenterhook_core::client::Profile;
use tenterhook_core::conformance::COMMAND;
use tenterhook_core::format::build::Build;
use tenterhook_core::hook::{Declaration, Event, Firing, Trigger};
use tenterhook_core::scenario::file::Step;
use tenterhook_core::scenario::{Act, PreparedStep};

use crate::check::{greeting, step_for_firing};

/// The ways to fire the event, the quickest first. Each is taken once for every answer.
pub fn firings_by_cost(event: &'static Event) -> Vec<&'static Firing> {
    let mut firings = Vec::from_iter(event.firings);
    firings.sort_by_key(|firing| cost(firing.trigger));
    firings
}

/// Only the order of these numbers means anything.
pub fn cost(trigger: Trigger) -> u8 {
    match trigger {
        // The client waits for seconds before it tells anyone.
        Trigger::HeldApproval => 4,
        _ if starts_a_process(trigger) => 3,
        Trigger::Staged | Trigger::StagedWithName => 2,
        Trigger::Compaction => 1,
        _ => 0,
    }
}

fn starts_a_process(trigger: Trigger) -> bool {
    use Trigger::{Exit, Launch, LaunchWithFile, LaunchWithFlag, Resume};

    matches!(
        trigger,
        Launch | LaunchWithFile(_) | LaunchWithFlag(_) | Resume | Exit
    )
}

/// `hook` is the build's hook on the event.
pub fn of_experiment(
    client: &Profile,
    build: &Build,
    hook: &Declaration,
    firing: &Firing,
) -> Vec<PreparedStep> {
    // `check` takes no step for what its runs do anyway.
    let step = step_for_firing(client, build, hook, firing).unwrap_or_else(|| greeting().into());
    match firing.trigger {
        Trigger::ToolCall | Trigger::AnyToolCall => vec![Step::bash(COMMAND).into()],
        Trigger::Launch | Trigger::LaunchWithFile(_) | Trigger::Exit => {
            vec![Step::act(Act::Restart).into(), step]
        }
        // A client may decline to compact a conversation of one prompt.
        Trigger::Compaction => vec![greeting().into(), step, greeting().into()],
        // These may not reach the model. Without a prompt of its own, an answer that waits for one
        // could be replaced by the next. A client may also put the event off until then.
        Trigger::LaunchWithFlag(_)
        | Trigger::Resume
        | Trigger::Clear
        | Trigger::Staged
        | Trigger::StagedWithName => vec![step, greeting().into()],
        Trigger::Prompt
        | Trigger::TypedCommand(_)
        | Trigger::FailingToolCall
        | Trigger::FailingRead
        | Trigger::HeldApproval
        | Trigger::Subagent => vec![step],
    }
}
