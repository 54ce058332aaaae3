//! Small text helpers that several stages share.

use std::fmt::Write;

/// Drops the byte order mark that some editors put first.
pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// The candidate that `word` is most likely a slip for: another spelling of it, or within a typo or two.
pub fn near_miss<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |text: &str| {
        text.chars()
            .filter(|c| c.is_alphanumeric())
            .collect::<String>()
            .to_lowercase()
    };
    let word = fold(word);
    let allowed = if word.len() < 8 { 1 } else { 2 };
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&word, &fold(candidate)), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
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

/// One short line out of any text.
pub fn excerpt(text: &str) -> String {
    clipped(
        &clipped(text.trim(), 2000)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" "),
        200,
    )
}

/// Spells out the characters that a terminal would obey, so that they show as text. Line feeds stay.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (c.is_control() && c != '\n') {
            let _ = write!(shown, "{}", c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The line, counted from 1, that holds this byte offset.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text
        .bytes()
        .take(offset)
        .filter(|&byte| byte == b'\n')
        .count()
}

/// A name that is safe as one part of a path.
pub fn file_name(name: &str) -> String {
    let safe = |c: char| {
        if c.is_alphanumeric() || "-_.@".contains(c) {
            c
        } else {
            '-'
        }
    };
    let name: String = name.chars().take(60).map(safe).collect();
    match name.trim_start_matches(['.', '-']) {
        "" => "unnamed".into(),
        name => name.into(),
    }
}

/// Whether `text` is these pieces in order, with anything between them.
pub fn matches_pieces(pieces: &[&str], text: &str) -> bool {
    let [first, middle @ .., last] = pieces else {
        return pieces == [text];
    };
    let inner = text
        .strip_prefix(first)
        .and_then(|rest| rest.strip_suffix(last));
    inner
        .and_then(|rest| {
            middle
                .iter()
                .try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))
        })
        .is_some()
}

/// Whether `text` fits a pattern in which `*` stands for anything.
pub fn fits_pattern(pattern: &str, text: &str) -> bool {
    matches_pieces(&pattern.split('*').collect::<Vec<_>>(), text)
}

/// "1 hook", "2 hooks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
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
    fn escapes_and_reordering_marks_become_text() {
        assert_eq!(
            printable("a\u{1b}[2J\r\u{9b}\u{202e}é\n"),
            "a\\u{1b}[2J\\r\\u{9b}\\u{202e}é\n"
        );
    }

    #[test]
    fn a_file_name_cannot_leave_its_folder() {
        assert_eq!(file_name("../a b/é"), "a-b-é");
        assert_eq!(file_name(".."), "unnamed");
    }
}
