//! Applies every rule to a run's facts. Which ones apply depends on the command that made the run.

use super::audit::{self, Audit};
use super::diagnosis::crashed;
use super::finding::{Finding, Findings, Problem, Weight};
use super::hooks::{self, HookHealth};
use super::plugin::{self, Loading};
use super::trials::{self, TrialResult};
use super::{allowance, client, expectations, probes};
use crate::evidence::{Facts, HookRun};
use crate::format::Format;
use crate::format::inputs::{CheckPart, Publication, Purpose};
use crate::rules::Group;

#[derive(Clone, Debug, Default)]
pub struct Assessment {
    pub findings: Vec<Finding>,
    /// How many more there were, which the user allowed.
    pub dropped: usize,
    /// From `check`'s first run: each declared hook, as it was found.
    pub hooks: Vec<HookHealth>,
    pub trials: Vec<TrialResult>,
    pub audit: Option<Audit>,
}

/// The order matters: the checks on the plugin look at earlier findings, so as to tell each problem
/// once, and the last steps drop or weigh the findings of all the others.
pub fn assess(facts: &Facts<'_>) -> Assessment {
    let mut findings = Findings::default();
    client::check(facts, &mut findings);
    probes::check(facts, &mut findings);
    expectations::check(facts, &mut findings);
    let loading = plugin::check_loaded(facts, &mut findings);
    let (hooks, audit) = match facts.spec.inputs.audit() {
        Some(request) => {
            let audit = audit::examine(facts, request, loading, &mut findings);
            (Vec::new(), Some(audit))
        }
        None => (check_plugin(facts, loading, &mut findings), None),
    };
    let trials = trials::judge_each(facts, &mut findings);
    if facts.spec.format == Format::V1 {
        excuse_copied_programs(facts, &mut findings);
    }
    if matches!(
        facts.spec.inputs.purpose,
        Purpose::Check { strict: true, .. }
    ) {
        findings.make_warnings_fail();
    }
    let (dropped, findings): (Vec<_>, Vec<_>) = findings
        .into_vec()
        .into_iter()
        .partition(|finding| allowance::is_dropped(facts.spec, finding));
    Assessment {
        findings,
        dropped: dropped.len(),
        hooks,
        trials,
        audit,
    }
}

fn check_plugin(facts: &Facts<'_>, loading: Loading, findings: &mut Findings) -> Vec<HookHealth> {
    match facts.spec.inputs.check_part() {
        None => {
            plugin::check_network(facts, findings);
            hooks::note_faults(facts, findings);
        }
        Some(CheckPart::Hooks) => {
            plugin::check_network(facts, findings);
            plugin::check_stays_off(facts, findings);
            plugin::check_leftovers(facts, findings);
            plugin::note_unchecked(facts, findings);
            return hooks::examine_each(facts, loading, findings);
        }
        // These runs repeat the first one's steps, so their network attempts are known already.
        Some(
            CheckPart::Spaces(effects)
            | CheckPart::OlderNode(effects)
            | CheckPart::Published(Publication { effects, .. }),
        ) => hooks::compare_with_first_run(facts, effects, findings),
        Some(CheckPart::Trials(set)) => trials::follow_clues(facts, &set.clues, findings),
        Some(CheckPart::Confirm(trial)) => trials::confirm(facts, trial, findings),
        Some(CheckPart::Update) => {
            plugin::check_network(facts, findings);
            plugin::check_update(facts, findings);
        }
    }
    Vec::new()
}

/// A program that was copied in by itself may lack what it needs. If a hook fails in one, the run
/// shows the sandbox, and nothing is held against the plugin. Later formats observe what each hook
/// ran, and so excuse that hook alone.
fn excuse_copied_programs(facts: &Facts<'_>, findings: &mut Findings) {
    let copied = &facts.spec.inputs.added;
    for run in facts.runs.iter().filter(|run| run.is_under_test()) {
        if let Some(program) = copied.iter().find(|program| involves(run, program))
            && crashed(facts, run)
        {
            findings.retain(is_about_the_record);
            let problem = Problem::FailedInCopiedProgram(program.clone());
            findings.add(Weight::Unsupported, problem).shown_by(run);
            return;
        }
    }
}

fn is_about_the_record(problem: &Problem) -> bool {
    matches!(problem.rule().group(), Group::Receipt | Group::Evidence)
}

fn involves(run: &HookRun<'_>, program: &str) -> bool {
    has_word_starting_with(&run.stderr, program) || has_word_starting_with(&run.command, program)
}

fn has_word_starting_with(text: &str, start: &str) -> bool {
    text.match_indices(start)
        .any(|(at, _)| !text[..at].ends_with(char::is_alphanumeric))
}
