//! What GitHub Actions is told: annotations, and a table in the job's summary. Elsewhere, nothing
//! here has any effect.

use std::borrow::Cow;
use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::report::batch::Batch;
use crate::report::{RunKind, markdown, workflow};
use crate::report_file::resolved;

pub fn is_running() -> bool {
    env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

fn path_in(variable: &str) -> Option<PathBuf> {
    let value = env::var_os(variable)?;
    (!value.is_empty()).then(|| value.into())
}

/// Text that the runner will only show, and not obey, whatever a hook put in it.
pub fn inert(text: &str) -> Cow<'_, str> {
    if is_running() {
        workflow::defused(text).into()
    } else {
        text.into()
    }
}

/// Writes an annotation for each finding. These are the only lines that are meant as commands to
/// the runner, so they do not go through the console, which would make them inert.
pub fn annotate(batch: &Batch, stream: &mut dyn Write) {
    let commands = workflow::annotations(batch, path_in_workspace);
    // A closed stream changes no verdict.
    let _ = stream.write_all(commands.as_bytes());
}

/// The path as the repository spells it, if it is in the job's workspace, or else in the current
/// folder.
pub fn path_in_workspace(path: &Path) -> Option<String> {
    let workspace = resolved(&path_in("GITHUB_WORKSPACE").unwrap_or_else(|| ".".into()));
    let real = resolved(path);
    let inner = real.strip_prefix(workspace).ok()?;
    Some(inner.to_str()?.replace('\\', "/"))
}

/// The file that holds the job's summary.
pub fn summary_file() -> Option<PathBuf> {
    path_in("GITHUB_STEP_SUMMARY")
}

pub fn append_summary(path: &Path, batch: &Batch, kind: RunKind) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).open(path)?;
    write!(file, "\n{}", markdown::page(batch, kind))
}
