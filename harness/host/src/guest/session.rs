//! Performs the plan. One thread serves every stream, so the journal's order is the order in which things were seen.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::Value;

use super::disk::{self, Disk};
use super::hooks::Hooks;
use super::process::{self, Children, Inbox};
use super::stand_in::StandIn;
use super::{Journal, PRIVATE, http};
use crate::brief::{Brief, PORT};
use crate::client::Wire;
use crate::journal::{Direction, Entry};
use crate::plan::{Op, Phase, Turn};

/// How long a step waits for hooks that the client does not wait for.
const ASYNC_PATIENCE: Duration = Duration::from_secs(5);
/// Deadlines and `/proc` have no descriptor to wait on, so they are looked at this often.
const TICK: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 20_000_000,
};

pub struct Session<'a> {
    brief: &'a Brief<'a>,
    journal: &'a mut Journal,
    disk: Disk<'a>,
    children: Children,
    hooks: Hooks,
    stand_in: StandIn<'a>,
    listeners: Vec<TcpListener>,
    requests: Vec<Inbox<TcpStream>>,
    client: Option<Running>,
    /// Recorders that a step has already waited for in vain.
    lingering: BTreeSet<u32>,
}

struct Running {
    name: String,
    pid: u32,
    wire: Box<dyn Wire>,
    stdin: Option<UnixStream>,
    stdout: Inbox<UnixStream>,
    stderr: Inbox<UnixStream>,
    /// When the open question was first seen.
    asked: Option<Instant>,
}

impl<'a> Session<'a> {
    pub fn new(brief: &'a Brief<'a>, journal: &'a mut Journal) -> io::Result<Self> {
        let stand_in = StandIn::new(brief);
        let listen = |port| {
            TcpListener::bind((Ipv4Addr::LOCALHOST, port))
                .and_then(|server| server.set_nonblocking(true).map(|()| server))
        };
        let background: Vec<_> = brief
            .all_hooks()
            .map(|(_, hook)| hook.clone())
            .filter(|hook| hook.is_async())
            .collect();
        let is_background =
            move |command: &str| background.iter().any(|hook| hook.is_command(command, None));
        Ok(Self {
            listeners: stand_in
                .ports()
                .into_iter()
                .filter(|port| *port != PORT)
                .chain([PORT])
                .map(listen)
                .collect::<io::Result<_>>()?,
            disk: Disk::new(brief),
            children: Children::new(brief.environment())?,
            hooks: Hooks::listen(brief.scenario.hook_limit, Box::new(is_background))?,
            requests: Vec::new(),
            client: None,
            lingering: BTreeSet::new(),
            brief,
            journal,
            stand_in,
        })
    }

    pub fn perform(&mut self, plan: &'a [Phase]) -> io::Result<()> {
        for phase in plan {
            self.journal.add(Entry::Step {
                label: phase.label.clone(),
            })?;
            self.stand_in
                .begin_step(phase.step.map(|step| &self.brief.scenario.steps[step]));
            for op in &phase.ops {
                self.op(op).map_err(|error| {
                    io::Error::other(format!("in step `{}`, {error}", phase.label))
                })?;
            }
        }
        Ok(())
    }

    fn op(&mut self, op: &'a Op) -> io::Result<()> {
        let entry = match op {
            Op::Stage { folder, root } => self.disk.stage(*folder, root)?,
            Op::Write { path, text } => disk::write(path, text)?,
            Op::Set { path, key, value } => disk::set(path, key, *value)?,
            Op::Copies => self.disk.copies(),
            Op::Look(patterns) => disk::look(patterns),
            Op::Survey => self.disk.survey(),
            Op::Schemas => Entry::Schemas {
                schemas: self
                    .brief
                    .client
                    .schemas_in(&mut File::open(self.brief.executable())?),
            },
            Op::Exec { argv, cwd } => self.exec(argv, cwd)?,
            Op::Start { process, argv, cwd } => self.start(process, argv, cwd)?,
            Op::Stop => self.stop()?,
            Op::Control { name, params } => {
                return self.exchange(name, |wire| wire.control(name, params));
            }
            Op::Turn(turn) => return self.turn(turn),
        };
        self.journal.add(entry)
    }

