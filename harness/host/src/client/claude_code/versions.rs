//! What each version of Claude Code can witness.
//!
//! Each figure is the first version measured to have the witness. From there on its absence is rejected; on an
//! earlier version it is checked wherever it appears.

use semver::Version;

pub struct Witness {
    since: u64,
    what: &'static str,
}

pub const BLOCK_NOTICE: Witness = Witness {
    since: 200,
    what: "the blocker's reason in a notice and in the result",
};
pub const COMMAND_LIFECYCLE: Witness = Witness {
    since: 240,
    what: "a prompt's queued, started and completed states",
};
pub const PLUGIN_VERSION: Witness = Witness {
    since: 240,
    what: "the version of a loaded plugin",
};
pub const MODE_AT_START: Witness = Witness {
    since: 240,
    what: "its permission mode before the first prompt",
};
pub const RESULT_NAMES_PROMPT: Witness = Witness {
    since: 270,
    what: "which prompt a result answers, other than by order",
};
pub const HOOKS_LISTING: Witness = Witness {
    since: 270,
    what: "its loaded hooks and its catalogue of events",
};
pub const VERSION_AT_START: Witness = Witness {
    since: 296,
    what: "its version before the first prompt",
};

impl Witness {
    pub fn on(&self, version: &Version) -> bool {
        *version >= Version::new(2, 1, self.since)
    }
}

pub fn blind_spots(version: &Version) -> Vec<String> {
    [
        BLOCK_NOTICE,
        COMMAND_LIFECYCLE,
        PLUGIN_VERSION,
        MODE_AT_START,
        RESULT_NAMES_PROMPT,
        HOOKS_LISTING,
        VERSION_AT_START,
    ]
    .into_iter()
    .filter(|witness| !witness.on(version))
    .map(|witness| witness.what.to_owned())
    .collect()
}
