//! Stores the time of each Cursor conversation's last prompt.
//!
//! One of Cursor's transcript formats records no times, so the hook writes a stamp at each prompt
//! and reads it back at the stop. A stamp is one RFC 3339 line in
//! `tenterhook/afk/<conversation>.stamp`, under the user's state folder.

use std::env;
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use crate::error::{Error, Result};
use crate::files;

const EXTENSION: &str = "stamp";
const MAX_AGE: Duration = Duration::from_hours(30 * 24);

pub fn write(conversation_id: &str, now: Timestamp) -> Result<()> {
    let Some(folder) = stamp_folder() else {
        return Err(Error::new(
            "no folder for the prompt's time; set XDG_STATE_HOME",
        ));
    };
    let path = stamp_path(&folder, conversation_id);
    if !path.exists() {
        files::create_parent(&path)?;
        // Nothing tells the hook that a conversation is over, so each new one clears up.
        remove_old_stamps(&folder);
    }
    files::replace(&path, format!("{now}\n").as_bytes())
}

/// Returns `None` if the stamp is missing or damaged.
pub fn read(conversation_id: &str) -> Option<Timestamp> {
    let path = stamp_path(&stamp_folder()?, conversation_id);
    let Ok(Some(text)) = files::read_text(&path) else {
        return None;
    };
    text.trim().parse().ok()
}

fn stamp_path(folder: &Path, conversation_id: &str) -> PathBuf {
    let stem = files::file_stem_for_id(conversation_id);
    folder.join(format!("{stem}.{EXTENSION}"))
}

fn stamp_folder() -> Option<PathBuf> {
    Some(user_state_folder()?.join("tenterhook").join("afk"))
}

fn user_state_folder() -> Option<PathBuf> {
    for variable in ["XDG_STATE_HOME", "LOCALAPPDATA"] {
        if let Some(folder) = files::path_from_env(variable) {
            return Some(folder);
        }
    }
    Some(env::home_dir()?.join(".local").join("state"))
}

/// Failures are ignored: a stamp that stays does no harm.
fn remove_old_stamps(folder: &Path) {
    let Ok(entries) = fs::read_dir(folder) else {
        return;
    };
    for entry in entries.flatten() {
        let path = entry.path();
        let is_stamp = path.extension() == Some(EXTENSION.as_ref());
        if is_stamp && age_of(&entry).is_some_and(|age| age > MAX_AGE) {
            let _ = fs::remove_file(path);
        }
    }
}

fn age_of(entry: &DirEntry) -> Option<Duration> {
    let modified = entry.metadata().ok()?.modified().ok()?;
    modified.elapsed().ok()
}
