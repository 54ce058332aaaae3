//! The small parts of a sandbox's root that tenterhook makes up: links, mount points and `/etc`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tenterhook_core::client::TextFile;
use tenterhook_core::format::container::USER;
use tenterhook_core::format::layout::{EMITTER, GUEST, LOGIN_SHELL, REAL_SH, SCRATCH};

use super::options::Tools;
use super::paths::{SH_SWITCH, TOOLBOX_SH};
use crate::error::{Error, Result};

pub const HOSTNAME: &str = "tenterhook";

/// The pieces, by absolute path.
pub type Skeleton = BTreeMap<String, Piece>;

/// One path of a skeleton. The names of the variants go into an image's digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Piece {
    Folder,
    /// A file with this text.
    Text(String),
    /// A symbolic link with this target.
    Link(String),
}

impl Piece {
    pub fn link(target: &str) -> Self {
        Self::Link(target.into())
    }
}

/// The skeleton for these options. Each of `etc_files` has an absolute path.
pub fn build(tools: &Tools, etc_files: &[TextFile]) -> Result<Skeleton> {
    let mut skeleton = Skeleton::from([
        ("/bin".into(), Piece::link("usr/bin")),
        ("/lib".into(), Piece::link("usr/lib")),
        ("/lib64".into(), Piece::link("usr/lib64")),
        ("/tmp".into(), Piece::Link(format!("{SCRATCH}/tmp"))),
        ("/dev".into(), Piece::Folder),
        ("/proc".into(), Piece::Folder),
        (SCRATCH.into(), Piece::Folder),
        (EMITTER.into(), Piece::link(GUEST)),
        (REAL_SH.into(), Piece::link(TOOLBOX_SH)),
    ]);
    if tools.record_hooks {
        skeleton.insert(SH_SWITCH.into(), Piece::link(GUEST));
        skeleton.insert(LOGIN_SHELL.into(), Piece::link(GUEST));
        add_standard_etc(&mut skeleton, LOGIN_SHELL);
    } else {
        skeleton.insert(SH_SWITCH.into(), Piece::link(REAL_SH));
        add_standard_etc(&mut skeleton, "/bin/sh");
    }
    for TextFile { path, text } in etc_files {
        if !is_inside_etc(path) || skeleton.contains_key(path) {
            return Err(Error::internal(format!(
                "{path:?} is not a new file under /etc"
            )));
        }
        skeleton.insert(path.clone(), Piece::Text(text.clone()));
    }
    Ok(skeleton)
}

/// What the C library needs in order to look up a user, a group and `localhost`.
fn add_standard_etc(skeleton: &mut Skeleton, login_shell: &str) {
    let passwd = format!(
        "root:x:0:0::/:/bin/false\n\
         user:x:{USER}:{USER}::{SCRATCH}/home:{login_shell}\n\
         nobody:x:65534:65534::/:/bin/false\n"
    );
    let group = format!("root:x:0:\nuser:x:{USER}:\nnogroup:x:65534:\n");
    let hosts = "127.0.0.1 localhost\n::1 localhost\n";
    // With no resolv.conf, a query goes to the loopback. The guest reads its name, and since nothing
    // listens there, the lookup fails at once.
    let nsswitch = "passwd: files\ngroup: files\nhosts: files dns\n";
    skeleton.insert("/etc/passwd".into(), Piece::Text(passwd));
    skeleton.insert("/etc/group".into(), Piece::Text(group));
    skeleton.insert("/etc/hosts".into(), Piece::Text(hosts.into()));
    skeleton.insert("/etc/nsswitch.conf".into(), Piece::Text(nsswitch.into()));
}

fn is_inside_etc(path: &str) -> bool {
    let Some(rest) = path.strip_prefix("/etc/") else {
        return false;
    };
    !rest.split('/').any(|part| matches!(part, "" | "." | ".."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_file(path: &str) -> Result<Skeleton> {
        build(&Tools::default(), &[TextFile::new(path, "")])
    }

    #[test]
    fn the_shells_are_the_guest_where_hooks_are_recorded() {
        let tools = Tools {
            record_hooks: true,
            ..Tools::default()
        };
        let skeleton = build(&tools, &[]).unwrap();
        assert_eq!(skeleton[SH_SWITCH], Piece::link(GUEST));
        let passwd = &skeleton["/etc/passwd"];
        assert!(matches!(passwd, Piece::Text(text) if text.contains(LOGIN_SHELL)));
    }

    #[test]
    fn the_shell_is_the_real_one_where_hooks_are_not_recorded() {
        let skeleton = build(&Tools::default(), &[]).unwrap();
        assert_eq!(skeleton[SH_SWITCH], Piece::link(REAL_SH));
        assert!(!skeleton.contains_key(LOGIN_SHELL));
    }

    #[test]
    fn an_extra_file_cannot_leave_etc_or_replace_another() {
        assert!(with_file("/etc/codex/requirements.toml").is_ok());
        for path in ["/etc/../opt/x", "/usr/x", "etc/x", "/etc/", "/etc/passwd"] {
            assert!(with_file(path).is_err(), "{path}");
        }
    }
}
