//! What each version of Claude Code can witness.
//!
//! From the first version that was measured to have a feature, its absence is rejected. On an
//! earlier version it is checked wherever it appears.

use semver::Version;

/// Something that the client's frames tell.
pub struct Feature {
    since: Version,
    tells: &'static str,
}

pub const BLOCK_NOTICE: Feature = Feature {
    since: Version::new(2, 1, 200),
    tells: "the blocker's reason in a notice and in the result",
};
pub const COMMAND_LIFECYCLE: Feature = Feature {
    since: Version::new(2, 1, 240),
    tells: "a prompt's queued, started and completed states",
};
pub const PLUGIN_VERSION: Feature = Feature {
    since: Version::new(2, 1, 240),
    tells: "the version of a loaded plugin",
};
pub const MODE_AT_START: Feature = Feature {
    since: Version::new(2, 1, 240),
    tells: "its permission mode before the first prompt",
};
pub const RESULT_NAMES_PROMPT: Feature = Feature {
    since: Version::new(2, 1, 270),
    tells: "which prompt a result answers, other than by order",
};
pub const HOOKS_LISTING: Feature = Feature {
    since: Version::new(2, 1, 270),
    tells: "its loaded hooks and its catalogue of events",
};
pub const VERSION_AT_START: Feature = Feature {
    since: Version::new(2, 1, 296),
    tells: "its version before the first prompt",
};

/// It is no blind spot, since only a `fire` step needs it.
pub const STAGED_EVENTS: Feature = Feature {
    since: Version::new(2, 1, 296),
    tells: "of the events that a `fire` step stages",
};

impl Feature {
    pub fn is_in(&self, version: &Version) -> bool {
        *version >= self.since
    }
}

/// What this version cannot tell.
pub fn blind_spots(version: &Version) -> Vec<&'static str> {
    let features = [
        BLOCK_NOTICE,
        COMMAND_LIFECYCLE,
        PLUGIN_VERSION,
        MODE_AT_START,
        RESULT_NAMES_PROMPT,
        HOOKS_LISTING,
        VERSION_AT_START,
    ];
    features
        .iter()
        .filter(|feature| !feature.is_in(version))
        .map(|feature| feature.tells)
        .collect()
}
