//! A receipt's files: writing and sealing them, and opening them as outside input.

mod evidence;
mod open;
#[cfg(test)]
mod redact;
pub mod sign;
#[cfg(test)]
mod tests;
mod write;

pub use evidence::{Authorship, Evidence, Files};
pub use open::{Opened, open_all};
pub use write::{Draft, claim_folder, seal_lines};

pub const JOURNAL: &str = "journal.jsonl";
pub const INPUTS: &str = "inputs.json";
pub const EXECUTION: &str = "execution.json";
pub const CONTAINER: &str = "container.json";
pub const IMAGE: &str = "image.json";
pub const READBACK: &str = "readback.json";
pub const REPORT: &str = "report.json";
pub const SUMS: &str = "SHA256SUMS";
pub const SIGNATURE: &str = "SHA256SUMS.sig";

/// Every file that a receipt can hold.
pub const NAMES: [&str; 9] = [
    JOURNAL, INPUTS, EXECUTION, CONTAINER, IMAGE, READBACK, REPORT, SUMS, SIGNATURE,
];
