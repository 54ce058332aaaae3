//! From a scenario and a client to a sealed receipt.
//!
//! A [`Source`] is a scenario with its [`Subject`] loaded. A [`Cell`] is one source, in one
//! variation, on one [`WantedClient`]. [`run_cell`] runs a cell with what a [`Runner`] holds, and
//! gives a [`Judged`]. [`CellQueue`] does that for all the cells of the command `run`.

mod attempt;
mod cell;
mod documented;
mod execute;
mod guard_rows;
mod journal_sink;
mod judged;
mod kept_workspace;
mod matrix;
mod needed_plugins;
mod needs;
mod parallel;
pub mod plugin_options;
mod programs;
mod project_file;
mod queue;
mod respell;
mod rule_lookup;
mod runner;
mod runtimes;
mod scenario_file;
mod scenario_search;
mod shard;
mod source;
mod subject;
mod suitability;
mod suspects;
mod tools;
mod vet;
mod wanted;
mod working_hooks;

pub use cell::Cell;
pub use execute::run_cell;
pub use journal_sink::Observer;
pub use judged::Judged;
pub use matrix::lay_out;
pub use parallel::{default_jobs, in_parallel};
pub use project_file::PROJECT_FILE;
pub use queue::CellQueue;
pub use rule_lookup::find_rule;
pub use runner::{Options, Runner};
pub use runtimes::allowed_nodes;
pub use scenario_search::nearest_scenario;
pub use shard::Shard;
pub use source::Source;
pub use subject::{NEW_BUILD, OLD_BUILD, Settings, Subject, name_of};
pub use suspects::{confirming_name, confirming_variation, trials_to_confirm};
pub use vet::{Vetted, vet};
pub use wanted::{ObtainedClient, WantedClient};
pub use working_hooks::{working_hooks, works};
