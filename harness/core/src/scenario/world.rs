//! The keys that choose the sandbox's runtimes and limits: as they are written, and as checked.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::{Key, ScenarioError};
use crate::format::Format;
use crate::format::container::Quota;

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;
/// Below each floor a client cannot start. Above each ceiling the number is surely a slip.
const PROCESSES: RangeInclusive<u64> = 64..=32_768;
const MEMORY: RangeInclusive<u64> = 512 * MIB..=256 * GIB;
const DISK: RangeInclusive<u64> = 64 * MIB..=256 * GIB;
const SIZE_UNITS: [(&str, u64); 6] = [
    ("MiB", MIB),
    ("GiB", GIB),
    ("M", MIB),
    ("G", GIB),
    ("MB", 1_000_000),
    ("GB", 1_000_000_000),
];

/// A program that runs hooks, and of which a scenario may choose the version.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    Node,
    Bun,
    Uv,
    Python,
}

/// A version, or its first numbers: `22` or `"3.13"`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a version in quotes, such as \"22\" or \"3.13\""
)]
pub enum WrittenVersion {
    Major(u32),
    Text(String),
}

/// What the sandbox may use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WrittenLimits {
    /// Processes and threads.
    pub processes: Option<u64>,
    /// Such as `4GiB`.
    pub memory: Option<String>,
    /// Room for all that is written in the sandbox, such as `4GiB`.
    pub disk: Option<String>,
}

/// The limits that a scenario asks for. `None` leaves one at the sandbox's default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub processes: Option<u64>,
    pub memory_bytes: Option<u64>,
    pub disk_bytes: Option<u64>,
}

impl Limits {
    /// These limits, with the format's default for each that is not set.
    pub fn quota(self, format: Format) -> Quota {
        let default = Quota::default_in(format);
        Quota {
            processes: self.processes.unwrap_or(default.processes),
            memory_bytes: self.memory_bytes.unwrap_or(default.memory_bytes),
            scratch_bytes: self.disk_bytes.unwrap_or(default.scratch_bytes),
        }
    }
}

impl Runtime {
    pub const ALL: [Self; 4] = [Self::Node, Self::Bun, Self::Uv, Self::Python];

    /// Its key in `runtimes`.
    pub fn word(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Bun => "bun",
            Self::Uv => "uv",
            Self::Python => "python",
        }
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.word())
    }
}

/// Checks only each version's shape. Which versions can be had is for the host to say.
pub(super) fn parse_runtimes(
    written: &BTreeMap<Runtime, WrittenVersion>,
    key: &Key<'_>,
) -> Result<BTreeMap<Runtime, String>, ScenarioError> {
    let mut runtimes = BTreeMap::new();
    for (runtime, version) in written {
        let version = match version {
            WrittenVersion::Major(major) => major.to_string(),
            WrittenVersion::Text(text) => text.clone(),
        };
        if version.split('.').count() > 3 || !version.split('.').all(is_number) {
            return Err(key.child(runtime).error(
                format!("`{version}` is not a version of {runtime}"),
                "give one to three numbers, such as \"22\" or \"3.13\", and no range",
            ));
        }
        runtimes.insert(*runtime, version);
    }
    Ok(runtimes)
}

pub(super) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_digit())
}

pub(super) fn parse_limits(
    written: &WrittenLimits,
    key: &Key<'_>,
) -> Result<Limits, ScenarioError> {
    if let Some(processes) = written.processes
        && !PROCESSES.contains(&processes)
    {
        return Err(key.child("processes").error(
            format!("the sandbox cannot have a limit of {processes} processes"),
            format!("give from {} to {}", PROCESSES.start(), PROCESSES.end()),
        ));
    }
    Ok(Limits {
        processes: written.processes,
        memory_bytes: parse_size(written.memory.as_deref(), MEMORY, &key.child("memory"))?,
        disk_bytes: parse_size(written.disk.as_deref(), DISK, &key.child("disk"))?,
    })
}

fn parse_size(
    text: Option<&str>,
    allowed: RangeInclusive<u64>,
    key: &Key<'_>,
) -> Result<Option<u64>, ScenarioError> {
    let Some(text) = text else {
        return Ok(None);
    };
    let Some(bytes) = read_size(text) else {
        return Err(key.error(
            format!("`{text}` is not a size"),
            "write a whole number and a unit, like `512MiB` or `4GiB`",
        ));
    };
    if !allowed.contains(&bytes) {
        let (least, most) = (allowed.start() / MIB, allowed.end() / GIB);
        return Err(key.error(
            format!("the sandbox cannot have a limit of {text}"),
            format!("give from {least}MiB to {most}GiB"),
        ));
    }
    // Engines and kernels round a limit to whole pages, and it must read back as it was set.
    Ok(Some(bytes / MIB * MIB))
}

fn read_size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let (_, unit_bytes) = SIZE_UNITS
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
    let number: u64 = number.trim().parse().ok()?;
    Some(number.saturating_mul(*unit_bytes))
}
