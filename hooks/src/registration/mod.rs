//! How the rules hook is registered with a client in one project.
//!
//! `init` writes a registration, and `doctor` examines it. [`hooks_file`] reads and edits the
//! client's file, [`command`] owns the command line in it, and [`codex_trust`] reads whether Codex
//! has been allowed to run that command.

pub mod codex_trust;
pub mod command;
pub mod hooks_file;
mod ordered_json;
