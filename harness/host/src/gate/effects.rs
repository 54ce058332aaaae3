//! Whether an answer took effect, judged by what the client then did and never by its own status.

use super::faults::refusal;
use super::hook_runs::{Ending, HookRun};
use super::{Case, faults};
use crate::client::facts::{CallEnd, CallFacts};
use crate::journal::{Class, Reply};
use crate::plan::TurnKind;

pub const CONTEXT_PENDING: &str = "gave context, and no request followed";

/// How much of a hook's context reached the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// No request followed that could have held it.
    Unknown,
    Nothing,
    Part,
    Whole,
}

impl<'a> Case<'a> {
    pub fn own_call(&self, phase: usize) -> Option<&'a CallFacts> {
        self.reading
            .turns
            .get(&phase)?
            .calls
            .get(&self.turn(phase)?.own_call()?.id)
    }

    /// The texts that a step's requests add. A hook's own question to a model is not part of the conversation.
    pub fn added(&self, phase: usize) -> impl Iterator<Item = &'a str> {
        self.sights_in(phase)
            .iter()
            .filter(|sight| sight.request.class != Class::Hook)
            .flat_map(|sight| sight.texts.iter().copied())
    }

    /// The turn that moves to a subfolder takes the session's opening texts, which count to the first real prompt.
    /// What that turn's own hooks said does not.
    pub fn model_saw(&self, phase: usize, text: &str) -> bool {
        let said = |run: &HookRun<'_>| {
            run.event != "SessionStart"
                && (run.stdout.contains(text)
                    || run
                        .answer
                        .context
                        .as_ref()
                        .is_some_and(|c| c.contains(text)))
        };
        // Claude Code escapes a hook's imitation of its own tags, which the model reads all the same.
        let holds = |added: &str| {
            added.contains(text)
                || (added.contains("&lt;") && added.replace("&lt;", "<").contains(text))
        };
        let opening = self
            .lead_in(phase)
            .filter(|earlier| !self.runs_in(*earlier).iter().any(said));
        opening
            .chain([phase])
            .any(|phase| self.added(phase).any(holds))
    }

    pub fn reached_the_model(&self, phase: usize) -> bool {
        self.sights_in(phase)
            .iter()
            .any(|sight| sight.request.class == Class::Main)
    }

    /// How often the model was asked again after it had finished: in the main conversation, or in a subagent's.
    pub fn continuations(&self, phase: usize, class: Class) -> usize {
        let requests = self
            .sights_in(phase)
            .iter()
            .filter(|sight| sight.request.class == class);
        requests
            .skip_while(|sight| sight.request.reply != Reply::Done)
            .count()
            .saturating_sub(1)
    }

    pub fn context_reach(&self, run: &HookRun<'_>) -> Reach {
        let Some(context) = &run.answer.context else {
            return Reach::Unknown;
        };
        let life = self.course.life_at(run.rows[0]);
        let same_session = |phase: &usize| {
            *phase == run.phase
                || self
                    .turn(*phase)
                    .is_none_or(|turn| turn.kind != TurnKind::Clear)
        };

        let later = (run.phase..self.course.reached())
            .take_while(same_session)
            .take(8)
            .flat_map(|phase| self.sights_in(phase));
        let later = later.filter(|sight| {
            sight.row > run.rows[0]
                && sight.request.class != Class::Hook
                && self.course.life_at(sight.row) == life
        });
        let wanted = letters(context);
        let (mut best, mut was_due) = (Reach::Unknown, false);
        for sight in later {
            was_due |= sight.phase == run.phase || run.event == "SessionStart";
            best = best.max(
                sight
                    .texts
                    .iter()
                    .map(|text| reach(&wanted, &letters(text)))
                    .max()
                    .unwrap_or(Reach::Nothing),
            );
            if best > Reach::Nothing {
                break;
            }
        }

        if best == Reach::Nothing && (!was_due || run.is_async()) {
            Reach::Unknown
        } else {
            best
        }
    }

    /// What one run came to, in words that do not depend on ids or times.
    pub fn effect_of(&self, run: &HookRun<'_>) -> String {
        if let Some(fault) =
            faults::of_run(self, run).filter(|fault| fault.certain && refusal(self, run).is_none())
        {
            return fault.what;
        }
        let (answer, call) = (&run.answer, self.own_call(run.phase));
        let refuses = refusal(self, run).is_some();
        let outcome = match run.event.as_str() {
            _ if run.ending == Ending::Unfinished => "was still running",
            _ if run.marker.is_some() => "left its marker",
            "PreToolUse" | "PermissionRequest"
                if refuses && call.is_some_and(|call| call.end == CallEnd::Ran) =>
            {
                "refused, but the tool ran"
            }
            "PreToolUse" | "PermissionRequest" if refuses => "refused the call",
            "Stop" | "SubagentStop" if refuses => {
                let class = if run.event == "Stop" {
                    Class::Main
                } else {
                    Class::Subagent
                };
                if self.continuations(run.phase, class) > 0 {
                    "made the turn go on"
                } else {
                    "asked to go on, but the turn ended"
                }
            }
            "UserPromptSubmit" | "UserPromptExpansion" if refuses || answer.halt.is_some() => {
                if self.reached_the_model(run.phase) {
                    "refused, but the prompt reached the model"
                } else {
                    "stopped the prompt"
                }
            }
            "PreCompact" if refuses || answer.halt.is_some() => {
                if self
                    .reading
                    .turns
                    .get(&run.phase)
                    .is_some_and(|turn| turn.compacted)
                {
                    "refused, but the compaction ran"
                } else {
                    "stopped the compaction"
                }
            }
            _ if refuses => "objected",
            _ if answer.halt.is_some() => "asked to stop the turn",
            _ if answer.asks && call.is_some_and(|call| call.asked_by_hook) => {
                "sent the call to the user"
            }
            _ if answer.rewrite.is_some() => "gave the call new input",
            _ if answer.context.is_some() => match self.context_reach(run) {
                Reach::Whole => "its context reached the model",
                Reach::Part => "only part of its context reached the model",
                Reach::Nothing => "its context did not reach the model",
                Reach::Unknown => CONTEXT_PENDING,
            },
            _ if answer.message.is_some() => "gave the user a message",
            "PreToolUse" | "PermissionRequest"
                if call.is_some_and(|call| call.end == CallEnd::Ran) =>
            {
                "let the call through"
            }
            _ => "had no objection",
        };
        outcome.into()
    }
}

