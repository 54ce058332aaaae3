//! Scenarios: the steps that a client takes with a subject, and what must hold after each.
//!
//! A scenario has two forms. [`file::File`] mirrors the TOML that people write. [`parse`] checks it
//! and gives a [`Scenario`], from which the plan is derived. Parsing is pure, so the gate reads a
//! receipt's scenario by itself.
//!
//! The scenarios that tenterhook writes start as a [`file::File`], and [`to_toml`] gives the text
//! that their receipts store.

mod builder;
mod checked;
mod duration;
mod error;
pub mod file;
mod free_text;
mod guard;
mod list;
mod parse;
mod parse_expect;
mod parse_step;
mod parse_world;
mod project;
mod selection;
mod spans;
#[cfg(test)]
mod tests;
mod text;
mod to_toml;
mod world;

pub use builder::PreparedStep;
pub use checked::{Action, BuildSource, McpTool, Occasion, Scenario, Step, Variation};
pub use error::{Key, ScenarioError};
pub use file::{Act, Expect, Install, Mode, Via};
pub use free_text::filler;
pub use guard::written_rows;
pub use parse::{DEFAULT_BUILD, MAX_BYTES, parse};
pub use parse_expect::{DATA_PREFIX, HOME_PREFIX};
pub use project::{PROJECT, holds_only_project, parse_project};
pub use spans::Spans;
pub use text::Text;
pub use to_toml::{Comments, to_toml};
pub use world::{Limits, Runtime};
