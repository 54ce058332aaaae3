//! What a hook is, on any client: how it is declared, the event that fires it, the input that it
//! gets and the answer that it gives.

pub mod answer;
mod declaration;
pub mod declarations;
mod event;
pub mod front_matter;
mod input;
pub mod marker;
pub mod matcher;
#[cfg(test)]
mod tests;
mod translation;

pub use declaration::{Component, Declaration, HookForm, fills_template};
pub use event::{
    Announced, Capabilities, Event, EventTable, Firing, MatcherTarget, OutOfReach, Prerequisite,
    Role, Trigger,
};
pub use input::HookInput;