    fn exec(&mut self, argv: &[String], cwd: &str) -> io::Result<Entry> {
        let path = format!("{PRIVATE}/output");
        let output = File::create(&path)?;
        let pid = self.children.spawn(
            argv,
            cwd,
            [Stdio::null(), output.try_clone()?.into(), output.into()],
        )?;
        self.wait_for(&format!("{} to end", argv[0]), |session| {
            session.children.exit_of(pid).is_some()
        })?;
        let output = crate::text::clipped(&disk::head(&path), 20_000);
        std::fs::remove_file(path)?;
        Ok(Entry::Exec {
            argv: argv.to_vec(),
            exit: self.children.exit_of(pid).flatten(),
            output,
        })
    }

    fn start(&mut self, process: &str, argv: &[String], cwd: &str) -> io::Result<Entry> {
        let (pid, [stdin, stdout, stderr]) = self.children.spawn_on_sockets(argv, cwd)?;
        stdin.set_write_timeout(Some(self.brief.op_limit()))?;
        let (wire, stdout, stderr) = (
            self.brief.client.wire(self.brief, process),
            Inbox::new(stdout),
            Inbox::new(stderr),
        );
        self.client = Some(Running {
            name: process.into(),
            pid,
            wire,
            stdin: Some(stdin),
            stdout,
            stderr,
            asked: None,
        });
        Ok(Entry::Start {
            process: process.into(),
            pid,
            argv: argv.to_vec(),
            env: self.brief.environment(),
            cwd: cwd.into(),
        })
    }

    fn running(&mut self) -> io::Result<&mut Running> {
        self.client
            .as_mut()
            .ok_or_else(|| io::Error::other("no client is running"))
    }

    fn stop(&mut self) -> io::Result<Entry> {
        let client = self.running()?;
        client.stdin = None;
        let (process, pid) = (client.name.clone(), client.pid);
        self.journal.add(Entry::Hangup {
            process: process.clone(),
        })?;
        self.wait_for("the client to exit", |session| {
            session.children.exit_of(pid).is_some()
        })?;
        self.wait_for_recorders()?;
        self.client = None;
        Ok(Entry::Exit {
            process,
            code: self.children.exit_of(pid).flatten(),
        })
    }

    fn turn(&mut self, turn: &'a Turn) -> io::Result<()> {
        if let Some(client) = &self.client {
            self.stand_in.begin_turn(turn, &*client.wire);
        }
        self.exchange("the prompt", |wire| wire.prompt(turn))?;
        self.wait_for_recorders()
    }

    /// Sends one frame, and waits until it is answered and every hook that it started has answered too.
    fn exchange(
        &mut self,
        what: &str,
        frame: impl FnOnce(&mut dyn Wire) -> Value,
    ) -> io::Result<()> {
        let frame = frame(&mut *self.running()?.wire);
        let pid = self.running()?.pid;
        let sent = self.send(&frame);
        let settled = |session: &Self| {
            session
                .client
                .as_ref()
                .is_some_and(|client| client.wire.settled())
        };
        self.wait_for(&format!("an answer to {what}"), |session| {
            settled(session) || session.children.exit_of(pid).is_some()
        })?;
        let Some(code) = self.children.exit_of(pid).filter(|_| !settled(self)) else {
            return sent;
        };
        let process = self.running()?.name.clone();
        self.journal.add(Entry::Exit { process, code })?;
        Err(io::Error::other(format!(
            "the client ended before it answered {what}"
        )))
    }

    fn send(&mut self, frame: &Value) -> io::Result<()> {
        let (process, raw) = (self.running()?.name.clone(), frame.to_string());
        let line = format!("{raw}\n");
        self.journal.add(Entry::Frame {
            process,
            dir: Direction::ToClient,
            raw,
        })?;
        self.running()?
            .stdin
            .as_mut()
            .map_or(Ok(()), |stdin| stdin.write_all(line.as_bytes()))
    }

