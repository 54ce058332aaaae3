//! What a run did, without its ids, nonces, times and order of finishing, so that runs can be
//! compared. `diff`, `bisect` and the side-by-side tables all rest on this.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use tenterhook_core::advice::guard_rows::quoted;
use tenterhook_core::format::frozen::NoPlugin;
use tenterhook_core::report::{Report, ReportedFinding, StepSummary};
use tenterhook_core::rules::Rule;
use tenterhook_core::verdict::HookState;

use super::notes::{hook_name, hook_remark, severity_word};

/// One named thing that a run showed. In a list of them, no name comes twice.
pub struct Observation {
    pub name: String,
    pub value: String,
}

/// One name, with what each of several runs has for it.
pub struct AlignedLine {
    pub name: String,
    pub values: Vec<Option<String>>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Difference {
    pub what: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl AlignedLine {
    pub fn differs(&self) -> bool {
        self.values.windows(2).any(|pair| pair[0] != pair[1])
    }
}

pub fn differences(old: &Report, new: &Report) -> Vec<Difference> {
    let mut found = Vec::new();
    for line in align(vec![everything(old), everything(new)]) {
        if line.differs() {
            found.push(Difference {
                what: line.name,
                old: line.values[0].clone(),
                new: line.values[1].clone(),
            });
        }
    }
    found
}

/// The few lines that tell a run's story: its hooks, else its probes, else its steps.
pub fn outline(report: &Report) -> Vec<Observation> {
    if !report.hooks.is_empty() {
        return hooks(report, "");
    }
    if !report.probes.is_empty() {
        return probes(report, "");
    }
    named_steps(report)
        .iter()
        // The calls that a guard table needs are the harness's own.
        .filter(|named| named.step.line.is_some() || report.guard_rows.is_empty())
        .filter_map(|named| named.effects(""))
        .collect()
}

pub fn state_word(state: HookState) -> &'static str {
    match state {
        HookState::Sound => "ok",
        HookState::Warning => "warn",
        HookState::NotExercised => "not run",
        HookState::Unsupported => "lacks",
        HookState::Faulty => "FAULT",
    }
}

pub fn effects_in_words(step: &StepSummary) -> String {
    let effects: Vec<&str> = step.effects.iter().map(|effect| effect.as_str()).collect();
    effects.join(", ")
}

fn everything(report: &Report) -> Vec<Observation> {
    let mut all = vec![Observation {
        name: "verdict".into(),
        value: report.verdict.word().into(),
    }];
    all.extend(probes(report, "probe "));
    all.extend(hooks(report, "hook "));
    let steps = named_steps(report);
    for named in &steps {
        all.extend(named.effects("step "));
        all.extend(named.hook_runs());
    }
    all.extend(guard_rows(report));
    all.extend(findings(report, &steps));
    all
}

fn guard_rows(report: &Report) -> Vec<Observation> {
    let mut names = UniqueNames::default();
    let mut all = Vec::new();
    for row in &report.guard_rows {
        all.push(Observation {
            name: names.next(format!("row {} {}", row.tool.word(), quoted(&row.input))),
            value: row.observed.word().into(),
        });
    }
    all
}

fn probes(report: &Report, prefix: &str) -> Vec<Observation> {
    let mut names = UniqueNames::default();
    let mut all = Vec::new();
    for probe in &report.probes {
        let name = names.next(format!("{prefix}{}", probe.name));
        all.push(Observation {
            name,
            value: probe.observed.clone(),
        });
    }
    all
}

fn hooks(report: &Report, prefix: &str) -> Vec<Observation> {
    let mut names = UniqueNames::default();
    let mut all = Vec::new();
    for hook in &report.hooks {
        all.push(Observation {
            name: names.next(format!("{prefix}{}", hook_name(hook))),
            value: format!(
                "{}: {}",
                state_word(hook.state),
                without_ids_or_times(hook_remark(hook))
            ),
        });
    }
    all
}

/// A finding's message may quote an id, and its line moves with any edit. So it goes by its rule
/// and its step or file.
fn findings(report: &Report, steps: &[NamedStep<'_>]) -> Vec<Observation> {
    let steps_by_line: BTreeMap<usize, &str> = steps
        .iter()
        .filter_map(|named| Some((named.step.line?, named.name.as_str())))
        .collect();
    let mut severities: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    // Whether a hook is slow depends on the machine.
    for finding in report
        .findings
        .iter()
        .filter(|finding| finding.rule != Rule::HookIsQuick.id())
    {
        let name = format!(
            "finding {}{}",
            finding.rule,
            place_of(finding, &steps_by_line)
        );
        severities
            .entry(name)
            .or_default()
            .insert(severity_word(finding));
    }
    let all = severities.into_iter();
    all.map(|(name, words)| Observation {
        name,
        value: Vec::from_iter(words).join(", "),
    })
    .collect()
}

fn place_of(finding: &ReportedFinding, steps_by_line: &BTreeMap<usize, &str>) -> String {
    let step = finding
        .scenario_line
        .and_then(|line| steps_by_line.range(..=line).next_back());
    match (step, &finding.file) {
        (Some((_, name)), _) => format!(" at {name}"),
        (None, Some(file)) => format!(" in {file}"),
        (None, None) => String::new(),
    }
}

struct NamedStep<'a> {
    name: String,
    step: &'a StepSummary,
}

fn named_steps(report: &Report) -> Vec<NamedStep<'_>> {
    let mut names = UniqueNames::default();
    report
        .steps
        .iter()
        .map(|step| NamedStep {
            name: names.next(step.label.clone()),
            step,
        })
        .collect()
}

