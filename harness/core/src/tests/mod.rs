//! The gate's rules, one condition at a time, with a file for each topic.
//!
//! Most tests build a `Sketch` of a run. Those that need a whole journal edit a stored receipt.
//! All assert typed values, and only `wording` looks at sentences. The tests of one client's frame
//! reader are in that client's folder.

mod afterwards;
mod answers;
mod attribution;
mod audit;
mod blame;
mod builds;
mod clues;
mod conformance;
mod context;
mod dead_hooks;
mod diagnosis;
mod effects;
mod expectations;
mod frozen;
mod guard_tables;
mod health;
mod interruption;
mod judgement;
mod lacks;
mod modes;
mod places;
mod plan;
mod plugin;
mod provenance;
mod requests;
mod settings;
mod sketch;
mod stale_copies;
mod start_failures;
mod stored;
mod summary;
mod sweep;
mod synthetic;
mod trees;
mod trials;
mod unfired_hooks;
mod unrecorded_runs;
mod witnesses;
mod wording;
