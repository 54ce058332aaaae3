//! Writes a receipt: the inputs first, the journal as it arrives, and the seal last.
//!
//! A run calls [`Draft::begin`], [`Draft::record`] and [`Draft::seal`] in turn. No file is ever
//! overwritten.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tenterhook_core::format::inputs::Inputs;
use tenterhook_core::format::receipt::{
    CONTAINER, EXECUTION, IMAGE, INPUTS, JOURNAL, NAMES, READBACK, REPORT, ReceiptFiles, SIGNATURE,
    SUMS,
};
use tenterhook_core::format::sandbox::SandboxRecord;
use tenterhook_core::format::signature::Key;

use super::open::Opened;
use crate::error::{Error, Result};

/// Refuses a folder that holds anything. It creates nothing, so a command that fails later leaves
/// nothing behind.
pub fn claim_folder(folder: &Path) -> Result<()> {
    let mut entries = match fs::read_dir(folder) {
        Ok(entries) => entries,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) => {
            return Err(Error::input(
                format!("{} cannot be the output folder: {error}", folder.display()),
                "name a new or empty folder",
            ));
        }
    };
    if entries.next().is_some() {
        return Err(not_empty(folder));
    }
    Ok(())
}

fn not_empty(folder: &Path) -> Error {
    Error::input(
        format!("the output folder {} is not empty", folder.display()),
        "give --out a new or empty folder",
    )
}

/// A receipt that is being written.
pub struct Draft {
    folder: PathBuf,
}

impl Draft {
    /// Writes the inputs, and gives the empty file for the journal.
    ///
    /// Of two runs that are given one folder, the first to create `inputs.json` has it.
    pub fn begin(folder: &Path, inputs: &Inputs) -> Result<(Self, File)> {
        claim_folder(folder)?;
        fs::create_dir_all(folder).map_err(|error| Error::unwritable(folder, &error))?;
        let draft = Self {
            folder: folder.into(),
        };
        draft.write(INPUTS, &pretty_json(inputs)?)?;
        let journal = draft.create(JOURNAL)?;
        Ok((draft, journal))
    }

    /// Adds the sandbox's record, and reads the whole receipt back from the disk for the gate.
    ///
    /// The gate wants a seal, and the real one covers the gate's own report. So the files that
    /// this gives are sealed in memory only.
    pub fn record(&self, record: &SandboxRecord) -> Result<ReceiptFiles> {
        self.write(EXECUTION, &pretty_json(&record.execution)?)?;
        self.write(CONTAINER, &pretty_json(&record.container)?)?;
        self.write(IMAGE, &pretty_json(&record.image)?)?;
        self.write(READBACK, &pretty_json(&record.readback)?)?;
        let mut files = Opened::folder(&self.folder).files()?;
        files.seal();
        Ok(files)
    }

    /// Adds the report, the seal over it and `files`, and a signature if there is a key.
    pub fn seal(
        self,
        mut files: ReceiptFiles,
        report: &impl Serialize,
        key: Option<&Key>,
    ) -> Result<()> {
        let report = pretty_json(report)?;
        self.write(REPORT, &report)?;
        files.bytes.insert(REPORT.into(), report);
        let sums = files.sums();
        self.write(SUMS, sums.as_bytes())?;
        if let Some(key) = key {
            let signature = key.sign(sums.as_bytes()).map_err(Error::internal)?;
            self.write(SIGNATURE, signature.as_bytes())?;
        }
        Ok(())
    }

    /// Removes a receipt that will not be finished, so that its folder is free again.
    pub fn discard(self) {
        for name in NAMES {
            let _ = fs::remove_file(self.folder.join(name));
        }
    }

    fn create(&self, name: &str) -> Result<File> {
        let path = self.folder.join(name);
        File::create_new(&path).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => not_empty(&self.folder),
            _ => Error::unwritable(&path, &error),
        })
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let mut file = self.create(name)?;
        file.write_all(bytes)
            .map_err(|error| Error::unwritable(&self.folder.join(name), &error))
    }
}

fn pretty_json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(value).map_err(Error::internal)?;
    bytes.push(b'\n');
    Ok(bytes)
}
