//! A file that a report goes to, as an option such as `--junit` names it.
//!
//! The path is checked before any work starts. Only an earlier report of the same kind is ever
//! replaced, and a receipt is never touched.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{self, Path, PathBuf};

use tempfile::NamedTempFile;
use tenterhook_core::format::receipt::{INPUTS, JOURNAL, SUMS};
use tenterhook_core::util::text::without_bom;

use crate::error::{Error, Result};
use crate::report::{html, junit, markdown, sarif};

/// The files by which a receipt's folder is known.
const RECEIPT_FILES: [&str; 3] = [JOURNAL, INPUTS, SUMS];
/// How much of a file is read to tell whether it is an earlier report.
const OPENING_BYTES: u64 = 256;

#[derive(Clone, Copy)]
pub enum ReportKind {
    Junit,
    Sarif,
    Html,
    Markdown,
}

impl ReportKind {
    fn option(self) -> &'static str {
        match self {
            Self::Junit => "--junit",
            Self::Sarif => "--sarif",
            Self::Html => "--html",
            Self::Markdown => "--markdown",
        }
    }

    /// The text with which every report of this kind starts.
    fn opening(self) -> &'static str {
        match self {
            Self::Junit => junit::SIGN,
            Self::Sarif => sarif::SIGN,
            Self::Html => html::SIGN,
            Self::Markdown => markdown::SIGN,
        }
    }

    /// Refuses a file within the folder that a command's receipts go to.
    pub fn require_outside(self, path: &Path, out: &Path) -> Result<()> {
        if !resolved(path).starts_with(resolved(out)) {
            return Ok(());
        }
        Err(Error::input(
            format!(
                "{} is inside the output folder, which holds only receipts",
                path.display()
            ),
            format!("give {} a path beside that folder", self.option()),
        ))
    }
}

pub struct ReportFile {
    kind: ReportKind,
    /// With every link resolved.
    path: PathBuf,
}

impl ReportFile {
    /// Makes sure that the report can be written, if the user asked for one. It leaves no file.
    pub fn claim(kind: ReportKind, path: Option<&Path>) -> Result<Option<Self>> {
        let Some(path) = path else { return Ok(None) };
        let file = Self {
            kind,
            path: resolved(path),
        };
        file.vet()?;
        if let Err(error) = file.new_draft() {
            let option = kind.option();
            return Err(Error::input(
                format!("cannot write {}: {error}", path.display()),
                format!("give {option} a file in a folder that exists and that you can write to"),
            ));
        }
        Ok(Some(file))
    }

    /// The earlier report stays until this one is whole.
    pub fn write(&self, text: &str) -> Result<()> {
        // Runs take a while, so what is at the path may have changed since it was claimed.
        self.vet()?;
        self.replace_with(text)
            .map_err(|error| Error::unwritable(&self.path, &error))
    }

    fn replace_with(&self, text: &str) -> io::Result<()> {
        let mut draft = self.new_draft()?;
        draft.write_all(text.as_bytes())?;
        draft.persist(&self.path)?;
        Ok(())
    }

    fn new_draft(&self) -> io::Result<NamedTempFile> {
        let folder = self.path.parent().unwrap_or(&self.path);
        // Asked first, since the temporary file's error would name a path that the user never gave.
        fs::read_dir(folder)?;
        let builder = &mut tempfile::Builder::new();
        // A temporary file is private by default. A report gets the permissions of any new file.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        builder
            .tempfile_in(folder)
            .map_err(|error| error.kind().into())
    }

    fn vet(&self) -> Result<()> {
        if self.path.ancestors().skip(1).any(is_receipt) {
            return Err(self.refusal("is inside a receipt, which one more file would spoil"));
        }
        if RECEIPT_FILES.iter().any(|name| self.path.ends_with(name)) {
            return Err(self.refusal("has the name of a receipt's file"));
        }
        let Ok(existing) = self.path.symlink_metadata() else {
            return Ok(());
        };
        if !existing.is_file() {
            return Err(self.refusal("is not a plain file"));
        }
        let opening = self
            .read_opening()
            .map_err(|error| self.refusal(&format!("cannot be replaced: {error}")))?;
        if !opening.is_empty() && !without_bom(&opening).starts_with(self.kind.opening()) {
            let option = self.kind.option();
            let problem = format!("is there already, and is not an earlier {option} report");
            return Err(self.refusal(&problem));
        }
        Ok(())
    }

    /// The file is opened for writing too, so that a read-only one is refused.
    fn read_opening(&self) -> io::Result<String> {
        let file = File::options().read(true).write(true).open(&self.path)?;
        let mut bytes = Vec::new();
        file.take(OPENING_BYTES).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).replace('\r', ""))
    }

    fn refusal(&self, problem: &str) -> Error {
        Error::input(
            format!("{} {problem}", self.path.display()),
            format!("give {} another path", self.kind.option()),
        )
    }
}

/// One of a receipt's names may be another program's. Even a receipt that has just begun has two.
fn is_receipt(folder: &Path) -> bool {
    let names = RECEIPT_FILES.iter();
    names.filter(|name| folder.join(name).exists()).count() > 1
}

pub fn require_distinct<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let mut seen = BTreeSet::new();
    for path in paths {
        if let Some(twice) = seen.replace(resolved(path)) {
            let cause = format!("{} is named for two reports", twice.display());
            return Err(Error::input(cause, "give each its own file"));
        }
    }
    Ok(())
}

/// The real place of a path whose last parts may not exist yet.
pub fn resolved(path: &Path) -> PathBuf {
    let absolute = path::absolute(path).unwrap_or_else(|_| path.into());
    for ancestor in absolute.ancestors() {
        if let Ok(mut real) = fs::canonicalize(ancestor)
            && let Ok(rest) = absolute.strip_prefix(ancestor)
        {
            real.extend(rest);
            return real;
        }
    }
    absolute
}
