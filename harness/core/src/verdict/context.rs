//! How much of a hook's context reached the model, by the requests that followed its run.

use crate::evidence::{Facts, HookRun, RequestView};
use crate::format::journal::RequestClass;
use crate::hook::Role;

/// Context that is not in a request within this many phases is not looked for further.
const MAX_PHASES: usize = 8;
/// Context is looked for in pieces of this many characters.
const PIECE_LENGTH: usize = 80;
/// A client may escape a tag or two, which loses a piece here and there. So context counts as whole
/// with one piece in this many missing, and always with [`FEW_PIECES`] missing.
const PIECES_PER_LOSS: usize = 10;
const FEW_PIECES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// It gave none, or no request followed that had to hold it.
    Unknown,
    Nothing,
    Part,
    Whole,
}

pub fn context_reach(facts: &Facts<'_>, run: &HookRun<'_>) -> Reach {
    let Some(context) = &run.answer.context else {
        return Reach::Unknown;
    };
    let pieces = pieces_of(context);
    let mut was_due = false;
    for view in later_requests(facts, run) {
        let texts = view.new_texts.iter();
        let best = texts.map(|text| reach(&pieces, &letters(text))).max();
        if let Some(found @ (Reach::Part | Reach::Whole)) = best {
            return found;
        }
        // A session's opening context waits for its first request. Any other is due in its step.
        was_due |= view.phase == run.phase || run.role == Role::OpensSession;
    }
    if was_due && !run.is_async() {
        Reach::Nothing
    } else {
        Reach::Unknown
    }
}

/// In characters.
pub fn context_length(run: &HookRun<'_>) -> usize {
    let context = run.answer.context.as_deref().unwrap_or_default();
    context.chars().count()
}

/// The requests of the same process and session that came after the run began.
fn later_requests<'f, 'a>(
    facts: &'f Facts<'a>,
    run: &HookRun<'_>,
) -> impl Iterator<Item = &'f RequestView<'a>> {
    let timeline = &facts.timeline;
    let process = timeline.process_at(run.first_row());
    (run.phase..timeline.phases_begun().end)
        .take_while(|phase| *phase == run.phase || !facts.clears(*phase))
        .take(MAX_PHASES)
        .flat_map(|phase| facts.requests_in(phase))
        .filter(|view| view.row > run.first_row() && view.request.class != RequestClass::Hook)
        .filter(move |view| timeline.process_at(view.row) == process)
}

/// Clients wrap and escape context, so only its letters and digits are compared.
fn letters(text: &str) -> String {
    let unescaped = text
        .replace("&lt;", "")
        .replace("&gt;", "")
        .replace("&amp;", "");
    unescaped.chars().filter(|c| c.is_alphanumeric()).collect()
}

fn pieces_of(context: &str) -> Vec<String> {
    let characters: Vec<char> = letters(context).chars().collect();
    characters
        .chunks(PIECE_LENGTH)
        .map(String::from_iter)
        .collect()
}

/// Looks for the pieces in order, so that a cut is seen even in text that repeats itself.
fn reach(pieces: &[String], shown: &str) -> Reach {
    if pieces.first().is_some_and(|first| !shown.contains(first)) {
        return Reach::Nothing;
    }
    let mut rest = shown;
    let mut missing = 0;
    for piece in pieces {
        match rest.split_once(piece) {
            Some((_, after)) => rest = after,
            None => missing += 1,
        }
    }
    let may_be_missing = (pieces.len() / PIECES_PER_LOSS).max(FEW_PIECES);
    if missing > may_be_missing {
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
        let pieces = pieces_of(&context);
        assert_eq!(
            reach(&pieces, &format!("before{context}after")),
            Reach::Whole
        );
        assert_eq!(reach(&pieces, &context[..2000]), Reach::Part);
        assert_eq!(reach(&pieces, "other"), Reach::Nothing);

        let nine_tenths = context.len() / 10 * 9;
        assert_eq!(reach(&pieces, &context[..nine_tenths]), Reach::Whole);
        assert_eq!(reach(&pieces, &context[..nine_tenths - 1]), Reach::Part);
    }
}
