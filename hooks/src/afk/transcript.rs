//! Reads a JSON Lines transcript one row at a time, while its client may still be writing it.
//!
//! This module knows lines and timestamps. What a row means is up to each client's reader.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;

use jiff::Timestamp;

use crate::event::Event;
use crate::json::Object;

/// One row is in memory at a time, so this bounds the hook's memory.
const MAX_ROW_BYTES: usize = 32 * 1024 * 1024;

const READ_BUFFER_BYTES: usize = 64 * 1024;

/// The years 2000 to 2099, in epoch seconds. A time outside them is taken for a fault.
const PLAUSIBLE_SECONDS: Range<i64> = 946_684_800..4_102_444_800;

/// The transcript is damaged or is not understood, so nothing may be concluded from it.
#[derive(Debug, PartialEq, Eq)]
pub struct Unreadable;

pub struct Transcript<R> {
    input: R,
    /// The line being read. Between calls, the start of one whose end has not been written yet.
    line: Vec<u8>,
}

impl Transcript<BufReader<File>> {
    /// Opens the transcript that `event` names, if it is a readable file.
    pub fn open(event: &Event) -> Option<Self> {
        let path = event.path("transcript_path")?;
        // Opening a pipe would wait for a writer.
        if !path.is_file() {
            return None;
        }
        let file = File::open(path).ok()?;
        Some(Self::new(BufReader::with_capacity(READ_BUFFER_BYTES, file)))
    }
}

impl<R: BufRead> Transcript<R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            line: Vec::new(),
        }
    }

    /// Visits the rows written since the last call. An unfinished last line waits for the next.
    pub fn for_each_new_row(
        &mut self,
        mut visit: impl FnMut(&Object) -> Result<(), Unreadable>,
    ) -> Result<(), Unreadable> {
        loop {
            self.read_rest_of_line()?;
            let at_end_of_file = !self.line.ends_with(b"\n");
            match parse_line(&self.line) {
                // No prefix of an object parses, so this row is whole even without its line end.
                Ok(Some(row)) => visit(&row)?,
                Ok(None) => {}
                Err(Unreadable) if at_end_of_file => return Ok(()),
                Err(Unreadable) => return Err(Unreadable),
            }
            self.line.clear();
            if at_end_of_file {
                return Ok(());
            }
        }
    }

    fn read_rest_of_line(&mut self) -> Result<(), Unreadable> {
        let room = (MAX_ROW_BYTES + 1).saturating_sub(self.line.len());
        let mut limited = self.input.by_ref().take(room as u64);
        limited
            .read_until(b'\n', &mut self.line)
            .map_err(|_| Unreadable)?;
        if self.line.len() > MAX_ROW_BYTES {
            return Err(Unreadable);
        }
        Ok(())
    }
}

/// Returns `None` for a blank line.
fn parse_line(line: &[u8]) -> Result<Option<Object<'_>>, Unreadable> {
    let text = str::from_utf8(line).map_err(|_| Unreadable)?;
    let text = text.trim_start_matches('\u{feff}').trim_ascii();
    if text.is_empty() {
        return Ok(None);
    }
    let row = Object::parse(text).map_err(|_| Unreadable)?;
    Ok(Some(row))
}

/// A row's `timestamp`: ISO 8601 with an offset, or epoch seconds or milliseconds, quoted or not.
pub fn timestamp_of(row: &Object) -> Result<Timestamp, Unreadable> {
    let value = row.get("timestamp");
    let text = value.text().unwrap_or(value.raw().into());
    let parsed = match text.parse::<f64>() {
        Ok(number) => from_epoch_number(number),
        Err(_) => text.parse(),
    };
    match parsed {
        Ok(time) if PLAUSIBLE_SECONDS.contains(&time.as_second()) => Ok(time),
        _ => Err(Unreadable),
    }
}

/// A number too large to be a plausible count of seconds counts milliseconds.
fn from_epoch_number(number: f64) -> Result<Timestamp, jiff::Error> {
    let is_seconds = number < PLAUSIBLE_SECONDS.end as f64;
    let milliseconds = if is_seconds { number * 1000.0 } else { number };
    Timestamp::from_millisecond(milliseconds as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_blank_line(length: usize) -> Result<(), Unreadable> {
        let line = vec![b' '; length];
        Transcript::new(line.as_slice()).for_each_new_row(|_| Ok(()))
    }

    #[test]
    fn a_row_over_the_limit_makes_the_transcript_unreadable() {
        assert_eq!(read_blank_line(MAX_ROW_BYTES), Ok(()));
        assert_eq!(read_blank_line(MAX_ROW_BYTES + 1), Err(Unreadable));
    }
}
