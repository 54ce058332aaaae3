//! A toolbox's files, each known by its content, and the manifest that lists them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::machine::ANY_EXECUTE_BIT;
use super::unix_files;
use crate::cache::OBJECT_EXTENSION;
use crate::quick_digest::{HashingReader, QuickDigest};

/// The start of the year 2000. It is the time of every file whose own time does not matter, so
/// that equal content gives an equal digest.
pub const FIXED_TIME: u64 = 946_684_800;
const COPY_BUFFER_BYTES: usize = 64 << 10;

/// Everything in a toolbox or a layer, by absolute path. The digest of its JSON is the toolbox's.
pub type Manifest = BTreeMap<String, Item>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Item {
    File(Object),
    Link(String),
    Folder,
}

/// The content and metadata of a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Object {
    pub digest: QuickDigest,
    pub size: u64,
    pub mode: u32,
    /// In seconds since 1970.
    pub modified: u64,
}

impl Object {
    /// Writes `content` to a new file. Of `mode`, only the execute bit counts.
    pub fn write(content: impl Read, mode: u32, modified: u64, path: &Path) -> io::Result<Self> {
        let mut file = File::create_new(path)?;
        let mut content = BufReader::with_capacity(COPY_BUFFER_BYTES, HashingReader::new(content));
        let size = io::copy(&mut content, &mut file)?;
        let mode = if mode & ANY_EXECUTE_BIT == 0 {
            0o644
        } else {
            0o755
        };
        unix_files::set_mode(path, mode)?;
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(modified))?;
        Ok(Self {
            digest: content.get_ref().digest(),
            size,
            mode,
            modified,
        })
    }

    /// Whether a file is this object. This reads all of it.
    pub fn is_at(&self, path: &Path) -> bool {
        let Ok(file) = fs::symlink_metadata(path) else {
            return false;
        };
        file.is_file()
            && file.len() == self.size
            && unix_files::mode(&file).is_none_or(|mode| mode == self.mode)
            && QuickDigest::of_file(path).is_ok_and(|digest| digest == self.digest)
    }

    pub fn file_name(&self) -> String {
        let digest = self.digest.as_hex();
        let Self { mode, modified, .. } = self;
        format!("{digest}-{mode:o}-{modified}.{OBJECT_EXTENSION}")
    }
}
