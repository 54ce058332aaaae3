//! What both sandboxes do with a running guest: bound its time and output, and say how it ended.
//!
//! A sandbox calls [`Supervisor::start`] when the guest starts, passes on all that the guest
//! writes, kills it once [`Supervisor::must_stop`] says so, and ends with [`Supervisor::finish`].

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tenterhook_core::format::chunks::chunk;
use tenterhook_core::format::sandbox::{Ending, Execution};

use crate::error::{Error, Result};
use crate::progress::Monitor;

/// How often a waiting sandbox looks at the clock and for an interrupt.
pub const TICK: Duration = Duration::from_millis(25);
/// How much of a stream is passed on at a time.
pub const CHUNK_BYTES: usize = 64 << 10;
const MAX_STDOUT_BYTES: u64 = 1 << 30;
const MAX_STDERR_BYTES: usize = 64 << 10;

/// What the loader or the launcher prints when the guest's own code never ran.
const LOAD_FAILURES: [&str; 3] = [
    "error while loading shared libraries",
    "not found (required by",
    "cannot start the guest",
];

/// One guest's streams and limits.
pub struct Supervisor<'a> {
    /// Absent once the guest has started.
    input: Option<Box<dyn Read + Send>>,
    input_failed: Arc<AtomicBool>,
    output: &'a mut (dyn Write + Send),
    output_bytes_left: u64,
    output_error: Option<io::Error>,
    stderr: Vec<u8>,
    deadline: Duration,
    started: Instant,
    monitor: &'a Monitor,
    stop_reason: Option<Ending>,
}

impl<'a> Supervisor<'a> {
    pub fn new(
        input: Box<dyn Read + Send>,
        output: &'a mut (dyn Write + Send),
        deadline: Duration,
        monitor: &'a Monitor,
    ) -> Self {
        Self {
            input: Some(input),
            input_failed: Arc::default(),
            output,
            output_bytes_left: MAX_STDOUT_BYTES,
            output_error: None,
            stderr: Vec::new(),
            deadline,
            started: Instant::now(),
            monitor,
            stop_reason: None,
        }
    }

    /// Starts the clock, and a thread that passes the input to `send`, in chunks that say where it
    /// ends, until that returns false.
    ///
    /// The thread is never joined, so a reader that blocks cannot hold a run past its deadline.
    pub fn start(&mut self, send: impl FnMut(&[u8]) -> bool + Send + 'static) {
        self.started = Instant::now();
        let Some(input) = self.input.take() else {
            return;
        };
        let input_failed = self.input_failed.clone();
        std::thread::spawn(move || forward_input(input, send, &input_failed));
    }

    pub fn has_started(&self) -> bool {
        self.input.is_none()
    }

    /// Takes bytes from the guest's stdout. Too many, or a failure to write them, stops the guest.
    pub fn stdout(&mut self, bytes: &[u8]) {
        if self.output_error.is_some() {
            return;
        }
        let kept = &bytes[..bytes.len().min(self.output_bytes_left as usize)];
        self.output_bytes_left -= kept.len() as u64;
        if let Err(error) = self.write_output(kept) {
            self.output_error = Some(error);
        } else if kept.len() < bytes.len() {
            self.stop(Ending::OutputLimit);
        }
    }

    fn write_output(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.output.write_all(bytes)?;
        self.output.flush()
    }

    /// Takes bytes from the guest's stderr, of which only the start is kept.
    pub fn stderr(&mut self, bytes: &[u8]) {
        let room = MAX_STDERR_BYTES - self.stderr.len();
        self.stderr.extend(bytes.iter().take(room));
    }

    /// Gives a reason to stop the guest. The first reason stands.
    pub fn stop(&mut self, reason: Ending) {
        self.stop_reason.get_or_insert(reason);
    }

