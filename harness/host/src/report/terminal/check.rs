//! All the runs of `check` on one subject, told as one.

use std::collections::BTreeSet;

use tenterhook_core::format::frozen::Witness;
use tenterhook_core::format::inputs::CheckPart;
use tenterhook_core::report::Report;
use tenterhook_core::rules::Verdict;
use tenterhook_core::trials;
use tenterhook_core::util::text::count;

use super::run::{dropped_line, setting, telling_findings, verdict_word};
use super::tables;
use crate::report::batch::{with_later_findings, worst_of};
use crate::report::notes::cost_in_words;
use crate::report::style::{BOLD, DIM, paint};
use crate::run::Judged;

/// `runs` begin with the one that fired every hook.
pub fn check(runs: &[Judged], width: usize) -> String {
    let first = &runs[0];
    let mut text = format!(
        "{}\n{}",
        heading(runs),
        tables::hooks(&with_later_findings(runs))
    );
    let cost = first.report.cost.as_ref().and_then(cost_in_words);
    for (label, words) in [
        ("Also sound", what_else_held(runs)),
        ("Failed trials", failed_trials(runs)),
        ("No trials", not_tried(&first.report)),
        ("Cost", cost),
    ] {
        if let Some(words) = words {
            text += &format!("  {}\n", paint(DIM, &format!("{label}: {words}.")));
        }
    }

    // A fault of a later run matters more than a warning of the first.
    let mut gravest_first = Vec::from_iter(runs);
    gravest_first.sort_by_key(|run| run.report.verdict != Verdict::Fail);
    for run in gravest_first {
        text += &telling_findings(run, width);
    }
    text + &dropped_line(runs.iter().map(|run| run.report.dropped_findings).sum())
}

fn heading(runs: &[Judged]) -> String {
    let first = &runs[0];
    let mut name = first.report.title();
    if let Some(conditions) = conditions_of_failure(runs) {
        let conditions = conditions.join(", and ");
        // A hook is confirmed in only the first of the like trials that it fails.
        let confirming = runs
            .iter()
            .filter(|run| matches!(run.check_part(), Some(CheckPart::Confirm(_))));
        let ordinary =
            failed_names(runs).filter(|name| trials::named(name).is_some_and(|it| it.is_ordinary));
        name += &if ordinary.count() > confirming.count() {
            format!(" {conditions}, among other trials,")
        } else {
            format!(" only {conditions}; all else passes,")
        };
    }
    let setting = format!("{}, {}", setting(first), count(runs.len(), "run"));
    format!(
        "{} {} {}",
        verdict_word(worst_of(runs)),
        paint(BOLD, &name),
        paint(DIM, &setting)
    )
}

/// `None` unless some run fails, and each that does not pass has a condition.
fn conditions_of_failure(runs: &[Judged]) -> Option<Vec<String>> {
    if worst_of(runs).report.verdict != Verdict::Fail {
        return None;
    }
    let not_passed = runs
        .iter()
        .filter(|run| run.report.verdict != Verdict::Pass);
    not_passed.map(condition_of).collect()
}

/// The one thing that this run changed.
fn condition_of(run: &Judged) -> Option<String> {
    let condition = match run.check_part()? {
        CheckPart::Spaces(_) => "on a path with a space".into(),
        CheckPart::OlderNode(_) => format!("on {}", run.report.variation.as_ref()?),
        CheckPart::Published(_) => "as published".into(),
        CheckPart::Confirm(trial) => trials::named(&trial.name)?.condition.into(),
        CheckPart::Hooks | CheckPart::Trials(_) | CheckPart::Update => return None,
    };
    Some(condition)
}

fn what_else_held(runs: &[Judged]) -> Option<String> {
    let mut held = Vec::new();
    for run in runs {
        let report = &run.report;
        if report.findings.is_empty() && report.dropped_findings == 0 {
            held.extend(condition_of(run));
        }
        let passed = report.trials.iter().filter(|trial| trial.is_passed).count();
        if passed > 0 {
            let all = count(report.trials.len(), "trial");
            held.push(format!("in {passed} of {all}, fired directly"));
        }
    }
    (!held.is_empty()).then(|| held.join("; "))
}

fn failed_names(runs: &[Judged]) -> impl Iterator<Item = &str> {
    let all = runs.iter().flat_map(|run| &run.report.trials);
    all.filter(|it| it.is_failed).map(|it| it.name.as_str())
}

fn failed_trials(runs: &[Judged]) -> Option<String> {
    let names = Vec::from_iter(failed_names(runs));
    (!names.is_empty()).then(|| names.join(", "))
}

/// Only a launch that the recorder saw can be fired again.
fn not_tried(first: &Report) -> Option<String> {
    let mut places = BTreeSet::new();
    for run in first.steps.iter().flat_map(|step| &step.hook_runs) {
        if run.under_test && !run.witnesses.contains(&Witness::Recorder) {
            places.extend(&run.declared_at);
        }
    }
    (!places.is_empty()).then(|| format!("{} that no shell starts", count(places.len(), "hook")))
}
