//! The files in the output folder: writing them, and reading a result back. None is ever
//! overwritten.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use tenterhook_core::conformance::{Conformance, FORMAT};
use tenterhook_core::util::json;
use tenterhook_core::util::text::without_bom;

use super::measure::Measured;
use crate::error::{Error, Result};

pub const RECEIPTS: &str = "receipts";
const PAYLOADS: &str = "payloads";
const RESULT: &str = "conformance.json";

/// Writes nothing where no client was measured.
pub fn write(out: &Path, all: &[Measured]) -> Result<()> {
    if all.is_empty() {
        return Ok(());
    }
    // A tag and a number may have named the same version.
    let mut distinct: Vec<&Measured> = Vec::new();
    for measured in all {
        let label = measured.result.label();
        if distinct.iter().all(|other| other.result.label() != label) {
            distinct.push(measured);
        }
    }
    for measured in &distinct {
        let folder = out.join(PAYLOADS).join(folder_name(measured, &distinct));
        for (event, payload) in &measured.payloads {
            create(&folder.join(format!("{event}.json")), payload)?;
        }
    }
    let conformance = Conformance {
        format: FORMAT,
        clients: distinct.iter().map(|it| it.result.clone()).collect(),
    };
    let text = serde_json::to_string_pretty(&conformance).map_err(Error::internal)?;
    create(&out.join(RESULT), &(text + "\n"))
}

/// The client's name, with its version only where that is needed to tell two apart.
fn folder_name(measured: &Measured, all: &[&Measured]) -> String {
    let result = &measured.result;
    let namesakes = all.iter().filter(|it| it.result.client == result.client);
    if namesakes.count() > 1 {
        result.label()
    } else {
        result.client.clone()
    }
}

/// Makes a new file, and the folders above it.
pub fn create(path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| File::create_new(path))
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|error| Error::unwritable(path, &error))
}

pub fn read_result(path: &Path) -> Result<Conformance> {
    let text = fs::read_to_string(path).map_err(|error| Error::unreadable(path, &error))?;
    let text = without_bom(&text);
    if let Some(format) = json::parse(text)["format"].as_u64()
        && format > FORMAT.into()
    {
        return Err(Error::input(
            format!("{} has the later format {format}", path.display()),
            "use a newer tenterhook",
        ));
    }
    serde_json::from_str(text).map_err(|error| {
        Error::input(
            format!("{} is no conformance result: {error}", path.display()),
            format!("name a {RESULT} that `tenterhook conformance` wrote"),
        )
    })
}
