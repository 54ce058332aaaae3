//! What GitHub Actions is told: annotations, and a table in the job's summary.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::console::Console;
use super::report_file::resolved;
use crate::report::grid::Batch;
use crate::report::{markdown, workflow};
use crate::text::printable;

fn is_running() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// Text that the runner will only show, whatever a hook put in it.
pub fn inert(text: &str) -> Cow<'_, str> {
    if is_running() {
        workflow::defused(text).into()
    } else {
        text.into()
    }
}

/// The runner reads commands on both streams, so they go to stderr when stdout is for JSON.
pub fn tell(batch: &Batch, replayed: bool, json: bool, console: &Console) {
    if !is_running() || batch.size() == 0 {
        return;
    }
    let workspace = resolved(&path_in("GITHUB_WORKSPACE").unwrap_or_else(|| ".".into()));
    let locate = |path: &Path| {
        Some(
            resolved(path)
                .strip_prefix(&workspace)
                .ok()?
                .to_str()?
                .replace('\\', "/"),
        )
    };
    // These are the only lines that are meant as commands, so they pass the console by.
    let commands = workflow::annotations(batch, locate);
    let _ = if json {
        io::stderr().write_all(commands.as_bytes())
    } else {
        io::stdout().write_all(commands.as_bytes())
    };

    let Some(summary) = path_in("GITHUB_STEP_SUMMARY") else {
        return;
    };
    let file = std::fs::File::options()
        .append(true)
        .create(true)
        .open(&summary);
    if let Err(error) =
        file.and_then(|mut file| write!(file, "\n{}", markdown::page(batch, replayed)))
    {
        console.note(&printable(&format!(
            "The job's summary was not written to {}: {error}\n",
            summary.display()
        )));
    }
}
