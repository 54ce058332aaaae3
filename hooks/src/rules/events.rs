//! The one table of events: which client has each, and which form of answer takes effect there.
//!
//! It describes Codex 0.177.3 and Claude Code 2.1.296.

use crate::client::ClaudeOrCodex;

/// Where a rule's message goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// `additionalContext`
    Model,
    /// `systemMessage`
    User,
    Both,
    Nobody,
}

/// How a rule blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    /// `decision: "block"`
    Decision,
    /// `decision: "block"` on a stop, which makes the agent go on.
    Continuation,
    /// `permissionDecision: "deny"`
    DenyTool,
    /// `decision.behavior: "deny"`
    DenyPermission,
    /// `continue: false`
    Halt,
    Impossible,
}

#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    pub channel: Channel,
    pub block: Block,
}

use Block::{Continuation, Decision, DenyPermission, DenyTool, Halt, Impossible};
use Channel::{Both, Model, Nobody, User};

/// The event, its channel, its block on Codex, and its block on Claude Code where that client has the event.
const EVENTS: [(&str, Channel, Block, Option<Block>); 14] = [
    ("SessionStart", Model, Halt, Some(Impossible)),
    ("UserPromptSubmit", Model, Decision, Some(Decision)),
    ("PreModelRequest", Nobody, Impossible, None),
    ("PostModelRequest", Nobody, Impossible, None),
    ("PreToolUse", Model, DenyTool, Some(DenyTool)),
    (
        "PermissionRequest",
        User,
        DenyPermission,
        Some(DenyPermission),
    ),
    ("PostToolUse", Model, Decision, Some(Decision)),
    ("PreCompact", User, Halt, Some(Decision)),
    ("PostCompact", User, Halt, Some(Impossible)),
    ("SubagentStart", Both, Impossible, Some(Impossible)),
    ("SubagentStop", User, Continuation, Some(Continuation)),
    ("Stop", User, Continuation, Some(Continuation)),
    ("Interrupt", User, Impossible, None),
    ("SessionEnd", Nobody, Impossible, Some(Impossible)),
];

pub fn abilities(client: ClaudeOrCodex, event: &str) -> Option<Abilities> {
    let (_, channel, codex, claude) = EVENTS.into_iter().find(|(name, ..)| *name == event)?;
    let block = match client {
        ClaudeOrCodex::Codex => codex,
        ClaudeOrCodex::ClaudeCode => claude?,
    };
    Some(Abilities { channel, block })
}

/// Every event that a rule may name.
pub fn all() -> impl Iterator<Item = &'static str> {
    EVENTS.into_iter().map(|(name, ..)| name)
}

pub fn of(client: ClaudeOrCodex) -> impl Iterator<Item = &'static str> {
    all().filter(move |event| abilities(client, event).is_some())
}
