//! Keeps `.cyclaudes/pending-ui/<session_id>.json`, the list of UI files that a session touched.
//!
//! Another tool reads that file, so its schema is frozen. A client may run several hooks at once,
//! so each update is made under a lock.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::files::{self, Creation};

#[derive(Deserialize, Serialize)]
struct SessionState {
    session_id: String,
    ui_touched: Vec<String>,
}

/// Appends the paths that the session's file does not list yet.
pub fn add_paths(project: &Path, session_id: &str, paths: Vec<String>) -> Result<()> {
    let folder = project.join(".cyclaudes").join("pending-ui");
    let state_path = folder.join(files::file_stem_for_id(session_id) + ".json");
    files::create_parent(&state_path)?;
    // The folder ignores itself, so the project's own .gitignore is untouched and ui-globs.txt can
    // still be committed.
    files::create_if_absent(&folder.join(".gitignore"), b"*\n")?;

    // The state file is replaced on each write, so it cannot carry the lock itself.
    let lock_path = folder.join(".lock");
    let _lock = lock(&lock_path).map_err(|error| Error::io("lock", &lock_path, error))?;

    let mut ui_touched = load_paths(&state_path, session_id)?;
    let count_before = ui_touched.len();
    let mut listed: HashSet<String> = ui_touched.iter().cloned().collect();
    for path in paths {
        if listed.insert(path.clone()) {
            ui_touched.push(path);
        }
    }
    if ui_touched.len() == count_before {
        return Ok(());
    }

    let state = SessionState {
        session_id: session_id.to_owned(),
        ui_touched,
    };
    let json = serde_json::to_string(&state).map_err(|error| Error::in_file(&state_path, error))?;
    files::replace(&state_path, format!("{json}\n").as_bytes())
}

/// Waits for the lock, which is held until the returned file is dropped.
fn lock(path: &Path) -> io::Result<File> {
    let file = File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)?;
    file.lock()?;
    Ok(file)
}

/// The paths listed so far. A file that is not this session's state is backed up, and lists none.
fn load_paths(state_path: &Path, session_id: &str) -> Result<Vec<String>> {
    let bytes = match fs::read(state_path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        Err(error) => return Err(Error::io("read", state_path, error)),
    };
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    if let Ok(state) = serde_json::from_slice::<SessionState>(json)
        && state.session_id == session_id
    {
        return Ok(state.ui_touched);
    }
    back_up_damaged(state_path, &bytes)?;
    Ok(Vec::new())
}

/// Saves `content` as `<name>.damaged-N`, with the first N that is free.
fn back_up_damaged(state_path: &Path, content: &[u8]) -> Result<()> {
    let mut number = 1;
    loop {
        let backup = state_path.with_added_extension(format!("damaged-{number}"));
        match files::create_if_absent(&backup, content)? {
            Creation::Created => return Ok(()),
            Creation::AlreadyExists => number += 1,
        }
    }
}
