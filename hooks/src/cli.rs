//! The commands and their options. The doc comments here are the text of `--help`.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::client::{ClaudeOrCodex, Client};
use crate::package::Hook;

/// Three hooks for coding agents. Each reads its event, as JSON, on standard input.
#[derive(Parser)]
#[command(name = "tenterhook-hooks", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// The Stop hook: ask for a hand-off when the user has been away
    Afk {
        /// The client that sends the event
        #[arg(long)]
        client: Client,
    },
    /// The PostToolUse hook: note which UI files a session changed
    UiFlag {
        /// The client that sends the event
        #[arg(long, default_value = "claude-code")]
        client: ClaudeOrCodex,
    },
    /// The hook for every event: apply the project's .tenterhook/rules.toml
    Rules {
        /// The client that sends the event
        #[arg(long)]
        client: ClaudeOrCodex,
    },
    /// Register the rules hook in the current folder's project
    Init {
        /// The client to register with
        #[arg(long)]
        client: ClaudeOrCodex,
    },
    /// Say what is missing, untrusted or broken in the current folder's project
    Doctor {
        /// The client to check [default: each one that the hook is registered with]
        #[arg(long)]
        client: Option<ClaudeOrCodex>,
    },
    /// Write an installable plugin and its release archive
    Package {
        /// The hook to package
        hook: Hook,
        /// A new or empty folder, which becomes the plugin
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// A tenterhook-hooks built for another platform [default: this executable]
        #[arg(long, value_name = "FILE")]
        executable: Option<PathBuf>,
        /// A JSON file whose "mcpServers" the plugin starts
        #[arg(long, value_name = "FILE")]
        mcp: Option<PathBuf>,
    },
}
