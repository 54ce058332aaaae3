//! From a receipt's bytes to what the gate judges. Pure: the digests are checked, then those same bytes are parsed.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::sign::Signers;
use super::{
    CONTAINER, EXECUTION, IMAGE, INPUTS, JOURNAL, NAMES, READBACK, REPORT, SIGNATURE, SUMS,
};
use crate::digest::sha256;
use crate::error::{Error, Result};
use crate::inputs::{FORMAT, Inputs};
use crate::journal::{Line, Row};
use crate::sandbox::Record;
use crate::text::{excerpt, without_bom};

const MAX_LINE: usize = 64 << 20;

/// A receipt in memory.
#[derive(Clone, Debug, Default)]
pub struct Files {
    pub bytes: BTreeMap<String, Vec<u8>>,
    /// Why some entry was not read: a link, a folder, or one past a limit.
    pub refused: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub inputs: Option<Inputs>,
    pub record: Option<Record>,
    /// The rows up to the first that cannot be read.
    pub rows: Vec<Arc<Row>>,
    pub stored_report: Option<Value>,
    /// What is wrong with the files.
    pub damage: Vec<String>,
    /// What is wrong with the journal's lines.
    pub bad_lines: Vec<(usize, String)>,
    pub authorship: Authorship,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Authorship {
    /// No signers were given.
    #[default]
    Unchecked,
    SignedBy(String),
    Refused(String),
}

impl Evidence {
    /// Fails only for a format from a later release, which this one cannot judge either way.
    pub fn read(files: &Files, signers: Option<&Signers>) -> Result<Self> {
        Self::read_with(files, signers, Self::read_journal)
    }

    /// The same, for a caller that may already have the journal's rows.
    pub fn read_with(
        files: &Files,
        signers: Option<&Signers>,
        add_rows: impl Fn(&mut Self, &[u8]),
    ) -> Result<Self> {
        #[derive(serde::Deserialize)]
        struct Versioned {
            format: u64,
        }
        let file = |name: &str| files.bytes.get(name).map(Vec::as_slice);
        let mut evidence = Self {
            damage: [files.refused.clone(), seal_damage(files)].concat(),
            ..Self::default()
        };
        let format = file(INPUTS)
            .and_then(|bytes| serde_json::from_slice::<Versioned>(bytes).ok())
            .map(|inputs| inputs.format);
        if let Some(format) =
            format.filter(|format| *format > FORMAT.into() && evidence.damage.is_empty())
        {
            let cause = format!(
                "the receipt has format version {format}, and this tenterhook reads up to {FORMAT}"
            );
            return Err(Error::input(cause, "replay it with a newer tenterhook"));
        }
        evidence.inputs = evidence.parse(files, INPUTS);
        let (execution, container) = (
            evidence.parse(files, EXECUTION),
            evidence.parse(files, CONTAINER),
        );
        let (image, readback) = (
            evidence.parse(files, IMAGE),
            evidence.parse(files, READBACK),
        );
        if let (Some(execution), Some(container), Some(image), Some(readback)) =
            (execution, container, image, readback)
        {
            evidence.record = Some(Record {
                execution,
                container,
                image,
                readback,
            });
        }
        evidence.stored_report = file(REPORT).and_then(|_| evidence.parse(files, REPORT));
        match file(JOURNAL) {
            Some(journal) => add_rows(&mut evidence, journal),
            None => evidence.damage.push(format!("{JOURNAL} is missing")),
        }
        if let Some(signers) = signers {
            evidence.authorship =
                match signers.verify(file(SUMS).unwrap_or_default(), file(SIGNATURE)) {
                    Ok(principal) => Authorship::SignedBy(principal),
                    Err(reason) => Authorship::Refused(reason),
                };
        }
        Ok(evidence)
    }

    fn parse<T: DeserializeOwned>(&mut self, files: &Files, name: &str) -> Option<T> {
        let parsed = files
            .bytes
            .get(name)
            .ok_or_else(|| "is missing".to_owned())
            .and_then(|bytes| {
                serde_json::from_slice(bytes)
                    .map_err(|error| format!("cannot be read: {}", excerpt(&error.to_string())))
            });
        parsed
            .map_err(|problem| self.damage.push(format!("{name} {problem}")))
            .ok()
    }

    /// Appends these lines to the rows.
    pub fn read_journal(&mut self, journal: &[u8]) {
        for (line, place) in journal
            .split_inclusive(|&byte| byte == b'\n')
            .zip(self.rows.len()..)
        {
            let parsed = match line.last() {
                _ if line.len() > MAX_LINE => Err(format!("is over {} MiB", MAX_LINE >> 20)),
                Some(b'\n') => serde_json::from_slice::<Line>(line)
                    .map_err(|e| format!("cannot be read: {}", excerpt(&e.to_string()))),
                _ => Err("is cut short".into()),
            };
            match parsed {
                Ok(Line { seq, entry }) => {
                    if seq != place && self.bad_lines.is_empty() {
                        self.bad_lines
                            .push((place, format!("row {place} is numbered {seq}")));
                    }
                    self.rows.push(Arc::new(Row::new(entry)));
                }
                Err(problem) => {
                    return self
                        .bad_lines
                        .push((place, format!("row {place} {problem}")));
                }
            }
        }
    }
}

/// `SHA256SUMS` must list exactly the other files, as `sha256sum` writes them in text or binary mode.
fn seal_damage(files: &Files) -> Vec<String> {
    let Some(sums) = files.bytes.get(SUMS) else {
        return vec![format!("{SUMS} is missing, so the run never finished")];
    };
    let (mut damage, mut listed) = (Vec::new(), BTreeMap::new());
    let sums = String::from_utf8_lossy(sums);
    for line in without_bom(&sums)
        .lines()
        .filter(|line| !line.trim().is_empty())
        .take(4 * NAMES.len())
    {
        let entry = line
            .split_once(' ')
            .and_then(|(digest, name)| Some((digest, name.strip_prefix([' ', '*'])?)));
        match entry.map(|(digest, name)| (digest, name.strip_prefix("./").unwrap_or(name))) {
            Some((_, name)) if !files.bytes.contains_key(name) => damage.push(format!(
                "{SUMS} lists {}, which is not there",
                excerpt(name)
            )),
            Some((_, name @ (SUMS | SIGNATURE))) => {
                damage.push(format!("{SUMS} lists {name}, which it cannot cover"))
            }
            Some((digest, name)) if listed.insert(name, digest).is_none() => {}
            _ => damage.push(format!("{SUMS} has a line that is malformed or repeated")),
        }
    }
    for (name, bytes) in files
        .bytes
        .iter()
        .filter(|(name, _)| *name != SUMS && *name != SIGNATURE)
    {
        match listed.get(name.as_str()) {
            Some(digest) if digest.eq_ignore_ascii_case(&sha256(bytes)) => {}
            Some(_) => damage.push(format!("{name} does not have the digest that {SUMS} lists")),
            None => damage.push(format!("{name} is not listed in {SUMS}")),
        }
    }
    damage
}
