//! Gives a sound hook a bad answer or a bad ending, in the recorder's rows and the client's alike.

use std::collections::BTreeMap;

use super::sound_hook::{RecordedHook, declared_hooks, sound_hooks, sound_hooks_with};
use crate::controls::forgery::{ForgedAnswer, Forgery, change_raw_json};
use crate::controls::sound::SoundReceipt;
use crate::format::frozen::Effect;
use crate::format::inputs::{CheckPart, Purpose};
use crate::format::journal::{Entry, HookEnd, RequestClass};
use crate::format::observation::{Activity, Connection, Origin, Program};
use crate::format::receipt::Receipt;
use crate::hook::Role;
use crate::rules::Rule;
use crate::verdict::{Reach, context_reach};

/// A shell's exit code when it cannot find a program.
const NOT_FOUND: i32 = 127;
/// The exit code by which a hook refuses.
const REFUSED: i32 = 2;
const SLOWER_BY_MS: u64 = 9000;
/// A long context has this many sentences, of which the model gets this many bytes.
const CONTEXT_SENTENCES: usize = 2000;
const CONTEXT_BYTES_SHOWN: usize = 2000;
/// How many more times a hook that holds on makes the turn go round.
const EXTRA_ROUNDS: u32 = 8;
/// A round's number goes this far up in the recorder's id of a run, clear of any real id.
const ROUND_SHIFT: u32 = 24;

pub fn lack_a_program(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    not_finding(sound, "absent")
}

pub fn lack_a_compiler(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    not_finding(sound, "clang++")
}

fn not_finding(sound: &SoundReceipt<'_>, program: &str) -> Option<Receipt> {
    let hook = sound_hooks(sound).next()?;
    let complaint = format!("sh: 1: {program}: not found\n");
    let mut forgery = always_answering(sound, &hook, ForgedAnswer::error(NOT_FOUND, &complaint));
    change_activity(&mut forgery, &hook, |activity| {
        activity.missing_programs = [program.into()].into();
        activity.gave_up_on = None;
    });
    forgery.finish()
}

pub fn give_up_on_a_program(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let hook = sound_hooks(sound).next()?;
    let mut forgery = always_answering(sound, &hook, ForgedAnswer::success(""));
    change_activity(&mut forgery, &hook, |activity| {
        activity.programs.clear();
        activity.connections.remove(&Connection::Registry);
        activity.missing_programs = ["absent".into()].into();
        activity.gave_up_on = Some("absent".into());
    });
    let is_observed = hook.runs.iter().all(|run| run.tree.is_some());
    forgery.finish().filter(|_| is_observed)
}

fn change_activity(
    forgery: &mut Forgery<'_>,
    hook: &RecordedHook<'_>,
    edit: impl Fn(&mut Activity),
) {
    for tree in hook.runs.iter().filter_map(|run| run.tree) {
        forgery.change(tree.row, |entry| {
            if let Entry::Observation(tree) = entry {
                edit(&mut tree.activity);
            }
        });
    }
}

pub fn crash(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let hook = sound_hooks(sound).next()?;
    always_answering(sound, &hook, ForgedAnswer::CRASH).finish()
}

pub fn crash_in_a_copied_program(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let hook = sound_hooks(sound).next()?;
    let answer = ForgedAnswer::error(1, "lone-program lacks its library\n");
    let mut forgery = always_answering(sound, &hook, answer);
    forgery.change_inputs(|inputs| {
        inputs.added.insert("lone-program".into());
    });
    let started = Program {
        path: "/usr/bin/lone-program".into(),
        argv: vec!["lone-program".into()],
    };
    change_activity(&mut forgery, &hook, |activity| {
        activity.programs = vec![started.clone()];
    });
    forgery.finish()
}

/// A hook had another effect on the newer node than it is seen to have on this one.
pub fn differ_on_an_older_node(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let CheckPart::OlderNode(before) = sound.spec().inputs.check_part()? else {
        return None;
    };
    if before.is_empty() || sound.breaks(Rule::OlderNode) {
        return None;
    }
    Forgery::of(sound)
        .change_inputs(|inputs| {
            if let Purpose::Check {
                part: CheckPart::OlderNode(before),
                ..
            } = &mut inputs.purpose
            {
                for effect in before.values_mut() {
                    *effect = Effect::LeftMarker.to_string();
                }
            }
        })
        .finish()
}

pub fn print_text_first(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let hook = sound_hooks(sound).next()?;
    let answer = ForgedAnswer::success("checking\n{\"decision\":\"block\"}\n");
    always_answering(sound, &hook, answer).finish()
}

pub fn refuse_every_call(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    // With an `if`, a guard sees only calls that it may well be right to refuse.
    let mut guards = sound_hooks_with(sound, Role::GatesTool);
    let guard = guards.find(|hook| hook.declaration.condition().is_none())?;
    always_answering(sound, &guard, ForgedAnswer::error(REFUSED, "no\n")).finish()
}

/// A hook prints plain text on an event where the client does nothing with it.
pub fn print_to_nobody(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let hook = sound_hooks(sound).find(|hook| {
        let event = sound.spec().event(&hook.declaration.event);
        // Where a client drops it on these, that is worse than a message to nobody.
        let is_meant_for_more = matches!(
            event.role,
            Role::OpensSession | Role::GatesPrompt | Role::AnswersApproval
        );
        !is_meant_for_more
            && !event.capabilities.plain_is_context
            && !event.capabilities.plain_is_data
    })?;
    always_answering(sound, &hook, ForgedAnswer::success("a note\n")).finish()
}

