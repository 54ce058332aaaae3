//! Reads the isolation that is in force, from inside the sandbox. Nothing that names the machine
//! is kept.

use std::collections::BTreeMap;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::{fs, io, mem, process};

use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::process::{DumpableBehavior, Resource, dumpable_behavior, geteuid, getrlimit};
use tenterhook_core::format::attestation::{Attestation, Mount};
use tenterhook_core::format::layout::SCRATCH;

/// The value of `Seccomp` in a process's status when a filter is in force.
const SECCOMP_FILTER_MODE: u64 = 2;

/// What this process can tell about its own confinement.
pub fn attest() -> io::Result<Attestation> {
    let status = Status(fs::read_to_string("/proc/self/status")?);
    let mounts = parse_mounts(&fs::read_to_string("/proc/self/mountinfo")?);
    let scratch = rustix::fs::statvfs(SCRATCH)?;
    let ipv4_routes = fs::read_to_string("/proc/net/route")?;
    // A kernel may have no IPv6.
    let ipv6_routes = fs::read_to_string("/proc/net/ipv6_route").unwrap_or_default();

    Ok(Attestation {
        pid: process::id(),
        dumpable: dumpable_behavior()? != DumpableBehavior::NotDumpable,
        uids: status.ids("Uid")?,
        gids: status.ids("Gid")?,
        machine_root: is_machines_root()?,
        capabilities: [
            status.hex("CapInh")?,
            status.hex("CapPrm")?,
            status.hex("CapEff")?,
            status.hex("CapBnd")?,
            status.hex("CapAmb")?,
        ],
        no_new_privileges: status.hex("NoNewPrivs")? == 1,
        syscall_filter: matches!(status.hex("Seccomp"), Ok(SECCOMP_FILTER_MODE)),
        interfaces: interfaces_that_are_up()?,
        routes: count_outward_routes(&ipv4_routes, &ipv6_routes),
        read_only_root: mounts.get("/").is_some_and(|root| !root.is_writable),
        writable_mounts: writable_mounts(mounts),
        scratch_bytes: scratch.f_blocks * scratch.f_frsize,
        pids: process_limit(),
        memory_bytes: memory_limit(),
        millicpus: cpu_limit(),
    })
}

/// The text of `/proc/self/status`.
struct Status(String);

impl Status {
    fn hex(&self, name: &str) -> io::Result<u64> {
        let number = u64::from_str_radix(self.field(name), 16);
        number.map_err(|_| unreadable(name))
    }

    /// The real, effective, saved and file-system ids.
    fn ids(&self, name: &str) -> io::Result<[u32; 4]> {
        let mut ids = Vec::new();
        for word in self.field(name).split_whitespace() {
            ids.push(word.parse().map_err(|_| unreadable(name))?);
        }
        ids.try_into().map_err(|_| unreadable(name))
    }

    /// Empty if there is none.
    fn field(&self, name: &str) -> &str {
        let mut lines = self.0.lines();
        let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        value.unwrap_or_default().trim()
    }
}

fn unreadable(field: &str) -> io::Error {
    io::Error::other(format!("/proc/self/status has no readable {field}"))
}

/// The kernel's settings belong to the machine's root, under whatever id that user has in here.
fn is_machines_root() -> io::Result<bool> {
    let owner = fs::metadata("/proc/sys/kernel/ostype")?.uid();
    Ok(owner == geteuid().as_raw())
}

#[derive(Debug, PartialEq)]
struct MountedSystem {
    filesystem: String,
    is_writable: bool,
}

/// By mount point. Of several mounts on one point, the topmost is listed last, and wins.
fn parse_mounts(mountinfo: &str) -> BTreeMap<String, MountedSystem> {
    let mut mounts = BTreeMap::new();
    for line in mountinfo.lines() {
        let Some((mount, source)) = line.split_once(" - ") else {
            continue;
        };
        let fields: Vec<&str> = mount.split(' ').collect();
        let [_id, _parent, _device, _root, point, options, ..] = fields[..] else {
            continue;
        };
        let system = MountedSystem {
            filesystem: source.split(' ').next().unwrap_or_default().into(),
            is_writable: !options.split(',').any(|option| option == "ro"),
        };
        mounts.insert(point.into(), system);
    }
    mounts
}

fn writable_mounts(mounts: BTreeMap<String, MountedSystem>) -> Vec<Mount> {
    let mut writable = Vec::new();
    for (point, system) in mounts {
        if system.is_writable && !is_device(&point) {
            let filesystem = system.filesystem;
            writable.push(Mount { point, filesystem });
        }
    }
    writable
}

fn is_device(path: &str) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.file_type().is_char_device())
}

