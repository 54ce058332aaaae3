//! `.cyclaudes/pending-ui/<session_id>.json`. Another tool reads it, so its schema is frozen.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::files;

#[derive(Deserialize, Serialize)]
struct State {
    session_id: String,
    ui_touched: Vec<String>,
}

pub fn add(project: &Path, session: &str, paths: Vec<String>) -> Result<()> {
    let folder = project.join(".cyclaudes").join("pending-ui");
    let path = folder.join(files::file_stem_for_id(session) + ".json");
    files::create_parent(&path)?;
    // Inside the folder, so that the project's own .gitignore is untouched and ui-globs.txt can be committed.
    files::create_if_absent(&folder.join(".gitignore"), b"*\n")?;

    // The state file is replaced on each write, so it cannot carry the lock itself.
    let lock_path = folder.join(".lock");
    let lock = File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .open(&lock_path);
    let _held = lock
        .and_then(|file| file.lock().map(|()| file))
        .map_err(|error| Error::io("lock", &lock_path, error))?;

    let mut state = load(&path, session)?;
    let mut known: HashSet<String> = state.ui_touched.iter().cloned().collect();
    let before = state.ui_touched.len();
    state
        .ui_touched
        .extend(paths.into_iter().filter(|path| known.insert(path.clone())));
    if state.ui_touched.len() == before {
        return Ok(());
    }
    let text = serde_json::to_string(&state).map_err(|error| Error::in_file(&path, error))?;
    files::replace(&path, (text + "\n").as_bytes())
}

/// A file that is not this session's state is moved aside, never overwritten.
fn load(path: &Path, session: &str) -> Result<State> {
    let fresh = State {
        session_id: session.to_owned(),
        ui_touched: Vec::new(),
    };
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(fresh),
        Err(error) => return Err(Error::io("read", path, error)),
    };
    match serde_json::from_slice::<State>(
        bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes),
    ) {
        Ok(state) if state.session_id == session => Ok(state),
        _ => {
            let mut copy = 1;
            while files::create_if_absent(
                &path.with_added_extension(format!("damaged-{copy}")),
                &bytes,
            )? == files::Creation::AlreadyExists
            {
                copy += 1;
            }
            Ok(fresh)
        }
    }
}
