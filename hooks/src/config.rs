//! Finding and parsing the TOML files in `.tenterhook/`, with a line number on every error.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::Spanned;

use crate::error::{Error, Result};
use crate::files;

pub const FOLDER: &str = ".tenterhook";

pub struct ConfigFile {
    path: PathBuf,
    text: String,
}

impl ConfigFile {
    /// The nearest `.tenterhook/NAME`, so that a session started in a subfolder still gets the project's settings.
    pub fn find(project: &Path, name: &str) -> Result<Option<Self>> {
        within_repository(project).find_map(|folder| Self::open(folder.join(FOLDER).join(name)).transpose()).transpose()
    }

    pub fn open(path: PathBuf) -> Result<Option<Self>> {
        Ok(files::read_text(&path)?.map(|text| Self { path, text }))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let hint =
                if error.message().contains("escape") { "; put text with backslashes in 'single quotes'" } else { "" };
            self.error_at_offset(offset, format!("{}{hint}", error.message()))
        })
    }

    pub fn error_at<T>(&self, value: &Spanned<T>, message: impl Display) -> Error {
        self.error_at_offset(value.span().start, message)
    }

    fn error_at_offset(&self, offset: usize, message: impl Display) -> Error {
        Error::at_line(&self.path, files::line_at(self.text.as_bytes(), offset), message)
    }
}

/// A folder and its parents up to the root of its git repository; outside a repository, the folder alone.
pub fn within_repository(folder: &Path) -> impl Iterator<Item = &Path> {
    let depth = folder.ancestors().position(|ancestor| ancestor.join(".git").exists()).unwrap_or(0);
    folder.ancestors().take(depth + 1)
}
