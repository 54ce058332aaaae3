//! The session's transcript: waiting for the client to write it, and moving its times back.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::thread;
use std::time::{Duration, Instant};

use jiff::civil::DateTime;
use tenterhook_core::format::journal::Entry;

use super::journal::Journal;

const PATIENCE: Duration = Duration::from_secs(3);
const LOOK_EVERY: Duration = Duration::from_millis(4);
/// What stands before each time.
const TIME_KEY: &str = "\"timestamp\":\"";
/// A time's fraction and zone are left as they are.
const TIME_LENGTH: usize = "2000-01-01T00:00:00".len();

/// Waits until the file holds `text` after its first `start` bytes.
///
/// A real model takes seconds, in which the client writes its transcript. The stand-in answers at
/// once, so it waits for that instead.
pub fn wait_for_text(path: &str, start: u64, text: &str, journal: &mut Journal) -> io::Result<()> {
    let since = Instant::now();
    while !holds_text(path, start, text).unwrap_or(false) {
        if since.elapsed() > PATIENCE {
            return journal.add_wait("the client to write its transcript", since);
        }
        thread::sleep(LOOK_EVERY);
    }
    Ok(())
}

/// It does not count while the client is in the middle of a line.
fn holds_text(path: &str, start: u64, text: &str) -> io::Result<bool> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(start))?;
    let mut tail = Vec::new();
    file.read_to_end(&mut tail)?;
    Ok(tail.ends_with(b"\n") && String::from_utf8_lossy(&tail).contains(text))
}

/// Rewrites each time in place and at the same length, since the client holds the file open.
pub fn backdate(path: &str, by: Duration) -> io::Result<Entry> {
    let text = fs::read_to_string(path)?;
    let file = OpenOptions::new().write(true).open(path)?;
    let mut times = 0;
    for (key_offset, _) in text.match_indices(TIME_KEY) {
        let offset = key_offset + TIME_KEY.len();
        if let Some(earlier) = earlier_time(&text[offset..], by) {
            file.write_all_at(&earlier.as_bytes()[..TIME_LENGTH], offset as u64)?;
            times += 1;
        }
    }
    Ok(Entry::Backdate {
        path: path.into(),
        seconds: by.as_secs(),
        times,
    })
}

/// The time with which `text` begins, moved back.
fn earlier_time(text: &str, by: Duration) -> Option<String> {
    let time: DateTime = text.get(..TIME_LENGTH)?.parse().ok()?;
    Some(time.checked_sub(by).ok()?.to_string())
}
