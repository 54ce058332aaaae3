//! Says whose a process is.
//!
//! The tag is the process's soft limit on file locks, which Linux has not enforced since 2.4. A
//! limit passes to every descendant, even one that is orphaned or starts a session of its own, and
//! ends with the process. So the guest keeps no table of PIDs that could go stale.

use std::{io, process, ptr};

use tenterhook_core::format::observation::TreeNumber;

/// Far from any limit that a person would set.
const CLIENT: u64 = 1 << 60;
const RECORDER: u64 = CLIENT - 1;
/// A tree's tag has its number in the low bits, and above them the PID that it was given to.
const PID_SHIFT: u32 = TreeNumber::BITS;
/// Stands for the calling process.
const OWN_PID: i32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// A client process, or a child of one that has yet to start its program.
    Client,
    /// A recorder whose hook has started.
    Recorder,
    Tree(TreeNumber),
}

impl Tag {
    /// `pid` may be a thread's. None for the guest itself, and for a process that has gone.
    pub fn of(pid: i32) -> Option<Self> {
        match lock_limit(pid).ok()?.rlim_cur {
            CLIENT => Some(Self::Client),
            RECORDER => Some(Self::Recorder),
            libc::RLIM_INFINITY => None,
            other => Some(Self::Tree(other.checked_sub(CLIENT)? as TreeNumber)),
        }
    }

    pub fn give_to(self, pid: i32) -> io::Result<()> {
        let mut limit = lock_limit(pid)?;
        limit.rlim_cur = match self {
            Self::Client => CLIENT,
            Self::Recorder => RECORDER,
            Self::Tree(number) => CLIENT + ((pid as u64) << PID_SHIFT) + u64::from(number),
        };
        // SAFETY: the kernel reads one `rlimit`, which outlives the call.
        check(unsafe { libc::prlimit(pid, libc::RLIMIT_LOCKS, &limit, ptr::null_mut()) })
    }

    /// Only makes system calls, so it may be used between a fork and an exec.
    pub fn take(self) -> io::Result<()> {
        self.give_to(OWN_PID)
    }
}

/// Whether the observer saw the client start this very process, and not an ancestor of it.
pub fn is_first_of_a_tree() -> bool {
    let tag = lock_limit(OWN_PID)
        .ok()
        .and_then(|limit| limit.rlim_cur.checked_sub(CLIENT));
    tag.is_some_and(|tag| tag >> PID_SHIFT == u64::from(process::id()))
}

fn lock_limit(pid: i32) -> io::Result<libc::rlimit> {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the kernel writes one `rlimit`, which outlives the call.
    check(unsafe { libc::prlimit(pid, libc::RLIMIT_LOCKS, ptr::null(), &mut limit) })?;
    Ok(limit)
}

fn check(result: i32) -> io::Result<()> {
    if result < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}
