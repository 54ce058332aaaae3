//! What the commands that run a client share, and the executable's roles within a sandbox.

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use tenterhook_core::format::inputs::CellName;

use crate::cli::console::Console;
use crate::cli::options::{Machine, Receipts};
use crate::error::Result;
use crate::installation::Installation;
use crate::run::{Options, Runner};
use crate::sandbox;

/// This executable is also the sandbox's launcher and the guest. If the arguments call for one of
/// those, this plays the role and gives its exit code.
pub fn act_inside_sandbox(arguments: &[OsString]) -> Option<ExitCode> {
    let first = arguments.get(1);
    if first.is_some_and(|first| first == sandbox::LAUNCH_ARGUMENT) {
        return Some(sandbox::launch());
    }
    #[cfg(target_os = "linux")]
    return tenterhook_guest::dispatch(arguments);
    #[cfg(not(target_os = "linux"))]
    None
}

pub fn new_runner(machine: &Machine, receipts: &Receipts, console: &Console) -> Result<Runner> {
    let options = Options {
        clients: machine.clients.clone(),
        archives: machine.archives.clone(),
        sandbox: machine.sandbox,
        toolbox: machine.toolbox,
        offline: machine.offline,
        is_foreign: false,
        image: machine.image.clone(),
        tools: machine.tools.clone(),
        pins_folder: machine.pins.folder.clone(),
        locked: machine.locked,
        out: receipts.out.clone(),
        keep: None,
        signing_key: receipts.sign.clone(),
        deadline: machine.deadline.map(u64::from).map(Duration::from_secs),
        installation: Installation::current()?,
    };
    Runner::new(options, console.monitor())
}

pub fn show_start(cell: &CellName, console: &Console) {
    console.status(&format!("running {cell}"));
}
