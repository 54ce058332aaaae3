//! The `tenterhook.toml` that `init` writes: a new file, or one that so far holds only settings.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use tenterhook_core::scenario::{self, holds_only_project};
use tenterhook_core::util::text::without_bom;

use super::first_scenario::FirstScenario;
use crate::error::{Error, Result};
use crate::run::{PROJECT_FILE, Settings};

/// How the line begins by which an editor finds a file's schema. It must stay first.
const DIRECTIVE: &str = "#:";

pub struct Destination {
    pub path: PathBuf,
    /// The text of the file, if it is there with a `[project]` table and nothing else.
    settings: Option<String>,
}

impl Destination {
    /// Refuses a file that holds anything but the table.
    pub fn in_folder(folder: &Path, settings: Settings) -> Result<Self> {
        let path = folder.join(PROJECT_FILE);
        if path.symlink_metadata().is_err() {
            return Ok(Self {
                path,
                settings: None,
            });
        }
        let text = fs::read_to_string(&path).unwrap_or_default();
        if !holds_only_project(without_bom(&text)) {
            return Err(already_there(&path));
        }
        if settings == Settings::Ignored {
            return Err(Error::input(
                format!("the steps would inherit the settings in {}", path.display()),
                "run `init` without --no-config, or move that file away",
            ));
        }
        Ok(Self {
            path,
            settings: Some(text),
        })
    }

    /// The file's text with this scenario in it, with plain line feeds.
    pub fn text_with(&self, mut scenario: FirstScenario) -> Result<String> {
        if self.settings.is_some() {
            scenario.file.project = None;
        }
        let text = scenario::to_toml(&scenario.file, scenario.comments())
            .map_err(|error| Error::internal(error.cause))?;
        Ok(match &self.settings {
            Some(settings) => around(&without_bom(settings).replace("\r\n", "\n"), &text),
            None => text,
        })
    }

    /// The runs take a while, so the file may have appeared or changed since the first look.
    pub fn write(&self, text: &str) -> Result<()> {
        let written = match &self.settings {
            None => {
                File::create_new(&self.path).and_then(|mut file| file.write_all(text.as_bytes()))
            }
            Some(before) => self.replace(before, &saved_like(before, text)),
        };
        match written {
            Ok(()) => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                Err(already_there(&self.path))
            }
            Err(error) => Err(Error::unwritable(&self.path, &error)),
        }
    }

    /// In one step, so that a full disk cannot cost the user's settings.
    fn replace(&self, before: &str, text: &str) -> io::Result<()> {
        let path = fs::canonicalize(&self.path)?;
        if fs::read(&path)? != before.as_bytes() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        let mut draft = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        draft.write_all(text.as_bytes())?;
        fs::set_permissions(&draft, fs::metadata(&path)?.permissions())?;
        draft.persist(&path)?;
        Ok(())
    }
}

/// Top-level keys must come before any table, so the settings go between those and the steps.
fn around(settings: &str, scenario: &str) -> String {
    let (keys, tables) = scenario.split_at(scenario.find("\n[").unwrap_or(scenario.len()));
    let (directive, settings) = match settings.find('\n') {
        Some(end) if settings.starts_with(DIRECTIVE) => settings.split_at(end + 1),
        _ => ("", settings),
    };
    format!("{directive}{keys}\n{}\n{tables}", settings.trim_end())
}

/// `text`, with the byte order mark and the line ends that `original` has.
fn saved_like(original: &str, text: &str) -> String {
    let mark = &original[..original.len() - without_bom(original).len()];
    let line_end = if original.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    format!("{mark}{}", text.replace('\n', line_end))
}

fn already_there(path: &Path) -> Error {
    Error::input(
        format!("{} is there already", path.display()),
        "run it, or move it away and run `init` again",
    )
}

#[cfg(test)]
mod tests {
    use tenterhook_core::scenario::file::{self, Step};

    use super::*;

    fn first_scenario() -> FirstScenario {
        let mut file = file::File {
            plugin: Some(".".into()),
            ..file::File::default()
        };
        file.push(Step::read("a").needing_file("a", "text"));
        let last_comment = String::new();
        FirstScenario { file, last_comment }
    }

    #[test]
    fn steps_are_added_around_settings_however_those_were_saved() {
        for (start, table) in [
            ("", "# Why.\n[project]\nenv = { A = 'b' } # So."),
            ("", "project.env.A = 'b'\n"),
            (
                "\u{feff}#:schema s.json\r\n",
                "[project.env]\r\nA = 'b'\r\n",
            ),
        ] {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join(PROJECT_FILE), format!("{start}{table}")).unwrap();
            let destination = Destination::in_folder(folder.path(), Settings::Read).unwrap();
            let text = destination.text_with(first_scenario()).unwrap();
            destination.write(&text).unwrap();

            let saved = fs::read_to_string(&destination.path).unwrap();
            assert!(saved.starts_with(start) && saved.contains(table), "{saved}");
            let scenario = scenario::parse(without_bom(&saved)).unwrap();
            assert_eq!(scenario.file.env["A"], "b");
            assert_eq!(scenario.file.plugin.as_deref(), Some("."));
            assert_eq!(scenario.steps.len(), 1);
        }
    }

    #[test]
    fn settings_that_were_edited_meanwhile_are_not_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(PROJECT_FILE);
        fs::write(&path, "[project]").unwrap();
        let destination = Destination::in_folder(folder.path(), Settings::Read).unwrap();
        fs::write(&path, "[project] # mine").unwrap();
        assert!(destination.write("other").is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "[project] # mine");
    }
}
