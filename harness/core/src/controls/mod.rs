//! Negative controls: corruptions of a receipt, each of which one named rule must catch.
//!
//! A [`Control`] finds its target in a [`SoundReceipt`], and edits a copy with a [`Forgery`]. The
//! gate then judges the copy, and the result is a [`Trial`]. A control decides from the sound
//! receipt alone whether it applies, never from what the gate makes of the corruption. Controls
//! that need to know a client's frames are in that client's folder.

mod catalogue;
mod control;
mod forger;
mod forgery;
mod json_path;
mod own;
mod sound;

pub use catalogue::{ClientControls, shared};
pub use control::{Control, Outcome, Trial, failed, rejected, unsupported, warned};
pub use forger::Forger;
pub use forgery::{ForgedAnswer, Forgery};
pub use json_path::put;
pub use own::try_own;
pub use sound::SoundReceipt;
