//! Serves every stream while an op waits for something.
//!
//! The gate reads cause and effect from the order of the rows, so the order in which the streams
//! are served here must not change.

use std::collections::BTreeSet;
use std::io;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use tenterhook_core::client::{Client, RunSpec};
use tenterhook_core::format::journal::Entry;
use tenterhook_core::format::observation::Origin;

use super::children::{Children, Start};
use super::client_process::RunningClient;
use super::hooks::HookListener;
use super::journal::Journal;
use super::registry::Registry;
use super::server::Server;
use crate::observer::Observer;

/// Deadlines and `/proc` have no descriptor to wait on, so they are looked at this often.
const TICK: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 20_000_000,
};

pub struct EventLoop<'a> {
    pub journal: &'a mut Journal,
    pub children: Children,
    pub server: Server<'a>,
    pub client: Option<RunningClient>,
    /// None where the run is not observed.
    pub observer: Option<Observer<'a>>,
    pub hooks: HookListener<'a>,
    /// The files that the latest direct run wrote.
    pub written_directly: BTreeSet<String>,
    registry: Registry,
    /// The longest that one wait may take.
    limit: Duration,
}

impl<'a> EventLoop<'a> {
    pub fn new(
        client: &dyn Client,
        spec: &'a RunSpec<'a>,
        journal: &'a mut Journal,
    ) -> io::Result<Self> {
        Ok(Self {
            observer: start_observer(spec, journal)?,
            journal,
            server: Server::listen(spec, client.model_api())?,
            children: Children::new()?,
            hooks: HookListener::listen(spec)?,
            registry: Registry::listen()?,
            client: None,
            written_directly: BTreeSet::new(),
            limit: spec.op_limit(),
        })
    }

    /// Gives the child's PID.
    pub fn spawn(&mut self, start: Start<'_>) -> io::Result<u32> {
        self.children.spawn(start, self.observer.as_ref())
    }

    /// Writes the rows that wait for the end of the run.
    pub fn finish(self) -> io::Result<()> {
        for entry in self.observer.map(Observer::finish).unwrap_or_default() {
            self.journal.add(entry)?;
        }
        Ok(())
    }

    /// Serves until the condition holds with nothing left to read.
    pub fn wait_for(&mut self, awaited: &str, is_done: impl Fn(&Self) -> bool) -> io::Result<()> {
        let since = Instant::now();
        loop {
            // Asked first, so that all that was written before it held is read after.
            let was_done = is_done(self);
            let was_busy = self.serve()?;
            if was_done && !was_busy {
                return Ok(());
            }
            if since.elapsed() > self.limit {
                let seconds = self.limit.as_secs();
                let message = format!("the guest waited {seconds} s for {awaited}");
                return Err(io::Error::other(message));
            }
            if !was_busy && !is_done(self) {
                self.sleep_until_input()?;
            }
        }
    }

    /// Whether the client has answered all that it was sent.
    pub fn is_client_settled(&self) -> bool {
        self.client
            .as_ref()
            .is_some_and(|client| client.wire.is_settled())
    }

    /// Reads each stream once, and says whether anything had arrived.
    ///
    /// The client's frames come first, since they were written before whatever a hook or a request
    /// goes on to say.
    fn serve(&mut self) -> io::Result<bool> {
        self.children.reap();
        let mut was_busy = false;
        if let Some(client) = &mut self.client {
            was_busy |= client.read()?;
        }
        // A frame that tells of a hook's end has been read by now, so the hook's tree has ended.
        if let Some(observer) = &mut self.observer {
            for entry in observer.take_ended()? {
                if let Entry::Observation(observation) = &entry
                    && observation.origin == Origin::Direct
                {
                    self.written_directly = observation.activity.files_written.clone();
                }
                self.journal.add(entry)?;
            }
        }
        if let Some(client) = &mut self.client {
            client.take_lines(self.journal)?;
        }
        // Before the hooks, so that what a hook was refused comes before that hook's end.
        was_busy |= self.registry.serve(self.journal)?;
        let last_call = self.server.last_call();
        was_busy |= self
            .hooks
            .serve(last_call, self.observer.as_mut(), self.journal)?;
        let is_client_waiting = self.client.as_ref().is_some_and(RunningClient::is_at_work);
        self.hooks.watchdog.end_overdue_relays(is_client_waiting);
        let wire = self.client.as_ref().map(|client| &*client.wire);
        was_busy |= self
            .server
            .serve(wire, self.observer.as_ref(), self.journal)?;

        if !was_busy && let Some(client) = &mut self.client {
            client.answer_question(self.journal)?;
        }
        Ok(was_busy)
    }

    fn sleep_until_input(&self) -> io::Result<()> {
        let mut sources = vec![self.children.source()];
        sources.extend(self.client.iter().flat_map(RunningClient::sources));
        sources.extend(self.server.sources());
        sources.extend(self.hooks.sources());

        let mut watched: Vec<PollFd<'_>> = sources
            .iter()
            .map(|source| PollFd::new(source, PollFlags::IN))
            .collect();
        retry_on_intr(|| poll(&mut watched, Some(&TICK)))?;
        Ok(())
    }
}

/// Where the sandbox does not allow it, the journal says so and the run goes on.
fn start_observer<'a>(
    spec: &'a RunSpec<'a>,
    journal: &mut Journal,
) -> io::Result<Option<Observer<'a>>> {
    if !spec.is_to_be_observed() {
        return Ok(None);
    }
    match Observer::start(spec)? {
        Ok(observer) => Ok(Some(observer)),
        Err(hindrance) => {
            journal.add(Entry::Unobserved { hindrance })?;
            Ok(None)
        }
    }
}
