//! Notices when the sandbox reaches one of its limits.
//!
//! A cgroup counts each time that it refuses a process or kills for memory, so under Docker those
//! are exact. The rest is sampled, and a limit that is reached for an instant may be missed.

use std::fs;
use std::time::{Duration, Instant};

use rustix::process::{Resource, getrlimit};
use tenterhook_core::format::layout::SCRATCH;
use tenterhook_core::format::observation::SandboxLimit;

use super::processes;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(20);
/// With less than this left, the scratch space counts as full.
const SCRATCH_MARGIN_BYTES: u64 = 1 << 20;
/// A runtime that is refused a thread dies at once, and frees about this many.
const THREAD_MARGIN: u64 = 8;

/// One line of a cgroup's file, under the file's name in version 2 and in version 1.
struct Counter {
    files: [&'static str; 2],
    key: &'static str,
}

const REFUSED_PROCESSES: Counter = Counter {
    files: ["pids.events", "pids/pids.events"],
    key: "max ",
};
const KILLS_FOR_MEMORY: Counter = Counter {
    files: ["memory.events", "memory/memory.oom_control"],
    key: "oom_kill ",
};

impl Counter {
    /// 0 where the sandbox has no cgroup.
    fn read(&self) -> u64 {
        let mut texts = self
            .files
            .iter()
            .filter_map(|file| fs::read_to_string(format!("/sys/fs/cgroup/{file}")).ok());
        let text = texts.next().unwrap_or_default();
        let count = text
            .lines()
            .find_map(|line| line.strip_prefix(self.key)?.parse().ok());
        count.unwrap_or(0)
    }
}

pub struct Gauges {
    refused_processes: u64,
    kills_for_memory: u64,
    sampled: Instant,
}

impl Gauges {
    pub fn new() -> Self {
        Self {
            refused_processes: REFUSED_PROCESSES.read(),
            kills_for_memory: KILLS_FOR_MEMORY.read(),
            sampled: Instant::now(),
        }
    }

    pub fn is_due(&self) -> bool {
        self.sampled.elapsed() >= SAMPLE_INTERVAL
    }

    /// The limits that are reached now, or were since the last sample.
    pub fn sample(&mut self) -> Vec<SandboxLimit> {
        let before = std::mem::replace(self, Self::new());
        let mut reached = Vec::new();
        if self.refused_processes > before.refused_processes || is_short_of_threads() {
            reached.push(SandboxLimit::Processes);
        }
        if self.kills_for_memory > before.kills_for_memory {
            reached.push(SandboxLimit::Memory);
        }
        if is_scratch_full() {
            reached.push(SandboxLimit::Scratch);
        }
        reached
    }
}

/// Against the embedded sandbox's limit, whose refusals nothing counts.
fn is_short_of_threads() -> bool {
    let limit = getrlimit(Resource::Nproc).maximum;
    limit.is_some_and(|limit| processes::thread_count() + THREAD_MARGIN >= limit)
}

pub fn is_scratch_full() -> bool {
    rustix::fs::statvfs(SCRATCH).is_ok_and(|scratch| {
        let has_no_inodes = scratch.f_files > 0 && scratch.f_favail == 0;
        has_no_inodes || scratch.f_bavail * scratch.f_frsize < SCRATCH_MARGIN_BYTES
    })
}
