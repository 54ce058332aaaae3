//! What a hook meant by its exit code and output, and whether its client acts on that form.
//!
//! This reads intent only. Whether an answer took effect is judged from what the client then did.

mod catalogue;
mod form;
mod read;
mod types;

pub use catalogue::{SpeltAnswer, StockAnswer};
pub use form::{AnswerForm, made_harmless};
pub use read::{flaw_in_text, read};
pub use types::{
    Answer, AnswerFlaw, EXIT_REFUSE, HookOutput, ReadingHabits, SchemaProblem, Unseen,
};
