//! Colours and tables for a terminal.
//!
//! Colour is always included. The stream that prints the text decides whether to keep it.

use anstyle::{AnsiColor, Style};
use tenterhook_core::util::text::printable;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const UNSURE: Style = AnsiColor::Yellow.on_default().bold();

/// Any text, made safe for a terminal, in a style.
pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", printable(text))
}

/// One cell of a [`table`].
pub struct Styled {
    style: Style,
    text: String,
}

pub fn styled(style: Style, text: impl Into<String>) -> Styled {
    Styled {
        style,
        text: text.into(),
    }
}

pub fn plain(text: impl Into<String>) -> Styled {
    styled(PLAIN, text)
}

pub fn headings<'a>(titles: impl IntoIterator<Item = &'a str>) -> Vec<Styled> {
    titles.into_iter().map(|title| styled(DIM, title)).collect()
}

impl Styled {
    fn width(&self) -> usize {
        printable(&self.text).chars().count()
    }
}

/// Rows of cells, indented and aligned.
pub fn table(rows: &[Vec<Styled>]) -> String {
    let mut text = String::new();
    let widths = column_widths(rows);
    for row in rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(&widths) {
            let padding = " ".repeat(width.saturating_sub(cell.width()));
            line += &format!("  {}{padding}", paint(cell.style, &cell.text));
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}

/// A row's last cell may run on, so it widens no column.
fn column_widths(rows: &[Vec<Styled>]) -> Vec<usize> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut widths = vec![0; columns];
    for row in rows {
        let all_but_last = &row[..row.len().saturating_sub(1)];
        for (cell, width) in all_but_last.iter().zip(&mut widths) {
            *width = cell.width().max(*width);
        }
    }
    widths
}

/// Breaks a line between words.
pub fn wrapped(text: &str, width: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < width => {
                line.push(' ');
                line.push_str(word);
            }
            _ => lines.push(word.into()),
        }
    }
    lines.join("\n")
}
