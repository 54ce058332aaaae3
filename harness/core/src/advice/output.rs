//! A hook's output, cut down to what a finding can show.

use crate::util::text::clipped;
use crate::verdict::Output;

const MAX_LINE_LENGTH: usize = 240;
/// Of a long stream, this many lines are kept from each end.
const LINES_AT_EACH_END: usize = 3;

pub fn shown(output: &Output) -> String {
    let (exit, stdout, stderr) = match output {
        Output::Text(text) => return text.clone(),
        Output::Hook {
            exit,
            stdout,
            stderr,
        } => (exit, stdout.trim(), stderr.trim()),
    };
    let mut parts = Vec::from_iter(exit.map(|exit| format!("exit {exit}")));
    for (name, text) in [("stdout", stdout), ("stderr", stderr)] {
        if !text.is_empty() {
            parts.push(format!("{name}: {}", telling_lines(text)));
        }
    }
    parts.join("\n")
}

/// The first and the last, and the point of a stack trace wherever that is.
fn telling_lines(text: &str) -> String {
    let mut lines: Vec<String> = text
        .lines()
        .map(|line| clipped(line, MAX_LINE_LENGTH))
        .collect();
    if lines.len() > 2 * LINES_AT_EACH_END + 1 {
        let middle = LINES_AT_EACH_END..lines.len() - LINES_AT_EACH_END;
        let error = lines[middle.clone()]
            .iter()
            .find(|line| line.contains("Error"))
            .cloned();
        lines.splice(middle, error.into_iter().chain(["…".into()]));
    }
    lines.join("\n")
}
