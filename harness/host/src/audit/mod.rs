//! The command `audit`: what each plugin at an address does, as observed.
//!
//! `plugins` lists them, and loads each when its turn comes. `cell` makes the run, which is
//! `check`'s first with decoys added. The gate does the rest.

mod cell;
mod command;
mod plugins;
mod servers;

pub use command::{Request, audit};
