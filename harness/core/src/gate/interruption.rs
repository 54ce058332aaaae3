//! A run that did not finish is rejected for that. What it never got to is held against nobody.

use super::judgement::Judgement;
use crate::evidence::{Breach, Facts};
use crate::format::Format;
use crate::format::inputs::CheckPart;
use crate::format::journal::RowIndex;
use crate::rules::Rule;
use crate::verdict::Problem;

pub fn drop_consequences(facts: &Facts<'_>, judgement: &mut Judgement) {
    if !has_breach(judgement, |breach| {
        matches!(breach, Breach::Unfinished { .. })
    }) {
        return;
    }
    judgement.hooks.retain(|hook| {
        hook.ran
            || hook
                .worst_fault
                .as_ref()
                .is_some_and(|fault| fault.is_failure())
    });
    judgement
        .findings
        .retain(|finding| !is_of_silence(&finding.problem));

    // The later runs of `check` are judged whole, by how they compare with the first.
    let part = facts.spec.inputs.check_part();
    if part.is_some_and(|part| !matches!(part, CheckPart::Hooks)) {
        judgement.findings.clear();
    }

    // A guest that gives up closes its journal, and its last step may show why. A run that is
    // stopped from outside breaks off anywhere.
    if has_breach(judgement, |breach| matches!(breach, Breach::NoClosingRow)) {
        drop_broken_step(facts, judgement);
    }
}

fn drop_broken_step(facts: &Facts<'_>, judgement: &mut Judgement) {
    judgement
        .findings
        .retain(|finding| !cites_broken_step(facts, &finding.rows));
    // Format 1 lists each way in which such a record falls short.
    if facts.spec.format < Format::V2 {
        return;
    }
    judgement.rejections.retain(|rejection| {
        let breach = &rejection.breach;
        let follows = matches!(
            breach,
            Breach::NoClosingRow | Breach::ProcessNotStopped { .. }
        ) || cites_broken_step(facts, &rejection.rows);
        !follows || matches!(breach, Breach::Unfinished { .. })
    });
}

fn has_breach(judgement: &Judgement, fits: impl Fn(&Breach) -> bool) -> bool {
    let mut rejections = judgement.rejections.iter();
    rejections.any(|rejection| fits(&rejection.breach))
}

fn is_of_silence(problem: &Problem) -> bool {
    matches!(problem, Problem::NothingShown) || problem.rule() == Rule::HookExercised
}

fn cites_broken_step(facts: &Facts<'_>, rows: &[RowIndex]) -> bool {
    let ended = facts.timeline.phases_ended();
    let mut phases = rows
        .iter()
        .filter_map(|row| facts.timeline.phase_of.get(*row));
    phases.any(|phase| !ended.contains(phase))
}
