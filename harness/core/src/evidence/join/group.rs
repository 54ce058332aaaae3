//! Joins the witnesses of one event in one step: first each trace with its partners, then the
//! frames that are left, then the log lines that are left.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::pairing::{self, Closeness};
use super::served::ServedRequest;
use super::shared_frames;
use super::traces::{Trace, blank_run};
use super::untraced;
use crate::client::{AnnouncedRun, LoggedRun};
use crate::evidence::attribution;
use crate::evidence::breach::Breach;
use crate::evidence::facts::Facts;
use crate::evidence::hook_run::{HookRun, RunEnding};
use crate::format::Format;
use crate::format::frozen::Witness;
use crate::hook::{Announced, HookForm};
use crate::rules::Rejections;

/// All the witnesses that could be of the same runs.
#[derive(Default)]
pub struct Group<'a, 'f> {
    pub traces: Vec<Trace<'a>>,
    pub announced: Vec<&'f AnnouncedRun>,
    pub logged: Vec<&'f LoggedRun>,
    pub served: Vec<ServedRequest<'a>>,
}

/// Takes the groups in order, since a log line may belong to a run of an earlier one.
pub struct Joiner<'a, 'f> {
    facts: &'f Facts<'a>,
    rejections: &'f mut Rejections<Breach>,
    /// By event and then command: how many traced runs have no line in the debug log yet.
    awaiting_log: BTreeMap<String, BTreeMap<String, usize>>,
}

impl<'a, 'f> Joiner<'a, 'f> {
    pub fn new(facts: &'f Facts<'a>, rejections: &'f mut Rejections<Breach>) -> Self {
        Self {
            facts,
            rejections,
            awaiting_log: BTreeMap::new(),
        }
    }

    pub fn join(&mut self, group: Group<'a, 'f>) -> Vec<HookRun<'a>> {
        let Group {
            mut traces,
            mut announced,
            mut logged,
            mut served,
        } = group;
        let event = announced.first().map(|frames| frames.event.as_str());
        if event.is_some_and(|event| self.facts.spec.event(event).announced == Announced::AllAtOnce)
        {
            announced = shared_frames::share(self.facts, &mut traces, &announced, self.rejections);
        } else {
            pair_with_frames(&mut traces, &mut announced);
        }

        let mut runs = Vec::new();
        for trace in traces {
            runs.push(self.finish_traced(trace.run, &mut logged));
        }
        // Log lines come in the order of completions.
        announced.sort_by_key(|frames| frames.answered.unwrap_or(usize::MAX));
        // These are named first, which leaves fewer hooks that the others could be.
        let mut unserved = Vec::new();
        for frames in announced {
            match served.iter().position(|request| request.fits(frames)) {
                Some(index) => runs.push(served.remove(index).run(self.facts, Some(frames))),
                None => unserved.push(frames),
            }
        }
        for request in served
            .iter()
            .filter(|request| request.is_only_witness(self.facts))
        {
            runs.push(request.run(self.facts, None));
        }
        for frames in unserved {
            let run = untraced::run(self.facts, frames, &mut logged, &runs);
            if untraced::should_have_a_trace(self.facts, frames, &run) {
                let breach = Breach::AnnouncedButNotRecorded {
                    event: run.event.clone(),
                };
                self.rejections.add(breach, run.rows.clone());
            }
            runs.push(run);
        }
        for line in logged {
            runs.extend(self.only_logged(line));
        }
        runs
    }

    fn finish_traced(&mut self, mut run: HookRun<'a>, logged: &mut Vec<&LoggedRun>) -> HookRun<'a> {
        let mut own_line = logged
            .iter()
            .position(|line| pairing::is_line_of(line, &run.command));
        if own_line.is_none() && self.facts.spec.format >= Format::V2 {
            let mut lines = logged.iter();
            own_line = lines.position(|line| pairing::is_line_of_a_shell_given(line, &run.command));
        }
        match own_line {
            Some(index) => pairing::add_log_line(&mut run, logged.remove(index)),
            None => {
                let commands = self.awaiting_log.entry(run.event.clone()).or_default();
                *commands.entry(run.command.clone()).or_default() += 1;
            }
        }
        attribution::find_owner(self.facts, &mut run);

        let event = self.facts.spec.event(&run.event);
        // The harness's own hook may stand on an event that gives no frames.
        let must_show_marker = self.facts.spec.is_synthetic || event.announced != Announced::Never;
        let needs_frames =
            (run.marker.is_some() && must_show_marker) || event.is_announced(run.is_async());
        if needs_frames && !run.witnesses.contains(&Witness::Frames) {
            let breach = Breach::NotInFrames {
                event: run.event.clone(),
                witness: run.witnesses[0],
            };
            self.rejections.add(breach, run.rows.clone());
        }
        run
    }

    /// On an event that gives no frames, an exec-form hook has only its log line.
    fn only_logged(&mut self, line: &LoggedRun) -> Option<HookRun<'a>> {
        let mut run = HookRun {
            command: line.name.command.clone(),
            plugin: line.name.plugin.clone(),
            exit: line.exit,
            duration_ms: line.duration_ms,
            ending: if line.timed_out {
                RunEnding::TimedOut
            } else {
                RunEnding::Ended
            },
            ..blank_run(self.facts, line.row, &line.event, Witness::DebugLog)
        };
        attribution::find_owner(self.facts, &mut run);
        let form = run.declaration()?.form;
        if self.facts.spec.event(&run.event).is_announced(false) {
            return None;
        }
        if form == HookForm::Shell {
            if self.take_late_line(line) {
                return None;
            }
            if run.succeeded() {
                let breach = Breach::LoggedButNotRecorded {
                    event: run.event.clone(),
                };
                self.rejections.add(breach, [line.row]);
            }
        }
        Some(run)
    }

    /// A client does not wait for some hooks, and may log their end a step later. This says whether
    /// the line is that of a run traced earlier.
    fn take_late_line(&mut self, line: &LoggedRun) -> bool {
        let Some(commands) = self.awaiting_log.get_mut(&line.event) else {
            return false;
        };
        for (command, runs) in commands {
            if *runs > 0 && pairing::is_line_of(line, command) {
                *runs -= 1;
                return true;
            }
        }
        false
    }
}

/// Moves each trace's frames out of `announced` and into its run.
fn pair_with_frames(traces: &mut [Trace<'_>], announced: &mut Vec<&AnnouncedRun>) {
    // The frames of silent hooks look alike, and a marker must come before its own completion. So
    // markers choose first, starting with the latest, which has the fewest completions left.
    traces.sort_by_key(|trace| Reverse(trace.marker_row()));

    for closeness in [Closeness::Exact, Closeness::Loose] {
        for trace in traces.iter_mut() {
            if trace.run.witnesses.contains(&Witness::Frames) {
                continue;
            }
            let partner = announced
                .iter()
                .position(|frames| pairing::frames_fit(frames, trace, closeness));
            if let Some(index) = partner {
                let frames = announced.remove(index);
                pairing::complete_answer(trace, frames);
                pairing::add_frames(&mut trace.run, frames);
            }
        }
    }
}
