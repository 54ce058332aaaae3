//! The command line: arguments, exit codes and all printing.

mod afk;
mod client;
mod config;
mod error;
mod event;
mod files;
mod json;
mod package;
mod pattern;
mod rules;
mod ui_flag;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use jiff::Timestamp;
use serde_json::json;

use client::{ClaudeOrCodex, Client};
use error::{Error, Result};
use event::Event;

/// Three hooks for coding agents. Each reads its event, as JSON, on standard input.
#[derive(Parser)]
#[command(name = "tenterhook-hooks", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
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
        hook: package::Hook,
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

const PROBLEMS_FOUND: u8 = 1;
const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    run(Cli::parse().command).unwrap_or_else(|error| {
        warn(&error);
        ExitCode::from(BAD_INPUT)
    })
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Afk { client } => {
            let answer = hook(|event| afk::answer(client, event, Timestamp::now()));
            say(&answer.unwrap_or_else(|| json!({})).to_string());
        }
        Command::UiFlag { client } => {
            hook(|event| ui_flag::record(client.into(), event))
                .iter()
                .flatten()
                .for_each(warn);
        }
        Command::Rules { client } => {
            // Silence, not `{}`: Claude Code copies whatever a PreCompact hook prints into the compaction request.
            if let Some(answer) = hook(|event| Ok(rules::answer(client, event))).flatten() {
                say(&answer.to_string());
            }
        }
        Command::Init { client } => {
            rules::init::run(client, &current_dir()?, &current_exe()?)?
                .iter()
                .for_each(|line| tell(line));
        }
        Command::Doctor { client } => {
            let report = rules::doctor::examine(client, &current_dir()?);
            report.iter().for_each(|finding| tell(&finding.to_string()));
            if report.iter().any(rules::doctor::Finding::is_problem) {
                return Ok(ExitCode::from(PROBLEMS_FOUND));
            }
        }
        Command::Package {
            hook,
            out,
            executable,
            mcp,
        } => {
            let executable = executable.map_or_else(current_exe, Ok)?;
            let archive = package::write(hook, &out, &executable, mcp.as_deref())?;
            tell(&format!("plugin:  {}", out.display()));
            tell(&format!("archive: {}", archive.display()));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Runs a hook on the event from stdin. A fault is only a warning, since clients read exit 2 as a refusal.
fn hook<T>(handle: impl FnOnce(&Event) -> Result<T>) -> Option<T> {
    let stdin = io::stdin();
    let text = if stdin.is_terminal() {
        Err(Error::new(
            "a hook reads its event on standard input; pipe the JSON in",
        ))
    } else {
        event::read_bytes(stdin.lock())
    };
    text.and_then(|bytes| handle(&Event::parse(&String::from_utf8_lossy(&bytes))?))
        .inspect_err(warn)
        .ok()
}

fn current_dir() -> Result<PathBuf> {
    std::env::current_dir()
        .map_err(|error| Error::new(format!("cannot find the current folder: {error}")))
}

fn current_exe() -> Result<PathBuf> {
    std::env::current_exe()
        .map_err(|error| Error::new(format!("cannot find this executable: {error}")))
}

/// A closed pipe must not become a panic: the client may have stopped listening.
fn say(line: &str) {
    let _ = writeln!(io::stdout(), "{line}");
}

/// Prints a line for a person.
fn tell(line: &str) {
    say(&error::escape_controls(line));
}

fn warn(error: &Error) {
    let _ = writeln!(io::stderr(), "tenterhook-hooks: {error}");
}
