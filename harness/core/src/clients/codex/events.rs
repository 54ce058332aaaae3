//! Codex's events, as measured on its default version. It has no request that lists them.

use crate::hook::MatcherTarget::{OneOf, ToolName, Unknown};
use crate::hook::Trigger::{Clear, Compaction, Exit, Launch, Prompt, Resume, Subagent, ToolCall};
use crate::hook::{Announced, Capabilities, Event, EventTable, Firing, OutOfReach, Role};

pub static EVENTS: EventTable = EventTable {
    events: &[
        Event {
            name: "SessionStart",
            role: Role::OpensSession,
            firings: &[
                Firing::by(Launch).matching("startup"),
                Firing::by(Compaction).matching("compact"),
                Firing::by(Clear).matching("clear"),
                Firing::by(Resume).matching("resume"),
            ],
            fires_reliably: true,
            matcher: OneOf(&["startup", "resume", "clear", "compact"]),
            capabilities: Capabilities {
                plain_is_context: true,
                context: true,
                halt: true,
                ..MESSAGE_ONLY
            },
            announced: Announced::UnlessAsync,
        },
        Event {
            name: "UserPromptSubmit",
            role: Role::GatesPrompt,
            firings: &[Firing::by(Prompt)],
            fires_reliably: true,
            matcher: Unknown,
            capabilities: Capabilities {
                plain_is_context: true,
                context: true,
                halt: true,
                ..CAN_REFUSE
            },
            announced: Announced::UnlessAsync,
        },
        Event {
            name: "PreModelRequest",
            role: Role::Observes,
            firings: &[Firing::by(Prompt)],
            fires_reliably: true,
            matcher: Unknown,
            capabilities: Capabilities::NONE,
            announced: Announced::UnlessAsync,
        },
        Event {
            name: "PostModelRequest",
            role: Role::Observes,
            firings: &[Firing::by(Prompt)],
            fires_reliably: true,
            matcher: Unknown,
            capabilities: Capabilities::NONE,
            announced: Announced::UnlessAsync,
        },
        Event {
            name: "PreToolUse",
            role: Role::GatesTool,
            firings: &[Firing::by(ToolCall)],
            fires_reliably: true,
            matcher: ToolName,
            capabilities: Capabilities {
                context: true,
                ..CAN_REFUSE
            },
            announced: Announced::UnlessAsync,
        },
        Event {
            name: "PermissionRequest",
            role: Role::AnswersApproval,
            firings: &[Firing::by(ToolCall)],
            fires_reliably: true,
            matcher: ToolName,
            capabilities: Capabilities {
                exit_2: true,
                ..MESSAGE_ONLY
            },
            announced: Announced::UnlessAsync,
        },
        Event {
            name: "PostToolUse",
            role: Role::FollowsTool,
            firings: &[Firing::by(ToolCall)],
            fires_reliably: true,
            matcher: ToolName,
            capabilities: Capabilities {
                context: true,
                halt: true,
                ..CAN_REFUSE
            },
            announced: Announced::UnlessAsync,
        },
        Event {
            name: "PreCompact",
            role: Role::GatesCompaction,
            firings: &[Firing::by(Compaction).matching("manual")],
            fires_reliably: true,
            matcher: OneOf(&["manual", "auto"]),
            capabilities: Capabilities {
                halt: true,
                ..MESSAGE_ONLY
            },
            announced: Announced::UnlessAsync,
        },
        Event {
            name: "PostCompact",
            role: Role::Observes,
            firings: &[Firing::by(Compaction).matching("manual")],
            fires_reliably: true,
            matcher: OneOf(&["manual", "auto"]),
            capabilities: Capabilities {
                halt: true,
                ..MESSAGE_ONLY
            },
            announced: Announced::UnlessAsync,
        },
        Event {
            name: "SubagentStart",
            role: Role::Observes,
            firings: &[Firing::by(Subagent)],
            fires_reliably: true,
            matcher: Unknown,
            capabilities: Capabilities {
                plain_is_context: true,
                context: true,
                ..MESSAGE_ONLY
            },
            announced: Announced::UnlessAsync,
        },
        Event {
            name: "SubagentStop",
            role: Role::MayContinueSubagent,
            firings: &[Firing::by(Subagent)],
            fires_reliably: true,
            matcher: Unknown,
            capabilities: Capabilities {
                halt: true,
                ..CAN_REFUSE
            },
            announced: Announced::UnlessAsync,
        },
        Event {
            name: "Stop",
            role: Role::MayContinueTurn,
            firings: &[Firing::by(Prompt)],
            fires_reliably: true,
            matcher: Unknown,
            capabilities: Capabilities {
                halt: true,
                ..CAN_REFUSE
            },
            announced: Announced::UnlessAsync,
        },
        Event {
            name: "Interrupt",
            role: Role::Observes,
            firings: &[],
            fires_reliably: false,
            matcher: Unknown,
            capabilities: MESSAGE_ONLY,
            announced: Announced::UnlessAsync,
        },
        Event {
            name: "SessionEnd",
            role: Role::ClosesSession,
            firings: &[Firing::by(Exit).matching("other")],
            fires_reliably: true,
            matcher: Unknown,
            capabilities: Capabilities::NONE,
            announced: Announced::Never,
        },
    ],
    unlisted: Event {
        name: "",
        role: Role::Observes,
        firings: &[],
        fires_reliably: false,
        matcher: Unknown,
        capabilities: Capabilities::NONE,
        announced: Announced::UnlessAsync,
    },
    prerequisites: &[],
    foreign: &[
        "UserPromptExpansion",
        "PostToolUseFailure",
        "PostToolBatch",
        "Setup",
        "PermissionDenied",
        "MessageDisplay",
        "PreModelSwitch",
        "PostModelSwitch",
        "TaskCreated",
        "TaskCompleted",
        "Notification",
        "StopFailure",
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
            event: "Interrupt",
            values: &[],
            reason: "the harness never interrupts a turn",
        },
        OutOfReach {
            event: "PreCompact",
            values: &["auto"],
            reason: NEVER_FULL,
        },
        OutOfReach {
            event: "PostCompact",
            values: &["auto"],
            reason: NEVER_FULL,
        },
    ],
};

const NEVER_FULL: &str = "the stand-in model never fills this client's context";

const MESSAGE_ONLY: Capabilities = Capabilities {
    message: true,
    ..Capabilities::NONE
};

const CAN_REFUSE: Capabilities = Capabilities {
    exit_2: true,
    block: true,
    ..MESSAGE_ONLY
};
