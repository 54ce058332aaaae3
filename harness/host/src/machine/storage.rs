//! The command `cache`: what tenterhook keeps, in its cache and as images in the Docker engine.

use std::path::{Path, PathBuf};

use crate::cache::{Cache, Entry};
use crate::error::Result;
use crate::progress::Monitor;
use crate::sandbox::Sandbox;
use crate::{builtin, pin};

/// The entries that were listed, or removed.
pub struct Stored {
    pub entries: Vec<Entry>,
    pub cache_folder: PathBuf,
    /// Whether an engine answered, so that its images are among the entries.
    pub includes_engine: bool,
}

pub fn list_cache() -> Result<Stored> {
    let cache = Cache::locate()?;
    with_images(&cache, cache.entries()?, Sandbox::images)
}

/// Removes images, the clients that no pin names, and what was unused for a week. With `all`, it
/// removes every entry that no run holds.
pub fn prune_cache(pins_folder: &Path, all: bool) -> Result<Stored> {
    let cache = Cache::locate()?;
    let pins = [builtin::pins(), &pin::in_folder(pins_folder)].concat();
    with_images(&cache, cache.prune(&pins, all)?, Sandbox::prune_images)
}

/// Adds what `images` gives to the cache's entries, if there is an engine to ask.
fn with_images(
    cache: &Cache,
    mut entries: Vec<Entry>,
    images: fn(&Sandbox) -> Result<Vec<Entry>>,
) -> Result<Stored> {
    let engine = Sandbox::docker(&Monitor::silent()).ok();
    if let Some(engine) = &engine {
        entries.extend(images(engine)?);
    }
    Ok(Stored {
        entries,
        cache_folder: cache.root().into(),
        includes_engine: engine.is_some(),
    })
}
