//! The trees of one run. The watcher adds to them, and PID 1's thread makes rows of them.

use std::collections::{BTreeMap, HashMap};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use tenterhook_core::format::observation::{Origin, TreeNumber};

use super::ledger::Ledger;

#[derive(Clone)]
pub struct SharedTrees(Arc<Mutex<Trees>>);

impl SharedTrees {
    /// `search_path` is the one that the guest gives its children.
    pub fn new(search_path: String) -> Self {
        Self(Arc::new(Mutex::new(Trees {
            search_path,
            ..Trees::default()
        })))
    }

    /// Every held call waits for this lock, so nothing that can block is done under it.
    pub fn lock(&self) -> MutexGuard<'_, Trees> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub struct Trees {
    /// The current one.
    pub phase: usize,
    search_path: String,
    begun: TreeNumber,
    /// Those whose first process has not been seen to end.
    pub running: BTreeMap<TreeNumber, Tree>,
    /// The ledgers of those that have a row, for what is done after it.
    pub ended: BTreeMap<TreeNumber, Ended>,
    /// By inode: the sockets that trees have connected to the proxy, and that it has yet to accept.
    pub proxy_sockets: HashMap<u64, TreeNumber>,
}

pub struct Tree {
    pub origin: Origin,
    pub phase: usize,
    pub argv: Vec<String>,
    pub root: Option<Root>,
    pub ledger: Ledger,
    /// The last that one of its own processes sent to its first.
    pub own_signal: Option<i32>,
    pub began: Instant,
    pub is_cut_off: bool,
}

pub struct Ended {
    pub ledger: Ledger,
    pub has_left_processes: bool,
}

/// A tree's first process.
pub struct Root {
    pub pid: i32,
    /// Readable once it has ended.
    exit: OwnedFd,
}

impl Root {
    /// None if it has gone already.
    pub fn of(pid: i32) -> Option<Self> {
        let exit = pidfd_open(Pid::from_raw(pid)?, PidfdFlags::empty()).ok()?;
        Some(Self { pid, exit })
    }

    fn has_ended(&self) -> bool {
        let mut watched = [PollFd::new(&self.exit, PollFlags::IN)];
        poll(&mut watched, Some(&Timespec::default())) == Ok(1)
    }
}

impl Tree {
    /// A recorded hook's end comes from the recorder, which outlives it.
    pub fn is_over(&self) -> bool {
        !matches!(self.origin, Origin::Recorder(_))
            && self.root.as_ref().is_none_or(Root::has_ended)
    }
}

impl Trees {
    pub fn begin(&mut self, origin: Origin, argv: Vec<String>, root: Option<Root>) -> TreeNumber {
        self.begun += 1;
        let tree = Tree {
            origin,
            phase: self.phase,
            argv,
            root,
            ledger: Ledger::new(&self.search_path),
            own_signal: None,
            began: Instant::now(),
            is_cut_off: false,
        };
        self.running.insert(self.begun, tree);
        self.begun
    }

    /// Ends the tree that the recorder began as, with no row. The hook's keeps what that one learnt
    /// of the search path.
    pub fn take_over_from_recorder(&mut self, hook: TreeNumber, recorder_pid: i32) {
        let recorders = self.running.extract_if(..hook, |_, tree| {
            let root = tree.root.as_ref().map(|root| root.pid);
            tree.origin == Origin::Client && root == Some(recorder_pid)
        });
        if let Some((_, mut recorder)) = recorders.last()
            && let Some(ledger) = self.ledger(hook)
        {
            // Emptying a ledger leaves only its search path.
            recorder.ledger.take();
            *ledger = recorder.ledger;
        }
    }

    /// None for a tree that ended with nothing of interest.
    pub fn ledger(&mut self, number: TreeNumber) -> Option<&mut Ledger> {
        match self.running.get_mut(&number) {
            Some(tree) => Some(&mut tree.ledger),
            None => Some(&mut self.ended.get_mut(&number)?.ledger),
        }
    }
}
