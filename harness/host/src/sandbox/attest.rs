//! Reads the isolation in force from inside the sandbox. Nothing that names the machine is kept.

use std::collections::BTreeMap;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::{fs, io};

use rustix::process::{DumpableBehavior, Resource};

use super::attestation::{Attestation, Mount};
use super::sys;
use crate::layout;

/// What this process can tell about its own confinement.
pub fn attest() -> io::Result<Attestation> {
    let status = fs::read_to_string("/proc/self/status")?;
    let mask = |name| numbers::<1>(&status, name, 16).map(|[mask]| mask);
    let ids = |name| numbers::<4>(&status, name, 10).map(|ids| ids.map(|id| id as u32));
    let mounts = mounts(&fs::read_to_string("/proc/self/mountinfo")?);
    let is_device = |point: &str| {
        fs::metadata(point).is_ok_and(|metadata| metadata.file_type().is_char_device())
    };
    let writable = mounts
        .iter()
        .filter(|(point, (_, writable))| *writable && !is_device(point));
    let scratch = rustix::fs::statvfs(layout::SCRATCH)?;
    let optional = |path| fs::read_to_string(path).unwrap_or_default();
    Ok(Attestation {
        pid: std::process::id(),
        dumpable: rustix::process::dumpable_behavior()? != DumpableBehavior::NotDumpable,
        uids: ids("Uid")?,
        gids: ids("Gid")?,
        // The kernel's settings belong to the machine's root, under whatever id that user has in here.
        machine_root: fs::metadata("/proc/sys/kernel/ostype")?.uid()
            == rustix::process::geteuid().as_raw(),
        capabilities: [
            mask("CapInh")?,
            mask("CapPrm")?,
            mask("CapEff")?,
            mask("CapBnd")?,
            mask("CapAmb")?,
        ],
        no_new_privileges: mask("NoNewPrivs")? == 1,
        syscall_filter: mask("Seccomp").is_ok_and(|mode| mode == 2),
        interfaces: interfaces_up(&fs::read_to_string("/proc/net/dev")?)?,
        routes: routes(
            &fs::read_to_string("/proc/net/route")?,
            &optional("/proc/net/ipv6_route"),
        ),
        read_only_root: mounts.get("/").is_some_and(|(_, writable)| !writable),
        writable_mounts: writable
            .map(|(at, (kind, _))| Mount {
                point: at.clone(),
                filesystem: kind.clone(),
            })
            .collect(),
        scratch_bytes: scratch.f_blocks * scratch.f_frsize,
        pids: cgroup(&["pids.max", "pids/pids.max"], 0)
            .or(rustix::process::getrlimit(Resource::Nproc).maximum),
        memory_bytes: cgroup(&["memory.max", "memory/memory.limit_in_bytes"], 0),
        millicpus: millicpus(),
    })
}

fn numbers<const N: usize>(status: &str, name: &str, radix: u32) -> io::Result<[u64; N]> {
    let parse = || {
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
        let words = line
            .split_whitespace()
            .map(|word| u64::from_str_radix(word, radix).ok());
        words.collect::<Option<Vec<_>>>()?.try_into().ok()
    };
    parse().ok_or_else(|| io::Error::other(format!("/proc/self/status has no readable {name}")))
}

/// Each mount point's file system and whether it is writable. The topmost mount on a point wins.
fn mounts(mountinfo: &str) -> BTreeMap<String, (String, bool)> {
    let parse = |line: &str| {
        let (mount, source) = line.split_once(" - ")?;
        let mut fields = mount.split(' ').skip(4);
        let (point, options) = (fields.next()?, fields.next()?);
        let writable = !options.split(',').any(|option| option == "ro");
        Some((point.into(), (source.split(' ').next()?.into(), writable)))
    };
    mountinfo.lines().filter_map(parse).collect()
}

/// Some kernels put idle tunnel devices in every network namespace, so only those that are up count.
fn interfaces_up(devices: &str) -> io::Result<Vec<String>> {
    let mut up = Vec::new();
    for (name, _) in devices
        .lines()
        .filter_map(|line| line.trim_start().split_once(':'))
    {
        if sys::is_up(name)? {
            up.push(name.into());
        }
    }
    Ok(up)
}

fn routes(ipv4: &str, ipv6: &str) -> u64 {
    let ipv4 = ipv4
        .lines()
        .skip(1)
        .filter_map(|line| line.split_whitespace().next());
    let ipv6 = ipv6
        .lines()
        .filter_map(|line| line.split_whitespace().last());
    ipv4.chain(ipv6)
        .filter(|interface| *interface != "lo")
        .count() as u64
}

/// One number from the first of these cgroup files that has it: version 2's name, then version 1's.
fn cgroup(files: &[&str], word: usize) -> Option<u64> {
    let read = |file| fs::read_to_string(format!("/sys/fs/cgroup/{file}")).ok();
    files
        .iter()
        .find_map(|file| read(file)?.split_whitespace().nth(word)?.parse().ok())
}

fn millicpus() -> Option<u64> {
    let quota = cgroup(&["cpu.max", "cpu/cpu.cfs_quota_us"], 0)?;
    let period = cgroup(&["cpu.max"], 1).or_else(|| cgroup(&["cpu/cpu.cfs_period_us"], 0))?;
    quota.checked_mul(1000)?.checked_div(period)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_routes_through_other_interfaces_count() {
        assert_eq!(routes("Iface\tDestination\n", "00 00 00 lo\n"), 0);
        assert_eq!(
            routes(
                "Iface\tDestination\neth0\t00000000\n",
                "00 00 00 lo\nfe80 40 eth0\n"
            ),
            2
        );
    }

    #[test]
    fn a_status_field_with_too_few_numbers_is_an_error() {
        assert_eq!(
            numbers::<1>("CapBndX:\t1\nCapBnd:\t00ff\n", "CapBnd", 16).unwrap(),
            [255]
        );
        assert!(numbers::<4>("Uid:\t1000\t1000\n", "Uid", 10).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_mount_keeps_its_point_and_type_and_nothing_of_the_machine(
            source in "/[a-z/,-]{0,12}", tags in "( shared:[0-9]){0,2}", writable: bool, noise in "[a-z -]{0,30}",
        ) {
            let mode = if writable { "rw" } else { "ro" };
            let text = format!("{noise}\n1 0 8:1 / /usr rw - xfs a rw\n2 1 8:1 {source} /usr {mode},nodev{tags} - ext4 {source} rw");
            prop_assert_eq!(&mounts(&text)["/usr"], &("ext4".to_owned(), writable));
        }
    }
}
