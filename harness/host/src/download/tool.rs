//! Runs a package manager in a neutral folder, and ends it when the run must stop.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::error::{Error, Result};
use crate::folder::{children, temporary_folder};
use crate::progress::Monitor;

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// A folder that is being filled is measured this often.
const MEASURE_INTERVAL: Duration = Duration::from_millis(100);
/// How much of a program's own words an error repeats.
const MAX_REASON_CHARS: usize = 200;

/// npm and uv take a project's settings from the nearest folder that has one of these files. With
/// empty ones at hand, they look no further up.
const PROJECT_FILES: [(&str, &str); 2] = [("package.json", "{}"), ("uv.toml", "")];

/// How a program ended.
pub(super) enum Outcome {
    NotStarted(io::Error),
    /// It was ended, since its watcher said so.
    Stopped,
    Succeeded {
        stdout: String,
        stderr: String,
    },
    Failed {
        stdout: String,
        stderr: String,
    },
}

/// The program of this name on PATH, which on Windows may be `NAME.cmd`. `Command` quotes the
/// arguments of such a file for cmd.
pub(super) fn find(name: &str) -> Option<PathBuf> {
    find_all(name).next()
}

/// A relative folder on PATH would lie in the project under test, so it does not count.
pub(super) fn find_all(name: &str) -> impl Iterator<Item = PathBuf> {
    let found = which::which_all_global(name).into_iter().flatten();
    found.filter(|path| path.is_absolute())
}

/// Runs `command` to its end. `may_go_on` is asked often meanwhile.
///
/// The error is an interruption or the deadline.
pub(super) fn run(
    command: Command,
    monitor: &Monitor,
    may_go_on: &mut dyn FnMut() -> bool,
) -> Result<Outcome> {
    run_in(&neutral_folder()?, command, monitor, may_go_on)
}

/// What a command prints, if it succeeds.
pub(super) fn output_of(command: Command, monitor: &Monitor) -> Result<Option<String>> {
    match run(command, monitor, &mut || true)? {
        Outcome::Succeeded { stdout, .. } => Ok(Some(stdout)),
        Outcome::Failed { .. } | Outcome::NotStarted(_) | Outcome::Stopped => Ok(None),
    }
}

/// Like [`run`], in a [`neutral_folder`] that the caller has added to.
pub(super) fn run_in(
    folder: &TempDir,
    mut command: Command,
    monitor: &Monitor,
    may_go_on: &mut dyn FnMut() -> bool,
) -> Result<Outcome> {
    let stdout_path = folder.path().join("stdout");
    let stderr_path = folder.path().join("stderr");
    command
        .current_dir(folder.path())
        .stdin(Stdio::null())
        .stdout(create_file(&stdout_path)?)
        .stderr(create_file(&stderr_path)?);
    set_apart(&mut command);
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => return Ok(Outcome::NotStarted(error)),
    };

    let monitor = monitor.timed();
    let name = Path::new(command.get_program()).file_stem();
    let activity = format!("waiting for {}", name.unwrap_or_default().display());
    let status = loop {
        if let Some(status) = child.try_wait().map_err(Error::internal)? {
            break status;
        }
        if let Err(error) = monitor.check_while(&activity) {
            kill_group(&mut child);
            return Err(error);
        }
        if !may_go_on() {
            kill_group(&mut child);
            return Ok(Outcome::Stopped);
        }
        std::thread::sleep(POLL_INTERVAL);
    };
    let stdout = read_text(&stdout_path);
    let stderr = read_text(&stderr_path);
    if status.success() {
        return Ok(Outcome::Succeeded { stdout, stderr });
    }
    Ok(Outcome::Failed { stdout, stderr })
}

/// It is not in the cache, which may lie within a project: a shim such as pyenv's looks for its
/// settings in every folder above.
pub(super) fn neutral_folder() -> Result<TempDir> {
    let unwritable = |error| Error::unwritable(&std::env::temp_dir(), &error);
    let folder = temporary_folder()?;
    for (name, text) in PROJECT_FILES {
        fs::write(folder.path().join(name), text).map_err(unwritable)?;
    }
    Ok(folder)
}

/// A watcher for [`run`], which stops the program once `folder` holds more than `max_bytes`.
pub(super) fn while_within(folder: &Path, max_bytes: u64) -> impl FnMut() -> bool {
    let mut measured = Instant::now();
    move || {
        if measured.elapsed() < MEASURE_INTERVAL {
            return true;
        }
        let is_within = size_of(folder) <= max_bytes;
        measured = Instant::now();
        is_within
    }
}

/// Of a file, or of all the files in a folder.
pub(super) fn size_of(path: &Path) -> u64 {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => children(path).iter().map(|it| size_of(it)).sum(),
        Ok(metadata) => metadata.len(),
        Err(_) => 0,
    }
}

fn create_file(path: &Path) -> Result<File> {
    File::create(path).map_err(|error| Error::unwritable(path, &error))
}

fn read_text(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// Gives the program a process group of its own, so that Ctrl-C reaches only tenterhook.
fn set_apart(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
    }
}

/// A shim's real program is its child, and would otherwise go on downloading.
fn kill_group(child: &mut Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    #[cfg(windows)]
    {
        let mut taskkill = Command::new("taskkill");
        taskkill.args(["/f", "/t", "/pid", &child.id().to_string()]);
        let _ = taskkill.output();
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

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_download_that_outgrows_its_room_is_stopped() {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        let script = r#"mkdir "$0/deep"; echo too much >"$0/deep/file"; sleep 600"#;
        command.args(["-c", script]).arg(folder.path());
        let watcher = &mut while_within(folder.path(), 4);
        let outcome = run(command, &Monitor::silent(), watcher).unwrap();
        assert!(matches!(outcome, Outcome::Stopped));
    }
}
