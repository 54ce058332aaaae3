//! Why a hook went wrong: one run of it, or a declaration that never ran.
//!
//! A cause rests on what the guest observed of the hook's processes. What the hook printed only
//! confirms that an observed mishap is the one that ended it. Where nothing was observed, as in
//! format 1, the cause is guessed from the words alone.

mod dead_hook;
mod failure;
mod guessed_start;
mod held_output;
pub mod lack;
mod observed_start;
mod prerequisite;
mod programs;
mod run;
mod stderr;
mod unfired_start;

pub use dead_hook::{FaultAtLine, why_dead};
pub use prerequisite::{is_credential, is_part_of, is_the_client};
pub use programs::{has_used_package_manager, programs_not_found};
pub use run::{continued_class, crashed, fault_of, fault_or_loop, never_started, refusal};
pub use stderr::{complains_of_its_input, missing_programs, shows_own_mistake};
pub use unfired_start::foreseen_start_failure;
