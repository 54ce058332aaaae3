//! A client's events, as a table.
//!
//! Each client's folder has one [`EventTable`], and only that folder spells an event's name. All
//! other code asks the table what an event is for (its [`Role`]), how to fire it (its
//! [`Trigger`]s), and which answers the client acts on (its [`Capabilities`]).

use super::matcher;
use crate::scenario::Occasion;

/// All that is known of one client's events, as measured on its default version.
#[derive(Debug)]
pub struct EventTable {
    pub events: &'static [Event],
    /// What is assumed of an event that is not listed, such as one that a later version adds.
    pub unlisted: Event,
    /// Events that plugins declare for other clients, and that this one drops. They are listed
    /// here, and not looked up in those clients' tables, so that a new client changes no verdict.
    pub foreign: &'static [&'static str],
    pub prerequisites: &'static [Prerequisite],
    /// What no step can fire.
    pub out_of_reach: &'static [OutOfReach],
}

/// An event that no step fires, or that none fires with these values for its matchers.
#[derive(Debug)]
pub struct OutOfReach {
    pub event: &'static str,
    /// Empty for the whole event.
    pub values: &'static [&'static str],
    pub reason: &'static str,
}

/// An event that the client fires only where there is a hook on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prerequisite {
    pub event: &'static str,
    pub other_event: &'static str,
    /// The field that the other hook's answer must have, if any.
    pub field: Option<&'static str>,
    /// A hook in a project's settings needs no other.
    pub is_only_for_plugins: bool,
}

#[derive(Debug)]
pub struct Event {
    pub name: &'static str,
    pub role: Role,
    /// The ways to fire it, in order of preference.
    pub firings: &'static [Firing],
    /// Whether those are known to fire it every time. If not, a hook's silence may be the
    /// harness's doing, and is not held against it.
    pub fires_reliably: bool,
    pub matcher: MatcherTarget,
    pub capabilities: Capabilities,
    pub announced: Announced,
}

/// What a hook on an event is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    OpensSession,
    /// Sees the project's instructions being loaded, as a session opens.
    SeesInstructions,
    ClosesSession,
    /// Sees each prompt, and may stop it.
    GatesPrompt,
    /// Sees a typed command before it becomes a prompt, and may stop it.
    GatesCommand,
    /// Sees each tool call before it runs, and may stop it.
    GatesTool,
    /// May answer in the user's place when a tool call needs approval.
    AnswersApproval,
    /// Sees the input with which a tool ran.
    FollowsTool,
    /// Runs when the model has finished, and may make it go on.
    MayContinueTurn,
    /// The same, for a subagent.
    MayContinueSubagent,
    GatesCompaction,
    /// Makes a worktree in the client's place, and prints its path.
    MakesWorktree,
    /// Is told that the client waits for the user.
    Notifies,
    /// Nothing that the gate judges turns on it.
    Observes,
}

/// One way to fire an event.
#[derive(Debug)]
pub struct Firing {
    pub trigger: Trigger,
    /// What the matcher is then compared with, where the trigger alone decides that.
    pub matched_value: Option<&'static str>,
}

/// Something that a scenario can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// Starting the client.
    Launch,
    /// Starting it in a workspace that holds this file of instructions.
    LaunchWithFile(&'static str),
    /// Starting it with this flag, which a `fire` step does.
    LaunchWithFlag(&'static str),
    /// Starting it again with the last conversation.
    Resume,
    /// Stopping it.
    Exit,
    Clear,
    Compaction,
    /// Any prompt that reaches the model.
    Prompt,
    /// Typing `/NAME`. A project keeps its commands in this folder.
    TypedCommand(&'static str),
    /// Calling a tool that the matcher selects.
    ToolCall,
    /// The same, with a call that fails.
    FailingToolCall,
    /// The same, where a command that exits with an error is no failure of its tool.
    FailingRead,
    /// Calling any tool.
    AnyToolCall,
    /// Leaving a request for approval unanswered.
    HeldApproval,
    Subagent,
    /// A `fire` step, for which the client's planner has a way of its own.
    Staged,
    /// The same, where the step may name the file or server that matchers are compared with.
    StagedWithName,
}

/// What an event's matchers are compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatcherTarget {
    ToolName,
    OneOf(&'static [&'static str]),
    /// Nothing, or nothing that could be listed.
    Unknown,
}

/// Whether the client's frames tell of a hook's run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Announced {
    Always,
    UnlessAsync,
    /// One pair of frames stands for all the hooks that the event fired, and names none.
    AllAtOnce,
    Never,
}

