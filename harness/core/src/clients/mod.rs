//! The clients that tenterhook can run, a folder each.
//!
//! Only these folders name a client or an event. All other code reaches them through the traits
//! in `client`.

mod claude_code;
mod codex;
mod copilot;
#[cfg(test)]
mod tests;

use crate::client::Client;
use crate::controls::ClientControls;

/// What one client's folder gives to the rest of the crate.
struct Folder {
    client: &'static dyn Client,
    controls: ClientControls,
}

/// The one list of clients. The first is the default.
const FOLDERS: &[Folder] = &[
    Folder {
        client: &claude_code::ClaudeCode,
        controls: claude_code::CONTROLS,
    },
    Folder {
        client: &codex::Codex,
        controls: codex::CONTROLS,
    },
    Folder {
        client: &copilot::Copilot,
        controls: copilot::CONTROLS,
    },
];

/// Every client, with the default first.
pub static ALL: [&dyn Client; FOLDERS.len()] = {
    // A constant cannot use `map` or `for`.
    let mut all = [FOLDERS[0].client; FOLDERS.len()];
    let mut index = 0;
    while index < all.len() {
        all[index] = FOLDERS[index].client;
        index += 1;
    }
    all
};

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

/// What the client of this name adds to the controls.
pub fn controls_of(name: &str) -> Option<ClientControls> {
    let folder = FOLDERS
        .iter()
        .find(|folder| folder.client.profile().name == name)?;
    Some(folder.controls)
}
