//! The command `pin`: fetches client versions, verifies them, and writes their pin files.

use std::path::Path;

use tenterhook_core::format::pin::Pin;

use crate::cache::Cache;
use crate::error::Result;
use crate::pin;
use crate::progress::Monitor;
use crate::run::WantedClient;

/// Pins each of `clients`, which are `NAME@VERSION`. `on_pinned` gets each pin with its new file.
pub fn pin_clients(
    clients: &[String],
    archive: Option<&Path>,
    pins_folder: &Path,
    monitor: &Monitor,
    on_pinned: impl Fn(&Pin, &Path),
) -> Result<()> {
    let cache = Cache::locate()?;
    // A misspelt name is refused before the first download.
    let parsed = clients.iter().map(|name| WantedClient::parse(name));
    for wanted in parsed.collect::<Result<Vec<_>>>()? {
        let request = pin::Request {
            client: wanted.profile().name,
            releases: &wanted.profile().releases,
            version: &wanted.version,
            pins_folder,
            locked: false,
            archive,
        };
        let (pin, _) = pin::resolve(&request, &cache, monitor)?;
        pin::obtain(&pin, archive, &cache, monitor)?;
        on_pinned(&pin, &pin::write(&pin, pins_folder)?);
    }
    Ok(())
}
