//! The few system calls that have no safe wrapper. All of the sandbox's `unsafe` is here.
#![allow(unsafe_code)]

use std::os::fd::{AsRawFd, RawFd};
use std::{fs, io};

use rustix::net::{AddressFamily, SocketFlags, SocketType};
use rustix::process::Pid;
use rustix::thread::UnshareFlags;

const LOOPBACK: &str = "lo";
const INTERFACE_UP: i16 = libc::IFF_UP as i16;

/// Moves this process into new namespaces of every kind. Its next child is PID 1.
pub fn unshare_all() -> io::Result<()> {
    let flags = UnshareFlags::NEWUSER
        | UnshareFlags::NEWNS
        | UnshareFlags::NEWPID
        | UnshareFlags::NEWNET
        | UnshareFlags::NEWIPC
        | UnshareFlags::NEWUTS
        | UnshareFlags::NEWCGROUP;
    // SAFETY: the hazard is `FILES`, which would split the descriptor table between threads. It is
    // not set.
    Ok(unsafe { rustix::thread::unshare_unsafe(flags) }?)
}

/// Which of the two processes a call of [`fork`] has returned in.
pub enum Forked {
    Parent { child: Pid },
    Child,
}

/// Refuses a process that has threads.
pub fn fork() -> io::Result<Forked> {
    if fs::read_dir("/proc/self/task")?.count() != 1 {
        return Err(io::Error::other("the launcher has started a thread"));
    }
    // SAFETY: there is one thread, so the child inherits no lock that another thread holds.
    let pid = check(unsafe { libc::fork() })?;
    match Pid::from_raw(pid) {
        Some(child) => Ok(Forked::Parent { child }),
        None => Ok(Forked::Child),
    }
}

/// Keeps whatever descriptors the caller's shell left open from reaching the guest.
pub fn close_inherited_on_exec() -> io::Result<()> {
    for entry in fs::read_dir("/proc/self/fd")? {
        let name = entry?.file_name();
        if let Ok(descriptor) = name.to_string_lossy().parse::<RawFd>()
            && descriptor > libc::STDERR_FILENO
        {
            // SAFETY: this only sets a flag on a descriptor, and fails harmlessly on a closed one.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}

/// Leaves the caller's session keyring, which no namespace hides. A failure is ignored, since a
/// kernel without keyrings has none to leave.
pub fn leave_keyring() {
    let no_name = std::ptr::null::<libc::c_char>();
    // SAFETY: a null name asks for a new anonymous keyring; no memory is read or written.
    unsafe { libc::syscall(libc::SYS_keyctl, libc::KEYCTL_JOIN_SESSION_KEYRING, no_name) };
}

/// Undoes what `nohup` or a background job ignored, since an ignored signal survives `exec`.
pub fn default_signals() {
    for signal in 1..libc::SIGSYS {
        // SAFETY: the default action runs none of this program's code.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}

/// A new network namespace starts with its loopback interface down.
pub fn raise_loopback() -> io::Result<()> {
    let flags = interface_flags(LOOPBACK, FlagsCall::Get)?;
    interface_flags(LOOPBACK, FlagsCall::Set(flags | INTERFACE_UP))?;
    Ok(())
}

enum FlagsCall {
    Get,
    Set(i16),
}

/// Reads or sets an interface's flags, and gives them.
fn interface_flags(interface: &str, call: FlagsCall) -> io::Result<i16> {
    let socket = rustix::net::socket_with(
        AddressFamily::INET,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        None,
    )?;
    // SAFETY: `ifreq` is plain data, for which all zeroes is a valid value.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    // The last byte stays zero, to end the name.
    let name = &mut request.ifr_name[..libc::IFNAMSIZ - 1];
    for (slot, byte) in name.iter_mut().zip(interface.bytes()) {
        *slot = byte as libc::c_char;
    }
    let operation = match call {
        FlagsCall::Get => libc::SIOCGIFFLAGS,
        FlagsCall::Set(flags) => {
            request.ifr_ifru.ifru_flags = flags;
            libc::SIOCSIFFLAGS
        }
    };
    // SAFETY: both operations take a pointer to one `ifreq` with a terminated name, which outlives
    // the call.
    check(unsafe { libc::ioctl(socket.as_raw_fd(), operation as _, &raw mut request) })?;
    // SAFETY: the flags are the member that was written, above or by the kernel.
    Ok(unsafe { request.ifr_ifru.ifru_flags })
}

/// Turns the -1 of a failed call into its error.
fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(result)
}
