//! The command `pin`: fetches client versions, verifies them, and writes their pin files.

use std::path::Path;

use tenterhook_core::format::pin::Pin;

use crate::cache::Cache;
use crate::error::Result;
use crate::pin;
use crate::platform::Platform;
use crate::progress::Monitor;
use crate::run::WantedClient;
use crate::sandbox::Sandbox;

/// Pins each of `clients`, which are `NAME@VERSION`, for each of `platforms` or else for the
/// sandbox's. `on_pinned` gets each pin with its new file.
pub fn pin_clients(
    clients: &[String],
    platforms: &[Platform],
    archive: Option<&Path>,
    pins_folder: &Path,
    monitor: &Monitor,
    on_pinned: impl Fn(&Pin, &Path),
) -> Result<()> {
    let cache = Cache::locate()?;
    // A misspelt name is refused before the first download.
    let parsed = clients.iter().map(|name| WantedClient::parse(name));
    let clients = parsed.collect::<Result<Vec<_>>>()?;
    let platforms = match platforms {
        [] => &[platform_of_runs()?],
        chosen => chosen,
    };
    for wanted in &clients {
        for &platform in platforms {
            let request = pin::Request {
                archive,
                ..wanted.pin_request(platform, pins_folder)
            };
            let (pin, _) = pin::resolve(&request, &cache, monitor)?;
            pin::obtain(&pin, archive, &cache, monitor)?;
            on_pinned(&pin, &pin::write(&pin, pins_folder)?);
        }
    }
    Ok(())
}

/// Pinning needs no sandbox. Where there is none yet, it will most likely have this processor.
fn platform_of_runs() -> Result<Platform> {
    match Sandbox::docker(&Monitor::silent()) {
        Ok(sandbox) => Ok(sandbox.platform()),
        Err(_) => Platform::native(),
    }
}
