//! A claim: one line of a receipt's article, which opens to the notes and rows that show it.

use tenterhook_core::format::journal::RowIndex;

use crate::report::notes::Note;

pub struct Section {
    pub title: &'static str,
    pub claims: Vec<Claim>,
}

pub struct Claim {
    pub chip: Chip,
    pub id: String,
    pub text: String,
    pub notes: Vec<Note>,
    pub rows: Vec<RowIndex>,
    /// Whether it is open when the page loads.
    pub is_open: bool,
}

/// The coloured word at the start of a claim.
pub struct Chip {
    pub tone: Tone,
    pub word: String,
}

#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Doubtful,
    Bad,
    /// An observation, which is neither good nor bad.
    Seen,
    /// Nothing was shown.
    Idle,
}

impl Tone {
    pub fn chip(self, word: &str) -> Chip {
        Chip {
            tone: self,
            word: word.into(),
        }
    }

    /// As page.css names it.
    pub fn class(self) -> &'static str {
        match self {
            Self::Good => "pass",
            Self::Doubtful => "warn",
            Self::Bad => "fail",
            Self::Seen => "seen",
            Self::Idle => "idle",
        }
    }
}
