//! The program's entry point, and which function each command goes to.

use std::env;
use std::ffi::OsString;
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use clap::FromArgMatches;
use tenterhook_core::util::text::printable;

use super::arguments::{Cli, Command};
use super::console::Console;
use super::exit::Exit;
use super::{actions, help, live, reference, stored};
use crate::error::{Error, Result};

pub fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().collect();
    if let Some(code) = live::act_inside_sandbox(&arguments) {
        return code;
    }
    let console = Console::new();
    let cli = match parse(arguments) {
        Ok(cli) => cli,
        // The error quotes the argument, which a runner must not take for a command.
        Err(error) if error.use_stderr() && actions::is_running() => {
            console.note(&printable(&error.to_string()));
            return ExitCode::from(Exit::BadInput as u8);
        }
        Err(error) => error.exit(),
    };
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| perform(&cli.command, &console)));
    let exit = match outcome {
        Ok(Ok(exit)) => exit,
        Ok(Err(error)) => console.error(&error),
        Err(_) => console.error(&Error::internal("tenterhook panicked")),
    };
    ExitCode::from(console.finish(exit) as u8)
}

fn parse(arguments: Vec<OsString>) -> Result<Cli, clap::Error> {
    let matches = help::parser().try_get_matches_from(arguments)?;
    Cli::from_arg_matches(&matches)
}

fn perform(command: &Command, console: &Console) -> Result<Exit> {
    match command {
        Command::Check(arguments) => live::check(arguments, console),
        Command::Audit(arguments) => live::audit(arguments, console),
        Command::Try(arguments) => live::try_step(arguments, console),
        Command::Init(arguments) => live::init(arguments, console),
        Command::Run(arguments) => live::run(arguments, console),
        Command::Show(arguments) => stored::show(arguments, console),
        Command::Replay(arguments) => stored::replay(arguments, console),
        Command::Gate(arguments) => stored::gate(arguments, console),
        Command::Report(arguments) => stored::report(arguments, console),
        Command::Diff(arguments) => stored::diff(arguments, console),
        Command::Bisect(arguments) => live::bisect(arguments, console),
        Command::Conformance(arguments) => live::conformance(arguments, console),
        Command::Pin(arguments) => live::pin(arguments, console),
        Command::Cache(arguments) => live::cache(arguments, console),
        Command::Doctor(arguments) => live::doctor(arguments, console),
        Command::Explain { rule } => reference::explain(rule.as_deref(), console),
        Command::Generate { what } => reference::generate(what, console),
    }
}
