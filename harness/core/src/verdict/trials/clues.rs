//! Holds each clue from a hook's code against what the hook was given, and was seen to do.

use serde_json::Value;

use crate::evidence::{Facts, HookRun};
use crate::format::clue::{Clue, ClueKind};
use crate::hook::declarations::UncheckedReason;
use crate::util::json::Lenient;
use crate::verdict::fault::Fault;
use crate::verdict::finding::{Findings, HookTitle, Problem};
use crate::verdict::reproduction;

/// Every event has these, so they are no hint of what to read in place of another.
const COMMON_FIELDS: [&str; 5] = [
    "session_id",
    "transcript_path",
    "cwd",
    "hook_event_name",
    "permission_mode",
];

pub fn follow_clues(facts: &Facts<'_>, clues: &[Clue], findings: &mut Findings) {
    for clue in clues {
        let Some(hook) = facts.spec.hook_with_key(&clue.hook) else {
            continue;
        };
        if clue.kind == ClueKind::Undeclared {
            let reason = UncheckedReason::ScriptNotDeclared(clue.name.clone());
            findings
                .warn(Problem::Unchecked(reason))
                .in_file(hook.folder, &clue.file, clue.line);
            continue;
        }
        let runs = facts.runs_of(hook);
        let (Some(run), Some(fault)) = (runs.first(), fault_shown(facts, clue, &runs)) else {
            continue;
        };
        let scenario = reproduction::of_clue(facts, run, &fault);
        let title = HookTitle::of(hook);
        findings
            .warn(Problem::HookFault { hook: title, fault })
            .about(Some(hook))
            .in_file(hook.folder, &clue.file, clue.line)
            .at(run.rows.clone())
            .reproduced_by(scenario);
    }
}

fn fault_shown(facts: &Facts<'_>, clue: &Clue, runs: &[&HookRun<'_>]) -> Option<Fault> {
    let name = clue.name.clone();
    match &clue.kind {
        ClueKind::Field { .. } if is_sent(&name, runs) => None,
        ClueKind::Field { meant: Some(meant) } => {
            is_sent(meant, runs).then(|| Fault::UnsentField {
                field: name,
                sent: vec![meant.clone()],
            })
        }
        ClueKind::Field { meant: None } => Some(Fault::UnsentField {
            sent: sent_beside(facts, &name, runs)?,
            field: name,
        }),
        ClueKind::Variable { meant } => {
            let mut ends = runs.iter().map(|run| facts.recorded_end(run));
            let is_unset = ends.all(|end| end.is_some_and(|it| it.unset_variables.contains(&name)));
            (is_unset && is_sent(meant, runs)).then(|| Fault::UnsetVariable {
                variable: name,
                meant: meant.clone(),
            })
        }
        ClueKind::Import => {
            let is_always_idle = runs.iter().all(|run| is_idle_without(&name, run));
            is_always_idle.then_some(Fault::ImportSwallowed(name))
        }
        ClueKind::Unportable => Some(Fault::Unportable(name)),
        ClueKind::Undeclared => None,
    }
}

fn is_sent(field: &str, runs: &[&HookRun<'_>]) -> bool {
    runs.iter().any(|run| run.input.field(field).is_some())
}

/// The fields that the hook gets where it looks for this one. `None` if no input shows that.
fn sent_beside(facts: &Facts<'_>, field: &str, runs: &[&HookRun<'_>]) -> Option<Vec<String>> {
    // An empty path stands for the whole input.
    let outer = field.rsplit_once('.').map_or("", |(outer, _)| outer);
    let mut real_runs = runs.iter().filter(|run| {
        let step = facts.step(run.phase);
        run.input.is_observed() && step.is_none_or(|step| step.stand_in_tool().is_none())
    });
    let value: &Value = real_runs.find_map(|run| run.input.field(outer))?;
    let mut names = Vec::from_iter(value.fields().map(|(name, _)| name.clone()));
    names.retain(|name| !COMMON_FIELDS.contains(&name.as_str()));
    Some(names)
}

/// Whether it said nothing, and read no file of the module's.
fn is_idle_without(module: &str, run: &HookRun<'_>) -> bool {
    let (folder, file) = (format!("/{module}/"), format!("/{module}."));
    let mut paths = run.paths_used().into_iter();
    run.tree.is_some()
        && run.succeeded()
        && run.stdout.trim().is_empty()
        && !paths.any(|path| path.contains(&folder) || path.contains(&file))
}