/// Clients wrap and escape context, so only its letters and digits are compared.
fn letters(text: &str) -> String {
    let unescaped = text
        .replace("&lt;", "")
        .replace("&gt;", "")
        .replace("&amp;", "");
    unescaped.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Looks for the context piece by piece and in order, so that a cut is seen even in repetitive text.
fn reach(context: &str, shown: &str) -> Reach {
    let characters: Vec<char> = context.chars().collect();
    let pieces: Vec<String> = characters.chunks(80).map(String::from_iter).collect();
    if pieces.first().is_some_and(|first| !shown.contains(first)) {
        return Reach::Nothing;
    }
    let mut rest = shown;
    let missing: Vec<usize> = (0..pieces.len())
        .filter(|&at| {
            rest.split_once(&pieces[at])
                .map(|(_, after)| rest = after)
                .is_none()
        })
        .collect();
    // A client may escape a tag or two, which loses a piece here and there.
    if missing.len() * 10 > pieces.len().max(30) {
        Reach::Part
    } else {
        Reach::Whole
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_is_seen_even_where_the_text_repeats() {
        let context = "Keepcommitssmall".repeat(700);
        assert_eq!(
            reach(&context, &format!("before{context}after")),
            Reach::Whole
        );
        assert_eq!(reach(&context, &context[..2000]), Reach::Part);
        assert_eq!(reach(&context, "other"), Reach::Nothing);
        let nine_tenths = context.len() / 10 * 9;
        assert_eq!(
            [0, 1].map(|less| reach(&context, &context[..nine_tenths - less])),
            [Reach::Whole, Reach::Part]
        );
    }
}
