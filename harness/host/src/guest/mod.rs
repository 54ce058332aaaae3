//! tenterhook's own executable inside the sandbox: PID 1 that performs the plan, and the small programs that hooks call.

mod disk;
mod emit;
mod hook_socket;
mod hooks;
mod http;
mod process;
mod recorder;
mod session;
mod stand_in;
mod transcript;

use std::ffi::OsString;
use std::io::{self, BufRead, Write};
use std::path::Path;
use std::process::ExitCode;

use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use self::session::Session;
use crate::brief::Brief;
use crate::inputs::Inputs;
use crate::journal::{Entry, Line};
use crate::layout;

/// The guest's own files. Hooks run as the same user, so this is out of the way and not out of reach.
const PRIVATE: &str = "/sandbox/.tenterhook";

/// Runs the part that these arguments name, if they name one. Inside the image, `sh`, `bash` and `mark` are links here.
pub fn dispatch(arguments: &[OsString]) -> Option<ExitCode> {
    let name = Path::new(arguments.first()?).file_name()?.to_str()?;
    let outcome = match (name.trim_start_matches('-'), arguments.get(1)) {
        ("sh", _) => recorder::run(layout::REAL_SH, arguments),
        ("bash", _) => recorder::run(layout::REAL_BASH, arguments),
        ("mark", _) => emit::run(&arguments[1..]),
        (_, Some(first)) if first == layout::GUEST_ARGUMENT && std::process::id() == 1 => run(),
        _ => return None,
    };
    Some(outcome.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "tenterhook {name}: {error}");
        ExitCode::from(125)
    }))
}

/// Stdin holds one line of `inputs.json`, then a tar of the builds. Stdout is the journal.
fn run() -> io::Result<ExitCode> {
    // A hook of the same user could otherwise open this process's stdout and write rows.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let mut stdin = io::stdin().lock();
    let mut line = String::new();
    stdin.read_line(&mut line)?;
    let inputs: Inputs = serde_json::from_str(&line)?;
    let brief = Brief::new(&inputs).map_err(io::Error::other)?;
    let plan =
        crate::plan::derive(&brief).map_err(|unsupported| io::Error::other(unsupported.reason))?;

    let mut journal = Journal::default();
    journal.add(Entry::Open {
        nonce: inputs.nonce.clone(),
        isolation: crate::sandbox::attest()?,
    })?;
    let performed = disk::receive(&brief, &mut stdin)
        .and_then(|()| Session::new(&brief, &mut journal)?.perform(&plan));
    journal.add(Entry::Close {
        stopped: performed.as_ref().err().map(ToString::to_string),
    })?;
    Ok(if performed.is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// The journal's one writer. Each row leaves at once, so a killed run keeps what it saw.
#[derive(Default)]
struct Journal {
    rows: usize,
}

impl Journal {
    fn add(&mut self, entry: Entry) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Line {
            seq: self.rows,
            entry,
        })?;
        line.push(b'\n');
        self.rows += 1;
        io::stdout().write_all(&line)
    }

    fn waited(&mut self, reason: &str, since: std::time::Instant) -> io::Result<()> {
        self.add(Entry::Wait {
            reason: reason.into(),
            ms: since.elapsed().as_millis() as u64,
        })
    }
}
