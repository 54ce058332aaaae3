//! The guest's end of the hook socket: markers and recorded runs become rows, and a hook that hangs is ended.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::Journal;
use super::hook_socket::{self, Message};
use super::process::Inbox;
use crate::journal::{Entry, HookEnd};

/// A command that has hung once gets only this long the next time.
const SECOND_CHANCE: Duration = Duration::from_secs(3);

pub struct Hooks {
    listener: UnixListener,
    links: Vec<(Inbox<UnixStream>, Option<Run>)>,
    runs: u32,
    limit: Duration,
    hung: BTreeSet<String>,
    /// The commands that the client does not wait for, which may run as long as they like.
    unlimited: Box<dyn Fn(&str) -> bool>,
}

struct Run {
    id: u32,
    pid: i32,
    command: String,
    since: Instant,
    cut_off: bool,
}

impl Hooks {
    pub fn listen(limit: Duration, unlimited: Box<dyn Fn(&str) -> bool>) -> io::Result<Self> {
        let listener = UnixListener::bind(hook_socket::PATH)?;
        listener.set_nonblocking(true)?;
        Ok(Self {
            listener,
            links: Vec::new(),
            runs: 0,
            limit,
            hung: BTreeSet::new(),
            unlimited,
        })
    }

    pub fn sources(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.links
            .iter()
            .map(|(inbox, _)| inbox.stream.as_fd())
            .chain([self.listener.as_fd()])
    }

    /// Returns whether anything had arrived.
    pub fn serve(&mut self, journal: &mut Journal) -> io::Result<bool> {
        self.links.extend(
            self.listener
                .incoming()
                .map_while(Result::ok)
                .map(|stream| (Inbox::new(stream), None)),
        );
        let (mut links, mut busy) = (std::mem::take(&mut self.links), false);
        for (inbox, run) in &mut links {
            busy |= inbox.fill()?;
            for message in inbox
                .lines()
                .iter()
                .filter_map(|line| serde_json::from_str(line).ok())
            {
                journal.add(self.entry(message, run))?;
                let _ = inbox.stream.write_all(b"\n");
            }
            if let Some(run) = run.take_if(|_| inbox.closed) {
                let duration_ms = run.since.elapsed().as_millis() as u64;
                journal.add(Entry::HookEnd(HookEnd {
                    run: run.id,
                    duration_ms,
                    partial: true,
                    cut_off: run.cut_off,
                    ..HookEnd::default()
                }))?;
            }
            run.iter_mut().for_each(|run| self.enforce_limit(run));
        }
        links.retain(|(inbox, _)| !inbox.closed);
        self.links = links;
        Ok(busy)
    }

    fn entry(&mut self, message: Message, run: &mut Option<Run>) -> Entry {
        match message {
            Message::Marker { build, raw } => Entry::Marker { build, raw },
            Message::Start {
                pid,
                command,
                root,
                raw,
            } => {
                self.runs += 1;

                *run = Some(Run {
                    id: self.runs,
                    pid,
                    command: command.clone(),
                    since: Instant::now(),
                    cut_off: false,
                });
                Entry::HookStart {
                    run: self.runs,
                    command,
                    root,
                    raw,
                }
            }
            Message::End(end) => Entry::HookEnd(HookEnd {
                run: run.take().map_or(0, |run| run.id),
                ..end
            }),
        }
    }

    fn enforce_limit(&mut self, run: &mut Run) {
        let limit = if self.hung.contains(&run.command) {
            SECOND_CHANCE.min(self.limit)
        } else {
            self.limit
        };
        if !run.cut_off && run.since.elapsed() > limit && !(self.unlimited)(&run.command) {
            run.cut_off =
                Pid::from_raw(run.pid).is_some_and(|pid| kill_process(pid, Signal::KILL).is_ok());
            self.hung.insert(run.command.clone());
        }
    }
}
