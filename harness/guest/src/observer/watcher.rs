//! The thread that takes each held call, notes it for the caller's tree, and lets it go on.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{io, process};

use libc::{c_long, seccomp_notif};
use tenterhook_core::format::observation::Origin;
use tenterhook_core::util::path::name_of;

use super::caller::Caller;
use super::calls::{Call, PathAt, traps};
use super::listener::Listener;
use super::paths;
use super::processes::Status;
use super::starts::Start;
use super::tree_call::TreeCall;
use super::trees::{Root, SharedTrees};
use crate::tag::Tag;

pub struct Watcher {
    pub trees: SharedTrees,
    /// Where the client's search for an exec-form hook's missing program ends.
    pub absent_hooks: BTreeSet<PathBuf>,
}

impl Watcher {
    /// Returns only if the kernel fails it.
    pub fn watch(&self, listener: &Listener) -> io::Error {
        loop {
            match listener.receive() {
                Ok(held) => {
                    self.note(&held);
                    listener.release(&held);
                }
                Err(error) => return error,
            }
        }
    }

    /// Here and below, None says that there was nothing to note, or that it could not be read.
    fn note(&self, held: &seccomp_notif) -> Option<()> {
        let trap = traps().find(|trap| trap.number == c_long::from(held.data.nr))?;
        let call = (trap.read)(held.data.args);
        let pid = held.pid as i32;
        match Tag::of(pid)? {
            Tag::Client => self.note_for_client(pid, &call),
            Tag::Tree(tree) => {
                let caller = Caller::open(pid)?;
                let trees = &mut *self.trees.lock();
                TreeCall {
                    caller,
                    tree,
                    trees,
                }
                .note(call)
            }
            Tag::Recorder => None,
        }
    }

    /// Of all that the client does, only the starting of a child counts.
    fn note_for_client(&self, pid: i32, call: &Call) -> Option<()> {
        if let Call::Start {
            path,
            argv,
            environment,
        } = *call
        {
            let start = Start::read(&mut Caller::open(pid)?, path, argv, environment)?;
            self.begin_tree(pid, start)
        } else if let Call::Probe(path) = *call
            && !self.absent_hooks.is_empty()
        {
            self.note_absent_hook(Caller::open(pid)?, path)
        } else {
            None
        }
    }

    fn begin_tree(&self, pid: i32, start: Start) -> Option<()> {
        let is_the_client = Status::of(pid)?.parent as u32 == process::id();
        if is_the_client {
            return None;
        }
        let mut trees = self.trees.lock();
        let tree = trees.begin(Origin::Client, start.argv.clone(), Root::of(pid));
        trees.ledger(tree)?.start(start);
        Tag::Tree(tree).give_to(pid).ok()
    }

    /// Such a hook gets a tree with no process, which says what was missing.
    fn note_absent_hook(&self, mut caller: Caller, path: PathAt) -> Option<()> {
        let path = paths::tidy(self.absent_hooks.get(&caller.path(path)?)?);
        let mut trees = self.trees.lock();
        let tree = trees.begin(Origin::Client, vec![name_of(&path).into()], None);
        trees.ledger(tree)?.search_in_vain(&path, true);
        Some(())
    }
}
