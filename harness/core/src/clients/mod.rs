//! The clients that tenterhook can run, a folder each.
//!
//! Only these folders name a client or an event. All other code reaches them through the traits
//! in `client`.

mod claude_code;
mod codex;
#[cfg(test)]
mod tests;

use crate::client::Client;

/// The first is the default.
pub static ALL: [&dyn Client; 2] = [&claude_code::ClaudeCode, &codex::Codex];

/// The client that runs when none is named.
pub fn default() -> &'static dyn Client {
    ALL[0]
}

pub fn named(name: &str) -> Option<&'static dyn Client> {
    ALL.into_iter().find(|client| client.profile().name == name)
}

pub fn names() -> Vec<&'static str> {
    ALL.iter().map(|client| client.profile().name).collect()
}
