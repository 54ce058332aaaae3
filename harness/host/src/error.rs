//! Why a command could not reach a verdict: a cause, a remedy, and the class that sets the exit code.

use std::path::Path;
use std::{fmt, io};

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
    pub text: String,
    pub span: std::ops::Range<usize>,
}

impl Error {
    pub(crate) fn input(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            kind: ErrorKind::Input,
            cause: cause.into(),
            remedy: remedy.into(),
            place: None,
        }
    }

    pub(crate) fn unavailable(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            kind: ErrorKind::Unavailable,
            cause: cause.into(),
            remedy: remedy.into(),
            place: None,
        }
    }

    pub(crate) fn internal(cause: impl fmt::Display) -> Self {
        let remedy =
            "this is a fault in tenterhook: report it with the command that you ran".into();
        Self {
            kind: ErrorKind::Internal,
            cause: cause.to_string(),
            remedy,
            place: None,
        }
    }

    pub(crate) fn interrupted() -> Self {
        Self {
            kind: ErrorKind::Interrupted,
            cause: "interrupted".into(),
            remedy: "run the command again".into(),
            place: None,
        }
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

    pub(crate) fn at(self, place: Place) -> Self {
        Self {
            place: Some(Box::new(place)),
            ..self
        }
    }

    pub(crate) fn place(&self) -> Option<&Place> {
        self.place.as_deref()
    }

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
            write!(
                formatter,
                "{}:{}: ",
                place.path,
                crate::text::line_at(&place.text, place.span.start)
            )?;
        }
        formatter.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}
