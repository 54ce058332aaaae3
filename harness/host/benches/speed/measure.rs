//! A command's time and memory, from the clock and `/proc`. A command that fails is an error, never a figure.

use std::collections::HashSet;
use std::fs;
use std::io::{Read, Seek};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::Result;

/// The unit of CPU time in `/proc`, on x86-64 and arm64.
const TICKS_A_SECOND: f64 = 100.0;
const SAMPLE: Duration = Duration::from_millis(4);

/// Seconds. `cpu` covers every descendant that was waited for.
pub struct Cost {
    pub wall: f64,
    pub cpu: f64,
}

/// The most that each of the harness's processes ever held, in MiB.
#[derive(Default)]
pub struct Peak {
    pub host: f64,
    pub launcher: f64,
    pub guest: f64,
}

pub fn cost(command: &mut Command) -> Result<Cost> {
    let (cpu, start) = (children_cpu()?, Instant::now());
    run(command, |_| Ok(()))?;
    Ok(Cost {
        wall: start.elapsed().as_secs_f64(),
        cpu: children_cpu()? - cpu,
    })
}

pub fn peak(command: &mut Command) -> Result<Peak> {
    let mut peak = Peak::default();
    run(command, |child| {
        let host = child.id();
        while child.try_wait()?.is_none() {
            for pid in family(host)? {
                let arguments =
                    fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
                let slot = match arguments.split('\0').nth(1) {
                    _ if pid == host => &mut peak.host,
                    Some("__sandbox") => &mut peak.launcher,
                    Some("__guest") => &mut peak.guest,
                    _ => continue,
                };
                *slot = slot.max(high_water_mark(pid).unwrap_or(0.0));
            }
            std::thread::sleep(SAMPLE);
        }
        Ok(())
    })?;
    Ok(peak)
}

fn run(command: &mut Command, watch: impl FnOnce(&mut Child) -> Result<()>) -> Result<()> {
    let mut log = tempfile::tempfile()?;
    let mut child = command
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?)
        .spawn()?;
    watch(&mut child)?;
    let status = child.wait()?;
    if status.success() {
        return Ok(());
    }
    let mut said = String::new();
    log.rewind().and_then(|()| log.read_to_string(&mut said))?;
    Err(format!("{status} from {command:?}\n{said}").into())
}

/// A field of `/proc/PID/stat`, by its number in proc(5).
fn stat(process: &str, field: usize) -> Option<u32> {
    let text = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    text.rsplit_once(") ")?
        .1
        .split(' ')
        .nth(field - 3)?
        .parse()
        .ok()
}

fn children_cpu() -> Result<f64> {
    let (user, system) = stat("self", 16)
        .zip(stat("self", 17))
        .ok_or("cannot read /proc/self/stat")?;
    Ok(f64::from(user + system) / TICKS_A_SECOND)
}

/// The host, its children and theirs: the launcher and the guest are among them.
fn family(host: u32) -> Result<HashSet<u32>> {
    let names = fs::read_dir("/proc")?
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    let parents: Vec<(u32, u32)> = names
        .filter_map(|name| Some((name.parse().ok()?, stat(&name, 4)?)))
        .collect();
    let mut family = HashSet::from([host]);
    for _ in 0..2 {
        let born: Vec<u32> = parents
            .iter()
            .filter(|(_, parent)| family.contains(parent))
            .map(|(pid, _)| *pid)
            .collect();
        family.extend(born);
    }
    Ok(family)
}

fn high_water_mark(pid: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib: f64 = status
        .split_once("VmHWM:")?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()?;
    Some(kib / 1024.0)
}
