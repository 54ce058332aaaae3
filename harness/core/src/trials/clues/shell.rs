//! Tells a shell script's code from its comments, single-quoted strings and here-documents.
//!
//! It follows quoting no further than that needs. On a script that it misreads, a clue is missed
//! more likely than made up, since the text is then blanked.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::script::{group, pattern};

static HERE_DOCUMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\A<<-? *\\?['"]?(?<word>[A-Za-z_]\w*)['"]?"#));

/// Blanks take the place of bytes, so that no offset or line changes.
pub struct Blanked {
    pub without_comments: String,
    pub without_strings: String,
}

/// What a place in the script is directly within.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nesting {
    DoubleQuotes,
    Brackets,
}

pub fn blanked(text: &str) -> Blanked {
    let mut reader = Reader {
        bytes: text.as_bytes(),
        nestings: Vec::new(),
        closing_word: None,
        comments: Vec::new(),
        strings: Vec::new(),
    };
    let mut at = 0;
    while at < text.len() {
        at = reader.read(at);
    }
    let without_comments = blank(text, &reader.comments);
    Blanked {
        without_strings: blank(&without_comments, &reader.strings),
        without_comments,
    }
}

struct Reader<'t> {
    bytes: &'t [u8],
    nestings: Vec<Nesting>,
    /// Of a here-document that begins on the next line.
    closing_word: Option<&'t str>,
    comments: Vec<Range<usize>>,
    strings: Vec<Range<usize>>,
}

impl Reader<'_> {
    /// Reads what begins at this offset, and gives the offset after it.
    fn read(&mut self, at: usize) -> usize {
        let is_quoted = self.nestings.last() == Some(&Nesting::DoubleQuotes);
        match self.bytes[at..] {
            [b'\\', ..] => return at + 2,
            [b'$', b'(', ..] => {
                self.nestings.push(Nesting::Brackets);
                return at + 2;
            }
            [b'"', ..] if is_quoted => _ = self.nestings.pop(),
            _ if is_quoted => {}
            [b'"', ..] => self.nestings.push(Nesting::DoubleQuotes),
            [b'(', ..] => self.nestings.push(Nesting::Brackets),
            [b')', ..] => _ = self.nestings.pop(),
            [b'\'', ..] => {
                let end = self.next(b'\'', at + 1);
                self.strings.push(at + 1..end);
                return end + 1;
            }
            [b'#', ..] if at == 0 || self.bytes[at - 1].is_ascii_whitespace() => {
                let end = self.next(b'\n', at);
                self.comments.push(at..end);
                return end;
            }
            [b'<', b'<', b'<', ..] => return at + 3,
            [b'<', b'<', ..] => {
                let opening = HERE_DOCUMENT.captures(&self.bytes[at..]);
                self.closing_word = opening.map(|found| group(&found, "word").0);
                return at + 2;
            }
            [b'\n', ..] => return self.skip_here_document(at + 1),
            _ => {}
        }
        at + 1
    }

    fn skip_here_document(&mut self, start: usize) -> usize {
        let Some(word) = self.closing_word.take() else {
            return start;
        };
        let mut end = start;
        for line in self.bytes[start..].split_inclusive(|byte| *byte == b'\n') {
            if line.trim_ascii() == word.as_bytes() {
                break;
            }
            end += line.len();
        }
        self.strings.push(start..end);
        end
    }

    /// The offset of the next such byte, or else the script's length.
    fn next(&self, wanted: u8, from: usize) -> usize {
        let found = self.bytes[from..].iter().position(|byte| *byte == wanted);
        found.map_or(self.bytes.len(), |distance| from + distance)
    }
}

fn blank(text: &str, ranges: &[Range<usize>]) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for range in ranges {
        let part = bytes[range.clone()].iter_mut();
        part.filter(|byte| **byte != b'\n')
            .for_each(|byte| *byte = b' ');
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
