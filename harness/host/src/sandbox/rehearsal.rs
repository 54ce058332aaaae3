//! A rehearsal: the real set-up of a sandbox with only the guest in it, held to the gate's own check
//! of isolation. It fetches nothing, and takes no program from this machine.

use std::io;
use std::time::Duration;

use tenterhook_core::advice::isolation::of_guest_weakness;
use tenterhook_core::format::attestation::Attestation;
use tenterhook_core::format::container::Quota;
use tenterhook_core::format::layout::REHEARSAL_ARGUMENT;
use tenterhook_core::format::sandbox::{Ending, SandboxRecord};

use super::backend::{Outcome, Request};
use super::docker::Engine;
use super::fingerprint::fingerprint;
use super::guest_file::guest_digest;
use super::options::{ToolboxChoice, Tools};
use super::run::{Contents, Sandbox};
use super::supervise::Supervisor;
use crate::cache::Cache;
use crate::error::{Error, ErrorKind, Result};
use crate::installation::Installation;
use crate::progress::Monitor;

const DEADLINE: Duration = Duration::from_secs(30);

impl Sandbox {
    /// Says what was found to work. An error names the engine, if there is one.
    pub fn rehearse(
        &self,
        installation: &Installation,
        cache: &Cache,
        monitor: &Monitor,
    ) -> Result<String> {
        let outcome = self.attest(installation, cache, monitor);
        self.note_rehearsal(outcome.is_ok(), installation, cache);
        let Some(engine) = self.engine() else {
            return outcome.map(|()| "its isolation holds, as seen from inside".into());
        };
        let engine = engine.describe();
        match outcome {
            Ok(()) => Ok(format!(
                "{engine}: its isolation holds, as seen from inside"
            )),
            Err(error) if error.kind() == ErrorKind::Unavailable => Err(Error::unavailable(
                format!("{engine}: {error}"),
                error.remedy(),
            )),
            Err(error) => Err(error),
        }
    }

    /// Whether this engine passed its last rehearsal, and has failed to start no run since.
    pub(super) fn has_been_rehearsed(&self, installation: &Installation, cache: &Cache) -> bool {
        let name = self.note_name(installation);
        name.and_then(|name| cache.read_note(&name)) == Some(true)
    }

    /// The note only spares a later rehearsal, so it is no error if it cannot be written.
    pub(super) fn note_rehearsal(&self, passed: bool, installation: &Installation, cache: &Cache) {
        if let Some(name) = self.note_name(installation) {
            let _ = cache.write_note(&name, &passed);
        }
    }

    fn note_name(&self, installation: &Installation) -> Option<String> {
        let engine = self.engine()?.fingerprint();
        let guest = guest_digest(&installation.guest(self.platform()).ok()?).ok()?;
        Some(format!("rehearsal-{}", fingerprint(&(engine, guest))))
    }

    fn attest(&self, installation: &Installation, cache: &Cache, monitor: &Monitor) -> Result<()> {
        let request = Request {
            argument: REHEARSAL_ARGUMENT,
            platform: self.platform(),
            installation,
            tools: &Tools {
                toolbox: ToolboxChoice::Machine,
                only_libraries: true,
                ..Tools::default()
            },
            quota: Quota::default(),
            base_image: None,
            cache,
            monitor,
        };
        let mut output = Vec::new();
        let mut supervisor = Supervisor::new(Box::new(io::empty()), &mut output, DEADLINE, monitor);
        match self.start(&Contents::default(), request, &mut supervisor)? {
            Outcome::Ran(record) => self.judge(&record, &output),
            Outcome::ClientDamaged => Err(Error::internal("a rehearsal has no client")),
        }
    }

    fn judge(&self, record: &SandboxRecord, output: &[u8]) -> Result<()> {
        let name = self.name();
        if record.execution.ending == Ending::Interrupted {
            return Err(Error::interrupted());
        }
        let Ok(attestation) = serde_json::from_slice::<Attestation>(output) else {
            let stderr = record.execution.stderr.trim();
            return Err(Error::unavailable(
                format!("the guest did not run in the {name} sandbox: {stderr:?}"),
                "check that the guest is of this release, and for the sandbox's processor",
            ));
        };
        let Some(weakness) = attestation.weaknesses(&record.container).into_iter().next() else {
            return Ok(());
        };
        let weakness = of_guest_weakness(&weakness);
        Err(match self.engine() {
            Some(_) => Engine::cannot_confine(&weakness),
            None => Error::unavailable(
                format!("the {name} sandbox cannot confine the client: {weakness}"),
                "start a Docker engine",
            ),
        })
    }
}
