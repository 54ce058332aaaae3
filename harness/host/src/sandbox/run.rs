//! Gathers what goes into a sandbox, and runs one job there.

use std::io::{Read, Write};
use std::time::Duration;

use tenterhook_core::client::TextFile;
use tenterhook_core::format::container::{DOCKER, EMBEDDED, Quota};
use tenterhook_core::format::layout;
use tenterhook_core::format::sandbox::{SandboxRecord, ToolboxKind};

use super::backend::{Outcome, Request};
use super::docker::Engine;
use super::options::Tools;
use super::rootfs::{ClientFile, Rootfs};
use super::skeleton::Piece;
use super::supervise::Supervisor;
use super::toolbox::{Arrangement, Toolboxes};
use super::{embedded, skeleton};
use crate::cache::{Cache, Entry};
use crate::error::{Error, ErrorKind, Result};
use crate::installation::Installation;
use crate::pin::CachedClient;
use crate::platform::Platform;
use crate::progress::Monitor;

/// Debian's pip does not start unless this holds a certificate. With no network, any one will do.
const CERTIFICATE_BUNDLE: &str = "/etc/ssl/certs/ca-certificates.crt";
const ONE_CERTIFICATE: &str = "/usr/share/ca-certificates/mozilla/ISRG_Root_X1.crt";

/// A sandbox that works on this machine. Parallel runs share one.
pub struct Sandbox {
    backend: Backend,
    toolboxes: Toolboxes,
}

enum Backend {
    Docker(Box<Engine>),
    Embedded(Platform),
}

/// One run of the guest.
pub struct Job<'a> {
    pub client: &'a CachedClient,
    pub installation: &'a Installation,
    pub tools: &'a Tools,
    pub quota: Quota,
    /// More read-only files under `/etc`: absolute path and text.
    pub files: &'a [TextFile],
    /// A local Docker image to build on.
    pub base_image: Option<&'a str>,
    /// The guest's stdin.
    pub input: Box<dyn Read + Send>,
    /// The guest's stdout, as it arrives. A write error stops the sandbox and is returned.
    pub output: &'a mut (dyn Write + Send),
    /// Counted from the guest's start.
    pub deadline: Duration,
    pub cache: &'a Cache,
    pub monitor: &'a Monitor,
}

/// What a job puts in the root, besides the tools.
#[derive(Default)]
pub(super) struct Contents<'a> {
    client: Option<ClientFile>,
    etc_files: &'a [TextFile],
}

impl Sandbox {
    /// Fails at once if no engine answers.
    pub fn docker(monitor: &Monitor) -> Result<Self> {
        let engine = Engine::find(monitor)?.ok_or_else(Engine::none_found)?;
        Ok(Self::on(engine))
    }

    pub(super) fn on(engine: Engine) -> Self {
        Self {
            backend: Backend::Docker(Box::new(engine)),
            toolboxes: Toolboxes::default(),
        }
    }

    /// Fails at once if this machine plainly rules it out.
    pub fn embedded() -> Result<Self> {
        embedded::check_allowed()?;
        Ok(Self {
            backend: Backend::Embedded(Platform::native()?),
            toolboxes: Toolboxes::default(),
        })
    }

    pub(super) fn engine(&self) -> Option<&Engine> {
        match &self.backend {
            Backend::Docker(engine) => Some(engine),
            Backend::Embedded(_) => None,
        }
    }

