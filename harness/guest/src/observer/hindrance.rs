//! Finds out whether this sandbox lets the guest tag a process and read its memory.

use std::io::{self, Read};
use std::process::{Command, Stdio};

use tenterhook_core::format::layout::REAL_SH;
use tenterhook_core::format::observation::{Hindrance, TreeNumber};

use super::caller::Caller;
use crate::tag::Tag;

pub fn try_on_a_shell() -> io::Result<Option<Hindrance>> {
    let mut shell = Command::new(REAL_SH)
        .args(["-c", "echo; read line"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    // Until it runs, it may still be as closed to others as the guest is.
    if let Some(stdout) = &mut shell.stdout {
        stdout.read_exact(&mut [0])?;
    }
    let pid = shell.id() as i32;
    let hindrance = if Tag::Tree(TreeNumber::MAX).give_to(pid).is_err() {
        Some(Hindrance::CannotTagProcesses)
    } else if Caller::open(pid).is_none() {
        Some(Hindrance::MemoryUnreadable)
    } else {
        None
    };
    // This closes its stdin, which ends it.
    shell.wait()?;
    Ok(hindrance)
}
