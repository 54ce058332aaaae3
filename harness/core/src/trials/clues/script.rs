//! One script, or one hook's command, made ready for patterns.

use std::iter;

use regex::bytes::{Captures, Regex, RegexBuilder};

use super::shell;
use crate::format::clue::ClueKind;
use crate::hook::Declaration;
use crate::util::text::{contains_any, line_at, without_bom};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Shell,
    Python,
    JavaScript,
}

/// Both of its texts have each byte at the offset that it has in the file.
pub struct Script {
    pub path: String,
    pub language: Language,
    /// Its `#!` line, or nothing.
    pub interpreter: String,
    /// With its comments blanked.
    pub text: String,
    /// In a shell script, with single-quoted strings and here-documents blanked too.
    pub code: String,
    /// For a command, the line of its declaration.
    line: Option<usize>,
}

/// A clue, within one script.
#[derive(Debug)]
pub struct Hit {
    pub offset: usize,
    pub name: String,
    pub kind: ClueKind,
}

impl Script {
    /// `None` for a file in no language that is read here.
    pub fn of_file(path: &str, text: &str) -> Option<Self> {
        let text = without_bom(text);
        let first_line = text.lines().next().filter(|line| line.starts_with("#!"));
        let interpreter = first_line.unwrap_or_default().trim();
        let language = language_of(path, interpreter)?;
        Some(Self {
            interpreter: interpreter.into(),
            ..Self::new(path, language, text)
        })
    }

    pub fn of_command(hook: &Declaration) -> Self {
        Self {
            line: Some(hook.line),
            ..Self::new(&hook.file, Language::Shell, &hook.command)
        }
    }

    fn new(path: &str, language: Language, text: &str) -> Self {
        let (text, code) = if language == Language::Shell {
            let blanked = shell::blanked(text);
            (blanked.without_comments, blanked.without_strings)
        } else {
            let text = without_comment_lines(text);
            (text.clone(), text)
        };
        Self {
            path: path.into(),
            language,
            interpreter: String::new(),
            text,
            code,
            line: None,
        }
    }

    pub fn is_a_command(&self) -> bool {
        self.line.is_some()
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.line.unwrap_or_else(|| line_at(&self.text, offset))
    }

    /// The line that holds this offset, with any that it continues on.
    pub fn line_around(&self, offset: usize) -> &str {
        let text = self.text.as_str();
        let offset = text.floor_char_boundary(offset);
        let start = text[..offset].rfind('\n').map_or(0, |end| end + 1);
        let ends = text[offset..]
            .match_indices('\n')
            .map(|(at, _)| offset + at);
        let mut ends = ends.chain(iter::once(text.len()));
        let end = ends.find(|end| !text[..*end].trim_end_matches('\r').ends_with('\\'));
        &text[start..end.unwrap_or(text.len())]
    }

    pub fn has(&self, pattern: &Regex) -> bool {
        pattern.is_match(self.text.as_bytes())
    }

    pub fn matches<'s>(&'s self, pattern: &'s Regex) -> impl Iterator<Item = Captures<'s>> {
        pattern.captures_iter(self.text.as_bytes())
    }
}

/// Scripts are matched as ASCII, since such patterns are far quicker to compile.
pub fn pattern(source: &str) -> Regex {
    let mut builder = RegexBuilder::new(source);
    let built = builder.unicode(false).multi_line(true).build();
    built.expect("a valid pattern")
}

/// The text of a named group, and its offset. It is empty if the group took no part.
pub fn group<'t>(found: &Captures<'t>, name: &str) -> (&'t str, usize) {
    match found.name(name) {
        Some(part) => (
            str::from_utf8(part.as_bytes()).unwrap_or_default(),
            part.start(),
        ),
        None => ("", 0),
    }
}

fn language_of(path: &str, interpreter: &str) -> Option<Language> {
    let extension = path.rsplit_once('.').map_or("", |(_, end)| end);
    if extension == "py" || contains_any(interpreter, &["python", "uv run"]) {
        Some(Language::Python)
    } else if ["js", "mjs", "cjs", "ts", "mts"].contains(&extension)
        || contains_any(interpreter, &["node", "bun"])
    {
        Some(Language::JavaScript)
    } else if ["sh", "bash"].contains(&extension)
        || contains_any(interpreter, &["/sh", " sh", "bash"])
    {
        Some(Language::Shell)
    } else {
        None
    }
}

fn without_comment_lines(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let start = line.trim_start();
        if ["#", "//", "/*", "* "]
            .iter()
            .any(|it| start.starts_with(it))
        {
            let words = line.trim_end_matches('\n');
            kept += &" ".repeat(words.len());
            kept += &line[words.len()..];
        } else {
            kept += line;
        }
    }
    kept
}
