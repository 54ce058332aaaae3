//! Copilot's events, as measured on its default version. It has no request that lists them.

use crate::hook::MatcherTarget::{OneOf, ToolName, Unknown};
use crate::hook::Trigger::{
    Clear, Compaction, Exit, FailingRead, HeldApproval, Launch, Prompt, Resume, Subagent, ToolCall,
};
use crate::hook::{Announced, Capabilities, Event, EventTable, Firing, OutOfReach, Role};

pub static EVENTS: EventTable = EventTable {
    events: &[
        Event {
            name: "SessionStart",
            role: Role::OpensSession,
            // It tells the hook which it was, but compares no matcher with that.
            firings: &[
                Firing::by(Launch).matching("new"),
                Firing::by(Clear).matching("new"),
                Firing::by(Resume).matching("resume"),
            ],
            capabilities: GIVES_CONTEXT,
            ..USUAL
        },
        Event {
            name: "UserPromptSubmit",
            role: Role::GatesPrompt,
            firings: &[Firing::by(Prompt)],
            capabilities: Capabilities {
                context: true,
                ..CAN_BLOCK
            },
            ..USUAL
        },
        Event {
            name: "userPromptTransformed",
            firings: &[Firing::by(Prompt)],
            ..USUAL
        },
        Event {
            name: "PreToolUse",
            role: Role::GatesTool,
            firings: &[Firing::by(ToolCall)],
            matcher: ToolName,
            capabilities: Capabilities {
                context: true,
                ..FAILS_CLOSED
            },
            ..USUAL
        },
        Event {
            name: "PreMcpToolCall",
            fires_reliably: false,
            ..USUAL
        },
        Event {
            name: "PermissionRequest",
            role: Role::AnswersApproval,
            firings: &[Firing::by(ToolCall)],
            // A read, and a call that a hook has allowed, need no approval.
            fires_reliably: false,
            matcher: ToolName,
            capabilities: FAILS_CLOSED,
            ..USUAL
        },
        Event {
            name: "Notification",
            role: Role::Notifies,
            firings: &[Firing::by(HeldApproval).matching("permission_prompt")],
            fires_reliably: false,
            capabilities: GIVES_CONTEXT,
            ..USUAL
        },
        Event {
            name: "PostToolUse",
            role: Role::FollowsTool,
            firings: &[Firing::by(ToolCall)],
            matcher: ToolName,
            capabilities: Capabilities {
                context: true,
                ..CAN_BLOCK
            },
            ..USUAL
        },
        Event {
            name: "PostToolUseFailure",
            firings: &[Firing::by(FailingRead)],
            fires_reliably: false,
            matcher: ToolName,
            capabilities: Capabilities {
                context: true,
                exit_2: true,
                ..Capabilities::NONE
            },
            ..USUAL
        },
        Event {
            name: "PreCompact",
            role: Role::GatesCompaction,
            firings: &[Firing::by(Compaction).matching("manual")],
            matcher: OneOf(&["manual", "auto"]),
            capabilities: Capabilities::NONE,
            ..USUAL
        },
        Event {
            name: "SubagentStart",
            firings: &[Firing::by(Subagent)],
            capabilities: GIVES_CONTEXT,
            ..USUAL
        },
        Event {
            name: "SubagentStop",
            role: Role::MayContinueSubagent,
            firings: &[Firing::by(Subagent)],
            capabilities: CAN_BLOCK,
            ..USUAL
        },
        Event {
            name: "Stop",
            role: Role::MayContinueTurn,
            firings: &[Firing::by(Prompt)],
            capabilities: CAN_BLOCK,
            ..USUAL
        },
        Event {
            name: "ErrorOccurred",
            fires_reliably: false,
            ..USUAL
        },
        Event {
            name: "SessionEnd",
            role: Role::ClosesSession,
            firings: &[Firing::by(Exit), Firing::by(Clear)],
            // Once its stdin is closed, the client may send no more frames.
            announced: Announced::Never,
            ..USUAL
        },
    ],
    unlisted: Event {
        fires_reliably: false,
        ..USUAL
    },
    prerequisites: &[],
    foreign: &[
        "UserPromptExpansion",
        "PostToolBatch",
        "Setup",
        "PermissionDenied",
        "MessageDisplay",
        "PreModelRequest",
        "PostModelRequest",
        "PreModelSwitch",
        "PostModelSwitch",
        "PostCompact",
        "TaskCreated",
        "TaskCompleted",
        "StopFailure",
        "Interrupt",
        "Elicitation",
        "ElicitationResult",
        "InstructionsLoaded",
        "ConfigChange",
        "WorktreeCreate",
        "WorktreeRemove",
        "DirectoryAdded",
        "FileChanged",
        "CwdChanged",
        "TeammateIdle",
    ],
    out_of_reach: &[
        OutOfReach {
            event: "PreMcpToolCall",
            values: &[],
            reason: "only a scenario's own call of an MCP tool fires it",
        },
        OutOfReach {
            event: "PreCompact",
            values: &["auto"],
            reason: "the stand-in model never fills this client's context",
        },
        OutOfReach {
            event: "ErrorOccurred",
            values: &[],
            reason: "the stand-in model never fails on this client",
        },
    ],
};

const USUAL: Event = Event {
    name: "",
    role: Role::Observes,
    firings: &[],
    fires_reliably: true,
    matcher: Unknown,
    capabilities: ONLY_WARNS,
    announced: Announced::AllAtOnce,
};

const ONLY_WARNS: Capabilities = Capabilities {
    exit_2_is_message: true,
    ..Capabilities::NONE
};

const GIVES_CONTEXT: Capabilities = Capabilities {
    context: true,
    ..ONLY_WARNS
};

/// Exit 2 only warns on these too, but an author who uses it there means to refuse.
const CAN_BLOCK: Capabilities = Capabilities {
    block: true,
    ..Capabilities::NONE
};

const FAILS_CLOSED: Capabilities = Capabilities {
    exit_2: true,
    silent_exit_2: true,
    failure_may_block: true,
    ..Capabilities::NONE
};
