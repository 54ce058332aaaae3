//! Which paths are UI: the defaults, or the project's `.cyclaudes/ui-globs.txt` in their place.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::error::{Error, Result};
use crate::files;

const DEFAULTS: &str = "ui/**\n**/*.tsx\n**/*.jsx\n**/*.xaml\n**/*.css\nfrontend/**";

/// The globs, and an error for each line that is not one. The other lines still apply.
pub fn load(project: &Path) -> Result<(GlobSet, Vec<Error>)> {
    let path = project.join(".cyclaudes").join("ui-globs.txt");
    let text = files::read_text(&path)?;
    let mut set = GlobSetBuilder::new();
    let mut faults = Vec::new();
    for (index, line) in text
        .as_deref()
        .unwrap_or(DEFAULTS)
        .replace("\r\n", "\n")
        .split(['\n', '\r'])
        .enumerate()
    {
        let Some(glob) = glob_on(line) else { continue };
        match GlobBuilder::new(&glob).literal_separator(true).build() {
            Ok(glob) => drop(set.add(glob)),
            Err(error) => faults.push(Error::at_line(
                &path,
                index + 1,
                format!("{}; fix or remove it", error.kind()),
            )),
        }
    }
    Ok((
        set.build().map_err(|error| Error::in_file(&path, error))?,
        faults,
    ))
}

/// As in .gitignore, a name with no slash matches at any depth and a final slash means the whole folder.
fn glob_on(line: &str) -> Option<String> {
    let comment = line
        .match_indices('#')
        .find(|(at, _)| *at == 0 || line[..*at].ends_with(char::is_whitespace));
    let glob = line[..comment.map_or(line.len(), |(at, _)| at)]
        .trim()
        .replace('\\', "/");
    if glob.is_empty() {
        return None;
    }
    let depth = if glob.contains('/') { "" } else { "**/" };
    let contents = if glob.ends_with('/') { "**" } else { "" };
    Some(format!(
        "{depth}{}{contents}",
        glob.trim_start_matches("./").trim_start_matches('/')
    ))
}
