//! Claude Code's events, as measured on its default version.

use crate::hook::MatcherTarget::{OneOf, ToolName, Unknown};
use crate::hook::Trigger::{
    AnyToolCall, Clear, Compaction, Exit, FailingToolCall, HeldApproval, Launch, LaunchWithFile,
    LaunchWithFlag, Prompt, Resume, Staged, StagedWithName, Subagent, ToolCall, TypedCommand,
};
use crate::hook::{
    Announced, Capabilities, Event, EventTable, Firing, MatcherTarget, OutOfReach, Prerequisite,
    Role,
};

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
                model_hooks: false,
                plain_is_context: true,
                exit_2_is_message: true,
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
            capabilities: Capabilities {
                failure_may_block: false,
                ..EVERY_ANSWER
            },
            announced: Announced::Always,
        },
        Event {
            name: "SubagentStart",
            role: Role::Observes,
            firings: &[Firing::by(Subagent)],
            fires_reliably: true,
            matcher: BUILT_IN_AGENTS,
            capabilities: Capabilities {
                model_hooks: false,
                exit_2_is_message: true,
                ..CANNOT_REFUSE
            },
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
                failure_may_block: false,
                halt: false,
                ..EVERY_ANSWER
            },
            announced: Announced::Always,
        },
        staged(
            "Setup",
            &[
                Firing::by(LaunchWithFlag("--init")).matching("init"),
                Firing::by(LaunchWithFlag("--maintenance")).matching("maintenance"),
            ],
            Announced::Always,
        ),
        Event {
            name: "PermissionDenied",
            role: Role::Observes,
            firings: &[Firing::by(Staged).matching("Bash")],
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
            capabilities: NO_CONVERSATION,
            announced: Announced::Always,
        },
        staged("PreModelSwitch", BY_STAGING, Announced::Always),
        Event {
            capabilities: Capabilities {
                plain_is_context: true,
                ..UNMEASURED
            },
            ..staged("PostModelSwitch", BY_STAGING, Announced::Always)
        },
        staged("TaskCreated", BY_STAGING, Announced::Always),
        Event {
            capabilities: MAY_PROLONG_WORK,
            ..staged("TaskCompleted", BY_STAGING, Announced::Always)
        },
        Event {
            name: "PreCompact",
            role: Role::GatesCompaction,
            firings: BY_COMPACTION,
            fires_reliably: true,
            matcher: OneOf(&["manual", "auto"]),
            capabilities: Capabilities {
                model_hooks: false,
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
            firings: BY_COMPACTION,
            fires_reliably: true,
            matcher: OneOf(&["manual", "auto"]),
            capabilities: Capabilities {
                model_hooks: false,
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
            capabilities: Capabilities {
                model_hooks: false,
                ..NO_ANSWER
            },
            announced: Announced::Never,
        },
        Event {
            name: "Notification",
            role: Role::Notifies,
            firings: &[
                Firing::by(HeldApproval).matching("permission_prompt"),
                Firing::by(Staged).matching("elicitation_response"),
            ],
            fires_reliably: true,
            matcher: OneOf(&[
                "permission_prompt",
                "idle_prompt",
                "auth_success",
                "elicitation_dialog",
                "elicitation_response",
            ]),
            capabilities: Capabilities {
                model_hooks: false,
                ..NO_ANSWER
            },
            announced: Announced::Never,
        },
        Event {
            capabilities: NO_CONVERSATION,
            ..staged(
                "StopFailure",
                &[Firing::by(Staged).matching("unknown")],
                Announced::Never,
            )
        },
        Event {
            capabilities: NO_CONVERSATION,
            ..staged("Elicitation", BY_STAGING_A_NAME, Announced::Never)
        },
        Event {
            capabilities: NO_CONVERSATION,
            ..staged("ElicitationResult", BY_STAGING_A_NAME, Announced::Never)
        },
        Event {
            name: "InstructionsLoaded",
            role: Role::SeesInstructions,
            firings: &[Firing::by(LaunchWithFile("CLAUDE.md"))],
            fires_reliably: false,
            matcher: Unknown,
            capabilities: NO_CONVERSATION,
            announced: Announced::Never,
        },
        Event {
            capabilities: NO_CONVERSATION,
            ..staged(
                "ConfigChange",
                &[Firing::by(Staged).matching("user_settings")],
                Announced::Never,
            )
        },
        Event {
            role: Role::MakesWorktree,
            capabilities: NO_CONVERSATION,
            ..staged("WorktreeCreate", BY_STAGING, Announced::Never)
        },
        Event {
            capabilities: NO_CONVERSATION,
            ..staged("WorktreeRemove", BY_STAGING, Announced::Never)
        },
        Event {
            capabilities: NO_CONVERSATION,
            ..staged(
                "DirectoryAdded",
                &[Firing::by(Staged).matching("register_repo_root")],
                Announced::Never,
            )
        },
        Event {
            capabilities: NO_CONVERSATION,
            ..staged("FileChanged", BY_STAGING_A_NAME, Announced::Never)
        },
        Event {
            capabilities: NO_CONVERSATION,
            ..staged("CwdChanged", BY_STAGING, Announced::Never)
        },
        Event {
            capabilities: MAY_PROLONG_WORK,
            ..unmeasured("TeammateIdle", Announced::Never)
        },
    ],
    unlisted: unmeasured("", Announced::Never),
    prerequisites: &[
        watched("CwdChanged"),
        watched("FileChanged"),
        Prerequisite {
            event: "WorktreeRemove",
            other_event: "WorktreeCreate",
            field: None,
            is_only_for_plugins: false,
        },
    ],
    foreign: &["PreModelRequest", "PostModelRequest", "Interrupt"],
    out_of_reach: &[
        OutOfReach {
            event: "TeammateIdle",
            values: &[],
            reason: "a headless session runs a teammate as a plain subagent",
        },
        OutOfReach {
            event: "SessionEnd",
            values: &["resume", "logout", "prompt_input_exit"],
            reason: "only the interactive terminal ends a session in that way",
        },
        OutOfReach {
            event: "Notification",
            values: &["idle_prompt", "auth_success", "elicitation_dialog"],
            reason: "only the interactive terminal sends that notification",
        },
        OutOfReach {
            event: "DirectoryAdded",
            values: &["slash_command"],
            reason: "a headless session has no /add-dir",
        },
        OutOfReach {
            event: "StopFailure",
            values: &[],
            reason: "the stand-in model fails only with the error `unknown`",
        },
        OutOfReach {
            event: "ConfigChange",
            values: &[],
            reason: "the harness changes only the `user_settings`",
        },
        OutOfReach {
            event: "PermissionDenied",
            values: &[],
            reason: "the harness has auto mode refuse only a call of Bash",
        },
    ],
};

