//! The packages that the sandbox's own registry offers, and how package managers are sent to it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::layout::REGISTRY_PORT;

/// One archive that was fetched outside the sandbox, and is on offer inside.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Package {
    pub ecosystem: Ecosystem,
    pub name: String,
    pub version: String,
    pub size: u64,
    pub sha256: String,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Ecosystem {
    Npm,
    Python,
}

/// The variables that send each package manager to the sandbox's registry.
pub fn environment() -> Vec<(String, String)> {
    let registry = format!("http://127.0.0.1:{REGISTRY_PORT}/");
    vec![("npm_config_registry".into(), registry)]
}
