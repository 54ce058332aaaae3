//! Arguments and exit codes. This is the only place that prints.

mod actions;
mod arguments;
#[cfg(target_os = "linux")]
mod bisect;
#[cfg(target_os = "linux")]
mod check;
mod console;
#[cfg(target_os = "linux")]
mod machine;
mod replay;
mod report;
mod report_file;
mod results;
#[cfg(target_os = "linux")]
mod run;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::arguments::{Check, Cli, Command, Generated, Report, Run, Try};
use self::console::Console;
use crate::error::{Error, ErrorKind, Result};
use crate::rules::Verdict;

/// With several results, the largest is the process's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    #[default]
    Pass = 0,
    Fail = 1,
    BadInput = 2,
    Rejected = 3,
    CannotRun = 4,
    Internal = 5,
    Interrupted = 130,
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Fail => Self::Fail,
            Verdict::Rejected => Self::Rejected,
            Verdict::Unsupported => Self::CannotRun,
        }
    }
}

impl From<&Error> for Exit {
    fn from(error: &Error) -> Self {
        match error.kind() {
            ErrorKind::Input => Self::BadInput,
            ErrorKind::Unavailable => Self::CannotRun,
            ErrorKind::Internal => Self::Internal,
            ErrorKind::Interrupted => Self::Interrupted,
        }
    }
}

pub fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    #[cfg(target_os = "linux")]
    if arguments
        .get(1)
        .is_some_and(|first| first == crate::sandbox::LAUNCH_ARGUMENT)
    {
        return crate::sandbox::launch();
    } else if let Some(code) = crate::guest::dispatch(&arguments) {
        return code;
    }
    let (cli, console) = (Cli::parse_from(arguments), Console::new());
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        perform(&cli.command, &console)
    }));
    let exit = outcome
        .unwrap_or_else(|_| Err(Error::internal("tenterhook panicked")))
        .unwrap_or_else(|error| console.error(&error));
    ExitCode::from(console.finish(exit) as u8)
}

fn perform(command: &Command, console: &Console) -> Result<Exit> {
    let (output, out) = match command {
        Command::Run(Run {
            output, receipts, ..
        })
        | Command::Check(Check {
            output, receipts, ..
        })
        | Command::Try(Try {
            output, receipts, ..
        }) => (output, receipts.out.as_deref()),
        Command::Replay(replay)
        | Command::Gate(replay)
        | Command::Report(Report { replay, .. }) => (&replay.output, None),
        _ => return dispatch(command, console),
    };
    results::reported(output, out, console, || dispatch(command, console))
}

fn dispatch(command: &Command, console: &Console) -> Result<Exit> {
    match command {
        Command::Replay(arguments) => replay::replay(arguments, console),
        Command::Gate(arguments) => replay::gate(arguments, console),
        Command::Report(arguments) => report::report(arguments, console),
        Command::Diff(arguments) => report::diff(arguments, console),
        Command::Explain { rule } => explain(rule.as_deref(), console),
        Command::Generate { what } => generate(what, console),
        #[cfg(target_os = "linux")]
        Command::Run(arguments) => run::run(arguments, console),
        #[cfg(target_os = "linux")]
        Command::Check(arguments) => check::check(arguments, console),
        #[cfg(target_os = "linux")]
        Command::Try(arguments) => check::attempt(arguments, console),
        #[cfg(target_os = "linux")]
        Command::Init(arguments) => check::init(arguments, console),
        #[cfg(target_os = "linux")]
        Command::Bisect(arguments) => bisect::bisect(arguments, console),
        #[cfg(target_os = "linux")]
        Command::Pin(arguments) => machine::pin(arguments, console),
        #[cfg(target_os = "linux")]
        Command::Cache(arguments) => machine::cache(arguments, console),
        #[cfg(target_os = "linux")]
        Command::Doctor(arguments) => machine::doctor(arguments, console),
        #[cfg(not(target_os = "linux"))]
        _ => Err(Error::unavailable(
            "running a client needs Linux",
            "use a Linux VM, WSL or the CI action; replay and report work here",
        )),
    }
}

fn find_rule(id: &str) -> Result<&'static crate::rules::Rule> {
    let near = || crate::text::near_miss(id, crate::client::all_rules().map(|rule| rule.id));
    let remedy = || {
        near().map_or("`tenterhook explain` lists them".into(), |meant| {
            format!("did you mean `{meant}`?")
        })
    };
    crate::client::all_rules()
        .find(|rule| rule.id == id)
        .ok_or_else(|| Error::input(format!("there is no rule `{id}`"), remedy()))
}

fn explain(rule: Option<&str>, console: &Console) -> Result<Exit> {
    console.print(&match rule {
        Some(id) => crate::report::rules::explain(find_rule(id)?),
        None => crate::report::rules::markdown(),
    });
    Ok(Exit::Pass)
}

fn generate(what: &Generated, console: &Console) -> Result<Exit> {
    let mut text = Vec::new();
    match *what {
        Generated::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "tenterhook", &mut text)
        }
        Generated::Man => arguments::manual(&mut text).map_err(Error::internal)?,
        Generated::Schema { file } => text = format!("{:#}\n", file.schema().as_value()).into(),
    }
    console.print(&String::from_utf8_lossy(&text));
    Ok(Exit::Pass)
}
