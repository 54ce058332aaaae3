//! What a run did, without its ids, nonces, times and order of finishing, so that runs can be compared.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::grid::{Batch, Grid};
use crate::gate::outcome::{HookLine, HookState, Report, StepSummary};
use crate::rules::{self, Severity};

/// Named observations, in the scenario's order. No name comes twice.
type Facts = Vec<(String, String)>;

/// One name, with what each run has for it.
pub struct Line {
    pub what: String,
    pub values: Vec<Option<String>>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Difference {
    pub what: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// One scenario on several clients.
pub struct Comparison<'a> {
    pub title: &'a str,
    pub headings: Vec<&'a str>,
    pub lines: Vec<Line>,
}

impl Line {
    pub fn differs(&self) -> bool {
        self.values.windows(2).any(|pair| pair[0] != pair[1])
    }
}

impl Comparison<'_> {
    pub fn differs(&self) -> bool {
        self.lines.iter().any(Line::differs)
    }
}

pub fn differences(old: &Report, new: &Report) -> Vec<Difference> {
    let lines = align(vec![everything(old), everything(new)])
        .into_iter()
        .filter(Line::differs);
    lines
        .map(|Line { what, values }| Difference {
            what,
            old: values[0].clone(),
            new: values[1].clone(),
        })
        .collect()
}

/// The rows of a grid that ran on two clients or more.
pub fn comparisons<'a>(batch: &Batch, grid: &'a Grid) -> Vec<Comparison<'a>> {
    let (_, headings) = grid.headings();
    let compare = |(title, cells): (&'a str, Vec<&[super::grid::Entry]>)| {
        let ran = cells
            .iter()
            .zip(&headings)
            .filter_map(|(entries, heading)| {
                let mut reports = entries
                    .iter()
                    .filter_map(|entry| Some(&batch.judged[entry.run?].report));
                Some((
                    *heading,
                    outline(reports.find(|report| !report.steps.is_empty())?),
                ))
            });
        let (headings, facts): (Vec<_>, Vec<_>) = ran.unzip();
        Some(Comparison {
            title,
            headings,
            lines: align(facts),
        })
        .filter(|comparison| comparison.headings.len() > 1 && !comparison.lines.is_empty())
    };
    grid.lines().filter_map(compare).collect()
}

/// The few lines that tell a run's story: its hooks, else its probes, else its steps.
pub fn outline(report: &Report) -> Facts {
    [hooks(report), probes(report, "")]
        .into_iter()
        .find(|facts| !facts.is_empty())
        .unwrap_or_else(|| {
            let told = named_steps(report)
                .into_iter()
                .filter(|(_, step)| !step.effects.is_empty());
            told.map(|(name, step)| (name, step.effects.join(", ")))
                .collect()
        })
}

fn everything(report: &Report) -> Facts {
    let mut facts = vec![("verdict".to_owned(), report.verdict.word().to_owned())];
    facts.extend(probes(report, "probe "));
    facts.extend(
        hooks(report)
            .into_iter()
            .map(|(name, state)| (format!("hook {name}"), state)),
    );
    let steps = named_steps(report);
    for (name, step) in &steps {
        facts.extend(
            (!step.effects.is_empty()).then(|| (format!("step {name}"), step.effects.join(", "))),
        );
        // Sorted, because the hooks of one event run at once and finish in any order.
        let mut runs: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for run in step
            .hook_runs
            .iter()
            .filter(|run| run.owner != "tenterhook")
        {
            let exit = run
                .exit
                .map(|exit| format!("exit {exit}, "))
                .unwrap_or_default();
            let hook = format!(
                "step {name}: {} hook {} of {}",
                run.event, run.command, run.owner
            );
            runs.entry(hook)
                .or_default()
                .push(exit + &steady(&run.effect));
        }
        runs.values_mut().for_each(|outcomes| outcomes.sort());
        facts.extend(
            runs.into_iter()
                .map(|(hook, outcomes)| (hook, outcomes.join("; "))),
        );
    }
    // A finding's message may quote an id, and its line moves with any edit, so it goes by its rule and step.
    let by_line: BTreeMap<usize, &String> = steps
        .iter()
        .filter_map(|(name, step)| Some((step.line?, name)))
        .collect();
    let mut findings: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for finding in report
        .findings
        .iter()
        .filter(|finding| finding.rule != rules::HOOK_IS_QUICK.id)
    {
        let step = finding
            .scenario_line
            .and_then(|line| by_line.range(..=line).next_back());
        let place = step.map(|(_, name)| format!(" at {name}"));
        let place = place
            .or_else(|| Some(format!(" in {}", finding.file.as_ref()?)))
            .unwrap_or_default();
        let severity = if finding.severity == Severity::Error {
            "error"
        } else {
            "warning"
        };
        findings
            .entry(format!("finding {}{place}", finding.rule))
            .or_default()
            .insert(severity);
    }
    facts.extend(
        findings
            .into_iter()
            .map(|(name, severities)| (name, Vec::from_iter(severities).join(", "))),
    );
    facts
}

