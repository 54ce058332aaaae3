//! Receives the journal from the guest while the run goes on.

use std::fs::File;
use std::io::{self, Write};

use crate::inputs::Inputs;
use crate::journal::Entry;
use crate::receipt::Evidence;

/// Is shown the evidence so far, each time that a step ends.
pub type Observer<'a> = &'a (dyn Fn(&Evidence) + Sync);

/// Puts rows on the disk as they arrive, and shows them to the observer if there is one.
pub struct JournalSink<'a> {
    file: File,
    live: Option<LiveEvidence<'a>>,
}

/// The journal as far as it has come.
struct LiveEvidence<'a> {
    observer: Observer<'a>,
    evidence: Evidence,
    /// The start of a line whose end has not yet arrived.
    unfinished: Vec<u8>,
}

impl<'a> JournalSink<'a> {
    pub fn new(file: File, inputs: &Inputs, observer: Option<Observer<'a>>) -> Self {
        let live = observer.map(|observer| LiveEvidence {
            observer,
            evidence: Evidence {
                inputs: Some(inputs.clone()),
                ..Evidence::default()
            },
            unfinished: Vec::new(),
        });
        Self { file, live }
    }
}

impl Write for JournalSink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_all(bytes)?;
        if let Some(live) = &mut self.live {
            live.receive(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl LiveEvidence<'_> {
    fn receive(&mut self, bytes: &[u8]) {
        let Some(last_line_feed) = bytes.iter().rposition(|&byte| byte == b'\n') else {
            self.unfinished.extend(bytes);
            return;
        };
        let (finishing, rest) = bytes.split_at(last_line_feed + 1);
        self.unfinished.extend(finishing);
        let known_rows = self.evidence.rows.len();
        self.evidence.read_journal(&self.unfinished);
        self.unfinished = rest.to_vec();

        let mut new_rows = self.evidence.rows[known_rows..].iter();
        if new_rows.any(|row| matches!(row.entry, Entry::Step { .. })) {
            (self.observer)(&self.evidence);
        }
    }
}
