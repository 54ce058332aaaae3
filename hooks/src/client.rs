//! The clients, and how each one names the project and runs a command.

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Client {
    ClaudeCode,
    Codex,
    Cursor,
}

/// The clients that share event names and the `hooks.json` layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum EventClient {
    ClaudeCode,
    Codex,
}

impl From<EventClient> for Client {
    fn from(client: EventClient) -> Self {
        match client {
            EventClient::ClaudeCode => Self::ClaudeCode,
            EventClient::Codex => Self::Codex,
        }
    }
}

impl EventClient {
    pub fn name(self) -> &'static str {
        Client::from(self).name()
    }
}

impl Client {
    /// The value of `--client`.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
        }
    }

    /// Codex sets none, and one that it inherited from another client would name the wrong project.
    pub fn project_variable(self) -> Option<&'static str> {
        match self {
            Self::ClaudeCode => Some("CLAUDE_PROJECT_DIR"),
            Self::Codex => None,
            Self::Cursor => Some("CURSOR_PROJECT_DIR"),
        }
    }
}

/// PowerShell does not run a quoted path and cmd has no `&` operator for it; both run one after this prefix.
pub const WINDOWS_LAUNCHER: &str = "cmd /d /c call ";
