//! `check --from`: an open session is updated from an old build to a new one. Its last named step
//! follows a restart, so by then the new files must be the ones that run.

use crate::client::{Cited, PhaseIndex};
use crate::evidence::{Facts, RunEnding};
use crate::format::build::{Build, telling_paths};
use crate::format::frozen::NoBuild;
use crate::format::inputs::FolderIndex;
use crate::format::journal::{Entry, PluginCopy, RowIndex};
use crate::util::text::line_at;
use crate::verdict::diagnosis::crashed;
use crate::verdict::finding::{Findings, Problem, Weight};
use crate::verdict::observed::{Observed, observed};
use crate::verdict::stale::stale_file;

const NEW_BUILD: FolderIndex = 1;

pub fn check_update(facts: &Facts<'_>, findings: &mut Findings) {
    let builds = &facts.spec.inputs.builds;
    let [old, new] = builds.as_slice() else {
        return;
    };
    let Some(last) = last_named_phase(facts) else {
        return;
    };
    let mut runs = facts.runs.iter();
    if let Some(run) = runs.find(|run| run.ending == RunEnding::Refused) {
        findings
            .warn(Problem::UntrustedAfterUpdate)
            .about(run.declaration())
            .at(run.rows.clone());
    }
    if old.digest == new.digest {
        findings.warn(Problem::NothingToDeliver);
    }
    let Some(copies) = copies_in(facts, last) else {
        return;
    };
    let last_runs = facts.own_runs(last);
    if let Some(run) = last_runs.iter().find(|run| crashed(facts, run)) {
        findings.warn(Problem::FailedAfterUpdate).shown_by(run);
    }

    let new_digest = new.digest_of(&telling_paths(builds));
    let has_new_files = copies.fact.iter().any(|copy| copy.telling == new_digest);
    if has_new_files && report_stale_copy(facts, last, findings) == Some(Weight::Failure) {
        return;
    }
    let observed = observed(facts, last);
    let ran_old_code =
        observed == Observed::Build(&old.name) || observed == Observed::No(NoBuild::Mixed);
    if ran_old_code || !has_new_files {
        report_not_delivered(facts, old, new, copies.row, findings);
    }
}

/// Looks at the hooks of the last process, those of its start too. Old code fails. Any other old
/// file may be a user's settings, which are kept on purpose.
fn report_stale_copy(
    facts: &Facts<'_>,
    last: PhaseIndex,
    findings: &mut Findings,
) -> Option<Weight> {
    let last_process = facts.timeline.process_at(facts.first_row(last));
    let (run, stale) = (facts.runs.iter())
        .filter(|run| run.is_under_test())
        .filter(|run| facts.timeline.process_at(run.first_row()) == last_process)
        .filter_map(|run| Some((run, stale_file(facts, run)?)))
        .min_by_key(|(_, stale)| !stale.is_code)?;
    let weight = Weight::failure_if(stale.is_code);
    let problem = Problem::StaleCopy {
        path: stale.path.replacen(&facts.spec.places.home, "~", 1),
        original: stale.original.into(),
    };
    findings
        .add(weight, problem)
        .about(run.declaration())
        .at(run.rows.clone());
    Some(weight)
}

fn last_named_phase(facts: &Facts<'_>) -> Option<PhaseIndex> {
    let mut phases = facts.timeline.phases_ended();
    phases.rfind(|phase| {
        facts
            .step(*phase)
            .is_some_and(|step| step.observation().is_some())
    })
}

fn copies_in<'a>(facts: &Facts<'a>, phase: PhaseIndex) -> Option<Cited<&'a [PluginCopy]>> {
    for (row, entry) in facts.timeline.entries_of(phase) {
        if let Entry::Copies { copies } = entry {
            return Some(Cited::new(row, copies));
        }
    }
    None
}

/// The usual cause is a version that was not raised, so the finding points at that where it can.
fn report_not_delivered(
    facts: &Facts<'_>,
    old: &Build,
    new: &Build,
    row: RowIndex,
    findings: &mut Findings,
) {
    let spec = facts.spec;
    let version = spec.declared_version(new);
    if version.is_none() || version != spec.declared_version(old) {
        findings
            .fail(Problem::NotDelivered { same_version: None })
            .at([row]);
        return;
    }
    let finding = findings
        .fail(Problem::NotDelivered {
            same_version: version,
        })
        .at([row]);
    let manifest = spec.client.dialect.manifest(new);
    let mut texts = new.texts.iter();
    if let Some((path, text)) = texts.find(|(path, _)| new.json(path) == manifest) {
        let offset = text.find("\"version\"").unwrap_or_default();
        finding.in_file(NEW_BUILD, path, line_at(text, offset));
    }
}
