//! Decides which paths are UI, by the project's `.cyclaudes/ui-globs.txt` or else the defaults.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::error::{Error, Result};
use crate::files;

const DEFAULT_GLOBS: &str = "
    ui/**
    **/*.tsx
    **/*.jsx
    **/*.xaml
    **/*.css
    frontend/**
";

pub struct UiGlobs {
    set: GlobSet,
    /// An error for each line that is not a glob. The other lines still apply.
    pub bad_lines: Vec<Error>,
}

impl UiGlobs {
    pub fn load(project: &Path) -> Result<Self> {
        let path = project.join(".cyclaudes").join("ui-globs.txt");
        let file_text = files::read_text(&path)?;
        let text = file_text.as_deref().unwrap_or(DEFAULT_GLOBS);

        let mut builder = GlobSetBuilder::new();
        let mut bad_lines = Vec::new();
        for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
            let entry = strip_comment(line).trim();
            if entry.is_empty() {
                continue;
            }
            match GlobBuilder::new(&to_glob(entry))
                .literal_separator(true)
                .build()
            {
                Ok(glob) => {
                    builder.add(glob);
                }
                Err(error) => {
                    let message = format!("{}; fix or remove it", error.kind());
                    bad_lines.push(Error::at_line(&path, index + 1, message));
                }
            }
        }
        let set = builder
            .build()
            .map_err(|error| Error::in_file(&path, error))?;
        Ok(Self { set, bad_lines })
    }

    /// Whether a project-relative path is a UI file.
    pub fn matches(&self, path: &str) -> bool {
        self.set.is_match(path)
    }
}

/// A `#` begins a comment only at the start of a word, so `C#/**` is a glob.
fn strip_comment(line: &str) -> &str {
    for (index, _) in line.match_indices('#') {
        let before = &line[..index];
        if before.is_empty() || before.ends_with(char::is_whitespace) {
            return before;
        }
    }
    line
}

/// As in .gitignore, a name with no slash matches at any depth, and a final slash means everything
/// in the folder.
fn to_glob(entry: &str) -> String {
    let entry = entry.replace('\\', "/");
    let prefix = if entry.contains('/') { "" } else { "**/" };
    let suffix = if entry.ends_with('/') { "**" } else { "" };
    let relative = entry.trim_start_matches("./").trim_start_matches('/');
    format!("{prefix}{relative}{suffix}")
}
