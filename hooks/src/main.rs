//! Three hooks for coding agents, and the commands that install and check them.
//!
//! A client starts this executable once for each event, writes the event to its standard input as
//! JSON, and reads the answer from its standard output. Start-up time is therefore paid on every
//! tool call, and a hook does only the work that its event needs.
//!
//! The hooks are [`afk`], [`ui_flag`] and [`rules`]. The commands for people are [`init`],
//! [`doctor`] and [`package`]. They all return values: this module alone prints and picks the exit
//! code. The manual is `docs/hooks.md`.

mod afk;
mod cli;
mod client;
mod config;
mod doctor;
mod error;
mod event;
mod files;
mod init;
mod json;
mod package;
mod pattern;
mod registration;
mod rules;
mod ui_flag;

use std::env;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use jiff::Timestamp;
use serde_json::json;

use cli::{Cli, Command};
use client::{ClaudeOrCodex, Client};
use doctor::Finding;
use error::{Error, Result};
use event::Event;

const EXIT_PROBLEMS_FOUND: u8 = 1;
const EXIT_BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    match run(Cli::parse().command) {
        Ok(code) => code,
        Err(error) => {
            print_error(&error);
            ExitCode::from(EXIT_BAD_INPUT)
        }
    }
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Afk { client } => run_afk(client),
        Command::UiFlag { client } => run_ui_flag(client),
        Command::Rules { client } => run_rules(client),
        Command::Init { client } => {
            for line in init::run(client, &current_dir()?, &current_exe()?)? {
                print_for_person(&line);
            }
        }
        Command::Doctor { client } => {
            let findings = doctor::examine(client, &current_dir()?);
            for finding in &findings {
                print_for_person(&finding.to_string());
            }
            if findings.iter().any(Finding::is_problem) {
                return Ok(ExitCode::from(EXIT_PROBLEMS_FOUND));
            }
        }
        Command::Package {
            hook,
            out,
            executable,
            mcp,
        } => {
            let executable = match executable {
                Some(path) => path,
                None => current_exe()?,
            };
            let archive = package::write(hook, &out, &executable, mcp.as_deref())?;
            print_for_person(&format!("plugin:  {}", out.display()));
            print_for_person(&format!("archive: {}", archive.display()));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn run_afk(client: Client) {
    let answer = run_hook(|event| afk::answer(client, event, Timestamp::now()));
    let answer = answer.unwrap_or_else(|| json!({}));
    print_line(&answer.to_string());
}

fn run_ui_flag(client: ClaudeOrCodex) {
    let warnings = run_hook(|event| ui_flag::record(client.into(), event));
    for warning in warnings.unwrap_or_default() {
        print_error(&warning);
    }
}

fn run_rules(client: ClaudeOrCodex) {
    let answer = run_hook(|event| Ok(rules::answer(client, event)));
    // With nothing to say it prints nothing, not `{}`: Claude Code copies whatever a PreCompact
    // hook prints into the compaction request.
    if let Some(answer) = answer.flatten() {
        print_line(&answer.to_string());
    }
}

/// Runs `hook` on the event from standard input. After a failure, prints it and returns `None`.
///
/// A hook's failure must not reach the exit code, because clients read exit 2 as a refusal.
fn run_hook<T>(hook: impl FnOnce(&Event) -> Result<T>) -> Option<T> {
    try_run_hook(hook).inspect_err(print_error).ok()
}

fn try_run_hook<T>(hook: impl FnOnce(&Event) -> Result<T>) -> Result<T> {
    let stdin = io::stdin();
    if stdin.is_terminal() {
        return Err(Error::new(
            "a hook reads its event on standard input; pipe the JSON in",
        ));
    }
    let bytes = event::read_bytes(stdin.lock())?;
    let text = String::from_utf8_lossy(&bytes);
    hook(&Event::parse(&text)?)
}

fn current_dir() -> Result<PathBuf> {
    env::current_dir()
        .map_err(|error| Error::new(format!("cannot find the current folder: {error}")))
}

fn current_exe() -> Result<PathBuf> {
    env::current_exe().map_err(|error| Error::new(format!("cannot find this executable: {error}")))
}

/// Unlike `println!`, does not panic when the client has stopped listening.
fn print_line(line: &str) {
    let _ = writeln!(io::stdout(), "{line}");
}

fn print_for_person(line: &str) {
    print_line(&error::escape_controls(line));
}

fn print_error(error: &Error) {
    let _ = writeln!(io::stderr(), "tenterhook-hooks: {error}");
}
