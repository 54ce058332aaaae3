//! Finds in a run's facts what came of each answer.
//!
//! An effect is a difference from the same steps with a silent hook, or the answer's own word
//! turning up somewhere. It rests on model requests and frames, and never on `HookRun::answer`.

use std::collections::{BTreeMap, BTreeSet};

use super::experiment::{Experiment, NEW_OUTPUT, OUTPUT};
use super::result::Effect;
use crate::client::{CallEnd, PhaseIndex};
use crate::evidence::{Facts, HookRun};
use crate::format::journal::{Entry, Reply, RequestClass};
use crate::hook::answer::StockAnswer;
use crate::hook::{Event, Role};

/// What one run shows of one event.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    /// A hook's stdin, exactly.
    pub payload: Option<String>,
    /// Only those that the hook did give. None counts unless it was also seen to be silent.
    pub answers: BTreeMap<StockAnswer, BTreeSet<Effect>>,
}

/// `experiments` are all those of the run.
pub fn observe(facts: &Facts<'_>, event: &Event, experiments: &[Experiment]) -> Observation {
    let mut given = Vec::new();
    for experiment in experiments.iter().filter(|it| it.event.name == event.name) {
        if let Some(run) = answering_run(facts, experiment) {
            given.push((experiment, run));
        }
    }
    let silence = given
        .iter()
        .find(|(experiment, _)| experiment.answer == StockAnswer::Silence);
    let Some(&(silence, silent_run)) = silence else {
        return Observation::default();
    };

    let usual = Outcome::of(facts, silence);
    if !usual.can_show_a_refusal(event.role) {
        return Observation::default();
    }
    let mut answers = BTreeMap::new();
    for (experiment, _) in given {
        let mut effects = Outcome::of(facts, experiment).changes_from(&usual);
        effects.extend(sightings(facts, &experiment.word()));
        answers.insert(experiment.answer, effects);
    }
    Observation {
        payload: input_of(facts, usual_run(facts, event).unwrap_or(silent_run)),
        answers,
    }
}

/// Those of its steps that were taken to their end.
fn phases_of(facts: &Facts<'_>, experiment: &Experiment) -> Vec<PhaseIndex> {
    let timeline = &facts.timeline;
    let own = timeline.phases_ended().filter(|phase| {
        let step = timeline.plan[*phase].step;
        step.is_some_and(|index| experiment.steps.contains(&index))
    });
    own.collect()
}

/// The run in the experiment's steps that the recorder saw give its answer.
fn answering_run<'f, 'a>(facts: &'f Facts<'a>, experiment: &Experiment) -> Option<&'f HookRun<'a>> {
    let phases = phases_of(facts, experiment);
    if phases.len() < experiment.steps.len() {
        return None;
    }
    let output = experiment.output();
    let mut runs = phases.into_iter().flat_map(|phase| facts.runs_in(phase));
    runs.find(|run| {
        let gave_it = facts.recorded_end(run).is_some_and(|end| {
            end.exit == Some(output.exit)
                && end.stdout == output.stdout
                && end.stderr == output.stderr
        });
        gave_it && run.is_under_test() && run.event == experiment.event.name
    })
}

/// Experiments fire an event in the quickest way, but the better sample is of the usual way: a
/// session's start, say, and not its clearing.
fn usual_run<'f, 'a>(facts: &'f Facts<'a>, event: &Event) -> Option<&'f HookRun<'a>> {
    let usual_value = event.firings.first()?.matched_value?;
    let mut runs = facts.runs.iter().filter(|run| run.is_under_test());
    runs.find(|run| run.event == event.name && run.matched_value == usual_value)
}

