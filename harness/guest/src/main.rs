//! The guest as an executable of its own, which can be linked statically.

use std::process::ExitCode;

const BAD_USAGE: u8 = 2;

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    if let Some(code) = tenterhook_guest::dispatch(&Vec::from_iter(std::env::args_os())) {
        return code;
    }
    eprintln!("tenterhook-guest runs only inside tenterhook's sandbox. Run `tenterhook` instead.");
    ExitCode::from(BAD_USAGE)
}
