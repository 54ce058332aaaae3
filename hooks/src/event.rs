//! The event that a client writes to a hook's standard input.
//!
//! [`read_bytes`] takes it in, and an [`Event`] borrows that text to give out its fields and the
//! project that it belongs to.

use std::env;
use std::io::Read;
use std::path::PathBuf;

use crate::client::Client;
use crate::error::{Error, Result};
use crate::files;
use crate::json::{Json, Object};

const MAX_MIB: u64 = 256;
const MAX_BYTES: u64 = MAX_MIB * 1024 * 1024;

pub fn read_bytes(input: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| Error::new(format!("cannot read the event: {error}")))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::new(format!(
            "the event is over the limit of {MAX_MIB} MiB, so the hook did nothing"
        )));
    }
    Ok(bytes)
}

pub struct Event<'a> {
    text: &'a str,
    fields: Object<'a>,
}

impl<'a> Event<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        // PowerShell puts a byte-order mark on what it pipes.
        let text = text.trim_start_matches('\u{feff}');
        match Object::parse(text) {
            Ok(fields) => Ok(Self { text, fields }),
            Err(error) => Err(Error::new(format!(
                "expected the event, a JSON object, on standard input: {error}"
            ))),
        }
    }

    /// A top-level field, or `null` if there is none.
    pub fn get(&self, key: &str) -> Json<'a> {
        self.fields.get(key)
    }

    pub fn name(&self) -> Json<'a> {
        self.get("hook_event_name")
    }

    /// The whole event, as the client wrote it.
    pub fn as_json(&self) -> Json<'a> {
        Json::parse(self.text).unwrap_or(Json::NULL)
    }

    /// A top-level field as a path, unless it is missing or empty.
    pub fn path(&self, key: &str) -> Option<PathBuf> {
        to_path(self.get(key))
    }

    /// The project's folder, from the most reliable source that names one.
    pub fn project_dir(&self, client: Client) -> PathBuf {
        if let Some(variable) = client.project_variable()
            && let Some(folder) = files::path_from_env(variable)
        {
            return folder;
        }
        // On a Codex patch, `cwd` is the folder that the command changed to, so it comes second.
        for key in ["workspace_cwd", "cwd"] {
            if let Some(folder) = self.path(key) {
                return folder;
            }
        }
        if let Some(folder) = self.first_workspace_root() {
            return folder;
        }
        env::current_dir().unwrap_or_default()
    }

    fn first_workspace_root(&self) -> Option<PathBuf> {
        let roots = self.get("workspace_roots").array()?;
        to_path(*roots.first()?)
    }
}

fn to_path(value: Json) -> Option<PathBuf> {
    let text = value.text()?;
    if text.is_empty() {
        return None;
    }
    Some(PathBuf::from(text.into_owned()))
}
