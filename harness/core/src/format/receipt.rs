//! From a receipt's bytes to the values that the gate judges.
//!
//! The digests are checked, and then those same bytes are parsed. Damage is no error here: it is
//! noted in the [`Receipt`], so that the gate can reject it and still say all that it can.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::inputs::Inputs;
use super::journal::{Line, Row, RowIndex};
use super::sandbox::SandboxRecord;
use super::signature::{BadSignature, Signers};
use super::version::Format;
use crate::util::digest::sha256;
use crate::util::text::without_bom;

pub const JOURNAL: &str = "journal.jsonl";
pub const INPUTS: &str = "inputs.json";
pub const EXECUTION: &str = "execution.json";
pub const CONTAINER: &str = "container.json";
pub const IMAGE: &str = "image.json";
pub const READBACK: &str = "readback.json";
pub const REPORT: &str = "report.json";
pub const SUMS: &str = "SHA256SUMS";
pub const SIGNATURE: &str = "SHA256SUMS.sig";

/// Every file that a receipt can hold.
pub const NAMES: [&str; 9] = [
    JOURNAL, INPUTS, EXECUTION, CONTAINER, IMAGE, READBACK, REPORT, SUMS, SIGNATURE,
];

pub const MAX_LINE_BYTES: usize = 64 << 20;
/// More lines than this in `SHA256SUMS` could only repeat what is wrong with it.
const MAX_SEAL_LINES: usize = 4 * NAMES.len();

/// A receipt's bytes.
#[derive(Clone, Debug, Default)]
pub struct ReceiptFiles {
    pub bytes: BTreeMap<String, Vec<u8>>,
    /// Why the host did not read some entry: a link, a folder, or one past a limit.
    pub refused: Vec<String>,
}

/// A receipt, parsed as far as it could be.
#[derive(Clone, Debug, Default)]
pub struct Receipt {
    pub inputs: Option<Inputs>,
    pub sandbox: Option<SandboxRecord>,
    /// The rows up to the first that cannot be read. Controls share them between copies.
    pub rows: Vec<Arc<Row>>,
    pub stored_report: Option<Value>,
    pub damage: Vec<Damage>,
    pub bad_lines: Vec<BadLine>,
    pub authorship: Authorship,
}

