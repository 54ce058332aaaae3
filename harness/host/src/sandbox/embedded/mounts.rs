//! Builds the embedded sandbox's root in PID 1, and lets go of the machine's.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use rustix::fs::{Mode, StatVfsMountFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags, UnmountFlags};
use sha2::{Digest, Sha256};

use super::{Failure, Order, Step};
use crate::sandbox::record::{FileDigest, Readback, SCRATCH_BYTES};
use crate::sandbox::rootfs::Piece;
use crate::{digest, layout};

/// Where the new root is put together. The mount is private, so the machine's folder is untouched.
const STAGE: &str = "/tmp";
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const PLAIN: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);
const INERT: MountFlags = PLAIN.union(MountFlags::NOEXEC);

/// The machine's files, open. The toolbox is the working directory, which survives a change of namespace.
pub struct Sources {
    client: Option<File>,
    guest: File,
}

impl Sources {
    pub fn open(order: &Order) -> Result<Self, Failure> {
        let client = order
            .client
            .as_ref()
            .map(|client| File::open(&client.source))
            .transpose();
        let sources = Self {
            client: client.step("open the client")?,
            guest: File::open(&order.guest).step("open the guest")?,
        };
        std::env::set_current_dir(&order.toolbox).step("open the toolbox")?;
        if rustix::fs::statvfs(".")
            .step("open the toolbox")?
            .f_flag
            .contains(StatVfsMountFlags::NOEXEC)
        {
            let reason = "the cache is on a disk mounted noexec; set TENTERHOOK_CACHE to a folder on another";
            return Err(io::Error::other(reason)).step("run its tools");
        }
        Ok(sources)
    }
}

/// Leaves this process in the scratch folder of a read-only root, and says what the root's executables are.
pub fn build_root(order: &Order, sources: Sources) -> Result<Readback, Failure> {
    rustix::process::umask(Mode::from_raw_mode(0o022));
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    mount::mount_change("/", private).step("make its mounts private")?;
    // Huge pages make the client's copy much cheaper, where the kernel has them.
    tmpfs("/", PLAIN, "mode=755,huge=within_size")
        .or_else(|_| tmpfs("/", PLAIN, "mode=755"))
        .step("mount its root")?;
    lay_out(order).step("lay out its root")?;
    bind_read_only(Path::new("usr"), &staged("/usr")).step("mount the toolbox")?;
    tmpfs(
        layout::SCRATCH,
        PLAIN,
        &format!("mode=1777,size={SCRATCH_BYTES}"),
    )
    .step("mount its scratch space")?;
    devices().step("mount /dev")?;
    processes().step("mount /proc")?;
    let readback = install(order, sources).step("copy the client")?;

    std::env::set_current_dir(STAGE).step("enter its root")?;
    rustix::process::pivot_root(".", ".").step("enter its root")?;
    mount::unmount(".", UnmountFlags::DETACH).step("let go of the machine's root")?;
    mount::mount_remount("/", MountFlags::BIND | MountFlags::RDONLY | PLAIN, "")
        .step("make its root read-only")?;
    std::env::set_current_dir(layout::SCRATCH).step("enter its scratch space")?;
    Ok(readback)
}

fn staged(path: &str) -> PathBuf {
    Path::new(STAGE).join(path.trim_start_matches('/'))
}

fn staged_with_parents(path: &str) -> io::Result<PathBuf> {
    let path = staged(path);
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .map(|()| path)
}

fn tmpfs(path: &str, flags: MountFlags, options: &str) -> io::Result<()> {
    Ok(mount::mount(
        "tmpfs",
        staged(path),
        "tmpfs",
        flags,
        CString::new(options)?.as_c_str(),
    )?)
}

fn lay_out(order: &Order) -> io::Result<()> {
    for (path, piece) in &order.frame {
        let path = staged_with_parents(path)?;
        match piece {
            Piece::Folder => fs::create_dir_all(path)?,
            Piece::Text(text) => fs::write(path, text)?,
            Piece::Link(target) => symlink(target, path)?,
        }
    }
    fs::create_dir(staged("/usr"))
}

