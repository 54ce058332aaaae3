//! Holds each recorded hook to its time limit, where the client would wait for longer.

use std::collections::BTreeSet;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open, pidfd_send_signal};
use tenterhook_core::client::RunSpec;

/// A command that has hung once gets only this long the next time.
const SECOND_CHANCE: Duration = Duration::from_secs(3);

pub struct Watchdog<'a> {
    spec: &'a RunSpec<'a>,
    hung_commands: BTreeSet<String>,
    relays: Vec<Relay>,
}

/// It keeps the output of a hook that has exited open, and some clients wait for the end of that.
struct Relay {
    /// Unlike a PID, this cannot come to name another process.
    process: OwnedFd,
    command: String,
    hook_started: Instant,
}

impl<'a> Watchdog<'a> {
    pub fn new(spec: &'a RunSpec<'a>) -> Self {
        Self {
            spec,
            hung_commands: BTreeSet::new(),
            relays: Vec::new(),
        }
    }

    /// Says whether it has ended the recorder, and with it the hook.
    pub fn end_if_overdue(&mut self, command: &str, started: Instant, recorder_pid: i32) -> bool {
        if !self.is_overdue(command, started) {
            return false;
        }
        self.hung_commands.insert(command.into());
        Pid::from_raw(recorder_pid).is_some_and(|pid| kill_process(pid, Signal::KILL).is_ok())
    }

    pub fn watch_relay(&mut self, command: &str, hook_started: Instant, pid: u32) {
        if let Some(pid) = Pid::from_raw(pid as i32)
            && let Ok(process) = pidfd_open(pid, PidfdFlags::empty())
        {
            self.relays.push(Relay {
                process,
                command: command.into(),
                hook_started,
            });
        }
    }

    /// A relay does no harm unless the client waits for it.
    pub fn end_overdue_relays(&mut self, is_client_waiting: bool) {
        if !is_client_waiting {
            self.relays.clear();
        }
        for relay in std::mem::take(&mut self.relays) {
            if !self.is_overdue(&relay.command, relay.hook_started) {
                self.relays.push(relay);
            } else if pidfd_send_signal(&relay.process, Signal::KILL).is_ok() {
                self.hung_commands.insert(relay.command);
            }
        }
    }

    /// The client does not wait for an async hook, so that may run as long as it likes.
    fn is_overdue(&self, command: &str, started: Instant) -> bool {
        let mut limit = self.spec.hook_limit(command);
        if self.hung_commands.contains(command) {
            limit = limit.min(SECOND_CHANCE);
        }
        let mut hooks = self.spec.all_hooks();
        started.elapsed() > limit
            && !hooks.any(|hook| hook.is_async() && hook.could_be(command, None))
    }
}