fn input_of(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<String> {
    let mut entries = run.rows.iter().map(|row| facts.timeline.entry(*row));
    let start = entries.find(|entry| entry.holds_hook_input())?;
    start.raw().map(String::from)
}

/// How an experiment's steps went.
#[derive(Default)]
struct Outcome {
    prompts_sent: usize,
    turns_finished: usize,
    tool_ran: bool,
    user_answered: bool,
    asked_for_a_hook: bool,
    output_seen: bool,
    new_output_seen: bool,
    turn_continued: bool,
    subagent_continued: bool,
    compacted: bool,
}

impl Outcome {
    fn of(facts: &Facts<'_>, experiment: &Experiment) -> Self {
        let mut outcome = Self::default();
        for phase in phases_of(facts, experiment) {
            let mut requests = facts.requests_of_class(phase, RequestClass::Main);
            let has_finished = requests.any(|view| view.request.reply == Reply::Done);
            outcome.turns_finished += usize::from(has_finished);
            outcome.prompts_sent += usize::from(facts.reached_the_model(phase));
            outcome.tool_ran |= facts.own_call_end(phase) == CallEnd::Ran;
            outcome.user_answered |= facts.user_answered(phase);
            outcome.asked_for_a_hook |= facts.user_was_asked(phase);
            outcome.output_seen |= facts.model_read(phase, OUTPUT);
            outcome.new_output_seen |= facts.model_read(phase, NEW_OUTPUT);
            outcome.turn_continued |= facts.continuations(phase, RequestClass::Main) > 0;
            outcome.subagent_continued |= facts.continuations(phase, RequestClass::Subagent) > 0;
            outcome.compacted |= facts.was_compacted(phase);
        }
        outcome
    }

    /// If what a hook may stop does not happen anyway, each refusal would seem to be ignored.
    fn can_show_a_refusal(&self, role: Role) -> bool {
        if role.can_stop_a_call() {
            self.tool_ran
        } else if role == Role::GatesCompaction {
            self.compacted
        } else {
            self.prompts_sent > 0
        }
    }

    fn changes_from(&self, usual: &Self) -> BTreeSet<Effect> {
        // Nothing else can happen without the prompt, so nothing else is an effect of its own.
        if self.prompts_sent < usual.prompts_sent {
            return BTreeSet::from([Effect::PromptStopped]);
        }
        let was_cut_short = self.turns_finished < usual.turns_finished;
        let lacks_output = usual.output_seen && !self.output_seen && !self.new_output_seen;
        let changes = [
            (Effect::CallStopped, usual.tool_ran && !self.tool_ran),
            (
                Effect::UserAsked,
                self.asked_for_a_hook && !usual.asked_for_a_hook,
            ),
            (
                Effect::CallApproved,
                self.tool_ran && usual.user_answered && !self.user_answered,
            ),
            (Effect::InputRewritten, self.new_output_seen),
            (
                Effect::OutputWithheld,
                self.tool_ran && !was_cut_short && lacks_output,
            ),
            (Effect::TurnStopped, was_cut_short),
            (
                Effect::TurnContinued,
                self.turn_continued && !usual.turn_continued,
            ),
            (
                Effect::SubagentContinued,
                self.subagent_continued && !usual.subagent_continued,
            ),
            (
                Effect::CompactionStopped,
                usual.compacted && !self.compacted,
            ),
        ];
        let seen = changes.into_iter().filter(|(_, happened)| *happened);
        seen.map(|(effect, _)| effect).collect()
    }
}

/// Where an answer's word turned up, at any time in the run.
fn sightings(facts: &Facts<'_>, word: &str) -> BTreeSet<Effect> {
    let mut effects = BTreeSet::new();
    // A later request may be another conversation's copy of the one that was told.
    let first = facts.requests.iter().find(|view| {
        view.request.class != RequestClass::Hook
            && view.new_texts.iter().any(|text| text.contains(word))
    });
    match first {
        Some(view) if view.request.class == RequestClass::Subagent => {
            effects.insert(Effect::SubagentTold);
        }
        Some(_) => {
            effects.insert(Effect::ModelTold);
        }
        None => {}
    }
    if is_shown(facts, word) {
        effects.insert(Effect::Shown);
    }
    effects
}

/// A frame that repeats a hook's whole output does so whatever the client makes of it.
fn is_shown(facts: &Facts<'_>, word: &str) -> bool {
    let announced = facts.frames.announced.iter();
    let mut copies = facts.frames.copies.clone();
    copies.extend(
        announced
            .filter(|run| run.stdout.is_some())
            .filter_map(|run| run.answered),
    );
    facts.timeline.entries().any(|(row, entry)| {
        matches!(entry, Entry::Frame { raw, .. } if raw.contains(word))
            && entry.is_from_client()
            && !copies.contains(&row)
    })
}
