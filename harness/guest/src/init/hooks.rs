//! PID 1's end of the hook socket. Markers and recorded runs become rows.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Instant;

use tenterhook_core::client::RunSpec;
use tenterhook_core::format::clue::ClueKind;
use tenterhook_core::format::journal::{Entry, HookEnd};
use tenterhook_core::format::observation::TreeNumber;
use tenterhook_core::hook::HookInput;
use tenterhook_core::util::json;

use super::echo::Echo;
use super::inbox::Inbox;
use super::journal::Journal;
use super::stopwatch::Stopwatch;
use super::watchdog::Watchdog;
use crate::hook_socket::{HookStart, Message, Reply};
use crate::observer::Observer;
use crate::private::{HOOK_SOCKET, ROOT_VARIABLE};

pub struct HookListener<'a> {
    spec: &'a RunSpec<'a>,
    listener: UnixListener,
    connections: Vec<Connection>,
    /// Each recorded run so far. Its number is its place, from 1.
    pub launches: Vec<HookStart>,
    pub echo: Echo,
    measures_own_time: bool,
    pub watchdog: Watchdog<'a>,
}

/// From one recorder or emitter.
struct Connection {
    inbox: Inbox<UnixStream>,
    /// From the recorder's report of a start until its report of the end.
    run: Option<OpenRun>,
}

struct OpenRun {
    number: u32,
    recorder_pid: i32,
    tree: Option<TreeNumber>,
    command: String,
    started: Instant,
    stopwatch: Option<Stopwatch>,
    is_cut_off: bool,
}

impl<'a> HookListener<'a> {
    pub fn listen(spec: &'a RunSpec<'a>) -> io::Result<Self> {
        fs::write(ROOT_VARIABLE, spec.client.variables.plugin_root)?;
        let listener = UnixListener::bind(HOOK_SOCKET)?;
        listener.set_nonblocking(true)?;
        Ok(Self {
            spec,
            listener,
            connections: Vec::new(),
            launches: Vec::new(),
            echo: Echo::default(),
            measures_own_time: spec.expects(|expect| expect.max_time.is_some()),
            watchdog: Watchdog::new(spec),
        })
    }

    pub fn sources(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let connections = self.connections.iter();
        connections
            .filter_map(|connection| connection.inbox.source())
            .chain([self.listener.as_fd()])
    }

    /// Says whether anything had arrived. `last_call` is the id of the stand-in model's.
    pub fn serve(
        &mut self,
        last_call: &str,
        observer: Option<&mut Observer<'a>>,
        journal: &mut Journal,
    ) -> io::Result<bool> {
        while let Ok((socket, _)) = self.listener.accept() {
            self.connections.push(Connection {
                inbox: Inbox::new(socket),
                run: None,
            });
        }
        let mut scribe = Scribe {
            spec: self.spec,
            last_call,
            launches: &mut self.launches,
            echo: &self.echo,
            measures_own_time: self.measures_own_time,
            observer,
            journal,
        };
        let mut was_busy = false;
        for connection in &mut self.connections {
            was_busy |= connection.serve(&mut scribe, &mut self.watchdog)?;
            if let Some(run) = &mut connection.run {
                if !run.is_cut_off {
                    run.is_cut_off =
                        self.watchdog
                            .end_if_overdue(&run.command, run.started, run.recorder_pid);
                }
                run.stopwatch.iter_mut().for_each(Stopwatch::look);
            }
        }
        self.connections
            .retain(|connection| !connection.inbox.is_closed());
        Ok(was_busy)
    }
}

impl Connection {
    fn serve(
        &mut self,
        scribe: &mut Scribe<'_, '_>,
        watchdog: &mut Watchdog<'_>,
    ) -> io::Result<bool> {
        let was_busy = self.inbox.fill()?;
        for line in self.inbox.take_lines() {
            let Ok(message) = serde_json::from_str(&line) else {
                continue;
            };
            let mut reply = Reply::GoOn;
            match message {
                Message::Marker { build, raw } => {
                    scribe.journal.add(Entry::Marker { build, raw })?
                }
                Message::Start(mut start) => {
                    scribe.name_its_cause(&mut start);
                    reply = scribe.echo.prepare(&start, scribe.launches)?;
                    self.run = Some(scribe.start(start)?);
                }
                Message::Relay(pid) => {
                    if let Some(run) = &self.run {
                        watchdog.watch_relay(&run.command, run.started, pid);
                    }
                }
                Message::End(end) => scribe.end(self.run.take(), end)?,
            }
            // The hook may have been killed since it wrote.
            let _ = self.inbox.socket.write_all(&[reply as u8]);
        }
        if self.inbox.is_closed()
            && let Some(run) = self.run.take()
        {
            scribe.end_unreported(&run)?;
        }
        Ok(was_busy)
    }
}

