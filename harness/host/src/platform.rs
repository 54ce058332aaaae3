//! The platform of a sandbox: Linux, on one of two processors.
//!
//! It need not be the host's. A Docker engine may run in a virtual machine, or on another machine.

use std::env::consts::{ARCH, OS};

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Platform {
    LinuxX64,
    LinuxArm64,
}

impl Platform {
    /// `processor` is as Rust or as Docker names it.
    pub fn on(processor: &str) -> Result<Self> {
        let mut all = [Self::LinuxX64, Self::LinuxArm64].into_iter();
        all.find(|platform| [platform.processor(), platform.docker_name()].contains(&processor))
            .ok_or_else(|| {
                Error::unavailable(
                    format!("clients run on x64 and arm64 processors, and not on {processor:?}"),
                    "set DOCKER_HOST to an engine that has one of those",
                )
            })
    }

    /// The one with this machine's processor.
    pub fn native() -> Result<Self> {
        Self::on(ARCH)
    }

    /// Whether this machine's own programs, tenterhook among them, run on it.
    pub fn is_this_machines(self) -> bool {
        OS == "linux" && ARCH == self.processor()
    }

    /// As pins name it.
    pub fn name(self) -> &'static str {
        match self {
            Self::LinuxX64 => "linux-x64",
            Self::LinuxArm64 => "linux-arm64",
        }
    }

    /// As Rust and `uname` name it.
    pub fn processor(self) -> &'static str {
        match self {
            Self::LinuxX64 => "x86_64",
            Self::LinuxArm64 => "aarch64",
        }
    }

    pub fn docker_name(self) -> &'static str {
        match self {
            Self::LinuxX64 => "amd64",
            Self::LinuxArm64 => "arm64",
        }
    }
}
