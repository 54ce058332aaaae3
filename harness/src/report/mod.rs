//! A verdict as people and programs read it. Everything here returns text, and prints nothing.

pub mod diagnostic;
pub mod rules;
pub mod terminal;

use serde::Serialize;

use crate::run::Judged;

/// One line of `--json`: the report, and where its receipt is.
pub fn json_line(judged: &Judged, more: impl Serialize) -> String {
    #[derive(Serialize)]
    struct Line<'a, T> {
        #[serde(flatten)]
        report: &'a crate::gate::outcome::Report,
        receipt: Option<std::borrow::Cow<'a, str>>,
        #[serde(flatten)]
        more: T,
    }
    let receipt = judged.receipt.as_ref().map(|path| path.to_string_lossy());
    let line = serde_json::to_string(&Line { report: &judged.report, receipt, more }).unwrap_or_default();
    // JSON leaves these as they are, and a terminal would obey them.
    line.chars().map(|c| if c.is_control() { format!("\\u{:04x}", c as u32) } else { c.into() }).collect()
}

/// A path as a word of a shell command.
pub fn shell_word(path: &std::path::Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), |quoted| quoted.into_owned())
}
