//! The command `conformance`: what each event sends and each answer does, measured on a client.
//!
//! A `series` is the experiments on one event, each with its `steps`. A `session` is one run of
//! several series. `measure` makes a client's runs, and `command` those of each client, whose
//! results `files` writes.

mod command;
mod files;
mod measure;
mod series;
mod session;
mod steps;

pub use command::conformance;
pub use files::read_result;
pub use measure::{Measured, Request};
