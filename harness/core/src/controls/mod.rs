//! Negative controls: corruptions of a receipt, each of which one named rule must catch.
//!
//! A [`Control`] finds its target in a [`SoundReceipt`], and edits a copy: its rows with a
//! [`Forgery`], or its bytes with a [`FileForgery`]. The gate then judges the copy, and the result
//! is a [`ControlResult`]. A control decides from the sound receipt alone whether it applies, never from
//! what the gate makes of the corruption.
//!
//! The controls themselves are in `catalogue`. Those that need to know a client's frames are in
//! that client's folder.

mod catalogue;
mod control;
mod file_forgery;
mod forger;
mod forgery;
mod json_path;
mod sound;
#[cfg(test)]
mod tests;

pub use catalogue::{ClientControls, first_sound_run, shared, try_own};
pub use control::{Control, ControlResult, Outcome, failed, rejected, unsupported, warned};
pub use file_forgery::FileForgery;
pub use forger::Forger;
#[cfg(test)]
pub(crate) use forgery::raw_mut;
pub use forgery::{ForgedAnswer, Forgery};
pub use json_path::put;
pub use sound::SoundReceipt;
