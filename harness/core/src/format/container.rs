//! `container.json`: the isolation in force as seen from outside, and how that compares with the
//! promise in docs/isolation.md.
//!
//! The host refuses to start a sandbox that has a [`Weakness`], and the gate rejects its receipt.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::frozen::Limit;
use super::version::Format;

pub const DOCKER: &str = "docker";
pub const EMBEDDED: &str = "embedded";

// The promise. Stored receipts are judged against these values, so none may ever be lowered.
pub const USER: u32 = 1000;
pub const MILLICPUS: u64 = 2000;

/// The limits that a scenario can move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quota {
    /// Threads count too.
    pub processes: u64,
    /// Under Docker, the files in the scratch space count too.
    pub memory_bytes: u64,
    pub scratch_bytes: u64,
}

impl Quota {
    /// For a scenario with no `limits`.
    pub fn default_in(format: Format) -> Self {
        match format {
            Format::V1 => Self {
                processes: 128,
                memory_bytes: 2 << 30,
                scratch_bytes: 1 << 30,
            },
            Format::V2 => Self {
                processes: 1024,
                memory_bytes: 4 << 30,
                scratch_bytes: 4 << 30,
            },
        }
    }
}

impl Default for Quota {
    fn default() -> Self {
        Self::default_in(Format::CURRENT)
    }
}

/// The isolation in force, as the engine reports it or as the launcher set it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Container {
    /// `docker` or `embedded`.
    pub sandbox: String,
    /// `none`: only loopback.
    pub network: String,
    /// `uid:gid`.
    pub user: String,
    pub read_only_root: bool,
    pub privileged: bool,
    pub all_capabilities_dropped: bool,
    pub no_new_privileges: bool,
    /// The process, IPC and host-name namespaces are the sandbox's own.
    pub private_namespaces: bool,
    /// Volumes, devices and folders of the machine, the read-only toolbox aside.
    pub machine_mounts: u64,
    /// The engine keeps a copy of the output.
    pub output_logged: bool,
    pub syscall_filter: bool,
    pub scratch_bytes: Option<u64>,
    /// Processes and threads. Here and below, an absent limit is not enforced.
    pub pids: Option<u64>,
    pub memory_bytes: Option<u64>,
    /// Swap on top of `memory_bytes`.
    pub swap_bytes: Option<u64>,
    pub millicpus: Option<u64>,
    /// The limits that this sandbox could not enforce, in words.
    pub not_enforced: Vec<String>,
}

/// A way in which a [`Container`] is weaker than the promise, or at odds with itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weakness {
    UnknownSandbox,
    HasNetwork,
    WrongUser,
    WritableRoot,
    Privileged,
    KeepsCapabilities,
    CanGainPrivileges,
    SharedNamespace,
    MachineMounted,
    OutputLogged,
    TooMuchScratch,
    TooManyProcesses,
    TooMuchMemory,
    ExtraSwap,
    TooManyCpus,
    /// `not_enforced` is not the list of the limits that are absent.
    GapsMisstated,
    /// This kind of sandbox may not go without the limit.
    Lacks(Limit),
}

impl Container {
    /// The whole promise, before a sandbox takes away what it cannot enforce.
    pub fn promised(sandbox: &str, quota: Quota) -> Self {
        Self {
            sandbox: sandbox.into(),
            network: "none".into(),
            user: format!("{USER}:{USER}"),
            read_only_root: true,
            privileged: false,
            all_capabilities_dropped: true,
            no_new_privileges: true,
            private_namespaces: true,
            machine_mounts: 0,
            output_logged: false,
            syscall_filter: true,
            scratch_bytes: Some(quota.scratch_bytes),
            pids: Some(quota.processes),
            memory_bytes: Some(quota.memory_bytes),
            swap_bytes: Some(0),
            millicpus: Some(MILLICPUS),
            not_enforced: Vec::new(),
        }
    }

    /// What namespaces give without cgroups. Older kernels cannot count processes by namespace.
    pub fn embedded(counts_processes: bool, quota: Quota) -> Self {
        let container = Self {
            syscall_filter: false,
            pids: counts_processes.then_some(quota.processes),
            memory_bytes: None,
            swap_bytes: None,
            millicpus: None,
            ..Self::promised(EMBEDDED, quota)
        };
        container.declaring_gaps()
    }

    /// Fills in `not_enforced` from the limits that are absent.
    pub fn declaring_gaps(self) -> Self {
        Self {
            not_enforced: self.gap_names(),
            ..self
        }
    }

    pub fn weaknesses(&self, quota: Quota) -> Vec<Weakness> {
        use Weakness::*;

        let promise = Self::promised(&self.sandbox, quota);
        let is_known_sandbox = self.sandbox == DOCKER || self.sandbox == EMBEDDED;
        // Unlike the other limits, this one can never be declared as a gap.
        let has_too_much_scratch =
            self.scratch_bytes.is_none() || exceeds(self.scratch_bytes, quota.scratch_bytes);
        let suspects = [
            (UnknownSandbox, !is_known_sandbox),
            (HasNetwork, self.network != promise.network),
            (WrongUser, self.user != promise.user),
            (WritableRoot, !self.read_only_root),
            (Privileged, self.privileged),
            (KeepsCapabilities, !self.all_capabilities_dropped),
            (CanGainPrivileges, !self.no_new_privileges),
            (SharedNamespace, !self.private_namespaces),
            (MachineMounted, self.machine_mounts > 0),
            (OutputLogged, self.output_logged),
            (TooMuchScratch, has_too_much_scratch),
            (TooManyProcesses, exceeds(self.pids, quota.processes)),
            (
                TooMuchMemory,
                exceeds(self.memory_bytes, quota.memory_bytes),
            ),
            (ExtraSwap, self.swap_bytes.is_some_and(|swap| swap > 0)),
            (TooManyCpus, exceeds(self.millicpus, MILLICPUS)),
            (GapsMisstated, self.not_enforced != self.gap_names()),
        ];
        let mut found = those_that_hold(suspects);
        for limit in self.gaps() {
            if !self.may_lack(limit) {
                found.push(Lacks(limit));
            }
        }
        found
    }

    fn enforces(&self, limit: Limit) -> bool {
        match limit {
            Limit::Processes => self.pids.is_some(),
            Limit::Memory => self.memory_bytes.is_some(),
            Limit::Swap => self.swap_bytes.is_some(),
            Limit::Cpu => self.millicpus.is_some(),
            Limit::SyscallFilter => self.syscall_filter,
        }
    }

    /// Whether this sandbox may go without the limit, provided that it says so.
    fn may_lack(&self, limit: Limit) -> bool {
        // Many kernels are booted without swap accounting.
        limit == Limit::Swap || self.sandbox == EMBEDDED
    }

    fn gaps(&self) -> impl Iterator<Item = Limit> {
        Limit::ALL
            .iter()
            .copied()
            .filter(|limit| !self.enforces(*limit))
    }

    fn gap_names(&self) -> Vec<String> {
        self.gaps().map(|limit| limit.to_string()).collect()
    }
}

/// Whether a limit is set above the promise. To an engine, a limit of 0 means none at all.
fn exceeds(limit: Option<u64>, promised: u64) -> bool {
    limit.is_some_and(|limit| limit == 0 || limit > promised)
}

/// The weaknesses whose condition is true.
pub(super) fn those_that_hold<W>(suspects: impl IntoIterator<Item = (W, bool)>) -> Vec<W> {
    suspects
        .into_iter()
        .filter_map(|(weakness, holds)| holds.then_some(weakness))
        .collect()
}
