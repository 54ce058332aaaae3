//! How a long operation shows its progress, and how it learns that the user wants it to stop.
//!
//! The caller makes one [`Monitor`] for a command and passes it down. Code that waits or copies
//! asks [`Monitor::interrupted`] often, and gives up with an "interrupted" error.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A change worth showing while the user waits.
#[derive(Clone, Debug)]
pub enum Progress {
    /// Something slow began, such as "building the toolbox".
    Phase(String),
    /// Bytes of a download so far. The last update has `done` equal to `total`.
    Download {
        what: String,
        done: u64,
        total: Option<u64>,
    },
}

/// A command's interrupt flag and progress listener, shared by all of its threads.
#[derive(Clone)]
pub struct Monitor {
    /// Set by Ctrl-C or SIGTERM.
    pub interrupt: Arc<AtomicBool>,
    pub listener: Arc<dyn Fn(Progress) + Send + Sync>,
}

impl Monitor {
    /// A monitor that shows nothing, and that no signal interrupts.
    pub fn silent() -> Self {
        Self {
            interrupt: Arc::default(),
            listener: Arc::new(|_| {}),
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
}
