//! Words for what a client's frames can show: a breach of its protocol, or bad news.

use super::probes::BLOCKER_REASON_MISSING;
use super::words::Advice;
use crate::client::{ClientTrouble, FrameBreach, Identity};
use crate::util::text::{count, excerpt};

pub fn of_frame_breach(breach: &FrameBreach) -> Advice {
    use FrameBreach::*;

    let message: &str = match breach {
        NotAnObject => "the client sent a line that is not a JSON object",
        UnknownFrame(kind) => {
            let message = format!(
                "an unknown frame, `{}`, could bear on a claim",
                excerpt(kind)
            );
            return Advice::new(message).fix("a newer tenterhook may know this frame");
        }
        OtherIdentity { of, said, known } => {
            let what = match of {
                Identity::Pid => "PID",
                Identity::Version => "version",
            };
            let said = excerpt(&said.to_string());
            &format!("the client gives its {what} as {said}, not {known}")
        }
        OtherSession(kind) => &format!(
            "a frame of type `{}` is from another session",
            excerpt(kind)
        ),
        StrayReply => "a reply answers no request that was open in its step",
        UnansweredRequest => "a request has no reply",
        RepeatedTurnFrame(kind) | RepeatedHookFrame(kind) => &format!(
            "a frame of type `{}` repeats the id of an earlier frame",
            excerpt(kind)
        ),
        FrameOutsideTurn(kind) => &format!(
            "a frame of type `{}` belongs to no open prompt",
            excerpt(kind)
        ),
        ResultOfOtherPrompt => "a result does not name its prompt",
        TurnOutOfOrder { seen, expected } => {
            let seen = excerpt(&seen.join(", "));
            &format!(
                "a prompt's frames are [{seen}], not [{}]",
                expected.join(", ")
            )
        }
        CallWithoutResult => "the model went on after a call with no result",
        BadHookStart => "a hook's start repeats an id, or names two events",
        StrayCompletion => "a hook's completion fits no open start",
        UnknownHookStatus => "a hook's completion has an unknown status",
        MissingCompletion { event } => &format!(
            "a {} hook has no completion within its step",
            excerpt(event)
        ),
        TwoAccountsOfOutput => "a hook's completion gives two accounts of its output",
        BlockerReasonMissing => BLOCKER_REASON_MISSING,
        NoReloadErrorCount => "the reload's reply has no error count",
        OtherSettings => "the client reports other settings than were written",
        ListsUnknownHook => "the client lists a hook that it was not given",
        ListsUnknownTool => "the client lists a tool or server that it was not given",
        ListsUnknownPlugin(plugin) => {
            let plugin = excerpt(&plugin.to_string());
            &format!("the client lists a plugin that does not fit: {plugin}")
        }
        UnlistedHookRan => "a hook started that the client did not list",
        TrustBypassed => "a request bypasses hook trust",
        UntrustedHookRan => "a hook ran while the client listed it as not trusted",
    };
    Advice::new(message)
}

pub fn of_trouble(trouble: &ClientTrouble) -> String {
    match trouble {
        ClientTrouble::RequestRefused { request, .. } => format!("the client refused `{request}`"),
        ClientTrouble::ReloadHeld => "the client held the reload back".into(),
        ClientTrouble::ReloadErrors(errors) => {
            format!("the reload had {}", count(*errors, "load error"))
        }
        ClientTrouble::ProbeNotBlocked => BLOCKER_REASON_MISSING.into(),
        ClientTrouble::UnknownFrame(kind) => {
            format!("an unknown frame, `{}`, is kept unread", excerpt(kind))
        }
    }
}
