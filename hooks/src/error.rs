//! The crate's error type: one sentence for a person, with the place, the cause and the remedy.
//!
//! No caller branches on an error, so it has no variants.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Error(String);

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    pub fn in_file(path: &Path, message: impl Display) -> Self {
        Self(format!("{}: {message}", path.display()))
    }

    pub fn at_line(path: &Path, line: usize, message: impl Display) -> Self {
        Self(format!("{}, line {line}: {message}", path.display()))
    }

    /// A failed file operation. `verb` follows "cannot", as in "cannot read".
    pub fn io(verb: &str, path: &Path, cause: io::Error) -> Self {
        let path = path.display();
        Self(format!(
            "cannot {verb} {path}: {cause}; check the path and its permissions"
        ))
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&escape_controls(&self.0))
    }
}

/// Escapes control characters. Messages quote paths and files, which must not act on a terminal.
pub fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}