/// The hooks and answers that a client acts on, for one event.
#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    /// Plain stdout reaches the model.
    pub plain_is_context: bool,
    /// Plain stdout is the answer itself, such as a path.
    pub plain_is_data: bool,
    /// Text in the profile's `context_field` reaches the model.
    pub context: bool,
    /// Exit 2 refuses.
    pub exit_2: bool,
    /// Exit 2 refuses even with nothing on stderr.
    pub silent_exit_2: bool,
    /// Exit 2 shows stderr to the user, and does nothing else.
    pub exit_2_is_message: bool,
    /// `decision: "block"` refuses.
    pub block: bool,
    /// `continue: false` stops something.
    pub halt: bool,
    /// The user sees a `systemMessage`.
    pub message: bool,
    /// A `prompt` or `agent` hook is run. It needs a conversation, which some events come without.
    pub model_hooks: bool,
    /// A hook may ask that its own failure be a refusal. Not so where that would keep the work
    /// going for ever.
    pub failure_may_block: bool,
}

impl EventTable {
    pub fn find(&self, name: &str) -> Option<&Event> {
        self.events.iter().find(|event| event.name == name)
    }

    /// The event of this name, or what is assumed of an unlisted one.
    pub fn get(&self, name: &str) -> &Event {
        self.find(name).unwrap_or(&self.unlisted)
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.events.iter().map(|event| event.name)
    }

    pub fn names_with(&self, role: Role) -> impl Iterator<Item = &'static str> + use<> {
        self.events
            .iter()
            .filter(move |event| event.role == role)
            .map(|event| event.name)
    }

    /// How a `fire` step brings this about, if it can.
    pub fn firing_of(&self, occasion: &Occasion) -> Option<&Firing> {
        let mut firings = self.find(&occasion.event)?.firings.iter();
        firings.find(|firing| {
            let has_the_value = occasion.value.is_none()
                || firing.trigger == Trigger::StagedWithName
                || firing.matched_value == occasion.value.as_deref();
            firing.trigger.needs_fire_step() && has_the_value
        })
    }

    /// Why no step fires a hook with this matcher on this event, where that is known.
    pub fn why_out_of_reach(&self, event: &str, written: &str) -> Option<&'static str> {
        let is_reachable = self.get(event).firings.iter().any(|firing| {
            let value = firing.matched_value;
            value.is_none_or(|value| matcher::selects(written, value))
        });
        if is_reachable {
            return None;
        }
        let entry = self.out_of_reach.iter().find(|entry| {
            entry.event == event
                && (entry.values.is_empty() || matcher::selects_any(written, entry.values))
        })?;
        Some(entry.reason)
    }

    pub fn is_foreign(&self, name: &str) -> bool {
        self.foreign.contains(&name)
    }
}

impl Event {
    /// Whether a hook on this event must show in the frames.
    pub fn is_announced(&self, is_async: bool) -> bool {
        match self.announced {
            Announced::Always | Announced::AllAtOnce => true,
            Announced::UnlessAsync => !is_async,
            Announced::Never => false,
        }
    }

    /// What its matchers are compared with when this fires it.
    pub fn matched_value_on(&self, trigger: Trigger) -> Option<&'static str> {
        self.firings
            .iter()
            .find(|firing| firing.trigger == trigger)?
            .matched_value
    }

    /// Whether it fires a few times in a session, and not for each prompt or call.
    pub fn is_occasional(&self) -> bool {
        use Trigger::{Compaction, Exit, HeldApproval, Launch};

        let usual_trigger = self.firings.first().map(|firing| firing.trigger);
        usual_trigger.is_some_and(|trigger| {
            matches!(trigger, Launch | Exit | Compaction | HeldApproval)
                || trigger.needs_fire_step()
        })
    }
}

impl Trigger {
    pub fn needs_fire_step(self) -> bool {
        matches!(
            self,
            Self::LaunchWithFlag(_) | Self::Staged | Self::StagedWithName
        )
    }
}

impl Role {
    pub fn can_stop_a_call(self) -> bool {
        matches!(self, Self::GatesTool | Self::AnswersApproval)
    }

    pub fn can_stop_a_prompt(self) -> bool {
        matches!(self, Self::GatesPrompt | Self::GatesCommand)
    }

    /// Whether a refusal here means "go on".
    pub fn can_continue(self) -> bool {
        matches!(self, Self::MayContinueTurn | Self::MayContinueSubagent)
    }
}

impl Firing {
    pub const fn by(trigger: Trigger) -> Self {
        Self {
            trigger,
            matched_value: None,
        }
    }

    pub const fn matching(self, value: &'static str) -> Self {
        Self {
            matched_value: Some(value),
            ..self
        }
    }
}

impl Capabilities {
    pub const NONE: Self = Self {
        plain_is_context: false,
        plain_is_data: false,
        context: false,
        exit_2: false,
        silent_exit_2: false,
        exit_2_is_message: false,
        block: false,
        halt: false,
        message: false,
        model_hooks: false,
        failure_may_block: false,
    };
}
