//! The clients: the coding agents that run these hooks. `--client` names one.

use clap::ValueEnum;

/// Goes before a quoted program path in a Windows command line.
///
/// The client may use either shell. PowerShell needs `&` to run a quoted path, and cmd has no such
/// operator, but both run the path after this prefix.
pub const WINDOWS_LAUNCHER: &str = "cmd /d /c call ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Client {
    ClaudeCode,
    Codex,
    Cursor,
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

    /// The environment variable in which the client names the project's folder.
    pub fn project_variable(self) -> Option<&'static str> {
        match self {
            Self::ClaudeCode => Some("CLAUDE_PROJECT_DIR"),
            // Codex sets none, and one inherited from another client would name the wrong project.
            Self::Codex => None,
            Self::Cursor => Some("CURSOR_PROJECT_DIR"),
        }
    }
}

/// The two clients that share event names and the layout of a hooks file.
///
/// Only `afk` supports Cursor, so the other commands take this type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum ClaudeOrCodex {
    ClaudeCode,
    Codex,
}

impl ClaudeOrCodex {
    /// The value of `--client`.
    pub fn name(self) -> &'static str {
        Client::from(self).name()
    }
}

impl From<ClaudeOrCodex> for Client {
    fn from(client: ClaudeOrCodex) -> Self {
        match client {
            ClaudeOrCodex::ClaudeCode => Self::ClaudeCode,
            ClaudeOrCodex::Codex => Self::Codex,
        }
    }
}
