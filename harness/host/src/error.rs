//! The error of a command that could not reach a verdict.
//!
//! Every [`Error`] has a cause, a remedy, and a kind that sets the exit code. The library returns
//! errors, and only the command line prints them.

use std::ops::Range;
use std::path::Path;
use std::{fmt, io};

use tenterhook_core::format::Format;
use tenterhook_core::format::receipt::NewerFormat;
use tenterhook_core::util::text::line_at;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument, scenario, archive or output folder is wrong. Exit code 2.
    Input,
    /// This machine lacks something that the run needs. Exit code 4.
    Unavailable,
    /// A fault in tenterhook itself. Exit code 5.
    Internal,
    /// Ctrl-C or SIGTERM. Exit code 130.
    Interrupted,
}

/// A failure to reach any verdict. A bad verdict is a report, never an error.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    cause: String,
    remedy: String,
    place: Option<Box<Place>>,
}

/// The part of a user's file that an error is about.
#[derive(Clone, Debug)]
pub struct Place {
    pub path: String,
    /// The whole file, so that the lines around the span can be shown.
    pub text: String,
    /// Byte offsets into `text`.
    pub span: Range<usize>,
}

impl Error {
    fn new(kind: ErrorKind, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            kind,
            cause: cause.into(),
            remedy: remedy.into(),
            place: None,
        }
    }

    /// Something that the user gave is wrong.
    pub(crate) fn input(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, cause, remedy)
    }

    /// This machine lacks something.
    pub(crate) fn unavailable(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, cause, remedy)
    }

    /// Something happened that tenterhook's own code should have ruled out.
    pub(crate) fn internal(cause: impl fmt::Display) -> Self {
        Self::new(
            ErrorKind::Internal,
            cause.to_string(),
            "this is a fault in tenterhook: report it with the command that you ran",
        )
    }

    /// The same, with another name for something that it speaks of.
    pub(crate) fn replacing(self, old: &str, new: &str) -> Self {
        Self {
            cause: self.cause.replace(old, new),
            remedy: self.remedy.replace(old, new),
            ..self
        }
    }

    /// The same, with what it concerns before its cause.
    pub(crate) fn about(self, concerned: &str) -> Self {
        Self {
            cause: format!("{concerned}: {}", self.cause),
            ..self
        }
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(
            ErrorKind::Interrupted,
            "interrupted",
            "run the command again",
        )
    }

    /// A file that the user named cannot be read.
    pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Self {
        Self::input(
            format!("cannot read {}: {error}", path.display()),
            "check the path and its permissions",
        )
    }

    /// A file that tenterhook produces cannot be written.
    pub(crate) fn unwritable(path: &Path, error: &io::Error) -> Self {
        let remedy = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "free some space, or choose another disk"
            }
            _ => "choose a folder that you can write to",
        };
        Self::unavailable(format!("cannot write {}: {error}", path.display()), remedy)
    }

    /// The same error, where what would be bad input is tenterhook's own choice.
    pub(crate) fn into_unavailable(mut self) -> Self {
        if self.kind == ErrorKind::Input {
            self.kind = ErrorKind::Unavailable;
            self.remedy = "check that your mirror carries it".into();
        }
        self
    }

    /// Points the error at a part of the user's file.
    pub(crate) fn at(self, place: Place) -> Self {
        Self {
            place: Some(Box::new(place)),
            ..self
        }
    }

    pub(crate) fn place(&self) -> Option<&Place> {
        self.place.as_deref()
    }

    /// What went wrong, without the place that `Display` puts before it.
    pub(crate) fn cause(&self) -> &str {
        &self.cause
    }

    /// The class of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What to do about it. The cause is the `Display` text.
    pub fn remedy(&self) -> &str {
        &self.remedy
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            let line = line_at(&place.text, place.span.start);
            write!(formatter, "{}:{line}: ", place.path)?;
        }
        formatter.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}

impl From<NewerFormat> for Error {
    fn from(NewerFormat(number): NewerFormat) -> Self {
        let current = Format::CURRENT.number();
        Self::input(
            format!(
                "the receipt has format version {number}, and this tenterhook reads up to {current}"
            ),
            "replay it with a newer tenterhook",
        )
    }
}
