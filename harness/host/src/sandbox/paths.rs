//! Paths inside a sandbox, which are absolute and always text.
//!
//! The ones that the guest and the gate also know are in `layout`.

use tenterhook_core::util::path::folder_of;

/// The machine's `sh` in the toolbox. It keeps its name, because some shells behave by it.
pub const TOOLBOX_SH: &str = "/usr/libexec/tenterhook/sh";
/// What `/bin/sh` links to: a link to the recorder or to the real shell. It lies outside the
/// toolbox, so one toolbox serves runs that record hooks and runs that do not.
pub const SH_SWITCH: &str = "/opt/tenterhook/sh";

/// The folders that hold a path, from the nearest up to but not including the root.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder_of(path)), |folder| Some(folder_of(folder)))
        .take_while(|folder| !folder.is_empty())
}

/// A path without its leading `/`, for a tar or for joining to a folder of the machine.
pub fn relative(path: &str) -> &str {
    path.trim_start_matches('/')
}

/// Where a path of the machine lands in a sandbox, whose `/bin` and `/lib` are links into `/usr`.
/// `None` if that is not under `/usr`.
pub fn under_usr(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.strip_prefix('/')?.split('/') {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop();
            }
            name => parts.push(name),
        }
    }
    match *parts.first()? {
        "usr" => Some(format!("/{}", parts.join("/"))),
        "bin" | "lib" | "lib64" => Some(format!("/usr/{}", parts.join("/"))),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_that_land_under_usr_are_kept() {
        assert_eq!(under_usr("/lib64/ld.so").unwrap(), "/usr/lib64/ld.so");
        assert_eq!(under_usr("/usr/bin/../lib/./x").unwrap(), "/usr/lib/x");
        for path in ["/usr/../etc", "/home/x", "lib", "/"] {
            assert_eq!(under_usr(path), None, "{path}");
        }
    }
}
