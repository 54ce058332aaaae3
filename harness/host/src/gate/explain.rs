//! Points a missed expectation at the hook that is most likely at fault.

use super::effects::Reach;
use super::hook_runs::HookRun;
use super::{Case, dead_hooks, faults};
use crate::client::facts::CallEnd;
use crate::rules::{Finding, Rule};
use crate::scenario::Variation;

/// One expectation that does not hold.
pub struct Miss<'a> {
    pub rule: &'static Rule,
    pub key: &'static str,
    pub message: String,
    /// The events whose hooks should have seen to it. None means any.
    pub events: Vec<&'a str>,
    /// The text that was looked for.
    pub text: Option<&'a str>,
}

/// Adds the hook at fault, its output and the likely fix.
pub fn explain(case: &Case<'_>, phase: usize, miss: &Miss<'_>, finding: &mut Finding) {
    let is_dropped = case.reached_the_model(phase)
        && case
            .own_call(phase)
            .is_none_or(|call| call.end == CallEnd::NotRun);
    if is_dropped && miss.key == "allowed" {
        finding.fix("check the tool's name and input");
        return;
    }
    let fits = |event: &String| miss.events.is_empty() || miss.events.contains(&event.as_str());
    let mut runs: Vec<_> = case
        .own_runs(phase)
        .into_iter()
        .chain(case.startup_runs(phase))
        .filter(|run| fits(&run.event))
        .collect();
    let says_it = |run: &HookRun<'_>| {
        miss.text
            .is_some_and(|text| run.stdout.contains(text) || run.stderr.contains(text))
    };
    runs.sort_by_key(|run| {
        (
            !says_it(run),
            faults::of_run(case, run).is_none(),
            run.answer.refusal.is_none(),
        )
    });
    let is_telling = |run: &&&HookRun<'_>| {
        !miss.events.is_empty()
            || says_it(run)
            || faults::of_run(case, run).is_some()
            || runs.len() == 1
    };
    let cause = if let Some(run) = runs.first().filter(is_telling) {
        run.source
            .declarations
            .first()
            .into_iter()
            .for_each(|hook| _ = finding.about(run.source.build, hook));
        finding.at(run.rows.clone()).showing(faults::output_of(run));
        faults::of_run(case, run)
            .map(|fault| (fault.what, fault.fix))
            .or_else(|| likely_cause(case, miss, run, says_it(run)))
    } else {
        let hooks = || {
            case.brief.hooks().filter(|(_, hook)| {
                fits(&hook.event) || !case.brief.client.events().contains(&hook.event.as_str())
            })
        };
        let dead = hooks()
            .find_map(|(build, hook)| Some((build, hook, dead_hooks::diagnose(case, hook)?)));
        match (dead, hooks().next().filter(|_| !miss.events.is_empty())) {
            // The finding on the load error says it all.
            _ if !case.reading.load_errors.is_empty() => None,
            (Some((build, hook, (line, fault))), _) => {
                finding.in_file(build, &hook.file, line);
                Some((fault.what, fault.fix))
            }
            (None, Some((build, hook))) => {
                finding.in_file(build, &hook.file, hook.matcher_line);
                Some((
                    "it was not fired in this step".into(),
                    "check that the plugin is loaded and enabled here, and that its matcher and `if` fit the step"
                        .into(),
                ))
            }
            (None, None) => None,
        }
    };
    if let Some((what, fix)) = cause {
        finding.cause = Some(what);
        finding.fix(fix);
    }
}

/// For a run with no fault of its own.
fn likely_cause(
    case: &Case<'_>,
    miss: &Miss<'_>,
    run: &HookRun<'_>,
    says_it: bool,
) -> Option<(String, String)> {
    let (what, fix): (String, &str) = match (&case.brief.variation, miss.key) {
        _ if run.is_async() => (
            "it is async, so the client does not wait for its answer".into(),
            "remove \"async\"",
        ),
        (_, "model_sees") if case.context_reach(run) == Reach::Part => {
            (super::health::cut_short(run), super::health::SHORTEN)
        }
        (_, "model_sees") if says_it => (
            "it printed the text in a form that does not reach the model".into(),
            "put it in `hookSpecificOutput.additionalContext`",
        ),
        (_, "build") if miss.message.contains("observed mixed") => (
            "a script is read at each run, and its declaration only at load".into(),
            "reload before this step",
        ),
        (_, "denied") if run.answer.halt.is_some() && run.answer.refusal.is_none() => (
            "`continue: false` ends the turn only after the tool has run".into(),
            "to refuse, exit 2 with the reason on stderr",
        ),
        (Some(Variation::Cd), _) => (
            "the model had moved to a subfolder, and hooks run there".into(),
            "build paths from \"$CLAUDE_PROJECT_DIR\", not from the current folder",
        ),
        (Some(Variation::Spaces), _) => (
            "the plugin, home and project paths hold spaces".into(),
            "quote every path in the script",
        ),
        (Some(Variation::Without(tool)), _) => (
            format!("`{tool}` was missing"),
            "test for it first, and refuse when it is missing",
        ),
        (_, "denied") if run.answer.refusal.is_none() => (
            "it ran, and had no objection".into(),
            "to refuse, exit 2 with the reason on stderr; `tenterhook try` shows the input that it gets",
        ),
        _ => return None,
    };
    Some((what, fix.into()))
}
