//! The first half of the gate: is this record whole, and at one with itself?
//!
//! It turns a journal's rows into [`Facts`], and on the way notes each [`Breach`]: a place where
//! the record is incomplete, altered, or where its witnesses disagree. It can only reject. Whether
//! the facts are good news for the plugin is for `verdict`.

mod attribution;
mod breach;
pub mod client_log;
mod conform;
mod conversation;
mod direct;
mod facts;
mod gather;
mod guard_rows;
mod hook_run;
mod join;
mod observed;
pub mod permission_mode;
pub mod probes;
mod processes;
pub mod provenance;
mod requests;
pub mod synthetic;
mod tree;

pub use attribution::{BuildOfRun, build_of};
pub use breach::{Breach, ModelUse, ReportClaim, TreeBreach};
pub use direct::DirectFacts;
pub use facts::{Facts, MAX_CITED_ROWS, RequestView};
pub use gather::{complete, gather};
pub use guard_rows::{Echo, RowFacts, TableFacts};
pub use hook_run::{Attribution, HookRun, Owner, RunEnding};
pub use tree::ProcessTree;
