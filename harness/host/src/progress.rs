//! How a long operation shows its progress, and how it learns that it must stop.
//!
//! The caller makes one [`Monitor`] for a command and passes it down. Code that waits or copies
//! calls [`Monitor::check`] often, and code that downloads first calls [`Monitor::check_may_fetch`].

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};

/// A change worth showing while the user waits.
#[derive(Clone, Debug)]
pub enum Progress {
    /// Something slow began, such as "building the toolbox".
    Phase(String),
    /// Something that the user should know, which stays on the screen.
    Notice(String),
    /// Bytes of a download so far. The last update has `done` equal to `total`.
    Download {
        what: String,
        done: u64,
        total: Option<u64>,
    },
    /// The rows of a run's guard tables so far.
    Rows { done: usize, total: usize },
}

/// A command's reasons to stop and its progress listener, shared by all of its threads.
#[derive(Clone)]
pub struct Monitor {
    /// Set by Ctrl-C or SIGTERM.
    pub interrupt: Arc<AtomicBool>,
    pub listener: Arc<dyn Fn(Progress) + Send + Sync>,
    /// Whether nothing may be fetched.
    pub offline: bool,
    /// Whether what is fetched now is a stranger's choice, so that no login may be used for it.
    pub is_anonymous: bool,
    /// The user's `--deadline`. A command may make many runs, so it limits each piece of work that
    /// [`Monitor::timed`] begins, and not the whole command.
    pub deadline: Option<Duration>,
    /// When the present piece of work began.
    pub started: Option<Instant>,
}

impl Monitor {
    /// A monitor that shows nothing, and that no signal interrupts.
    pub fn silent() -> Self {
        Self {
            interrupt: Arc::default(),
            listener: Arc::new(|_| {}),
            offline: false,
            is_anonymous: false,
            deadline: None,
            started: None,
        }
    }

    /// Passes an update to the listener.
    pub fn tell(&self, progress: Progress) {
        (self.listener)(progress);
    }

    /// Whether the user has asked to stop.
    pub fn interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }

    /// A monitor under which nothing is fetched with the user's login.
    pub fn anonymous(&self) -> Self {
        Self {
            is_anonymous: true,
            ..self.clone()
        }
    }

    /// A monitor whose deadline counts from now, unless it is already counting.
    pub fn timed(&self) -> Self {
        Self {
            started: self.started.or_else(|| Some(Instant::now())),
            ..self.clone()
        }
    }

    /// An error once the user has asked to stop.
    pub fn check_not_interrupted(&self) -> Result<()> {
        if self.interrupted() {
            return Err(Error::interrupted());
        }
        Ok(())
    }

    /// An error once the user has asked to stop, or the deadline has passed.
    pub fn check(&self) -> Result<()> {
        self.check_while("preparing the run")
    }

    /// Like [`Monitor::check`]. `activity`, such as "waiting for npm", is named in the error.
    pub fn check_while(&self, activity: &str) -> Result<()> {
        self.check_not_interrupted()?;
        if let (Some(deadline), Some(started)) = (self.deadline, self.started)
            && started.elapsed() >= deadline
        {
            let seconds = deadline.as_secs();
            return Err(Error::unavailable(
                format!("the deadline of {seconds} s passed while {activity}"),
                "try again, or raise --deadline",
            ));
        }
        Ok(())
    }

    /// An error if `what` may not be downloaded now.
    pub fn check_may_fetch(&self, what: &str) -> Result<()> {
        if self.offline {
            return Err(Error::unavailable(
                format!("{what} is not in the cache, and --offline forbids fetching it"),
                "run once without --offline",
            ));
        }
        self.check()
    }
}
