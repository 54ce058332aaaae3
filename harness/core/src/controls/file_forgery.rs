//! Corrupts a copy of a receipt's bytes.
//!
//! It is for what a `Forgery` cannot reach: the seal, the signature, the journal's lines, and the
//! other files. Nothing is resealed until [`FileForgery::reseal`] is called.

use serde_json::Value;

use super::json_path::put;
use super::sound::SoundReceipt;
use crate::format::receipt::{JOURNAL, REPORT, Receipt, ReceiptFiles, SIGNATURE, SUMS};
use crate::format::signature::{Key, Signers};

pub struct FileForgery<'a> {
    sound: &'a SoundReceipt<'a>,
    files: ReceiptFiles,
    /// Whom the replayer trusts, if they ask for a signature.
    signers: Option<Signers>,
}

impl<'a> FileForgery<'a> {
    /// The copy starts sealed and unsigned. It has no stored report, which would give away an edit
    /// that the rules themselves must catch.
    pub fn of(sound: &'a SoundReceipt<'a>) -> Self {
        let mut forgery = Self {
            sound,
            files: sound.files.clone(),
            signers: None,
        };
        forgery.delete(REPORT).delete(SIGNATURE).reseal();
        forgery
    }

    /// The corrupted receipt, or `None` if it now claims a format that cannot be judged.
    pub fn finish(&self) -> Option<Receipt> {
        let mut receipt = Receipt::read_all_but_rows(&self.files, self.signers.as_ref()).ok()?;
        let journal = self.files.get(JOURNAL);
        if journal == self.sound.files.get(JOURNAL) {
            // Parsing is most of the cost, and few controls touch the journal's bytes.
            receipt.rows = self.sound.receipt.rows.clone();
        } else {
            receipt.append_rows(journal.unwrap_or_default());
        }
        Some(receipt)
    }

    pub fn delete(&mut self, file: &str) -> &mut Self {
        self.files.bytes.remove(file);
        self
    }

    pub fn write(&mut self, file: &str, bytes: impl Into<Vec<u8>>) -> &mut Self {
        self.files.bytes.insert(file.into(), bytes.into());
        self
    }

    pub fn change(&mut self, file: &str, edit: impl FnOnce(&mut Vec<u8>)) -> &mut Self {
        if let Some(bytes) = self.files.bytes.get_mut(file) {
            edit(bytes);
        }
        self
    }

    /// Lines are counted from 0.
    pub fn delete_line(&mut self, file: &str, index: usize) -> &mut Self {
        self.change(file, |bytes| {
            let mut lines: Vec<&[u8]> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
            if index < lines.len() {
                lines.remove(index);
            }
            *bytes = lines.concat();
        })
    }

    /// Sets one value of a JSON file.
    pub fn set_json(&mut self, file: &str, path: &str, new: impl Into<Value>) -> &mut Self {
        self.change(file, |bytes| {
            let mut json = serde_json::from_slice(bytes).unwrap_or_default();
            put(&mut json, path, new);
            *bytes = json.to_string().into();
        })
    }

    pub fn reseal(&mut self) -> &mut Self {
        self.files.seal();
        self
    }

    /// Signs the seal as it now stands.
    pub fn sign(&mut self, key: &Key) -> &mut Self {
        let sums = self.files.get(SUMS).unwrap_or_default();
        if let Ok(signature) = key.sign(sums) {
            self.write(SIGNATURE, signature);
        }
        self
    }

    /// The copy is replayed by someone who trusts this key alone.
    pub fn trust_only(&mut self, key: &Key) -> &mut Self {
        self.signers = Some(key.as_only_signer());
        self
    }
}

/// The receipt with one value of a JSON file changed, and sealed again.
pub fn resealed_with(
    sound: &SoundReceipt<'_>,
    file: &str,
    path: &str,
    new: impl Into<Value>,
) -> Option<Receipt> {
    FileForgery::of(sound)
        .set_json(file, path, new)
        .reseal()
        .finish()
}
