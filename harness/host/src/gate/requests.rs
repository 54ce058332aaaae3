//! Rebuilds each model request from its parts, and finds what it adds to its conversation.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::Case;
use crate::journal::{Class, Entry, ModelRequest, Reply, part_id};
use crate::plan::TurnKind;
use crate::rules::{self, Findings};

/// What the model was shown anew in one request.
pub struct Sight<'a> {
    pub row: usize,
    pub phase: usize,
    pub request: &'a ModelRequest,
    pub texts: Vec<&'a str>,
}

#[derive(Default)]
struct Conversation<'a> {
    messages: Vec<&'a Value>,
    fields: Option<&'a BTreeMap<String, String>>,
    /// The era of its last request. A restart, a compaction or a cleared session makes everything new again.
    era: usize,
}

pub fn read<'a>(case: &Case<'a>, findings: &mut Findings) -> Vec<Sight<'a>> {
    let (mut parts, mut conversations) = (HashMap::new(), HashMap::<&str, Conversation<'_>>::new());
    let (mut sights, mut era) = (Vec::new(), 1);
    let prompts: std::collections::HashSet<&str> = own_words(case).collect();
    for (row, entry) in case.entries() {
        let phase = case.course.phase_of[row];
        match entry {
            Entry::Start { .. } => era += 1,
            Entry::Step { .. } if phase > 0 => {
                let compacted = case
                    .reading
                    .turns
                    .get(&(phase - 1))
                    .is_some_and(|turn| turn.compacted);
                era += usize::from(
                    compacted
                        || case
                            .turn(phase - 1)
                            .is_some_and(|turn| turn.kind == TurnKind::Clear),
                );
            }
            Entry::Part { id, raw }
                if *id != part_id(raw) || parts.insert(id.as_str(), row).is_some() =>
            {
                findings
                    .reject(
                        &rules::REQUESTS_WHOLE,
                        "a part of a model request is altered or repeated",
                    )
                    .at([row]);
            }
            Entry::ModelRequest(request) => {
                let part = |id: &String| {
                    parts
                        .get(id.as_str())
                        .map(|row: &usize| case.course.rows[*row].json())
                };
                match additions(
                    case,
                    request,
                    conversations.entry(&request.conversation).or_default(),
                    era,
                    &part,
                ) {
                    Some(mut texts) => {
                        texts.retain(|text| {
                            request.class == Class::Hook || !prompts.contains(text.trim())
                        });
                        sights.push(Sight {
                            row,
                            phase,
                            request,
                            texts,
                        });
                    }
                    None => {
                        _ = findings
                            .reject(
                                &rules::REQUESTS_WHOLE,
                                "a model request lacks one of its parts",
                            )
                            .at([row])
                    }
                }
            }
            _ => {}
        }
    }
    check_answers_heard(case, &sights, findings);
    sights
}

fn own_words<'a>(case: &Case<'a>) -> impl Iterator<Item = &'a str> {
    let prompts = case
        .course
        .plan
        .iter()
        .filter_map(|phase| Some(phase.turn()?.prompt.trim()));
    prompts.chain(
        case.brief
            .scenario
            .steps
            .iter()
            .filter_map(|step| Some(step.written.subagent.as_deref()?.trim())),
    )
}

/// A client rewrites its latest messages, so the texts of the part that changed are compared as multisets.
fn additions<'a>(
    case: &Case<'a>,
    request: &'a ModelRequest,
    conversation: &mut Conversation<'a>,
    era: usize,
    part: &dyn Fn(&String) -> Option<&'a Value>,
) -> Option<Vec<&'a str>> {
    let model = case.brief.client.model();
    let continues =
        std::mem::replace(&mut conversation.era, era) == era && request.class != Class::Hook;
    let mut before: HashMap<&str, usize> = HashMap::new();
    for text in conversation
        .messages
        .get(request.shared..)?
        .iter()
        .filter(|_| continues)
        .flat_map(|message| model.texts(message))
    {
        *before.entry(text).or_default() += 1;
    }
    conversation.messages.truncate(request.shared);
    conversation.messages.extend(
        request
            .messages
            .iter()
            .map(part)
            .collect::<Option<Vec<_>>>()?,
    );
    let is_new = |text: &&'a str| {
        before
            .get_mut(text)
            .filter(|left| **left > 0)
            .map(|left| *left -= 1)
            .is_none()
    };
    let changed = &conversation.messages[if continues { request.shared } else { 0 }..];
    let mut texts: Vec<&str> = changed
        .iter()
        .flat_map(|message| model.texts(message))
        .filter(is_new)
        .collect();

    let earlier = conversation
        .fields
        .replace(&request.fields)
        .filter(|_| continues);
    for (name, id) in request
        .fields
        .iter()
        .filter(|(name, id)| earlier.is_none_or(|earlier| earlier.get(*name) != Some(id)))
    {
        texts.extend(model.field_texts(request.class, name, part(id)?));
    }
    Some(texts)
}

/// The second witness of a request is the client's own frame with the stand-in's answer.
fn check_answers_heard(case: &Case<'_>, sights: &[Sight<'_>], findings: &mut Findings) {
    let mut replies: BTreeMap<usize, Vec<&Sight<'_>>> = BTreeMap::new();
    sights
        .iter()
        .for_each(|sight| replies.entry(sight.phase).or_default().push(sight));
    for (phase, _) in case.phases() {
        let replies = replies.remove(&phase).unwrap_or_default();
        let turn = case
            .turn(phase)
            .filter(|turn| matches!(turn.kind, TurnKind::Model | TurnKind::Compact));
        let (Some(turn), Some(facts)) = (turn, case.reading.turns.get(&phase)) else {
            let stray = replies.iter().map(|sight| sight.row).next();
            stray.into_iter().for_each(|row| {
                _ = findings
                    .reject(
                        &rules::REQUESTS_WHOLE,
                        "a request was answered in a step with no model turn",
                    )
                    .at([row])
            });
            continue;
        };
        let main = || {
            replies
                .iter()
                .map(|sight| sight.request)
                .filter(|request| request.class == Class::Main)
        };
        let called: Vec<&String> = main()
            .filter_map(|request| {
                if let Reply::Call(id) = &request.reply {
                    Some(id)
                } else {
                    None
                }
            })
            .collect();
        let mut scripted = turn.calls.iter();
        let as_scripted = called.iter().all(|id| scripted.any(|call| call.id == **id));
        let heard = facts.calls.keys().all(|id| called.contains(&id))
            && (facts.calls.len() == called.len()
                || (facts.hides_dropped_calls && !case.brief.inputs.scenario.built_in));
        let summarised = replies
            .iter()
            .any(|sight| sight.request.class == Class::Compaction);
        let dones = main()
            .filter(|request| request.reply == Reply::Done)
            .count();
        // Only a SubagentStop hook makes a subagent ask again, and the synthetic plugin has none.
        let repeated = case.brief.synthetic
            && replies
                .iter()
                .filter(|sight| sight.request.class == Class::Subagent)
                .count()
                > 1;
        if !as_scripted
            || !heard
            || dones != facts.dones
            || (facts.compacted && !summarised)
            || repeated
        {
            findings
                .reject(
                    &rules::REQUESTS_WHOLE,
                    "the client's frames do not show the answers that the stand-in gave",
                )
                .at([facts.sent]);
        }
    }
}
