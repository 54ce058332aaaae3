//! The receipts that these tests start from, and the edits that several of them make.

use serde_json::Value;

use crate::controls::Forgery;
use crate::gate::Judgement;
use crate::testing::{find, find_all, forged};

/// Probes of the synthetic plugin.
pub const LIFECYCLE: &str = "lifecycle-embedded";
/// The synthetic plugin, with model turns.
pub const ACTIVATION: &str = "activation-claude-code";
/// A user's plugin, with every kind of step.
pub const EVERY_STEP: &str = "every-step-claude-code";

pub const INIT: &[&str] = &["\"subtype\":\"init\""];
pub const RESULT: &[&str] = &["\"type\":\"result\""];

/// The first probe gains a frame, which is of its session unless it names another.
pub fn with_frame_in_probe(mut frame: Value) -> Judgement {
    forged(LIFECYCLE, |sound| {
        let end = sound.probe()?.ended?;
        let session = sound.json(end)["session_id"].clone();
        frame
            .as_object_mut()?
            .entry("session_id")
            .or_insert(session);
        Forgery::of(sound).insert_frame(end, frame).finish()
    })
}

pub fn without_first(receipt: &str, texts: &[&str]) -> Judgement {
    forged(receipt, |sound| {
        Forgery::of(sound).delete(find(sound, texts)?).finish()
    })
}

/// The lifecycle's pin gives this version, and no row holds these texts.
pub fn on_version_without(version: &str, texts: &[&str]) -> Judgement {
    forged(LIFECYCLE, |sound| {
        Forgery::of(sound)
            .change_inputs(|inputs| inputs.pin.version = version.into())
            .delete_all(find_all(sound, texts))
            .finish()
    })
}
