//! The list of all controls, in the order that `tenterhook gate` gives them.

use super::control::Control;
use super::forger::Forger;
use super::own;

/// The controls that any client's receipts can have.
static SHARED: &[&[Control]] = &[own::CONTROLS];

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
