//! Decides which paths are UI, by the project's `.cyclaudes/ui-globs.txt` or else the defaults.

use std::path::Path;

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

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
    /// An error for each line that is not a glob, or can match nothing. The other lines still apply.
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
            match globs_of(&entry.replace('\\', "/"), project) {
                Ok(globs) => {
                    for glob in globs {
                        builder.add(glob);
                    }
                }
                Err(message) => bad_lines.push(Error::at_line(&path, index + 1, message)),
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

/// As in .gitignore, a name with no slash before its end matches at any depth, and a folder stands
/// for everything in it. The error is the cause and the remedy.
fn globs_of(entry: &str, project: &Path) -> Result<Vec<Glob>, String> {
    let name = entry.trim_end_matches('/');
    let relative = name.trim_start_matches("./").trim_start_matches('/');
    if let Some(remedy) = remedy_if_unmatchable(entry, relative, project) {
        return Err(format!("{entry:?} can match nothing; {remedy}"));
    }
    let prefix = if name.contains('/') { "" } else { "**/" };
    let is_folder = entry.ends_with('/');
    let last_name = relative.rsplit('/').next().unwrap_or_default();

    let mut patterns = Vec::new();
    if !is_folder {
        patterns.push(format!("{prefix}{relative}"));
    }
    // `src/*` and `*.vue` are about files.
    if is_folder || !last_name.contains('*') {
        patterns.push(format!("{prefix}{relative}/**"));
    }
    if matches!(relative, "" | ".") {
        patterns = vec!["**".into()];
    }
    let mut globs = Vec::new();
    for pattern in patterns {
        let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
        globs.push(glob.map_err(|error| format!("{}; fix or remove it", error.kind()))?);
    }
    Ok(globs)
}

/// Globs meet only plain paths that are relative to the project.
fn remedy_if_unmatchable(entry: &str, relative: &str, project: &Path) -> Option<&'static str> {
    let is_full_path = project.parent().is_some() && Path::new(entry).starts_with(project);
    let starts_elsewhere = entry.starts_with("~/") || entry.get(1..3) == Some(":/");
    let has_detour = relative.contains('/')
        && relative
            .split('/')
            .any(|name| matches!(name, "" | "." | ".."));
    if entry.starts_with('!') {
        Some("`!` excludes nothing here, so list only what is UI")
    } else if entry.starts_with(['"', '\'']) {
        Some("write it without quotes")
    } else if is_full_path || starts_elsewhere || has_detour || relative == ".." {
        Some("write a plain path from the project's top, such as `src/views/`")
    } else {
        None
    }
}
