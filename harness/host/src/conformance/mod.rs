//! The command `conformance`: what each event sends and each answer does, measured on a client.
//!
//! `steps` says how to fire one event, `session` makes a run of many experiments, `measure` makes
//! a client's runs, and `command` those of each client, whose results `files` writes.

mod command;
mod files;
mod measure;
mod session;
mod steps;

pub use command::{Request, conformance};
pub use files::read_result;
pub use measure::Measured;
