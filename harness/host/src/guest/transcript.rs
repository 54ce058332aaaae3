//! The session's transcript: waiting for the client to write it, and moving its times back.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use jiff::civil::DateTime;

use super::Journal;
use crate::journal::Entry;

const PATIENCE: Duration = Duration::from_secs(3);
const KEY: &str = "\"timestamp\":\"";
/// `2000-01-01T00:00:00`
const WIDTH: usize = 19;

/// A real model takes seconds, in which the client writes its transcript. The stand-in waits for that instead.
pub fn await_text(path: &str, from: u64, text: &str, journal: &mut Journal) -> io::Result<()> {
    let has_text = || -> io::Result<bool> {
        let (mut file, mut tail) = (fs::File::open(path)?, Vec::new());
        file.seek(SeekFrom::Start(from))?;
        file.read_to_end(&mut tail)?;
        Ok(tail.ends_with(b"\n") && String::from_utf8_lossy(&tail).contains(text))
    };
    let since = Instant::now();
    while !has_text().unwrap_or(false) {
        if since.elapsed() > PATIENCE {
            return journal.waited("the client to write its transcript", since);
        }
        std::thread::sleep(Duration::from_millis(4));
    }
    Ok(())
}

/// In place and at the same length, since the client holds the file open.
pub fn backdate(path: &str, by: Duration) -> io::Result<Entry> {
    let (text, file) = (
        fs::read_to_string(path)?,
        fs::OpenOptions::new().write(true).open(path)?,
    );
    let mut times = 0;
    for at in text.match_indices(KEY).map(|(at, _)| at + KEY.len()) {
        let time = text
            .get(at..at + WIDTH)
            .and_then(|time| time.parse::<DateTime>().ok());
        if let Some(earlier) = time.and_then(|time| time.checked_sub(by).ok()) {
            file.write_all_at(&earlier.to_string().as_bytes()[..WIDTH], at as u64)?;
            times += 1;
        }
    }
    Ok(Entry::Backdate {
        path: path.into(),
        seconds: by.as_secs(),
        times,
    })
}
