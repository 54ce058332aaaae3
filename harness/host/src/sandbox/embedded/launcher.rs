//! The launcher: gives up root, enters the namespaces, and forks PID 1, which becomes the guest.
//!
//! The launcher stays outside the new PID namespace as the guest's parent. The kernel kills each
//! of the two when its own parent dies, so nothing outlives the host.
//!
//! The order of the system calls matters throughout: most need a privilege that a later one drops.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::{CommandExt, parent_id};
use std::process::{Command, ExitCode};

use rustix::io::Errno;
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::{
    self, DumpableBehavior, Gid, Pid, Resource, Rlimit, Signal, Uid, WaitOptions, WaitStatus,
};
use rustix::thread::{self, CapabilitySet, CapabilitySets, CpuSet};
use signal_hook::consts::{SIGCHLD, SIGTERM};
use signal_hook::iterator::Signals;
use tenterhook_core::format::container::{MILLICPUS, USER};
use tenterhook_core::format::layout;

use super::mounts::{self, Sources};
use super::protocol::{Cause, Failure, Reply, Setup, TryingTo};
use super::sys::{self, Forked};
use crate::sandbox::skeleton::HOSTNAME;

/// The machine's user behind uid 1000 when root starts the sandbox.
const NOBODY: u32 = 65534;
/// Twice what the Docker sandbox may use.
const VISIBLE_CPUS: usize = 2 * MILLICPUS as usize / 1000;
/// As in a shell, a process that a signal killed has this code plus the signal's number.
const KILLED_BY_SIGNAL: i32 = 128;
/// As in a shell, the code for a program that could not be run.
const CANNOT_EXECUTE: u8 = 127;

/// The launcher's `main`. Its exit code is the guest's.
pub fn launch() -> ExitCode {
    match start_sandbox() {
        Ok(code) => code,
        Err(failure) => {
            let _ = send_reply(&Reply::Failed(failure));
            ExitCode::FAILURE
        }
    }
}

fn start_sandbox() -> Result<ExitCode, Failure> {
    sys::default_signals();
    let setup = read_setup().trying_to("read its order")?;
    // The cache may lie in a private home, so all of it is opened before root is given up. A
    // refusal here is about a file's permissions.
    let sources = Sources::open(&setup).map_err(|failure| failure.caused_by(Cause::Other))?;
    sys::close_inherited_on_exec().trying_to("list its descriptors")?;
    give_up_root().trying_to("become an unprivileged user")?;
    sys::leave_keyring();
    enter_namespaces()?;

    // A change of user clears this, so it comes after the last one.
    process::set_parent_process_death_signal(Some(Signal::KILL)).trying_to("follow its parent")?;
    if parent_id() != setup.parent {
        // The host died before the call above took effect.
        return Ok(ExitCode::FAILURE);
    }
    // PID 1 cannot see its parent's id, so this pipe tells it whether the launcher is alive.
    let (launcher_alive, launchers_end) =
        pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK).trying_to("make a pipe")?;
    match sys::fork().trying_to("start PID 1")? {
        Forked::Parent { child } => Ok(wait_for_guest(child).unwrap_or(ExitCode::FAILURE)),
        Forked::Child => {
            drop(launchers_end);
            become_guest(&setup, sources, &launcher_alive)
        }
    }
}

fn read_setup() -> io::Result<Setup> {
    // Unbuffered, because the rest of stdin is the guest's.
    let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    Setup::decode(stdin)
}

fn send_reply(reply: &Reply) -> io::Result<()> {
    let mut stdout = io::stdout();
    writeln!(stdout, "{}", serde_json::to_string(reply)?)?;
    stdout.flush()
}

/// Mapped to the machine's root, uid 1000 would own root's files and escape the process limit.
fn give_up_root() -> io::Result<()> {
    if !process::geteuid().is_root() {
        return Ok(());
    }
    let uid = Uid::from_raw(NOBODY);
    let gid = Gid::from_raw(NOBODY);
    match thread::set_thread_res_gid(gid, gid, gid) {
        // This root is itself inside a user namespace that maps no other user. The guest attests
        // who it is.
        Err(Errno::INVAL) => return Ok(()),
        result => result?,
    }
    thread::set_thread_groups(&[])?;
    thread::set_thread_res_uid(uid, uid, uid)?;
    // Until this is set again, the id maps in /proc belong to root.
    process::set_dumpable_behavior(DumpableBehavior::Dumpable)?;
    Ok(())
}

fn enter_namespaces() -> Result<(), Failure> {
    let uid = process::geteuid();
    let gid = process::getegid();
    sys::unshare_all()
        .trying_to("create its namespaces")
        .map_err(|failure| failure.caused_by(Cause::NamespacesBlocked))?;
    map_user(uid, gid).trying_to("map its user")
}

