//! Receives the journal from the guest while the run goes on.

use std::fs::File;
use std::io::{self, Write};

use tenterhook_core::format::inputs::Inputs;
use tenterhook_core::format::journal::Entry;
use tenterhook_core::format::receipt::Receipt;

/// Is shown the receipt so far, each time that a step ends.
pub type Observer<'a> = &'a (dyn Fn(&Receipt) + Sync);

/// Puts rows on the disk as they arrive, and shows them to the observer if there is one.
pub struct JournalSink<'a> {
    file: File,
    live: Option<LiveReceipt<'a>>,
}

/// The journal as far as it has come.
struct LiveReceipt<'a> {
    observer: Observer<'a>,
    receipt: Receipt,
    /// The start of a line whose end has not yet arrived.
    unfinished: Vec<u8>,
}

impl<'a> JournalSink<'a> {
    pub fn new(file: File, inputs: &Inputs, observer: Option<Observer<'a>>) -> Self {
        let live = observer.map(|observer| LiveReceipt {
            observer,
            receipt: Receipt {
                inputs: Some(inputs.clone()),
                ..Receipt::default()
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

impl LiveReceipt<'_> {
    fn receive(&mut self, bytes: &[u8]) {
        let Some(last_line_feed) = bytes.iter().rposition(|&byte| byte == b'\n') else {
            self.unfinished.extend(bytes);
            return;
        };
        let (finishing, rest) = bytes.split_at(last_line_feed + 1);
        self.unfinished.extend(finishing);
        let known_rows = self.receipt.rows.len();
        self.receipt.append_rows(&self.unfinished);
        self.unfinished = rest.to_vec();

        let mut new_rows = self.receipt.rows[known_rows..].iter();
        if new_rows.any(|row| matches!(row.entry, Entry::Step { .. })) {
            (self.observer)(&self.receipt);
        }
    }
}
