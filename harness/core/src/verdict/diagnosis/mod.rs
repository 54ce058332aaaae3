//! Why a hook went wrong: one run of it, or a declaration that never ran.

mod dead_hook;
pub mod lack;
mod prerequisite;
mod run;
mod start;
mod stderr;

pub use dead_hook::{DeadHook, why_dead};
pub use prerequisite::{is_credential, is_part_of};
pub use run::{continued_class, crashed, fault_of, fault_or_loop, never_started, refusal};
pub use stderr::missing_programs;
