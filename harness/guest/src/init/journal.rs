//! The journal's one writer. Each row leaves at once, so a run that is killed keeps what it saw.

use std::io::{self, Write};
use std::time::Instant;

use tenterhook_core::format::journal::{Entry, Line, RowIndex};

#[derive(Default)]
pub struct Journal {
    next_row: RowIndex,
}

impl Journal {
    pub fn add(&mut self, entry: Entry) -> io::Result<()> {
        let seq = self.next_row;
        let mut line = serde_json::to_vec(&Line { seq, entry })?;
        line.push(b'\n');
        self.next_row += 1;
        io::stdout().write_all(&line)
    }

    /// Notes that the guest waited for something in vain.
    pub fn add_wait(&mut self, awaited: &str, since: Instant) -> io::Result<()> {
        self.add(Entry::Wait {
            reason: awaited.into(),
            ms: since.elapsed().as_millis() as u64,
        })
    }
}
