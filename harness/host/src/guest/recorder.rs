//! The recorder in front of the shell. It reports a hook's command, input and output, and changes none of them.
//! Any other use of the shell passes straight through.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{
    Pid, PidfdFlags, Signal, getpid, kill_process, pidfd_open, set_parent_process_death_signal,
};

use super::hook_socket::{Link, Message};
use crate::journal::HookEnd;
use crate::{json, layout};

/// Of each of stdout and stderr. The client still gets all of it.
const MAX_KEPT: usize = 1 << 20;

pub fn run(shell: &str, arguments: &[OsString]) -> io::Result<ExitCode> {
    let mut real = Command::new(shell);
    real.arg0(&arguments[0]).args(&arguments[1..]);
    let Some(command) = hook_command(arguments) else {
        return Err(real.exec());
    };

    let mut input = Vec::new();
    io::stdin().lock().read_until(b'\n', &mut input)?;
    let raw = String::from_utf8_lossy(&input).into_owned();
    let mut link = json::parse(&raw)["hook_event_name"]
        .is_string()
        .then(Link::open)
        .transpose()?;
    if let Some(link) = &mut link {
        let root = std::env::var("CLAUDE_PLUGIN_ROOT").ok();
        link.tell(&Message::Start {
            pid: getpid().as_raw_nonzero().get(),
            command,
            root,
            raw,
        })?;
    }

    // SAFETY: one system call, with no allocation or lock. A client that kills this process means to kill the shell.
    unsafe { real.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
    let started = Instant::now();
    let mut child = real
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        std::thread::spawn(move || {
            stdin
                .write_all(&input)
                .and_then(|()| io::copy(&mut io::stdin(), &mut stdin))
        });
    }
    let ([stdout, stderr], partial) = relay(&mut child)?;
    let status = child.wait()?;
    if let Some(link) = &mut link {
        let duration_ms = started.elapsed().as_millis() as u64;
        link.tell(&Message::End(HookEnd {
            exit: status.code(),
            stdout,
            stderr,
            duration_ms,
            partial,
            ..HookEnd::default()
        }))?;
    }
    if status.signal().is_some() {
        kill_process(getpid(), Signal::KILL)?;
    }
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}

/// A hook is `SHELL -c COMMAND`, straight from the client, with the variable that the client gives to hooks.
fn hook_command(arguments: &[OsString]) -> Option<String> {
    let [shell, flag, command] = arguments else {
        return None;
    };
    std::env::var_os(std::env::var_os(crate::brief::HOOK_SIGN)?)?;
    let parent = fs::read(format!(
        "/proc/{}/cmdline",
        std::os::unix::process::parent_id()
    ))
    .ok()?;
    let command = command.to_string_lossy().into_owned();
    let from_client = parent.starts_with(layout::CLIENT_DIR.as_bytes())
        && shell.as_encoded_bytes().starts_with(b"/");
    (flag == "-c" && from_client && !command.starts_with(layout::EMITTER)).then_some(command)
}

struct Stream {
    from: Option<File>,
    to: File,
    kept: Vec<u8>,
}

/// Passes the child's output on until it exits. Returns what was kept, and whether there was or may be more.
fn relay(child: &mut Child) -> io::Result<([String; 2], bool)> {
    let exit = pidfd_open(Pid::from_child(child), PidfdFlags::empty())?;
    let stream = |from: Option<OwnedFd>, to: OwnedFd| Stream {
        from: from.map(File::from),
        to: to.into(),
        kept: Vec::new(),
    };
    let mut streams = [
        stream(
            child.stdout.take().map(OwnedFd::from),
            io::stdout().as_fd().try_clone_to_owned()?,
        ),
        stream(
            child.stderr.take().map(OwnedFd::from),
            io::stderr().as_fd().try_clone_to_owned()?,
        ),
    ];
    // A pipe holds at most one buffer, so after the exit a round to empty it and one to see its end are enough.
    let (mut buffer, mut rounds_after_exit) = (vec![0; 1 << 20], 0);
    while rounds_after_exit < 3 {
        let sources = [
            Some(exit.as_fd()),
            streams[0].from.as_ref().map(File::as_fd),
            streams[1].from.as_ref().map(File::as_fd),
        ];
        let mut watched: Vec<PollFd<'_>> = sources
            .iter()
            .flatten()
            .map(|fd| PollFd::new(fd, PollFlags::IN))
            .collect();
        rustix::io::retry_on_intr(|| poll(&mut watched, None::<&Timespec>))?;
        let ready: Vec<bool> = watched.iter().map(|fd| !fd.revents().is_empty()).collect();
        rounds_after_exit += usize::from(ready[0]);
        for (stream, _) in streams
            .iter_mut()
            .filter(|stream| stream.from.is_some())
            .zip(&ready[1..])
            .filter(|(_, ready)| **ready)
        {
            let count = stream
                .from
                .as_mut()
                .map_or(Ok(0), |from| from.read(&mut buffer))?;
            stream
                .kept
                .extend(&buffer[..count.min(MAX_KEPT - stream.kept.len())]);
            if count == 0 || stream.to.write_all(&buffer[..count]).is_err() {
                stream.from = None;
            }
        }
    }
    let partial = streams
        .iter()
        .any(|stream| stream.from.is_some() || stream.kept.len() == MAX_KEPT);
    let kept = [0, 1].map(|index| String::from_utf8_lossy(&streams[index].kept).into_owned());
    // A process that the hook left behind keeps its way to the client.
    for Stream { from, to, .. } in streams {
        from.into_iter().for_each(|from| {
            drop(to.try_clone().and_then(|to| {
                Command::new("/bin/cat")
                    .stdin(from)
                    .stdout(to)
                    .stderr(Stdio::null())
                    .spawn()
            }))
        });
    }
    Ok((kept, partial))
}
