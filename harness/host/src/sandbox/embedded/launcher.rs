//! The embedded sandbox, from inside: gives up root, enters the namespaces, and becomes the guest.
//!
//! The launcher stays outside the new PID namespace as the guest's parent. Each of the two is killed by
//! the kernel when its own parent dies, so nothing outlives tenterhook.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use rustix::io::Errno;
use rustix::process::{
    self, DumpableBehavior, Gid, Pid, Resource, Rlimit, Signal, Uid, WaitOptions,
};
use rustix::thread::{self, CapabilitySet, CapabilitySets, CpuSet};
use signal_hook::consts::{SIGCHLD, SIGTERM};

use super::mounts::{self, Sources};
use super::{Failure, Order, Reply, Step};
use crate::layout;
use crate::sandbox::record::{MILLICPUS, USER};
use crate::sandbox::rootfs::HOSTNAME;
use crate::sandbox::sys;

/// The machine's user behind uid 1000 when root starts the sandbox.
const NOBODY: u32 = 65534;

pub fn launch() -> ExitCode {
    enter().unwrap_or_else(|failure| {
        let _ = reply(&Reply::Failed(failure));
        ExitCode::FAILURE
    })
}

fn reply(reply: &Reply) -> io::Result<()> {
    let mut stdout = io::stdout();
    writeln!(stdout, "{}", serde_json::to_string(reply)?).and_then(|()| stdout.flush())
}

/// Unbuffered, because the rest of stdin is the guest's.
fn read_order() -> io::Result<Order> {
    let (mut stdin, mut length) = (
        File::from(io::stdin().as_fd().try_clone_to_owned()?),
        [0; 8],
    );
    stdin.read_exact(&mut length)?;
    let mut message = Vec::new();
    stdin
        .take(u64::from_le_bytes(length))
        .read_to_end(&mut message)?;
    Ok(serde_json::from_slice(&message)?)
}

fn enter() -> Result<ExitCode, Failure> {
    sys::default_signals();
    let order = read_order().step("read its order")?;
    // The cache may lie in a private home, so all of it is opened before root is given up.
    let sources = Sources::open(&order).map_err(Failure::not_refused)?;
    sys::close_inherited_on_exec().step("list its descriptors")?;
    give_up_root().step("become an unprivileged user")?;
    sys::leave_keyring();
    enter_namespaces()?;

    // A change of user clears this, so it comes after the last one.
    process::set_parent_process_death_signal(Some(Signal::KILL)).step("follow its parent")?;
    if std::os::unix::process::parent_id() != order.parent {
        return Ok(ExitCode::FAILURE);
    }
    let (lifeline, alive) = rustix::pipe::pipe_with(
        rustix::pipe::PipeFlags::CLOEXEC | rustix::pipe::PipeFlags::NONBLOCK,
    )
    .step("make a pipe")?;
    match sys::fork().step("start PID 1")? {
        Some(guest) => Ok(attend(guest).unwrap_or(ExitCode::FAILURE)),
        None => {
            drop(alive);
            become_guest(&order, sources, &lifeline)
        }
    }
}

/// Mapped to the machine's root, uid 1000 would own root's files and escape the process limit.
fn give_up_root() -> io::Result<()> {
    if !process::geteuid().is_root() {
        return Ok(());
    }
    let (uid, gid) = (Uid::from_raw(NOBODY), Gid::from_raw(NOBODY));
    match thread::set_thread_res_gid(gid, gid, gid) {
        // This root is itself inside a user namespace that maps no other user. The guest attests who it is.
        Err(Errno::INVAL) => return Ok(()),
        result => result?,
    }
    thread::set_thread_groups(&[])?;
    thread::set_thread_res_uid(uid, uid, uid)?;
    // Until this is set again, the id maps in /proc belong to root.
    Ok(process::set_dumpable_behavior(DumpableBehavior::Dumpable)?)
}

