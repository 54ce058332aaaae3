//! Turns what the gate has worked out into its report.

use std::collections::BTreeMap;

use super::attribute::observed;
use super::hook_runs::{HookRun, Owner};
use super::outcome::{BuildSummary, ClientId, Probe, Report, RunSummary, StepSummary};
use super::{Case, REVISION};
use crate::client::facts::{CallEnd, Loaded};
use crate::digest::sha256;
use crate::inputs::Inputs;
use crate::journal::{Class, Entry};
use crate::pin::Origin;
use crate::plan::TurnKind;
use crate::receipt::{Authorship, Evidence};
use crate::rules::{Findings, Verdict};
use crate::scenario::Spans;
use crate::text::clipped;

/// Of one rule. A damaged journal can break a rule on every row.
const MAX_FINDINGS: usize = 100;
/// Of a hook's input and output. The journal has all of it.
const MAX_SHOWN: usize = 4000;

pub fn heading(inputs: &Inputs, evidence: &Evidence) -> Report {
    let pin = &inputs.pin;
    let signed_by = if let Authorship::SignedBy(principal) = &evidence.authorship {
        Some(principal.clone())
    } else {
        None
    };
    let mut limits = vec![format!(
        "It shows {} {} on {}, headless, and no other client, version or platform.",
        pin.client, pin.version, pin.platform
    )];
    if inputs.pinned == Origin::FirstUse {
        limits.push("This version was pinned on first use, by the registry's word alone.".into());
    }
    let gaps = evidence
        .record
        .iter()
        .filter(|record| !record.container.not_enforced.is_empty());
    limits.extend(gaps.map(|record| {
        format!(
            "The {} sandbox could not enforce: {}.",
            record.container.sandbox,
            record.container.not_enforced.join(", ")
        )
    }));
    limits.push("Unsigned digests show damage, not authorship.".into());
    limits.push("A hostile plugin, client or engine can lie from inside.".into());
    let is_request = |row: &&std::sync::Arc<crate::journal::Row>| {
        matches!(
            row.entry,
            Entry::ModelRequest(_) | Entry::Tripwire { model: true, .. }
        )
    };
    Report {
        scenario: inputs.scenario.name.clone(),
        variation: inputs.variation.clone(),
        client: ClientId {
            name: pin.client.clone(),
            version: pin.version.clone(),
        },
        model_requests: evidence.rows.iter().filter(is_request).count(),
        built_in: inputs.scenario.built_in,
        signed_by,
        limits,
        ..Report::default()
    }
}

pub fn conclude(report: Report, mut findings: Findings) -> Report {
    let (verdict, mut counts) = (findings.verdict(), BTreeMap::new());
    findings.0.sort_by_key(|finding| {
        std::cmp::Reverse((finding.verdict == Verdict::Rejected, finding.verdict))
    });
    findings.0.retain(|finding| {
        *counts
            .entry(finding.rule)
            .and_modify(|count| *count += 1)
            .or_insert(1)
            <= MAX_FINDINGS
    });
    Report {
        verdict,
        findings: findings.0,
        gate_revision: REVISION,
        ..report
    }
}

