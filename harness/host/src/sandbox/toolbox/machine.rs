//! Finds programs and libraries on this machine, and notices when they change.

use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::layout;

const ANSWER_LIMIT: Duration = Duration::from_secs(20);

/// The folders that are searched for programs.
pub struct Machine {
    folders: Vec<PathBuf>,
}

/// Enough of a file's metadata to tell that it was replaced or edited, or has appeared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp(Option<(u64, u64, i64, i64)>);

impl Stamp {
    pub fn of(path: &Path) -> Self {
        Self(
            fs::metadata(path)
                .ok()
                .map(|file| (file.ino(), file.len(), file.mtime(), file.mtime_nsec())),
        )
    }
}

impl Machine {
    /// The absolute folders of `PATH`, then the standard ones.
    pub fn current() -> Self {
        let path = std::env::var_os("PATH").unwrap_or_default();
        Self::searching(std::env::split_paths(&path).chain(std::env::split_paths(layout::PATH)))
    }

    pub fn searching(candidates: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut folders = Vec::new();
        for folder in candidates {
            if folder.is_absolute()
                && folder.to_str().is_some()
                && folder.is_dir()
                && !folders.contains(&folder)
            {
                folders.push(folder);
            }
        }
        Self { folders }
    }

    /// Every program of this name, in the order that a shell would try them.
    pub fn candidates<'a>(&'a self, name: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
        let folders = self.folders.iter().filter(move |_| is_program_name(name));
        folders
            .map(move |folder| folder.join(name))
            .filter(|path| is_executable(path))
    }
}

pub fn is_program_name(name: &str) -> bool {
    !["", ".", ".."].contains(&name)
        && !name.contains(|character: char| character == '/' || character.is_control())
}

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
}

/// The home of the version manager, such as `~/.pyenv`, if this is one of its shims.
fn manager_home(program: &Path) -> Option<&Path> {
    program
        .parent()
        .filter(|folder| folder.ends_with("shims"))?
        .parent()
}

/// The files that decide which version a shim runs.
pub fn version_files(program: &Path) -> Vec<PathBuf> {
    let Some(manager) = manager_home(program) else {
        return Vec::new();
    };
    let home = std::env::home_dir().unwrap_or_default();
    vec![
        manager.join("version"),
        home.join(".tool-versions"),
        home.join(".config/mise/config.toml"),
    ]
}

/// The program behind a shim of pyenv, rbenv, asdf, mise and their like; any other program is itself.
pub fn behind_shim(program: &Path) -> Option<PathBuf> {
    let Some(home) = manager_home(program) else {
        return Some(program.into());
    };
    let name = home.file_name()?.to_str()?.trim_start_matches('.');
    let manager = Some(home.join("bin").join(name))
        .filter(|path| is_executable(path))
        .unwrap_or(name.into());
    ask(&manager, &["which", program.file_name()?.to_str()?])?
        .first()
        .map(PathBuf::from)
}

/// The lines that one of the machine's own programs prints. It runs in `/`, so no project's files steer it.
pub fn ask(program: &Path, arguments: &[&str]) -> Option<Vec<String>> {
    let mut output = tempfile::tempfile().ok()?;
    let mut command = Command::new(program);
    for variable in [
        "PERL5LIB",
        "PERLLIB",
        "PERL5OPT",
        "NODE_OPTIONS",
        "GIT_EXEC_PATH",
    ] {
        command.env_remove(variable);
    }
    command
        .args(arguments)
        .current_dir("/")
        .stdin(Stdio::null())
        .stderr(Stdio::null());
    let (mut child, started) = (
        command.stdout(output.try_clone().ok()?).spawn().ok()?,
        Instant::now(),
    );
    while matches!(child.try_wait(), Ok(None)) {
        if started.elapsed() > ANSWER_LIMIT {
            let _ = child.kill();
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    let mut text = String::new();
    std::io::Seek::rewind(&mut output)
        .and_then(|()| output.take(1 << 20).read_to_string(&mut text))
        .ok()?;
    child
        .wait()
        .ok()?
        .success()
        .then(|| text.lines().map(str::to_owned).collect())
}

/// The folders that the machine's loader searches.
pub fn library_folders() -> Vec<PathBuf> {
    let included = fs::read_dir("/etc/ld.so.conf.d")
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut files: Vec<_> = included.chain(["/etc/ld.so.conf".into()]).collect();
    files.sort();
    let configured: String = files
        .iter()
        .filter_map(|file| fs::read_to_string(file).ok())
        .map(|text| text + "\n")
        .collect();
    let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let listed = configured
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with('/'));
    listed
        .chain([&multiarch, "/lib64", "/usr/lib64", "/lib", "/usr/lib"])
        .map(PathBuf::from)
        .collect()
}

/// The program that a script's first line asks for: a path, or the name that it gives to `env`.
pub fn interpreter(script: &Path) -> Option<String> {
    let mut start = Vec::new();
    fs::File::open(script)
        .ok()?
        .take(256)
        .read_to_end(&mut start)
        .ok()?;
    let start = String::from_utf8_lossy(&start);
    let mut names = start.strip_prefix("#!")?.lines().next()?.split_whitespace();
    names
        .find(|word| !word.ends_with("/env") && !word.starts_with('-') && !word.contains('='))
        .map(str::to_owned)
}
