//! Processes and streams as PID 1 handles them: no blocking read, and every child reaped in one place.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::net::{RecvFlags, recv};
use rustix::process::{WaitOptions, wait};

/// The longest frame, log line or request.
const MAX_PENDING: usize = 16 << 20;

/// Bytes from a socket, gathered until they make a line or a request.
pub struct Inbox<S> {
    pub stream: S,
    pub pending: Vec<u8>,
    pub closed: bool,
    /// How much of `pending` is known to hold no line end.
    searched: usize,
}

impl<S: AsFd> Inbox<S> {
    pub fn new(stream: S) -> Self {
        Self {
            stream,
            pending: Vec::new(),
            closed: false,
            searched: 0,
        }
    }

    /// Takes what has arrived, and says whether anything had.
    pub fn fill(&mut self) -> io::Result<bool> {
        let mut buffer = [0; 1 << 16];
        match recv(&self.stream, &mut buffer[..], RecvFlags::DONTWAIT) {
            _ if self.closed => return Ok(false),
            Err(rustix::io::Errno::AGAIN | rustix::io::Errno::INTR) => return Ok(false),
            Ok((0, _)) | Err(_) => self.closed = true,
            Ok((count, _)) => self.pending.extend(&buffer[..count]),
        }
        if self.pending.len() > MAX_PENDING {
            return Err(io::Error::other(format!(
                "a frame or request is over {} MiB",
                MAX_PENDING >> 20
            )));
        }
        Ok(true)
    }

    /// Every whole line, and at the end of the stream what is left.
    pub fn lines(&mut self) -> Vec<String> {
        let last_end = self.pending[self.searched..]
            .iter()
            .rposition(|&byte| byte == b'\n')
            .map(|at| self.searched + at + 1);
        let whole: Vec<u8> = self
            .pending
            .drain(
                ..if self.closed {
                    self.pending.len()
                } else {
                    last_end.unwrap_or(0)
                },
            )
            .collect();
        self.searched = self.pending.len();
        String::from_utf8_lossy(&whole)
            .split_terminator('\n')
            .map(String::from)
            .collect()
    }
}

/// Starts children and collects their exit codes, and those of every orphan in the sandbox.
pub struct Children {
    env: BTreeMap<String, String>,
    /// Readable after each SIGCHLD.
    pub alarm: Inbox<UnixStream>,
    /// For each child not yet claimed, its code once it has ended.
    started: HashMap<u32, Option<Option<i32>>>,
}

impl Children {
    pub fn new(env: BTreeMap<String, String>) -> io::Result<Self> {
        let (alarm, bell) = UnixStream::pair()?;
        signal_hook::low_level::pipe::register(signal_hook::consts::SIGCHLD, bell)?;
        Ok(Self {
            env,
            alarm: Inbox::new(alarm),
            started: HashMap::new(),
        })
    }

    /// Each child leads a process group, so that a hook's `kill 0` stays out of the guest's.
    pub fn spawn(
        &mut self,
        argv: &[String],
        cwd: &str,
        [stdin, stdout, stderr]: [Stdio; 3],
    ) -> io::Result<u32> {
        let mut command = Command::new(&argv[0]);
        command
            .args(&argv[1..])
            .current_dir(cwd)
            .env_clear()
            .envs(&self.env)
            .process_group(0);
        let child = command.stdin(stdin).stdout(stdout).stderr(stderr).spawn();
        let pid = child
            .map_err(|error| io::Error::other(format!("cannot start {}: {error}", argv[0])))?
            .id();
        self.started.insert(pid, None);
        Ok(pid)
    }

    /// Socket pairs, unlike pipes, cannot be reopened through `/proc` by a hook that would forge frames.
    pub fn spawn_on_sockets(
        &mut self,
        argv: &[String],
        cwd: &str,
    ) -> io::Result<(u32, [UnixStream; 3])> {
        let [(stdin, a), (stdout, b), (stderr, c)] = [
            UnixStream::pair()?,
            UnixStream::pair()?,
            UnixStream::pair()?,
        ];
        let pid = self.spawn(argv, cwd, [a, b, c].map(|end| OwnedFd::from(end).into()))?;
        Ok((pid, [stdin, stdout, stderr]))
    }

    pub fn reap(&mut self) -> io::Result<()> {
        self.alarm.fill()?;
        self.alarm.pending.clear();
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
            self.started
                .entry(pid.as_raw_nonzero().get() as u32)
                .and_modify(|ended| *ended = Some(status.exit_status()));
        }
        Ok(())
    }

    pub fn exit_of(&self, pid: u32) -> Option<Option<i32>> {
        self.started.get(&pid).copied().flatten()
    }
}

/// The recorders that are alive, including any that has yet to report its hook.
pub fn recorders() -> BTreeSet<u32> {
    let pids = std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let is_recorder = |pid: &u32| {
        let is_guest = std::fs::read_link(format!("/proc/{pid}/exe"))
            .is_ok_and(|exe| exe.as_os_str() == crate::layout::GUEST);
        is_guest
            && std::fs::read(format!("/proc/{pid}/cmdline"))
                .is_ok_and(|line| line.windows(6).any(|part| part == b"sh\0-c\0"))
    };
    pids.filter(is_recorder).collect()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]

        #[test]
        fn lines_are_the_same_however_the_bytes_are_split(text in "[aé\n\r]{0,40}", size in 1..9usize) {
            let (mut writer, reader) = UnixStream::pair().unwrap();
            let (mut inbox, mut lines) = (Inbox::new(reader), Vec::new());
            for chunk in text.as_bytes().chunks(size) {
                writer.write_all(chunk).unwrap();
                inbox.fill().unwrap();
                lines.extend(inbox.lines());
            }
            drop(writer);
            inbox.fill().unwrap();
            lines.extend(inbox.lines());
            prop_assert_eq!(lines, text.split_terminator('\n').collect::<Vec<_>>());
        }
    }
}
