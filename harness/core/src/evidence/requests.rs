//! Rebuilds each model request from its parts, and finds what it adds to its conversation.
//!
//! A request repeats the whole conversation, so the journal keeps each part once. Only what is
//! new in a request can be a hook's doing in that step.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::breach::Breach;
use super::facts::{Facts, RequestView};
use crate::client::{ModelApi, PhaseIndex, SETUP_PHASE, Timeline, Turn, TurnFacts, TurnKind};
use crate::format::journal::{Entry, ModelRequest, Reply, RequestClass, RowIndex, part_id};
use crate::rules::Rejections;

/// Every request whose parts are all there, in the journal's order.
pub fn rebuild<'a>(facts: &Facts<'a>, rejections: &mut Rejections<Breach>) -> Vec<RequestView<'a>> {
    let own_words = scenario_words(facts);
    let mut parts = Parts {
        timeline: &facts.timeline,
        rows: HashMap::new(),
    };
    let mut conversations: HashMap<&str, Conversation<'a>> = HashMap::new();
    // A new era begins each time that the model starts afresh. A conversation that has not been
    // seen yet has era 0, and so continues nothing.
    let mut era = 1;
    let mut views = Vec::new();

    for (row, entry) in facts.timeline.entries() {
        let phase = facts.timeline.phase_of[row];
        if begins_an_era(facts, phase, entry) && !resumes(facts, row, entry) {
            era += 1;
        }
        if let Entry::Part { id, raw } = entry
            && !parts.add(row, id, raw)
        {
            rejections.add(Breach::BadPart, [row]);
        }
        let Entry::ModelRequest(request) = entry else {
            continue;
        };
        let conversation = conversations.entry(&request.conversation).or_default();
        let Some(mut new_texts) = conversation.advance(request, era, &parts, facts.model_api)
        else {
            rejections.add(Breach::MissingPart, [row]);
            continue;
        };
        // The scenario's own words would meet an expectation with no hook at all.
        if request.class != RequestClass::Hook {
            new_texts.retain(|text| !own_words.contains(text.trim()));
        }
        views.push(RequestView {
            row,
            phase,
            request,
            new_texts,
        });
    }
    views
}

/// After a restart, a compaction or a cleared session, everything is new to the model again.
fn begins_an_era(facts: &Facts<'_>, phase: PhaseIndex, entry: &Entry) -> bool {
    if matches!(entry, Entry::Step { .. }) && phase != SETUP_PHASE {
        return facts.was_compacted(phase - 1) || facts.clears(phase - 1);
    }
    matches!(entry, Entry::Start { .. })
}

/// A resumed process goes on with the conversation that the last one left.
fn resumes(facts: &Facts<'_>, row: RowIndex, entry: &Entry) -> bool {
    matches!(entry, Entry::Start { .. }) && facts.timeline.is_of_a_resume(facts.spec, row)
}

/// The prompts and the subagents' tasks.
fn scenario_words<'a>(facts: &Facts<'a>) -> HashSet<&'a str> {
    let turns = facts.timeline.plan.iter().filter_map(|phase| phase.turn());
    let steps = facts.spec.scenario.steps.iter();
    let prompts = turns.map(|turn| turn.prompt.as_str());
    let tasks = steps.filter_map(|step| step.written.subagent.as_deref());
    prompts.chain(tasks).map(str::trim).collect()
}

/// The parts seen so far.
struct Parts<'a, 'b> {
    timeline: &'b Timeline<'a>,
    rows: HashMap<&'a str, RowIndex>,
}

impl<'a> Parts<'a, '_> {
    /// Says whether the part is sound: its id fits its text, and no earlier part has that id.
    fn add(&mut self, row: RowIndex, id: &'a str, raw: &str) -> bool {
        id == part_id(raw) && self.rows.insert(id, row).is_none()
    }

    fn get(&self, id: &str) -> Option<&'a Value> {
        Some(self.timeline.json(*self.rows.get(id)?))
    }
}

/// A conversation as its last request left it.
#[derive(Default)]
struct Conversation<'a> {
    messages: Vec<&'a Value>,
    fields: Option<&'a BTreeMap<String, String>>,
    era: usize,
}

