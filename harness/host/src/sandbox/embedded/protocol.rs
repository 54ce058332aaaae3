//! What the host and the launcher say to each other before the guest starts.
//!
//! The launcher reads a [`Setup`] from stdin, and answers with one line, a [`Reply`], on stdout.
//! After that both streams belong to the guest.

use std::io::{self, Read};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::quick_digest::QuickDigest;
use crate::sandbox::rootfs::ClientFile;
use crate::sandbox::skeleton::Skeleton;

/// What to set up, and where its parts are on the machine.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    /// The host's process id.
    pub parent: u32,
    pub client: Option<ClientFile>,
    pub guest: PathBuf,
    /// The folder that holds the toolbox's `usr`.
    pub toolbox: PathBuf,
    pub skeleton: Skeleton,
    /// The guest's only argument.
    pub argument: String,
    pub max_processes: Option<u64>,
    pub scratch_bytes: u64,
}

impl Setup {
    /// JSON with its length before it, so that the reader takes nothing of what follows.
    pub fn encode(&self) -> serde_json::Result<Vec<u8>> {
        let json = serde_json::to_vec(self)?;
        let mut message = (json.len() as u64).to_le_bytes().to_vec();
        message.extend(json);
        Ok(message)
    }

    pub fn decode(mut input: impl Read) -> io::Result<Self> {
        let mut length = [0; size_of::<u64>()];
        input.read_exact(&mut length)?;
        let mut json = Vec::new();
        input
            .take(u64::from_le_bytes(length))
            .read_to_end(&mut json)?;
        Ok(serde_json::from_slice(&json)?)
    }
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The guest is about to start.
    Ready(Copies),
    /// The client is not what its pin says, so nothing starts.
    ClientDamaged,
    Failed(Failure),
}

/// The digests of the sandbox's own copies of the two executables.
#[derive(Serialize, Deserialize)]
pub struct Copies {
    pub client: Option<QuickDigest>,
    pub guest: QuickDigest,
}

/// Why the set-up stopped.
#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    /// Completes "the embedded sandbox cannot".
    pub action: String,
    pub error: String,
    pub cause: Cause,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    /// The kernel refused something that a user namespace normally allows.
    NamespacesBlocked,
    Other,
}

impl Failure {
    /// For an action whose error number would suggest the wrong cause.
    pub fn caused_by(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }
}

/// Turns the error of a system call into a [`Failure`] that names what it was for.
pub trait TryingTo<T> {
    fn trying_to(self, action: &str) -> Result<T, Failure>;
}

impl<T, E: Into<io::Error>> TryingTo<T> for Result<T, E> {
    fn trying_to(self, action: &str) -> Result<T, Failure> {
        let error: io::Error = match self {
            Ok(value) => return Ok(value),
            Err(error) => error.into(),
        };
        let cause = match error.kind() {
            io::ErrorKind::PermissionDenied => Cause::NamespacesBlocked,
            _ => Cause::Other,
        };
        Err(Failure {
            action: action.into(),
            error: error.to_string(),
            cause,
        })
    }
}

#[cfg(test)]
mod tests {
    use rustix::io::Errno;

    use super::*;

    #[test]
    fn a_refusal_by_the_kernel_is_blamed_on_user_namespaces() {
        let refused = Err::<(), _>(Errno::PERM).trying_to("mount /proc");
        let missing = Err::<(), _>(Errno::NOENT).trying_to("mount /proc");
        assert_eq!(refused.unwrap_err().cause, Cause::NamespacesBlocked);
        assert_eq!(missing.unwrap_err().cause, Cause::Other);
    }
}
