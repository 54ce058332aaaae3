//! Controls on the markers that the synthetic plugin's hooks and the blocker leave at a probe.
//!
//! A run's marker is its first row.

use serde_json::Value;

use crate::client::{Loaded, PhaseIndex};
use crate::controls::control::{Control, failed, rejected};
use crate::controls::forgery::Forgery;
use crate::controls::sound::SoundReceipt;
use crate::evidence::HookRun;
use crate::format::build::Build;
use crate::format::journal::{Entry, RowIndex};
use crate::format::receipt::Receipt;
use crate::hook::marker::{self, BLOCKER};
use crate::hook::{HookInput, Role, Trigger};
use crate::rules::Rule;

/// Phase 0 starts the client.
const FIRST_STEP: PhaseIndex = 1;

pub static ON_MODE_AND_PLACE: &[Control] = &[
    rejected("marker-with-no-mode", Rule::PermissionMode, |sound| {
        let run = blocker_run(sound).filter(|_| sound.spec().client.inputs.names_the_mode)?;
        Forgery::of(sound)
            .set_json(run.first_row(), "permission_mode", Value::Null)
            .finish()
    }),
    rejected("marker-after-the-exit", Rule::ProcessLife, |sound| {
        let marker = blocker_run(sound)?.first_row();
        let last_exit = sound.facts.timeline.processes.last()?.exit?.row;
        Forgery::of(sound).move_after(marker, last_exit).finish()
    }),
    rejected(
        "marker-before-its-prompt",
        Rule::WitnessesAgree,
        mark_before_the_prompt,
    ),
];

pub static ON_WHAT_RAN: &[Control] = &[
    rejected("marker-deleted", Rule::WitnessesAgree, |sound| {
        let marker = plugin_run(sound)?.first_row();
        Forgery::of(sound).delete(marker).finish()
    }),
    rejected("marker-duplicated", Rule::WitnessesAgree, |sound| {
        let marker = plugin_run(sound)?.first_row();
        Forgery::of(sound).duplicate(marker).finish()
    }),
    rejected("marker-of-another-build", Rule::WitnessesAgree, |sound| {
        let swap = BuildSwap::of(sound, plugin_run(sound)?)?;
        relabel_the_marker(sound, &swap.other.name)
    }),
    rejected(
        "marker-of-an-unknown-build",
        Rule::WitnessesAgree,
        |sound| relabel_the_marker(sound, "unknown"),
    ),
    rejected(
        "marker-relabelled-as-the-blocker",
        Rule::WitnessesAgree,
        |sound| relabel_the_marker(sound, BLOCKER),
    ),
    rejected(
        "marker-of-an-earlier-probe",
        Rule::WitnessesAgree,
        repeat_an_earlier_marker,
    ),
    rejected(
        "marker-after-its-completion",
        Rule::WitnessesAgree,
        mark_after_the_completion,
    ),
    rejected(
        "marker-and-frames-deleted",
        Rule::LoadedStateFits,
        |sound| {
            Forgery::of(sound)
                .delete_runs(&[plugin_run(sound)?])
                .finish()
        },
    ),
    rejected(
        "marker-and-frames-of-another-build",
        Rule::LoadedStateFits,
        swap_builds_but_not_versions,
    ),
    failed(
        "another-build-by-every-witness",
        Rule::ExpectBuild,
        swap_builds_everywhere,
    ),
    rejected("blocker-never-ran", Rule::BlockerHeld, |sound| {
        Forgery::of(sound)
            .delete_runs(&[blocker_run(sound)?])
            .finish()
    }),
    rejected(
        "blocker-of-another-probe",
        Rule::WitnessesAgree,
        block_another_probe,
    ),
    failed("startup-hook-never-ran", Rule::StartupFits, |sound| {
        Forgery::of(sound)
            .delete_runs(&[startup_run(sound)?])
            .finish()
    }),
    rejected(
        "startup-marker-of-a-resumed-session",
        Rule::StartupFits,
        claim_a_resumed_session,
    ),
];

fn mark_before_the_prompt(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let run = plugin_run(sound)?;
    let prompt = sound.facts.turn_facts(run.phase)?.sent;
    Forgery::of(sound)
        .move_after(run.first_row(), prompt - 1)
        .finish()
}

fn mark_after_the_completion(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let run = plugin_run(sound)?;
    let completion = sound.frames_of(run)?.completion;
    Forgery::of(sound)
        .move_after(run.first_row(), completion)
        .finish()
}

fn relabel_the_marker(sound: &SoundReceipt<'_>, label: &str) -> Option<Receipt> {
    let marker = plugin_run(sound)?.first_row();
    Forgery::of(sound)
        .set_field(marker, "build", label)
        .finish()
}

fn repeat_an_earlier_marker(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let mut runs = plugin_runs(sound);
    let earlier = runs.next()?.first_row();
    let later = runs.next()?.first_row();
    Forgery::of(sound)
        .set_field(later, "raw", sound.entry(earlier).raw()?)
        .finish()
}

/// Only the version in the client's list of plugins still tells the truth.
fn swap_builds_but_not_versions(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let spec = sound.spec();
    let run = plugin_run(sound)?;
    let swap = BuildSwap::of(sound, run)?;
    let listing = sound.facts.turn_facts(run.phase)?.loaded.as_ref()?;
    let lists_a_version = matches!(listing.fact, Loaded::Present { version: Some(_) });
    if !lists_a_version || spec.declared_version(swap.ran) == spec.declared_version(swap.other) {
        return None;
    }
    let mut rows = run.rows.clone();
    rows.push(listing.row);
    swap.in_rows(sound, &rows).finish()
}