pub fn describe(case: &Case<'_>, report: &mut Report) {
    let (brief, text) = (case.brief, &case.brief.inputs.scenario.text);
    let build = |build: &crate::subject::Build| BuildSummary {
        name: build.name.clone(),
        sha256: build.digest.clone(),
        declared_version: brief.declared_version(build),
    };
    report.builds = brief.inputs.builds.iter().map(build).collect();
    let (spans, line_ends): (_, Vec<usize>) = (
        Spans::new(text),
        text.match_indices('\n').map(|(at, _)| at).collect(),
    );
    for (phase, planned) in case.phases() {
        let (rows, step) = (case.course.rows_of(phase), case.step(phase));
        let listed = case
            .reading
            .turns
            .get(&phase)
            .and_then(|turn| turn.loaded.as_ref());
        let start =
            |step: &crate::scenario::Step| spans.of(&["step", &step.index.to_string()]).start;
        report.steps.push(StepSummary {
            label: planned.label.clone(),
            process: case
                .course
                .life_at(rows.end)
                .map(|life| case.course.lives[life].name.clone()),
            row: rows.start,
            line: step.map(|step| 1 + line_ends.partition_point(|end| *end < start(step))),
            probe: step.and_then(|step| {
                Some(Probe {
                    name: step.observation()?.into(),
                    observed: observed(case, phase).into(),
                })
            }),
            listed_version: listed.and_then(|(_, loaded)| {
                if let Loaded::Present { version } = loaded {
                    version.clone()
                } else {
                    None
                }
            }),
            effects: effects(case, phase),
            hook_runs: case
                .runs_in(phase)
                .iter()
                .map(|run| run_summary(case, run))
                .collect(),
        });
    }
    report.probes = report
        .steps
        .iter()
        .filter_map(|step| step.probe.clone())
        .collect();
    report.discovered = case.reading.discovered.iter().cloned().collect();

    let blind = brief.client.blind_spots(&brief.version);
    report.limits.extend((!blind.is_empty()).then(|| {
        format!(
            "{} {} cannot witness: {}.",
            brief.client.name(),
            brief.version,
            blind.join("; ")
        )
    }));
    let lone: std::collections::BTreeSet<&str> = case
        .runs
        .iter()
        .filter(|run| run.witnesses.len() == 1)
        .map(|run| run.event.as_str())
        .collect();
    report.limits.extend((!lone.is_empty()).then(|| {
        format!(
            "Some runs rest on one witness: {}.",
            Vec::from_iter(lone).join(", ")
        )
    }));
    report.limits.push(match brief.uses_the_model() {
        true => "The model is a scripted stand-in, so nothing here shows what a real one would do with a text.".into(),
        false => {
            "Skill and command discovery is supplementary: skill activation is not shown by this experiment.".into()
        }
    });
}

fn effects(case: &Case<'_>, phase: usize) -> Vec<String> {
    let (Some(turn), Some(facts)) = (case.turn(phase), case.reading.turns.get(&phase)) else {
        return Vec::new();
    };
    let call = case.own_call(phase);
    let effects = [
        (
            turn.kind == TurnKind::Model && !case.reached_the_model(phase),
            "the prompt did not reach the model",
        ),
        (
            call.is_some_and(|call| call.asked_by_hook),
            "the user was asked",
        ),
        (
            call.is_some_and(|call| call.end == CallEnd::Ran),
            "the tool ran",
        ),
        (
            call.is_some_and(|call| call.end == CallEnd::Refused),
            "the call was refused",
        ),
        (
            turn.own_call().is_some()
                && case.reached_the_model(phase)
                && call.is_none_or(|call| call.end == CallEnd::NotRun),
            "the client did not run the call",
        ),
        (
            turn.calls.is_empty() && case.reached_the_model(phase),
            "the prompt reached the model",
        ),
        (
            case.continuations(phase, Class::Main) > 0,
            "the turn went on",
        ),
        (facts.compacted, "compacted"),
        (
            turn.kind == TurnKind::Compact && !facts.compacted,
            "not compacted",
        ),
    ];
    effects
        .into_iter()
        .filter(|(happened, _)| *happened)
        .map(|(_, words)| words.into())
        .collect()
}

fn run_summary(case: &Case<'_>, run: &HookRun<'_>) -> RunSummary {
    let (hook, name) = (run.source.declarations.first(), |build: usize| {
        case.brief.inputs.builds[build].name.clone()
    });
    let command = hook.map_or(&run.command, |hook| &hook.command);
    let mut rows = run.rows.clone();
    rows.sort_unstable();
    RunSummary {
        event: run.event.clone(),
        owner: match &run.owner {
            Owner::Subject => case.brief.plugins[0].clone(),
            Owner::Harness => "tenterhook".into(),
            Owner::Other(name) => name.clone(),
            Owner::Unknown => "unattributed".into(),
        },
        under_test: run.owner == Owner::Subject,
        declared_at: hook.map(|hook| format!("{}:{}", hook.file, hook.line)),
        command: command.clone(),
        command_sha256: sha256(command),
        declared_by: run.source.declared_by.iter().copied().map(name).collect(),
        files_of: run.source.files_of.map(name),
        files_sha256: run.source.files_digest.map(String::from),
        input: case
            .entry(run.rows[0])
            .raw()
            .filter(|_| !run.input.is_null() && run.marker.is_none())
            .map(|raw| clipped(raw.trim(), MAX_SHOWN)),
        stdout: clipped(&run.stdout, MAX_SHOWN),
        stderr: clipped(&run.stderr, MAX_SHOWN),
        exit: run.exit,
        duration_ms: run.duration_ms,
        effect: case.effect_of(run),
        witnesses: run.witnesses.clone(),
        rows,
    }
}