    /// Async hooks get a while to finish, so that what they do belongs to the step that started them.
    fn wait_for_recorders(&mut self) -> io::Result<()> {
        let since = Instant::now();
        let pending = |session: &Self| {
            !session.brief.synthetic && !process::recorders().is_subset(&session.lingering)
        };
        self.wait_for("async hooks", |session| {
            !pending(session) || since.elapsed() > ASYNC_PATIENCE
        })?;
        if since.elapsed() > ASYNC_PATIENCE {
            self.lingering = process::recorders();
            self.journal
                .waited("hooks in the background to end", since)?;
        }
        Ok(())
    }

    /// Serves every stream until the condition holds with nothing left to read.
    fn wait_for(&mut self, what: &str, done: impl Fn(&Self) -> bool) -> io::Result<()> {
        let (since, limit) = (Instant::now(), self.brief.op_limit());
        loop {
            let (was_done, busy) = (done(self), self.serve()?);
            if was_done && !busy {
                return Ok(());
            }
            if since.elapsed() > limit {
                return Err(io::Error::other(format!(
                    "the guest waited {} s for {what}",
                    limit.as_secs()
                )));
            }
            if !busy && !done(self) {
                self.await_input()?;
            }
        }
    }

    fn await_input(&self) -> io::Result<()> {
        let outputs = self
            .client
            .iter()
            .flat_map(|client| [&client.stdout, &client.stderr])
            .chain([&self.children.alarm]);
        let sources = (outputs
            .filter(|inbox| !inbox.closed)
            .map(|inbox| inbox.stream.as_fd()))
        .chain(self.listeners.iter().map(AsFd::as_fd))
        .chain(self.requests.iter().map(|inbox| inbox.stream.as_fd()))
        .chain(self.hooks.sources());
        let mut watched: Vec<PollFd<'_>> = sources
            .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN))
            .collect();
        Ok(rustix::io::retry_on_intr(|| poll(&mut watched, Some(&TICK))).map(drop)?)
    }

    /// The client's frames come first, since they were written before whatever a hook or a request goes on to say.
    fn serve(&mut self) -> io::Result<bool> {
        self.children.reap()?;
        let busy =
            self.serve_client()? | self.hooks.serve(self.journal)? | self.serve_requests()?;
        if !busy {
            self.answer_question()?;
        }
        Ok(busy)
    }

    fn serve_client(&mut self) -> io::Result<bool> {
        let Some(client) = &mut self.client else {
            return Ok(false);
        };
        let busy = client.stderr.fill()? | client.stdout.fill()?;
        for raw in client.stderr.lines() {
            if client.wire.hear_log(&raw) {
                self.journal.add(Entry::Log {
                    process: client.name.clone(),
                    raw,
                })?;
            }
        }
        for raw in client.stdout.lines() {
            client
                .wire
                .hear(&serde_json::from_str(&raw).unwrap_or_default());
            self.journal.add(Entry::Frame {
                process: client.name.clone(),
                dir: Direction::FromClient,
                raw,
            })?;
        }
        Ok(busy)
    }

    fn serve_requests(&mut self) -> io::Result<bool> {
        for listener in &self.listeners {
            self.requests
                .extend(listener.incoming().map_while(Result::ok).map(Inbox::new));
        }
        let mut busy = false;
        for inbox in &mut self.requests {
            if !inbox.fill()? {
                continue;
            }
            busy = true;
            if let Some(request) = http::parse(&inbox.pending) {
                let wire = self.client.as_ref().map(|client| &*client.wire);
                self.stand_in
                    .answer(&request, &inbox.stream, wire, self.journal)?;
                inbox.closed = true;
            }
        }
        self.requests.retain(|inbox| !inbox.closed);
        Ok(busy)
    }

    /// Approves like a user, once the hooks have had their say.
    fn answer_question(&mut self) -> io::Result<()> {
        let Some(client) = self.client.as_mut().filter(|client| client.stdin.is_some()) else {
            return Ok(());
        };
        let Some(question) = client.wire.question() else {
            client.asked = None;
            return Ok(());
        };
        let since = *client.asked.get_or_insert_with(Instant::now);
        match question.premature {
            Some((_, patience)) if since.elapsed() < patience => return Ok(()),
            Some((reason, _)) => self.journal.waited(reason, since)?,
            None => {}
        }
        client.asked = None;
        client.wire.answered();
        self.send(&question.answer)
    }
}