const BY_COMPACTION: &[Firing] = &[
    Firing::by(Compaction).matching("manual"),
    Firing::by(Staged).matching("auto"),
];
const BY_STAGING: &[Firing] = &[Firing::by(Staged)];
const BY_STAGING_A_NAME: &[Firing] = &[Firing::by(StagedWithName)];

const BUILT_IN_AGENTS: MatcherTarget = OneOf(&["general-purpose", "Explore", "Plan"]);

/// Exit 2, and each field of a JSON answer.
const EVERY_ANSWER: Capabilities = Capabilities {
    plain_is_context: false,
    plain_is_data: false,
    context: true,
    exit_2: true,
    silent_exit_2: true,
    exit_2_is_message: false,
    block: true,
    halt: true,
    message: true,
    model_hooks: true,
    failure_may_block: true,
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

/// Unmeasured, on an event that comes with no conversation.
const NO_CONVERSATION: Capabilities = Capabilities {
    model_hooks: false,
    ..UNMEASURED
};

/// Unmeasured, on an event where a refusal keeps the work going.
const MAY_PROLONG_WORK: Capabilities = Capabilities {
    failure_may_block: false,
    ..UNMEASURED
};

/// An event that only a `fire` step brings about.
const fn staged(name: &'static str, firings: &'static [Firing], announced: Announced) -> Event {
    Event {
        firings,
        ..unmeasured(name, announced)
    }
}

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

/// The client's watcher does not start for a plugin's hook.
const fn watched(event: &'static str) -> Prerequisite {
    Prerequisite {
        event,
        other_event: "SessionStart",
        field: Some("watchPaths"),
        is_only_for_plugins: true,
    }
}
