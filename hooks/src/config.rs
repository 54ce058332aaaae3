//! Finds and parses TOML settings, such as those in a project's `.tenterhook/` folder.
//!
//! A [`ConfigFile`] keeps its text, so that a caller who refuses a parsed value can still report
//! the line on which it was written.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::Spanned;

use crate::error::{Error, Result};
use crate::files;

pub struct ConfigFile {
    path: PathBuf,
    text: String,
}

impl ConfigFile {
    /// Opens the nearest `.tenterhook/NAME` at or above `project`.
    ///
    /// A session that starts in a subfolder thus still gets the repository's settings.
    pub fn find(project: &Path, name: &str) -> Result<Option<Self>> {
        for folder in folders_up_to_repository_root(project) {
            if let Some(file) = Self::open(path_in(folder, name))? {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    /// Returns `None` if there is no such file.
    pub fn open(path: PathBuf) -> Result<Option<Self>> {
        let text = files::read_text(&path)?;
        Ok(text.map(|text| Self { path, text }))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| self.parse_error(&error))
    }

    /// An error that names this file and the line of `value`.
    pub fn error_at<T>(&self, value: &Spanned<T>, message: impl Display) -> Error {
        self.error_at_offset(value.span().start, message)
    }

    fn parse_error(&self, error: &toml::de::Error) -> Error {
        let mut message = error.message().to_owned();
        // The usual cause is a regular expression in double quotes.
        if message.contains("escape") {
            message += "; put text with backslashes in 'single quotes'";
        }
        let offset = error.span().unwrap_or_default().start;
        self.error_at_offset(offset, message)
    }

    fn error_at_offset(&self, offset: usize, message: impl Display) -> Error {
        Error::at_line(
            &self.path,
            files::line_number_at(&self.text, offset),
            message,
        )
    }
}

/// Where `folder` keeps the settings file `name`.
pub fn path_in(folder: &Path, name: &str) -> PathBuf {
    folder.join(".tenterhook").join(name)
}

/// `start` and its parents, up to the root of its git repository. Outside one, `start` alone.
pub fn folders_up_to_repository_root(start: &Path) -> impl Iterator<Item = &Path> {
    let levels_to_root = start
        .ancestors()
        .position(|folder| folder.join(".git").exists())
        .unwrap_or(0);
    start.ancestors().take(levels_to_root + 1)
}