/// Writes the rows of recorded runs.
struct Scribe<'a, 'b> {
    spec: &'a RunSpec<'a>,
    last_call: &'b str,
    launches: &'b mut Vec<HookStart>,
    echo: &'b Echo,
    measures_own_time: bool,
    observer: Option<&'b mut Observer<'a>>,
    journal: &'b mut Journal,
}

impl Scribe<'_, '_> {
    fn name_its_cause(&self, start: &mut HookStart) {
        let input = json::parse(&start.raw);
        let input = HookInput(&input);
        start.event = self.spec.event_of(input).into();
        start.call = self.spec.client.call_of(input, self.last_call).into();
    }

    fn start(&mut self, start: HookStart) -> io::Result<OpenRun> {
        self.launches.push(start.clone());
        let number = self.launches.len() as u32;
        let HookStart {
            pid,
            command,
            root,
            raw,
            ..
        } = start;
        let observer = self.observer.as_ref();
        let tree = observer.map(|observer| observer.begin_hook(number, pid, &command));
        self.journal.add(Entry::HookStart {
            run: number,
            command: command.clone(),
            root,
            raw,
        })?;
        Ok(OpenRun {
            number,
            recorder_pid: pid,
            tree,
            command,
            started: Instant::now(),
            stopwatch: tree
                .filter(|_| self.measures_own_time)
                .map(Stopwatch::start),
            is_cut_off: false,
        })
    }

    fn end(&mut self, run: Option<OpenRun>, end: HookEnd) -> io::Result<()> {
        if let Some(run) = &run {
            self.end_tree(run)?;
        }
        let stopwatch = run.as_ref().and_then(|run| run.stopwatch.as_ref());
        let own_ms = stopwatch.zip(end.own_ms).map(|(stopwatch, processor_ms)| {
            // Several threads may compute at once.
            let sum = processor_ms.saturating_add(stopwatch.asleep.as_millis() as u64);
            sum.min(end.duration_ms)
        });
        // Runs are numbered from 1, so an end with no start fits none of them.
        let run = run.map_or(0, |run| run.number);
        self.journal.add(Entry::HookEnd(HookEnd {
            run,
            own_ms,
            unset_variables: self.unset_variables(run),
            ..end
        }))
    }

    fn unset_variables(&self, run: u32) -> Vec<String> {
        let place = (run as usize).checked_sub(1);
        let Some(launch) = place.map(|place| &self.launches[place]) else {
            return Vec::new();
        };
        let mut names = BTreeSet::new();
        for clue in self.spec.inputs.clues() {
            let is_set = launch.surroundings.environment.contains_key(&clue.name);
            if matches!(clue.kind, ClueKind::Variable { .. }) && !is_set {
                names.insert(clue.name.clone());
            }
        }
        Vec::from_iter(names)
    }

    /// A recorder that is killed cannot report the end itself.
    fn end_unreported(&mut self, run: &OpenRun) -> io::Result<()> {
        let likely_signal = self.end_tree(run)?;
        self.journal.add(Entry::HookEnd(HookEnd {
            run: run.number,
            signal: likely_signal.filter(|_| !run.is_cut_off),
            duration_ms: run.started.elapsed().as_millis() as u64,
            partial: true,
            cut_off: run.is_cut_off,
            ..HookEnd::default()
        }))
    }

    /// Gives the signal, other than the client's, that would account for the recorder's death.
    fn end_tree(&mut self, run: &OpenRun) -> io::Result<Option<i32>> {
        let (Some(observer), Some(tree)) = (&mut self.observer, run.tree) else {
            return Ok(None);
        };
        let Some(end) = observer.end_hook(tree) else {
            return Ok(None);
        };
        self.journal.add(Entry::Observation(end.observation))?;
        Ok(end.likely_signal)
    }
}
