//! The trait by which shared controls read and write a client's frames.

use serde_json::Value;

use crate::format::journal::HookEnd;

/// Each client's folder implements it, so that shared controls need not know its protocol.
pub trait Forger: Sync {
    /// Whether this frame of the client's answers a request.
    fn is_reply(&self, frame: &Value) -> bool;

    /// The frames that would stand in place of this end of a turn, had a model answered once.
    fn end_after_a_model_turn(&self, end: &Value) -> Vec<Value>;

    /// Makes a hook's completion tell of this ending.
    fn set_ending(&self, completion: &mut Value, end: &HookEnd);

    /// Gives the `copy`th copy of a frame ids of its own, where the client's frames have any.
    fn renew_ids(&self, _frame: &mut Value, _copy: u32) {}

    /// A message with this text, as it would stand in a model request.
    fn message(&self, text: &str) -> Value;
}