/// A hook that was sound in `check`'s first run cannot start from a path with a space.
pub fn split_a_path(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let CheckPart::Spaces(sound_before) = sound.spec().inputs.check_part()? else {
        return None;
    };
    let answer = ForgedAnswer::error(NOT_FOUND, "sh: 1: /sandbox/my: not found\n");
    break_what_was_sound(sound, sound_before, answer)
}

/// Such a hook crashes without a file that git ignores.
pub fn crash_as_published(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let CheckPart::Published(publication) = sound.spec().inputs.check_part()? else {
        return None;
    };
    let answer = ForgedAnswer::CRASH;
    break_what_was_sound(sound, &publication.effects, answer).filter(|_| publication.is_ignored)
}

fn break_what_was_sound(
    sound: &SoundReceipt<'_>,
    sound_before: &BTreeMap<String, String>,
    answer: ForgedAnswer<'_>,
) -> Option<Receipt> {
    if sound.breaks(Rule::PathWithSpace) || sound.breaks(Rule::AsPublished) {
        return None;
    }
    let hook = declared_hooks(sound)
        .iter()
        .filter(|hook| sound_before.contains_key(&hook.key()))
        .find_map(|hook| RecordedHook::of(sound, hook))?;
    always_answering(sound, &hook, answer).finish()
}

fn always_answering<'a>(
    sound: &'a SoundReceipt<'a>,
    hook: &RecordedHook<'_>,
    answer: ForgedAnswer<'_>,
) -> Forgery<'a> {
    let mut forgery = Forgery::of(sound);
    for run in &hook.runs {
        forgery.set_answer(run, answer);
    }
    forgery
}

pub fn time_out(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    change_each_ending(sound, |end| {
        end.exit = None;
        end.partial = true;
    })
}

pub fn slow_down(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    change_each_ending(sound, |end| {
        end.duration_ms = end.duration_ms.saturating_add(SLOWER_BY_MS);
    })
}

fn change_each_ending(sound: &SoundReceipt<'_>, edit: impl Fn(&mut HookEnd)) -> Option<Receipt> {
    let hook = sound_hooks(sound).next()?;
    let mut forgery = Forgery::of(sound);
    for run in hook.runs {
        forgery.change_ending(run, &edit);
    }
    forgery.finish()
}

/// A hook gives a long context, and the next request holds only its start.
pub fn give_too_long_a_context(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let mut runs = sound_hooks(sound).flat_map(|hook| hook.runs);
    let run = runs.find(|run| context_reach(sound.facts, run) == Reach::Whole)?;
    let mut later_requests = sound
        .facts
        .requests
        .iter()
        .filter(|view| view.row > run.first_row());
    let next_request = later_requests.find(|view| view.request.class != RequestClass::Hook)?;

    let context: String = (0..CONTEXT_SENTENCES)
        .map(|number| format!("Rule {number}. "))
        .collect();
    let output = sound.spec().client.context_answer(&run.event, &context);
    Forgery::of(sound)
        .set_answer(run, ForgedAnswer::success(&output.to_string()))
        .show_model(next_request.row, &context[..CONTEXT_BYTES_SHOWN])
        .finish()
}

/// A hook refuses to let the turn end. The rows from the model's last answer to the hook's end
/// then come round again and again.
pub fn never_let_the_turn_end(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let run = sound_hooks_with(sound, Role::MayContinueTurn).next()?.runs[0];
    let requests = sound.facts.requests_in(run.phase).iter();
    let last_answer = requests
        .filter(|view| view.request.class == RequestClass::Main)
        .rfind(|view| view.row < run.first_row())?;
    let hook_end = *run.rows.iter().max()?;

    let mut forgery = Forgery::of(sound);
    let answer = if sound.spec().event(&run.event).capabilities.exit_2 {
        ForgedAnswer::error(REFUSED, "go on\n")
    } else {
        ForgedAnswer::success(r#"{"decision": "block", "reason": "go on"}"#)
    };
    forgery.set_answer(run, answer);
    let mut one_round = Vec::new();
    for row in last_answer.row..=hook_end {
        one_round.extend_from_slice(forgery.entries_at(row));
    }
    // The journal keeps each part once.
    one_round.retain(|entry| !matches!(entry, Entry::Part { .. }));

    for round in 1..=EXTRA_ROUNDS {
        for entry in &one_round {
            forgery.insert_after(hook_end, with_ids_of_round(sound, entry, round));
        }
    }
    forgery.finish()
}

fn with_ids_of_round(sound: &SoundReceipt<'_>, entry: &Entry, round: u32) -> Entry {
    let mut copy = entry.clone();
    if let Entry::HookStart { run, .. } | Entry::HookEnd(HookEnd { run, .. }) = &mut copy {
        *run ^= round << ROUND_SHIFT;
    }
    if let Entry::Observation(observation) = &mut copy {
        observation.tree ^= round << ROUND_SHIFT;
        if let Origin::Recorder(run) = &mut observation.origin {
            *run ^= round << ROUND_SHIFT;
        }
        // The rows that would bear these out are not among the copies.
        observation.activity.connections.clear();
        observation.left_running.clear();
    }
    if let Entry::Tripwire { tree, .. } = &mut copy {
        *tree = None;
    }
    if matches!(copy, Entry::Frame { .. }) {
        change_raw_json(&mut copy, |frame| sound.forger.renew_ids(frame, round));
    }
    copy
}
