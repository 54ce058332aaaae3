//! Chooses the part that this process plays. In the image, the shells and the emitter are links
//! to the guest's executable.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::{self, ExitCode};

use tenterhook_core::format::layout::{GUEST_ARGUMENT, REAL_BASH, REAL_SH, REHEARSAL_ARGUMENT};

use crate::{emitter, init, recorder};

/// As with `env` and `timeout`, this code says that the wrapper failed, and not what it ran.
const OWN_FAILURE: u8 = 125;

/// Plays the part that these arguments name, if they name one. The first is the program's name.
pub fn dispatch(arguments: &[OsString]) -> Option<ExitCode> {
    let (program, rest) = arguments.split_first()?;
    let name = Path::new(program).file_name()?.to_str()?;
    // A login shell's name begins with a dash.
    let outcome = match name.trim_start_matches('-') {
        "sh" => recorder::run(REAL_SH, arguments),
        "bash" => recorder::run(REAL_BASH, arguments),
        "mark" => emitter::run(rest),
        _ if rest.first()? == GUEST_ARGUMENT && process::id() == 1 => init::run(),
        _ if rest.first()? == REHEARSAL_ARGUMENT => init::rehearse(),
        _ => return None,
    };
    match outcome {
        Ok(code) => Some(code),
        Err(error) => {
            let _ = writeln!(io::stderr(), "tenterhook {name}: {error}");
            Some(ExitCode::from(OWN_FAILURE))
        }
    }
}
