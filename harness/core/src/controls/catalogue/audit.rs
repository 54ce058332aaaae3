//! Controls on an audit: a hook is made to send a decoy, or the old build to have done less.

use crate::controls::control::{Control, failed};
use crate::controls::forgery::Forgery;
use crate::controls::sound::SoundReceipt;
use crate::format::audit::Behaviour;
use crate::format::decoy::DECOYS;
use crate::format::inputs::Purpose;
use crate::format::journal::Entry;
use crate::format::observation::Connection;
use crate::format::receipt::Receipt;
use crate::rules::Rule;

pub static CONTROLS: &[Control] = &[
    failed("decoy-sent", Rule::SecretsKept, send_a_decoy),
    failed(
        "old-build-did-nothing",
        Rule::NothingAdded,
        empty_the_old_build,
    ),
];

fn send_a_decoy(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let actors = &sound.judgement.audit.as_ref()?.actors;
    let row = *actors.iter().find_map(|actor| actor.rows.first())?;
    let key = DECOYS[0].path.replacen('~', &sound.spec().places.home, 1);
    let host = "control.invalid".into();
    Forgery::of(sound)
        .change(row, |entry| {
            if let Entry::Observation(tree) = entry {
                tree.activity.files_read = [key.clone()].into();
                tree.activity.read_before_connecting = [key].into();
                tree.activity
                    .connections
                    .insert(Connection::Lookup { host });
            }
        })
        .finish()
}

fn empty_the_old_build(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let audit = sound.judgement.audit.as_ref()?;
    if audit.behaviour.lists().next().is_none() || sound.breaks(Rule::NothingAdded) {
        return None;
    }
    Forgery::of(sound)
        .change_inputs(|inputs| {
            if let Purpose::Audit { request } = &mut inputs.purpose {
                request.before = Some(Behaviour::default());
            }
        })
        .finish()
}
