//! The embedded sandbox, seen from outside: starts the launcher, relays the guest's streams, and stops it.
//!
//! The launcher reads an [`Order`] from stdin and answers with one line, a [`Reply`], on stdout.
//! After that both streams belong to the guest.

mod launcher;
mod mounts;

use std::fs;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub use launcher::launch;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};

use super::LAUNCH_ARGUMENT;
use super::record::{Container, Readback, Record};
use super::rootfs::{Client, Frame, Rootfs};
use super::run::{Request, guest_changed, guest_digest};
use super::supervise::{Supervisor, TICK};
use crate::error::{Error, Result};
use crate::progress::Monitor;

/// How long the launcher may take to set up, and to stop.
const SET_UP_LIMIT: Duration = Duration::from_secs(120);
const STOP_LIMIT: Duration = Duration::from_secs(5);
const APPARMOR: &str = "kernel/apparmor_restrict_unprivileged_userns";

/// What to set up, and where its parts are on the machine.
#[derive(Serialize, Deserialize)]
struct Order {
    parent: u32,
    client: Option<Client>,
    guest: PathBuf,
    /// The folder that holds the toolbox's `usr`.
    toolbox: PathBuf,
    frame: Frame,
    argument: String,
    pids: Option<u64>,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    /// The guest is about to start.
    Ready(Readback),
    /// The client is not what its pin says, so nothing starts.
    Damaged,
    Failed(Failure),
}

#[derive(Debug, Serialize, Deserialize)]
struct Failure {
    step: String,
    error: String,
    /// The kernel refused something that a user namespace normally allows.
    refused: bool,
}

/// Names the step at which the set-up failed.
trait Step<T> {
    fn step(self, step: &str) -> Result<T, Failure>;
}

impl<T, E: Into<io::Error>> Step<T> for Result<T, E> {
    fn step(self, step: &str) -> Result<T, Failure> {
        self.map_err(|error| {
            let error = error.into();
            let refused = error.kind() == io::ErrorKind::PermissionDenied;
            Failure {
                step: step.into(),
                error: error.to_string(),
                refused,
            }
        })
    }
}

fn setting(name: &str) -> Option<u64> {
    fs::read_to_string(format!("/proc/sys/{name}"))
        .ok()?
        .trim()
        .parse()
        .ok()
}

/// Refuses a machine whose settings rule user namespaces out. Only the real set-up can show that they work.
pub fn check_allowed() -> Result<()> {
    for (name, value) in [
        ("user/max_user_namespaces", 15000),
        ("kernel/unprivileged_userns_clone", 1),
    ] {
        if setting(name) == Some(0) {
            let name = name.replace('/', ".");
            return Err(Error::unavailable(
                format!("user namespaces are turned off on this machine: {name} is 0"),
                format!("run `sudo sysctl {name}={value}`, or start a Docker engine"),
            ));
        }
    }
    let label = fs::read_to_string("/proc/self/attr/current").unwrap_or_default();
    // A program with a profile of its own may have been granted them.
    if setting(APPARMOR) == Some(1) && label.trim() == "unconfined" {
        Err(apparmor())
    } else {
        Ok(())
    }
}

fn apparmor() -> Error {
    Error::unavailable(
        "AppArmor blocks the user namespaces that the embedded sandbox needs",
        format!(
            "run `sudo sysctl {}=0`, or start a Docker engine",
            APPARMOR.replace('/', ".")
        ),
    )
}

fn explain(
    Failure {
        step,
        error,
        refused,
    }: Failure,
) -> Error {
    match refused {
        true if setting(APPARMOR) == Some(1) => apparmor(),
        true => Error::unavailable(
            format!(
                "user namespaces are blocked here, so the embedded sandbox cannot {step}: {error}"
            ),
            "use a Docker engine, or allow unprivileged user namespaces (a container's default profile forbids them)",
        ),
        false => Error::unavailable(
            format!("the embedded sandbox cannot {step}: {error}"),
            "correct that, or use a Docker engine with --sandbox docker",
        ),
    }
}

/// Before Linux 5.14 the process limit counts all of a user's processes, inside the sandbox or not.
fn counts_processes(release: &str) -> bool {
    let mut numbers = release
        .split(|character: char| !character.is_ascii_digit())
        .map(|part| part.parse().ok());
    (numbers.next().flatten(), numbers.next().flatten()) >= (Some(5u32), Some(14u32))
}

pub fn run(
    rootfs: &Rootfs,
    request: Request,
    supervisor: &mut Supervisor,
) -> Result<Option<Record>> {
    let container = Container::embedded(counts_processes(
        &rustix::system::uname().release().to_string_lossy(),
    ));
    let order = Order {
        parent: std::process::id(),
        client: rootfs.client.clone(),
        guest: rootfs.guest.into(),
        toolbox: rootfs.toolbox.root(),
        frame: rootfs.frame.clone(),
        argument: request.argument.into(),
        pids: container.pids,
    };
    let mut launcher = Launcher::start(&order)?;
    let guest = guest_digest(rootfs.guest)?;
    let readback = match launcher.reply(request.monitor)? {
        Reply::Ready(readback) if readback.guest == guest => readback,
        Reply::Ready(_) => return Err(guest_changed()),
        Reply::Damaged => return Ok(None),
        Reply::Failed(failure) => return Err(explain(failure)),
    };
    let exit_code = launcher.relay(supervisor).map_err(Error::internal)?;
    Ok(Some(Record {
        execution: supervisor.finish(exit_code)?,
        container,
        image: rootfs.image(&guest),
        readback,
    }))
}

