//! The host's operating system, and the remedies for an engine's errors that depend on it.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
    MacOs,
    Windows,
}

impl System {
    pub const CURRENT: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::MacOs
    } else {
        Self::Linux
    };

    pub fn how_to_start_an_engine(self) -> &'static str {
        match self {
            Self::Linux => {
                "start Docker or Podman's socket, as with `sudo systemctl start docker`, and see \
                 that you may use it"
            }
            Self::MacOs => "start Docker Desktop, Colima, OrbStack or a Podman machine",
            Self::Windows => "start Docker Desktop, Rancher Desktop or a Podman machine",
        }
    }

    pub fn how_to_address_an_engine(self) -> &'static str {
        match self {
            Self::Linux | Self::MacOs => {
                "set DOCKER_HOST to a unix:// or plain tcp:// address; ssh -L can forward a \
                 remote socket"
            }
            Self::Windows => {
                "set DOCKER_HOST to an npipe:// or plain tcp:// address; ssh -L can forward a \
                 remote socket"
            }
        }
    }

    /// For an engine that answers, but gives less isolation than was asked of it.
    pub fn how_to_get_isolation(self) -> &'static str {
        match self {
            Self::Linux => {
                "use an engine with its default settings; a rootless one needs cgroup v2, with \
                 cpu, memory and pids delegated to you"
            }
            Self::MacOs | Self::Windows => {
                "use an engine with its default settings; for Podman, run `podman machine set \
                 --rootful`"
            }
        }
    }
}
