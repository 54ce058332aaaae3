//! Turns the path in a tool call into a project-relative one with `/`.
//!
//! Paths are handled as text, because `std::path` knows only the running platform's separators and
//! a tool call may use either kind.

use std::path::Path;

/// `file`, which may be relative to `cwd`, as a path in `project`. `None` if it lies outside.
pub fn project_relative(project: &Path, cwd: &Path, file: &str) -> Option<String> {
    let file = if is_absolute(file) {
        file.to_owned()
    } else {
        format!("{}/{file}", cwd.to_str()?)
    };
    if let Some(relative) = strip_project(project.to_str()?, &file) {
        return Some(relative);
    }
    // The two may reach one folder through a link, as /tmp and /private/tmp do on macOS.
    let real_project = project.canonicalize().ok()?;
    let real_file = Path::new(&file).canonicalize().ok()?;
    strip_project(real_project.to_str()?, real_file.to_str()?)
}

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || starts_with_drive(path)
}

fn starts_with_drive(path: &str) -> bool {
    match path.as_bytes() {
        [letter, b':'] | [letter, b':', b'/' | b'\\', ..] => letter.is_ascii_alphabetic(),
        _ => false,
    }
}

fn strip_project(project: &str, file: &str) -> Option<String> {
    let project_parts = components(project);
    let file_parts = components(file);
    if file_parts.len() <= project_parts.len() {
        return None;
    }
    // Windows ignores case.
    let ignore_case = project_parts
        .first()
        .is_some_and(|part| starts_with_drive(part));
    for (project_part, file_part) in project_parts.iter().zip(&file_parts) {
        let is_same = if ignore_case {
            project_part.to_lowercase() == file_part.to_lowercase()
        } else {
            project_part == file_part
        };
        if !is_same {
            return None;
        }
    }
    Some(file_parts[project_parts.len()..].join("/"))
}

/// The names in a path, with `.` and `..` resolved and without Windows's `\\?\` prefix.
fn components(path: &str) -> Vec<&str> {
    let path = path.strip_prefix(r"\\?\").unwrap_or(path);
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn relative(project: &str, file: &str) -> Option<String> {
        project_relative(Path::new(project), Path::new(project), file)
    }

    #[test]
    fn paths_of_either_platform_become_project_relative() {
        for (project, file) in [
            (r"C:\My Work\app", r"c:\my work\app\ui\Menu.xaml"),
            ("C:/app/", r"\\?\C:\app\ui\Menu.xaml"),
            (r"\\nas\share\app", r"\\nas\share\app\ui\Menu.xaml"),
            ("/app", r"src\..\ui\.\Menu.xaml"),
        ] {
            assert_eq!(
                relative(project, file).as_deref(),
                Some("ui/Menu.xaml"),
                "{file}"
            );
        }
    }

    #[test]
    fn a_path_that_is_not_inside_the_project_has_no_relative_form() {
        assert_eq!(relative(r"C:\app", r"D:\app\ui\a.css"), None);
        assert_eq!(relative("/app", "/application/ui/a.css"), None);
        assert_eq!(relative("/app", "ui/../../other/a.css"), None);
        assert_eq!(relative("/app", "/app"), None);
    }
}
