//! Small text helpers: spelling suggestions, excerpts, and text that is safe to show or to use as a
//! file's name.

/// A word this long may hold two typos and still be a near miss.
const LONG_WORD: usize = 8;
const EXCERPT_LENGTH: usize = 200;
/// An excerpt is made from this many characters, however long the text.
const EXCERPT_SOURCE_LENGTH: usize = 2000;
const MAX_FILE_NAME_LENGTH: usize = 60;
/// A quotation comes from this many phrases at the start of a hook's context.
const PHRASES_CONSIDERED: usize = 20;
const MIN_PHRASE_BYTES: usize = 4;
const MAX_QUOTED_WORDS: usize = 6;

/// Drops the byte order mark that some editors put first.
pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// The candidate that `word` is most likely a slip for: another spelling of it, or one within a
/// typo or two.
pub fn near_miss<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = plain_letters(word);
    let typos_allowed = if word.len() < LONG_WORD { 1 } else { 2 };
    let nearest = candidates
        .into_iter()
        .min_by_key(|candidate| typos(&word, candidate))?;
    (typos(&word, nearest) <= typos_allowed).then_some(nearest)
}

fn typos(plain_word: &str, candidate: &str) -> usize {
    strsim::osa_distance(plain_word, &plain_letters(candidate))
}

/// So that `tool_name` and `ToolName` are the same word.
fn plain_letters(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric(), "")
        .to_lowercase()
}

/// "did you mean …?" where there is a near miss, else the whole list.
pub fn suggestion(word: &str, candidates: &[&str]) -> String {
    match near_miss(word, candidates.iter().copied()) {
        Some(candidate) => format!("did you mean `{candidate}`?"),
        None => format!("use one of: {}", candidates.join(", ")),
    }
}

/// At most `limit` characters, with an ellipsis where it was cut.
pub fn clipped(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// One short line out of any text. Steps' labels are made with it, so its result is frozen.
pub fn excerpt(text: &str) -> String {
    let start = clipped(text.trim(), EXCERPT_SOURCE_LENGTH);
    let words: Vec<&str> = start.split_whitespace().collect();
    clipped(&words.join(" "), EXCERPT_LENGTH)
}

/// A few words of a context that are unlikely to change from run to run: no digits and no paths.
pub fn steady_words(context: &str) -> Option<String> {
    let phrase = context
        .split(|c: char| !c.is_alphabetic() && c != ' ')
        .map(str::trim)
        .filter(|phrase| phrase.len() >= MIN_PHRASE_BYTES)
        .take(PHRASES_CONSIDERED)
        .find(|phrase| phrase.contains(' '))?;
    let words: Vec<&str> = phrase.split(' ').take(MAX_QUOTED_WORDS).collect();
    Some(words.join(" "))
}

/// Spells out the characters that a terminal would obey, so that they show as text. Line feeds
/// stay.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let changes_direction = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if changes_direction || (c.is_control() && c != '\n') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The line, counted from 1, that holds this byte offset.
pub fn line_at(text: &str, offset: usize) -> usize {
    LineIndex::of(text).line_at(offset)
}

/// Where a text's lines end, so that it is read once however many places are asked about.
pub struct LineIndex(Vec<usize>);

impl LineIndex {
    pub fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(offset, _)| offset).collect())
    }

    pub fn line_at(&self, offset: usize) -> usize {
        1 + self.0.partition_point(|&end| end < offset)
    }
}

/// A name that is safe as one part of a path.
pub fn file_name(name: &str) -> String {
    let start: String = name.chars().take(MAX_FILE_NAME_LENGTH).collect();
    let safe = start.replace(|c: char| !c.is_alphanumeric() && !"-_.@".contains(c), "-");
    match safe.trim_start_matches(['.', '-']) {
        "" => "unnamed".into(),
        name => name.into(),
    }
}

/// Whether `text` is these pieces in order, with anything between them.
pub fn matches_pieces(pieces: &[&str], text: &str) -> bool {
    let [first, middle @ .., last] = pieces else {
        return pieces == [text];
    };
    let Some(rest) = text.strip_prefix(first) else {
        return false;
    };
    let Some(mut rest) = rest.strip_suffix(last) else {
        return false;
    };
    for piece in middle {
        match rest.split_once(piece) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    true
}

/// Whether `text` fits a pattern in which `*` stands for anything.
pub fn fits_pattern(pattern: &str, text: &str) -> bool {
    let pieces: Vec<&str> = pattern.split('*').collect();
    matches_pieces(&pieces, text)
}

pub fn contains_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

pub fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

/// "1 hook", "2 hooks".
pub fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_miss_is_a_slip_and_not_another_word() {
        let events = ["PreToolUse", "PostToolUse", "Stop", "Setup"];
        assert_eq!(near_miss("pre_tool_use", events), Some("PreToolUse"));
        assert_eq!(near_miss("PostTolUse", events), Some("PostToolUse"));
        assert_eq!(near_miss("PreSkill", events), None);
    }

    #[test]
    fn escapes_and_marks_of_direction_become_text() {
        let shown = printable("a\u{1b}[2J\r\u{9b}\u{202e}é\n");
        assert_eq!(shown, "a\\u{1b}[2J\\r\\u{9b}\\u{202e}é\n");
    }

    #[test]
    fn a_file_name_cannot_leave_its_folder() {
        assert_eq!(file_name("../a b/é"), "a-b-é");
        assert_eq!(file_name(".."), "unnamed");
    }
}
