//! What a long operation tells its caller, and how the caller stops it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A change worth showing while the user waits.
#[derive(Clone, Debug)]
pub enum Progress {
    /// A slow phase began, such as "building the toolbox".
    Phase(String),
    /// Bytes of a download so far. The last event has `done` equal to `total`.
    Download {
        what: String,
        done: u64,
        total: Option<u64>,
    },
}

/// Shared by every thread of one command.
#[derive(Clone)]
pub struct Monitor {
    pub interrupt: Arc<AtomicBool>,
    pub listener: Arc<dyn Fn(Progress) + Send + Sync>,
}

impl Monitor {
    pub fn silent() -> Self {
        Self {
            interrupt: Arc::default(),
            listener: Arc::new(|_| {}),
        }
    }

    pub fn tell(&self, progress: Progress) {
        (self.listener)(progress);
    }

    pub fn interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }
}
