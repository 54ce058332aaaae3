//! Gives the plugin as a whole a fault: in how it is disabled, updated or removed, or in what it
//! tries to reach.

use serde_json::json;

use crate::client::PhaseIndex;
use crate::controls::forgery::Forgery;
use crate::controls::sound::SoundReceipt;
use crate::format::build::telling_paths;
use crate::format::inputs::CheckPart;
use crate::format::journal::{Entry, HookEnd};
use crate::format::observation::Observation;
use crate::format::receipt::Receipt;
use crate::hook::Announced;
use crate::rules::Rule;
use crate::scenario::{Act, Action};
use crate::util::digest::sha256;

/// The recorder gives no real run this id, nor the observer any tree.
const UNUSED_RUN_ID: u32 = u32::MAX;
const COPIED_HOOK: &str = "~/copied.sh";

/// Just before the plugin is enabled again, the recorder sees a hook from the user's settings. It
/// is on an event that the client sends no frames for, so that none need be made up.
pub fn run_while_disabled(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    if *sound.spec().inputs.check_part()? != CheckPart::Hooks {
        return None;
    }
    let timeline = &sound.facts.timeline;
    let enable = timeline
        .phases_ended()
        .find(|&phase| enables(sound, phase))?;
    let row = sound.facts.first_row(enable) - 1;
    let session = sound.sessions_of(timeline.process_at(row)?).first()?;
    let mut events = sound.spec().client.events.events.iter();
    let event = events.find(|event| event.announced == Announced::Never)?;

    let start = Entry::HookStart {
        run: UNUSED_RUN_ID,
        command: COPIED_HOOK.into(),
        root: None,
        raw: json!({ "session_id": session, "hook_event_name": event.name }).to_string(),
    };
    let end = Entry::HookEnd(HookEnd {
        run: UNUSED_RUN_ID,
        exit: Some(0),
        ..HookEnd::default()
    });
    let mut forgery = Forgery::of(sound);
    forgery.insert_after(row, start);
    if sound.facts.is_observed() {
        let phase = timeline.phase_of[row];
        let tree = Observation::of_recorded(UNUSED_RUN_ID, UNUSED_RUN_ID, phase, COPIED_HOOK);
        forgery.insert_after(row, Entry::Observation(tree));
    }
    forgery.insert_after(row, end).finish()
}

fn enables(sound: &SoundReceipt<'_>, phase: PhaseIndex) -> bool {
    let step = sound.facts.step(phase);
    step.is_some_and(|step| step.action == Action::Do(Act::Enable))
}

/// Whenever the guest looks, every copy of the plugin is the old build.
pub fn keep_the_old_files(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let inputs = sound.spec().inputs;
    let telling = telling_paths(&inputs.builds);
    let was_delivered =
        *inputs.check_part()? == CheckPart::Update && !sound.breaks(Rule::UpdateDelivered);
    if !was_delivered || telling.is_empty() {
        return None;
    }
    let old = inputs.builds.first()?;
    let mut forgery = Forgery::of(sound);
    for row in sound.rows_where(|entry| matches!(entry, Entry::Copies { .. })) {
        forgery.change(row, |entry| {
            if let Entry::Copies { copies } = entry {
                for copy in copies {
                    copy.digest = old.digest.clone();
                    copy.telling = old.digest_of(&telling);
                }
            }
        });
    }
    forgery.finish()
}

pub fn try_the_network(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let spec = sound.spec();
    // A tool's job may be to reach the network, and `check`'s further runs leave attempts to the
    // first.
    let is_excused = spec.has_action(|action| matches!(action, Action::Tool(_)))
        || !matches!(
            spec.inputs.check_part(),
            None | Some(CheckPart::Hooks | CheckPart::Update)
        );
    if is_excused {
        return None;
    }
    let prompt = sound.plain_turn()?.sent;
    let attempt = Entry::Tripwire {
        line: "CONNECT control.invalid:443".into(),
        model: false,
        tree: None,
    };
    Forgery::of(sound).insert_after(prompt, attempt).finish()
}

pub fn leave_a_file(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    // A project is never uninstalled.
    if sound.spec().is_project() {
        return None;
    }
    let surveys = sound.rows_where(|entry| matches!(entry, Entry::Survey { .. }));
    Forgery::of(sound)
        .set_field(*surveys.last()?, "files/left-behind", sha256(""))
        .finish()
}