    /// `docker` or `embedded`.
    pub fn name(&self) -> &'static str {
        match &self.backend {
            Backend::Docker(_) => DOCKER,
            Backend::Embedded(_) => EMBEDDED,
        }
    }

    pub fn platform(&self) -> Platform {
        match &self.backend {
            Backend::Docker(engine) => engine.platform(),
            Backend::Embedded(platform) => *platform,
        }
    }

    /// Runs the guest, and gives a record however it ended. An error means that it never started,
    /// or that its output could not be written.
    ///
    /// A cached client that turns out to be damaged is replaced, once.
    pub fn run(&self, job: Job<'_>) -> Result<SandboxRecord> {
        if job.base_image.is_some() && matches!(self.backend, Backend::Embedded(_)) {
            return Err(Error::unavailable(
                "the embedded sandbox cannot build on a Docker image",
                "start a Docker engine and use --sandbox docker, or drop --image",
            ));
        }
        let request = Request {
            argument: layout::GUEST_ARGUMENT,
            platform: self.platform(),
            installation: job.installation,
            tools: job.tools,
            quota: job.quota,
            base_image: job.base_image,
            cache: job.cache,
            monitor: job.monitor,
        };
        let mut supervisor = Supervisor::new(job.input, job.output, job.deadline, job.monitor);

        let start = |supervisor: &mut Supervisor| {
            let Some(client) = ClientFile::of(job.client) else {
                return Ok(Outcome::ClientDamaged);
            };
            let contents = Contents {
                client: Some(client),
                etc_files: job.files,
            };
            self.start(&contents, request, supervisor)
        };
        match start(&mut supervisor) {
            Ok(Outcome::Ran(record)) => return Ok(*record),
            Ok(Outcome::ClientDamaged) => {}
            Err(error) => {
                // Damage can also show as a nonsensical list of libraries, so any failure to start
                // is a reason to check the client.
                let failed_to_start =
                    !supervisor.has_started() && error.kind() != ErrorKind::Interrupted;
                if failed_to_start {
                    self.note_rehearsal(false, job.installation, job.cache);
                }
                if !failed_to_start || job.client.is_intact() {
                    return Err(error);
                }
            }
        }
        job.client.repair(job.cache, job.monitor)?;
        match start(&mut supervisor)? {
            Outcome::Ran(record) => Ok(*record),
            Outcome::ClientDamaged => Err(damaged_again(job.client)),
        }
    }

    /// Puts the root together, and runs the guest in it.
    pub(super) fn start(
        &self,
        contents: &Contents,
        request: Request,
        supervisor: &mut Supervisor,
    ) -> Result<Outcome> {
        let guest = request.installation.guest(request.platform)?;
        let mut executables = vec![guest.as_path()];
        if let Some(client) = &contents.client {
            executables.push(&client.source);
        }
        let arrangement = match self.backend {
            Backend::Docker(_) => Arrangement::Flat,
            Backend::Embedded(_) => Arrangement::Tree,
        };
        let mut rootfs = Rootfs {
            client: contents.client.clone(),
            guest: &guest,
            toolbox: self.toolboxes.prepare(request, &executables, arrangement)?,
            skeleton: skeleton::build(request.tools, contents.etc_files)?,
        };
        if rootfs.toolbox.origin().kind == ToolboxKind::Pinned {
            let bundle = Piece::link(ONE_CERTIFICATE);
            rootfs.skeleton.insert(CERTIFICATE_BUNDLE.into(), bundle);
        }
        match &self.backend {
            Backend::Docker(engine) => engine.run(&rootfs, request, supervisor),
            Backend::Embedded(_) => embedded::run(&rootfs, request, supervisor),
        }
    }

    /// The images that tenterhook has put on the engine.
    pub fn images(&self) -> Result<Vec<Entry>> {
        match &self.backend {
            Backend::Docker(engine) => engine.images(),
            Backend::Embedded(_) => Ok(Vec::new()),
        }
    }

    /// Removes those of them that no container is using, and returns what was removed.
    pub fn prune_images(&self) -> Result<Vec<Entry>> {
        match &self.backend {
            Backend::Docker(engine) => engine.prune_images(),
            Backend::Embedded(_) => Ok(Vec::new()),
        }
    }
}

fn damaged_again(client: &CachedClient) -> Error {
    let name = &client.pin().client;
    Error::unavailable(
        format!("the cached copy of {name} was damaged again as soon as it was rebuilt"),
        "check the disk, or set TENTERHOOK_CACHE to a folder on another one",
    )
}
