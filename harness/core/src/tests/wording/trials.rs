//! The words for each trial, and for a finding that several hooks share.

use insta::assert_snapshot;

use super::page::{Page, client, finding};
use crate::advice;
use crate::format::trial::Aim;
use crate::rules::Rule;
use crate::trials;
use crate::verdict::{FailedTrial, Fault, Harm, HookTitle, Problem};

fn on(event: &str) -> HookTitle {
    HookTitle {
        event: event.into(),
        matcher: String::new(),
    }
}

fn harm_of(aim: Aim) -> Harm {
    match aim {
        Aim::Input => Harm::InputMangled { refuses: false },
        Aim::Surroundings | Aim::OtherSystem => Harm::Fault(Fault::InnerProgramCrashed),
        Aim::Rewrite => Harm::FieldsDropped(vec!["timeout".into()]),
        Aim::Approval => Harm::ApprovesAnything,
        Aim::Renewal => Harm::ContextGone,
        Aim::Growth => Harm::FileGrows {
            path: "~/.bashrc".into(),
            text: "export A=1".into(),
        },
    }
}

#[test]
fn each_trial() {
    let mut page = Page::default();
    let mut add = |name: &str, aim, harm, is_confirmed| {
        let failed = FailedTrial {
            hook: on("PreToolUse"),
            name: name.into(),
            aim,
            harm,
            is_confirmed,
        };
        page.add_finding(name, &finding(Problem::FailsTrial(failed)));
    };
    for entry in trials::ALL {
        add(entry.name, entry.aim, harm_of(entry.aim), entry.is_ordinary);
    }
    let refuses = Harm::InputMangled { refuses: true };
    add("of a later release", Aim::Input, refuses, true);
    assert_snapshot!(page.text);
}

#[test]
fn as_published() {
    let mut page = Page::default();
    for is_ignored in [true, false] {
        let problem = Problem::BreaksAsPublished {
            hook: on("Stop"),
            lacking: "dist/hook.js".into(),
            is_ignored,
        };
        page.add_finding(is_ignored, &finding(problem));
    }
    assert_snapshot!(page.text);
}

#[test]
fn several_hooks() {
    let (stop, guard, logger) = (on("Stop"), on("PreToolUse"), on("PostToolUse"));
    let crash = finding(Problem::HookFault {
        hook: stop.clone(),
        fault: Fault::InnerProgramCrashed,
    });
    let mut page = Page::default();
    for hooks in [
        &[&stop, &stop][..],
        &[&stop, &guard],
        &[&stop, &guard, &logger],
    ] {
        let advice = advice::for_hooks(advice::of_cause(&crash, client()), hooks);
        page.add(hooks.len(), Rule::HookSurvives, advice);
    }
    assert_snapshot!(page.text);
}
