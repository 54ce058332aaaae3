//! The versions among which `bisect` searches.

use semver::Version;

use crate::error::{Error, Result};
use crate::pin;
use crate::run::{Runner, WantedClient};

/// The two ends with every stable release between them, oldest first.
pub fn from_to(
    runner: &Runner,
    old: &WantedClient,
    new: &WantedClient,
) -> Result<Vec<WantedClient>> {
    let client = old.client;
    let old = version_number(runner, old)?;
    let new = version_number(runner, new)?;
    if old >= new {
        return Err(Error::input(
            format!("--old is {old}, which is not before --new, {new}"),
            "give --old the earlier version; the change may be for the better or for the worse",
        ));
    }
    let mut releases = vec![WantedClient::new(client, old.to_string())];
    // Nothing lies between neighbours, so the registry need not be asked.
    if !are_neighbours(&old, &new) {
        for published in pin::published_versions(&client.profile().releases, &runner.monitor)? {
            if Version::parse(&published).is_ok_and(|version| old < version && version < new) {
                releases.push(WantedClient::new(client, published));
            }
        }
    }
    releases.push(WantedClient::new(client, new.to_string()));
    Ok(releases)
}

/// The number behind a dist-tag is known only once it is pinned.
fn version_number(runner: &Runner, wanted: &WantedClient) -> Result<Version> {
    let version = if wanted.is_tag() {
        &runner.obtain(wanted)?.cached.pin().version
    } else {
        &wanted.version
    };
    Version::parse(version).map_err(Error::internal)
}

fn are_neighbours(old: &Version, new: &Version) -> bool {
    let is_same_series = old.major == new.major && old.minor == new.minor;
    is_same_series && old.pre.is_empty() && old.patch + 1 == new.patch
}
