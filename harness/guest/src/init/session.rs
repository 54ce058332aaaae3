//! Performs the plan, an op at a time. Each op leaves its row in the journal.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::Value;
use tenterhook_core::client::{Client, Op, Phase, RunSpec, Turn};
use tenterhook_core::format::journal::Entry;
use tenterhook_core::format::observation::Origin;
use tenterhook_core::util::text::clipped;

use super::children::{Start, Streams, live_recorders};
use super::client_process::{RunningClient, Sockets};
use super::direct::{self, Order};
use super::disk::Disk;
use super::event_loop::EventLoop;
use super::files;
use super::guard_rows::GuardRows;
use super::journal::Journal;
use crate::observer::Observer;
use crate::private::COMMAND_OUTPUT;

/// How long a step waits for hooks that the client does not wait for.
const ASYNC_PATIENCE: Duration = Duration::from_secs(5);
/// How long a turn waits for a hook on an event that the client fires in its own time.
const EVENT_PATIENCE: Duration = Duration::from_secs(10);
/// How much of a command's output the journal keeps.
const MAX_OUTPUT_CHARS: usize = 20_000;

pub struct Session<'a> {
    client: &'a dyn Client,
    spec: &'a RunSpec<'a>,
    disk: Disk<'a>,
    events: EventLoop<'a>,
    /// The recorders that a step has already waited for in vain.
    lingering: BTreeSet<u32>,
    /// How many runs on the event that this step awaits the client had logged before it.
    runs_before_step: usize,
    direct_runs: usize,
    guard_rows: GuardRows,
}

impl<'a> Session<'a> {
    pub fn new(
        client: &'a dyn Client,
        spec: &'a RunSpec<'a>,
        journal: &'a mut Journal,
    ) -> io::Result<Self> {
        Ok(Self {
            client,
            spec,
            disk: Disk::new(spec),
            events: EventLoop::new(client, spec, journal)?,
            lingering: BTreeSet::new(),
            runs_before_step: 0,
            direct_runs: 0,
            guard_rows: GuardRows::default(),
        })
    }

    /// Even a run that gives up keeps what was observed.
    pub fn perform(mut self, plan: &'a [Phase]) -> io::Result<()> {
        let outcome = self.perform_phases(plan);
        self.events.finish()?;
        outcome
    }

    fn perform_phases(&mut self, plan: &'a [Phase]) -> io::Result<()> {
        for (index, phase) in plan.iter().enumerate() {
            if let Some(observer) = &self.events.observer {
                observer.begin_phase(index);
            }
            let label = phase.label.clone();
            self.events.journal.add(Entry::Step { label })?;
            let step = phase.step.map(|index| &self.spec.scenario.steps[index]);
            self.events.server.begin_step(step)?;
            if let Some(event) = phase.turn().and_then(|turn| turn.awaited_event.as_ref()) {
                self.runs_before_step = runs_logged(&self.events, event);
            }

            for op in &phase.ops {
                if let Err(error) = self.perform_op(op) {
                    let message = format!("in step `{}`, {error}", phase.label);
                    return Err(io::Error::other(message));
                }
            }
        }
        if self.spec.inputs.surveys_a_whole_life() {
            self.wait_for_stragglers()?;
        }
        Ok(())
    }

    /// A job that a hook has put in the background gets a while to end, before it counts as left
    /// running.
    fn wait_for_stragglers(&mut self) -> io::Result<()> {
        let awaited = "the processes that hooks left to end";
        let since = Instant::now();
        self.events.wait_for(awaited, |events| {
            let observer = events.observer.as_ref();
            !observer.is_some_and(Observer::has_stragglers) || since.elapsed() > ASYNC_PATIENCE
        })?;
        if since.elapsed() > ASYNC_PATIENCE {
            self.events.journal.add_wait(awaited, since)?;
        }
        Ok(())
    }

    fn perform_op(&mut self, op: &'a Op) -> io::Result<()> {
        let entry = match op {
            Op::Stage { folder, root } => self.disk.stage(*folder, root)?,
            Op::Write { path, text } => files::write(path, text)?,
            Op::Set { path, key, value } => files::set(path, key, *value)?,
            Op::Copies => self.disk.copies(),
            Op::Look(patterns) => files::look(patterns),
            Op::Survey => self.disk.survey(),
            Op::Schemas => self.read_schemas()?,
            Op::Exec { argv, cwd } => self.exec(argv, cwd)?,
            Op::Start { process, argv, cwd } => self.start(process, argv, cwd)?,
            Op::Stop => self.stop()?,
            Op::FireDirectly { target, change } => {
                self.direct_runs += 1;
                let order = Order {
                    target,
                    change: change.as_ref(),
                    serial: self.direct_runs,
                };
                Entry::DirectRun(direct::fire(self.spec, &mut self.events, order)?)
            }
            Op::FireRow(place) => self.guard_rows.fire(self.spec, &mut self.events, *place)?,
            Op::Echo(tool, form) => self.guard_rows.echo(&mut self.events, *tool, *form),
            // The row of each of these is the frame that it sends.
            Op::Control { name, params } => return self.control(name, params),
            Op::Turn(turn) => return self.turn(turn),
        };
        self.events.journal.add(entry)
    }

    fn read_schemas(&self) -> io::Result<Entry> {
        let mut executable = File::open(self.spec.executable())?;
        let schemas = self.spec.client.dialect.answer_schemas(&mut executable);
        Ok(Entry::Schemas { schemas })
    }