fn enter_namespaces() -> Result<(), Failure> {
    let (uid, gid) = (process::geteuid().as_raw(), process::getegid().as_raw());
    sys::unshare_all()
        .step("create its namespaces")
        .map_err(|failure| Failure {
            refused: true,
            ..failure
        })?;
    let maps = [
        ("setgroups", "deny".into()),
        ("uid_map", format!("{USER} {uid} 1")),
        ("gid_map", format!("{USER} {gid} 1")),
    ];
    for (file, text) in maps {
        fs::write(format!("/proc/self/{file}"), text).step("map its user")?;
    }
    Ok(())
}

/// Waits for the guest and passes its exit code on. SIGTERM kills it, and with it the whole namespace.
fn attend(guest: Pid) -> io::Result<ExitCode> {
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGCHLD])?;
    loop {
        if let Some((_, status)) = process::waitpid(Some(guest), WaitOptions::NOHANG)? {
            let code = status
                .exit_status()
                .or(status.terminating_signal().map(|signal| 128 + signal));
            return Ok(ExitCode::from(code.unwrap_or(1) as u8));
        }
        if signals.wait().any(|signal| signal == SIGTERM) {
            process::kill_process(guest, Signal::KILL)?;
        }
    }
}

fn become_guest(order: &Order, sources: Sources, lifeline: &OwnedFd) -> Result<ExitCode, Failure> {
    process::set_parent_process_death_signal(Some(Signal::KILL)).step("follow its launcher")?;
    // End of file: the launcher died before the line above took effect.
    if rustix::io::read(lifeline, &mut [0]) == Ok(0) {
        return Ok(ExitCode::FAILURE);
    }
    process::setsid().step("leave the terminal's session")?;
    rustix::system::sethostname(HOSTNAME.as_bytes()).step("set its host name")?;
    sys::raise_loopback().step("raise its loopback interface")?;
    let readback = mounts::build_root(order, sources)?;
    if order
        .client
        .as_ref()
        .is_some_and(|client| client.digest != readback.client)
    {
        return reply(&Reply::Damaged)
            .step("reply")
            .map(|()| ExitCode::FAILURE);
    }
    limit(order).step("set its limits")?;
    drop_privileges().step("drop its privileges")?;
    reply(&Reply::Ready(readback)).step("reply")?;
    let error = Command::new(layout::GUEST)
        .arg(&order.argument)
        .env_clear()
        .exec();
    let _ = writeln!(io::stderr(), "cannot start the guest: {error}");
    Ok(ExitCode::from(127))
}

fn limit(order: &Order) -> io::Result<()> {
    let both = |limit| Rlimit {
        current: Some(limit),
        maximum: Some(limit),
    };
    if let Some(pids) = order.pids {
        process::setrlimit(Resource::Nproc, both(pids))?;
    }
    process::setrlimit(Resource::Core, both(0))?;
    // Runtimes size their thread pools by the CPUs that they see, which on a large machine would use up
    // the process limit. The choice is random so that parallel runs spread out.
    let allowed = thread::sched_getaffinity(None)?;
    let cpus: Vec<_> = (0..CpuSet::MAX_CPU)
        .filter(|cpu| allowed.is_set(*cpu))
        .collect();
    let first = getrandom::u32().unwrap_or(0) as usize % cpus.len().max(1);
    let mut chosen = CpuSet::new();
    cpus.iter()
        .cycle()
        .skip(first)
        .take(2 * MILLICPUS as usize / 1000)
        .for_each(|cpu| chosen.set(*cpu));
    Ok(thread::sched_setaffinity(None, &chosen)?)
}

fn drop_privileges() -> io::Result<()> {
    for bit in 0..u64::BITS {
        match thread::remove_capability_from_bounding_set(CapabilitySet::from_bits_retain(1 << bit))
        {
            // Past the last capability that this kernel knows.
            Err(Errno::INVAL) => break,
            result => result?,
        }
    }
    let none = CapabilitySet::empty();
    thread::set_capabilities(
        None,
        CapabilitySets {
            effective: none,
            permitted: none,
            inheritable: none,
        },
    )?;
    Ok(thread::set_no_new_privs(true)?)
}
