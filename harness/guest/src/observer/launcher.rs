//! The thread that carries the filter, and starts the guest's children so that they inherit it.
//!
//! One filter then serves the whole run, and PID 1's own work is never held.

use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, Sender};
use std::{io, ptr, thread};

use super::listener::Listener;

const NAME: &str = "launcher";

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
        thread::Builder::new().name(NAME.into()).spawn(move || {
            // The handler of this signal makes a call that the filter holds. If it ran on this
            // thread within `fork`, which has the allocator's locks, the watcher could never answer.
            mask_child_signal(libc::SIG_BLOCK);
            // A send fails only once PID 1 has no more use for this thread.
            let _ = listener_out.send(Listener::install());
            for mut command in commands_in {
                let unblock = || {
                    mask_child_signal(libc::SIG_UNBLOCK);
                    Ok(())
                };
                // SAFETY: the closure only makes a system call, with no allocation or lock.
                unsafe { command.pre_exec(unblock) };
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

/// Blocks or unblocks SIGCHLD for the calling thread.
fn mask_child_signal(how: libc::c_int) {
    let mut signals = MaybeUninit::uninit();
    // SAFETY: the first call fills the set, and the others are given no other pointer.
    unsafe {
        libc::sigemptyset(signals.as_mut_ptr());
        libc::sigaddset(signals.as_mut_ptr(), libc::SIGCHLD);
        libc::pthread_sigmask(how, signals.as_ptr(), ptr::null_mut());
    }
}

#[cfg(test)]
mod tests {
    use std::{env, fs};

    use super::*;

    #[test]
    fn no_child_signal_is_handled_under_the_filter() {
        let Ok(_running) = Launcher::start() else {
            assert!(env::var_os("CI").is_none(), "no seccomp notifications");
            return eprintln!("NOT RUN: it needs seccomp notifications");
        };
        let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
        let mut statuses = threads.flat_map(|it| fs::read_to_string(it.path().join("status")));
        let status = statuses.find(|text| text.contains(NAME)).unwrap();
        let only_that_signal = 1 << (libc::SIGCHLD - 1);
        assert!(status.contains(&format!("SigBlk:\t{only_that_signal:016x}")));
    }
}
