//! Turns the path in a tool call into a project-relative one with `/`, whichever platform wrote it.

use std::path::Path;

/// `None` for a file outside the project.
pub fn within(project: &Path, cwd: &Path, file: &str) -> Option<String> {
    let file = if is_absolute(file) {
        file.to_owned()
    } else {
        format!("{}/{file}", cwd.to_str()?)
    };
    relative(project.to_str()?, &file).or_else(|| {
        // The two may reach one folder through a link, as /tmp and /private/tmp do on macOS.
        let (project, file) = (
            project.canonicalize().ok()?,
            Path::new(&file).canonicalize().ok()?,
        );
        relative(project.to_str()?, file.to_str()?)
    })
}

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || has_drive(path)
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':'] | [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

fn relative(project: &str, file: &str) -> Option<String> {
    let (project, file) = (components(project), components(file));
    let (head, tail) = file.split_at_checked(project.len())?;
    let windows = project.first().is_some_and(|first| has_drive(first));
    let same = project
        .iter()
        .zip(head)
        .all(|(a, b)| a == b || (windows && a.to_lowercase() == b.to_lowercase()));
    (same && !tail.is_empty()).then(|| tail.join("/"))
}

fn components(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path
        .strip_prefix(r"\\?\")
        .unwrap_or(path)
        .split(['/', '\\'])
    {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_of_either_platform_become_project_relative() {
        for (project, file, expected) in [
            (
                r"C:\My Work\app",
                r"c:\my work\app\ui\Menu.xaml",
                Some("ui/Menu.xaml"),
            ),
            ("C:/app/", r"\\?\C:\app\ui\a.css", Some("ui/a.css")),
            (
                r"\\nas\share\app",
                r"\\nas\share\app\ui\a.css",
                Some("ui/a.css"),
            ),
            (r"C:\app", r"D:\app\ui\a.css", None),
            ("/app", r"src\..\ui\.\a.css", Some("ui/a.css")),
            ("/app", "/application/ui/a.css", None),
            ("/app", "ui/../../other/a.css", None),
            ("/app", "/app", None),
        ] {
            assert_eq!(
                within(Path::new(project), Path::new(project), file).as_deref(),
                expected,
                "{file}"
            );
        }
    }
}
