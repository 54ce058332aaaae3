//! Reads the files of a Debian package, an npm archive or a wheel into a layer.
//!
//! Paths, modes and links go only into the manifest. No name from an archive reaches the disk.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use flate2::bufread::GzDecoder;
use lzma_rust2::XzReader;
use tar::EntryType;

use crate::cache;
use crate::sandbox::layers::{Archive, Source};
use crate::sandbox::paths::under_usr;
use crate::sandbox::toolbox::object::{FIXED_TIME, Item, Manifest, Object};
use crate::sandbox::toolbox::plan::program_path;

/// How the paths begin that no hook can use: manuals, translations, and what needs root, a server
/// or a second copy of the time zones. Every run hashes the rest, so it pays to leave these out.
const UNUSED: &[&str] = &[
    "/usr/bin/git-shell",
    "/usr/bin/scalar",
    "/usr/bin/sh",
    "/usr/lib/git-core/git-daemon",
    "/usr/lib/git-core/git-http-",
    "/usr/lib/git-core/git-imap-send",
    "/usr/lib/git-core/git-shell",
    "/usr/lib/git-core/scalar",
    "/usr/lib/node_modules/npm/docs/",
    "/usr/lib/node_modules/npm/man/",
    "/usr/lib/systemd/",
    "/usr/sbin/",
    "/usr/share/bash-completion/",
    "/usr/share/doc/",
    "/usr/share/gitweb/",
    "/usr/share/info/",
    "/usr/share/lintian/",
    "/usr/share/locale/",
    "/usr/share/man/",
    "/usr/share/zoneinfo/posix/",
    "/usr/share/zoneinfo/right/",
];

/// Writes each file of the archive at `path` to `partial`, and moves it from there into `folder`.
pub fn unpack(
    archive: &Archive,
    path: &Path,
    partial: &Path,
    folder: &Path,
) -> io::Result<Manifest> {
    let mut layer = LayerWriter {
        partial,
        folder,
        manifest: Manifest::new(),
    };
    let file = BufReader::new(File::open(path)?);
    match archive.source {
        Source::Debian => layer.add_debian_package(file)?,
        Source::Npm if archive.location.starts_with("npm@") => {
            layer.add_tar(GzDecoder::new(file), place_of_npms_own)?;
        }
        Source::Npm => layer.add_tar(GzDecoder::new(file), place_of_executable)?,
        Source::Pypi => layer.add_wheel(file)?,
    }
    Ok(layer.manifest)
}

/// Gives the place in the toolbox of an archive's member, if it has one.
type Placing = fn(&str) -> Option<String>;

fn place_of_debians(member: &str) -> Option<String> {
    under_usr(member.strip_prefix('.')?)
}

fn place_of_npms_own(member: &str) -> Option<String> {
    let inner = member.strip_prefix("package/")?;
    Some(format!("/usr/lib/node_modules/npm/{inner}"))
}

fn place_of_executable(member: &str) -> Option<String> {
    member.strip_prefix("package/bin/").map(program_path)
}

fn is_unused(path: &str) -> bool {
    UNUSED.iter().any(|unused| {
        let is_prefix = unused.ends_with(['/', '-']);
        path == *unused || (is_prefix && path.starts_with(unused))
    })
}

struct LayerWriter<'a> {
    partial: &'a Path,
    folder: &'a Path,
    manifest: Manifest,
}

impl LayerWriter<'_> {
    fn add_debian_package(&mut self, file: impl Read) -> io::Result<()> {
        let mut package = ar::Archive::new(file);
        while let Some(member) = package.next_entry() {
            let member = member?;
            if member.header().identifier() == b"data.tar.xz" {
                return self.add_tar(XzReader::new(member, false), place_of_debians);
            }
        }
        Err(io::Error::other("a Debian package has no data.tar.xz"))
    }

    fn add_tar(&mut self, tar: impl Read, place_of: Placing) -> io::Result<()> {
        for member in tar::Archive::new(tar).entries()? {
            let member = member?;
            let path = place_of(&String::from_utf8_lossy(&member.path_bytes()));
            let Some(path) = path.filter(|path| !is_unused(path)) else {
                continue;
            };
            let target = member.link_name_bytes().unwrap_or_default();
            let target = String::from_utf8_lossy(&target).into_owned();
            match member.header().entry_type() {
                EntryType::Regular => self.add_file(path, member.header().mode()?, member)?,
                EntryType::Symlink => self.add_link(path, &target),
                EntryType::Link => {
                    let first_name = place_of(&target).unwrap_or_default();
                    if let Some(same) = self.manifest.get(&first_name) {
                        self.manifest.insert(path, same.clone());
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Of a wheel, only the programs are wanted.
    fn add_wheel(&mut self, file: BufReader<File>) -> io::Result<()> {
        let mut wheel = zip::ZipArchive::new(file)?;
        for index in 0..wheel.len() {
            let member = wheel.by_index(index)?;
            let name = String::from_utf8_lossy(member.name_raw()).into_owned();
            if let Some((_, program)) = name.split_once(".data/scripts/")
                && member.is_file()
            {
                self.add_file(program_path(program), 0o755, member)?;
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: String, mode: u32, content: impl Read) -> io::Result<()> {
        let object = Object::write(content, mode, FIXED_TIME, self.partial)?;
        cache::rename(self.partial, &self.folder.join(object.file_name()))?;
        self.manifest.insert(path, Item::File(object));
        Ok(())
    }

    /// `/bin` and `/lib` are part of `/usr` here, so a link from one to the other is not needed.
    fn add_link(&mut self, path: String, target: &str) {
        let target = under_usr(target).unwrap_or_else(|| target.into());
        if target != path {
            self.manifest.entry(path).or_insert(Item::Link(target));
        }
    }
}
