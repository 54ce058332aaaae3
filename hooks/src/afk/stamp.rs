//! The time of a Cursor conversation's last prompt, kept in the user's state folder.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use jiff::Timestamp;

use crate::error::{Error, Result};
use crate::files;

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

pub fn write(conversation: &str, now: Timestamp) -> Result<()> {
    let path = path(conversation)
        .ok_or_else(|| Error::new("no folder for the prompt's time; set XDG_STATE_HOME"))?;
    if !path.exists() {
        files::create_parent(&path)?;
        remove_old_siblings(&path);
    }
    files::replace(&path, format!("{now}\n").as_bytes())
}

pub fn read(conversation: &str) -> Option<Timestamp> {
    files::read_text(&path(conversation)?)
        .ok()??
        .trim()
        .parse()
        .ok()
}

fn path(conversation: &str) -> Option<PathBuf> {
    let named = ["XDG_STATE_HOME", "LOCALAPPDATA"]
        .into_iter()
        .filter_map(env::var_os)
        .find(|value| !value.is_empty());
    let state = named
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".local").join("state")))?;
    Some(
        state
            .join("tenterhook")
            .join("afk")
            .join(files::file_stem_for_id(conversation) + ".stamp"),
    )
}

/// Nothing tells the hook that a conversation is over, so each new one clears out those long idle.
fn remove_old_siblings(stamp: &std::path::Path) {
    let Some(Ok(entries)) = stamp.parent().map(fs::read_dir) else {
        return;
    };
    for entry in entries.flatten() {
        let age = entry
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_FOR) && entry.path().extension() == stamp.extension() {
            let _ = fs::remove_file(entry.path());
        }
    }
}
