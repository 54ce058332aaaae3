//! Runs a package manager in a neutral folder, and ends it when the run must stop.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

use crate::error::{Error, Result};
use crate::progress::Monitor;

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How much of a program's own words an error repeats.
const MAX_REASON_CHARS: usize = 200;

/// npm and uv take a project's settings from the nearest folder that has one of these files. With
/// empty ones at hand, they look no further up.
const PROJECT_FILES: [(&str, &str); 2] = [("package.json", "{}"), ("uv.toml", "")];

/// How a program ended.
pub(super) enum Outcome {
    NotStarted(io::Error),
    Succeeded { stdout: String },
    Failed { stdout: String, stderr: String },
}

/// Runs `command` to its end. `on_poll` is called often meanwhile, and its error stops the program.
///
/// The error is an interruption, the deadline, or that of `on_poll`.
pub(super) fn run(
    mut command: Command,
    monitor: &Monitor,
    on_poll: &mut dyn FnMut() -> Result<()>,
) -> Result<Outcome> {
    let folder = neutral_folder()?;
    let stdout_path = folder.path().join("stdout");
    let stderr_path = folder.path().join("stderr");
    command
        .current_dir(folder.path())
        .stdin(Stdio::null())
        .stdout(create_file(&stdout_path)?)
        .stderr(create_file(&stderr_path)?);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => return Ok(Outcome::NotStarted(error)),
    };

    let monitor = monitor.timed();
    let activity = format!("waiting for {}", command.get_program().display());
    let status = loop {
        if let Some(status) = child.try_wait().map_err(Error::internal)? {
            break status;
        }
        if let Err(error) = monitor.check_while(&activity).and_then(|()| on_poll()) {
            kill_group(&mut child);
            return Err(error);
        }
        std::thread::sleep(POLL_INTERVAL);
    };
    let stdout = read_text(&stdout_path);
    if status.success() {
        return Ok(Outcome::Succeeded { stdout });
    }
    let stderr = read_text(&stderr_path);
    Ok(Outcome::Failed { stdout, stderr })
}

/// It is not in the cache, which may lie within a project: a shim such as pyenv's looks for its
/// settings in every folder above.
fn neutral_folder() -> Result<TempDir> {
    let unwritable = |error| Error::unwritable(&std::env::temp_dir(), &error);
    let folder = tempfile::tempdir().map_err(unwritable)?;
    for (name, text) in PROJECT_FILES {
        fs::write(folder.path().join(name), text).map_err(unwritable)?;
    }
    Ok(folder)
}

fn create_file(path: &Path) -> Result<File> {
    File::create(path).map_err(|error| Error::unwritable(path, &error))
}

fn read_text(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// A shim's real program is its child, and would otherwise go on downloading.
fn kill_group(child: &mut Child) {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    let _ = child.kill();
    let _ = child.wait();
}

/// The first line of a program's complaint, made safe to show.
pub(super) fn one_line(message: &str) -> String {
    let first_line = message.lines().find(|line| !line.trim().is_empty());
    first_line
        .unwrap_or("it gave no reason")
        .chars()
        .filter(|character| !character.is_control())
        .take(MAX_REASON_CHARS)
        .collect()
}
