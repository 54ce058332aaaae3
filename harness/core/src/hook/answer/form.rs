//! [`AnswerForm`]: the ways in which a hook tries to stop a call, whether or not its client agrees.

use super::types::EXIT_REFUSE;
use crate::format::journal::HookEnd;
use crate::util::json;

/// Where hooks differ, the earlier form is the one that decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AnswerForm {
    Exit2,
    Deny,
    Block,
    Ask,
}

impl AnswerForm {
    pub const ALL: [Self; 4] = [Self::Exit2, Self::Deny, Self::Block, Self::Ask];

    /// That of the hooks' answers to one call. `None` too where they cannot safely be given again.
    pub fn of_all(ends: &[HookEnd]) -> Option<Self> {
        let forms = ends.iter().filter_map(Self::of);
        forms.min().filter(|_| ends.iter().all(can_be_repeated))
    }

    fn of(end: &HookEnd) -> Option<Self> {
        let object = json::parse(&end.stdout);
        let permission = &object["hookSpecificOutput"]["permissionDecision"];
        if end.exit == Some(EXIT_REFUSE) {
            Some(Self::Exit2)
        } else if permission == "deny" {
            Some(Self::Deny)
        } else if object["decision"] == "block" {
            Some(Self::Block)
        } else {
            (permission == "ask").then_some(Self::Ask)
        }
    }

    /// A phase's label holds it, so it is frozen.
    pub fn word(self) -> &'static str {
        match self {
            Self::Exit2 => "exit 2",
            Self::Deny => "deny",
            Self::Block => "block",
            Self::Ask => "ask",
        }
    }
}

/// New input would turn a harmless call into the row itself. And a shell cannot print a NUL.
fn can_be_repeated(end: &HookEnd) -> bool {
    let object = json::parse(&end.stdout);
    let rewrites = !object["hookSpecificOutput"]["updatedInput"].is_null();
    end.exit.is_some() && !rewrites && !end.stdout.contains('\0') && !end.stderr.contains('\0')
}
