//! The entry point of the helper processes, which are tenterhook's own executable run with
//! `LAUNCH_ARGUMENT`: the embedded sandbox's launcher, and a Docker container's reaper.

use std::process::ExitCode;

use super::{docker, embedded};

const BAD_USAGE: u8 = 2;

/// Becomes the helper that the arguments after `LAUNCH_ARGUMENT` ask for.
pub fn launch() -> ExitCode {
    let arguments: Vec<String> = std::env::args_os()
        .skip(2)
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    match arguments.as_slice() {
        [] => embedded::launch(),
        [host, container] => docker::reap(host, container),
        _ => ExitCode::from(BAD_USAGE),
    }
}
