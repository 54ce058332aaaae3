//! Which paths are worth a place in the journal, and how they are spelt there.

use std::path::{Component, Path, PathBuf};

use tenterhook_core::format::layout::{CLIENT_DIR, GUEST, SCRATCH};
use tenterhook_core::util::path::folder_of;

use crate::private;

/// Nothing in these tells of a hook, whatever it does there.
const NEVER_TELLING: [&str; 6] = [
    "/proc",
    "/sys",
    "/dev",
    "/var/run/nscd",
    "/sandbox/.pycache",
    private::FOLDER,
];
/// As it starts, a runtime looks in these for much that it can do without.
const SYSTEM_FOLDERS: [&str; 7] = [
    "/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", CLIENT_DIR,
];

/// Git and Python look for these wherever they run.
const ROUTINE_ENDINGS: [&str; 4] = [
    "/HEAD",
    "/.config/git/config",
    "/.config/git/ignore",
    "/site-packages",
];

/// With no `.` or `..`, and with `/tmp` as the folder that it links to.
pub fn tidy(path: &Path) -> String {
    let mut tidied = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            tidied.pop();
        } else {
            tidied.push(component);
        }
    }
    let prefix = if tidied.starts_with("/tmp") {
        SCRATCH
    } else {
        ""
    };
    format!("{prefix}{}", tidied.display())
}

fn is_in(folder: &str, path: &str) -> bool {
    let rest = path.strip_prefix(folder);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether it is the kernel's or the harness's.
pub fn is_never_telling(path: &str) -> bool {
    is_in(folder_of(GUEST), path) || NEVER_TELLING.iter().any(|folder| is_in(folder, path))
}

/// All else is the toolbox's.
pub fn is_worth_reading(path: &str) -> bool {
    is_in(SCRATCH, path) && !is_never_telling(path)
}

/// Nor does it tell anything that a search through a folder's ancestors reached the top.
pub fn is_worth_missing(path: &str) -> bool {
    !is_never_telling(path)
        && !ROUTINE_ENDINGS.iter().any(|ending| path.ends_with(ending))
        && !["", SCRATCH].contains(&folder_of(path))
        && !SYSTEM_FOLDERS.iter().any(|folder| is_in(folder, path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_has_one_spelling() {
        assert_eq!(tidy(Path::new("/a/./b//../my é/")), "/a/my é");
        assert_eq!(tidy(Path::new("/../tmp/x")), "/sandbox/tmp/x");
        assert_eq!(tidy(Path::new("/tmpfile")), "/tmpfile");
    }

    #[test]
    fn only_what_a_hook_itself_may_want_is_worth_missing() {
        for path in ["/sandbox/project/rules.txt", "/Users/me/x", "/usrs/x"] {
            assert!(is_worth_missing(path), "{path}");
        }
        for path in [
            "/etc/gitconfig",
            "/package.json",
            "/sandbox/.git",
            "/proc/9/x",
        ] {
            assert!(!is_worth_missing(path), "{path}");
        }
    }
}
