//! Lets a test stand down where the machine lacks what it needs, but never in silence.

use std::io::Write;
use std::{env, io, thread};

/// Returns `is_present`. Where that is false, prints `NOT RUN`, or fails the test if `CI` is set.
pub fn has(need: &str, is_present: bool) -> bool {
    if is_present {
        return true;
    }
    assert!(env::var_os("CI").is_none(), "this test needs {need}");
    let thread = thread::current();
    let test = thread.name().unwrap_or_default();
    let notice = format!("NOT RUN: {test} needs {need}\n");
    // The test runner would hide `eprintln!`, since the test passes.
    io::stderr().write_all(notice.as_bytes()).unwrap();
    false
}

/// Like [`has`], for a program on `PATH`.
pub fn has_program(name: &str) -> bool {
    let path = env::var_os("PATH").unwrap();
    let is_present = env::split_paths(&path).any(|folder| folder.join(name).is_file());
    has(name, is_present)
}