/// Makes the machine's `uid` and `gid` the sandbox's one user.
fn map_user(uid: Uid, gid: Gid) -> io::Result<()> {
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{USER} {} 1", uid.as_raw()))?;
    fs::write("/proc/self/gid_map", format!("{USER} {} 1", gid.as_raw()))
}

/// Gives the guest's exit code. SIGTERM kills the guest, and with it the whole namespace.
fn wait_for_guest(guest: Pid) -> io::Result<ExitCode> {
    let mut signals = Signals::new([SIGTERM, SIGCHLD])?;
    loop {
        if let Some((_, status)) = process::waitpid(Some(guest), WaitOptions::NOHANG)? {
            return Ok(exit_code(status));
        }
        if signals.wait().any(|signal| signal == SIGTERM) {
            process::kill_process(guest, Signal::KILL)?;
        }
    }
}

fn exit_code(status: WaitStatus) -> ExitCode {
    if let Some(code) = status.exit_status() {
        return ExitCode::from(code as u8);
    }
    match status.terminating_signal() {
        Some(signal) => ExitCode::from((KILLED_BY_SIGNAL + signal) as u8),
        None => ExitCode::FAILURE,
    }
}

/// Runs in PID 1, and returns only if the guest does not start.
fn become_guest(
    setup: &Setup,
    sources: Sources,
    launcher_alive: &OwnedFd,
) -> Result<ExitCode, Failure> {
    process::set_parent_process_death_signal(Some(Signal::KILL))
        .trying_to("follow its launcher")?;
    if rustix::io::read(launcher_alive, &mut [0]) == Ok(0) {
        // End of file: the launcher died before the call above took effect.
        return Ok(ExitCode::FAILURE);
    }
    process::setsid().trying_to("leave the terminal's session")?;
    rustix::system::sethostname(HOSTNAME.as_bytes()).trying_to("set its host name")?;
    sys::raise_loopback().trying_to("raise its loopback interface")?;

    let copies = mounts::build_root(setup, sources)?;
    if let Some(client) = &setup.client
        && copies.client.as_ref() != Some(&client.quick_digest)
    {
        send_reply(&Reply::ClientDamaged).trying_to("reply")?;
        return Ok(ExitCode::FAILURE);
    }
    set_limits(setup).trying_to("set its limits")?;
    drop_privileges().trying_to("drop its privileges")?;
    send_reply(&Reply::Ready(copies)).trying_to("reply")?;

    let error = Command::new(layout::GUEST)
        .arg(&setup.argument)
        .env_clear()
        .exec();
    let _ = writeln!(io::stderr(), "cannot start the guest: {error}");
    Ok(ExitCode::from(CANNOT_EXECUTE))
}

fn set_limits(setup: &Setup) -> io::Result<()> {
    if let Some(max_processes) = setup.max_processes {
        set_hard_limit(Resource::Nproc, max_processes)?;
    }
    set_hard_limit(Resource::Core, 0)?;
    keep_few_cpus()
}

fn set_hard_limit(resource: Resource, value: u64) -> io::Result<()> {
    let limit = Rlimit {
        current: Some(value),
        maximum: Some(value),
    };
    Ok(process::setrlimit(resource, limit)?)
}

/// Runtimes size their thread pools by the CPUs that they see, which on a large machine would use
/// up the process limit. The choice is random, so that parallel runs spread out.
fn keep_few_cpus() -> io::Result<()> {
    let allowed = thread::sched_getaffinity(None)?;
    let cpus: Vec<usize> = (0..CpuSet::MAX_CPU)
        .filter(|cpu| allowed.is_set(*cpu))
        .collect();
    let first = getrandom::u32().unwrap_or(0) as usize % cpus.len().max(1);
    let mut chosen = CpuSet::new();
    for cpu in cpus.iter().cycle().skip(first).take(VISIBLE_CPUS) {
        chosen.set(*cpu);
    }
    Ok(thread::sched_setaffinity(None, &chosen)?)
}

fn drop_privileges() -> io::Result<()> {
    for bit in 0..u64::BITS {
        let capability = CapabilitySet::from_bits_retain(1 << bit);
        match thread::remove_capability_from_bounding_set(capability) {
            // Past the last capability that this kernel knows.
            Err(Errno::INVAL) => break,
            result => result?,
        }
    }
    let none = CapabilitySets {
        effective: CapabilitySet::empty(),
        permitted: CapabilitySet::empty(),
        inheritable: CapabilitySet::empty(),
    };
    thread::set_capabilities(None, none)?;
    thread::set_no_new_privs(true)?;
    Ok(())
}
