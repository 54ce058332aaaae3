//! What a caller chooses about a sandbox.

use std::path::PathBuf;

use super::layers::Layer;

/// The first argument of a helper process. Given it, `main` must call `launch` before it starts
/// any thread.
pub const LAUNCH_ARGUMENT: &str = "__sandbox";

/// Which sandbox to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Choice {
    /// Docker where an engine gives the full isolation, else embedded
    #[default]
    Auto,
    /// A container on Docker or Podman: at DOCKER_HOST, the Docker context or a usual socket
    Docker,
    /// Linux namespaces that tenterhook sets up itself
    Embedded,
}

/// Where a sandbox's programs come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum ToolboxChoice {
    /// Pinned, or this machine's where the pinned one cannot be had
    #[default]
    Auto,
    /// The same bytes on every machine
    Pinned,
    /// Copied from this machine
    Machine,
}

/// What a sandbox holds besides the client and the guest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tools {
    pub toolbox: ToolboxChoice,
    /// Bash, the usual Unix tools, git and jq. Otherwise there is only `sh`. The machine's toolbox
    /// then has its perl, python3 and node as well.
    pub full: bool,
    /// Not even `sh`: only the libraries that the guest needs, if it needs any.
    pub only_libraries: bool,
    /// The pinned runtimes that the run needs.
    pub runtimes: Vec<WantedLayer>,
    /// `/bin/sh` and the login shell are the guest, which records each hook.
    pub record_hooks: bool,
    /// More programs from this machine, by name. One that cannot be had is an error.
    pub extra: Vec<String>,
    /// Programs to leave out.
    pub without: Vec<String>,
    /// A plugin's own ELF files, whose shared libraries are added where this machine has them.
    pub libraries_for: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WantedLayer {
    pub layer: &'static Layer,
    /// The user asked for this very version, so the machine's program cannot stand in for it.
    pub is_required: bool,
}
