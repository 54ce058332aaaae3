//! Moves what has just been written into its place.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

const PATIENCE: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// On Windows a virus scanner opens each new file, and nothing can move that until it lets go.
pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let started = Instant::now();
    loop {
        match fs::rename(from, to) {
            Err(error) if may_be_held(&error) && started.elapsed() < PATIENCE => {
                thread::sleep(POLL_INTERVAL);
            }
            result => return result,
        }
    }
}

fn may_be_held(error: &io::Error) -> bool {
    const SHARING_VIOLATION: i32 = 32;
    cfg!(windows)
        && (error.kind() == io::ErrorKind::PermissionDenied
            || error.raw_os_error() == Some(SHARING_VIOLATION))
}
