//! One answer on one event, and the words by which its effects are recognised.

use std::ops::Range;

use serde_json::json;

use crate::hook::Event;
use crate::hook::answer::{SpeltAnswer, StockAnswer};

/// The call on which answers about tools are tried. It writes a file, so that the client asks for
/// approval. The quotes keep what it prints out of its own text, which the model is shown too.
pub const COMMAND: &str = "touch tenterhook-hello && echo tenterhook'-'printed";
pub(super) const OUTPUT: &str = "tenterhook-printed";
const NEW_COMMAND: &str = "touch tenterhook-hello && echo tenterhook'-'rewritten";
pub(super) const NEW_OUTPUT: &str = "tenterhook-rewritten";

#[derive(Clone, Debug)]
pub struct Experiment {
    pub event: &'static Event,
    pub answer: StockAnswer,
    /// The scenario's steps that are its own. The hook answers at its first run in them.
    pub steps: Range<usize>,
}

impl Experiment {
    /// The text of its answer. No other experiment of the run has it, so it can be looked for
    /// however late the client passes it on.
    pub(super) fn word(&self) -> String {
        format!("tenterhook{}word", self.steps.start)
    }

    pub fn output(&self) -> SpeltAnswer {
        let new_input = json!({ "command": NEW_COMMAND });
        self.answer.spelt(self.event.name, &self.word(), &new_input)
    }
}
