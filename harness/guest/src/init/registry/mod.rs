//! The package registry on the sandbox's loopback.
//!
//! It hands out the files that the host sent. That is done by a thread of its own, so that PID 1's
//! loop never waits for a download. Only that loop writes the journal, so the thread passes it each
//! miss, and holds the answer back until the row is written.

mod connection;
mod worker;

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use tenterhook_core::format::journal::Entry;
use tenterhook_core::format::layout::REGISTRY_PORT;
use tenterhook_core::format::registry::{self, Asked};

use self::connection::Miss;
use super::journal::Journal;
use crate::private;

/// A miss is journalled each time up to this, since the gate ties it to the hook that was running.
const MAX_REPEATS: usize = 64;
const MAX_ROWS: usize = 4096;

pub struct Registry {
    misses: Receiver<Miss>,
    times_journalled: BTreeMap<Asked, usize>,
    rows: usize,
}

impl Registry {
    pub fn listen() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, REGISTRY_PORT))?;
        let folder = Path::new(private::FOLDER).join(registry::FOLDER);
        Self::start(listener, &folder)
    }

    fn start(listener: TcpListener, folder: &Path) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        let (sender, misses) = mpsc::channel();
        let folder = folder.to_owned();
        thread::Builder::new().spawn(move || worker::run(&listener, &folder, &sender))?;
        Ok(Self {
            misses,
            times_journalled: BTreeMap::new(),
            rows: 0,
        })
    }

    /// Journals the misses that are waiting, and says whether any row was written.
    pub fn serve(&mut self, journal: &mut Journal) -> io::Result<bool> {
        let rows_before = self.rows;
        while let Ok(miss) = self.misses.try_recv() {
            if self.admit(&miss.asked) {
                journal.add(Entry::NotOffered {
                    ecosystem: miss.asked.ecosystem,
                    name: miss.asked.name.clone(),
                    version: miss.asked.version.clone(),
                })?;
            }
            miss.release();
        }
        Ok(self.rows > rows_before)
    }

    /// Counts a miss, unless it is past the bounds.
    fn admit(&mut self, asked: &Asked) -> bool {
        if self.rows == MAX_ROWS {
            return false;
        }
        let times = self.times_journalled.entry(asked.clone()).or_default();
        if *times == MAX_REPEATS {
            return false;
        }
        *times += 1;
        self.rows += 1;
        true
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::{Read, Write};
    use std::net::{SocketAddr, TcpStream};

    use super::*;

    fn request(address: SocketAddr, target: &str) -> TcpStream {
        let mut socket = TcpStream::connect(address).unwrap();
        write!(socket, "GET {target} HTTP/1.1\r\n\r\n").unwrap();
        socket
    }

    fn answer(mut socket: TcpStream) -> String {
        let mut text = String::new();
        socket.read_to_string(&mut text).unwrap();
        text
    }

    #[test]
    fn no_connection_holds_up_another_and_a_miss_waits_for_its_row() {
        let folder = std::env::temp_dir().join(format!("registry-{}", std::process::id()));
        fs::create_dir_all(folder.join("npm/a")).unwrap();
        let large = "x".repeat(16 << 20);
        fs::write(folder.join("npm/a/1.0.0.tgz"), &large).unwrap();
        fs::write(folder.join("npm/a/listing"), "{}").unwrap();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let address = listener.local_addr().unwrap();
        let mut registry = Registry::start(listener, &folder).unwrap();

        let _silent = TcpStream::connect(address).unwrap();
        let unread = request(address, "/a/-/a-1.0.0.tgz");
        let missed = request(address, "/a/-/a-2.0.0.tgz");
        let miss = registry.misses.recv().unwrap();
        assert!(answer(request(address, "/a")).ends_with("\r\n\r\n{}"));

        missed.set_nonblocking(true).unwrap();
        assert!(missed.peek(&mut [0]).is_err());
        missed.set_nonblocking(false).unwrap();
        let asked = miss.asked.clone();
        assert_eq!(asked.version.as_deref(), Some("2.0.0"));
        miss.release();
        assert!(answer(missed).starts_with("HTTP/1.1 404"));
        assert!(answer(unread).ends_with(&large));
        fs::remove_dir_all(folder).unwrap();

        let admitted = (0..1000).filter(|_| registry.admit(&asked)).count();
        assert_eq!(admitted, MAX_REPEATS);
    }
}
