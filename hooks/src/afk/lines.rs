//! Reads a JSON Lines transcript one row at a time, while its client may still be writing it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use crate::event::Event;
use crate::json::Object;

/// Memory is that of the longest row, so a longer one makes the transcript unreadable.
pub const MAX_ROW_BYTES: usize = 32 << 20;

pub struct Lines<R> {
    input: R,
    /// The start of a line whose end has not been written yet.
    line: Vec<u8>,
}

impl Lines<BufReader<File>> {
    pub fn of(event: &Event) -> Option<Self> {
        // Opening a pipe would wait for a writer.
        let path = event
            .path("transcript_path")
            .filter(|path| path.is_file())?;
        Some(Self::new(BufReader::with_capacity(
            64 << 10,
            File::open(path).ok()?,
        )))
    }
}

impl<R: BufRead> Lines<R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            line: Vec::new(),
        }
    }

    /// Visits the rows written since the last call. `None` means that the file, or the visitor, refused a row.
    pub fn each(&mut self, mut visit: impl FnMut(&Object) -> Option<()>) -> Option<()> {
        loop {
            let room = (MAX_ROW_BYTES + 1).saturating_sub(self.line.len());
            self.input
                .by_ref()
                .take(room as u64)
                .read_until(b'\n', &mut self.line)
                .ok()?;
            if self.line.len() > MAX_ROW_BYTES {
                return None;
            }
            let ended = self.line.ends_with(b"\n");
            let text = str::from_utf8(&self.line)
                .map(|text| text.trim_start_matches('\u{feff}').trim_ascii());
            if text != Ok("") {
                match text.ok().and_then(|text| Object::parse(text).ok()) {
                    // No prefix of an object parses, so this row is whole even without its line end.
                    Some(row) => visit(&row)?,
                    None if ended => return None,
                    None => return Some(()),
                }
            }
            self.line.clear();
            if !ended {
                return Some(());
            }
        }
    }
}
