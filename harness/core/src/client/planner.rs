//! A client's part in making a plan, and the pieces that every client's planner needs.

use serde_json::{Value, json};

use super::op::{Call, Op, Turn, TurnKind};
use super::run_spec::RunSpec;
use crate::hook::Role;
use crate::hook::marker::{self, BLOCKER};
use crate::scenario::{Action, Mode, Occasion, Step};

/// Turns steps into ops. `plan::derive` calls it in the order of the run, so it may remember what
/// came before. Stored receipts are held to these ops: a change to them needs a new `Format`.
pub trait Planner {
    /// Why the client would not load the subject in this run, through no fault of the subject's.
    fn unmet_need(&self) -> Option<Inability> {
        None
    }

    /// Writes the client's settings.
    fn configure(&mut self) -> Vec<Op>;

    /// Installs the plugins, as far as that can be done before a process runs.
    fn install(&mut self) -> Vec<Op>;

    fn start(&mut self, process: String, launch: Launch) -> Vec<Op>;

    /// Under the `cd` variation, the turn that takes a new session to the subfolder. A client whose
    /// sessions can start there needs none.
    fn turn_to_subfolder(&self) -> Option<Turn> {
        None
    }

    /// Any step but one that starts a new process, which is the same on every client.
    fn take(&mut self, step: &Step) -> Result<Vec<Op>, Inability>;
}

/// How a process is started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launch {
    Fresh,
    /// With the last conversation.
    Resumed,
    WithFlag(&'static str),
}

/// Why a client cannot run a scenario.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Inability {
    NoSuchEvent(String),
    NoSuchTool(String),
    NoSuchMode(Mode),
    /// A `fire` step asks for this.
    CannotFire(Occasion),
    HooksCannotAsk,
    NoPluginSubagents,
    /// A step has `via = "flag"`.
    NoFlagLayer,
    /// A guard that cannot be fired directly must get its rows from the client, and the blocker
    /// could not tell those from other calls.
    CannotHoldRows,
    /// The subject depends on this plugin, which the run does not install.
    MissingPlugin(String),
    /// Each expectation is for some other client.
    NothingExpected,
}

/// The turn of a step that prompts the model, which will make these calls.
pub fn model_turn(spec: &RunSpec<'_>, step: &Step, calls: Vec<Call>) -> Turn {
    let prompt = match &step.written.prompt {
        Some(typed) => typed.clone(),
        None => format!("Take step {}.", step.index + 1),
    };
    Turn {
        kind: TurnKind::Model,
        prompt,
        calls,
        away: step.away,
        hold: step.written.hold || spec.step_names_role(step, Role::Notifies),
        declines: step.written.approve == Some(false),
        ..Turn::default()
    }
}

pub fn probe_turn(spec: &RunSpec<'_>, step: &Step) -> Turn {
    Turn {
        kind: TurnKind::Probe,
        prompt: marker::probe_prompt(&spec.inputs.nonce, step.index),
        ..Turn::default()
    }
}

/// The harness's own hooks, by event, for the client's settings: on the events with these roles,
/// and on those where the scenario needs one.
pub fn harness_hooks(spec: &RunSpec<'_>, roles: &[Role]) -> Value {
    let mut roles = roles.to_vec();
    if spec.has_action(|action| matches!(action, Action::Probe(_))) {
        roles.push(Role::GatesPrompt);
    }
    // Only a hook that follows the tool sees the input with which it really ran.
    if spec.expects(|expect| expect.rewritten.is_some()) {
        roles.push(Role::FollowsTool);
    }
    let mut guarded = spec.guarded_tools().into_iter();
    if guarded.any(|tool| !spec.fires_rows_directly(tool)) {
        roles.push(Role::GatesTool);
    }

    let groups = json!([{ "hooks": [{ "type": "command", "command": marker::command(BLOCKER) }] }]);
    let mut hooks = json!({});
    for event in roles
        .into_iter()
        .flat_map(|role| spec.client.events.names_with(role))
    {
        hooks[event] = groups.clone();
    }
    hooks
}