/// With no access-time flag given, the kernel keeps the mount's own, which a user namespace may not change.
fn bind_read_only(source: &Path, target: &Path) -> io::Result<()> {
    mount::mount_bind(source, target)?;
    let inert = rustix::fs::statvfs(target)?
        .f_flag
        .contains(StatVfsMountFlags::NOEXEC);
    Ok(mount::mount_remount(
        target,
        MountFlags::BIND | MountFlags::RDONLY | if inert { INERT } else { PLAIN },
        "",
    )?)
}

fn devices() -> io::Result<()> {
    for name in DEVICES {
        let device = format!("/dev/{name}");
        // A machine with no terminal device still has all that a client needs.
        if name != "tty" || Path::new(&device).exists() {
            File::create(staged(&device))?;
            mount::mount_bind(&device, staged(&device))?;
        }
    }
    for (name, target) in [
        ("fd", ""),
        ("stdin", "/0"),
        ("stdout", "/1"),
        ("stderr", "/2"),
    ] {
        symlink(format!("/proc/self/fd{target}"), staged("/dev").join(name))?;
    }
    fs::create_dir(staged("/dev/shm"))?;
    tmpfs("/dev/shm", INERT, "mode=1777,size=64m")?;
    fs::create_dir(staged("/dev/pts"))?;
    let flags = MountFlags::NOSUID | MountFlags::NOEXEC;
    mount::mount(
        "devpts",
        staged("/dev/pts"),
        "devpts",
        flags,
        c"newinstance,ptmxmode=0666,mode=0620,max=64",
    )?;
    symlink("pts/ptmx", staged("/dev/ptmx"))
}

fn processes() -> io::Result<()> {
    mount::mount("proc", staged("/proc"), "proc", INERT, None)?;
    // A nested user namespace would hand capabilities back. This setting is the sandbox's own.
    fs::write(staged("/proc/sys/user/max_user_namespaces"), "0")?;
    bind_read_only(&staged("/proc/sys"), &staged("/proc/sys"))
}

/// Copies both executables into the private root. The digests are of the copies, which nothing else can reach.
fn install(order: &Order, sources: Sources) -> io::Result<Readback> {
    let create = |path| {
        File::options()
            .read(true)
            .write(true)
            .create_new(true)
            .mode(0o555)
            .open(staged_with_parents(path)?)
    };
    let guest = || {
        io::copy(&mut &sources.guest, &mut create(layout::GUEST)?)?;
        let (size, sha256) = digest::sha256_stream(File::open(staged(layout::GUEST))?)?;
        io::Result::Ok(FileDigest { size, sha256 })
    };
    let (Some(client), Some(source)) = (&order.client, &sources.client) else {
        return Ok(Readback {
            client: FileDigest::of_nothing(),
            guest: guest()?,
        });
    };
    let copy = &create(&client.path)?;
    let (written, to_hash) = mpsc::channel();
    // Hashing is the slow part, so it follows the copy closely and everything else happens beside it.
    std::thread::scope(|scope| {
        let hasher = scope.spawn(move || hash_as_written(copy, to_hash));
        let mut source = source.take(client.digest.size + 1);
        while let count @ 1.. = io::copy(&mut source.by_ref().take(2 << 20), &mut &*copy)? {
            let _ = written.send(count);
        }
        drop(written);
        let guest = guest()?;
        Ok(Readback {
            client: hasher
                .join()
                .map_err(|_| io::Error::other("the hashing thread failed"))??,
            guest,
        })
    })
}

fn hash_as_written(file: &File, written: mpsc::Receiver<u64>) -> io::Result<FileDigest> {
    let (mut hasher, mut size, mut buffer) = (Sha256::new(), 0, vec![0; 128 << 10]);
    for count in written {
        let end = size + count;
        while size < end {
            let chunk = &mut buffer[..(end - size).min(128 << 10) as usize];
            file.read_exact_at(chunk, size)?;
            hasher.update(&*chunk);
            size += chunk.len() as u64;
        }
    }
    Ok(FileDigest {
        size,
        sha256: hex::encode(hasher.finalize()),
    })
}
