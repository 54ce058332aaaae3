//! Starts processes and collects their exit codes. As PID 1, the guest must also reap every orphan
//! in the sandbox, so all reaping is done here.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{WaitOptions, wait};
use signal_hook::consts::SIGCHLD;
use tenterhook_core::format::layout::GUEST;
use tenterhook_core::format::observation::Origin;

use crate::observer::Observer;

/// How `sh -c` and `bash -c` look in `/proc/PID/cmdline`.
const SHELL_COMMAND: &[u8] = b"sh\0-c\0";

pub struct Children {
    /// Gets a byte for each SIGCHLD.
    signals: UnixStream,
    /// By PID: each child's exit, once it has come.
    started: HashMap<u32, Option<Exit>>,
}

#[derive(Clone, Copy)]
pub struct Exit {
    /// None when a signal ended it.
    pub code: Option<i32>,
    pub signal: Option<i32>,
}

/// A process to start.
pub struct Start<'a> {
    pub argv: &'a [String],
    pub cwd: &'a str,
    /// Its whole environment.
    pub environment: &'a BTreeMap<String, String>,
    pub streams: Streams,
    /// Whose tree it is, unless it is the client.
    pub origin: Origin,
}

pub struct Streams {
    pub stdin: Stdio,
    pub stdout: Stdio,
    pub stderr: Stdio,
}

impl Children {
    pub fn new() -> io::Result<Self> {
        let (signals, handlers_end) = UnixStream::pair()?;
        signals.set_nonblocking(true)?;
        signal_hook::low_level::pipe::register(SIGCHLD, handlers_end)?;
        Ok(Self {
            signals,
            started: HashMap::new(),
        })
    }

    /// What to wait on for a child to end.
    pub fn source(&self) -> BorrowedFd<'_> {
        self.signals.as_fd()
    }

    /// Gives the child's PID.
    pub fn spawn(&mut self, start: Start<'_>, observer: Option<&Observer<'_>>) -> io::Result<u32> {
        let Start { argv, streams, .. } = start;
        let program = &argv[0];
        let mut command = Command::new(program);
        command
            .args(&argv[1..])
            .current_dir(start.cwd)
            .env_clear()
            .envs(start.environment)
            // With a group of its own, a hook's `kill 0` stays out of the guest's.
            .process_group(0)
            .stdin(streams.stdin)
            .stdout(streams.stdout)
            .stderr(streams.stderr);
        let started = match observer {
            Some(observer) => observer.spawn(command, argv, start.origin),
            None => command.spawn(),
        };
        let child = started
            .map_err(|error| io::Error::other(format!("cannot start {program}: {error}")))?;
        self.started.insert(child.id(), None);
        Ok(child.id())
    }

    pub fn reap(&mut self) {
        // The bytes only serve to end a wait. The read stops with an error when none is left.
        let _ = self.signals.read_to_end(&mut Vec::new());
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
            let pid = pid.as_raw_nonzero().get() as u32;
            if let Some(exit) = self.started.get_mut(&pid) {
                *exit = Some(Exit {
                    code: status.exit_status(),
                    signal: status.terminating_signal(),
                });
            }
        }
    }

    pub fn exit_of(&self, pid: u32) -> Option<Exit> {
        *self.started.get(&pid)?
    }

    pub fn has_ended(&self, pid: u32) -> bool {
        self.exit_of(pid).is_some()
    }
}

/// The PIDs of the recorders that are alive, including any that has yet to report its hook.
pub fn live_recorders() -> BTreeSet<u32> {
    let mut recorders = BTreeSet::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        if let Ok(pid) = entry.file_name().to_string_lossy().parse()
            && is_recorder(&entry.path())
        {
            recorders.insert(pid);
        }
    }
    recorders
}

/// `process` is its folder in `/proc`.
fn is_recorder(process: &Path) -> bool {
    let executable = fs::read_link(process.join("exe")).unwrap_or_default();
    if executable.as_os_str() != GUEST {
        return false;
    }
    let command_line = fs::read(process.join("cmdline")).unwrap_or_default();
    command_line
        .windows(SHELL_COMMAND.len())
        .any(|part| part == SHELL_COMMAND)
}
