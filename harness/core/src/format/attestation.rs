//! The isolation as the guest sees it from inside, which opens the journal.
//!
//! It is a second witness to `container.json`: it shows a wrong set-up, though not a lying kernel.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::container::{Container, USER, those_that_hold};
use super::layout::SCRATCH;

/// The mount points that may be writable, with their file systems. All are the sandbox's own, in
/// memory, and gone when it ends.
pub(super) const WRITABLE: [(&str, &str); 7] = [
    (SCRATCH, "tmpfs"),
    ("/dev", "tmpfs"),
    ("/dev/mqueue", "mqueue"),
    ("/dev/pts", "devpts"),
    ("/dev/shm", "tmpfs"),
    ("/proc", "proc"),
    // Under cgroup version 1, a folder of root's that holds the read-only controllers.
    ("/sys/fs/cgroup", "tmpfs"),
];

/// What the guest reads from the kernel about itself.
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Mount {
    pub point: String,
    pub filesystem: String,
}

/// A way in which an [`Attestation`] is weaker than the promise, or than its container claims.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GuestWeakness {
    NotPid1,
    Dumpable,
    WrongUid,
    WrongGid,
    MachineRoot,
    HasCapabilities,
    CanGainPrivileges,
    NoSyscallFilter,
    HasNetwork,
    HasRoute,
    WritableRoot,
    NoScratch,
    OtherScratchSize,
    OtherProcessLimit,
    OtherMemoryLimit,
    OtherCpuLimit,
    WritableMount(Mount),
}

impl Attestation {
    pub fn weaknesses(&self, container: &Container) -> Vec<GuestWeakness> {
        use GuestWeakness::*;

        let has_scratch = self
            .writable_mounts
            .iter()
            .any(|mount| mount.point == SCRATCH);
        let mut found = those_that_hold([
            (NotPid1, self.pid != 1),
            (Dumpable, self.dumpable),
            (WrongUid, self.uids != [USER; 4]),
            (WrongGid, self.gids != [USER; 4]),
            (MachineRoot, self.machine_root),
            (HasCapabilities, self.capabilities != [0; 5]),
            (CanGainPrivileges, !self.no_new_privileges),
            (
                NoSyscallFilter,
                container.syscall_filter && !self.syscall_filter,
            ),
            (HasNetwork, self.interfaces != ["lo"]),
            (HasRoute, self.routes > 0),
            (WritableRoot, !self.read_only_root),
            (NoScratch, !has_scratch),
            (
                OtherScratchSize,
                container.scratch_bytes != Some(self.scratch_bytes),
            ),
            (OtherProcessLimit, contradicts(self.pids, container.pids)),
            (
                OtherMemoryLimit,
                contradicts(self.memory_bytes, container.memory_bytes),
            ),
            (
                OtherCpuLimit,
                contradicts(self.millicpus, container.millicpus),
            ),
        ]);
        for mount in &self.writable_mounts {
            if !WRITABLE.contains(&(&mount.point, &mount.filesystem)) {
                found.push(WritableMount(mount.clone()));
            }
        }
        found
    }
}

/// The guest may see a limit that the container does not claim: one of the machine's own.
fn contradicts(seen: Option<u64>, claimed: Option<u64>) -> bool {
    claimed.is_some() && seen != claimed
}
