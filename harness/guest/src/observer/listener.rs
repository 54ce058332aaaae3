//! The kernel's side of seccomp user notification: installs the filter, and takes and releases
//! the calls that it holds.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::{io, mem};

use libc::{c_ulong, seccomp_notif, seccomp_notif_resp};
use rustix::ioctl::{Opcode, opcode};

use super::filter;

const RECEIVE: Opcode = opcode::read_write::<seccomp_notif>(b'!', 0);
const SEND: Opcode = opcode::read_write::<seccomp_notif_resp>(b'!', 1);
const SET_FLAGS: Opcode = opcode::write::<u64>(b'!', 4);
/// From Linux 6.6: the caller and the watcher hand one processor back and forth.
const SYNC_WAKE_UP: c_ulong = 1;
/// The second flag does nothing here. It makes kernels before 5.7 refuse the filter, since some of
/// those cannot let a held call go on.
const FLAGS: c_ulong =
    libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
/// From Linux 5.19: once the watcher has taken a call, only a fatal signal interrupts it.
const WAIT_KILLABLE: c_ulong = libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;

pub struct Listener(OwnedFd);

impl Listener {
    /// Filters this thread alone, and all that it starts. The sandbox has set `no_new_privs`.
    pub fn install() -> io::Result<Self> {
        let listener = install_with(FLAGS | WAIT_KILLABLE).or_else(|_| install_with(FLAGS))?;
        // SAFETY: it takes its flags by value. An older kernel refuses, and is only slower.
        unsafe { libc::ioctl(listener.as_raw_fd(), SET_FLAGS as _, SYNC_WAKE_UP) };
        Ok(Self(listener))
    }

    /// Waits for the next call.
    pub fn receive(&self) -> io::Result<seccomp_notif> {
        loop {
            // SAFETY: it is plain data, and the kernel requires it to be all zeroes.
            let mut held: seccomp_notif = unsafe { mem::zeroed() };
            // SAFETY: the kernel writes one `seccomp_notif`, which outlives the call.
            if unsafe { libc::ioctl(self.0.as_raw_fd(), RECEIVE as _, &raw mut held) } == 0 {
                return Ok(held);
            }
            // The second of these says that the caller was killed or interrupted meanwhile.
            let error = io::Error::last_os_error();
            if !matches!(error.raw_os_error(), Some(libc::EINTR | libc::ENOENT)) {
                return Err(error);
            }
        }
    }

    /// Lets the call go on as it was made, if its caller is still there.
    pub fn release(&self, held: &seccomp_notif) {
        let mut response = seccomp_notif_resp {
            id: held.id,
            val: 0,
            error: 0,
            flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
        };
        // SAFETY: the kernel reads one `seccomp_notif_resp`, which outlives the call.
        while unsafe { libc::ioctl(self.0.as_raw_fd(), SEND as _, &raw mut response) } != 0 {
            if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                return;
            }
        }
    }
}

fn install_with(flags: c_ulong) -> io::Result<OwnedFd> {
    let mut instructions = filter::program();
    let program = libc::sock_fprog {
        len: instructions.len() as u16,
        filter: instructions.as_mut_ptr(),
    };
    let operation = libc::SECCOMP_SET_MODE_FILTER;
    // SAFETY: the kernel copies the program, which outlives the call.
    let listener =
        unsafe { libc::syscall(libc::SYS_seccomp, operation, flags, &raw const program) };
    if listener < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) })
}
