//! Claude Code's events, as measured on its default version.

use crate::hook::MatcherTarget::{OneOf, ToolName, Unknown};
use crate::hook::Trigger::{
    AnyToolCall, Clear, Compaction, Exit, FailingToolCall, HeldApproval, Launch, LaunchWithFile,
    Prompt, Subagent, ToolCall, TypedCommand,
};
use crate::hook::{Announced, Capabilities, Event, EventTable, Firing, MatcherTarget, Role};

pub static EVENTS: EventTable = EventTable {
    events: &[
        Event {
            name: "SessionStart",
            role: Role::OpensSession,
            firings: &[
                Firing::by(Launch).matching("startup"),
                Firing::by(Compaction).matching("compact"),
                Firing::by(Clear).matching("clear"),
            ],
            fires_reliably: true,
            matcher: OneOf(&["startup", "resume", "clear", "compact"]),
            capabilities: Capabilities {
                plain_is_context: true,
                ..CANNOT_REFUSE
            },
            announced: Announced::Always,
        },
        Event {
            name: "UserPromptSubmit",
            role: Role::GatesPrompt,
            firings: &[Firing::by(Prompt)],
            fires_reliably: true,
            matcher: Unknown,
            capabilities: Capabilities {
                plain_is_context: true,
                ..EVERY_ANSWER
            },
            announced: Announced::Always,
        },
        Event {
            name: "UserPromptExpansion",
            role: Role::GatesCommand,
            firings: &[Firing::by(TypedCommand(".claude/commands"))],
            fires_reliably: true,
            matcher: Unknown,
            capabilities: Capabilities {
                plain_is_context: true,
                ..EVERY_ANSWER
            },
            announced: Announced::Always,
        },
        Event {
            name: "PreToolUse",
            role: Role::GatesTool,
            firings: &[Firing::by(ToolCall)],
            fires_reliably: true,
            matcher: ToolName,
            capabilities: EVERY_ANSWER,
            announced: Announced::Always,
        },
        Event {
            name: "PermissionRequest",
            role: Role::AnswersApproval,
            firings: &[Firing::by(ToolCall)],
            fires_reliably: true,
            matcher: ToolName,
            capabilities: Capabilities {
                context: false,
                ..CANNOT_REFUSE
            },
            announced: Announced::Always,
        },
        Event {
            name: "PostToolUse",
            role: Role::FollowsTool,
            firings: &[Firing::by(ToolCall)],
            fires_reliably: true,
            matcher: ToolName,
            capabilities: EVERY_ANSWER,
            announced: Announced::Always,
        },
        Event {
            name: "PostToolUseFailure",
            role: Role::FollowsTool,
            firings: &[Firing::by(FailingToolCall)],
            fires_reliably: true,
            matcher: ToolName,
            capabilities: Capabilities {
                halt: false,
                ..EVERY_ANSWER
            },
            announced: Announced::Always,
        },
        Event {
            name: "PostToolBatch",
            role: Role::Observes,
            firings: &[Firing::by(AnyToolCall)],
            fires_reliably: true,
            matcher: Unknown,
            capabilities: EVERY_ANSWER,
            announced: Announced::Always,
        },
        Event {
            name: "Stop",
            role: Role::MayContinueTurn,
            firings: &[Firing::by(Prompt)],
            fires_reliably: true,
            matcher: Unknown,
            capabilities: EVERY_ANSWER,
            announced: Announced::Always,
        },
        Event {
            name: "SubagentStart",
            role: Role::Observes,
            firings: &[Firing::by(Subagent)],
            fires_reliably: true,
            matcher: BUILT_IN_AGENTS,
            capabilities: CANNOT_REFUSE,
            announced: Announced::Always,
        },
        // A compaction counts as a subagent with no type.
        Event {
            name: "SubagentStop",
            role: Role::MayContinueSubagent,
            firings: &[Firing::by(Subagent), Firing::by(Compaction).matching("")],
            fires_reliably: true,
            matcher: BUILT_IN_AGENTS,
            capabilities: Capabilities {
                halt: false,
                ..EVERY_ANSWER
            },
            announced: Announced::Always,
        },
        unmeasured("Setup", Announced::Always),
        Event {
            name: "PermissionDenied",
            role: Role::Observes,
            firings: &[Firing::by(ToolCall)],
            fires_reliably: false,
            matcher: ToolName,
            capabilities: UNMEASURED,
            announced: Announced::Always,
        },
        Event {
            name: "MessageDisplay",
            role: Role::Observes,
            firings: &[Firing::by(Prompt)],
            fires_reliably: false,
            matcher: Unknown,
            capabilities: UNMEASURED,
            announced: Announced::Always,
        },
        unmeasured("PreModelSwitch", Announced::Always),
        unmeasured("PostModelSwitch", Announced::Always),
        unmeasured("TaskCreated", Announced::Always),
        unmeasured("TaskCompleted", Announced::Always),
        Event {
            name: "PreCompact",
            role: Role::GatesCompaction,
            firings: &[Firing::by(Compaction).matching("manual")],
            fires_reliably: true,
            matcher: OneOf(&["manual", "auto"]),
            capabilities: Capabilities {
                plain_is_context: true,
                context: false,
                halt: false,
                ..EVERY_ANSWER
            },
            announced: Announced::Never,
        },
        Event {
            name: "PostCompact",
            role: Role::Observes,
            firings: &[Firing::by(Compaction).matching("manual")],
            fires_reliably: true,
            matcher: OneOf(&["manual", "auto"]),
            capabilities: Capabilities {
                plain_is_data: true,
                context: false,
                ..CANNOT_REFUSE
            },
            announced: Announced::Never,
        },
        Event {
            name: "SessionEnd",
            role: Role::ClosesSession,
            firings: &[
                Firing::by(Exit).matching("other"),
                Firing::by(Clear).matching("clear"),
            ],
            fires_reliably: true,
            matcher: OneOf(&["other", "clear", "resume", "logout", "prompt_input_exit"]),
            capabilities: NO_ANSWER,
            announced: Announced::Never,
        },
        Event {
            name: "Notification",
            role: Role::Notifies,
            firings: &[Firing::by(HeldApproval).matching("permission_prompt")],
            fires_reliably: true,
            matcher: OneOf(&[
                "permission_prompt",
                "idle_prompt",
                "auth_success",
                "elicitation_dialog",
            ]),
            capabilities: NO_ANSWER,
            announced: Announced::Never,
        },
        unmeasured("StopFailure", Announced::Never),
        unmeasured("Elicitation", Announced::Never),
        unmeasured("ElicitationResult", Announced::Never),
        Event {
            name: "InstructionsLoaded",
            role: Role::SeesInstructions,
            firings: &[Firing::by(LaunchWithFile("CLAUDE.md"))],
            fires_reliably: false,
            matcher: Unknown,
            capabilities: UNMEASURED,
            announced: Announced::Never,
        },
        unmeasured("ConfigChange", Announced::Never),
        unmeasured("WorktreeCreate", Announced::Never),
        unmeasured("WorktreeRemove", Announced::Never),
        unmeasured("DirectoryAdded", Announced::Never),
        unmeasured("FileChanged", Announced::Never),
        unmeasured("CwdChanged", Announced::Never),
        unmeasured("TeammateIdle", Announced::Never),
    ],
    unlisted: unmeasured("", Announced::Never),
    foreign: &["PreModelRequest", "PostModelRequest", "Interrupt"],
};

const BUILT_IN_AGENTS: MatcherTarget = OneOf(&["general-purpose", "Explore", "Plan"]);

/// Exit 2, and each field of a JSON answer.
const EVERY_ANSWER: Capabilities = Capabilities {
    plain_is_context: false,
    plain_is_data: false,
    context: true,
    exit_2: true,
    silent_exit_2: true,
    block: true,
    halt: true,
    message: true,
};

const CANNOT_REFUSE: Capabilities = Capabilities {
    exit_2: false,
    block: false,
    halt: false,
    ..EVERY_ANSWER
};

const NO_ANSWER: Capabilities = Capabilities {
    context: false,
    message: false,
    ..CANNOT_REFUSE
};

/// Where nothing was measured, nothing is held against an answer.
const UNMEASURED: Capabilities = Capabilities {
    plain_is_data: true,
    ..EVERY_ANSWER
};

/// An event that no step is known to fire.
const fn unmeasured(name: &'static str, announced: Announced) -> Event {
    Event {
        name,
        role: Role::Observes,
        firings: &[],
        fires_reliably: false,
        matcher: Unknown,
        capabilities: UNMEASURED,
        announced,
    }
}
