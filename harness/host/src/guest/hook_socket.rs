//! How the emitter and the recorder tell the guest of a hook: a JSON line each, acknowledged once it is journalled.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use serde::{Deserialize, Serialize};

use crate::journal::HookEnd;

pub const PATH: &str = "/sandbox/.tenterhook/hooks.sock";

#[derive(Serialize, Deserialize)]
pub enum Message {
    Marker {
        build: String,
        raw: String,
    },
    Start {
        pid: i32,
        command: String,
        root: Option<String>,
        raw: String,
    },
    End(HookEnd),
}

pub struct Link(UnixStream);

impl Link {
    pub fn open() -> io::Result<Self> {
        UnixStream::connect(PATH).map(Self)
    }

    /// Waiting for the acknowledgement puts the row before anything that the hook goes on to cause.
    pub fn tell(&mut self, message: &Message) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.0.write_all(&line)?;
        self.0.read_exact(&mut [0])
    }
}
