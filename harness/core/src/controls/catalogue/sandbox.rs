//! Controls on the host's record of the sandbox: what was in it, how it was shut in, how it ended.

use crate::controls::control::{Control, rejected};
use crate::controls::file_forgery::resealed_with;
use crate::controls::forgery::OTHER_DIGEST;
use crate::format::receipt::{CONTAINER, EXECUTION, READBACK};
use crate::rules::Rule;

pub static CONTROLS: &[Control] = &[
    rejected("other-client-read-back", Rule::ReadbackMatches, |sound| {
        resealed_with(sound, READBACK, "client/sha256", OTHER_DIGEST)
    }),
    rejected("other-guest-read-back", Rule::ReadbackMatches, |sound| {
        resealed_with(sound, READBACK, "guest/sha256", OTHER_DIGEST)
    }),
    rejected("sandbox-with-a-network", Rule::IsolationHeld, |sound| {
        resealed_with(sound, CONTAINER, "network", "bridge")
    }),
    rejected("sandbox-privileged", Rule::IsolationHeld, |sound| {
        resealed_with(sound, CONTAINER, "privileged", true)
    }),
    rejected("guest-exited-1", Rule::RunFinished, |sound| {
        resealed_with(sound, EXECUTION, "exit_code", 1)
    }),
    rejected("stopped-at-the-deadline", Rule::RunFinished, |sound| {
        resealed_with(sound, EXECUTION, "ending", "deadline")
    }),
];
