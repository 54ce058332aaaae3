//! The thread that carries the filter, and starts the guest's children so that they inherit it.
//!
//! One filter then serves the whole run, and PID 1's own work is never held.

use std::io;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use super::listener::Listener;

pub struct Launcher {
    commands: Sender<Command>,
    children: Receiver<io::Result<Child>>,
}

impl Launcher {
    /// Nothing can be started until some thread serves the listener.
    pub fn start() -> io::Result<(Self, Listener)> {
        let (listener_out, listener) = mpsc::channel();
        let (commands, commands_in) = mpsc::channel::<Command>();
        let (children_out, children) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            // A send fails only once PID 1 has no more use for this thread.
            let _ = listener_out.send(Listener::install());
            for mut command in commands_in {
                let _ = children_out.send(command.spawn());
            }
        })?;
        let listener = listener.recv().map_err(io::Error::other)??;
        Ok((Self { commands, children }, listener))
    }

    pub fn spawn(&self, command: Command) -> io::Result<Child> {
        self.commands.send(command).map_err(io::Error::other)?;
        self.children.recv().map_err(io::Error::other)?
    }
}
