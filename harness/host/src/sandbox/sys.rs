//! The few system calls that have no safe wrapper. All of the sandbox's `unsafe` is here.
#![allow(unsafe_code)]

use std::os::fd::AsRawFd;
use std::{fs, io};

use rustix::net::{AddressFamily, SocketFlags, SocketType};
use rustix::process::Pid;
use rustix::thread::UnshareFlags;

/// Moves this process into new namespaces of every kind. Its next child is PID 1.
pub fn unshare_all() -> io::Result<()> {
    let flags = UnshareFlags::NEWUSER
        | UnshareFlags::NEWNS
        | UnshareFlags::NEWPID
        | UnshareFlags::NEWNET
        | UnshareFlags::NEWIPC
        | UnshareFlags::NEWUTS
        | UnshareFlags::NEWCGROUP;
    // SAFETY: the hazard is `FILES`, which would split the descriptor table between threads. It is not set.
    Ok(unsafe { rustix::thread::unshare_unsafe(flags) }?)
}

/// Gives the child's id to the parent, and `None` to the child. Refuses a process that has threads.
pub fn fork() -> io::Result<Option<Pid>> {
    if fs::read_dir("/proc/self/task")?.count() != 1 {
        return Err(io::Error::other("the launcher has started a thread"));
    }
    // SAFETY: there is one thread, so the child inherits no lock that another thread holds.
    check(unsafe { libc::fork() }).map(Pid::from_raw)
}

/// Keeps whatever descriptors the caller's shell left open from reaching the guest.
pub fn close_inherited_on_exec() -> io::Result<()> {
    for entry in fs::read_dir("/proc/self/fd")? {
        if let Some(descriptor @ 3..) = entry?
            .file_name()
            .to_str()
            .and_then(|name| name.parse::<i32>().ok())
        {
            // SAFETY: this only sets a flag on a descriptor, and fails harmlessly on a closed one.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}

/// Leaves the caller's session keyring, which no namespace hides. A kernel without keyrings has none to leave.
pub fn leave_keyring() {
    // SAFETY: a null name asks for a new anonymous keyring; no memory is read or written.
    unsafe {
        libc::syscall(
            libc::SYS_keyctl,
            libc::KEYCTL_JOIN_SESSION_KEYRING,
            std::ptr::null::<libc::c_char>(),
        )
    };
}

/// Undoes what `nohup` or a background job ignored, since an ignored signal survives `exec`.
pub fn default_signals() {
    for signal in 1..libc::SIGSYS {
        // SAFETY: the default action runs none of this program's code.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}

pub fn is_up(interface: &str) -> io::Result<bool> {
    Ok(interface_flags(interface, None)? & libc::IFF_UP as i16 != 0)
}

pub fn raise_loopback() -> io::Result<()> {
    interface_flags(
        "lo",
        Some(interface_flags("lo", None)? | libc::IFF_UP as i16),
    )
    .map(drop)
}

fn interface_flags(interface: &str, set: Option<i16>) -> io::Result<i16> {
    let socket = rustix::net::socket_with(
        AddressFamily::INET,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        None,
    )?;
    // SAFETY: `ifreq` is plain data, for which all zeroes is a valid value.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    for (slot, byte) in request.ifr_name[..libc::IFNAMSIZ - 1]
        .iter_mut()
        .zip(interface.bytes())
    {
        *slot = byte as libc::c_char;
    }
    request.ifr_ifru.ifru_flags = set.unwrap_or(0);
    let operation = if set.is_some() {
        libc::SIOCSIFFLAGS
    } else {
        libc::SIOCGIFFLAGS
    };
    // SAFETY: both operations take a pointer to one `ifreq` with a terminated name, which outlives the call.
    check(unsafe { libc::ioctl(socket.as_raw_fd(), operation as _, &raw mut request) })?;
    // SAFETY: the flags are the member that was written, above or by the kernel.
    Ok(unsafe { request.ifr_ifru.ifru_flags })
}

fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(result)
    }
}