impl<'a> Conversation<'a> {
    /// Moves on to this request, and gives the texts that are new in it. `None` means that one of
    /// its parts is missing.
    fn advance(
        &mut self,
        request: &'a ModelRequest,
        era: usize,
        parts: &Parts<'a, '_>,
        api: &dyn ModelApi,
    ) -> Option<Vec<&'a str>> {
        // Each of a hook's questions stands alone.
        let continues = self.era == era && request.class != RequestClass::Hook;
        self.era = era;

        if request.shared > self.messages.len() {
            return None;
        }
        let replaced = self.messages.split_off(request.shared);
        let added: Option<Vec<&Value>> = request.messages.iter().map(|id| parts.get(id)).collect();
        self.messages.extend(added?);
        let mut texts = if continues {
            texts_not_in(&self.messages[request.shared..], &replaced, api)
        } else {
            texts_not_in(&self.messages, &[], api)
        };

        let earlier_fields = self.fields.replace(&request.fields);
        for (name, id) in &request.fields {
            let is_unchanged = earlier_fields.is_some_and(|earlier| earlier.get(name) == Some(id));
            if !continues || !is_unchanged {
                texts.extend(api.field_texts(request.class, name, parts.get(id)?));
            }
        }
        Some(texts)
    }
}

/// A client rewrites its latest messages, as when it moves a cache marker. So each text of the
/// replaced messages cancels one equal text of the new ones.
fn texts_not_in<'a>(new: &[&'a Value], replaced: &[&'a Value], api: &dyn ModelApi) -> Vec<&'a str> {
    let mut times_before: HashMap<&str, usize> = HashMap::new();
    for text in replaced
        .iter()
        .flat_map(|message| api.message_texts(message))
    {
        *times_before.entry(text).or_default() += 1;
    }
    let mut texts = Vec::new();
    for text in new.iter().flat_map(|message| api.message_texts(message)) {
        match times_before.get_mut(text) {
            Some(times @ 1..) => *times -= 1,
            _ => texts.push(text),
        }
    }
    texts
}

/// The second witness of a request is the client's own frame with the stand-in's reply.
pub fn check_replies_were_heard(facts: &Facts<'_>, rejections: &mut Rejections<Breach>) {
    for phase in facts.timeline.phases_ended() {
        if let Some(turn) = facts.turn(phase)
            && let Some(heard) = facts.turn_facts(phase)
            && matches!(turn.kind, TurnKind::Model | TurnKind::Compact)
        {
            let agrees = calls_were_heard(facts, phase, turn, heard)
                && endings_were_heard(facts, phase, heard);
            if !agrees {
                rejections.add(Breach::RepliesNotHeard, [heard.sent]);
            }
        } else if let Some(stray) = facts.requests_in(phase).first() {
            rejections.add(Breach::RequestOutsideTurn, [stray.row]);
        }
    }
}

fn calls_were_heard(facts: &Facts<'_>, phase: PhaseIndex, turn: &Turn, heard: &TurnFacts) -> bool {
    let mut called = Vec::new();
    for view in facts.requests_of_class(phase, RequestClass::Main) {
        if let Reply::Call(id) = &view.request.reply {
            called.push(id);
        }
    }
    // The stand-in may skip a scripted call, but keeps their order.
    let mut scripted = turn.calls.iter();
    let are_in_order = called.iter().all(|id| scripted.any(|call| call.id == **id));
    // A built-in's calls are sound, so none of those can have been dropped.
    let may_hide_some = heard.hides_dropped_calls && !facts.spec.inputs.scenario.built_in;

    are_in_order
        && heard.calls.keys().all(|id| called.contains(&id))
        && (heard.calls.len() == called.len() || may_hide_some)
}

fn endings_were_heard(facts: &Facts<'_>, phase: PhaseIndex, heard: &TurnFacts) -> bool {
    let main = facts.requests_of_class(phase, RequestClass::Main);
    let endings = main
        .filter(|view| view.request.reply == Reply::Done)
        .count();
    let summaries = facts
        .requests_of_class(phase, RequestClass::Compaction)
        .count();
    let subagent_requests = facts
        .requests_of_class(phase, RequestClass::Subagent)
        .count();

    let compacted_without_summary = heard.compacted && summaries == 0;
    // Only a hook can make a subagent ask again, and the synthetic plugin has no such hook.
    let subagent_asked_again = facts.spec.is_synthetic && subagent_requests > 1;
    endings == heard.endings_heard && !compacted_without_summary && !subagent_asked_again
}
