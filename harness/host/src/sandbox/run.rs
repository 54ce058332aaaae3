//! Chooses a sandbox, gathers what goes into it, and runs one job there.

use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use tenterhook_core::client::TextFile;
use tenterhook_core::format::container::{DOCKER, EMBEDDED};
use tenterhook_core::format::layout;
use tenterhook_core::format::sandbox::{Ending, SandboxRecord};

use super::backend::{Outcome, Request};
use super::docker::Engine;
use super::options::{Choice, Tools};
use super::rootfs::{ClientFile, Rootfs};
use super::supervise::Supervisor;
use super::{embedded, skeleton, toolbox};
use crate::cache::{Cache, Entry};
use crate::error::{Error, ErrorKind, Result};
use crate::pin::CachedClient;
use crate::progress::Monitor;

const REHEARSAL_DEADLINE: Duration = Duration::from_secs(30);

/// A sandbox that works on this machine. Parallel runs share one.
#[derive(Debug)]
pub enum Sandbox {
    Docker(Engine),
    Embedded,
}

/// One run of the guest.
pub struct Job<'a> {
    pub client: &'a CachedClient,
    /// An executable that answers to `LAUNCH_ARGUMENT` and `GUEST_ARGUMENT`.
    pub guest: &'a Path,
    pub tools: &'a Tools,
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
struct Contents<'a> {
    client: Option<ClientFile>,
    guest: &'a Path,
    etc_files: &'a [TextFile],
}

impl Sandbox {
    /// Fails at once if the chosen sandbox is plainly not available.
    pub fn select(choice: Choice) -> Result<Self> {
        match choice {
            Choice::Docker => Ok(Self::Docker(Engine::find()?)),
            Choice::Embedded => {
                embedded::check_allowed()?;
                Ok(Self::Embedded)
            }
            Choice::Auto => {
                Self::select(Choice::Docker).or_else(|_| Self::select(Choice::Embedded))
            }
        }
    }

    /// `docker` or `embedded`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Docker(_) => DOCKER,
            Self::Embedded => EMBEDDED,
        }
    }

    /// Runs the guest, and gives a record however it ended. An error means that it never started,
    /// or that its output could not be written.
    ///
    /// A cached client that turns out to be damaged is replaced, once.
    pub fn run(&self, job: Job<'_>) -> Result<SandboxRecord> {
        if job.base_image.is_some() && matches!(self, Self::Embedded) {
            return Err(Error::unavailable(
                "the embedded sandbox cannot build on a Docker image",
                "start a Docker engine and use --sandbox docker, or drop --image",
            ));
        }
        let contents = Contents {
            client: Some(ClientFile::of(job.client)),
            guest: job.guest,
            etc_files: job.files,
        };
        let request = Request {
            argument: layout::GUEST_ARGUMENT,
            tools: job.tools,
            base_image: job.base_image,
            cache: job.cache,
            monitor: job.monitor,
        };
        let mut supervisor = Supervisor::new(job.input, job.output, job.deadline, job.monitor);

        match self.start(&contents, request, &mut supervisor) {
            Ok(Outcome::Ran(record)) => return Ok(*record),
            Ok(Outcome::ClientDamaged) => {}
            Err(error) => {
                // Damage can also show as a nonsensical list of libraries, so any failure to start
                // is a reason to check the client.
                let failed_to_start =
                    !supervisor.has_started() && error.kind() != ErrorKind::Interrupted;
                if !failed_to_start || job.client.is_intact() {
                    return Err(error);
                }
            }
        }
        job.client.repair(job.cache, job.monitor)?;
        match self.start(&contents, request, &mut supervisor)? {
            Outcome::Ran(record) => Ok(*record),
            Outcome::ClientDamaged => Err(damaged_again(job.client)),
        }
    }

    /// Goes through the whole real set-up with no client, and has the guest print its version.
    pub fn rehearse(&self, guest: &Path, cache: &Cache, monitor: &Monitor) -> Result<()> {
        let contents = Contents {
            client: None,
            guest,
            etc_files: &[],
        };
        let request = Request {
            argument: "--version",
            tools: &Tools::default(),
            base_image: None,
            cache,
            monitor,
        };
        let input = Box::new(io::empty());
        let mut output = io::sink();
        let mut supervisor = Supervisor::new(input, &mut output, REHEARSAL_DEADLINE, monitor);
        let Outcome::Ran(record) = self.start(&contents, request, &mut supervisor)? else {
            return Err(Error::internal("a rehearsal has no client to be damaged"));
        };

        let execution = record.execution;
        if execution.exit_code == Some(0) {
            return Ok(());
        }
        if execution.ending == Ending::Interrupted {
            return Err(Error::interrupted());
        }
        let name = self.name();
        let stderr = execution.stderr.trim();
        Err(Error::unavailable(
            format!("tenterhook did not run in the {name} sandbox: {stderr:?}"),
            "try the other sandbox",
        ))
    }

    /// Puts the root together, and runs the guest in it.
    fn start(
        &self,
        contents: &Contents,
        request: Request,
        supervisor: &mut Supervisor,
    ) -> Result<Outcome> {
        let mut executables = vec![contents.guest];
        if let Some(client) = &contents.client {
            executables.push(&client.source);
        }
        let rootfs = Rootfs {
            client: contents.client.clone(),
            guest: contents.guest,
            toolbox: toolbox::prepare(request.tools, &executables, request.cache, request.monitor)?,
            skeleton: skeleton::build(request.tools, contents.etc_files)?,
        };
        match self {
            Self::Docker(engine) => engine.run(&rootfs, request, supervisor),
            Self::Embedded => embedded::run(&rootfs, request, supervisor),
        }
    }

    /// The images that tenterhook has put on the engine.
    pub fn images(&self) -> Result<Vec<Entry>> {
        match self {
            Self::Docker(engine) => engine.images(),
            Self::Embedded => Ok(Vec::new()),
        }
    }

    /// Removes those of them that no container is using, and returns what was removed.
    pub fn prune_images(&self) -> Result<Vec<Entry>> {
        match self {
            Self::Docker(engine) => engine.prune_images(),
            Self::Embedded => Ok(Vec::new()),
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
