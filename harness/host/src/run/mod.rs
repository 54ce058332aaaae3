//! From a scenario and a client to a sealed receipt.
//!
//! A [`Source`] is a scenario with its [`Subject`] loaded. A [`Cell`] is one source, in one
//! variation, on one [`WantedClient`]. [`run_cell`] runs a cell with what a [`Runner`] holds, and
//! gives a [`Judged`]. [`CellQueue`] does that for all the cells of the command `run`.

#[cfg(target_os = "linux")]
mod attempt;
mod cell;
mod documented;
#[cfg(target_os = "linux")]
mod execute;
mod journal_sink;
mod judged;
mod matrix;
mod needed_plugins;
#[cfg(target_os = "linux")]
mod needs;
mod parallel;
pub mod plugin_options;
mod programs;
mod project_file;
#[cfg(target_os = "linux")]
mod queue;
mod rule_lookup;
#[cfg(target_os = "linux")]
mod runner;
mod runtimes;
mod scenario_file;
mod scenario_search;
mod shard;
mod source;
mod subject;
mod suitability;
#[cfg(target_os = "linux")]
mod tools;
mod vet;
mod wanted;
mod working_hooks;

pub use cell::Cell;
pub use journal_sink::Observer;
pub use judged::Judged;
pub use matrix::lay_out;
pub use parallel::{default_jobs, in_parallel};
pub use project_file::PROJECT_FILE;
pub use rule_lookup::find_rule;
pub use runtimes::allowed_nodes;
pub use shard::Shard;
pub use source::Source;
pub use subject::{NEW_BUILD, OLD_BUILD, Settings, Subject};
pub use vet::{Vetted, vet};
pub use wanted::WantedClient;
pub use working_hooks::{working_hooks, works};
#[cfg(target_os = "linux")]
pub use {
    execute::run_cell,
    queue::CellQueue,
    runner::{Options, Runner},
};
