//! The isolation as the guest sees it from inside, and how that compares with the promise. Pure.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::{Container, USER, broken};
use crate::layout;

/// The mounts that may be writable: all are the sandbox's own, in memory, and gone when it ends.
const WRITABLE: [(&str, &str); 7] = [
    (layout::SCRATCH, "tmpfs"),
    ("/dev", "tmpfs"),
    ("/dev/mqueue", "mqueue"),
    ("/dev/pts", "devpts"),
    ("/dev/shm", "tmpfs"),
    ("/proc", "proc"),
    // Under cgroup version 1, a folder of root's that holds the read-only controllers.
    ("/sys/fs/cgroup", "tmpfs"),
];

/// What the guest reads from the kernel about itself. It shows a wrong set-up, not a lying kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attestation {
    pub pid: u32,
    /// Whether a process of the same user could open the guest's memory and descriptors.
    pub dumpable: bool,
    /// Real, effective, saved and file-system ids.
    pub uids: [u32; 4],
    pub gids: [u32; 4],
    /// Whether the user inside is the machine's root outside.
    pub machine_root: bool,
    /// The inheritable, permitted, effective, bounding and ambient sets, as bit masks.
    pub capabilities: [u64; 5],
    pub no_new_privileges: bool,
    pub syscall_filter: bool,
    /// The network interfaces that are up.
    pub interfaces: Vec<String>,
    /// IPv4 and IPv6 routes through anything but loopback.
    pub routes: u64,
    pub read_only_root: bool,
    /// Device nodes such as `/dev/null` are left out.
    pub writable_mounts: Vec<Mount>,
    pub scratch_bytes: u64,
    /// From the cgroup, else from the resource limit.
    pub pids: Option<u64>,
    pub memory_bytes: Option<u64>,
    pub millicpus: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Mount {
    pub point: String,
    pub filesystem: String,
}

impl Attestation {
    /// Every way in which this is weaker than the promise, or than `container` claims.
    pub fn weaknesses(&self, container: &Container) -> Vec<String> {
        let agrees = |seen: Option<u64>, claimed: Option<u64>| claimed.is_none() || seen == claimed;
        let has_scratch = self
            .writable_mounts
            .iter()
            .any(|mount| mount.point == layout::SCRATCH);
        let mut found = broken(&[
            (self.pid == 1, "the guest is not PID 1"),
            (!self.dumpable, "the guest is dumpable"),
            (self.uids == [USER; 4], "the guest's uid is not 1000"),
            (self.gids == [USER; 4], "the guest's gid is not 1000"),
            (!self.machine_root, "the guest is the machine's root user"),
            (self.capabilities == [0; 5], "the guest has capabilities"),
            (self.no_new_privileges, "the guest can gain privileges"),
            (
                self.syscall_filter || !container.syscall_filter,
                "the guest is under no system call filter",
            ),
            (
                self.interfaces == ["lo"],
                "the guest's network is not loopback alone",
            ),
            (self.routes == 0, "the guest has a route out"),
            (self.read_only_root, "the guest's root is writable"),
            (has_scratch, "the guest has no scratch mount"),
            (
                Some(self.scratch_bytes) == container.scratch_bytes,
                "the guest sees another size of scratch space",
            ),
            (
                agrees(self.pids, container.pids),
                "the guest sees another process limit",
            ),
            (
                agrees(self.memory_bytes, container.memory_bytes),
                "the guest sees another memory limit",
            ),
            (
                agrees(self.millicpus, container.millicpus),
                "the guest sees another CPU limit",
            ),
        ]);
        for Mount { point, filesystem } in &self.writable_mounts {
            if !WRITABLE.contains(&(point, filesystem)) {
                found.push(format!(
                    "the guest can write to {point:?}, of type {filesystem:?}"
                ));
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::record::tests::mutations;
    use crate::sandbox::record::{DOCKER, SCRATCH_BYTES};

    fn sound(container: &Container) -> Attestation {
        Attestation {
            pid: 1,
            dumpable: false,
            uids: [USER; 4],
            gids: [USER; 4],
            machine_root: false,
            capabilities: [0; 5],
            no_new_privileges: true,
            syscall_filter: container.syscall_filter,
            interfaces: vec!["lo".into()],
            routes: 0,
            read_only_root: true,
            writable_mounts: WRITABLE
                .map(|(point, kind)| Mount {
                    point: point.into(),
                    filesystem: kind.into(),
                })
                .into(),
            scratch_bytes: SCRATCH_BYTES,
            pids: container.pids,
            memory_bytes: container.memory_bytes,
            millicpus: container.millicpus,
        }
    }

    #[test]
    fn any_one_change_to_a_sound_attestation_is_a_weakness() {
        let container = Container::promised(DOCKER);
        assert_eq!(sound(&container).weaknesses(&container), [""; 0]);
        for changed in mutations(&serde_json::to_value(sound(&container)).unwrap()) {
            let parsed = serde_json::from_value::<Attestation>(changed.clone()).ok();
            assert!(
                parsed.is_none_or(|attestation| !attestation.weaknesses(&container).is_empty()),
                "{changed}"
            );
        }
    }

    #[test]
    fn an_embedded_run_cannot_pass_for_a_docker_run() {
        let embedded = Container::embedded(true);
        assert_eq!(sound(&embedded).weaknesses(&embedded), [""; 0]);
        assert_eq!(
            sound(&embedded)
                .weaknesses(&Container::promised(DOCKER))
                .len(),
            3
        );
    }
}
