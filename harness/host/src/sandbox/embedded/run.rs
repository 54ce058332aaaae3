//! The host's side of the embedded sandbox: starts the launcher, relays the guest's streams, and
//! stops it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::{Pid, Signal};
use tenterhook_core::format::container::Container;
use tenterhook_core::format::sandbox::{FileDigest, Readback, SandboxRecord};

use super::kernel;
use super::protocol::{Cause, Reply, Setup, TryingTo};
use crate::error::{Error, Result};
use crate::progress::Monitor;
use crate::sandbox::backend::{Outcome, Request};
use crate::sandbox::guest_file::{guest_changed, guest_digests};
use crate::sandbox::options::LAUNCH_ARGUMENT;
use crate::sandbox::rootfs::Rootfs;
use crate::sandbox::supervise::{CHUNK_BYTES, Supervisor, TICK};

const SETUP_TIMEOUT: Duration = Duration::from_secs(120);
const STOP_TIMEOUT: Duration = Duration::from_secs(5);
const STOP_POLL_INTERVAL: Duration = Duration::from_millis(2);

/// Runs the guest in new namespaces, until it has gone.
pub fn run(rootfs: &Rootfs, request: Request, supervisor: &mut Supervisor) -> Result<Outcome> {
    let container = Container::embedded(kernel::counts_processes_by_namespace(), request.quota);
    let mut launcher = Launcher::start(
        &request.installation.executable,
        &Setup {
            parent: std::process::id(),
            client: rootfs.client.clone(),
            guest: rootfs.guest.into(),
            toolbox: rootfs.toolbox.root(),
            skeleton: rootfs.skeleton.clone(),
            argument: request.argument.into(),
            max_processes: container.pids,
            scratch_bytes: request.quota.scratch_bytes,
        },
    )?;
    let guest = guest_digests(rootfs.guest)?;
    let copies = match launcher.read_reply(request.monitor)? {
        Reply::Ready(copies) => copies,
        Reply::ClientDamaged => return Ok(Outcome::ClientDamaged),
        Reply::Failed(failure) => return Err(kernel::explain(failure)),
    };
    if copies.guest != guest.quick {
        return Err(guest_changed());
    }
    // Each copy has the quick digest of bytes that have these.
    let readback = Readback {
        client: match &rootfs.client {
            Some(client) => client.digest.clone(),
            None => FileDigest::of_nothing(),
        },
        guest: guest.stored,
    };
    let exit_code = launcher.relay(supervisor).map_err(Error::internal)?;
    Ok(Outcome::Ran(Box::new(SandboxRecord {
        execution: supervisor.finish(exit_code)?,
        container,
        image: rootfs.image(&readback.guest),
        readback,
    })))
}

/// The launcher's process. Dropping it ends the sandbox, and waits until all in it have gone.
struct Launcher {
    process: Child,
}

impl Launcher {
    fn start(executable: &Path, setup: &Setup) -> Result<Self> {
        let Ok(message) = setup.encode() else {
            return Err(Error::unavailable(
                "the path of tenterhook or of its cache is not UTF-8",
                "move it to a path that is",
            ));
        };
        let mut process = Command::new(executable)
            .arg(LAUNCH_ARGUMENT)
            .env_clear()
            // In a group of its own, so that Ctrl-C at the terminal reaches only the host.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .trying_to("start its launcher")
            // A refusal here is about the file's permissions.
            .map_err(|failure| kernel::explain(failure.caused_by(Cause::Other)))?;
        let stdin = process.stdin.as_mut().expect("stdin is piped");
        // A launcher that has died shows as a missing reply.
        let _ = stdin.write_all(&message);
        Ok(Self { process })
    }

    /// Reads byte by byte, so as to take nothing of the guest's output.
    fn read_reply(&mut self, monitor: &Monitor) -> Result<Reply> {
        let stdout = self.process.stdout.as_mut().expect("stdout is piped");
        let started = Instant::now();
        let mut line = Vec::new();
        while !line.ends_with(b"\n") && started.elapsed() < SETUP_TIMEOUT {
            monitor.check_not_interrupted()?;
            let readable = poll_readable(&[stdout.as_fd()]).map_err(Error::internal)?;
            if !readable[0] {
                continue;
            }
            let mut byte = [0];
            if stdout.read_exact(&mut byte).is_err() {
                break;
            }
            line.extend(byte);
        }
        serde_json::from_slice(&line).map_err(|_| {
            Error::unavailable(
                "the embedded sandbox's launcher ended or stalled before the guest started",
                "check that the machine has memory to spare, and run `tenterhook doctor`",
            )
        })
    }

