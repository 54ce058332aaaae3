//! Tests that run the executable as a client or a person does.
//!
//! Wording is held in `snapshots/`. `INSTA_UPDATE=always cargo test -p tenterhook-hooks` accepts a
//! change, which then shows in the diff.

mod afk;
mod doctor;
mod format_1;
mod init;
mod input;
mod package;
mod project;
mod rules;
mod ui_flag;
