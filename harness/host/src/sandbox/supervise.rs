//! What both sandboxes do with a running guest: bound its time and output, and say how it ended.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::record::{Ending, Execution};
use crate::error::{Error, Result};
use crate::progress::Monitor;

/// How often a waiting sandbox looks at the clock and for an interrupt.
pub const TICK: Duration = Duration::from_millis(25);
const OUTPUT_LIMIT: u64 = 1 << 30;
const STDERR_LIMIT: usize = 64 << 10;

/// One guest's streams and limits.
pub struct Supervisor<'a> {
    input: Option<Box<dyn Read + Send>>,
    input_broke: Arc<AtomicBool>,
    output: &'a mut (dyn Write + Send),
    output_room: u64,
    stderr: Vec<u8>,
    deadline: Duration,
    started: Instant,
    monitor: &'a Monitor,
    stopped: Option<io::Result<Ending>>,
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
            input_broke: Arc::default(),
            output,
            output_room: OUTPUT_LIMIT,
            stderr: Vec::new(),
            deadline,
            started: Instant::now(),
            monitor,
            stopped: None,
        }
    }

    /// Starts the clock, and a thread that passes the input to `send` until that returns false.
    /// The thread is not joined: a reader that blocks must not outlast the deadline.
    pub fn start(&mut self, mut send: impl FnMut(&[u8]) -> bool + Send + 'static) {
        self.started = Instant::now();
        let (Some(mut input), broke) = (self.input.take(), self.input_broke.clone()) else {
            return;
        };
        std::thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            loop {
                match input.read(&mut buffer) {
                    Ok(count) if count > 0 && send(&buffer[..count]) => {}
                    Ok(_) => return,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(_) => return broke.store(true, Ordering::Relaxed),
                }
            }
        });
    }

    pub fn has_started(&self) -> bool {
        self.input.is_none()
    }

    pub fn stdout(&mut self, bytes: &[u8]) {
        if matches!(self.stopped, Some(Err(_))) {
            return;
        }
        let kept = &bytes[..bytes.len().min(self.output_room as usize)];
        self.output_room -= kept.len() as u64;
        match self
            .output
            .write_all(kept)
            .and_then(|()| self.output.flush())
        {
            Err(error) => self.stopped = Some(Err(error)),
            Ok(()) if kept.len() < bytes.len() => self.stop(Ending::OutputLimit),
            Ok(()) => {}
        }
    }

    pub fn stderr(&mut self, bytes: &[u8]) {
        self.stderr
            .extend(bytes.iter().take(STDERR_LIMIT - self.stderr.len()));
    }

    /// The first reason stands.
    pub fn stop(&mut self, ending: Ending) {
        self.stopped.get_or_insert(Ok(ending));
    }

    pub fn must_stop(&mut self) -> bool {
        if self.monitor.interrupted() {
            self.stop(Ending::Interrupted);
        } else if self.started.elapsed() >= self.deadline {
            self.stop(Ending::Deadline);
        } else if self.input_broke.load(Ordering::Relaxed) {
            self.stop(Ending::Lost);
        }
        self.stopped.is_some()
    }

    /// `exit_code` is the guest's, if the sandbox could tell.
    pub fn finish(&mut self, exit_code: Option<i64>) -> Result<Execution> {
        let whole = exit_code.is_some() && !self.input_broke.load(Ordering::Relaxed);
        let ending =
            self.stopped
                .take()
                .unwrap_or(Ok(if whole { Ending::Exited } else { Ending::Lost }));
        let ending = ending.map_err(|error| {
            let remedy = "free some space, or choose another folder with --out";
            Error::unavailable(format!("cannot keep the sandbox's output: {error}"), remedy)
        })?;
        let stderr = String::from_utf8_lossy(&self.stderr).into_owned();
        // The loader names the program that it gave up on. The guest's own code never ran.
        let unloadable = [
            "error while loading shared libraries",
            "not found (required by",
            "cannot start the guest",
        ];
        if self.output_room == OUTPUT_LIMIT && unloadable.iter().any(|sign| stderr.contains(sign)) {
            let said = stderr.lines().next().unwrap_or_default().escape_debug();
            let remedy = "with --image, choose one whose C library is no older than this machine's";
            return Err(Error::unavailable(
                format!("tenterhook cannot start inside the sandbox: {said}"),
                remedy,
            ));
        }
        let duration_ms = self.started.elapsed().as_millis() as u64;
        Ok(Execution {
            ending,
            exit_code: exit_code.filter(|_| ending == Ending::Exited),
            duration_ms,
            stderr,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    #[test]
    fn output_is_cut_at_the_limit_and_stops_the_guest() {
        let (mut output, monitor) = (Vec::new(), Monitor::silent());
        let mut supervisor = Supervisor::new(Box::new(io::empty()), &mut output, HOUR, &monitor);
        supervisor.output_room = 4;
        supervisor.stdout(b"1234");
        assert!(!supervisor.must_stop());
        supervisor.stdout(b"5");
        supervisor.stderr(&vec![b'e'; STDERR_LIMIT + 1]);
        assert!(supervisor.must_stop());
        let execution = supervisor.finish(Some(0)).unwrap();
        assert_eq!(
            (execution.ending, execution.exit_code),
            (Ending::OutputLimit, None)
        );
        assert_eq!(
            (execution.stderr.len(), &output[..]),
            (STDERR_LIMIT, &b"1234"[..])
        );
    }

    #[test]
    fn a_write_error_stops_the_guest_and_is_returned() {
        let (mut full, monitor) = (&mut [0u8; 2][..], Monitor::silent());
        let mut supervisor = Supervisor::new(Box::new(io::empty()), &mut full, HOUR, &monitor);
        supervisor.stdout(b"123");
        assert!(supervisor.must_stop());
        assert!(supervisor.finish(Some(0)).is_err());
    }

    #[test]
    fn the_first_reason_to_stop_stands() {
        let (mut output, monitor) = (io::sink(), Monitor::silent());
        let mut supervisor =
            Supervisor::new(Box::new(io::empty()), &mut output, Duration::ZERO, &monitor);
        assert!(supervisor.must_stop());
        supervisor.stop(Ending::Lost);
        assert_eq!(supervisor.finish(None).unwrap().ending, Ending::Deadline);
    }
}
