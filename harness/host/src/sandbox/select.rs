//! Chooses the sandbox for a command.

use super::docker::Engine;
use super::options::Choice;
use super::run::Sandbox;
use crate::cache::Cache;
use crate::error::{Error, ErrorKind, Result};
use crate::installation::Installation;
use crate::progress::{Monitor, Progress};

impl Sandbox {
    pub fn select(
        choice: Choice,
        installation: &Installation,
        cache: &Cache,
        monitor: &Monitor,
    ) -> Result<Self> {
        match choice {
            Choice::Docker => Self::docker(monitor),
            Choice::Embedded => Self::embedded(),
            Choice::Auto => best_available(installation, cache, monitor),
        }
    }
}

/// An engine that keeps the promise, or else the embedded sandbox. A user who has an engine is told
/// why it is passed over.
fn best_available(
    installation: &Installation,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<Sandbox> {
    let embedded = match Sandbox::embedded() {
        Ok(embedded) => embedded,
        // With nothing to fall back on, the first run is as good a test as a rehearsal.
        Err(_) if !cfg!(target_os = "linux") => return Sandbox::docker(monitor),
        Err(lack) => return Sandbox::docker(monitor).map_err(|failure| neither(failure, lack)),
    };
    let failure = match sound_engine(installation, cache, monitor) {
        Ok(Some(docker)) => return Ok(docker),
        Ok(None) => return Ok(embedded),
        Err(failure) if failure.kind() == ErrorKind::Unavailable => failure,
        Err(other) => return Err(other),
    };
    if let Err(lack) = embedded.rehearse(installation, cache, monitor) {
        return Err(neither(failure, lack));
    }
    let notice = format!("using the embedded sandbox: {failure}");
    monitor.tell(Progress::Notice(notice));
    Ok(embedded)
}

/// `None` if there is no sign of an engine.
fn sound_engine(
    installation: &Installation,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<Option<Sandbox>> {
    let Some(engine) = Engine::find(monitor)? else {
        return Ok(None);
    };
    let sandbox = Sandbox::on(engine);
    if !sandbox.has_been_rehearsed(installation, cache) {
        sandbox.rehearse(installation, cache, monitor)?;
    }
    Ok(Some(sandbox))
}

/// The error where both sandboxes fail.
fn neither(docker: Error, embedded: Error) -> Error {
    if docker.kind() != ErrorKind::Unavailable {
        return docker;
    }
    if embedded.kind() != ErrorKind::Unavailable {
        return embedded;
    }
    Error::unavailable(
        format!("{docker}; and {embedded}"),
        format!("{}; or else {}", docker.remedy(), embedded.remedy()),
    )
}
