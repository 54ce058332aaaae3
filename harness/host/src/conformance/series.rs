//! [`Series`]: the answers to give on one event, and what the runs so far show of them.

use std::cmp::Reverse;
use std::path::PathBuf;

use tenterhook_core::conformance::{EventResult, Observation};
use tenterhook_core::hook::answer::StockAnswer;
use tenterhook_core::hook::{Event, Firing};
use tenterhook_core::util::json::{self, Lenient};

use super::steps::cost;

/// With more, each step pays for hooks that stay silent, and for a longer conversation.
const ANSWERS_IN_A_RUN: usize = 55;

const NOT_FIRED: &str = "its steps did not run the hook, or failed even with a silent one";
const REJECTED: &str = "the evidence of its run was rejected";

#[derive(Clone)]
pub struct Series {
    pub event: &'static Event,
    /// The ways to fire it that are left, never none. The first is in use.
    firings: Vec<&'static Firing>,
    answers: Vec<StockAnswer>,
    pub seen: Observation,
    /// The receipt of its last run, if that was rejected.
    pub rejected: Option<PathBuf>,
    pub is_finished: bool,
}

/// What one run shows of one series.
pub enum Shown {
    Seen(Observation),
    Rejected(PathBuf),
}

impl Series {
    /// `None` if there is no way to fire the event.
    pub fn new(
        event: &'static Event,
        firings: Vec<&'static Firing>,
        answers: Vec<StockAnswer>,
    ) -> Option<Self> {
        (!firings.is_empty()).then(|| Self {
            event,
            firings,
            answers,
            seen: Observation::default(),
            rejected: None,
            is_finished: false,
        })
    }

    pub fn firing(&self) -> &'static Firing {
        self.firings[0]
    }

    /// Those for its next run. Each run begins with silence, with which the others are compared.
    pub fn answers_to_give(&self) -> Vec<StockAnswer> {
        let others = self.missing().filter(|it| *it != StockAnswer::Silence);
        [StockAnswer::Silence].into_iter().chain(others).collect()
    }

    fn missing(&self) -> impl Iterator<Item = StockAnswer> {
        let answers = self.answers.iter().copied();
        answers.filter(|answer| !self.seen.answers.contains_key(answer))
    }

    /// Takes in a run. The series is given up only once a run of its own has shown no more of it,
    /// and no other way is left to fire an event that has never fired.
    pub fn add(&mut self, shown: Shown, had_the_run_alone: bool) {
        let known = self.seen.answers.len();
        self.rejected = None;
        match shown {
            Shown::Seen(new) => {
                self.seen.answers.extend(new.answers);
                self.seen.payload = self.seen.payload.take().or(new.payload);
            }
            Shown::Rejected(receipt) => self.rejected = Some(receipt),
        }
        let is_stuck = had_the_run_alone && self.seen.answers.len() == known;
        if is_stuck && known == 0 && self.firings.len() > 1 {
            self.firings.remove(0);
        } else {
            self.is_finished = is_stuck || self.missing().next().is_none();
        }
    }

    pub fn result(&self) -> EventResult {
        let reason = match self.rejected {
            Some(_) => REJECTED,
            None => NOT_FIRED,
        };
        let has_fired = !self.seen.answers.is_empty();
        let fired_as = self.firing().matched_value.filter(|_| has_fired);
        let input = json::parse(self.seen.payload.as_deref().unwrap_or_default());
        EventResult {
            event: self.event.name.into(),
            fired_as: fired_as.map(String::from),
            fields: input.fields().map(|(name, _)| name.clone()).collect(),
            answers: self.seen.answers.clone(),
            unmeasured: self.missing().next().map(|_| reason.into()),
        }
    }
}

/// Shares them out among runs as cards are dealt, the slowest first. That evens the runs out. It
/// also parts neighbours in the table, one of which may be what the other's step needs.
pub fn dealt_out(mut all_series: Vec<Series>) -> Vec<Vec<Series>> {
    all_series.sort_by_key(|series| Reverse(cost(series.firing().trigger)));
    let answers: usize = all_series.iter().map(|series| series.answers.len()).sum();
    let count = answers.div_ceil(ANSWERS_IN_A_RUN);
    let mut runs = vec![Vec::new(); count];
    for (place, series) in all_series.into_iter().enumerate() {
        runs[place % count].push(series);
    }
    runs
}

#[cfg(test)]
mod tests {
    use StockAnswer::{Block, Plain, Silence};
    use tenterhook_core::clients;
    use tenterhook_core::hook::Role;

    use super::*;

    /// On an event with two ways to fire it.
    fn series() -> Series {
        let mut events = clients::default().profile().events.events.iter();
        let event = events.find(|it| it.role == Role::ClosesSession).unwrap();
        let firings = Vec::from_iter(&event.firings[..2]);
        Series::new(event, firings, vec![Silence, Plain, Block]).unwrap()
    }

    fn seen(answers: &[StockAnswer]) -> Shown {
        Shown::Seen(Observation {
            payload: None,
            answers: answers.iter().map(|it| (*it, Default::default())).collect(),
        })
    }

    #[test]
    fn what_a_run_missed_is_given_again_after_silence() {
        let mut series = series();
        series.add(seen(&[Silence, Plain]), true);
        assert!(!series.is_finished);
        assert_eq!(series.answers_to_give(), [Silence, Block]);
        series.add(seen(&[Silence, Block]), true);
        assert!(series.is_finished);
        assert_eq!(series.result().unmeasured, None);
    }

    #[test]
    fn an_answer_that_is_never_given_is_unmeasured_and_not_without_effect() {
        let mut series = series();
        series.add(seen(&[Silence, Plain]), false);
        series.add(seen(&[Silence]), true);
        let result = series.result();
        assert!(series.is_finished && result.unmeasured.is_some());
        assert_eq!(Vec::from_iter(result.answers.into_keys()), [Silence, Plain]);
    }

    #[test]
    fn an_event_that_does_not_fire_is_tried_alone_then_in_another_way_and_then_given_up() {
        let mut series = series();
        let ways = series.event.firings;
        series.add(seen(&[]), false);
        assert_eq!(series.firing().trigger, ways[0].trigger);
        series.add(seen(&[]), true);
        assert_eq!(series.firing().trigger, ways[1].trigger);
        assert!(!series.is_finished);
        series.add(Shown::Rejected("receipt".into()), true);
        assert!(series.is_finished && series.rejected.is_some());
    }
}
