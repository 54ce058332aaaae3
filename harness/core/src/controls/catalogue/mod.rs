//! The controls that any client's receipts can have, in a file for each thing that they corrupt.

mod audit;
mod check;
mod expectations;
mod guard_rows;
mod inputs;
mod markers;
mod model_requests;
mod own;
mod processes;
mod sandbox;
mod seal;
mod steps;
mod stored_report;
mod trees;
mod trials;
mod witnesses;

use super::control::Control;
use super::forger::Forger;

pub use check::first_sound_run;
pub use own::try_own;

/// In the order that `tenterhook gate` gives them. That order is released, which is why some files
/// have two lists.
static SHARED: &[&[Control]] = &[
    own::CONTROLS,
    seal::CONTROLS,
    inputs::CONTROLS,
    stored_report::ON_THE_HEADING,
    sandbox::CONTROLS,
    stored_report::ON_THE_RESULTS,
    steps::CONTROLS,
    processes::ON_LIVES_AND_TURNS,
    model_requests::CONTROLS,
    processes::ON_STRAY_OUTPUT,
    witnesses::ON_FRAMES_AND_INPUT,
    markers::ON_MODE_AND_PLACE,
    witnesses::ON_THE_RECORDER,
    markers::ON_WHAT_RAN,
    expectations::CONTROLS,
    check::CONTROLS,
    trees::CONTROLS,
    trials::CONTROLS,
    audit::CONTROLS,
    expectations::ON_USERS_AND_COSTS,
    guard_rows::CONTROLS,
];

/// What a client's folder adds to the controls.
#[derive(Clone, Copy)]
pub struct ClientControls {
    pub forger: &'static dyn Forger,
    /// The controls that only this client's receipts can have.
    pub controls: &'static [Control],
}

pub fn shared() -> impl Iterator<Item = &'static Control> {
    SHARED.iter().copied().flatten()
}

impl ClientControls {
    /// Every control for a receipt of this client.
    pub fn catalogue(self) -> impl Iterator<Item = &'static Control> {
        shared().chain(self.controls)
    }
}