fn probes(report: &Report, prefix: &str) -> Facts {
    numbered(
        report
            .probes
            .iter()
            .map(|probe| (format!("{prefix}{}", probe.name), probe.observed.clone())),
    )
}

fn hooks(report: &Report) -> Facts {
    let line = |hook: &HookLine| {
        let state = match hook.state {
            HookState::Sound => "ok",
            HookState::Warning => "warn",
            HookState::NotExercised => "not run",
            HookState::Faulty => "FAULT",
        };
        let name = format!("{} {}", hook.event, hook.matcher).trim().to_owned();
        (
            name,
            format!(
                "{state}: {}",
                steady(hook.problem.as_ref().unwrap_or(&hook.effect))
            ),
        )
    };
    numbered(report.hooks.iter().map(line))
}

fn named_steps(report: &Report) -> Vec<(String, &StepSummary)> {
    numbered(report.steps.iter().map(|step| (step.label.clone(), step)))
}

/// A name that comes again is "name (2)".
fn numbered<T>(items: impl Iterator<Item = (String, T)>) -> Vec<(String, T)> {
    let mut seen = BTreeMap::new();
    let number = |(name, item): (String, T)| match *seen
        .entry(name.clone())
        .and_modify(|n| *n += 1)
        .or_insert(1)
    {
        1 => (name, item),
        nth => (format!("{name} ({nth})"), item),
    };
    items.map(number).collect()
}

/// An effect can quote the client, and with it an id or a time.
fn steady(text: &str) -> String {
    static PASSING: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        Regex::new(
            r"(?-u)\b([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|[0-9.]+ ?m?s)\b",
        )
    });
    PASSING.as_ref().map_or_else(
        |_| text.into(),
        |passing| passing.replace_all(text, "…").into_owned(),
    )
}

/// Joins the runs' facts by name. A name that only a later run has follows the name before it in that run.
fn align(runs: Vec<Facts>) -> Vec<Line> {
    let width = runs.len();
    let mut lines: BTreeMap<String, (Vec<usize>, Vec<Option<String>>)> = BTreeMap::new();
    for (column, facts) in runs.into_iter().enumerate() {
        let mut anchor = Vec::new();
        for (place, (name, value)) in facts.into_iter().enumerate() {
            let is_known = lines.contains_key(&name);
            let (rank, values) = lines
                .entry(name)
                .or_insert_with(|| ([&anchor[..], &[column, place]].concat(), vec![None; width]));
            values[column] = Some(value);
            if is_known {
                anchor.clone_from(rank);
            }
        }
    }
    let mut lines = Vec::from_iter(lines);
    lines.sort_by(|(_, (one, _)), (_, (other, _))| one.cmp(other));
    lines
        .into_iter()
        .map(|(what, (_, values))| Line { what, values })
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn recorded() -> Report {
        crate::replay(
            concat!(env!("CARGO_MANIFEST_DIR"), "/receipts/lifecycle-embedded"),
            None,
        )
        .unwrap()
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(8))]

        #[test]
        fn the_order_in_which_hooks_finish_is_no_difference(order in Just(vec![0, 1, 2, 3]).prop_shuffle()) {
            let mut one = recorded();
            let run = one.steps[1].hook_runs.iter().find(|run| run.under_test).unwrap().clone();
            let with_exit = |exit: &i32| crate::gate::outcome::RunSummary { exit: Some(*exit), ..run.clone() };
            let mut other = one.clone();
            one.steps[1].hook_runs = [0, 1, 2, 3].iter().map(with_exit).collect();
            other.steps[1].hook_runs = order.iter().map(with_exit).collect();
            prop_assert_eq!(differences(&one, &other), []);
            other.steps[1].hook_runs.pop();
            prop_assert_eq!(differences(&one, &other).len(), 1);
        }
    }

    #[test]
    fn ids_and_times_are_masked_and_exit_codes_are_not() {
        assert_eq!(
            steady("exited 2 after 1.5 s in 9e9c8254-a56b-41c9-b6a8-b8233dfc28b1"),
            "exited 2 after … in …"
        );
    }

    #[test]
    fn a_name_of_one_run_alone_keeps_its_place() {
        let facts = |names: &str| {
            names
                .chars()
                .map(|name| (name.to_string(), String::new()))
                .collect()
        };
        let lines = align(vec![facts("zb"), facts("zyxb")]);
        assert_eq!(
            lines.iter().map(|line| &*line.what).collect::<String>(),
            "zyxb"
        );
    }
}
