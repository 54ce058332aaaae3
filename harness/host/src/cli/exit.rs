//! The exit codes, which are part of the public interface.

use tenterhook_core::rules::Verdict;

use crate::error::{Error, ErrorKind};

/// With several results, the largest is the process's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Pass = 0,
    Fail = 1,
    BadInput = 2,
    Rejected = 3,
    CannotRun = 4,
    Internal = 5,
    Interrupted = 130,
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Fail => Self::Fail,
            Verdict::Unsupported => Self::CannotRun,
            _ => Self::Rejected,
        }
    }
}

impl From<&Error> for Exit {
    fn from(error: &Error) -> Self {
        match error.kind() {
            ErrorKind::Input => Self::BadInput,
            ErrorKind::Unavailable => Self::CannotRun,
            ErrorKind::Internal => Self::Internal,
            ErrorKind::Interrupted => Self::Interrupted,
        }
    }
}
