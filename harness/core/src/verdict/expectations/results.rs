//! The expectations on what a step leaves behind: which hooks ran and whose, what the model and
//! the user saw, and which files there are.

use std::collections::BTreeMap;

use super::echo::is_only_echoed;
use super::step::JudgedStep;
use crate::evidence::{Facts, HookRun, Owner};
use crate::format::frozen::NoBuild;
use crate::format::journal::Entry;
use crate::scenario::Expect;
use crate::scenario::file::List;
use crate::util::text::excerpt;
use crate::verdict::diagnosis::never_started;
use crate::verdict::effect::shown_to_user;
use crate::verdict::miss::{BuildSplit, Miss};
use crate::verdict::observed::{Observed, observed};

/// The items of an expectation that is a list, if it is given.
fn each<T>(list: &Option<List<T>>) -> &[T] {
    list.as_deref().unwrap_or_default()
}

/// `ran` and `not_ran`. A hook that was fired and could not start satisfies neither.
pub fn events(step: &JudgedStep<'_, '_>, expect: &Expect) -> Vec<Miss> {
    let facts = step.facts;
    let mut runs = facts.own_and_startup_runs(step.phase);
    let mut misses = Vec::new();

    for event in each(&expect.ran) {
        let fired: Vec<_> = runs.iter().filter(|run| run.event == *event).collect();
        if fired.is_empty() && may_be_out_of_reach(facts, event) {
            misses.push(Miss::EventNotExercised {
                event: event.clone(),
            });
        } else if fired.iter().all(|run| never_started(facts, run)) {
            misses.push(Miss::DidNotRun {
                event: event.clone(),
                was_fired: !fired.is_empty(),
            });
        }
    }

    // A run that may have been the subject's is enough to miss `not_ran`.
    runs.extend(
        facts
            .runs_in(step.phase)
            .iter()
            .filter(|run| run.owner == Owner::Unknown),
    );
    for event in each(&expect.not_ran) {
        if runs.iter().any(|run| run.event == *event) {
            misses.push(Miss::Ran {
                event: event.clone(),
            });
        }
    }
    misses
}

/// Whether a hook's silence on this event may be the harness's doing, and not the plugin's.
fn may_be_out_of_reach(facts: &Facts<'_>, event: &str) -> bool {
    let listed = facts.spec.client.events.find(event);
    listed.is_some_and(|event| !event.fires_reliably)
        && facts.spec.all_hooks().any(|hook| hook.event == event)
}

/// `model_sees`, `model_never_sees` and `subagent_sees`.
pub fn model_texts(step: &JudgedStep<'_, '_>, expect: &Expect) -> Vec<Miss> {
    let facts = step.facts;
    let mut misses = Vec::new();
    let seen = |text| {
        let mut candidates = facts.plain_texts(step.phase, text);
        candidates.retain(|candidate| facts.model_saw(step.phase, candidate));
        candidates
    };
    for text in each(&expect.model_sees) {
        let candidates = seen(text);
        if candidates.is_empty() {
            let made_a_request = !facts.requests_in(step.phase).is_empty();
            misses.push(Miss::NotSeen {
                text: text.clone(),
                made_a_request,
            });
        } else if candidates.iter().all(|it| is_only_echoed(step, it)) {
            misses.push(Miss::OnlyEchoed { text: text.clone() });
        }
    }
    for text in each(&expect.model_never_sees) {
        if !seen(text).is_empty() {
            misses.push(Miss::Seen { text: text.clone() });
        }
    }
    for text in each(&expect.subagent_sees) {
        let candidates = facts.plain_texts(step.phase, text);
        if !candidates
            .iter()
            .any(|it| facts.subagent_saw(step.phase, it))
        {
            misses.push(Miss::NotSeenBySubagent { text: text.clone() });
        }
    }
    misses
}

pub fn user_texts(step: &JudgedStep<'_, '_>, expect: &Expect) -> Vec<Miss> {
    let mut misses = Vec::new();
    for text in each(&expect.user_sees) {
        let runs = step.facts.own_and_startup_runs(step.phase).into_iter();
        let shown = Vec::from_iter(runs.flat_map(|run| shown_to_user(step.facts, run)));
        if !shown.iter().any(|words| text.is_in(words)) {
            let text = text.clone();
            misses.push(Miss::NotSeenByUser { text, shown });
        }
    }
    misses
}

/// `file`, `no_file` and `file_contains`.
pub fn files(step: &JudgedStep<'_, '_>, expect: &Expect) -> Vec<Miss> {
    let mut misses = Vec::new();
    for path in each(&expect.file) {
        if texts_at(step, path).is_empty() {
            misses.push(Miss::FileAbsent { path: path.clone() });
        }
    }
    for path in each(&expect.no_file) {
        if !texts_at(step, path).is_empty() {
            misses.push(Miss::FilePresent { path: path.clone() });
        } else if let Some(run) = still_running(step) {
            misses.push(Miss::FileMayFollow {
                path: path.clone(),
                event: run.event.clone(),
            });
        }
    }
    for (path, wanted) in expect.file_contains.iter().flatten() {
        let held = texts_at(step, path);
        for text in wanted.iter() {
            if !held.iter().any(|held| text.is_in(held)) {
                let start = held.first().map(|held| excerpt(held));
                misses.push(Miss::FileLacks {
                    path: path.clone(),
                    text: text.clone(),
                    start,
                });
            }
        }
    }
    misses
}

/// An async hook under test that was running when the guest looked for the step's files.
fn still_running<'f, 'a>(step: &JudgedStep<'f, 'a>) -> Option<&'f HookRun<'a>> {
    let mut entries = step.facts.timeline.entries_of(step.phase);
    let (look, _) = entries.rfind(|(_, entry)| matches!(entry, Entry::Look { .. }))?;
    let running = step.background.iter().find(|it| it.rows.contains(&look))?;
    Some(running.run)
}

/// The text of each file that the guest found at this path after the step.
fn texts_at<'a>(step: &JudgedStep<'_, 'a>, path: &str) -> Vec<&'a String> {
    // An earlier look in the step is the planner's own, at the settings.
    for (_, entry) in step.facts.timeline.entries_of(step.phase).rev() {
        if let Entry::Look { found } = entry {
            let patterns = step.facts.spec.places_of(path);
            let matches = patterns.iter().filter_map(|pattern| found.get(pattern));
            return matches.flat_map(BTreeMap::values).collect();
        }
    }
    Vec::new()
}

pub fn build(step: &JudgedStep<'_, '_>, expect: &Expect) -> Option<Miss> {
    let wanted = expect.build.as_ref()?;
    let observed = observed(step.facts, step.phase);
    if wanted.iter().any(|name| name == observed.as_str()) {
        return None;
    }
    let is_mixed = observed == Observed::No(NoBuild::Mixed);
    Some(Miss::OtherBuild {
        wanted: wanted.to_vec(),
        observed: observed.as_str().into(),
        split: if is_mixed { build_split(step) } else { None },
        at_probe: step.facts.is_probe(step.phase),
    })
}

fn build_split(step: &JudgedStep<'_, '_>) -> Option<BuildSplit> {
    let builds = &step.facts.spec.inputs.builds;
    for run in &step.runs {
        let declared_by = &run.attribution.declared_by;
        if let Some(files) = run.attribution.files_of
            && !declared_by.contains(&files)
        {
            return Some(BuildSplit {
                declaration_of: builds[*declared_by.first()?].name.clone(),
                script_of: builds[files].name.clone(),
            });
        }
    }
    None
}
