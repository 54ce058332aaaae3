//! What `--json` prints: one object a line.

use std::borrow::Cow;

use serde::Serialize;
use tenterhook_core::report::Report;

use crate::run::Judged;

#[derive(Serialize)]
struct ReportLine<'a, T> {
    #[serde(flatten)]
    report: &'a Report,
    receipt: Option<Cow<'a, str>>,
    #[serde(flatten)]
    more: T,
}

/// The report and where its receipt is, followed by the fields of `more`.
pub fn json_line(judged: &Judged, more: impl Serialize) -> String {
    let receipt = judged.receipt.as_ref().map(|path| path.to_string_lossy());
    json_text(&ReportLine {
        report: &judged.report,
        receipt,
        more,
    })
}

/// JSON on one line, with the escapes that JSON does not ask for but a terminal and a CI runner do.
pub fn json_text(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).unwrap_or_default();
    let mut line = String::with_capacity(json.len());
    for c in json.replace("##[", "##\\u005b").chars() {
        if c.is_control() {
            line += &format!("\\u{:04x}", u32::from(c));
        } else {
            line.push(c);
        }
    }
    line
}