/// Some kernels put idle tunnel devices in every network namespace, so only those that are up
/// count.
fn interfaces_that_are_up() -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for line in fs::read_to_string("/proc/net/dev")?.lines() {
        if let Some((name, _counters)) = line.trim_start().split_once(':')
            && is_up(name)?
        {
            names.push(name.into());
        }
    }
    Ok(names)
}

fn is_up(interface: &str) -> io::Result<bool> {
    // The kernel takes this question on any socket. It is never bound or connected.
    let socket = socket_with(
        AddressFamily::INET,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        None,
    )?;
    // SAFETY: `ifreq` is plain data, for which all zeroes is a valid value.
    let mut request: libc::ifreq = unsafe { mem::zeroed() };
    let name = &mut request.ifr_name[..libc::IFNAMSIZ - 1];
    for (slot, byte) in name.iter_mut().zip(interface.bytes()) {
        *slot = byte as libc::c_char;
    }

    let operation = libc::SIOCGIFFLAGS as _;
    // SAFETY: it takes a pointer to one `ifreq` with a terminated name, which outlives the call.
    if unsafe { libc::ioctl(socket.as_raw_fd(), operation, &raw mut request) } < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the flags are the member that the kernel has just written.
    let flags = unsafe { request.ifr_ifru.ifru_flags };
    Ok(i32::from(flags) & libc::IFF_UP != 0)
}

/// The IPv4 table has a heading, and names the interface first. The IPv6 table names it last.
fn count_outward_routes(ipv4: &str, ipv6: &str) -> u64 {
    let mut interfaces = Vec::new();
    for route in ipv4.lines().skip(1) {
        interfaces.extend(route.split_whitespace().next());
    }
    for route in ipv6.lines() {
        interfaces.extend(route.split_whitespace().last());
    }
    interfaces.retain(|interface| *interface != "lo");
    interfaces.len() as u64
}

// Each limit is looked for under its name in cgroup version 2, and then in version 1.

fn process_limit() -> Option<u64> {
    cgroup_number("pids.max", 0)
        .or_else(|| cgroup_number("pids/pids.max", 0))
        .or(getrlimit(Resource::Nproc).maximum)
}

fn memory_limit() -> Option<u64> {
    cgroup_number("memory.max", 0).or_else(|| cgroup_number("memory/memory.limit_in_bytes", 0))
}

/// In thousandths of a core.
fn cpu_limit() -> Option<u64> {
    let quota = cgroup_number("cpu.max", 0).or_else(|| cgroup_number("cpu/cpu.cfs_quota_us", 0))?;
    let period =
        cgroup_number("cpu.max", 1).or_else(|| cgroup_number("cpu/cpu.cfs_period_us", 0))?;
    quota.checked_mul(1000)?.checked_div(period)
}

/// The word at this place in a cgroup file, if it is a number.
fn cgroup_number(file: &str, place: usize) -> Option<u64> {
    let text = fs::read_to_string(format!("/sys/fs/cgroup/{file}")).ok()?;
    text.split_whitespace().nth(place)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn only_routes_through_other_interfaces_count() {
        assert_eq!(
            count_outward_routes("Iface\tDestination\n", "00 00 00 lo\n"),
            0
        );
        let ipv4 = "Iface\tDestination\neth0\t00000000\n";
        assert_eq!(count_outward_routes(ipv4, "00 00 00 lo\nfe80 40 eth0\n"), 2);
    }

    #[test]
    fn a_status_field_is_found_by_its_whole_name() {
        let status = Status("CapBndX:\t1\nCapBnd:\t00ff\n".into());
        assert_eq!(status.hex("CapBnd").unwrap(), 255);
        assert!(status.hex("Cap").is_err());
    }

    #[test]
    fn a_status_field_with_too_few_numbers_is_an_error() {
        assert!(Status("Uid:\t1000\t1000\n".into()).ids("Uid").is_err());
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_mount_keeps_its_point_and_type_and_nothing_of_the_machine(
            source in "/[a-z/,-]{0,12}",
            tags in "( shared:[0-9]){0,2}",
            is_writable: bool,
            noise in "[a-z -]{0,30}",
        ) {
            let mode = if is_writable { "rw" } else { "ro" };
            let mountinfo = format!(
                "{noise}\n\
                 1 0 8:1 / /usr rw - xfs a rw\n\
                 2 1 8:1 {source} /usr {mode},nodev{tags} - ext4 {source} rw"
            );
            let expected = MountedSystem { filesystem: "ext4".into(), is_writable };
            prop_assert_eq!(&parse_mounts(&mountinfo)["/usr"], &expected);
        }
    }
}
