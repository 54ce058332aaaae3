//! Which process, session and permission mode a frame is from.

use serde_json::{Value, json};

use super::edits::{EVERY_STEP, INIT, LIFECYCLE, RESULT, with_frame_in_probe};
use crate::client::FrameBreach;
use crate::controls::Forgery;
use crate::evidence::Breach;
use crate::gate::Judgement;
use crate::rules::Rule;
use crate::testing::{find, find_all, forged, inspect, with_value};

/// The reply to `initialize`.
const FIRST_REPLY: &[&str] = &["current_permission_mode"];

fn other_session(kind: &str) -> FrameBreach {
    FrameBreach::OtherSession(kind.into())
}

#[test]
fn even_an_inert_frame_is_from_its_session_if_it_names_one() {
    let frame = json!({ "type": "system", "subtype": "status", "session_id": "other" });
    assert_eq!(
        with_frame_in_probe(frame).only_frame_breaches(),
        [other_session("system/status")]
    );
}

#[test]
fn a_frame_that_bears_a_claim_names_its_session() {
    let init = with_value(LIFECYCLE, INIT, "session_id", Value::Null);
    assert_eq!(init.only_frame_breaches(), [other_session("system/init")]);

    let start = with_value(LIFECYCLE, &["hook_started"], "session_id", "");
    assert_eq!(
        start.only_frame_breaches(),
        [other_session("system/hook_started")]
    );
}

/// The second frame that holds these texts has the id of the first.
fn with_repeated_id(texts: &[&str]) -> Judgement {
    forged(LIFECYCLE, |sound| {
        let rows = find_all(sound, texts);
        let id = sound.json(rows[0])["uuid"].clone();
        Forgery::of(sound).set_json(rows[1], "uuid", id).finish()
    })
}

#[test]
fn a_frame_that_bears_a_claim_has_an_id_of_its_own() {
    assert_eq!(
        with_repeated_id(&["hook_started"]).only_frame_breaches(),
        [FrameBreach::RepeatedHookFrame("system/hook_started".into())]
    );
    assert_eq!(
        with_repeated_id(RESULT).only_frame_breaches(),
        [FrameBreach::RepeatedTurnFrame("result".into())]
    );
}

/// The run's last two turns, counted from its end.
#[derive(Clone, Copy)]
enum Turn {
    AfterClear = 0,
    Clear = 1,
}

fn session_before_clear() -> String {
    inspect(EVERY_STEP, |sound| {
        sound.facts.frames.sessions[1][0].clone()
    })
}

/// Whether this session may send a `system` frame of this subtype at the end of this turn.
fn may_send(session: &str, subtype: &str, turn: Turn) -> bool {
    let frame = json!({ "type": "system", "subtype": subtype, "session_id": session });
    let judgement = forged(EVERY_STEP, |sound| {
        let end = sound
            .facts
            .frames
            .turns
            .values()
            .nth_back(turn as usize)?
            .ended?;
        Forgery::of(sound).insert_frame(end, frame).finish()
    });
    !judgement.breaks(Rule::OneSession)
}

#[test]
fn after_a_clear_only_a_late_completion_may_be_from_the_old_session() {
    let old = session_before_clear();
    assert!(may_send(&old, "status", Turn::Clear));
    assert!(!may_send(&old, "status", Turn::AfterClear));
    assert!(may_send(&old, "hook_response", Turn::AfterClear));
}

#[test]
fn a_clear_begins_only_one_session() {
    assert!(!may_send("a third", "status", Turn::Clear));
    assert!(!may_send("a third", "hook_response", Turn::AfterClear));
}

/// Whether the first reply is rejected for giving `said` as its version, under this pin.
fn first_reply_is_rejected(said: Value, pinned: &str) -> bool {
    let row = inspect(LIFECYCLE, |sound| find(sound, FIRST_REPLY)).unwrap();
    let judgement = forged(LIFECYCLE, |sound| {
        Forgery::of(sound)
            .change_inputs(|inputs| inputs.pin.version = pinned.into())
            .set_json(row, "response/response/claude_code_version", said)
            .finish()
    });
    let mut rejections = judgement.rejections.iter();
    rejections.any(|found| found.breach.rule() == Rule::ClientIdentity && found.rows == [row])
}

#[test]
fn an_older_client_need_not_give_its_version_at_the_start_but_may_give_no_other() {
    assert!(!first_reply_is_rejected(Value::Null, "2.1.295"));
    assert!(first_reply_is_rejected(json!("0.0.1"), "2.1.295"));
    assert!(first_reply_is_rejected(Value::Null, "2.1.297"));
}

fn remove(object: &mut Value, key: &str) {
    object.as_object_mut().unwrap().remove(key);
}

fn remove_mode_from_reply(frame: &mut Value) {
    remove(
        &mut frame["response"]["response"],
        "current_permission_mode",
    );
}

#[test]
fn a_permission_mode_that_is_left_out_is_not_the_default() {
    let in_reply = forged(LIFECYCLE, |sound| {
        Forgery::of(sound)
            .change_json(find(sound, FIRST_REPLY)?, remove_mode_from_reply)
            .finish()
    });
    let in_init = forged(LIFECYCLE, |sound| {
        Forgery::of(sound)
            .change_json(find(sound, INIT)?, |frame| remove(frame, "permissionMode"))
            .finish()
    });
    for judgement in [in_reply, in_init] {
        assert_eq!(
            judgement.only_breaches(),
            [Breach::ModesDisagree {
                mode: String::new()
            }]
        );
    }
}

#[test]
fn an_older_client_need_not_give_its_permission_mode_at_the_start() {
    let judgement = forged(LIFECYCLE, |sound| {
        Forgery::of(sound)
            .change_inputs(|inputs| inputs.pin.version = "2.1.239".into())
            .change_json(find(sound, FIRST_REPLY)?, remove_mode_from_reply)
            .finish()
    });
    assert!(!judgement.breaks(Rule::PermissionMode));
}
