//! Measures the time in which a hook sleeps. With its processor time, that is the hook's own time,
//! which a busy machine does not raise.

use std::time::{Duration, Instant};

use tenterhook_core::format::observation::TreeNumber;

use crate::observer::is_asleep;

/// A shorter sleep is more likely a wait for another process.
const INTERVAL: Duration = Duration::from_millis(15);

pub struct Stopwatch {
    tree: TreeNumber,
    last_look: Instant,
    was_asleep: bool,
    pub asleep: Duration,
}

impl Stopwatch {
    pub fn start(tree: TreeNumber) -> Self {
        Self {
            tree,
            last_look: Instant::now(),
            was_asleep: false,
            asleep: Duration::ZERO,
        }
    }

    /// The time between two looks counts if the whole tree was asleep at both.
    pub fn look(&mut self) {
        let since = self.last_look.elapsed();
        if since < INTERVAL {
            return;
        }
        let is_asleep = is_asleep(self.tree);
        if is_asleep && self.was_asleep {
            self.asleep += since;
        }
        self.was_asleep = is_asleep;
        self.last_look = Instant::now();
    }
}