    fn spawn(&mut self, argv: &[String], cwd: &str, streams: Streams) -> io::Result<u32> {
        self.events.spawn(Start {
            argv,
            cwd,
            environment: &self.spec.environment(),
            streams,
            origin: Origin::Guest,
        })
    }

    fn exec(&mut self, argv: &[String], cwd: &str) -> io::Result<Entry> {
        let output = File::create(COMMAND_OUTPUT)?;
        let streams = Streams {
            stdin: Stdio::null(),
            stdout: output.try_clone()?.into(),
            stderr: output.into(),
        };
        let pid = self.spawn(argv, cwd, streams)?;
        let exit = self.wait_for_exit(&format!("{} to end", argv[0]), pid)?;

        let output = clipped(&files::start_of(COMMAND_OUTPUT), MAX_OUTPUT_CHARS);
        fs::remove_file(COMMAND_OUTPUT)?;
        Ok(Entry::Exec {
            argv: argv.to_vec(),
            exit,
            output,
        })
    }

    fn start(&mut self, process: &str, argv: &[String], cwd: &str) -> io::Result<Entry> {
        let (sockets, streams) = Sockets::open(self.spec.op_limit())?;
        let pid = self.spawn(argv, cwd, streams)?;
        let wire = self.client.wire(self.spec, process);
        self.events.client = Some(RunningClient::new(process, pid, wire, sockets));
        Ok(Entry::Start {
            process: process.into(),
            pid,
            argv: argv.to_vec(),
            env: self.spec.environment(),
            cwd: cwd.into(),
        })
    }

    fn stop(&mut self) -> io::Result<Entry> {
        let client = running(&mut self.events.client)?;
        client.hang_up(self.events.journal)?;
        let process = client.name.clone();
        let pid = client.pid;

        let code = self.wait_for_exit("the client to exit", pid)?;
        self.wait_for_recorders()?;
        self.events.client = None;
        Ok(Entry::Exit { process, code })
    }

    fn control(&mut self, name: &str, params: &Value) -> io::Result<()> {
        let frame = running(&mut self.events.client)?.wire.control(name, params);
        self.exchange(name, &frame)
    }

    fn turn(&mut self, turn: &'a Turn) -> io::Result<()> {
        let wire = &mut *running(&mut self.events.client)?.wire;
        self.events.server.begin_turn(turn, wire);
        let frame = wire.prompt(turn);
        self.exchange("the prompt", &frame)?;
        if let Some(event) = &turn.awaited_event {
            self.wait_for_hook_on(event)?;
        }
        self.wait_for_recorders()
    }

    fn wait_for_hook_on(&mut self, event: &str) -> io::Result<()> {
        let since = Instant::now();
        let awaited = format!("a hook on {event}");
        let earlier = self.runs_before_step;
        self.events.wait_for(&awaited, |events| {
            runs_logged(events, event) > earlier || since.elapsed() > EVENT_PATIENCE
        })?;
        if runs_logged(&self.events, event) == earlier {
            self.events.journal.add_wait(&awaited, since)?;
        }
        Ok(())
    }

    /// Sends one frame, and waits until it is answered and every hook that it started has answered
    /// too. `what` names the frame in errors.
    fn exchange(&mut self, what: &str, frame: &Value) -> io::Result<()> {
        let client = running(&mut self.events.client)?;
        let process = client.name.clone();
        let pid = client.pid;
        // A write fails if the client has died. Its last words and its exit say more than that
        // error, so they are waited for first.
        let sent = client.send(frame, self.events.journal);

        self.events
            .wait_for(&format!("an answer to {what}"), |events| {
                events.is_client_settled() || events.children.has_ended(pid)
            })?;
        if let Some(exit) = self.events.children.exit_of(pid)
            && !self.events.is_client_settled()
        {
            let code = exit.code;
            self.events.journal.add(Entry::Exit { process, code })?;
            let message = format!("the client ended before it answered {what}");
            return Err(io::Error::other(message));
        }
        sent
    }

    /// Gives the exit code, or `None` if a signal ended the process.
    fn wait_for_exit(&mut self, awaited: &str, pid: u32) -> io::Result<Option<i32>> {
        self.events
            .wait_for(awaited, |events| events.children.has_ended(pid))?;
        Ok(self.events.children.exit_of(pid).and_then(|exit| exit.code))
    }

    /// Async hooks get a while to finish, so that what they do belongs to the step that started
    /// them.
    fn wait_for_recorders(&mut self) -> io::Result<()> {
        let since = Instant::now();
        self.events.wait_for("async hooks", |_| {
            // The synthetic plugin's hooks do not pass through the recorder.
            self.spec.is_synthetic
                || live_recorders().is_subset(&self.lingering)
                || since.elapsed() > ASYNC_PATIENCE
        })?;
        if since.elapsed() > ASYNC_PATIENCE {
            self.lingering = live_recorders();
            self.events
                .journal
                .add_wait("hooks in the background to end", since)?;
        }
        Ok(())
    }
}

fn runs_logged(events: &EventLoop<'_>, event: &str) -> usize {
    let client = events.client.as_ref();
    client.map_or(0, |client| client.wire.runs_logged(event))
}

fn running(client: &mut Option<RunningClient>) -> io::Result<&mut RunningClient> {
    client
        .as_mut()
        .ok_or_else(|| io::Error::other("no client is running"))
}
