//! Keeps outside text from acting as anything but text.

use std::path::Path;

use tenterhook_core::util::text::printable;

/// Text for a document: what a terminal would obey, or XML forbids, is spelt out.
pub fn legible(text: &str) -> String {
    printable(text)
        .replace('\u{fffe}', "\\u{fffe}")
        .replace('\u{ffff}', "\\u{ffff}")
}

/// A path as one word of a shell command.
pub fn shell_word(path: &Path) -> String {
    let mut path = path.to_string_lossy().into_owned();
    // Quoting would double each backslash. Windows takes slashes too, in any of its shells.
    if cfg!(windows) {
        path = path.replace('\\', "/");
    }
    // Only a NUL cannot be quoted, and no real path holds one.
    shlex::try_quote(&path).map_or_else(|_| path.clone(), String::from)
}
