//! Takes the place of the module `live` where the system is not Linux: each command says so.

use std::ffi::OsString;
use std::process::ExitCode;

pub use self::{
    refuse as bisect, refuse as cache, refuse as doctor, refuse as init, refuse as pin,
};
use super::arguments::{Check, Run, Try};
use super::console::Console;
use super::exit::Exit;
use super::options::Output;
use super::results;
use crate::error::{Error, Result};

pub fn act_inside_sandbox(_arguments: &[OsString]) -> Option<ExitCode> {
    None
}

pub fn refuse<A>(_arguments: &A, _console: &Console) -> Result<Exit> {
    Err(needs_linux())
}

pub fn run(arguments: &Run, console: &Console) -> Result<Exit> {
    refuse_as_result(&arguments.runs.output, console)
}

pub fn check(arguments: &Check, console: &Console) -> Result<Exit> {
    refuse_as_result(&arguments.runs.output, console)
}

pub fn try_step(arguments: &Try, console: &Console) -> Result<Exit> {
    refuse_as_result(&arguments.output, console)
}

/// For a command with results, so that its JUnit file shows the error too.
fn refuse_as_result(output: &Output, console: &Console) -> Result<Exit> {
    results::of_new_runs(output, None, console, |_| Err(needs_linux()))
}

fn needs_linux() -> Error {
    Error::unavailable(
        "running a client needs Linux",
        "use a Linux VM, WSL or the CI action; replay and report work here",
    )
}
