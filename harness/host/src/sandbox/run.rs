//! The seam: chooses a sandbox, gathers what goes into it, and runs one job there.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::docker::{self, Engine};
use super::record::{DOCKER, EMBEDDED, Ending, FileDigest, Record};
use super::rootfs::{self, Client, Rootfs};
use super::supervise::Supervisor;
use super::{Choice, Tools, embedded, toolbox};
use crate::cache::{Cache, Entry};
use crate::error::{Error, ErrorKind, Result};
use crate::pin::CachedClient;
use crate::progress::Monitor;
use crate::{digest, layout};

/// A sandbox that works on this machine. Parallel runs share one.
#[derive(Debug)]
pub struct Sandbox {
    /// Absent for the embedded sandbox.
    engine: Option<Engine>,
}

/// One run of the guest.
pub struct Job<'a> {
    pub client: &'a CachedClient,
    /// An executable that answers to `LAUNCH_ARGUMENT` and `GUEST_ARGUMENT`.
    pub guest: &'a Path,
    pub tools: &'a Tools,
    /// More read-only files under `/etc`: absolute path and text.
    pub files: &'a [(String, String)],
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

/// What a backend needs besides the root's content and the streams.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub argument: &'static str,
    pub tools: &'a Tools,
    pub base_image: Option<&'a str>,
    pub cache: &'a Cache,
    pub monitor: &'a Monitor,
}

impl Sandbox {
    /// Fails at once if the chosen sandbox is plainly not available.
    pub fn select(choice: Choice) -> Result<Self> {
        let engine = match choice {
            Choice::Docker => Some(Engine::find()?),
            Choice::Auto => Engine::find().ok(),
            Choice::Embedded => None,
        };
        if engine.is_none() {
            embedded::check_allowed()?;
        }
        Ok(Self { engine })
    }

    /// `docker` or `embedded`.
    pub fn name(&self) -> &'static str {
        if self.engine.is_some() {
            DOCKER
        } else {
            EMBEDDED
        }
    }

    /// Gives a record however the guest ended. An error means that it never started, or that its output
    /// could not be written.
    pub fn run(&self, job: Job<'_>) -> Result<Record> {
        let Job {
            client,
            guest,
            tools,
            files,
            base_image,
            input,
            output,
            deadline,
            cache,
            monitor,
        } = job;
        if base_image.is_some() && self.engine.is_none() {
            let remedy = "start a Docker engine and use --sandbox docker, or drop --image";
            return Err(Error::unavailable(
                "the embedded sandbox cannot build on a Docker image",
                remedy,
            ));
        }
        let request = Request {
            argument: layout::GUEST_ARGUMENT,
            tools,
            base_image,
            cache,
            monitor,
        };
        let pin = client.pin();
        let executable = Client {
            source: client.path(),
            path: format!("{}/{}", layout::CLIENT_DIR, pin.program()),
            digest: FileDigest {
                size: pin.executable.size,
                sha256: pin.executable.sha256.clone(),
            },
        };
        let mut supervisor = Supervisor::new(input, output, deadline, monitor);
        let attempt = |supervisor: &mut Supervisor| {
            let toolbox = toolbox::prepare(tools, &[guest, &executable.source], cache, monitor)?;
            let frame = rootfs::frame(tools.record_hooks, files)?;
            self.start(
                &Rootfs {
                    client: Some(executable.clone()),
                    guest,
                    toolbox,
                    frame,
                },
                request,
                supervisor,
            )
        };
        // Damage can also show as a nonsensical list of libraries, so any failure to start raises the question.
        match attempt(&mut supervisor) {
            Ok(Some(record)) => return Ok(record),
            Err(error) if supervisor.has_started() => return Err(error),
            Err(error) if error.kind() == ErrorKind::Interrupted || client.is_intact() => {
                return Err(error);
            }
            Ok(None) | Err(_) => client.repair(cache, monitor)?,
        }
        attempt(&mut supervisor)?.ok_or_else(|| {
            let cause = format!(
                "the cached copy of {} was damaged again as soon as it was rebuilt",
                pin.client
            );
            Error::unavailable(
                cause,
                "check the disk, or set TENTERHOOK_CACHE to a folder on another one",
            )
        })
    }

    /// Goes through the whole real set-up with no client, and has the guest print its version.
    pub fn rehearse(&self, guest: &Path, cache: &Cache, monitor: &Monitor) -> Result<()> {
        let tools = &Tools::default();
        let toolbox = toolbox::prepare(tools, &[guest], cache, monitor)?;
        let rootfs = Rootfs {
            client: None,
            guest,
            toolbox,
            frame: rootfs::frame(false, &[])?,
        };
        let request = Request {
            argument: "--version",
            tools,
            base_image: None,
            cache,
            monitor,
        };
        let mut output = io::sink();
        let mut supervisor = Supervisor::new(
            Box::new(io::empty()),
            &mut output,
            Duration::from_secs(30),
            monitor,
        );
        let record = self.start(&rootfs, request, &mut supervisor)?;
        let execution = record
            .ok_or_else(|| Error::internal("a rehearsal has no client to be damaged"))?
            .execution;
        match (execution.ending, execution.exit_code) {
            (_, Some(0)) => Ok(()),
            (Ending::Interrupted, _) => Err(Error::interrupted()),
            _ => Err(Error::unavailable(
                format!(
                    "tenterhook did not run in the {} sandbox: {:?}",
                    self.name(),
                    execution.stderr.trim()
                ),
                "try the other sandbox",
            )),
        }
    }

    /// `None` means that the cached client is damaged, and that nothing ran.
    fn start(
        &self,
        rootfs: &Rootfs,
        request: Request,
        supervisor: &mut Supervisor,
    ) -> Result<Option<Record>> {
        match &self.engine {
            Some(engine) => engine.run(rootfs, request, supervisor),
            None => embedded::run(rootfs, request, supervisor),
        }
    }

    /// The images that tenterhook has put on the engine.
    pub fn images(&self) -> Result<Vec<Entry>> {
        self.engine.as_ref().map_or(Ok(Vec::new()), Engine::images)
    }

    /// Removes those of them that no container is using.
    pub fn prune_images(&self) -> Result<Vec<Entry>> {
        self.engine
            .as_ref()
            .map_or(Ok(Vec::new()), Engine::prune_images)
    }
}

/// The size and digest of the guest, hashed once in a process.
pub fn guest_digest(guest: &Path) -> Result<FileDigest> {
    static KNOWN: Mutex<BTreeMap<PathBuf, FileDigest>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(digest) = known.get(guest) {
        return Ok(digest.clone());
    }
    let measured = File::open(guest).and_then(digest::sha256_stream);
    let (size, sha256) = measured.map_err(|error| Error::unreadable(guest, &error))?;
    Ok(known
        .entry(guest.into())
        .or_insert(FileDigest { size, sha256 })
        .clone())
}

pub(super) fn guest_changed() -> Error {
    Error::unavailable(
        "tenterhook's own executable changed while it was running",
        "run the command again",
    )
}

/// The entry point of the helper processes: the embedded sandbox's launcher, and a container's reaper.
pub fn launch() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os()
        .skip(2)
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    match arguments.as_slice() {
        [] => embedded::launch(),
        [host, container] => docker::reap(host, container),
        _ => ExitCode::from(2),
    }
}
