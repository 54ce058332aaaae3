//! Decides what the stand-in model replies in one turn: each of the turn's calls, and then that it
//! is done.

use std::collections::HashMap;
use std::path::Path;
use std::slice;

use tenterhook_core::client::{Call, Turn, TurnKind};
use tenterhook_core::format::journal::{Reply, RequestClass};
use tenterhook_core::scenario::file::Judge;

/// How often the stand-in says that it is done to one conversation in one turn. A hook can make a
/// turn go on, and some clients never give up. Those that do, give up just before this.
const MAX_ENDINGS: usize = 10;
/// For every class together, against a hook that loops in some other way.
const MAX_REQUESTS: usize = 200;

pub struct Script<'a> {
    pub turn: &'a Turn,
    pub last_call: Option<&'a Call>,
    calls_left: slice::Iter<'a, Call>,
    requests: usize,
    /// By conversation.
    endings: HashMap<String, usize>,
}

impl<'a> Script<'a> {
    /// None for a turn that must not reach a model.
    pub fn for_turn(turn: &'a Turn) -> Option<Self> {
        match turn.kind {
            TurnKind::Probe | TurnKind::Clear => None,
            TurnKind::Model | TurnKind::Compact => Some(Self {
                turn,
                last_call: None,
                calls_left: turn.calls.iter(),
                requests: 0,
                endings: HashMap::new(),
            }),
        }
    }

    /// An older client labels no request, but a compaction's turn has only the one kind.
    pub fn true_class(&self, routed: RequestClass) -> RequestClass {
        if routed == RequestClass::Main && self.turn.kind == TurnKind::Compact {
            RequestClass::Compaction
        } else {
            routed
        }
    }

    /// None if the turn does not account for such a request, or has it fail. `judge` is the answer
    /// for a hook that asks a model, where there is such a hook.
    pub fn reply(
        &mut self,
        class: RequestClass,
        conversation: &str,
        judge: Option<&Judge>,
    ) -> Option<Reply> {
        if self.turn.outage == Some(class) {
            return None;
        }
        self.requests += 1;
        if self.requests > MAX_REQUESTS {
            return Some(Reply::CutOff);
        }
        if class == RequestClass::Hook {
            return judge.map(|judge| Reply::Judgement {
                ok: judge.ok,
                reason: judge.reason.clone(),
            });
        }
        if class == RequestClass::Main
            && let Some(call) = self.calls_left.find(|call| is_due(call))
        {
            self.last_call = Some(call);
            return Some(Reply::Call(call.id.clone()));
        }

        let endings = self.endings.entry(conversation.into()).or_default();
        if *endings >= MAX_ENDINGS {
            return Some(Reply::CutOff);
        }
        *endings += 1;
        Some(Reply::Done)
    }
}

fn is_due(call: &Call) -> bool {
    match &call.only_if_file {
        Some(path) => Path::new(path).exists(),
        None => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(id: &str, only_if_file: Option<&str>) -> Call {
        Call {
            id: id.into(),
            only_if_file: only_if_file.map(String::from),
            ..Call::default()
        }
    }

    #[test]
    fn only_the_main_conversation_gets_the_calls_that_are_due() {
        let turn = Turn {
            calls: vec![call("skipped", Some("/no/such/file")), call("made", None)],
            ..Turn::default()
        };
        let mut script = Script::for_turn(&turn).unwrap();
        let replies = [
            script.reply(RequestClass::Subagent, "other", None),
            script.reply(RequestClass::Hook, "hook", None),
            script.reply(RequestClass::Main, "main", None),
            script.reply(RequestClass::Main, "main", None),
        ];
        let call = Reply::Call("made".into());
        assert_eq!(
            replies,
            [Some(Reply::Done), None, Some(call), Some(Reply::Done)]
        );
    }

    #[test]
    fn a_conversation_that_will_not_end_is_cut_off_alone() {
        let turn = Turn::default();
        let mut script = Script::for_turn(&turn).unwrap();
        for _ in 0..MAX_ENDINGS {
            assert_eq!(
                script.reply(RequestClass::Main, "main", None),
                Some(Reply::Done)
            );
        }
        assert_eq!(
            script.reply(RequestClass::Main, "main", None),
            Some(Reply::CutOff)
        );
        assert_eq!(
            script.reply(RequestClass::Subagent, "other", None),
            Some(Reply::Done)
        );
    }
}
