//! Writes a receipt: inputs first, the journal as it arrives, and the seal last. No file is ever overwritten.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::sign::Key;
use super::{
    CONTAINER, EXECUTION, Files, IMAGE, INPUTS, JOURNAL, NAMES, Opened, READBACK, REPORT,
    SIGNATURE, SUMS,
};
use crate::digest::sha256;
use crate::error::{Error, Result};
use crate::inputs::Inputs;
use crate::sandbox::Record;

/// Refuses a folder that holds anything. It creates nothing, so a command that fails later leaves nothing behind.
pub fn claim_folder(folder: &Path) -> Result<()> {
    match fs::read_dir(folder).map(|mut entries| entries.next().is_none()) {
        Ok(true) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Ok(false) => Err(in_use(folder)),
        Err(error) => Err(Error::input(
            format!("{} cannot be the output folder: {error}", folder.display()),
            "name a new or empty folder",
        )),
    }
}

fn in_use(folder: &Path) -> Error {
    Error::input(
        format!("the output folder {} is not empty", folder.display()),
        "give --out a new or empty folder",
    )
}

pub fn seal_lines(files: &Files) -> String {
    let sealed = files
        .bytes
        .iter()
        .filter(|(name, _)| *name != SUMS && *name != SIGNATURE);
    sealed
        .map(|(name, bytes)| format!("{}  {name}\n", sha256(bytes)))
        .collect()
}

pub struct Draft {
    folder: PathBuf,
}

impl Draft {
    /// Of two runs given one folder, the first to create `inputs.json` has it.
    pub fn begin(folder: &Path, inputs: &Inputs) -> Result<(Self, File)> {
        claim_folder(folder)?;
        fs::create_dir_all(folder).map_err(|error| Error::unwritable(folder, &error))?;
        let draft = Self {
            folder: folder.into(),
        };
        draft.put(INPUTS, &pretty(inputs)?)?;
        let journal = draft.create(JOURNAL)?;
        Ok((draft, journal))
    }

    fn create(&self, name: &str) -> Result<File> {
        let path = self.folder.join(name);
        File::create_new(&path).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => in_use(&self.folder),
            _ => Error::unwritable(&path, &error),
        })
    }

    fn put(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.create(name)?
            .write_all(bytes)
            .map_err(|error| Error::unwritable(&self.folder.join(name), &error))
    }

    /// Adds the sandbox's record, and reads the whole receipt back from the disk, sealed in memory for the gate.
    pub fn record(&self, record: &Record) -> Result<Files> {
        self.put(EXECUTION, &pretty(&record.execution)?)?;
        self.put(CONTAINER, &pretty(&record.container)?)?;
        self.put(IMAGE, &pretty(&record.image)?)?;
        self.put(READBACK, &pretty(&record.readback)?)?;
        let mut files = Opened::folder(&self.folder).files()?;
        files.bytes.insert(SUMS.into(), seal_lines(&files).into());
        Ok(files)
    }

    pub fn seal(self, mut files: Files, report: &impl Serialize, key: Option<&Key>) -> Result<()> {
        let report = pretty(report)?;
        self.put(REPORT, &report)?;
        files.bytes.insert(REPORT.into(), report);
        let sums = seal_lines(&files);
        self.put(SUMS, sums.as_bytes())?;
        key.map_or(Ok(()), |key| {
            self.put(SIGNATURE, key.sign(sums.as_bytes())?.as_bytes())
        })
    }

    /// Takes back a receipt of which nothing will be made, so that its folder is free again.
    pub fn discard(self) {
        NAMES
            .iter()
            .for_each(|name| drop(fs::remove_file(self.folder.join(name))));
    }
}

fn pretty(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(value).map_err(Error::internal)?;
    bytes.push(b'\n');
    Ok(bytes)
}