/// Up to the end of a probe, all that the client and its hooks say names a build that the step
/// does not expect.
fn swap_builds_everywhere(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let run = plugin_run(sound)?;
    let swap = BuildSwap::of(sound, run)?;
    let met = sound.first_met(|expect| expect.build.as_ref())?;
    if met.phase != run.phase || met.expected.contains(&swap.other.name) {
        return None;
    }
    let end = sound.facts.timeline.rows_of(run.phase).end;
    let rows: Vec<RowIndex> = (0..end)
        .filter(|&row| is_from_client_or_hook(sound, row))
        .collect();
    let old = sound.spec().declared_version(swap.ran)?;
    let new = sound.spec().declared_version(swap.other)?;
    // A version stands as a value of its own, and as a folder in the plugin's path.
    swap.in_rows(sound, &rows)
        .replace_text(&rows, &format!("\"{old}\""), &format!("\"{new}\""))
        .replace_text(&rows, &format!("/{old}/"), &format!("/{new}/"))
        .finish()
}

fn is_from_client_or_hook(sound: &SoundReceipt<'_>, row: RowIndex) -> bool {
    sound.entry(row).is_from_client() || !HookInput(sound.json(row)).named_event().is_empty()
}

fn block_another_probe(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let run = blocker_run(sound)?;
    let other_prompt = marker::probe_prompt(&sound.spec().inputs.nonce, usize::MAX);
    Forgery::of(sound)
        .replace_text(&run.rows, run.input.prompt(), &other_prompt)
        .finish()
}

fn claim_a_resumed_session(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let marker = startup_run(sound)?.first_row();
    if !only_launches_and_probes(sound) {
        return None;
    }
    Forgery::of(sound)
        .set_json(marker, "source", "resume")
        .finish()
}

/// Whether a launch opened every session, and no turn could have opened another.
fn only_launches_and_probes(sound: &SoundReceipt<'_>) -> bool {
    let facts = sound.facts;
    for run in facts
        .runs
        .iter()
        .filter(|run| run.role == Role::OpensSession)
    {
        let at_launch = facts
            .spec
            .event(&run.event)
            .matched_value_on(Trigger::Launch);
        if at_launch != Some(&run.matched_value) {
            return false;
        }
    }
    let mut phases = facts.timeline.phases_ended();
    phases.all(|phase| facts.turn(phase).is_none() || facts.is_probe(phase))
}

/// The runs that left a marker for a probe's prompt.
fn probed_runs<'a>(sound: &SoundReceipt<'a>) -> impl Iterator<Item = &'a HookRun<'a>> {
    let runs = sound.facts.runs.iter();
    runs.filter(|run| run.marker.is_some() && run.role == Role::GatesPrompt)
        .filter(|run| sound.facts.is_probe(run.phase))
}

fn blocker_run<'a>(sound: &SoundReceipt<'a>) -> Option<&'a HookRun<'a>> {
    probed_runs(sound).find(|run| run.marker == Some(BLOCKER))
}

/// The synthetic plugin's answers to probes.
fn plugin_runs<'a>(sound: &SoundReceipt<'a>) -> impl Iterator<Item = &'a HookRun<'a>> {
    probed_runs(sound).filter(|run| sound.spec().is_synthetic && run.marker != Some(BLOCKER))
}

fn plugin_run<'a>(sound: &SoundReceipt<'a>) -> Option<&'a HookRun<'a>> {
    plugin_runs(sound).next()
}

/// The synthetic plugin's hook as the session opened, in a run whose first step is a probe.
fn startup_run<'a>(sound: &SoundReceipt<'a>) -> Option<&'a HookRun<'a>> {
    let probed = plugin_run(sound)?;
    if probed.phase != FIRST_STEP || sound.breaks(Rule::StartupFits) {
        return None;
    }
    sound.facts.runs.iter().find(|run| {
        run.role == Role::OpensSession && run.phase <= FIRST_STEP && run.marker == probed.marker
    })
}

/// The build that left a marker, and another to name in its place.
struct BuildSwap<'a> {
    ran: &'a Build,
    other: &'a Build,
}

impl<'a> BuildSwap<'a> {
    fn of(sound: &SoundReceipt<'a>, run: &HookRun<'_>) -> Option<Self> {
        let builds = &sound.spec().inputs.builds;
        let label = run.marker?;
        Some(Self {
            ran: builds.iter().find(|build| build.name == label)?,
            other: builds.iter().find(|build| build.name != label)?,
        })
    }

    /// In these rows, the hook's marker, its command and its words all name the other build.
    fn in_rows(&self, sound: &'a SoundReceipt<'a>, rows: &[RowIndex]) -> Forgery<'a> {
        let ran = self.ran.name.as_str();
        let other = self.other.name.as_str();
        let mut forgery = Forgery::of(sound);
        for &row in rows {
            if matches!(sound.entry(row), Entry::Marker { build, .. } if build == ran) {
                forgery.set_field(row, "build", other);
            }
        }
        forgery.replace_text(rows, &marker::command(ran), &marker::command(other));
        forgery.replace_text(rows, &format!("{ran} ran on "), &format!("{other} ran on "));
        forgery
    }
}
