//! What happened in a run, as a table: of `check`'s hooks, of probes, of a scenario's steps and
//! rows, or of what an audit saw.

use std::collections::{BTreeMap, BTreeSet};

use tenterhook_core::format::frozen::{Effect, Witness};
use tenterhook_core::report::{HookLine, Report, RowLine, StepSummary};
use tenterhook_core::rules::Verdict;
use tenterhook_core::util::digest::short;
use tenterhook_core::util::text::{clipped, count, excerpt};
use tenterhook_core::verdict::HookState;

use crate::report::audit;
use crate::report::behaviour::{effects_in_words, state_word};
use crate::report::notes::{Note, hook_name, hook_remark};
use crate::report::style::{
    BAD, BOLD, DIM, GOOD, PLAIN, Styled, UNSURE, headings, paint, plain, styled, table,
};

// The most characters in each column that holds a user's text.
const HOOK_NAME_WIDTH: usize = 40;
const EARLIER_STEPS_WIDTH: usize = 44;
const STEP_LABEL_WIDTH: usize = 48;
/// The JSON and the HTML have them all.
const NAMED_IN_A_LINE: usize = 24;

pub fn hooks(report: &Report) -> String {
    let rows: Vec<Vec<Styled>> = report.hooks.iter().map(hook_row).collect();
    table(&rows)
}

pub fn hook_row(hook: &HookLine) -> Vec<Styled> {
    let style = match hook.state {
        HookState::Sound => GOOD,
        HookState::Warning | HookState::NotExercised | HookState::Unsupported => UNSURE,
        HookState::Faulty => BAD,
    };
    vec![
        if hook.allowed {
            styled(DIM, "allowed")
        } else {
            styled(style, state_word(hook.state))
        },
        plain(excerpt(&clipped(&hook_name(hook), HOOK_NAME_WIDTH))),
        styled(DIM, format!("{}:{}", hook.file, hook.line)),
        plain(format!(
            "{}: {}",
            how_far_it_got(hook),
            excerpt(hook_remark(hook))
        )),
    ]
}

fn how_far_it_got(hook: &HookLine) -> &'static str {
    let is_inert = hook.effect.is(Effect::NoObjection) || hook.effect.is(Effect::LetCallThrough);
    match hook.loaded {
        _ if hook.ran && hook.state == HookState::Sound && !is_inert => "loaded, ran, took effect",
        _ if hook.ran => "loaded, ran",
        Some(true) => "loaded",
        Some(false) => "not loaded",
        None => "declared",
    }
}

pub fn probes(report: &Report) -> String {
    let mut rows = vec![headings([
        "probe",
        "process",
        "before it",
        "observed",
        "listed version",
    ])];
    let mut earlier_steps = Vec::new();
    for step in &report.steps {
        let Some(probe) = &step.probe else {
            earlier_steps.push(step.label.as_str());
            continue;
        };
        let style = if step.is_missed { BAD } else { BOLD };
        rows.push(vec![
            plain(&probe.name),
            plain(step.process.as_deref().unwrap_or_default()),
            plain(clipped(&earlier_steps.join(", "), EARLIER_STEPS_WIDTH)),
            styled(style, &probe.observed),
            plain(step.listed_version.as_deref().unwrap_or("-")),
        ]);
        earlier_steps.clear();
    }
    if report.built_in {
        table(&rows) + &marker_commands(report)
    } else {
        table(&rows)
    }
}

/// The commands that left markers, each with its digest.
fn marker_commands(report: &Report) -> String {
    let runs = report.steps.iter().flat_map(|step| &step.hook_runs);
    let marked = runs.filter(|run| run.witnesses.contains(&Witness::Marker));
    let commands: BTreeSet<_> = marked
        .map(|run| (&run.command, &run.command_sha256))
        .collect();
    let mut rows = Vec::new();
    for (command, digest) in commands {
        rows.push(vec![
            styled(DIM, format!("ran {command}")),
            styled(DIM, format!("sha256 {}", short(digest))),
        ]);
    }
    table(&rows)
}

/// The scenario's own steps, without the run's start and finish.
pub fn steps(report: &Report) -> String {
    let mut rows = Vec::new();
    for step in report.steps.iter().filter(|step| step.line.is_some()) {
        rows.push(vec![
            mark(step.is_missed, report),
            plain(clipped(&step.label, STEP_LABEL_WIDTH)),
            plain(effects_and_events(step)),
        ]);
    }
    table(&rows)
}

/// A count for each list. The findings have the rows that were missed.
pub fn guard_rows(report: &Report) -> String {
    let mut lists: BTreeMap<_, Vec<&RowLine>> = BTreeMap::new();
    for row in &report.guard_rows {
        let list = (row.tool, row.expected, row.spelling_of.is_some());
        lists.entry(list).or_default().push(row);
    }
    let mut lines = Vec::new();
    for ((tool, expected, are_spellings), rows) in lists {
        let is_guarded = report
            .guard_rows
            .iter()
            .any(|row| row.tool == tool && row.was_seen);
        let held = rows.iter().filter(|row| !row.is_missed()).count();
        let total = count(
            rows.len(),
            if are_spellings {
                "other spelling"
            } else {
                "row"
            },
        );
        lines.push(vec![
            if held == rows.len() && !is_guarded {
                styled(UNSURE, "unproven")
            } else {
                mark(held < rows.len(), report)
            },
            plain(format!("{} {}", expected.word(), tool.word())),
            plain(format!("{held} of {total} held")),
        ]);
    }
    table(&lines)
}

fn mark(is_missed: bool, report: &Report) -> Styled {
    if is_missed {
        styled(BAD, "missed")
    } else if report.verdict == Verdict::Rejected {
        // Bad evidence cannot show that an expectation held.
        styled(UNSURE, "unproven")
    } else {
        styled(GOOD, "ok")
    }
}

fn effects_and_events(step: &StepSummary) -> String {
    let under_test = step.hook_runs.iter().filter(|run| run.under_test);
    let events: BTreeSet<&str> = under_test.map(|run| run.event.as_str()).collect();
    let effects = effects_in_words(step);
    if events.is_empty() {
        return effects;
    }
    format!("{effects} (hooks: {})", Vec::from_iter(events).join(", "))
}

/// What each hook and server of an audited plugin did.
pub fn behaviour(report: &Report) -> String {
    let mut text = String::new();
    for block in audit::blocks(report, NAMED_IN_A_LINE) {
        text += &format!("  {}", paint(BOLD, &block.title));
        if !block.detail.is_empty() {
            text += &format!("  {}", paint(DIM, &block.detail));
        }
        text.push('\n');
        for Note { label, text: words } in block.lines {
            text += &format!("    {} {}\n", paint(DIM, label), paint(PLAIN, &words));
        }
    }
    text
}
