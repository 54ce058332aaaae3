//! The receipts that the repository keeps. Each is read once, when a test first asks for it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use super::repository::entries_of;
use crate::format::inputs::Inputs;
use crate::format::receipt::{JOURNAL, Receipt, ReceiptFiles};

/// No two receipts in these have the same name.
const FOLDERS: [&str; 4] = [
    "receipts",
    "fixtures/redacted",
    "fixtures/format-1",
    "fixtures/format-2",
];

pub struct Stored {
    /// Its folder's name.
    pub name: String,
    pub files: ReceiptFiles,
    pub receipt: Receipt,
}

struct Slot {
    /// One of [`FOLDERS`].
    folder: &'static str,
    path: PathBuf,
    read: OnceLock<Stored>,
}

static SLOTS: LazyLock<Vec<Slot>> = LazyLock::new(|| {
    let mut slots = Vec::new();
    for folder in FOLDERS {
        for path in entries_of(folder) {
            if path.join(JOURNAL).exists() {
                let read = OnceLock::new();
                slots.push(Slot { folder, path, read });
            }
        }
    }
    slots
});

#[track_caller]
pub fn stored(name: &str) -> &'static Stored {
    let slot = SLOTS.iter().find(|slot| slot.path.ends_with(name));
    slot.expect("no stored receipt has this name").get()
}

/// The receipts in one of the repository's folders, such as `fixtures/redacted`.
pub fn stored_in(folder: &str) -> impl Iterator<Item = &'static Stored> {
    SLOTS
        .iter()
        .filter(move |slot| slot.folder == folder)
        .map(Slot::get)
}

pub fn all_stored() -> impl Iterator<Item = &'static Stored> {
    FOLDERS.into_iter().flat_map(stored_in)
}

impl Slot {
    fn get(&self) -> &Stored {
        self.read.get_or_init(|| Stored::read(&self.path))
    }
}

impl Stored {
    pub fn read(folder: &Path) -> Self {
        let mut files = ReceiptFiles::default();
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            files.bytes.insert(name_of(&path), fs::read(&path).unwrap());
        }
        Self {
            name: name_of(folder),
            receipt: Receipt::read(&files, None).unwrap(),
            files,
        }
    }

    pub fn inputs(&self) -> &Inputs {
        self.receipt.inputs.as_ref().unwrap()
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap().to_string_lossy().into_owned()
}
