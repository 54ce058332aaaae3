//! The client while it runs: the I/O around its `Wire`. Each frame goes into the journal.

use std::io::{self, Write};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use serde_json::Value;
use tenterhook_core::client::{Framing, Wire};
use tenterhook_core::format::journal::{Direction, Entry};
use tenterhook_core::format::layout::KEPT_OUTPUT_BYTES;
use tenterhook_core::util::json;

use super::children::Streams;
use super::inbox::{Inbox, MAX_KEPT_MIB, too_long};
use super::journal::Journal;

/// A frame or a log line may repeat all of a hook's output, twice over.
const MAX_READ_MIB: usize = 256;
/// A longer frame is journalled with only the start of that output.
const MAX_WHOLE_FRAME_BYTES: usize = 8 << 20;

/// The guest's ends of a client's standard streams.
pub struct Sockets {
    /// None after the hangup.
    stdin: Option<UnixStream>,
    stdout: Inbox<UnixStream>,
    stderr: Inbox<UnixStream>,
}

impl Sockets {
    /// Also gives the client's ends. Socket pairs, unlike pipes, cannot be reopened through
    /// `/proc` by a hook that would forge frames.
    pub fn open(write_limit: Duration) -> io::Result<(Self, Streams)> {
        let (stdin, clients_stdin) = UnixStream::pair()?;
        let (stdout, clients_stdout) = UnixStream::pair()?;
        let (stderr, clients_stderr) = UnixStream::pair()?;
        stdin.set_write_timeout(Some(write_limit))?;
        let sockets = Self {
            stdin: Some(stdin),
            stdout: Inbox::with_limit(stdout, MAX_READ_MIB),
            stderr: Inbox::with_limit(stderr, MAX_READ_MIB),
        };
        let streams = Streams {
            stdin: OwnedFd::from(clients_stdin).into(),
            stdout: OwnedFd::from(clients_stdout).into(),
            stderr: OwnedFd::from(clients_stderr).into(),
        };
        Ok((sockets, streams))
    }
}

pub struct RunningClient {
    /// The process's name in the plan.
    pub name: String,
    pub pid: u32,
    pub wire: Box<dyn Wire>,
    sockets: Sockets,
    /// When its open question was first seen.
    asked_at: Option<Instant>,
}

impl RunningClient {
    pub fn new(name: &str, pid: u32, wire: Box<dyn Wire>, sockets: Sockets) -> Self {
        Self {
            name: name.into(),
            pid,
            wire,
            sockets,
            asked_at: None,
        }
    }

    pub fn sources(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        [&self.sockets.stdout, &self.sockets.stderr]
            .into_iter()
            .filter_map(Inbox::source)
    }

    /// Whether it has yet to answer, or to exit now that it was asked to.
    pub fn is_at_work(&self) -> bool {
        !self.wire.is_settled() || self.sockets.stdin.is_none()
    }

    pub fn send(&mut self, frame: &Value, journal: &mut Journal) -> io::Result<()> {
        let raw = frame.to_string();
        let framed = match self.wire.framing() {
            Framing::Lines => format!("{raw}\n"),
            Framing::ContentLength => format!("Content-Length: {}\r\n\r\n{raw}", raw.len()),
        };
        journal.add(self.frame_entry(Direction::ToClient, raw))?;
        match &mut self.sockets.stdin {
            Some(stdin) => stdin.write_all(framed.as_bytes()),
            None => Ok(()),
        }
    }

    /// Closes its stdin, which asks it to end.
    pub fn hang_up(&mut self, journal: &mut Journal) -> io::Result<()> {
        self.sockets.stdin = None;
        journal.add(Entry::Hangup {
            process: self.name.clone(),
        })
    }

    /// Says whether anything had arrived.
    pub fn read(&mut self) -> io::Result<bool> {
        let has_logged = self.sockets.stderr.fill()?;
        let has_spoken = self.sockets.stdout.fill()?;
        Ok(has_logged || has_spoken)
    }

    /// Journals what was read: its log lines, and then its frames.
    pub fn take_lines(&mut self, journal: &mut Journal) -> io::Result<()> {
        for mut raw in self.sockets.stderr.take_lines() {
            raw.truncate(raw.floor_char_boundary(KEPT_OUTPUT_BYTES));
            if self.wire.hear_log(&raw) {
                let process = self.name.clone();
                journal.add(Entry::Log { process, raw })?;
            }
        }
        let frames = match self.wire.framing() {
            Framing::Lines => self.sockets.stdout.take_lines(),
            Framing::ContentLength => self.sockets.stdout.take_bodies(),
        };
        for mut raw in frames {
            let mut frame = json::parse_frame(&raw);
            if self.wire.is_noise(&frame) {
                continue;
            }
            if raw.len() > MAX_WHOLE_FRAME_BYTES {
                self.wire.abridge(&mut frame);
                raw = frame.to_string();
            }
            if raw.len() > MAX_KEPT_MIB << 20 {
                return Err(too_long(MAX_KEPT_MIB));
            }
            self.wire.hear(&frame);
            journal.add(self.frame_entry(Direction::FromClient, raw))?;
        }
        Ok(())
    }

    /// Approves like a user, once the hooks have had their say.
    pub fn answer_question(&mut self, journal: &mut Journal) -> io::Result<()> {
        if self.sockets.stdin.is_none() {
            return Ok(());
        }
        let Some(question) = self.wire.question() else {
            self.asked_at = None;
            return Ok(());
        };
        let asked_at = *self.asked_at.get_or_insert_with(Instant::now);
        if let Some(delay) = question.delay {
            if asked_at.elapsed() < delay.patience {
                return Ok(());
            }
            journal.add_wait(delay.awaited, asked_at)?;
        }
        self.asked_at = None;
        self.wire.answered();
        self.send(&question.answer, journal)
    }

    fn frame_entry(&self, dir: Direction, raw: String) -> Entry {
        let process = self.name.clone();
        Entry::Frame { process, dir, raw }
    }
}
