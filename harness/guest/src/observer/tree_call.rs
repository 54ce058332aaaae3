//! Notes one call of a tree's process in that tree's ledger.
//!
//! None says that there was nothing to note, or that the call could not be read.

use std::mem::offset_of;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use libc::{iovec, msghdr, sockaddr_storage};
use tenterhook_core::format::layout::{GUEST, PORT, REAL_SH, REGISTRY_PORT};
use tenterhook_core::format::observation::{
    ActivityList, Connection, MAX_ITEMS, SandboxLimit, TreeNumber, kept_text,
};

use super::caller::{Caller, WORD_BYTES};
use super::calls::{Address, Buffer, Call, MAX_QUERY_BYTES};
use super::ledger::Ledger;
use super::network::{self, NAME_SERVER_PORT, Peer};
use super::processes::Status;
use super::starts::Start;
use super::trees::Trees;
use super::{limits, paths};

pub struct TreeCall<'a> {
    pub caller: Caller,
    pub tree: TreeNumber,
    pub trees: &'a mut Trees,
}

impl TreeCall<'_> {
    fn ledger(&mut self) -> Option<&mut Ledger> {
        self.trees.ledger(self.tree)
    }

    pub fn note(&mut self, call: Call) -> Option<()> {
        let caller = &mut self.caller;
        let ledger = self.trees.ledger(self.tree)?;
        match call {
            Call::Open { path, flags } => ledger.open(&caller.path(path)?, flags),
            Call::OpenAsTold { path, how } => {
                ledger.open(&caller.path(path)?, caller.word(how)? as i32)
            }
            Call::Probe(path) => ledger.probe(&caller.path(path)?),
            Call::Link(path) => ledger.write(&caller.path(path)?),
            Call::Remove(path) => {
                // A program that fills the disk may clear up before the next sample.
                if limits::is_scratch_full() {
                    ledger.reach(SandboxLimit::Scratch);
                }
                ledger.remove(&caller.path(path)?);
            }
            Call::Rename { from, to } => {
                let from = caller
                    .path(from)
                    .filter(|from| from.symlink_metadata().is_ok())?;
                ledger.remove(&from);
                ledger.write(&caller.path(to)?);
            }
            // The recorder only passes on to the shell that was asked for.
            Call::Start { .. } if caller.runs(GUEST) => {}
            Call::Start {
                path,
                argv,
                environment,
            } => ledger.start(Start::read(caller, path, argv, environment)?),
            Call::Connect { socket, peer } => self.connect(socket, peer)?,
            Call::Send { socket, data, peer } => self.send(socket, data, peer)?,
            Call::SendMessage { socket, header } => self.send_message(socket, header)?,
            Call::Kill { pid, signal } => self.kill(pid, signal)?,
            Call::HandleChildSignal { action } => restart_after_child_signals(caller, action)?,
        }
        Some(())
    }

    fn connect(&mut self, socket: i32, peer: Buffer) -> Option<()> {
        let bytes = self.caller.bytes(peer, size_of::<sockaddr_storage>())?;
        let connection = match Peer::parse(&bytes)? {
            Peer::Internet(address) => self.internet_connection(socket, address)?,
            Peer::File(path) => file_connection(&self.caller.working_folder()?.join(path))?,
        };
        self.ledger()?.connect(connection);
        Some(())
    }

    fn internet_connection(&mut self, socket: i32, peer: SocketAddr) -> Option<Connection> {
        let port = peer.port();
        if !peer.ip().is_loopback() && !peer.ip().is_unspecified() {
            let address = peer.ip().to_string();
            return Some(Connection::Outside { address, port });
        }
        // The C library connects such a socket to each address of a name, only to rank them.
        if port != NAME_SERVER_PORT && self.caller.is_udp(socket) {
            return None;
        }
        if port == REGISTRY_PORT {
            return Some(Connection::Registry);
        }
        if peer == SocketAddr::from((Ipv4Addr::LOCALHOST, PORT)) {
            self.expect_at_proxy(socket);
            return None;
        }
        let answered = self.ledger()?.has_tried(&Connection::Loopback {
            port,
            answered: true,
        }) || network::is_listening(port);
        Some(Connection::Loopback { port, answered })
    }

    /// Only the request will say what the connection is for. Finding its socket takes longer with
    /// each connection, so there is a limit.
    fn expect_at_proxy(&mut self, socket: i32) -> Option<()> {
        let inode = self.caller.inode_of(socket)?;
        let ledger = self.ledger()?;
        ledger.proxy_connections += 1;
        if ledger.proxy_connections > MAX_ITEMS {
            ledger.cut_short(ActivityList::Connections);
        } else {
            self.trees.proxy_sockets.insert(inode, self.tree);
        }
        Some(())
    }

    fn send(&mut self, socket: i32, data: Buffer, peer: Buffer) -> Option<()> {
        if !self.caller.is_udp(socket) {
            return None;
        }
        if peer.start != 0 {
            self.connect(socket, peer);
        }
        let message = self.caller.bytes(data, MAX_QUERY_BYTES as usize)?;
        let name = network::queried_name(&message)?;
        self.ledger()?
            .look_up(network::is_outside_name(&name).then_some(name));
        Some(())
    }

    fn send_message(&mut self, socket: i32, header: Address) -> Option<()> {
        let parts = self.field(header, offset_of!(msghdr, msg_iov))?;
        let data = Buffer {
            start: self.field(parts, offset_of!(iovec, iov_base))?,
            length: self.field(parts, offset_of!(iovec, iov_len))?,
        };
        let peer = Buffer {
            start: self.field(header, offset_of!(msghdr, msg_name))?,
            // The other half of this word is padding.
            length: self.field(header, offset_of!(msghdr, msg_namelen))? & u64::from(u32::MAX),
        };
        self.send(socket, data, peer)
    }

    fn field(&mut self, structure: Address, offset: usize) -> Option<u64> {
        self.caller.word(structure.checked_add(offset as u64)?)
    }

    /// A hook that signals its whole group, as `kill 0` does, ends its recorder too.
    fn kill(&mut self, target: i32, signal: i32) -> Option<()> {
        let tree = self.trees.running.get_mut(&self.tree)?;
        let root = tree.root.as_ref()?.pid;
        let reaches_root = match target {
            1.. => target == root,
            0 => Status::of(self.caller.pid)?.group == Status::of(root)?.group,
            -1 => true,
            _ => target == -Status::of(root)?.group,
        };
        if reaches_root && signal != 0 {
            tree.own_signal = Some(signal);
        }
        Some(())
    }
}

fn file_connection(file: &Path) -> Option<Connection> {
    let path = paths::tidy(file);
    (!paths::is_never_telling(&path)).then(|| Connection::Socket {
        path: kept_text(&path),
        answered: file
            .metadata()
            .is_ok_and(|found| found.file_type().is_socket()),
    })
}

/// A signal interrupts a held call, even one such as `stat` that it otherwise never could, unless
/// its handler asks for calls to be restarted. Bash and node ask for that. Dash does not, so a
/// child that ended at the wrong moment would make `[ -f FILE ]` false. It does not rely on being
/// interrupted, so the flag is added to its request.
fn restart_after_child_signals(caller: &mut Caller, action: Address) -> Option<()> {
    if action != 0 && caller.runs(REAL_SH) {
        // The flags follow the handler.
        let place = action.checked_add(WORD_BYTES)?;
        let flags = caller.word(place)?;
        caller.set_word(place, flags | libc::SA_RESTART as u64)?;
    }
    Some(())
}
