//! Sorts all witnesses into groups, joins each group, and reads the answers.

use std::collections::BTreeMap;

use super::group::{Group, Joiner};
use super::{model_hooks, served, traces};
use crate::client::{PhaseIndex, ProcessIndex, SETUP_PHASE};
use crate::evidence::attribution;
use crate::evidence::breach::Breach;
use crate::evidence::facts::Facts;
use crate::evidence::hook_run::{HookRun, RunEnding};
use crate::format::journal::{Entry, RowIndex, Schemas};
use crate::hook::answer::{Answer, HookOutput};
use crate::hook::{HookForm, Role};
use crate::rules::Rejections;

pub fn hook_runs<'a>(facts: &Facts<'a>, rejections: &mut Rejections<Breach>) -> Vec<HookRun<'a>> {
    let mut groups: BTreeMap<GroupKey, Group<'a, '_>> = BTreeMap::new();
    for trace in traces::read(facts, rejections) {
        let key = GroupKey::of(facts, trace.run.first_row(), &trace.run.event);
        groups.entry(key).or_default().traces.push(trace);
    }
    for announced in &facts.frames.announced {
        let key = GroupKey::of(facts, announced.started, &announced.event);
        groups.entry(key).or_default().announced.push(announced);
    }
    for logged in &facts.frames.logged {
        let key = GroupKey::of(facts, logged.row, &logged.event);
        groups.entry(key).or_default().logged.push(logged);
    }
    for request in served::read(facts) {
        let key = GroupKey::of(facts, request.row, request.input.named_event());
        groups.entry(key).or_default().served.push(request);
    }

    let mut joiner = Joiner::new(facts, rejections);
    let mut runs = Vec::new();
    for group in groups.into_values() {
        runs.extend(joiner.join(group));
    }
    read_answers(facts, &mut runs);
    runs.extend(model_hooks::runs(facts));
    runs.sort_by_key(|run| (run.phase, run.first_row()));
    attribution::find_files(facts, &mut runs);
    runs
}

/// Witnesses of one run agree on all of this.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GroupKey {
    process: Option<ProcessIndex>,
    phase: Option<PhaseIndex>,
    event: String,
}

impl GroupKey {
    fn of(facts: &Facts<'_>, row: RowIndex, event: &str) -> Self {
        // Some versions announce the hooks that open a session only after its first prompt.
        let may_be_late = facts.spec.role_of(event) == Role::OpensSession;
        Self {
            process: facts.timeline.process_at(row),
            phase: (!may_be_late).then(|| facts.timeline.phase_of[row]),
            event: event.into(),
        }
    }
}

pub fn read_answers(facts: &Facts<'_>, runs: &mut [HookRun<'_>]) {
    let schemas = answer_schemas(facts);
    for run in runs {
        // A hook that has put itself in the background is ended when the client exits.
        if run.ending == RunEnding::TimedOut {
            let so_far = HookOutput {
                event: &run.event,
                input: run.input,
                exit: 0,
                stdout: &run.stdout,
                stderr: "",
            };
            run.answer.is_detached = facts
                .spec
                .client
                .dialect
                .answer(so_far, schemas)
                .is_detached;
        }
        if let Some(exit) = run.exit
            && run.ending == RunEnding::Ended
            && run.marker.is_none()
        {
            let output = HookOutput {
                event: &run.event,
                input: run.input,
                exit,
                stdout: &run.stdout,
                stderr: &run.stderr,
            };
            run.answer = facts.spec.client.dialect.answer(output, schemas);
            // An `http` hook's failure is its server's, and so is never meant as an answer.
            let has_exited_with_error =
                exit != 0 && run.answer.flaws.is_empty() && !run.has_form(HookForm::Http);
            if has_exited_with_error && run.answer.refusal.is_none() && facts.blocks_on_failure(run)
            {
                run.answer = Answer {
                    refusal: Some(run.stderr.trim().into()),
                    refuses_by_failing: true,
                    ..Answer::default()
                };
            }
        }
    }
}

fn answer_schemas<'a>(facts: &Facts<'a>) -> &'a Schemas {
    static NONE: Schemas = Schemas::new();
    for (_, entry) in facts.timeline.entries_of(SETUP_PHASE) {
        if let Entry::Schemas { schemas } = entry {
            return schemas;
        }
    }
    &NONE
}
