//! PID 1's side of the observer. It starts children under the filter, says when trees begin and
//! end, and is given their rows.

use std::io;
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::thread::{self, JoinHandle};

use tenterhook_core::client::{PhaseIndex, RunSpec, has_arguments_of};
use tenterhook_core::format::journal::Entry;
use tenterhook_core::format::layout::PORT;
use tenterhook_core::format::observation::{
    Aftermath, Connection, Hindrance, Observation, Origin, SandboxLimit, TreeNumber, kept_argv,
    kept_text,
};

use super::launcher::Launcher;
use super::limits::Gauges;
use super::trees::{Ended, Root, SharedTrees, Tree};
use super::watcher::Watcher;
use super::{hindrance, interest, network, processes, runaway};
use crate::tag::Tag;

pub struct Observer<'a> {
    spec: &'a RunSpec<'a>,
    launcher: Launcher,
    watcher: JoinHandle<io::Error>,
    trees: SharedTrees,
    gauges: Gauges,
}

/// What is known of a recorded hook as it ends.
pub struct ObservedEnd {
    pub observation: Observation,
    /// The signal that would account for its recorder's death, other than the client's.
    pub likely_signal: Option<i32>,
}

/// Starting.
impl<'a> Observer<'a> {
    pub fn start(spec: &'a RunSpec<'a>) -> io::Result<Result<Self, Hindrance>> {
        if let Some(hindrance) = hindrance::try_on_a_shell()? {
            return Ok(Err(hindrance));
        }
        let Ok((launcher, listener)) = Launcher::start() else {
            return Ok(Err(Hindrance::NoNotifications));
        };
        let search_path = spec.environment().remove("PATH").unwrap_or_default();
        let trees = SharedTrees::new(search_path.clone());
        let watcher = Watcher {
            trees: trees.clone(),
            absent_hooks: interest::absent_hooks(spec, &search_path),
        };
        let watcher = thread::Builder::new().spawn(move || watcher.watch(&listener))?;
        Ok(Ok(Self {
            spec,
            launcher,
            watcher,
            trees,
            gauges: Gauges::new(),
        }))
    }

    pub fn begin_phase(&self, phase: PhaseIndex) {
        self.trees.lock().phase = phase;
    }

    /// The client is no tree, even as an installer: each of its children is.
    pub fn spawn(
        &self,
        mut command: Command,
        argv: &[String],
        origin: Origin,
    ) -> io::Result<Child> {
        let tag = if argv[0] == self.spec.executable() {
            Tag::Client
        } else {
            Tag::Tree(self.trees.lock().begin(origin, kept_argv(argv), None))
        };
        // SAFETY: the closure only makes system calls, with no allocation or lock.
        unsafe { command.pre_exec(move || tag.take()) };
        let child = self.launcher.spawn(command)?;
        if let Tag::Tree(number) = tag
            && let Some(tree) = self.trees.lock().running.get_mut(&number)
        {
            tree.root = Root::of(child.id() as i32);
        }
        Ok(child)
    }

    /// The hook gets a new tree, since all that the recorder's has done so far is the harness's.
    pub fn begin_hook(&self, run: u32, recorder_pid: i32, command: &str) -> TreeNumber {
        let mut trees = self.trees.lock();
        let argv = vec![kept_text(command)];
        let number = trees.begin(Origin::Recorder(run), argv, Root::of(recorder_pid));
        trees.take_over_from_recorder(number, recorder_pid);
        // A recorder that has been killed meanwhile starts nothing.
        let _ = Tag::Tree(number).give_to(recorder_pid);
        number
    }
}

/// The proxy.
impl Observer<'_> {
    /// The tree that made this connection, which the proxy has just accepted.
    pub fn tree_behind(&self, accepted: &TcpStream) -> Option<TreeNumber> {
        if self.trees.lock().proxy_sockets.is_empty() || accepted.local_addr().ok()?.port() != PORT
        {
            return None;
        }
        let port = accepted.peer_addr().ok()?.port();
        let mut open = network::tcp_sockets();
        open.retain(|socket| socket.peer_port == PORT && socket.inode != 0);
        let expected = &mut self.trees.lock().proxy_sockets;
        if let Some(socket) = open.iter().find(|socket| socket.port == port) {
            return expected.remove(&socket.inode);
        }
        // The sender has closed its socket already, which can then be told only by elimination.
        let mut closed: Vec<u64> = expected.keys().copied().collect();
        closed.retain(|&inode| open.iter().all(|socket| socket.inode != inode));
        let first = closed.first()?;
        let is_of_one_tree = closed
            .iter()
            .all(|inode| expected[inode] == expected[first]);
        expected.remove(first).filter(|_| is_of_one_tree)
    }

    pub fn note_connection(&self, tree: TreeNumber, connection: Connection) {
        if let Some(ledger) = self.trees.lock().ledger(tree) {
            ledger.connect(connection);
        }
    }
}

