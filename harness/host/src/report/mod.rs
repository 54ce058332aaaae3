//! Verdicts as people and programs read them: for a terminal, and as JSON, JUnit, SARIF, Markdown, HTML
//! and GitHub's annotations.
//!
//! Everything here returns text, and prints nothing. A report quotes plugins and receipts from
//! anywhere, so each format makes sure that such text stays text.

mod audit;
pub mod batch;
pub mod behaviour;
mod comparison;
pub mod conformance;
pub mod controls;
pub mod diagnostic;
mod escape;
mod grid;
pub mod html;
mod json;
pub mod junit;
pub mod markdown;
pub mod missing;
mod notes;
pub mod overview;
mod portability;
pub mod rules;
pub mod sarif;
pub mod style;
pub mod terminal;
pub mod workflow;

pub use escape::shell_word;
pub use json::{json_line, json_text};
pub use notes::RunKind;
