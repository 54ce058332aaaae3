//! The four files in which the host records a sandbox: what it held, how it was confined, and how
//! the guest ended.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::container::Container;
use crate::util::digest::sha256;

/// Each field is one file of the receipt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SandboxRecord {
    pub execution: Execution,
    pub container: Container,
    pub image: Image,
    pub readback: Readback,
}

/// How the guest ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Execution {
    pub ending: Ending,
    /// The guest's exit code, or 128 plus a signal's number. Absent unless it exited.
    pub exit_code: Option<i64>,
    pub duration_ms: u64,
    /// The first 64 KiB of the guest's stderr.
    pub stderr: String,
}

/// Why the sandbox stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// The guest ended by itself.
    Exited,
    /// Time ran out.
    Deadline,
    /// Ctrl-C or SIGTERM.
    Interrupted,
    /// The guest wrote more than 1 GiB.
    OutputLimit,
    /// The engine, the launcher or the guest's input broke off.
    Lost,
}

/// What the sandbox's root held.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Image {
    /// The engine's id for the image; for the embedded sandbox, a digest of `layers`.
    pub id: String,
    /// The digest of every path, mode and byte under `/usr`.
    pub toolbox: String,
    /// Where those came from. Format 1 does not say: they were always the machine's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub toolbox_origin: Option<ToolboxOrigin>,
    /// The programs on `PATH`.
    pub tools: Vec<String>,
    /// The id of the image that this one was built on.
    pub base: Option<String>,
    /// Digests of the content, the same in both sandboxes: the client, the toolbox, and the guest
    /// with `/etc`.
    pub layers: Vec<String>,
}

/// Where a sandbox's programs came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolboxOrigin {
    pub kind: ToolboxKind,
    /// Of a pinned toolbox, this leaves out what `from_machine` names, and so is the same on every
    /// machine.
    pub digest: String,
    /// The pinned layers, each with its version.
    pub layers: BTreeMap<String, String>,
    /// The programs and libraries of the machine that a pinned toolbox was given.
    pub from_machine: Vec<String>,
    /// For each pinned layer that was wanted and could not be had, the error and its remedy.
    pub not_had: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ToolboxKind {
    /// Unpacked from archives that tenterhook knows by digest.
    Pinned,
    /// Copied from the machine that made the run.
    #[default]
    Machine,
}

impl Image {
    pub fn origin(&self) -> ToolboxOrigin {
        match &self.toolbox_origin {
            Some(origin) => origin.clone(),
            None => ToolboxOrigin {
                digest: self.toolbox.clone(),
                ..ToolboxOrigin::default()
            },
        }
    }
}

/// The two executables, as they were read back from inside the image.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Readback {
    pub client: FileDigest,
    pub guest: FileDigest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileDigest {
    pub size: u64,
    pub sha256: String,
}

impl FileDigest {
    /// The digest of an empty file, which stands for the client when a sandbox is only tried out.
    pub fn of_nothing() -> Self {
        Self {
            size: 0,
            sha256: sha256([]),
        }
    }
}