/// Ending.
impl Observer<'_> {
    /// The rows of the trees that have ended since the last call, but for recorded hooks.
    pub fn take_ended(&mut self) -> io::Result<Vec<Entry>> {
        if self.watcher.is_finished() {
            return Err(io::Error::other("the guest's observer has stopped"));
        }
        self.end_overdue_hooks();
        let mut over = Vec::new();
        for (number, tree) in &self.trees.lock().running {
            if tree.is_over() {
                over.push(*number);
            }
        }
        if !over.is_empty() || self.gauges.is_due() {
            self.sample_limits();
        }
        Ok(self.end_all(over))
    }

    pub fn end_hook(&mut self, tree: TreeNumber) -> Option<ObservedEnd> {
        self.sample_limits();
        let own_signal = self.trees.lock().running.get(&tree)?.own_signal;
        let observation = self.end(tree)?;
        let limits = &observation.activity.limits_reached;
        let kill_for_memory = limits
            .contains(&SandboxLimit::Memory)
            .then_some(libc::SIGKILL);
        Some(ObservedEnd {
            observation,
            likely_signal: own_signal.or(kill_for_memory),
        })
    }

    /// Whether any process that outlived its tree's first is still alive.
    pub fn has_stragglers(&self) -> bool {
        let mut leavers = Vec::new();
        for (number, ended) in &self.trees.lock().ended {
            if ended.has_left_processes {
                leavers.push(*number);
            }
        }
        leavers
            .into_iter()
            .any(|tree| !processes::alive_in(tree).is_empty())
    }

    /// The run's last rows: the trees that are still running, and what each tree left behind.
    pub fn finish(mut self) -> Vec<Entry> {
        self.sample_limits();
        let running = self.trees.lock().running.keys().copied().collect();
        let mut rows = self.end_all(running);
        let ended = std::mem::take(&mut self.trees.lock().ended);
        for (tree, mut ended) in ended {
            let activity = ended.ledger.take();
            if ended.has_left_processes || !activity.is_empty() {
                let still_running = processes::alive_in(tree);
                rows.push(Entry::Aftermath(Aftermath {
                    tree,
                    activity,
                    still_running,
                }));
            }
        }
        rows
    }

    /// An exec-form hook passes no recorder, so it is held to its time limit here.
    fn end_overdue_hooks(&self) {
        let mut overdue = Vec::new();
        for (number, tree) in &mut self.trees.lock().running {
            if !tree.is_cut_off && self.is_overdue_hook(tree) {
                tree.is_cut_off = true;
                overdue.push(*number);
            }
        }
        overdue.into_iter().for_each(processes::kill_all_in);
    }

    fn is_overdue_hook(&self, tree: &Tree) -> bool {
        let age = tree.began.elapsed();
        // No hook has less time than this.
        if tree.origin != Origin::Client || age <= self.spec.scenario.hook_limit {
            return false;
        }
        let hooks = self.spec.all_hooks();
        let mut fitting = hooks
            .filter(|hook| has_arguments_of(hook, &tree.argv))
            .peekable();
        fitting.peek().is_some()
            && fitting.all(|hook| !hook.is_async() && age > self.spec.hook_limit(&hook.command))
    }

    fn end_runaways(&self) {
        let quota = self.spec.scenario.limits.quota(self.spec.format);
        for number in runaway::find(quota.processes) {
            let mut trees = self.trees.lock();
            let first = trees.running.get(&number).and_then(|it| it.root.as_ref());
            runaway::end(number, first.map(|root| root.pid));
            if let Some(ledger) = trees.ledger(number) {
                ledger.reach(SandboxLimit::Processes);
            }
        }
    }

    fn sample_limits(&mut self) {
        if self.spec.inputs.audit().is_some() {
            self.end_runaways();
        }
        for limit in self.gauges.sample() {
            for tree in self.trees.lock().running.values_mut() {
                tree.ledger.reach(limit);
            }
        }
    }

    fn end_all(&self, trees: Vec<TreeNumber>) -> Vec<Entry> {
        let observations = trees.into_iter().filter_map(|tree| self.end(tree));
        observations.map(Entry::Observation).collect()
    }

    /// None for a tree that is not worth a row.
    fn end(&self, number: TreeNumber) -> Option<Observation> {
        let left_running = processes::alive_in(number);
        let mut trees = self.trees.lock();
        let mut tree = trees.running.remove(&number)?;
        let has_used_proxy = tree.ledger.proxy_connections > 0;
        let mut observation = Observation {
            tree: number,
            origin: tree.origin,
            phase: tree.phase,
            argv: tree.argv,
            activity: tree.ledger.take(),
            left_running,
            cut_off: tree.is_cut_off,
        };
        interest::drop_clients_searches(self.spec, &mut observation);
        if !has_used_proxy && !interest::is_worth_a_row(self.spec, &observation) {
            return None;
        }
        let has_left_processes = !observation.left_running.is_empty();
        trees.ended.insert(
            number,
            Ended {
                ledger: tree.ledger,
                has_left_processes,
            },
        );
        Some(observation)
    }
}
