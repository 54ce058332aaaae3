//! The two sandboxes behind one seam, and the records that say what each had in force.
//!
//! The records are pure, so a receipt replays anywhere. Everything that runs something needs Linux.

mod attestation;
mod record;

#[cfg(target_os = "linux")]
mod attest;
#[cfg(target_os = "linux")]
mod docker;
#[cfg(target_os = "linux")]
mod embedded;
#[cfg(target_os = "linux")]
mod rootfs;
#[cfg(target_os = "linux")]
mod run;
#[cfg(target_os = "linux")]
mod supervise;
#[cfg(target_os = "linux")]
mod sys;
#[cfg(target_os = "linux")]
mod toolbox;

#[cfg(target_os = "linux")]
pub use attest::attest;
pub use attestation::Attestation;
pub use record::{Container, Ending, Execution, Image, Readback, Record};
#[cfg(target_os = "linux")]
pub use run::{Job, Sandbox, guest_digest, launch};
#[cfg(target_os = "linux")]
pub use toolbox::{is_usual_tool, on_this_machine};

/// When this is its first argument, the guest's `main` must call `launch` before it starts any thread.
pub const LAUNCH_ARGUMENT: &str = "__sandbox";

/// Which sandbox to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Choice {
    /// Docker where an engine answers, else embedded
    #[default]
    Auto,
    /// A container on the engine that DOCKER_HOST names, or on the local one
    Docker,
    /// Linux namespaces that tenterhook sets up itself
    Embedded,
}

/// What a sandbox holds besides the client and the guest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tools {
    /// Bash, the usual Unix tools, and git, jq, perl, python3 and node. Otherwise there is only `sh`.
    pub full: bool,
    /// `/bin/sh` and the login shell are the guest, which records each hook.
    pub record_hooks: bool,
    /// More programs from this machine, by name. One that it lacks is an error.
    pub extra: Vec<String>,
    /// Programs to leave out.
    pub without: Vec<String>,
    /// A plugin's own ELF files, whose shared libraries are added where this machine has them.
    pub libraries_for: Vec<std::path::PathBuf>,
}
