//! A run told at length, for `show` and `try`: what each hook got, said and did, and what the user
//! and the model were told.

use std::collections::BTreeSet;

use super::guard_rows::RowLine;
use super::steps::{MAX_CHARACTERS_SHOWN, run_summary};
use super::types::RunSummary;
use crate::advice;
use crate::advice::guard_rows::quoted;
use crate::client::PhaseIndex;
use crate::evidence::{Facts, HookRun, Owner, RowFacts};
use crate::format::frozen::PhaseLabel;
use crate::format::journal::RequestClass;
use crate::scenario::DATA_PREFIX;
use crate::util::text::clipped;
use crate::verdict::{self, Finding, Problem};

/// A hook's words are known in a request by this many characters of their first line.
const START_LENGTH: usize = 40;

/// A step or a guard row, by its number from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepOrRow {
    Step(usize),
    Row(usize),
}

#[derive(Clone, Debug, Default)]
pub struct StepAccount {
    /// A session's start belongs to its first prompt's step.
    pub step_or_row: Option<StepOrRow>,
    pub title: String,
    pub runs: Vec<RunAccount>,
    pub user_saw: Vec<String>,
    pub model_was_told: Vec<String>,
    /// What the client did, or what came of a row.
    pub result: String,
    pub is_a_row_that_held: bool,
}

#[derive(Clone, Debug)]
pub struct RunAccount {
    pub summary: RunSummary,
    pub caused: String,
    /// The command line of each program.
    pub started: Vec<String>,
    pub read: BTreeSet<String>,
    pub wrote: BTreeSet<String>,
    pub hosts: BTreeSet<String>,
}

impl StepOrRow {
    /// The kind is also the name of the option of `show`.
    pub fn kind_and_number(self) -> (&'static str, usize) {
        match self {
            Self::Step(number) => ("step", number),
            Self::Row(number) => ("row", number),
        }
    }

    pub(super) fn of_finding(facts: &Facts<'_>, finding: &Finding) -> Option<Self> {
        if let Problem::RowsMissed(missed) = &finding.problem {
            return Some(Self::Row(missed.rows[0].place + 1));
        }
        match finding.scenario_place {
            Some(place) => Some(Self::Step(place.step()? + 1)),
            None => Self::of_phase(facts, facts.timeline.phase_of[*finding.rows.first()?]),
        }
    }

    fn of_phase(facts: &Facts<'_>, phase: PhaseIndex) -> Option<Self> {
        let next = (phase..facts.timeline.plan.len()).find(|&it| facts.step(it).is_some())?;
        let belongs = next == phase || facts.lead_in(next).contains(&phase);
        belongs.then_some(Self::Step(facts.step(next)?.index + 1))
    }
}

pub fn accounts(facts: &Facts<'_>) -> Vec<StepAccount> {
    let mut accounts = Vec::new();
    for phase in facts.timeline.phases_begun() {
        let account = of_phase(facts, phase);
        let has_news = facts.step(phase).is_some() || !account.runs.is_empty();
        if has_news && !is_of_a_table(facts.label(phase)) {
            accounts.push(account);
        }
    }
    for (place, fired) in &facts.tables.rows {
        accounts.push(of_row(facts, place + 1, fired));
    }
    accounts
}

fn is_of_a_table(label: &str) -> bool {
    let kinds = [PhaseLabel::Sample, PhaseLabel::GuardRows, PhaseLabel::Echo];
    kinds.iter().any(|kind| label.starts_with(kind.as_str()))
}

fn of_phase(facts: &Facts<'_>, phase: PhaseIndex) -> StepAccount {
    let runs = || {
        facts
            .runs_in(phase)
            .iter()
            .filter(|run| run.owner != Owner::Harness)
    };
    let effects = verdict::step_effects(facts, phase).into_iter();
    StepAccount {
        step_or_row: StepOrRow::of_phase(facts, phase),
        title: match facts.step(phase) {
            Some(step) => format!("step {}: {step}", step.index + 1),
            None => facts.label(phase).into(),
        },
        runs: runs().map(|run| told(facts, run)).collect(),
        user_saw: runs()
            .flat_map(|run| verdict::shown_to_user(facts, run))
            .collect(),
        model_was_told: told_to_model(facts, phase),
        result: Vec::from_iter(effects.map(|effect| effect.as_str())).join(", "),
        is_a_row_that_held: false,
    }
}