    pub fn must_stop(&mut self) -> bool {
        if self.monitor.interrupted() {
            self.stop(Ending::Interrupted);
        } else if self.started.elapsed() >= self.deadline {
            self.stop(Ending::Deadline);
        } else if self.input_failed.load(Ordering::Relaxed) {
            self.stop(Ending::Lost);
        }
        self.stop_reason.is_some() || self.output_error.is_some()
    }

    /// Says how the guest ended. `exit_code` is the guest's, if the sandbox could tell.
    pub fn finish(&mut self, exit_code: Option<i64>) -> Result<Execution> {
        if let Some(error) = &self.output_error {
            return Err(Error::unavailable(
                format!("cannot keep the sandbox's output: {error}"),
                "free some space, or choose another folder with --out",
            ));
        }
        let stderr = String::from_utf8_lossy(&self.stderr).into_owned();
        let wrote_nothing = self.output_bytes_left == MAX_STDOUT_BYTES;
        if wrote_nothing && LOAD_FAILURES.iter().any(|words| stderr.contains(words)) {
            let first_line = stderr.lines().next().unwrap_or_default().escape_debug();
            return Err(Error::unavailable(
                format!("tenterhook cannot start inside the sandbox: {first_line}"),
                "with --image, choose one whose C library is no older than this machine's",
            ));
        }
        let ending = match self.stop_reason {
            Some(reason) => reason,
            None if exit_code.is_none() || self.input_failed.load(Ordering::Relaxed) => {
                Ending::Lost
            }
            None => Ending::Exited,
        };
        Ok(Execution {
            ending,
            exit_code: exit_code.filter(|_| ending == Ending::Exited),
            duration_ms: self.started.elapsed().as_millis() as u64,
            stderr,
        })
    }
}

/// `failed` is set before `send` is dropped, so the guest cannot see the end of its input and exit
/// before the failure is known.
fn forward_input(mut input: impl Read, mut send: impl FnMut(&[u8]) -> bool, failed: &AtomicBool) {
    let mut buffer = vec![0; CHUNK_BYTES];
    loop {
        let count = match input.read(&mut buffer) {
            Ok(count) => count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(_) => {
                failed.store(true, Ordering::Relaxed);
                return;
            }
        };
        if !send(&chunk(&buffer[..count])) || count == 0 {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;

    const HOUR: Duration = Duration::from_secs(3600);

    #[test]
    fn output_is_cut_at_the_limit_and_stops_the_guest() {
        let mut output = Vec::new();
        let monitor = Monitor::silent();
        let mut supervisor = Supervisor::new(Box::new(io::empty()), &mut output, HOUR, &monitor);
        supervisor.output_bytes_left = 4;
        supervisor.stdout(b"1234");
        assert!(!supervisor.must_stop());
        supervisor.stdout(b"5");
        supervisor.stderr(&vec![b'e'; MAX_STDERR_BYTES + 1]);
        assert!(supervisor.must_stop());

        let execution = supervisor.finish(Some(0)).unwrap();
        assert_eq!(execution.ending, Ending::OutputLimit);
        assert_eq!(execution.exit_code, None);
        assert_eq!(execution.stderr.len(), MAX_STDERR_BYTES);
        assert_eq!(output, b"1234");
    }

    #[test]
    fn a_write_error_stops_the_guest_and_is_returned() {
        let mut small = &mut [0u8; 2][..];
        let monitor = Monitor::silent();
        let mut supervisor = Supervisor::new(Box::new(io::empty()), &mut small, HOUR, &monitor);
        supervisor.stdout(b"123");
        assert!(supervisor.must_stop());
        let error = supervisor.finish(Some(0)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unavailable);
    }

    #[test]
    fn the_first_reason_to_stop_stands() {
        let mut output = io::sink();
        let monitor = Monitor::silent();
        let mut supervisor =
            Supervisor::new(Box::new(io::empty()), &mut output, Duration::ZERO, &monitor);
        assert!(supervisor.must_stop());
        supervisor.stop(Ending::Lost);
        assert_eq!(supervisor.finish(None).unwrap().ending, Ending::Deadline);
    }
}
