//! Builds the embedded sandbox's root in PID 1, and lets go of the machine's.

use std::env::set_current_dir;
use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, StatVfsMountFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags, UnmountFlags};
use tenterhook_core::format::layout;

use super::executables::Executables;
use super::protocol::{Copies, Failure, Setup, TryingTo};
use crate::sandbox::paths::relative;
use crate::sandbox::skeleton::{Piece, Skeleton};

/// Where the new root is put together. The mount is private, so the machine's folder is untouched.
const STAGE: &str = "/tmp";
/// Programs run from such a mount, but gain no privileges, and its devices do not open.
const ALLOW_EXEC: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);
const DATA_ONLY: MountFlags = ALLOW_EXEC.union(MountFlags::NOEXEC);
const READ_ONLY_BIND: MountFlags = MountFlags::BIND.union(MountFlags::RDONLY);

const DEVICES: [&str; 5] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];
const TERMINAL: &str = "/dev/tty";

/// The machine's files that go into the root, open.
///
/// The toolbox is held as the working directory, which survives a change of namespace.
pub struct Sources {
    executables: Executables,
}

impl Sources {
    pub fn open(setup: &Setup) -> Result<Self, Failure> {
        let executables = Executables::open(setup)?;
        set_current_dir(&setup.toolbox).trying_to("open the toolbox")?;
        if is_noexec(Path::new(".")).trying_to("open the toolbox")? {
            let reason = "the cache is on a disk mounted noexec; set TENTERHOOK_CACHE to a folder \
                          on another";
            return Err(io::Error::other(reason)).trying_to("run its tools");
        }
        Ok(Self { executables })
    }
}

/// Leaves this process in the scratch folder of a read-only root. Gives the digests of that root's
/// executables.
pub fn build_root(setup: &Setup, sources: Sources) -> Result<Copies, Failure> {
    rustix::process::umask(Mode::from_raw_mode(0o022));
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    mount::mount_change("/", private).trying_to("make its mounts private")?;
    mount_root().trying_to("mount its root")?;
    lay_out(&setup.skeleton).trying_to("lay out its root")?;
    bind_read_only(Path::new("usr"), &staged("/usr")).trying_to("mount the toolbox")?;
    let scratch_options = format!("mode=1777,size={}", setup.scratch_bytes);
    mount_tmpfs(layout::SCRATCH, ALLOW_EXEC, &scratch_options)
        .trying_to("mount its scratch space")?;
    mount_dev().trying_to("mount /dev")?;
    mount_proc().trying_to("mount /proc")?;
    let copies = sources
        .executables
        .copy_into(Path::new(STAGE))
        .trying_to("copy the client")?;
    enter_root()?;
    Ok(copies)
}

fn enter_root() -> Result<(), Failure> {
    set_current_dir(STAGE).trying_to("enter its root")?;
    // This stacks the machine's root on top of the new one, from where it can be unmounted.
    rustix::process::pivot_root(".", ".").trying_to("enter its root")?;
    mount::unmount(".", UnmountFlags::DETACH).trying_to("let go of the machine's root")?;
    mount::mount_remount("/", READ_ONLY_BIND | ALLOW_EXEC, "")
        .trying_to("make its root read-only")?;
    set_current_dir(layout::SCRATCH).trying_to("enter its scratch space")
}

/// Where a path of the sandbox is while the root is being built.
fn staged(path: &str) -> PathBuf {
    Path::new(STAGE).join(relative(path))
}

fn mount_root() -> io::Result<()> {
    // Huge pages make the client's copy much cheaper, where the kernel has them.
    mount_tmpfs("/", ALLOW_EXEC, "mode=755,huge=within_size")
        .or_else(|_| mount_tmpfs("/", ALLOW_EXEC, "mode=755"))
}

fn mount_tmpfs(path: &str, flags: MountFlags, options: &str) -> io::Result<()> {
    let options = CString::new(options)?;
    mount::mount("tmpfs", staged(path), "tmpfs", flags, options.as_c_str())?;
    Ok(())
}

fn lay_out(skeleton: &Skeleton) -> io::Result<()> {
    for (path, piece) in skeleton {
        let path = staged(path);
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        match piece {
            Piece::Folder => fs::create_dir_all(path)?,
            Piece::Text(text) => fs::write(path, text)?,
            Piece::Link(target) => symlink(target, path)?,
        }
    }
    fs::create_dir(staged("/usr"))
}

fn bind_read_only(source: &Path, target: &Path) -> io::Result<()> {
    mount::mount_bind(source, target)?;
    // A user namespace may not lift `noexec`, nor change how a mount keeps access times. With no
    // flag given for those times, the kernel keeps the mount's own.
    let flags = if is_noexec(target)? {
        DATA_ONLY
    } else {
        ALLOW_EXEC
    };
    mount::mount_remount(target, READ_ONLY_BIND | flags, "")?;
    Ok(())
}

fn is_noexec(path: &Path) -> io::Result<bool> {
    let flags = rustix::fs::statvfs(path)?.f_flag;
    Ok(flags.contains(StatVfsMountFlags::NOEXEC))
}

fn mount_dev() -> io::Result<()> {
    for device in DEVICES {
        bind_device(device)?;
    }
    // A machine with no terminal device still has all that a client needs.
    if Path::new(TERMINAL).exists() {
        bind_device(TERMINAL)?;
    }
    symlink("/proc/self/fd", staged("/dev/fd"))?;
    symlink("/proc/self/fd/0", staged("/dev/stdin"))?;
    symlink("/proc/self/fd/1", staged("/dev/stdout"))?;
    symlink("/proc/self/fd/2", staged("/dev/stderr"))?;

    fs::create_dir(staged("/dev/shm"))?;
    mount_tmpfs("/dev/shm", DATA_ONLY, "mode=1777,size=64m")?;

    fs::create_dir(staged("/dev/pts"))?;
    let flags = MountFlags::NOSUID | MountFlags::NOEXEC;
    let options = c"newinstance,ptmxmode=0666,mode=0620,max=64";
    mount::mount("devpts", staged("/dev/pts"), "devpts", flags, options)?;
    symlink("pts/ptmx", staged("/dev/ptmx"))
}

/// A user namespace cannot make a device, so the machine's is mounted over an empty file.
fn bind_device(device: &str) -> io::Result<()> {
    File::create(staged(device))?;
    mount::mount_bind(device, staged(device))?;
    Ok(())
}

fn mount_proc() -> io::Result<()> {
    mount::mount("proc", staged("/proc"), "proc", DATA_ONLY, None)?;
    // A nested user namespace would hand capabilities back. This setting is the sandbox's own.
    fs::write(staged("/proc/sys/user/max_user_namespaces"), "0")?;
    bind_read_only(&staged("/proc/sys"), &staged("/proc/sys"))
}
