//! A command's time and memory, from the clock and `/proc`.
//!
//! A command that fails is an error, never a figure.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Seek};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crate::error::Result;

/// The unit of CPU time in `/proc`, on x86-64 and arm64.
const TICKS_PER_SECOND: f64 = 100.0;
const SAMPLING_INTERVAL: Duration = Duration::from_millis(4);

/// The fields of `/proc/PID/stat` that are read, by their numbers in proc(5).
#[derive(Clone, Copy)]
enum StatField {
    Parent = 4,
    ChildrenUserTime = 16,
    ChildrenSystemTime = 17,
}

/// The number of the field that follows the process's name.
const FIELD_AFTER_NAME: usize = 3;

/// In seconds.
pub struct Time {
    pub wall: f64,
    /// Covers every descendant that was waited for.
    pub cpu: f64,
}

/// tenterhook's time and the floor's, taken one right after the other.
#[derive(Default)]
pub struct Round {
    pub seconds: f64,
    pub floor_seconds: f64,
}

/// The most that each of tenterhook's processes ever held, in MiB.
#[derive(Default)]
pub struct PeakMemory {
    pub host: f64,
    pub launcher: f64,
    pub guest: f64,
}

pub fn time(command: &mut Command) -> Result<Time> {
    let cpu_before = children_cpu_seconds()?;
    let start = Instant::now();
    Running::start(command)?.finish()?;
    Ok(Time {
        wall: start.elapsed().as_secs_f64(),
        cpu: children_cpu_seconds()? - cpu_before,
    })
}

pub fn peak_memory(command: &mut Command) -> Result<PeakMemory> {
    let mut peak = PeakMemory::default();
    let mut running = Running::start(command)?;
    while running.child.try_wait()?.is_none() {
        peak.sample(running.child.id())?;
        thread::sleep(SAMPLING_INTERVAL);
    }
    running.finish()?;
    Ok(peak)
}

impl PeakMemory {
    fn sample(&mut self, host: u32) -> Result<()> {
        raise_to_high_water_mark(&mut self.host, host);
        for pid in children_and_grandchildren(host)? {
            // A process may end at any moment, and then has no command line.
            let arguments = fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
            match arguments.split('\0').nth(1) {
                Some("__sandbox") => raise_to_high_water_mark(&mut self.launcher, pid),
                Some("__guest") => raise_to_high_water_mark(&mut self.guest, pid),
                _ => {}
            }
        }
        Ok(())
    }
}

/// A command whose output is kept, to be shown if it fails.
struct Running<'a> {
    command: &'a Command,
    child: Child,
    log: File,
}

impl<'a> Running<'a> {
    fn start(command: &'a mut Command) -> Result<Self> {
        let log = tempfile::tempfile()?;
        let child = command
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .spawn()?;
        Ok(Self {
            command,
            child,
            log,
        })
    }

    fn finish(mut self) -> Result<()> {
        let status = self.child.wait()?;
        if status.success() {
            return Ok(());
        }
        self.log.rewind()?;
        let output = io::read_to_string(self.log)?;
        Err(format!("{status} from {:?}\n{output}", self.command).into())
    }
}

fn stat(process: &str, field: StatField) -> Option<u32> {
    let text = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    // The name is in brackets, and may hold spaces.
    let (_, after_name) = text.rsplit_once(") ")?;
    let value = after_name
        .split(' ')
        .nth(field as usize - FIELD_AFTER_NAME)?;
    value.parse().ok()
}

fn children_cpu_seconds() -> Result<f64> {
    let unreadable = "cannot read /proc/self/stat";
    let user = stat("self", StatField::ChildrenUserTime).ok_or(unreadable)?;
    let system = stat("self", StatField::ChildrenSystemTime).ok_or(unreadable)?;
    Ok(f64::from(user + system) / TICKS_PER_SECOND)
}

/// The launcher and the guest are among these.
fn children_and_grandchildren(host: u32) -> Result<HashSet<u32>> {
    let mut parent_of = HashMap::new();
    for entry in fs::read_dir("/proc")?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if let Ok(pid) = name.parse::<u32>()
            && let Some(parent) = stat(&name, StatField::Parent)
        {
            parent_of.insert(pid, parent);
        }
    }
    let mut found = HashSet::new();
    for (pid, parent) in &parent_of {
        if *parent == host || parent_of.get(parent) == Some(&host) {
            found.insert(*pid);
        }
    }
    Ok(found)
}

fn raise_to_high_water_mark(peak_mib: &mut f64, pid: u32) {
    if let Some(kib) = high_water_mark_kib(pid) {
        *peak_mib = peak_mib.max(kib / 1024.0);
    }
}

fn high_water_mark_kib(pid: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let (_, rest) = status.split_once("VmHWM:")?;
    rest.split_whitespace().next()?.parse().ok()
}
