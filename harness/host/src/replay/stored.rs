//! Finds the receipts that the user named, and puts each through the gate.

use std::path::{Path, PathBuf};

use tenterhook_core::controls::ControlResult;
use tenterhook_core::format::receipt::{Receipt, ReceiptFiles};
use tenterhook_core::format::signature::Signers;
use tenterhook_core::replay;

use crate::builtin;
use crate::error::{Error, Result};
use crate::receipt::{Opened, load_signers, open_all};
use crate::run::Judged;

/// Receipts that have been found, and not yet read.
pub struct StoredReceipts {
    found: Vec<Opened>,
    signers: Option<Signers>,
}

/// A receipt in memory, with its verdict.
pub struct Replayed {
    pub files: ReceiptFiles,
    pub receipt: Receipt,
    pub judged: Judged,
}

/// A receipt that cannot be judged either way, such as one of a later format.
pub struct Unreadable {
    pub path: PathBuf,
    pub error: Error,
}

impl StoredReceipts {
    /// Each path is a receipt, or a folder or archive of them. With `signers`, an `allowed_signers`
    /// file, a receipt that none of its keys signed is rejected.
    pub fn find(paths: &[impl AsRef<Path>], signers: Option<&Path>) -> Result<Self> {
        let signers = signers.map(load_signers).transpose()?;
        let mut found = Vec::new();
        for path in paths {
            found.extend(open_all(path.as_ref())?);
        }
        Ok(Self { found, signers })
    }

    pub fn paths(&self) -> Vec<&Path> {
        self.found.iter().map(|opened| &*opened.path).collect()
    }

    /// Reads and judges the receipts one at a time, so that only one is in memory.
    pub fn replay(self) -> impl Iterator<Item = Result<Replayed, Unreadable>> {
        self.found.into_iter().map(move |opened| {
            let path = opened.path.clone();
            Replayed::of(opened, self.signers.as_ref()).map_err(|error| Unreadable { path, error })
        })
    }

    /// The first receipt, for a caller that has made sure that it is the only one.
    pub fn replay_first(mut self) -> Result<Replayed> {
        let first = self.found.swap_remove(0);
        Replayed::of(first, self.signers.as_ref())
    }
}

impl Replayed {
    fn of(opened: Opened, signers: Option<&Signers>) -> Result<Self> {
        let path = opened.path.clone();
        let files = opened.files()?;
        let receipt = Receipt::read(&files, signers)?;
        Ok(Self {
            judged: Judged::of(&receipt, path),
            files,
            receipt,
        })
    }

    /// Corrupts the receipt in every way that applies, and says whether the gate caught each.
    pub fn run_controls(&self) -> Vec<ControlResult> {
        replay::controls(&self.files, &self.receipt, builtin::released())
    }
}
