//! The event that a client sends on stdin, and the project it belongs to.

use std::io::Read;
use std::path::PathBuf;

use crate::client::Client;
use crate::error::{Error, Result};
use crate::json::{Json, Object};

const MAX_MIB: u64 = 256;

pub fn read(input: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    input
        .take((MAX_MIB << 20) + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| Error::new(format!("cannot read the event: {error}")))?;
    if bytes.len() as u64 > MAX_MIB << 20 {
        return Err(Error::new(format!("the event is over the limit of {MAX_MIB} MiB, so the hook did nothing")));
    }
    Ok(String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

pub struct Event<'a> {
    text: &'a str,
    fields: Object<'a>,
}

impl<'a> Event<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        // PowerShell puts a byte-order mark on what it pipes.
        let text = text.trim_start_matches('\u{feff}');
        let fields = Object::parse(text)
            .map_err(|error| Error::new(format!("expected the event, a JSON object, on standard input: {error}")))?;
        Ok(Self { text, fields })
    }

    pub fn get(&self, key: &str) -> Json<'a> {
        self.fields.get(key)
    }

    pub fn name(&self) -> Json<'a> {
        self.get("hook_event_name")
    }

    pub fn whole(&self) -> Json<'a> {
        Json::parse(self.text).unwrap_or(Json::NULL)
    }

    pub fn path(&self, key: &str) -> Option<PathBuf> {
        path(self.get(key))
    }

    pub fn project(&self, client: Client) -> PathBuf {
        let named = client.project_variable().and_then(std::env::var_os).filter(|value| !value.is_empty());
        named
            .map(PathBuf::from)
            // On a Codex patch, `cwd` is the folder that the command changed to.
            .or_else(|| self.path("workspace_cwd"))
            .or_else(|| self.path("cwd"))
            .or_else(|| path(*self.get("workspace_roots").array()?.first()?))
            .or_else(|| std::env::current_dir().ok())
            .unwrap_or_default()
    }
}

fn path(value: Json) -> Option<PathBuf> {
    value.text().filter(|text| !text.is_empty()).map(|text| PathBuf::from(&*text))
}
