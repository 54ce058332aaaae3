//! Joins the witnesses of each hook run into one `HookRun`.
//!
//! A run has up to three witnesses: a trace on the hook's own side (its marker, or the recorder),
//! the client's frames, and the client's debug log. No id is common to them, so they are paired by
//! event, step and content. A witness that should have a partner and has none is a breach.

mod group;
mod model_hooks;
mod pairing;
mod runs;
mod served;
mod shared_frames;
mod traces;
mod trees;
mod untraced;

pub use runs::{hook_runs, read_answers};
pub use traces::check_recorded_ends;
pub use trees::{attach_trees, read_trees};
