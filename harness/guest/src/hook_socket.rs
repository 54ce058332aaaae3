//! How the emitter and the recorder tell PID 1 of a hook.
//!
//! Each message is one line of JSON. PID 1 answers with one byte, once the row is in the journal.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use serde::{Deserialize, Serialize};
use tenterhook_core::format::journal::HookEnd;

use crate::private::HOOK_SOCKET;

#[derive(Clone, Copy, PartialEq)]
pub enum Reply {
    GoOn,
    /// The recorder is to run a script that gives a recorded answer, and not the hook.
    Echo,
}

/// `raw` is the hook's stdin.
#[derive(Serialize, Deserialize)]
pub enum Message {
    Marker {
        build: String,
        raw: String,
    },
    Start(HookStart),
    /// The process with this PID holds the hook's output open, for one that the hook left behind.
    Relay(u32),
    /// Its `own_ms` is only the processor's time. PID 1 adds to that, and fills in the run's number.
    End(HookEnd),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HookStart {
    /// The recorder's.
    pub pid: i32,
    pub command: String,
    pub root: Option<String>,
    pub raw: String,
    pub surroundings: Surroundings,
    /// PID 1 fills in this and `call`, since the input need not name them.
    pub event: String,
    pub call: String,
}

/// The rest of what it takes to launch a hook again. No row keeps it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Surroundings {
    /// The real one.
    pub shell: String,
    pub environment: BTreeMap<String, String>,
    pub folder: String,
}

/// The hook's end of the socket.
pub struct Link(UnixStream);

impl Link {
    pub fn open() -> io::Result<Self> {
        UnixStream::connect(HOOK_SOCKET).map(Self)
    }

    /// Waits for the reply, so that the row comes before anything that the hook goes on
    /// to cause.
    pub fn tell(&mut self, message: &Message) -> io::Result<Reply> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.0.write_all(&line)?;
        let mut reply = [0];
        self.0.read_exact(&mut reply)?;
        let is_echo = reply == [Reply::Echo as u8];
        Ok(if is_echo { Reply::Echo } else { Reply::GoOn })
    }
}