    /// Passes the streams on until the sandbox is gone, and gives the guest's exit code.
    fn relay(&mut self, supervisor: &mut Supervisor) -> io::Result<Option<i64>> {
        let mut stdin = self.process.stdin.take().expect("stdin is piped");
        let stdout = self.process.stdout.take().expect("stdout is piped");
        let stderr = self.process.stderr.take().expect("stderr is piped");
        supervisor.start(move |bytes| stdin.write_all(bytes).is_ok());

        let mut pipes = vec![
            Pipe::new(Stream::Stdout, stdout),
            Pipe::new(Stream::Stderr, stderr),
        ];
        let mut buffer = vec![0; CHUNK_BYTES];
        let mut asked_to_stop_at = None;
        // The launcher holds both pipes, so they close only once it has reaped the guest.
        while !pipes.is_empty() {
            if asked_to_stop_at.is_none() && supervisor.must_stop() {
                self.ask_to_stop();
                asked_to_stop_at = Some(Instant::now());
            }
            if asked_to_stop_at.is_some_and(|asked| asked.elapsed() > STOP_TIMEOUT) {
                return Ok(None);
            }
            read_pipes(&mut pipes, &mut buffer, supervisor)?;
        }
        Ok(self.process.wait()?.code().map(i64::from))
    }

    fn ask_to_stop(&self) {
        let _ = rustix::process::kill_process(Pid::from_child(&self.process), Signal::TERM);
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        let started = Instant::now();
        while matches!(self.process.try_wait(), Ok(None)) {
            if started.elapsed() > STOP_TIMEOUT {
                let _ = self.process.kill();
            } else {
                self.ask_to_stop();
            }
            std::thread::sleep(STOP_POLL_INTERVAL);
        }
    }
}

enum Stream {
    Stdout,
    Stderr,
}

/// One of the guest's outputs.
struct Pipe {
    stream: Stream,
    file: File,
}

impl Pipe {
    fn new(stream: Stream, descriptor: impl Into<OwnedFd>) -> Self {
        Self {
            stream,
            file: File::from(descriptor.into()),
        }
    }
}

/// Passes on what arrives within one tick, and removes the pipes that have closed.
fn read_pipes(
    pipes: &mut Vec<Pipe>,
    buffer: &mut [u8],
    supervisor: &mut Supervisor,
) -> io::Result<()> {
    let descriptors: Vec<_> = pipes.iter().map(|pipe| pipe.file.as_fd()).collect();
    let readable = poll_readable(&descriptors)?;
    // Backwards, so that a removal does not move the pipes that are still to be read.
    for index in (0..pipes.len()).rev() {
        if !readable[index] {
            continue;
        }
        let count = pipes[index].file.read(buffer)?;
        if count == 0 {
            pipes.remove(index);
            continue;
        }
        match pipes[index].stream {
            Stream::Stdout => supervisor.stdout(&buffer[..count]),
            Stream::Stderr => supervisor.stderr(&buffer[..count]),
        }
    }
    Ok(())
}

/// Whether each pipe can be read without blocking, after waiting for at most one tick.
fn poll_readable(pipes: &[BorrowedFd]) -> io::Result<Vec<bool>> {
    let mut polled: Vec<_> = pipes
        .iter()
        .map(|pipe| PollFd::new(pipe, PollFlags::IN))
        .collect();
    let timeout = Timespec {
        tv_sec: 0,
        tv_nsec: TICK.subsec_nanos().into(),
    };
    match rustix::event::poll(&mut polled, Some(&timeout)) {
        Ok(_) | Err(Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    Ok(polled
        .iter()
        .map(|pipe| !pipe.revents().is_empty())
        .collect())
}
