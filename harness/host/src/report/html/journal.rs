//! The journal's listing: each line as it is in the file, with its kind and its gist.

use serde::Deserialize;
use tenterhook_core::format::journal::{Direction, Entry, Row};
use tenterhook_core::format::receipt::{JOURNAL, Receipt, ReceiptFiles};
use tenterhook_core::hook::HookInput;
use tenterhook_core::util::text::{clipped, excerpt};

/// Of one row, or one file.
pub const MAX_LISTED_CHARACTERS: usize = 20_000;
/// Where frames say what they are, in one client's protocol or another's.
const TELLING_FIELDS: [&str; 5] = ["/type", "/subtype", "/request/subtype", "/state", "/method"];

pub struct ListedRow {
    pub kind: String,
    pub gist: String,
    pub text: String,
}

/// The rows, and after them the first line that could not be read.
pub fn listing(receipt: &Receipt, files: &ReceiptFiles) -> Vec<ListedRow> {
    let lines = files
        .get(JOURNAL)
        .unwrap_or_default()
        .split_inclusive(|&byte| byte == b'\n');
    let mut listed = Vec::new();
    for (seq, line) in lines.take(receipt.rows.len() + 1).enumerate() {
        listed.push(ListedRow {
            kind: kind_of(line).unwrap_or("unreadable".into()),
            gist: receipt
                .rows
                .get(seq)
                .map(|row| excerpt(&gist(row)))
                .unwrap_or_default(),
            text: clipped(
                String::from_utf8_lossy(line).trim_end(),
                MAX_LISTED_CHARACTERS,
            ),
        });
    }
    listed
}

fn kind_of(line: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Tagged {
        kind: String,
    }
    let row: Tagged = serde_json::from_slice(line).ok()?;
    Some(row.kind)
}

fn gist(row: &Row) -> String {
    match &row.entry {
        Entry::Frame { process, dir, .. } => {
            let mut words = vec![
                if *dir == Direction::ToClient {
                    "to"
                } else {
                    "from"
                },
                process,
            ];
            words.extend(
                TELLING_FIELDS
                    .iter()
                    .filter_map(|path| row.json().pointer(path)?.as_str()),
            );
            words.join(" ")
        }
        Entry::Marker { build, .. } => format!("{build} {}", HookInput(row.json()).named_event()),
        Entry::Exec { argv, .. } => argv.join(" "),
        Entry::Observation(observation) => observation.argv.join(" "),
        Entry::ModelRequest(request) => request.line.clone(),
        Entry::Start { process: text, .. }
        | Entry::Hangup { process: text }
        | Entry::Exit { process: text, .. }
        | Entry::Step { label: text }
        | Entry::Stage { build: text, .. }
        | Entry::Write { path: text, .. }
        | Entry::Log { raw: text, .. }
        | Entry::HookStart { command: text, .. }
        | Entry::NotOffered { name: text, .. }
        | Entry::Tripwire { line: text, .. } => text.clone(),
        Entry::Open { .. }
        | Entry::Copies { .. }
        | Entry::Look { .. }
        | Entry::Survey { .. }
        | Entry::Schemas { .. }
        | Entry::HookEnd(_)
        | Entry::DirectRun(_)
        | Entry::RowRun { .. }
        | Entry::Echo { .. }
        | Entry::Aftermath(_)
        | Entry::Unobserved { .. }
        | Entry::Part { .. }
        | Entry::Served { .. }
        | Entry::Backdate { .. }
        | Entry::Wait { .. }
        | Entry::Close { .. } => String::new(),
    }
}
