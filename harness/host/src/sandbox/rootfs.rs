//! The root that both sandboxes show: the client, the toolbox as `/usr`, the guest, and the frame around them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::record::{FileDigest, Image, USER};
use super::toolbox::{self, Toolbox};
use crate::error::{Error, Result};
use crate::{digest, layout};

pub const HOSTNAME: &str = "tenterhook";
/// What `/bin/sh` links to. The indirection lets one toolbox serve runs that record hooks and runs that do not.
pub const SH_SWITCH: &str = "/opt/tenterhook/sh";

/// A small part of the root, by absolute path.
pub type Frame = BTreeMap<String, Piece>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Piece {
    Folder,
    Text(String),
    Link(String),
}

/// The client's executable: where it is on the machine, where it goes, and what it must be.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Client {
    pub source: PathBuf,
    pub path: String,
    pub digest: FileDigest,
}

/// Everything that goes into one sandbox.
pub struct Rootfs<'a> {
    /// Absent in a rehearsal.
    pub client: Option<Client>,
    pub guest: &'a Path,
    pub toolbox: Toolbox,
    pub frame: Frame,
}

impl Rootfs<'_> {
    /// Digests of the three layers' content.
    pub fn layers(&self, guest: &FileDigest) -> [String; 3] {
        let client = self
            .client
            .as_ref()
            .map(|client| (&client.path, &client.digest));
        [
            fingerprint(&client),
            self.toolbox.digest().into(),
            fingerprint(&(guest, &self.frame)),
        ]
    }

    pub fn image(&self, guest: &FileDigest) -> Image {
        let layers = self.layers(guest);
        Image {
            id: format!("sha256:{}", fingerprint(&layers)),
            toolbox: self.toolbox.digest().into(),
            tools: self.toolbox.tools().into(),
            base: None,
            layers: layers.into(),
        }
    }
}

/// The digest of a value made of strings, numbers and ordered collections.
pub fn fingerprint(value: &impl Serialize) -> String {
    digest::sha256(
        serde_json::to_vec(value).expect("strings, numbers and their collections are valid JSON"),
    )
}

/// The links, mount points and `/etc`, with the caller's `files` added.
pub fn frame(record_hooks: bool, files: &[(String, String)]) -> Result<Frame> {
    let shell = if record_hooks {
        layout::LOGIN_SHELL
    } else {
        "/bin/sh"
    };
    let passwd = format!(
        "root:x:0:0::/:/bin/false\nuser:x:{USER}:{USER}::{}/home:{shell}\nnobody:x:65534:65534::/:/bin/false\n",
        layout::SCRATCH
    );
    let link = |target: &str| Piece::Link(target.into());
    let mut frame = Frame::from(
        [
            ("/bin", link("usr/bin")),
            ("/lib", link("usr/lib")),
            ("/lib64", link("usr/lib64")),
            ("/tmp", link(&format!("{}/tmp", layout::SCRATCH))),
            ("/dev", Piece::Folder),
            ("/proc", Piece::Folder),
            (layout::SCRATCH, Piece::Folder),
            (layout::EMITTER, link(layout::GUEST)),
            (layout::REAL_SH, link(toolbox::SH)),
            (
                SH_SWITCH,
                link(if record_hooks {
                    layout::GUEST
                } else {
                    layout::REAL_SH
                }),
            ),
            ("/etc/passwd", Piece::Text(passwd)),
            (
                "/etc/group",
                Piece::Text(format!("root:x:0:\nuser:x:{USER}:\nnogroup:x:65534:\n")),
            ),
            (
                "/etc/hosts",
                Piece::Text("127.0.0.1 localhost\n::1 localhost\n".into()),
            ),
            (
                "/etc/nsswitch.conf",
                Piece::Text("passwd: files\ngroup: files\nhosts: files\n".into()),
            ),
        ]
        .map(|(path, piece)| (path.to_owned(), piece)),
    );
    if record_hooks {
        frame.insert(layout::LOGIN_SHELL.into(), link(layout::GUEST));
    }
    for (path, text) in files {
        let plain = path
            .strip_prefix("/etc/")
            .is_some_and(|rest| !rest.split('/').any(|part| [".", "..", ""].contains(&part)));
        if !plain
            || frame
                .insert(path.clone(), Piece::Text(text.clone()))
                .is_some()
        {
            return Err(Error::internal(format!(
                "{path:?} is not a new file under /etc"
            )));
        }
    }
    Ok(frame)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shells_are_the_guest_only_where_hooks_are_recorded() {
        let (recorded, plain) = (frame(true, &[]).unwrap(), frame(false, &[]).unwrap());
        assert_eq!(recorded[SH_SWITCH], Piece::Link(layout::GUEST.into()));
        assert!(
            matches!(&recorded["/etc/passwd"], Piece::Text(text) if text.contains(layout::LOGIN_SHELL))
        );
        assert_eq!(plain[SH_SWITCH], Piece::Link(layout::REAL_SH.into()));
        assert!(!plain.contains_key(layout::LOGIN_SHELL));
    }

    #[test]
    fn an_extra_file_cannot_leave_etc_or_replace_another() {
        assert!(
            frame(
                false,
                &[("/etc/codex/requirements.toml".into(), String::new())]
            )
            .is_ok()
        );
        for path in ["/etc/../opt/x", "/usr/x", "etc/x", "/etc/", "/etc/passwd"] {
            assert!(
                frame(false, &[(path.into(), String::new())]).is_err(),
                "{path}"
            );
        }
    }
}
