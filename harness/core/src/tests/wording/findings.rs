//! The words for each finding on the client or on the plugin as a whole, and the output under it.

use insta::assert_snapshot;
use serde_json::json;

use super::page::{Page, finding};
use crate::client::{ClientTrouble, Inability, ModelSign, RequestPurpose};
use crate::evidence::{ModelUse, ReportClaim};
use crate::format::frozen::Effect;
use crate::hook::declarations::{Defect, DefectKind, UncheckedReason};
use crate::verdict::{Fault, HookTitle, Output, Problem, Regression, RunOutcome};

fn page(problems: impl IntoIterator<Item = Problem>) -> String {
    let mut page = Page::default();
    for problem in problems {
        page.add_finding(problem.clone(), &finding(problem));
    }
    page.text
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

#[test]
fn the_client_and_the_guests_commands() {
    let refusal = ClientTrouble::RequestRefused {
        request: "reload_plugins".into(),
        purpose: RequestPurpose::Reload,
        said: "busy".into(),
    };
    assert_snapshot!(page([
        Problem::Client(refusal),
        Problem::Client(ClientTrouble::ReloadHeld),
        Problem::Client(ClientTrouble::ReloadErrors(2)),
        Problem::Client(ClientTrouble::ProbeNotBlocked),
        Problem::Client(ClientTrouble::UnknownFrame("weather".into())),
        Problem::UncleanExit {
            process: "A".into(),
            code: Some(1)
        },
        Problem::UncleanExit {
            process: "A".into(),
            code: None
        },
        Problem::OtherMode("plan".into()),
        Problem::CommandFailed {
            argv: strings(&["bash", "-c", "make"]),
            exit: Some(2)
        },
        Problem::CommandFailed {
            argv: strings(&["git", "add", "."]),
            exit: Some(2)
        },
        Problem::ClientWroteToStderr,
        Problem::Unable(Inability::HooksCannotAsk),
        Problem::CallDropped {
            step: "tool Read".into()
        },
        Problem::OlderReportDiffers(ReportClaim::Verdict),
    ]));
}

#[test]
fn probes() {
    let model_use = ModelUse {
        step: "probe first".into(),
        request_arrived: true,
        signs: vec![ModelSign::NotZero("usage")],
    };
    assert_snapshot!(page([
        Problem::ModelUsed(model_use),
        Problem::BlockerRuns {
            step: "probe first".into(),
            count: 0
        },
        Problem::PromptHookRanTwice,
        Problem::OtherBuildAtStartup {
            started: Vec::new(),
            probed: "v1".into()
        },
        Problem::OtherBuildAtStartup {
            started: strings(&["v1", "v2"]),
            probed: "v1".into()
        },
    ]));
}

#[test]
fn paths_with_spaces() {
    let hook = HookTitle {
        event: "PreToolUse".into(),
        matcher: "Bash".into(),
    };
    let mut changes = vec![Regression::Fault(Fault::PathSplitAtSpace)];
    for now in [
        None,
        Some(RunOutcome::Effect(Effect::RefusedCall)),
        Some(RunOutcome::Fault(Fault::ContextLost)),
    ] {
        let before = Effect::LetCallThrough.to_string();
        changes.push(Regression::OtherOutcome { now, before });
    }

    let mut page = Page::default();
    for change in changes {
        page.add_finding(
            change.clone(),
            &finding(Problem::BreaksOnSpaces {
                hook: hook.clone(),
                change,
            }),
        );
    }
    assert_snapshot!(page.text);
}

#[test]
fn defects_of_a_hooks_file() {
    let mut page = Page::default();
    for kind in [
        DefectKind::ByteOrderMark,
        DefectKind::InvalidJson("trailing comma".into()),
        DefectKind::NoHooksKey,
        DefectKind::MissingFile("more.json".into()),
        DefectKind::EventListedTwice("Stop".into()),
        DefectKind::EventIsNoList("Stop".into()),
        DefectKind::HandlerWithoutGroup("Stop".into()),
        DefectKind::InvalidToml("unclosed table".into()),
        DefectKind::NoTableOfEvents,
        DefectKind::MalformedGroup("Stop".into()),
        DefectKind::ListingBesideManifest,
    ] {
        let defect = Defect {
            file: "hooks/hooks.json".into(),
            line: 1,
            kind: kind.clone(),
        };
        page.add_finding(
            kind,
            &finding(Problem::NotLoaded {
                lost_every_hook: true,
                defect: Some(defect),
            }),
        );
    }
    assert_snapshot!(page.text);
}

#[test]
fn the_plugin_as_a_whole() {
    assert_snapshot!(page([
        Problem::FailedInCopiedProgram("uv".into()),
        Problem::NotLoaded {
            lost_every_hook: true,
            defect: None
        },
        Problem::NotLoaded {
            lost_every_hook: false,
            defect: None
        },
        Problem::NetworkTried {
            request: "CONNECT example.invalid:443".into(),
            times: 3
        },
        Problem::RunsWhileDisabled {
            event: "Stop".into(),
            command: "hook".into()
        },
        Problem::SettingLeft {
            key: "model".into(),
            value: json!("other")
        },
        Problem::UntrustedAfterUpdate,
        Problem::NothingToDeliver,
        Problem::Unchecked(UncheckedReason::FrontMatterIgnored),
        Problem::Unchecked(UncheckedReason::FrontMatterUnreadable),
        Problem::Unchecked(UncheckedReason::Module),
        Problem::Unchecked(UncheckedReason::ReplacedByListing("Stop".into())),
        Problem::Unchecked(UncheckedReason::ListingNotUsed),
        Problem::Unchecked(UncheckedReason::FileUnread),
        Problem::Unchecked(UncheckedReason::Misplaced("hooks/hooks.json")),
        Problem::Unchecked(UncheckedReason::ScriptNotDeclared("Stop".into())),
        Problem::StaleCopy {
            path: "~/data/note.sh".into(),
            original: "note.sh".into()
        },
        Problem::FailedAfterUpdate,
        Problem::NotDelivered { same_version: None },
        Problem::NotDelivered {
            same_version: Some("1.0.0".into())
        },
    ]));
}

#[test]
fn fixes_that_are_given_only_beside_a_line_of_the_plugin() {
    let mut page = Page::default();
    for problem in [
        Problem::NotLoaded {
            lost_every_hook: true,
            defect: None,
        },
        Problem::NetworkTried {
            request: "CONNECT example.invalid:443".into(),
            times: 1,
        },
    ] {
        page.add_finding(
            problem.clone(),
            finding(problem).in_file(0, "hooks/hooks.json", 3),
        );
    }
    assert_snapshot!(page.text);
}

#[test]
fn leftover_files_are_listed_from_four_on_and_up_to_twelve() {
    let mut page = Page::default();
    for count in [3, 4, 13] {
        let files = (1..=count).map(|number| format!("~/{number}")).collect();
        page.add_finding(count, &finding(Problem::FilesLeft(files)));
    }
    assert_snapshot!(page.text);
}

/// Each word of `lines` is a line of its stderr.
fn crash_with(lines: &str) -> Output {
    Output::Hook {
        exit: Some(1),
        stdout: "".into(),
        stderr: lines.replace(' ', "\n").into(),
    }
}

#[test]
fn long_output_is_shown_by_its_ends_and_its_error() {
    let long_line = Output::Hook {
        exit: None,
        stdout: "x".repeat(300).into(),
        stderr: "".into(),
    };
    let mut page = Page::default();
    for (sample, output) in [
        (
            "the client's words",
            Output::Text("as it\nsaid them".into()),
        ),
        ("seven lines", crash_with("1 2 3 4 5 6 7")),
        ("eight lines", crash_with("1 2 3 4 5 6 7 Error")),
        (
            "an error in the middle",
            crash_with("1 2 3 4 5 6 7 8 Error a b c"),
        ),
        ("a long line", long_line),
    ] {
        let mut finding = finding(Problem::FailedAfterUpdate);
        finding.output = Some(output);
        page.add_finding(sample, &finding);
    }
    assert_snapshot!(page.text);
}
