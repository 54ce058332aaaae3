//! What the model was shown in a step, and how often it was asked.

use std::collections::BTreeSet;

use super::facts::{Facts, RequestView};
use super::hook_run::HookRun;
use crate::client::PhaseIndex;
use crate::format::journal::{Reply, RequestClass};
use crate::hook::Role;
use crate::scenario::Text;

impl<'a> Facts<'a> {
    pub fn requests_of_class(
        &self,
        phase: PhaseIndex,
        class: RequestClass,
    ) -> impl DoubleEndedIterator<Item = &RequestView<'a>> {
        self.requests_in(phase)
            .iter()
            .filter(move |view| view.request.class == class)
    }

    pub fn reached_the_model(&self, phase: PhaseIndex) -> bool {
        self.requests_of_class(phase, RequestClass::Main)
            .next()
            .is_some()
    }

    /// How often the model was asked again after it had finished, in conversations of this class.
    /// To tell it that a call has ended in the background is no hook's doing, and does not count.
    pub fn continuations(&self, phase: PhaseIndex, class: RequestClass) -> usize {
        let woken = match self.turn_facts(phase) {
            Some(turn) if class == RequestClass::Main => turn.woken_by_tasks,
            _ => 0,
        };
        let requests = self.requests_of_class(phase, class);
        requests
            .skip_while(|view| view.request.reply != Reply::Done)
            .skip(1 + woken)
            .count()
    }

    /// Whether the step's own requests add `text` to a conversation, letter for letter.
    pub fn step_added(&self, phase: PhaseIndex, text: &str) -> bool {
        self.added_texts(phase).any(|added| added.contains(text))
    }

    /// Whether `text` reached the model during the step.
    ///
    /// Under the `cd` variation a hidden turn comes first, and the client sends the session's
    /// opening context with that turn. The user thinks of it as part of the first step, so it
    /// counts here. What the hidden turn's own hooks said does not.
    pub fn model_saw(&self, phase: PhaseIndex, text: &str) -> bool {
        if self.model_read(phase, text) {
            return true;
        }
        self.lead_in(phase)
            .any(|hidden| self.model_read(hidden, text) && !self.turn_hooks_said(hidden, text))
    }

    /// The plain texts that an expected one may stand for in the step's requests.
    pub fn plain_texts(&self, phase: PhaseIndex, text: &Text) -> BTreeSet<String> {
        let phases = self.lead_in(phase).chain([phase]);
        let added = phases.flat_map(|phase| self.added_texts(phase));
        text.plain_texts(added.map(|added| self.model_api.unescape(added)))
    }

    /// Whether a subagent's requests in the step hold `text`.
    pub fn subagent_saw(&self, phase: PhaseIndex, text: &str) -> bool {
        self.requests_of_class(phase, RequestClass::Subagent)
            .flat_map(|view| &view.new_texts)
            .any(|added| self.reads_as(added, text))
    }

    /// Whether the step's own requests add `text`, be it escaped or not.
    pub fn model_read(&self, phase: PhaseIndex, text: &str) -> bool {
        self.added_texts(phase)
            .any(|added| self.reads_as(added, text))
    }

    /// The same, once these passages are cut out of the requests.
    pub fn model_read_outside(&self, phase: PhaseIndex, text: &str, passages: &[&str]) -> bool {
        self.added_texts(phase).any(|added| {
            let mut rest = self.model_api.unescape(added).into_owned();
            for passage in passages {
                rest = rest.replace(&*self.model_api.unescape(passage), "\0");
            }
            rest.contains(&*self.model_api.unescape(text))
        })
    }

    /// A hook's own question to a model is no part of a conversation.
    fn added_texts(&self, phase: PhaseIndex) -> impl Iterator<Item = &'a str> {
        self.requests_in(phase)
            .iter()
            .filter(|view| view.request.class != RequestClass::Hook)
            .flat_map(|view| view.new_texts.iter().copied())
    }

    fn reads_as(&self, added: &str, text: &str) -> bool {
        added.contains(text) || self.model_api.unescape(added).contains(text)
    }

    fn turn_hooks_said(&self, phase: PhaseIndex, text: &str) -> bool {
        self.runs_in(phase)
            .iter()
            .any(|run| run.role != Role::OpensSession && says(run, text))
    }
}

/// In JSON the text may be escaped, so the context is searched as well as the output.
fn says(run: &HookRun<'_>, text: &str) -> bool {
    let context = run.answer.context.as_deref();
    run.stdout.contains(text) || context.is_some_and(|context| context.contains(text))
}
