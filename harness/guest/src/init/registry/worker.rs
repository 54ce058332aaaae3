//! The registry's thread. It serves all connections at once, since more threads would count against
//! the sandbox's limit on processes.

use std::net::TcpListener;
use std::path::Path;
use std::sync::mpsc::Sender;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::connection::{Connection, Miss};

/// Further ones wait in the kernel's queue. Each takes up to two descriptors.
const MAX_CONNECTIONS: usize = 256;

/// A miss that is being journalled has no descriptor to wait on, so it is looked at this often.
const TICK: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 2_000_000,
};

/// Never returns: the thread ends with the guest.
pub fn run(listener: &TcpListener, folder: &Path, misses: &Sender<Miss>) {
    let mut connections = Vec::new();
    loop {
        sleep_until_ready(listener, &connections);
        while connections.len() < MAX_CONNECTIONS
            && let Ok((socket, _)) = listener.accept()
        {
            connections.extend(Connection::new(socket).ok());
        }
        // A peer that has gone away is its own business.
        connections.retain_mut(|connection| connection.advance(folder, misses).unwrap_or(false));
    }
}

fn sleep_until_ready(listener: &TcpListener, connections: &[Connection]) {
    let mut watched: Vec<PollFd<'_>> = connections.iter().filter_map(Connection::awaited).collect();
    let timeout = (watched.len() < connections.len()).then_some(&TICK);
    if connections.len() < MAX_CONNECTIONS {
        watched.push(PollFd::new(listener, PollFlags::IN));
    }
    // After a signal, the caller finds nothing to do and comes back.
    let _ = poll(&mut watched, timeout);
}
