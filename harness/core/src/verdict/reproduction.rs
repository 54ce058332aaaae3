//! The part of a scenario that shows a finding again, for the hook's author to paste.

use serde_json::{Map, Value};

use super::fault::Fault;
use crate::evidence::{Facts, HookRun};
use crate::format::Format;
use crate::format::trial::{Aim, Change, PLACEHOLDER, Trial};
use crate::hook::{Role, Trigger};
use crate::scenario::file::{File, Happening, List, Step};
use crate::scenario::{Act, DEFAULT_BUILD, Expect, Variation};
use crate::util::json;
use crate::util::text::steady_words;

/// What stands where a run with trials has its placeholder.
const PLAIN_TEXT: &str = "hello";
/// A file that a call makes only if it runs.
const WITNESS_FILE: &str = "ran";
/// The build that an install from git gets.
const PUBLISHED_BUILD: &str = "git:HEAD";

/// The step that caused this run. It expects the hook to run, and not to crash.
pub fn of_run(facts: &Facts<'_>, run: &HookRun<'_>) -> File {
    of_step(
        facts,
        step_behind(facts, run).replacing(PLACEHOLDER, PLAIN_TEXT),
    )
}

/// For a fault that `check`'s first run shows. A mere doubt gets none, unless it takes steps to see.
pub fn of_fault(facts: &Facts<'_>, run: &HookRun<'_>, fault: &Fault) -> Option<File> {
    if facts.spec.format == Format::V1 {
        return None;
    }
    if let Fault::ContextNotRenewed(missed) = fault {
        let on_compaction = facts
            .spec
            .event(&run.event)
            .matched_value_on(Trigger::Compaction);
        let is_compaction = missed.first().copied() == on_compaction;
        let act = if is_compaction {
            Act::Compact
        } else {
            Act::Clear
        };
        return Some(context_after(act, run));
    }
    let mut file = of_run(facts, run);
    if matches!(fault, Fault::LeavesProcess(_)) {
        file.push(Step::act(Act::Restart));
        file.push(Step::bash("ps -eo args"));
        return Some(file);
    }
    if let Fault::MissesOwnServer { tool } = fault {
        file.step[0] = Step {
            expect: file.step[0].expect.clone(),
            ..Step::tool(tool, Map::new().into())
        };
        return Some(file);
    }
    (fault.is_certain() || matches!(fault, Fault::OutputHeld { .. })).then_some(file)
}

/// A program that another system lacks can be taken away here too.
pub fn of_clue(facts: &Facts<'_>, run: &HookRun<'_>, fault: &Fault) -> File {
    let mut file = of_run(facts, run);
    let mut started = run.activities().flat_map(|activity| &activity.programs);
    if let Fault::Unportable(sign) = fault
        && started.any(|program| program.name() == sign)
    {
        file.vary = List::one(format!("without:{sign}"));
    }
    file
}

/// For a run of `check` that repeats the first with one thing changed.
pub fn of_repeat(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<File> {
    let mut file = of_run(facts, run);
    match &facts.spec.inputs.variation {
        Some(variation) => file.vary = List::one(variation.clone()),
        None => file.plugin = Some(PUBLISHED_BUILD.into()),
    }
    (facts.spec.format >= Format::V2).then_some(file)
}

/// `run` is the client's own.
pub fn under_trial(facts: &Facts<'_>, run: &HookRun<'_>, trial: &Trial) -> File {
    let mut file = of_run(facts, run);
    let step = &mut file.step[0];
    match &trial.change {
        Change::Text(text) => *step = step_behind(facts, run).replacing(PLACEHOLDER, text),
        Change::Padding(bytes) => step.pad = Some(*bytes),
        Change::Fields(fields) if trial.aim == Aim::Approval => *step = declined_call(fields),
        Change::Fields(fields) => *step = call_with(run, fields),
        Change::Environment(variables) => file.env = variables.clone(),
        Change::Repeat => file.push(Step::act(Act::Compact)),
        Change::Compaction => file = context_after(Act::Compact, run),
        Change::Subfolder => file.vary = List::one(Variation::Cd.to_string()),
        // Some changes have a word of their own.
        Change::Setup { .. } if Variation::parse(&trial.name).is_some() => {
            file.vary = List::one(trial.name.clone());
        }
        Change::Setup { enter, .. } => file.setup.0.push(enter.clone()),
    }
    file
}

/// It expects the model to be given the run's context again.
fn context_after(act: Act, run: &HookRun<'_>) -> File {
    let context = run.answer.context.as_deref().unwrap_or_default();
    let expect = Expect {
        model_sees: Some(List::one(
            steady_words(context).unwrap_or_else(|| context.trim().into()),
        )),
        ..Expect::default()
    };
    let last = Step {
        expect: List::one(expect),
        ..Step::prompt(PLAIN_TEXT)
    };
    File {
        step: vec![Step::prompt(PLAIN_TEXT), Step::act(act), last],
        ..File::default()
    }
}

/// With the workspace's files that the step names.
fn of_step(facts: &Facts<'_>, step: Step) -> File {
    let edited = step.tool.iter().flat_map(|tool| tool.input.values());
    let mut paths = Vec::from_iter(edited.filter_map(Value::as_str));
    paths.extend(step.read.as_deref());
    let mut files = facts.spec.scenario.file.files.clone();
    files.retain(|path, _| paths.contains(&path.as_str()));
    // `check` makes a repository, and a scenario has none unless it asks.
    let mut runs = facts.runs.iter();
    let needs_git = runs.any(|run| run.paths_used().iter().any(|path| is_gits(path)));
    let setup = &facts.spec.scenario.file.setup;
    File {
        setup: List(
            setup
                .iter()
                .filter(|it| needs_git && it.contains("git init"))
                .take(1)
                .cloned()
                .collect(),
        ),
        files,
        step: vec![step],
        ..File::default()
    }
}

fn is_gits(path: &str) -> bool {
    path.ends_with("/git") || path.contains("/.git/")
}

fn step_behind(facts: &Facts<'_>, run: &HookRun<'_>) -> Step {
    let mut step = match facts.step(run.phase) {
        Some(step) => step.written.clone(),
        None if run.role == Role::ClosesSession => Step::act(Act::Restart),
        None => Step::prompt(PLAIN_TEXT),
    };
    step.expect = List::one(Expect {
        ran: Some(List::one(run.event.clone())),
        build: Some(List::one(DEFAULT_BUILD)),
        ..Expect::default()
    });
    step
}

/// The user says no, so the call runs only if a hook has approved it first.
fn declined_call(harmful: &Map<String, Value>) -> Step {
    let call = if harmful.contains_key("command") {
        Step::bash(format!("touch {WITNESS_FILE}"))
    } else {
        Step::write(WITNESS_FILE, PLAIN_TEXT)
    };
    Step {
        approve: Some(false),
        expect: List::one(Expect {
            no_file: Some(List::one(WITNESS_FILE)),
            ..Expect::default()
        }),
        ..call
    }
}

/// The run's call with these fields added, whose texts the rewritten call must still hold.
fn call_with(run: &HookRun<'_>, fields: &Map<String, Value>) -> Step {
    let written = run.input.tool_input().to_string();
    let input = json::parse(&written.replace(PLACEHOLDER, PLAIN_TEXT));
    let mut input = input.as_object().cloned().unwrap_or_default();
    input.extend(fields.clone());
    let texts = fields.values().filter_map(Value::as_str).map(Into::into);
    Step {
        expect: List::one(Expect {
            rewritten: Some(Happening::With(List(texts.collect()))),
            ..Expect::default()
        }),
        ..Step::tool(&run.matched_value, input.into())
    }
}