/// Something wrong with a receipt's files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Damage {
    /// One of [`ReceiptFiles::refused`].
    Refused(String),
    Missing(&'static str),
    Unreadable {
        file: &'static str,
        error: String,
    },
    /// `SHA256SUMS` is written last, so the run never finished.
    NoSeal,
    MalformedSeal,
    /// `SHA256SUMS` lists itself or its signature.
    SealListsItself(String),
    ListedButAbsent(String),
    Unlisted(String),
    WrongDigest(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadLine {
    pub row: RowIndex,
    pub damage: LineDamage,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LineDamage {
    TooLong,
    CutShort,
    Unreadable(String),
    Misnumbered(RowIndex),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Authorship {
    /// No signers were given.
    #[default]
    Unchecked,
    SignedBy(String),
    Refused(BadSignature),
}

/// The receipt is from a later release, so this one cannot judge it either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NewerFormat(pub u64);

impl ReceiptFiles {
    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.bytes.get(name).map(Vec::as_slice)
    }

    /// The text that `SHA256SUMS` must have.
    pub fn sums(&self) -> String {
        self.sealed_files()
            .map(|(name, bytes)| format!("{}  {name}\n", sha256(bytes)))
            .collect()
    }

    /// Writes `SHA256SUMS` anew.
    pub fn seal(&mut self) {
        self.bytes.insert(SUMS.into(), self.sums().into());
    }

    fn sealed_files(&self) -> impl Iterator<Item = (&String, &Vec<u8>)> {
        self.bytes
            .iter()
            .filter(|(name, _)| *name != SUMS && *name != SIGNATURE)
    }

    /// `SHA256SUMS` must list exactly the other files.
    fn seal_damage(&self) -> Vec<Damage> {
        let Some(sums) = self.get(SUMS) else {
            return vec![Damage::NoSeal];
        };
        let sums = String::from_utf8_lossy(sums);
        let lines = without_bom(&sums)
            .lines()
            .filter(|line| !line.trim().is_empty());

        let mut damage = Vec::new();
        let mut listed = BTreeMap::new();
        for line in lines.take(MAX_SEAL_LINES) {
            let Some(SealLine { digest, name }) = SealLine::parse(line) else {
                damage.push(Damage::MalformedSeal);
                continue;
            };
            if !self.bytes.contains_key(name) {
                damage.push(Damage::ListedButAbsent(name.into()));
            } else if name == SUMS || name == SIGNATURE {
                damage.push(Damage::SealListsItself(name.into()));
            } else if listed.insert(name, digest).is_some() {
                damage.push(Damage::MalformedSeal);
            }
        }
        for (name, bytes) in self.sealed_files() {
            match listed.get(name.as_str()) {
                Some(digest) if digest.eq_ignore_ascii_case(&sha256(bytes)) => {}
                Some(_) => damage.push(Damage::WrongDigest(name.clone())),
                None => damage.push(Damage::Unlisted(name.clone())),
            }
        }
        damage
    }

    /// Read by itself, since the rest of a later format's inputs may not parse.
    fn format_number(&self) -> Option<u64> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        let inputs: Versioned = serde_json::from_slice(self.get(INPUTS)?).ok()?;
        Some(inputs.format)
    }
}

struct SealLine<'a> {
    digest: &'a str,
    name: &'a str,
}

impl<'a> SealLine<'a> {
    /// Reads a line as `sha256sum` writes it, in text or in binary mode.
    fn parse(line: &'a str) -> Option<Self> {
        let (digest, rest) = line.split_once(' ')?;
        let name = rest.strip_prefix([' ', '*'])?;
        Some(Self {
            digest,
            name: name.strip_prefix("./").unwrap_or(name),
        })
    }
}

impl Receipt {
    pub fn read(files: &ReceiptFiles, signers: Option<&Signers>) -> Result<Self, NewerFormat> {
        let mut receipt = Self::read_all_but_rows(files, signers)?;
        receipt.append_rows(files.get(JOURNAL).unwrap_or_default());
        Ok(receipt)
    }

    /// For a caller that has parsed the same journal already, which is most of the cost.
    pub fn read_all_but_rows(
        files: &ReceiptFiles,
        signers: Option<&Signers>,
    ) -> Result<Self, NewerFormat> {
        let mut receipt = Self::default();
        receipt
            .damage
            .extend(files.refused.iter().cloned().map(Damage::Refused));
        receipt.damage.extend(files.seal_damage());

        // In a damaged receipt, a high number may be part of the damage.
        if let Some(number) = files.format_number()
            && number > Format::CURRENT.number().into()
            && receipt.damage.is_empty()
        {
            return Err(NewerFormat(number));
        }

        receipt.inputs = receipt.parse_file(files, INPUTS);
        receipt.sandbox = receipt.parse_sandbox_record(files);
        if files.get(REPORT).is_some() {
            receipt.stored_report = receipt.parse_file(files, REPORT);
        }
        if files.get(JOURNAL).is_none() {
            receipt.damage.push(Damage::Missing(JOURNAL));
        }
        if let Some(signers) = signers {
            let sums = files.get(SUMS).unwrap_or_default();
            receipt.authorship = match signers.verify(sums, files.get(SIGNATURE)) {
                Ok(principal) => Authorship::SignedBy(principal),
                Err(reason) => Authorship::Refused(reason),
            };
        }
        Ok(receipt)
    }

    /// How many requests came to the model's address, whether they were answered or refused.
    pub fn model_requests(&self) -> usize {
        self.rows
            .iter()
            .filter(|row| row.entry.is_model_request())
            .count()
    }

    /// Parses these lines of the journal, up to the first that cannot be read.
    pub fn append_rows(&mut self, lines: &[u8]) {
        for bytes in lines.split_inclusive(|&byte| byte == b'\n') {
            let row = self.rows.len();
            let line = match parse_line(bytes) {
                Ok(line) => line,
                Err(damage) => {
                    self.bad_lines.push(BadLine { row, damage });
                    return;
                }
            };
            // After one lost row every number is wrong, so only the first is noted.
            if line.seq != row && self.bad_lines.is_empty() {
                self.bad_lines.push(BadLine {
                    row,
                    damage: LineDamage::Misnumbered(line.seq),
                });
            }
            self.rows.push(Arc::new(Row::new(line.entry)));
        }
    }

    fn parse_sandbox_record(&mut self, files: &ReceiptFiles) -> Option<SandboxRecord> {
        // All four are parsed before any is given up on, so that each one's damage is noted.
        let execution = self.parse_file(files, EXECUTION);
        let container = self.parse_file(files, CONTAINER);
        let image = self.parse_file(files, IMAGE);
        let readback = self.parse_file(files, READBACK);
        Some(SandboxRecord {
            execution: execution?,
            container: container?,
            image: image?,
            readback: readback?,
        })
    }

    fn parse_file<T: DeserializeOwned>(
        &mut self,
        files: &ReceiptFiles,
        file: &'static str,
    ) -> Option<T> {
        let damage = match files.get(file).map(serde_json::from_slice) {
            Some(Ok(value)) => return Some(value),
            Some(Err(error)) => Damage::Unreadable {
                file,
                error: error.to_string(),
            },
            None => Damage::Missing(file),
        };
        self.damage.push(damage);
        None
    }
}

fn parse_line(bytes: &[u8]) -> Result<Line, LineDamage> {
    if bytes.len() > MAX_LINE_BYTES {
        return Err(LineDamage::TooLong);
    }
    if !bytes.ends_with(b"\n") {
        return Err(LineDamage::CutShort);
    }
    serde_json::from_slice(bytes).map_err(|error| LineDamage::Unreadable(error.to_string()))
}