/// The launcher's process. Dropping it ends the sandbox, and waits until every process in it has gone.
struct Launcher(Child);

impl Launcher {
    fn start(order: &Order) -> Result<Self> {
        let message = serde_json::to_vec(order).map_err(|_| {
            Error::unavailable(
                "the path of tenterhook or of its cache is not UTF-8",
                "move it to a path that is",
            )
        })?;
        let mut command = Command::new(&order.guest);
        // In a group of its own, so that Ctrl-C at the terminal reaches only tenterhook.
        command.arg(LAUNCH_ARGUMENT).env_clear().process_group(0);
        let child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        let mut launcher = Self(
            child
                .step("start its launcher")
                .map_err(|failure| explain(failure.not_refused()))?,
        );
        if let Some(stdin) = &mut launcher.0.stdin {
            // A launcher that has died shows as a missing reply.
            let _ =
                stdin.write_all(&[&(message.len() as u64).to_le_bytes()[..], &message].concat());
        }
        Ok(launcher)
    }

    /// Reads byte by byte, so as to take nothing of the guest's.
    fn reply(&mut self, monitor: &Monitor) -> Result<Reply> {
        let stdout = self.0.stdout.as_mut().expect("stdout is piped");
        let (mut line, mut byte, started) = (Vec::new(), [0], Instant::now());
        while byte != *b"\n" && started.elapsed() < SET_UP_LIMIT {
            if monitor.interrupted() {
                return Err(Error::interrupted());
            }
            if readable(&[&*stdout]).map_err(Error::internal)?[0] {
                if stdout.read_exact(&mut byte).is_err() {
                    break;
                }
                line.extend(byte);
            }
        }
        serde_json::from_slice(&line).map_err(|_| {
            let cause = "the embedded sandbox's launcher ended or stalled before the guest started";
            Error::unavailable(
                cause,
                "check that the machine has memory to spare, and run `tenterhook doctor`",
            )
        })
    }

    /// Passes the streams on until the sandbox is gone, and gives the guest's exit code.
    fn relay(&mut self, supervisor: &mut Supervisor) -> io::Result<Option<i64>> {
        let mut stdin = self.0.stdin.take().expect("stdin is piped");
        supervisor.start(move |bytes| stdin.write_all(bytes).is_ok());
        let pipe = |descriptor: std::os::fd::OwnedFd| fs::File::from(descriptor);
        let stdout = pipe(self.0.stdout.take().expect("stdout is piped").into());
        let stderr = pipe(self.0.stderr.take().expect("stderr is piped").into());
        let mut open = vec![(stdout, true), (stderr, false)];
        let (mut buffer, mut stopping) = (vec![0; 64 << 10], None::<Instant>);
        // The launcher holds both pipes, so they close only once it has reaped the guest.
        while !open.is_empty() {
            if stopping.is_none() && supervisor.must_stop() {
                self.ask_to_stop();
                stopping = Some(Instant::now());
            }
            if stopping.is_some_and(|since| since.elapsed() > STOP_LIMIT) {
                return Ok(None);
            }
            let ready = readable(&open.iter().map(|(pipe, _)| pipe).collect::<Vec<_>>())?;
            for at in (0..open.len()).rev().filter(|at| ready[*at]) {
                match (open[at].0.read(&mut buffer)?, open[at].1) {
                    (0, _) => drop(open.remove(at)),
                    (count, true) => supervisor.stdout(&buffer[..count]),
                    (count, false) => supervisor.stderr(&buffer[..count]),
                }
            }
        }
        Ok(self.0.wait()?.code().map(i64::from))
    }

    fn ask_to_stop(&self) {
        let _ = rustix::process::kill_process(Pid::from_child(&self.0), Signal::TERM);
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        let started = Instant::now();
        while matches!(self.0.try_wait(), Ok(None)) {
            if started.elapsed() > STOP_LIMIT {
                let _ = self.0.kill();
            } else {
                self.ask_to_stop();
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

impl Failure {
    /// For a step at which a refusal is about a file's permissions, not about namespaces.
    fn not_refused(self) -> Self {
        Self {
            refused: false,
            ..self
        }
    }
}

/// Which pipes can be read without blocking, after waiting for at most one tick.
fn readable(pipes: &[&impl AsFd]) -> io::Result<Vec<bool>> {
    let mut polled: Vec<_> = pipes
        .iter()
        .map(|pipe| PollFd::new(*pipe, PollFlags::IN))
        .collect();
    match rustix::event::poll(
        &mut polled,
        Some(&Timespec {
            tv_sec: 0,
            tv_nsec: TICK.subsec_nanos().into(),
        }),
    ) {
        Ok(_) | Err(rustix::io::Errno::INTR) => Ok(polled
            .iter()
            .map(|pipe| !pipe.revents().is_empty())
            .collect()),
        Err(error) => Err(error.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn processes_are_counted_by_namespace_from_linux_5_14() {
        for (release, counts) in [
            ("5.14.0-70.el9", true),
            ("6.1-rc1", true),
            ("5.4.0-200", false),
            ("", false),
        ] {
            assert_eq!(counts_processes(release), counts, "{release}");
        }
    }

    #[test]
    fn a_refusal_by_the_kernel_is_blamed_on_user_namespaces() {
        let failure = Err::<(), _>(rustix::io::Errno::PERM)
            .step("mount /proc")
            .unwrap_err();
        let error = explain(failure);
        assert_eq!(error.kind(), crate::ErrorKind::Unavailable);
        assert!(error.to_string().contains("user namespaces") && error.remedy().contains("Docker"));
    }
}
