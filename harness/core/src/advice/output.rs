//! A hook's output, cut down to what a finding can show.

use crate::util::text::clipped;
use crate::verdict::Output;

const MAX_LINE_LENGTH: usize = 240;
/// Of a long stream, this many lines are kept from each end.
const LINES_AT_EACH_END: usize = 3;

pub fn shown(output: &Output) -> String {
    match output {
        Output::Text(text) => text.clone(),
        Output::Hook {
            exit,
            stdout,
            stderr,
        } => of_hook(*exit, stdout.trim(), stderr.trim()),
    }
}

fn of_hook(exit: Option<i32>, stdout: &str, stderr: &str) -> String {
    let mut parts = Vec::from_iter(exit.map(|exit| format!("exit {exit}")));
    for (name, text) in [("stdout", stdout), ("stderr", stderr)] {
        if !text.is_empty() {
            parts.push(format!("{name}: {}", telling_lines(text)));
        }
    }
    parts.join("\n")
}

/// The first and the last few, and a stack trace's error if that lies between them.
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
