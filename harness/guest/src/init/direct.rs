//! Fires a hook without the client, by copying one of the client's own launches of it.
//!
//! Its streams are files, so nothing here can block, whatever the hook reads or leaves open.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use tenterhook_core::client::{RecordedLaunch, RunSpec};
use tenterhook_core::format::journal::HookEnd;
use tenterhook_core::format::layout::HOOK_SIGN;
use tenterhook_core::format::observation::Origin;
use tenterhook_core::format::trial::{Change, DirectRun, FileEnd, Target};

use super::changed_launch::changed;
use super::children::{Start, Streams};
use super::event_loop::EventLoop;
use super::files;
use crate::hook_socket::HookStart;
use crate::private::{COMMAND_OUTPUT, DIRECT_ERRORS, DIRECT_INPUT};

/// Of the files that a hook wrote, a row keeps the ends of this many.
const MAX_FILES: usize = 16;

#[derive(Clone, Copy)]
pub struct Order<'a> {
    pub target: &'a Target,
    pub change: Option<&'a Change>,
    /// Counts the run's direct runs.
    pub serial: usize,
}

pub fn fire(
    spec: &RunSpec<'_>,
    events: &mut EventLoop<'_>,
    order: Order<'_>,
) -> io::Result<DirectRun> {
    let launches = &events.hooks.launches;
    let Some(run) = spec.launch_to_copy(order.target, as_recorded(launches)) else {
        return Ok(DirectRun::default());
    };
    let launch = launches[run as usize - 1].clone();
    let launch = changed(launch, order.change, order.serial, spec.client.events);

    let end = run_to_its_end(events, &launch, spec.direct_limit(order.target))?;
    let mut direct = DirectRun {
        end: Some(HookEnd { run, ..end }),
        files: BTreeMap::new(),
    };
    if order.change == Some(&Change::Repeat) {
        direct.files = ends_of(&events.written_directly);
    }
    Ok(direct)
}

pub fn as_recorded(launches: &[HookStart]) -> impl Iterator<Item = RecordedLaunch<'_>> {
    launches
        .iter()
        .zip(1..)
        .map(|(launch, run)| RecordedLaunch {
            run,
            command: &launch.command,
            root: launch.root.as_deref(),
            raw: &launch.raw,
            event: &launch.event,
            call: &launch.call,
        })
}

pub fn run_to_its_end(
    events: &mut EventLoop<'_>,
    launch: &HookStart,
    limit: Duration,
) -> io::Result<HookEnd> {
    let surroundings = &launch.surroundings;
    // The folder may have gone with the session, as a worktree does.
    fs::create_dir_all(&surroundings.folder)?;
    // No shell within the hook may take itself for the client's.
    let mut environment = surroundings.environment.clone();
    environment.remove(HOOK_SIGN);
    let started = Instant::now();
    let pid = events.spawn(Start {
        argv: &[&surroundings.shell, "-c", &launch.command].map(String::from),
        cwd: &surroundings.folder,
        environment: &environment,
        streams: new_streams(&launch.raw)?,
        origin: Origin::Direct,
    })?;
    events.wait_for("a hook to end", |events| {
        events.children.has_ended(pid) || started.elapsed() > limit
    })?;
    let duration_ms = started.elapsed().as_millis() as u64;
    let exit = events.children.exit_of(pid);

    // What it leaves running would pile up over the trials.
    if let Some(group) = Pid::from_raw(pid as i32) {
        let _ = kill_process_group(group, Signal::KILL);
    }
    events.wait_for("a hook to end", |events| events.children.has_ended(pid))?;
    Ok(HookEnd {
        exit: exit.and_then(|exit| exit.code),
        signal: exit.and_then(|exit| exit.signal),
        stdout: files::start_of(COMMAND_OUTPUT),
        stderr: files::start_of(DIRECT_ERRORS),
        duration_ms,
        cut_off: exit.is_none(),
        ..HookEnd::default()
    })
}

/// Each file is a new one, so that no process from an earlier run can write to it.
fn new_streams(input: &str) -> io::Result<Streams> {
    for (path, text) in [
        (DIRECT_INPUT, input),
        (COMMAND_OUTPUT, ""),
        (DIRECT_ERRORS, ""),
    ] {
        files::replace(path, |draft| fs::write(draft, text))?;
    }
    let output = |path| File::options().append(true).open(path);
    Ok(Streams {
        stdin: File::open(DIRECT_INPUT)?.into(),
        stdout: output(COMMAND_OUTPUT)?.into(),
        stderr: output(DIRECT_ERRORS)?.into(),
    })
}

fn ends_of(paths: &BTreeSet<String>) -> BTreeMap<String, FileEnd> {
    // To open a pipe could block for ever.
    let files = paths.iter().filter(|path| Path::new(path).is_file());
    files
        .filter_map(|path| Some((path.clone(), end_of(path).ok()?)))
        .take(MAX_FILES)
        .collect()
}

fn end_of(path: &str) -> io::Result<FileEnd> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    file.seek(SeekFrom::Start(size.saturating_sub(FileEnd::KEPT_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(FileEnd::KEPT_BYTES).read_to_end(&mut bytes)?;
    Ok(FileEnd {
        size,
        text: String::from_utf8_lossy(&bytes).into_owned(),
    })
}
