//! Takes the place of the embedded sandbox where the system is not Linux.

use std::process::ExitCode;

use super::backend::{Outcome, Request};
use super::rootfs::Rootfs;
use super::supervise::Supervisor;
use crate::error::{Error, Result};

pub fn check_allowed() -> Result<()> {
    Err(needs_linux())
}

pub fn run(_: &Rootfs, _: Request, _: &mut Supervisor) -> Result<Outcome> {
    Err(needs_linux())
}

pub fn launch() -> ExitCode {
    ExitCode::FAILURE
}

fn needs_linux() -> Error {
    Error::unavailable(
        "the embedded sandbox needs Linux",
        "start a Docker engine, and use --sandbox docker",
    )
}
