//! Reads the code of each working hook for what no trial on this system would show.
//!
//! It reads patterns, and parses no language. So it looks only at the files that a hook was seen to
//! use, and any hint that the author has thought of the matter is enough to drop a clue.

mod fields;
mod find;
mod hook_code;
mod imports;
mod portability;
mod reads;
mod script;
mod shell;
mod standard_modules;
mod systems;
#[cfg(test)]
mod tests;
mod undeclared;
mod variables;

pub use find::{ReadFile, find};
pub use hook_code::HookCode;
pub use systems::{System, sign_named};