impl NamedStep<'_> {
    fn effects(&self, prefix: &str) -> Option<Observation> {
        let value = effects_in_words(self.step);
        (!value.is_empty()).then(|| Observation {
            name: format!("{prefix}{}", self.name),
            value,
        })
    }

    /// Sorted, because the hooks of one event run at once and finish in any order.
    fn hook_runs(&self) -> Vec<Observation> {
        let mut by_hook: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for run in &self.step.hook_runs {
            if run.owner == NoPlugin::Harness.as_str() {
                continue;
            }
            let hook = format!("{} hook {} of {}", run.event, run.command, run.owner);
            let exit = run
                .exit
                .map(|exit| format!("exit {exit}, "))
                .unwrap_or_default();
            by_hook
                .entry(hook)
                .or_default()
                .push(exit + &without_ids_or_times(run.effect.as_str()));
        }
        let mut all = Vec::new();
        for (hook, mut outcomes) in by_hook {
            outcomes.sort();
            all.push(Observation {
                name: format!("step {}: {hook}", self.name),
                value: outcomes.join("; "),
            });
        }
        all
    }
}

/// A name that comes again becomes "name (2)".
#[derive(Default)]
struct UniqueNames(BTreeMap<String, usize>);

impl UniqueNames {
    fn next(&mut self, name: String) -> String {
        let times = self.0.entry(name.clone()).or_default();
        *times += 1;
        if *times == 1 {
            name
        } else {
            format!("{name} ({times})")
        }
    }
}

/// A fault's words can quote the client, and with it an id or a time.
fn without_ids_or_times(text: &str) -> String {
    const UUID: &str = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";
    const LONG_HEX: &str = "[0-9a-f]{16,}";
    const DURATION: &str = "[0-9.]+ ?m?s";
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        let expression = format!(r"(?-u)\b({UUID}|{LONG_HEX}|{DURATION})\b");
        Regex::new(&expression).expect("a unit test uses this expression")
    });
    VARYING.replace_all(text, "…").into_owned()
}

/// Joins the runs' observations by name, in the first run's order. A name that only a later run has
/// follows the shared name before it in that run.
pub fn align(runs: Vec<Vec<Observation>>) -> Vec<AlignedLine> {
    let columns = runs.len();
    // A line's rank is that of the shared line before it, then its own column and place.
    let mut ranks: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    let mut lines: BTreeMap<Vec<usize>, AlignedLine> = BTreeMap::new();
    for (column, observations) in runs.into_iter().enumerate() {
        let mut last_shared = Vec::new();
        for (place, Observation { name, value }) in observations.into_iter().enumerate() {
            let rank = match ranks.get(&name) {
                Some(shared) => {
                    last_shared = shared.clone();
                    shared.clone()
                }
                None => [last_shared.as_slice(), &[column, place]].concat(),
            };
            ranks.insert(name.clone(), rank.clone());
            let line = lines.entry(rank).or_insert(AlignedLine {
                name,
                values: vec![None; columns],
            });
            line.values[column] = Some(value);
        }
    }
    lines.into_values().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tenterhook_core::report::RunSummary;

    use super::*;
    use crate::testing::{seeded, stored_lifecycle};

    /// The lifecycle, with its first probe's hook run once for each of these exit codes.
    fn with_exits(exits: &[i32]) -> Report {
        let mut report = stored_lifecycle().report;
        let runs = &mut report.steps[1].hook_runs;
        let run = runs.iter().find(|run| run.under_test).unwrap().clone();
        *runs = exits
            .iter()
            .map(|exit| RunSummary {
                exit: Some(*exit),
                ..run.clone()
            })
            .collect();
        report
    }

    proptest! {
        #![proptest_config(seeded(4))]

        #[test]
        fn the_order_in_which_hooks_finish_is_no_difference(
            order in Just(vec![0, 1, 2, 3]).prop_shuffle(),
        ) {
            let in_order = with_exits(&[0, 1, 2, 3]);
            prop_assert_eq!(differences(&in_order, &with_exits(&order)), []);
            prop_assert_eq!(differences(&in_order, &with_exits(&order[1..])).len(), 1);
        }
    }

    #[test]
    fn ids_and_times_are_masked_and_exit_codes_are_not() {
        let text = "exited 2 after 1.5 s in 9e9c8254-a56b-41c9-b6a8-b8233dfc28b1";
        assert_eq!(without_ids_or_times(text), "exited 2 after … in …");
    }

    fn named(names: &str) -> Vec<Observation> {
        names
            .chars()
            .map(|name| Observation {
                name: name.into(),
                value: String::new(),
            })
            .collect()
    }

    #[test]
    fn a_name_of_one_run_alone_keeps_its_place() {
        let lines = align(vec![named("zb"), named("zyxb")]);
        let order: String = lines.into_iter().map(|line| line.name).collect();
        assert_eq!(order, "zyxb");
    }
}