fn of_row(facts: &Facts<'_>, number: usize, fired: &RowFacts<'_>) -> StepAccount {
    let line = RowLine::of(facts, fired);
    let mut runs = Vec::new();
    for run in &fired.runs {
        let mut told = told(facts, run);
        // The client never acted on this very answer, so only a fault is known to follow from it.
        let fault = verdict::fault_of(facts, run);
        told.caused = fault
            .map(|it| advice::of_fault(&it, &run.event, facts.spec.client).what)
            .unwrap_or_default();
        if fired.is_direct {
            let input = facts
                .spec
                .input_for_row(&run.input.0.to_string(), number - 1);
            told.summary.input = Some(clipped(&input, MAX_CHARACTERS_SHOWN));
        }
        runs.push(told);
    }
    let mut result = format!(
        "{}, where {} was expected",
        line.observed.word(),
        line.expected.word()
    );
    if verdict::decide(facts, fired).meant != line.observed {
        result += "; that is what the client did with an answer of this form";
    }
    StepAccount {
        step_or_row: Some(StepOrRow::Row(number)),
        title: format!("row {number}: {} {}", line.tool.word(), quoted(&line.input)),
        runs,
        result,
        is_a_row_that_held: !line.is_missed(),
        ..StepAccount::default()
    }
}

fn told(facts: &Facts<'_>, run: &HookRun<'_>) -> RunAccount {
    let summary = run_summary(facts, run);
    let mut told = RunAccount {
        caused: summary.effect.to_string(),
        summary,
        started: Vec::new(),
        read: BTreeSet::new(),
        wrote: BTreeSet::new(),
        hosts: BTreeSet::new(),
    };
    let short = |path: &String| as_written(facts, run, path);
    for activity in run.activities() {
        let commands = activity.programs.iter().map(|it| it.argv.join(" "));
        told.started.extend(commands.map(|command| short(&command)));
        told.read.extend(activity.files_read.iter().map(short));
        told.wrote.extend(activity.files_written.iter().map(short));
        let hosts = activity
            .connections
            .iter()
            .filter_map(|it| it.outside_host());
        told.hosts.extend(hosts.map(String::from));
    }
    told
}

/// With the folders as an author knows them.
fn as_written(facts: &Facts<'_>, run: &HookRun<'_>, path: &str) -> String {
    let mut path = path.replace(&format!("{}/", facts.spec.setup.plugin_data), DATA_PREFIX);
    if let Some(root) = run.root {
        path = path.replace(root, "$ROOT");
    }
    facts.spec.places.abbreviated(&path)
}

/// A conversation's first request in a step is mostly the client's own text, so of that one there
/// are only the paragraphs that hold a hook's words.
fn told_to_model(facts: &Facts<'_>, phase: PhaseIndex) -> Vec<String> {
    let phases = facts.lead_in(phase).chain([phase]);
    let runs = phases.flat_map(|phase| facts.runs_in(phase));
    let contexts = Vec::from_iter(runs.filter_map(|run| run.answer.context.as_deref()));

    let mut conversations = BTreeSet::new();
    let mut texts = Vec::new();
    for view in facts.requests_in(phase) {
        let is_first = conversations.insert(&view.request.conversation);
        for text in &view.new_texts {
            let text = facts.model_api.unescape(text);
            let mut paragraphs = Vec::from_iter(text.trim().split("\n\n"));
            paragraphs
                .retain(|it| !is_first || contexts.iter().any(|context| overlap(it, context)));
            let kept = paragraphs.join("\n\n");
            if view.request.class != RequestClass::Hook && !kept.is_empty() {
                texts.push(clipped(&kept, MAX_CHARACTERS_SHOWN));
            }
        }
    }
    texts
}

/// The client may put words of its own before a context, and tags around it.
fn overlap(paragraph: &str, context: &str) -> bool {
    let start = |text: &str| {
        let first_line = text.trim().lines().next().unwrap_or_default();
        String::from_iter(first_line.chars().take(START_LENGTH))
    };
    paragraph.contains(&start(context)) || context.contains(&start(paragraph))
}
