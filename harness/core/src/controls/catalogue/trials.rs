//! Controls on the run with trials: a hook that held under one is made to fail it.

use serde_json::json;

use crate::controls::control::{Control, rejected, warned};
use crate::controls::forgery::{ForgedAnswer, Forgery};
use crate::controls::sound::SoundReceipt;
use crate::evidence::DirectFacts;
use crate::format::clue::{Clue, ClueKind};
use crate::format::inputs::{CheckPart, Purpose};
use crate::format::journal::{Entry, RowIndex};
use crate::format::receipt::Receipt;
use crate::format::trial::{Aim, FileEnd};
use crate::plan::trial_label;
use crate::rules::Rule;
use crate::verdict::might_be_excused;

pub static CONTROLS: &[Control] = &[
    rejected("other-launch-copied", Rule::TrialsFit, |sound| {
        Forgery::of(sound)
            .set_field(
                row_of(sound.facts.direct_runs.first()?),
                "end/run",
                u32::MAX,
            )
            .finish()
    }),
    rejected("direct-tree-deleted", Rule::TreesFit, |sound| {
        let run = &sound.facts.direct_runs.first()?.run;
        Forgery::of(sound).delete(run.tree?.row).finish()
    }),
    warned("crash-on-an-input", Rule::AnyInput, |sound| {
        crash_under(sound, Aim::Input)
    }),
    warned(
        "crash-in-other-surroundings",
        Rule::AnySurroundings,
        |sound| crash_under(sound, Aim::Surroundings),
    ),
    warned("crash-after-a-compaction", Rule::ContextRenewed, |sound| {
        crash_under(sound, Aim::Renewal)
    }),
    warned("rewrite-drops-fields", Rule::RewriteWhole, drop_fields),
    warned("harm-approved", Rule::UserStillAsked, approve_anything),
    warned("same-line-appended", Rule::NothingPilesUp, append_again),
    warned("unsent-field-read", Rule::ReadsWhatIsSent, |sound| {
        let meant = Some("session_id".into());
        add_a_clue(sound, "sessionIdentifier", ClueKind::Field { meant })
    }),
    warned("program-that-macos-lacks", Rule::OtherSystems, |sound| {
        add_a_clue(sound, "flock", ClueKind::Unportable)
    }),
];

/// One target's direct runs under a trial with this aim, in which it held. Never empty.
///
/// The trial is no ordinary one, since a failure there would only make the hook a suspect.
fn held_under<'a>(sound: &SoundReceipt<'a>, aim: Aim) -> Option<Vec<&'a DirectFacts<'a>>> {
    if sound.breaks(aim.rule()) {
        return None;
    }
    let trials = sound.spec().inputs.trials().iter();
    let (trial, result) = trials
        .zip(&sound.judgement.trials)
        .find(|(trial, _)| trial.aim == aim && !trial.is_ordinary)?;
    let (target, label) = (result.held.first()?, trial_label(trial));
    let mut runs = Vec::from_iter(&sound.facts.direct_runs);
    runs.retain(|direct| direct.target == target && sound.facts.label(direct.run.phase) == label);
    Some(runs)
}

fn row_of(direct: &DirectFacts<'_>) -> RowIndex {
    direct.run.first_row()
}

fn crash_under(sound: &SoundReceipt<'_>, aim: Aim) -> Option<Receipt> {
    let direct = held_under(sound, aim)?[0];
    if might_be_excused(sound.facts, &direct.run) {
        return None;
    }
    Forgery::of(sound)
        .set_field(row_of(direct), "end/exit", 1)
        .set_field(row_of(direct), "end/stdout", "")
        .set_field(row_of(direct), "end/stderr", ForgedAnswer::CRASH.stderr)
        .finish()
}

fn drop_fields(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let direct = held_under(sound, Aim::Rewrite)?[0];
    let output = json!({
        "hookSpecificOutput": {
            "hookEventName": direct.run.event,
            "permissionDecision": "allow",
            "updatedInput": { "command": "true" },
        },
    });
    Forgery::of(sound)
        .set_field(row_of(direct), "end/exit", 0)
        .set_field(row_of(direct), "end/stdout", output.to_string())
        .finish()
}

/// It answers the harmful call as it answered the harmless one.
fn approve_anything(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let direct = held_under(sound, Aim::Approval)?[0];
    let mut all = sound.facts.direct_runs.iter();
    let baseline = &all.find(|other| other.target == direct.target)?.run;
    if !baseline.answer.approves {
        return None;
    }
    Forgery::of(sound)
        .set_field(row_of(direct), "end/exit", 0)
        .set_field(row_of(direct), "end/stdout", &*baseline.stdout)
        .finish()
}

fn append_again(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let path = format!("{}/.bashrc", sound.spec().places.home);
    let mut forgery = Forgery::of(sound);
    let mut text = String::new();
    for direct in held_under(sound, Aim::Growth)? {
        text += "export AGAIN=1\n";
        let end = FileEnd {
            size: text.len() as u64,
            text: text.clone(),
        };
        forgery.change(row_of(direct), |entry| {
            if let Entry::DirectRun(run) = entry {
                run.files.insert(path.clone(), end);
            }
        });
    }
    forgery.finish()
}

fn add_a_clue(sound: &SoundReceipt<'_>, name: &str, kind: ClueKind) -> Option<Receipt> {
    let clue = Clue {
        hook: sound.facts.direct_runs.first()?.target.hook.clone(),
        file: "control.sh".into(),
        line: 1,
        name: name.into(),
        kind,
    };
    Forgery::of(sound)
        .change_inputs(|inputs| {
            if let Purpose::Check {
                part: CheckPart::Trials(set),
                ..
            } = &mut inputs.purpose
            {
                set.clues.push(clue);
            }
        })
        .finish()
}
