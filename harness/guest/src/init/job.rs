//! The run from its first row to its last.
//!
//! Stdin holds, in chunks, one line with a `GuestJob` and then a tar of the run's folders. Stdout is
//! the journal.

use std::fmt::Debug;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::ExitCode;

use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use tenterhook_core::client::{Client, Phase, RunSpec};
use tenterhook_core::format::chunks::Unchunked;
use tenterhook_core::format::inputs::GuestJob;
use tenterhook_core::format::journal::Entry;
use tenterhook_core::format::layout::{MARKET, SCRATCH};
use tenterhook_core::{clients, plan};

use super::attest::attest;
use super::journal::Journal;
use super::session::Session;
use super::workspace;
use crate::private;

/// Prints the isolation that a run's journal would open with, and does no more.
pub fn rehearse() -> io::Result<ExitCode> {
    close_to_hooks()?;
    writeln!(io::stdout(), "{}", serde_json::to_string(&attest()?)?)?;
    Ok(ExitCode::SUCCESS)
}

/// A hook of the same user could otherwise open this process's stdout and write rows.
fn close_to_hooks() -> io::Result<()> {
    Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

pub fn run() -> io::Result<ExitCode> {
    close_to_hooks()?;

    let mut stdin = BufReader::new(Unchunked::new(io::stdin().lock()));
    let mut line = String::new();
    stdin.read_line(&mut line)?;
    let job: GuestJob = serde_json::from_str(&line)?;

    // The host has made the same plan, so these fail only if the two are of different releases.
    if job.inputs.tenterhook.version != env!("CARGO_PKG_VERSION") {
        return Err(unusable_job(concat!("it is ", env!("CARGO_PKG_VERSION"))));
    }
    let name = &job.inputs.pin.client;
    let client = clients::named(name).ok_or_else(|| unusable_job(name))?;
    let spec = RunSpec::new(&job.inputs, client.profile(), &job.built_ins).map_err(unusable_job)?;
    let plan = plan::derive(client, &spec).map_err(unusable_job)?;

    let mut journal = Journal::default();
    journal.add(Entry::Open {
        nonce: job.inputs.nonce.clone(),
        isolation: attest()?,
    })?;
    let outcome = perform(client, &spec, &plan, &mut stdin, &mut journal);
    journal.add(Entry::Close {
        stopped: outcome.as_ref().err().map(ToString::to_string),
    })?;
    if job.sends_workspace {
        workspace::send(&spec.places.workspace)?;
    }
    Ok(match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    })
}

fn unusable_job(cause: impl Debug) -> io::Error {
    io::Error::other(format!(
        "the guest cannot perform this job ({cause:?}); use a guest of the host's own release"
    ))
}

fn perform(
    client: &dyn Client,
    spec: &RunSpec<'_>,
    plan: &[Phase],
    archive: &mut impl Read,
    journal: &mut Journal,
) -> io::Result<()> {
    let places = &spec.places;
    let tmp = format!("{SCRATCH}/tmp");
    for folder in [
        &places.home,
        &places.workspace,
        MARKET,
        private::FOLDER,
        &tmp,
    ] {
        fs::create_dir_all(folder)?;
    }
    tar::Archive::new(&mut *archive).unpack(private::FOLDER)?;
    // The host is still writing the archive's padding.
    io::copy(archive, &mut io::sink())?;

    Session::new(client, spec, journal)?.perform(plan)
}
