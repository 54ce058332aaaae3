//! The program as its users run it. Tests that need a real client fetch it with npm, once, into a cache under `target`.

mod authoring;
mod checks;
mod controls;
mod docs;
mod format_1;
mod lifecycle;
mod matrix;
mod receipts;
mod reports;
mod scenarios;
mod shipped_hooks;
mod subjects;
mod support;
