//! Controls on the journal's account of what the harness did, which must follow the plan.

use crate::controls::control::{Control, failed, rejected};
use crate::controls::forgery::{Forgery, OTHER_DIGEST};
use crate::controls::sound::SoundReceipt;
use crate::format::journal::{Entry, RowIndex};
use crate::format::receipt::Receipt;
use crate::rules::Rule;

const OPENING_ROW: RowIndex = 0;

pub static CONTROLS: &[Control] = &[
    rejected("opening-row-deleted", Rule::JournalWhole, |sound| {
        Forgery::of(sound).delete(OPENING_ROW).finish()
    }),
    rejected("closing-row-deleted", Rule::JournalWhole, |sound| {
        Forgery::of(sound).delete(sound.last_row()?).finish()
    }),
    rejected("guest-gave-up", Rule::RunFinished, |sound| {
        Forgery::of(sound)
            .set_field(sound.last_row()?, "stopped", "it gave up")
            .finish()
    }),
    rejected("guest-sees-a-route-out", Rule::IsolationHeld, |sound| {
        Forgery::of(sound)
            .set_field(OPENING_ROW, "isolation/routes", 1)
            .finish()
    }),
    rejected("step-deleted", Rule::StepsAsPlanned, |sound| {
        let first_step = sound.facts.timeline.rows_of(1);
        Forgery::of(sound).delete_all(first_step).finish()
    }),
    rejected("closing-row-repeated", Rule::JournalWhole, |sound| {
        Forgery::of(sound).duplicate(sound.last_row()?).finish()
    }),
    rejected(
        "last-step-deleted",
        Rule::StepsAsPlanned,
        delete_the_last_step,
    ),
    rejected(
        "prompt-back-dated-unasked",
        Rule::StepsAsPlanned,
        add_a_backdate,
    ),
    rejected(
        "frame-sent-after-the-hangup",
        Rule::ProcessLife,
        send_after_the_hangup,
    ),
    rejected("step-added", Rule::StepsAsPlanned, |sound| {
        let step = Entry::Step {
            label: "hidden".into(),
        };
        Forgery::of(sound).insert_after(OPENING_ROW, step).finish()
    }),
    rejected("hidden-update", Rule::StepsAsPlanned, add_an_update),
    rejected(
        "other-settings-written",
        Rule::StepsAsPlanned,
        write_other_settings,
    ),
    rejected("control-lost", Rule::StepsAsPlanned, |sound| {
        let exchange = sound.first_exchange()?;
        Forgery::of(sound)
            .delete_all([exchange.request, exchange.reply])
            .finish()
    }),
    rejected("control-repeated", Rule::StepsAsPlanned, |sound| {
        let request = sound.first_exchange()?.request;
        Forgery::of(sound).duplicate(request).finish()
    }),
    rejected(
        "controls-reordered",
        Rule::StepsAsPlanned,
        reorder_two_requests,
    ),
    rejected("prompt-changed", Rule::StepsAsPlanned, |sound| {
        let prompt = sound.plain_turn()?.sent;
        Forgery::of(sound)
            .set_json(prompt, "added", "text")
            .finish()
    }),
    rejected("frame-direction-flipped", Rule::StepsAsPlanned, |sound| {
        let reply = sound.first_exchange()?.reply;
        Forgery::of(sound)
            .set_field(reply, "dir", "to-client")
            .finish()
    }),
    rejected("launch-argument-added", Rule::LaunchAsPlanned, |sound| {
        let start = sound.process(0)?.start;
        Forgery::of(sound)
            .set_field(start, "argv/+", "--no-hooks")
            .finish()
    }),
    rejected("launch-variable-changed", Rule::LaunchAsPlanned, |sound| {
        let start = sound.process(0)?.start;
        Forgery::of(sound)
            .set_field(start, "env/HOME", "/root")
            .finish()
    }),
    rejected(
        "snapshot-incomplete",
        Rule::FilesAsBuilt,
        leave_a_file_unwritten,
    ),
    rejected("snapshot-altered", Rule::FilesAsBuilt, |sound| {
        Forgery::of(sound)
            .set_field(first_stage(sound)?, "written/0/sha256", OTHER_DIGEST)
            .finish()
    }),
    rejected(
        "files-on-disk-altered",
        Rule::FilesAsBuilt,
        alter_a_copy_on_disk,
    ),
    failed("command-exited-1", Rule::CommandsSucceeded, fail_a_command),
];

/// The closing row stays.
fn delete_the_last_step(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let last_phase = sound.facts.timeline.phases_begun().next_back()?;
    let rows = sound.facts.first_row(last_phase)..sound.last_row()?;
    Forgery::of(sound).delete_all(rows).finish()
}

fn add_a_backdate(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let prompt = sound.plain_turn()?.sent;
    let backdate = Entry::Backdate {
        path: String::new(),
        seconds: u64::MAX,
        times: 1,
    };
    Forgery::of(sound).insert_after(prompt, backdate).finish()
}

fn send_after_the_hangup(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let request = sound.first_exchange()?.request;
    let hangup = sound.process(0)?.hangup?;
    Forgery::of(sound).move_after(request, hangup).finish()
}

/// A build is put in place just before a prompt.
fn add_an_update(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let prompt = sound.plain_turn()?.sent;
    let update = Entry::Stage {
        build: "unknown".into(),
        root: sound.spec().roots().last()?.clone(),
        written: Vec::new(),
        removed: Vec::new(),
    };
    Forgery::of(sound).insert_after(prompt - 1, update).finish()
}

fn write_other_settings(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let write = sound.first_row_where(|entry| matches!(entry, Entry::Write { .. }))?;
    Forgery::of(sound)
        .set_field(write, "text", r#"{"disableAllHooks":true}"#)
        .finish()
}

fn reorder_two_requests(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let first = sound.first_exchange()?;
    let next = sound.planned_frames().find(|&row| row > first.reply)?;
    Forgery::of(sound).move_after(first.request, next).finish()
}

/// The first row in which files of a build are put in place.
fn first_stage(sound: &SoundReceipt<'_>) -> Option<RowIndex> {
    sound.first_row_where(
        |entry| matches!(entry, Entry::Stage { written, .. } if !written.is_empty()),
    )
}

fn leave_a_file_unwritten(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let mut forgery = Forgery::of(sound);
    forgery.change(first_stage(sound)?, |entry| {
        if let Entry::Stage { written, .. } = entry {
            written.pop();
        }
    });
    forgery.finish()
}

fn alter_a_copy_on_disk(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    // A user's hook may change its own files.
    if !sound.spec().is_synthetic {
        return None;
    }
    let row = sound
        .first_row_where(|entry| matches!(entry, Entry::Copies { copies } if !copies.is_empty()))?;
    Forgery::of(sound)
        .set_field(row, "copies/0/digest", OTHER_DIGEST)
        .finish()
}

fn fail_a_command(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    if sound.breaks(Rule::PluginLoaded) {
        return None;
    }
    let client = sound.spec().executable();
    let command = sound.first_row_where(|entry| is_successful_setup(entry, &client))?;
    Forgery::of(sound).set_field(command, "exit", 1).finish()
}

/// A call of the client's installer is left out. Its failure is the plugin's fault, and has a rule
/// of its own.
fn is_successful_setup(entry: &Entry, client: &String) -> bool {
    let Entry::Exec { argv, exit, .. } = entry else {
        return false;
    };
    *exit == Some(0) && argv.first() != Some(client)
}
