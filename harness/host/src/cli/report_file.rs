//! A file that a report goes to. It is checked before any work, and replaces only an earlier report of its kind.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::receipt::{INPUTS, JOURNAL, SUMS};
use crate::report::{html, junit, markdown};
use crate::text::without_bom;

#[derive(Clone, Copy)]
pub struct Kind {
    option: &'static str,
    sign: &'static str,
}

pub const JUNIT: Kind = Kind {
    option: "--junit",
    sign: junit::SIGN,
};
pub const HTML: Kind = Kind {
    option: "--html",
    sign: html::SIGN,
};
pub const MARKDOWN: Kind = Kind {
    option: "--markdown",
    sign: markdown::SIGN,
};

pub struct ReportFile {
    kind: Kind,
    /// With every link resolved.
    pub path: PathBuf,
}

/// The real place of a path whose last parts may not exist yet.
pub fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let below = |above: &Path| {
        Some(
            fs::canonicalize(above)
                .ok()?
                .join(path.strip_prefix(above).ok()?),
        )
    };
    path.ancestors()
        .find_map(below)
        .unwrap_or_else(|| path.clone())
        .components()
        .collect()
}

impl ReportFile {
    pub fn claim(kind: Kind, path: Option<&Path>) -> Result<Option<Self>> {
        let Some(path) = path else { return Ok(None) };
        let file = Self {
            kind,
            path: resolved(path),
        };
        file.vet()?;
        let remedy = format!(
            "give {} a file in a folder that exists and that you can write to",
            kind.option
        );
        let refuse =
            |error| Error::input(format!("cannot write {}: {error}", path.display()), remedy);
        file.draft().map_err(refuse)?;
        Ok(Some(file))
    }

    fn vet(&self) -> Result<()> {
        let refuse = |problem: &str| {
            let remedy = format!("give {} another path", self.kind.option);
            Err(Error::input(
                format!("{} {problem}", self.path.display()),
                remedy,
            ))
        };
        // One of these names may be another program's. Even a receipt that has just begun has two.
        let is_receipt = |folder: &Path| {
            [JOURNAL, INPUTS, SUMS]
                .iter()
                .filter(|name| folder.join(name).exists())
                .count()
                > 1
        };
        if self.path.ancestors().skip(1).any(is_receipt) {
            return refuse("is inside a receipt, which one more file would spoil");
        }
        if self
            .path
            .file_name()
            .is_some_and(|name| [JOURNAL, INPUTS, SUMS].iter().any(|taken| name == *taken))
        {
            return refuse("has the name of a receipt's file");
        }
        let Ok(metadata) = self.path.symlink_metadata() else {
            return Ok(());
        };
        if !metadata.is_file() {
            return refuse("is not a plain file");
        }
        let mut start = Vec::new();
        let read = File::options().read(true).write(true).open(&self.path);
        if let Err(error) = read.and_then(|file| file.take(256).read_to_end(&mut start)) {
            return refuse(&format!("cannot be replaced: {error}"));
        }
        let start = String::from_utf8_lossy(&start).replace('\r', "");
        if !start.is_empty() && !without_bom(&start).starts_with(self.kind.sign) {
            return refuse(&format!(
                "is there already, and is not an earlier {} report",
                self.kind.option
            ));
        }
        Ok(())
    }

    fn draft(&self) -> io::Result<tempfile::NamedTempFile> {
        let folder = self.path.parent().unwrap_or(&self.path);
        // Asked first, because the temporary file's error would name a path that the user never gave.
        fs::read_dir(folder)?;
        let builder = &mut tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        builder
            .tempfile_in(folder)
            .map_err(|error| error.kind().into())
    }

    /// The earlier report stays until this one is whole. The path is vetted again, since runs take a while.
    pub fn write(&self, text: &str) -> Result<()> {
        self.vet()?;
        let write = || {
            let mut draft = self.draft()?;
            draft.write_all(text.as_bytes())?;
            draft.persist(&self.path)?;
            Ok(())
        };
        write().map_err(|error| Error::unwritable(&self.path, &error))
    }
}
