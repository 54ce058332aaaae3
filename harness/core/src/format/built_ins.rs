//! What tenterhook itself has released: scenarios, the synthetic plugin's builds, and pins.
//!
//! A receipt that claims to have run one of them is checked against these. The host embeds the
//! files, and hands this value to the guest and the gate.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::build::Build;
use super::pin::Pin;
use crate::util::digest::sha256;

/// The lists only grow: a receipt of an earlier release names what was built in then.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BuiltIns {
    /// For each scenario's name, the digest of every text that it has had.
    pub scenarios: BTreeMap<String, Vec<String>>,
    /// For each build of the synthetic plugin, every digest that it has had.
    pub builds: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    pub pins: Vec<Pin>,
}

impl BuiltIns {
    pub fn has_scenario(&self, name: &str, text: &str) -> bool {
        self.scenarios
            .get(name)
            .is_some_and(|digests| digests.contains(&sha256(text)))
    }

    /// Whether this is a build of the synthetic plugin, under the name that its markers give.
    pub fn has_build(&self, build: &Build) -> bool {
        self.builds
            .get(&build.name)
            .is_some_and(|digests| digests.contains(&build.digest))
    }

    /// The built-in pin of the release that `pin` claims to be.
    pub fn pin_of_same_release(&self, pin: &Pin) -> Option<&Pin> {
        self.pins.iter().find(|known| known.is_same_release(pin))
    }
}
