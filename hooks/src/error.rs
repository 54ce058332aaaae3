//! The one error type: a sentence for a person, with the place, the cause and the remedy.

use std::fmt;
use std::path::Path;

pub type Result<T> = std::result::Result<T, Error>;

/// No caller branches on an error, so it is only its message.
#[derive(Debug)]
pub struct Error(String);

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    pub fn in_file(path: &Path, message: impl fmt::Display) -> Self {
        Self(format!("{}: {message}", path.display()))
    }

    pub fn at_line(path: &Path, line: usize, message: impl fmt::Display) -> Self {
        Self(format!("{}, line {line}: {message}", path.display()))
    }

    pub fn io(verb: &str, path: &Path, cause: std::io::Error) -> Self {
        Self(format!("cannot {verb} {}: {cause}; check the path and its permissions", path.display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&printable(&self.0))
    }
}

/// Messages quote paths and file contents, which must not act on a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}
