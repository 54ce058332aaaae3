//! The events that a rule may name: which client has each, who reads a message there, and how a
//! block is written.
//!
//! This describes Codex 0.177.3 and Claude Code 2.1.296. The hook, `init`, `doctor` and `package`
//! all take their events from here.

use crate::client::ClaudeOrCodex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    SessionStart,
    UserPromptSubmit,
    PreModelRequest,
    PostModelRequest,
    PreToolUse,
    PermissionRequest,
    PostToolUse,
    PreCompact,
    PostCompact,
    SubagentStart,
    SubagentStop,
    Stop,
    Interrupt,
    SessionEnd,
}

/// Who can be sent a rule's message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// Through `additionalContext`.
    Model,
    /// Through `systemMessage`.
    User,
    ModelAndUser,
    /// The client ignores the answer.
    Nobody,
}

/// The form of answer that blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockMethod {
    /// `decision: "block"`. At a stop, this makes the agent go on.
    Decision,
    /// `permissionDecision: "deny"`
    DenyTool,
    /// `decision.behavior: "deny"`
    DenyPermission,
    /// `continue: false`
    Halt,
}

impl EventKind {
    /// In the order of a session, which is also the order in which `init` writes them.
    pub const ALL: [Self; 14] = [
        Self::SessionStart,
        Self::UserPromptSubmit,
        Self::PreModelRequest,
        Self::PostModelRequest,
        Self::PreToolUse,
        Self::PermissionRequest,
        Self::PostToolUse,
        Self::PreCompact,
        Self::PostCompact,
        Self::SubagentStart,
        Self::SubagentStop,
        Self::Stop,
        Self::Interrupt,
        Self::SessionEnd,
    ];

    /// The events that `client` has.
    pub fn all_on(client: ClaudeOrCodex) -> Vec<Self> {
        Self::ALL
            .into_iter()
            .filter(|kind| kind.exists_on(client))
            .collect()
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// The name in events, hooks files and rules.
    pub fn name(self) -> &'static str {
        match self {
            Self::SessionStart => "SessionStart",
            Self::UserPromptSubmit => "UserPromptSubmit",
            Self::PreModelRequest => "PreModelRequest",
            Self::PostModelRequest => "PostModelRequest",
            Self::PreToolUse => "PreToolUse",
            Self::PermissionRequest => "PermissionRequest",
            Self::PostToolUse => "PostToolUse",
            Self::PreCompact => "PreCompact",
            Self::PostCompact => "PostCompact",
            Self::SubagentStart => "SubagentStart",
            Self::SubagentStop => "SubagentStop",
            Self::Stop => "Stop",
            Self::Interrupt => "Interrupt",
            Self::SessionEnd => "SessionEnd",
        }
    }

    pub fn exists_on(self, client: ClaudeOrCodex) -> bool {
        match self {
            Self::PreModelRequest | Self::PostModelRequest | Self::Interrupt => {
                client == ClaudeOrCodex::Codex
            }
            _ => true,
        }
    }

    pub fn is_stop(self) -> bool {
        matches!(self, Self::Stop | Self::SubagentStop)
    }

    pub fn audience(self) -> Audience {
        match self {
            Self::SessionStart | Self::UserPromptSubmit | Self::PreToolUse | Self::PostToolUse => {
                Audience::Model
            }
            Self::PermissionRequest
            | Self::PreCompact
            | Self::PostCompact
            | Self::SubagentStop
            | Self::Stop
            | Self::Interrupt => Audience::User,
            Self::SubagentStart => Audience::ModelAndUser,
            Self::PreModelRequest | Self::PostModelRequest | Self::SessionEnd => Audience::Nobody,
        }
    }

    /// How to block this event, or `None` if `client` cannot.
    pub fn block_method(self, client: ClaudeOrCodex) -> Option<BlockMethod> {
        match self {
            Self::UserPromptSubmit | Self::PostToolUse | Self::SubagentStop | Self::Stop => {
                Some(BlockMethod::Decision)
            }
            Self::PreToolUse => Some(BlockMethod::DenyTool),
            Self::PermissionRequest => Some(BlockMethod::DenyPermission),
            Self::PreCompact => match client {
                ClaudeOrCodex::Codex => Some(BlockMethod::Halt),
                ClaudeOrCodex::ClaudeCode => Some(BlockMethod::Decision),
            },
            Self::SessionStart | Self::PostCompact => match client {
                ClaudeOrCodex::Codex => Some(BlockMethod::Halt),
                ClaudeOrCodex::ClaudeCode => None,
            },
            Self::PreModelRequest
            | Self::PostModelRequest
            | Self::SubagentStart
            | Self::Interrupt
            | Self::SessionEnd => None,
        }
    }
}

/// The names of `events`, separated by commas, for a message.
pub fn list_names(events: &[EventKind]) -> String {
    let names: Vec<&str> = events.iter().map(|kind| kind.name()).collect();
    names.join(", ")
}
