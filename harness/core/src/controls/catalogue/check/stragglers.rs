//! Has a sound hook leave a process behind.

use super::sound_hook::first_sound_run;
use crate::controls::forgery::Forgery;
use crate::controls::sound::SoundReceipt;
use crate::evidence::HookRun;
use crate::format::journal::{Entry, HookEnd};
use crate::format::observation::{Activity, Aftermath};
use crate::format::receipt::Receipt;

const PROCESS: &str = "watcher";

pub fn outlive_the_session(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    leaving_a_process(sound, first_sound_run(sound)?)?.finish()
}

/// The hook has exited, and yet the client times it out.
pub fn hold_the_output(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let run = first_sound_run(sound)?;
    let frames = sound.frames_of(run)?;
    // Only a client that times its hooks can be seen to wait.
    let mut announced = sound.facts.frames.announced.iter();
    announced
        .find(|it| it.started == frames.start)?
        .duration_ms?;
    leaving_a_process(sound, run)?
        .set_field(sound.recorded_end(run)?.row, "partial", true)
        .change_json(frames.completion, |frame| {
            sound.forger.set_ending(frame, &HookEnd::default());
        })
        .finish()
}

fn leaving_a_process<'a>(sound: &'a SoundReceipt<'a>, run: &HookRun<'_>) -> Option<Forgery<'a>> {
    let tree = run.tree?;
    let number = tree.observation.tree;
    let is_its_aftermath =
        |entry: &Entry| matches!(entry, Entry::Aftermath(it) if it.tree == number);
    let aftermath = Aftermath {
        tree: number,
        activity: tree
            .aftermath
            .map_or_else(Activity::default, |it| it.activity.clone()),
        still_running: vec![vec![PROCESS.into()]],
    };
    let mut forgery = Forgery::of(sound);
    forgery
        .set_field(tree.row, "left_running", vec![vec![PROCESS]])
        .delete_all(sound.rows_where(is_its_aftermath))
        .insert_after(sound.last_row()? - 1, Entry::Aftermath(aftermath));
    Some(forgery)
}
