//! A run written down as the facts that a client's reader would give, for testing the stages that
//! come after that reader.
//!
//! A test declares some hooks, says what the scenario asks, adds what happened in order, and has
//! the sketch judged. A sketch says nothing of what a client really does: the program's tests show
//! that, on the real ones.

mod builder;
mod plugin;
mod run;

pub use builder::{PROMPT_STEP, Sketch, synthetic_builds};
pub use plugin::{
    BESIDE_ROOT, CODEX_ROOT, HOOK_URL, ROOT, SPACED_ROOT, build, exec, http, shell, with,
};
pub use run::{SketchedRun, ran};
