//! The words for each missed expectation, and for each likely cause of one.

use insta::assert_snapshot;
use serde_json::json;

use super::page::{Page, finding};
use crate::scenario::Text;
use crate::scenario::file::Approver;
use crate::scenario::file::Happening::{self, Happened};
use crate::verdict::{BuildSplit, CallOutcome, Cause, Fault, Miss, Problem};

fn page(misses: impl IntoIterator<Item = Miss>) -> String {
    let mut page = Page::default();
    for miss in misses {
        page.add_finding(miss.clone(), &finding(Problem::Missed(miss)));
    }
    page.text
}

fn with_text(text: &str) -> Happening {
    serde_json::from_value(json!(text)).unwrap()
}

#[test]
fn calls() {
    assert_snapshot!(page([
        Miss::NotDenied(CallOutcome::Ran),
        Miss::NotDenied(CallOutcome::StoppedOtherwise),
        Miss::ReasonNotTold {
            text: "secrets".into(),
            reasons: vec!["no".into(), "never".into()]
        },
        Miss::NotAllowed(CallOutcome::RanAfterAsking),
        Miss::NotAllowed(CallOutcome::RefusedByHook),
        Miss::NotAllowed(CallOutcome::PromptNotSent),
        Miss::NotAllowed(CallOutcome::Dropped(None)),
        Miss::NotAllowed(CallOutcome::Dropped(Some("bad input".into()))),
        Miss::GuardFailed,
        Miss::Asked {
            wanted: true,
            outcome: CallOutcome::Ran
        },
        Miss::Asked {
            wanted: false,
            outcome: CallOutcome::RanAfterAsking
        },
        Miss::Rewritten {
            wanted: Happened(true),
            ran_with: None,
            outcome: CallOutcome::Ran
        },
        Miss::Rewritten {
            wanted: with_text("pwd"),
            ran_with: Some(json!({ "command": "ls" })),
            outcome: CallOutcome::Ran
        },
    ]));
}

#[test]
fn turns() {
    let stopped_for = Some(vec!["no way".into()]);
    assert_snapshot!(page([
        Miss::Blocked {
            wanted: Happened(true),
            stopped_for: None
        },
        Miss::Blocked {
            wanted: Happened(false),
            stopped_for: stopped_for.clone()
        },
        Miss::Blocked {
            wanted: with_text("other"),
            stopped_for
        },
        Miss::Continued {
            wanted: Happened(true),
            went_on: false
        },
        Miss::Continued {
            wanted: Happened(false),
            went_on: true
        },
        Miss::Continued {
            wanted: with_text("other"),
            went_on: true
        },
        Miss::NotCompacted,
        Miss::CompactionNotStopped,
        Miss::NothingToCompact,
    ]));
}

#[test]
fn events_texts_and_files() {
    assert_snapshot!(page([
        Miss::DidNotRun {
            event: "Stop".into(),
            was_fired: false
        },
        Miss::DidNotRun {
            event: "Stop".into(),
            was_fired: true
        },
        Miss::EventNotExercised {
            event: "Setup".into()
        },
        Miss::Ran {
            event: "Stop".into()
        },
        Miss::NotSeen {
            text: "rules".into(),
            made_a_request: true
        },
        Miss::NotSeen {
            text: "rules".into(),
            made_a_request: false
        },
        Miss::OnlyEchoed {
            text: "rules".into()
        },
        Miss::Seen {
            text: "secret".into()
        },
        Miss::NotSeenBySubagent {
            text: "rules".into()
        },
        Miss::FileAbsent { path: "log".into() },
        Miss::FilePresent { path: "log".into() },
        Miss::FileMayFollow {
            path: "log".into(),
            event: "Stop".into()
        },
        Miss::FileLacks {
            path: "log".into(),
            text: "new".into(),
            start: Some("old".into())
        },
        Miss::FileLacks {
            path: "log".into(),
            text: "new".into(),
            start: None
        },
    ]));
}

#[test]
fn builds() {
    let split = BuildSplit {
        declaration_of: "old".into(),
        script_of: "new".into(),
    };
    assert_snapshot!(page([
        Miss::OtherBuild {
            wanted: vec!["new".into(), "absent".into()],
            observed: "old".into(),
            split: None,
            at_probe: true
        },
        Miss::OtherBuild {
            wanted: vec!["new".into()],
            observed: "mixed".into(),
            split: Some(split),
            at_probe: false
        },
    ]));
}

#[test]
fn causes() {
    let mut page = Page::default();
    for cause in [
        Cause::Fault {
            event: "PreToolUse".into(),
            fault: Fault::InnerProgramCrashed,
        },
        Cause::BadCall,
        Cause::NotFired,
        Cause::Async,
        Cause::WrongForm,
        Cause::ScriptNewerThanDeclaration,
        Cause::HaltIsNoRefusal,
        Cause::InSubfolder,
        Cause::NoRepository,
        Cause::NoCommit,
        Cause::PathsHoldSpaces,
        Cause::ToolMissing("jq".into()),
        Cause::NoObjection,
    ] {
        let mut finding = finding(Problem::Missed(Miss::NotDenied(CallOutcome::Ran)));
        finding.cause = Some(cause.clone());
        page.add_finding(cause, &finding);
    }
    assert_snapshot!(page.text);
}

#[test]
fn users_approvals_and_costs() {
    let unseen = |shown: &[&str]| Miss::NotSeenByUser {
        text: Text::Pattern {
            regex: r"took \d+".into(),
        },
        shown: shown.iter().map(ToString::to_string).collect(),
    };
    let approved = |wanted, approver| Miss::OtherApprover {
        wanted,
        approver,
        outcome: CallOutcome::RefusedByHook,
    };
    assert_snapshot!(page([
        unseen(&[]),
        unseen(&["done"]),
        approved(Approver::Hook, Some(Approver::User)),
        approved(Approver::User, Some(Approver::Client)),
        approved(Approver::Client, Some(Approver::Hook)),
        approved(Approver::Hook, None),
        Miss::TooSlow {
            event: "Stop".into(),
            ms: 900,
            limit_ms: 200
        },
        Miss::TooMuchContext {
            characters: 30,
            limit: 20
        },
        Miss::NothingTimed,
        Miss::NoContextToCount,
    ]));
}
