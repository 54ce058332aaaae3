//! The package registry on the sandbox's loopback.

use std::io;
use std::net::{Ipv4Addr, TcpListener};

use tenterhook_core::format::layout::REGISTRY_PORT;

use super::journal::Journal;

pub struct Registry {
    listener: TcpListener,
}

impl Registry {
    pub fn listen() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, REGISTRY_PORT))?;
        listener.set_nonblocking(true)?;
        Ok(Self { listener })
    }

    /// Says whether anything had arrived. Nothing is on offer, so each connection is closed.
    pub fn serve(&mut self, _journal: &mut Journal) -> io::Result<bool> {
        Ok(self.listener.accept().is_ok())
    }
}
