//! Passes a hook's output on to the client as it comes, and keeps a copy.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command, Stdio};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use tenterhook_core::format::layout::KEPT_OUTPUT_BYTES;

/// No pipe holds more, so one read empties it.
const BUFFER_BYTES: usize = 1 << 20;
/// The round that sees the exit, one to empty each pipe, and one to see its end.
const ROUNDS_AFTER_EXIT: usize = 3;

pub struct KeptOutput {
    pub stdout: String,
    pub stderr: String,
    /// There was more than this, or there may yet be.
    pub is_partial: bool,
    /// The PIDs of the processes that go on to pass on what there may yet be.
    pub relays: Vec<u32>,
}

/// Returns when the child has exited, even if a process that it left behind holds its pipes.
pub fn relay_output(child: &mut Child) -> io::Result<KeptOutput> {
    let exit = pidfd_open(Pid::from_child(child), PidfdFlags::empty())?;
    let mut relays = [
        Relay::new(child.stdout.take(), io::stdout())?,
        Relay::new(child.stderr.take(), io::stderr())?,
    ];
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut rounds_after_exit = 0;
    while rounds_after_exit < ROUNDS_AFTER_EXIT {
        let ready = wait_until_ready(&exit, &relays)?;
        if ready.has_exited {
            rounds_after_exit += 1;
        }
        let open_relays = relays.iter_mut().filter(|relay| relay.source.is_some());
        for (relay, has_input) in open_relays.zip(ready.sources) {
            if has_input {
                relay.pass_on(&mut buffer)?;
            }
        }
    }

    let is_partial = relays.iter().any(Relay::is_partial);
    let [stdout, stderr] = relays.each_ref().map(Relay::kept_text);
    Ok(KeptOutput {
        stdout,
        stderr,
        is_partial,
        relays: relays.into_iter().filter_map(Relay::hand_over).collect(),
    })
}

struct Ready {
    has_exited: bool,
    /// For each source that is still open, whether it can be read.
    sources: Vec<bool>,
}

fn wait_until_ready(exit: &OwnedFd, relays: &[Relay]) -> io::Result<Ready> {
    let mut watched = vec![PollFd::new(exit, PollFlags::IN)];
    for source in relays.iter().filter_map(|relay| relay.source.as_ref()) {
        watched.push(PollFd::new(source, PollFlags::IN));
    }
    retry_on_intr(|| poll(&mut watched, None))?;
    Ok(Ready {
        has_exited: is_ready(&watched[0]),
        sources: watched[1..].iter().map(is_ready).collect(),
    })
}

fn is_ready(watched: &PollFd<'_>) -> bool {
    !watched.revents().is_empty()
}

/// One of the hook's two outputs.
struct Relay {
    /// None once either end has closed.
    source: Option<File>,
    sink: File,
    kept: Vec<u8>,
}

impl Relay {
    fn new(source: Option<impl Into<OwnedFd>>, sink: impl AsFd) -> io::Result<Self> {
        Ok(Self {
            source: source.map(|pipe| File::from(pipe.into())),
            sink: sink.as_fd().try_clone_to_owned()?.into(),
            kept: Vec::new(),
        })
    }

    fn pass_on(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        let Some(source) = &mut self.source else {
            return Ok(());
        };
        let count = source.read(buffer)?;
        let room = KEPT_OUTPUT_BYTES - self.kept.len();
        self.kept.extend(&buffer[..count.min(room)]);
        if count == 0 || self.sink.write_all(&buffer[..count]).is_err() {
            self.source = None;
        }
        Ok(())
    }

    fn is_partial(&self) -> bool {
        self.source.is_some() || self.kept.len() == KEPT_OUTPUT_BYTES
    }

    fn kept_text(&self) -> String {
        String::from_utf8_lossy(&self.kept).into_owned()
    }

    /// A process that the hook left behind keeps its way to the client. Gives the PID of that way.
    fn hand_over(self) -> Option<u32> {
        let mut cat = Command::new("/bin/cat");
        cat.stdin(self.source?)
            .stdout(self.sink)
            .stderr(Stdio::null());
        Some(cat.spawn().ok()?.id())
    }
}
