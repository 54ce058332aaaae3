//! What each hook's plugin declares: its name, description, events, matcher and timeout.

use clap::ValueEnum;

use crate::client::{ClaudeOrCodex, Client};
use crate::rules::events::EventKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Hook {
    Afk,
    UiFlag,
    Rules,
}

impl Hook {
    /// The name of the plugin, and of the subcommand that runs the hook.
    pub fn name(self) -> &'static str {
        match self {
            Self::Afk => "afk",
            Self::UiFlag => "ui-flag",
            Self::Rules => "rules",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Afk => {
                "Asks the agent for a short hand-off when it stops after you have been away"
            }
            Self::UiFlag => {
                "Notes the UI files that each session changes, in .cyclaudes/pending-ui"
            }
            Self::Rules => {
                "Adds context or blocks, by the rules in the project's .tenterhook/rules.toml"
            }
        }
    }

    /// The events at which the hook runs. Empty for a client that it does not support.
    pub fn event_names(self, client: Client) -> Vec<&'static str> {
        match (self, client) {
            (Self::Afk, Client::ClaudeCode | Client::Codex) => vec!["Stop"],
            (Self::Afk, Client::Cursor) => vec!["beforeSubmitPrompt", "stop"],
            (Self::UiFlag, Client::ClaudeCode | Client::Codex) => vec!["PostToolUse"],
            (Self::Rules, Client::ClaudeCode) => every_event_name(ClaudeOrCodex::ClaudeCode),
            (Self::Rules, Client::Codex) => every_event_name(ClaudeOrCodex::Codex),
            (Self::UiFlag | Self::Rules, Client::Cursor) => Vec::new(),
        }
    }

    /// The tools to which the hook is limited.
    pub fn matcher(self) -> Option<&'static str> {
        match self {
            Self::UiFlag => Some("Edit|Write"),
            Self::Afk | Self::Rules => None,
        }
    }

    pub fn timeout_seconds(self) -> Option<u32> {
        match self {
            Self::Afk | Self::UiFlag => Some(30),
            // A guard that times out lets the action through, so keep the client's long default.
            Self::Rules => None,
        }
    }
}

fn every_event_name(client: ClaudeOrCodex) -> Vec<&'static str> {
    EventKind::all_on(client)
        .into_iter()
        .map(EventKind::name)
        .collect()
}
