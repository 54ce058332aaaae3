//! Words for a sandbox's isolation, and for each way in which it can fall short.

use crate::format::attestation::{GuestWeakness, Mount};
use crate::format::container::{Container, MILLICPUS, USER, Weakness};

pub fn of_weakness(weakness: Weakness) -> String {
    match weakness {
        Weakness::UnknownSandbox => "the sandbox is of no known kind".into(),
        Weakness::HasNetwork => "the sandbox has a network".into(),
        Weakness::WrongUser => format!("the user is not {USER}:{USER}"),
        Weakness::WritableRoot => "the root is writable".into(),
        Weakness::Privileged => "the sandbox is privileged".into(),
        Weakness::KeepsCapabilities => "some capabilities are kept".into(),
        Weakness::CanGainPrivileges => "new privileges can be gained".into(),
        Weakness::SharedNamespace => "a namespace is shared".into(),
        Weakness::MachineMounted => "something of the machine is mounted".into(),
        Weakness::OutputLogged => "the engine keeps a copy of the output".into(),
        Weakness::TooMuchScratch => "there is more scratch space than the run's limit".into(),
        Weakness::TooManyProcesses => "more processes are allowed than the run's limit".into(),
        Weakness::TooMuchMemory => "more memory is allowed than the run's limit".into(),
        Weakness::ExtraSwap => "extra swap is allowed".into(),
        Weakness::TooManyCpus => format!("more than {} CPUs are allowed", MILLICPUS / 1000),
        Weakness::GapsMisstated => {
            "the list of what is not enforced does not match the limits".into()
        }
        Weakness::Lacks(limit) => format!("there is no {limit}"),
    }
}

pub fn of_guest_weakness(weakness: &GuestWeakness) -> String {
    match weakness {
        GuestWeakness::NotPid1 => "the guest is not PID 1".into(),
        GuestWeakness::Dumpable => "the guest is dumpable".into(),
        GuestWeakness::WrongUid => format!("the guest's uid is not {USER}"),
        GuestWeakness::WrongGid => format!("the guest's gid is not {USER}"),
        GuestWeakness::MachineRoot => "the guest is the machine's root user".into(),
        GuestWeakness::HasCapabilities => "the guest has capabilities".into(),
        GuestWeakness::CanGainPrivileges => "the guest can gain privileges".into(),
        GuestWeakness::NoSyscallFilter => "the guest is under no system call filter".into(),
        GuestWeakness::HasNetwork => "the guest's network is not loopback alone".into(),
        GuestWeakness::HasRoute => "the guest has a route out".into(),
        GuestWeakness::WritableRoot => "the guest's root is writable".into(),
        GuestWeakness::NoScratch => "the guest has no scratch mount".into(),
        GuestWeakness::OtherScratchSize => "the guest sees another size of scratch space".into(),
        GuestWeakness::OtherProcessLimit => "the guest sees another process limit".into(),
        GuestWeakness::OtherMemoryLimit => "the guest sees another memory limit".into(),
        GuestWeakness::OtherCpuLimit => "the guest sees another CPU limit".into(),
        GuestWeakness::WritableMount(Mount { point, filesystem }) => {
            format!("the guest can write to {point:?}, of type {filesystem:?}")
        }
    }
}

/// One line of a [`summary`].
#[derive(Clone, Debug, PartialEq)]
pub struct SummaryLine {
    pub label: &'static str,
    pub text: String,
}

/// The isolation in force, for a report to show.
pub fn summary(container: &Container) -> Vec<SummaryLine> {
    let root = if container.read_only_root {
        "read-only"
    } else {
        "writable"
    };
    let mut lines = vec![
        SummaryLine {
            label: "sandbox",
            text: container.sandbox.clone(),
        },
        SummaryLine {
            label: "network",
            text: container.network.clone(),
        },
        SummaryLine {
            label: "root",
            text: root.into(),
        },
        SummaryLine {
            label: "user",
            text: user(container),
        },
        SummaryLine {
            label: "limits",
            text: limits(container),
        },
    ];
    if !container.not_enforced.is_empty() {
        lines.push(SummaryLine {
            label: "not enforced",
            text: container.not_enforced.join(", "),
        });
    }
    lines
}

fn user(container: &Container) -> String {
    let has_none = container.all_capabilities_dropped && !container.privileged;
    let capabilities = if has_none {
        "no capabilities"
    } else {
        "capabilities kept"
    };
    let privileges = if container.no_new_privileges {
        "no new privileges"
    } else {
        "new privileges allowed"
    };
    format!("{}, {capabilities}, {privileges}", container.user)
}

fn limits(container: &Container) -> String {
    let limits = [
        container.pids.map(|pids| format!("{pids} processes")),
        container
            .memory_bytes
            .map(|bytes| format!("{} MiB of memory", bytes >> 20)),
        container
            .millicpus
            .map(|millicpus| format!("{} CPUs", millicpus as f64 / 1000.0)),
        container
            .scratch_bytes
            .map(|bytes| format!("{} MiB of scratch space", bytes >> 20)),
    ];
    limits.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
