//! The words for each fault of a hook.

use insta::assert_snapshot;
use serde_json::json;

use super::page::{Page, finding};
use crate::format::observation::SandboxLimit;
use crate::format::package::Shortfall;
use crate::hook::answer::{AnswerFlaw, SchemaProblem, Unseen};
use crate::hook::{HookForm, Prerequisite};
use crate::verdict::{CrashKind, Fault, HookTitle, Lack, MatcherMistake, Problem, StartFailure};

const GUARD: &str = "PreToolUse";

fn page(event: &str, faults: impl IntoIterator<Item = Fault>) -> String {
    let mut page = Page::default();
    for fault in faults {
        let hook = HookTitle {
            event: event.into(),
            matcher: String::new(),
        };
        page.add_finding(fault.clone(), &finding(Problem::HookFault { hook, fault }));
    }
    page.text
}

#[test]
fn hooks_that_cannot_start() {
    let failures = [
        StartFailure::FormNotRun(HookForm::Exec),
        StartFailure::CrlfLineEnds("hook.sh".into()),
        StartFailure::ByteOrderMark("hook.sh".into()),
        StartFailure::NotExecutable("hook.sh".into()),
        StartFailure::ArgumentsInProgram,
        StartFailure::ArgumentsTooLong {
            program: "jq".into(),
        },
        StartFailure::NoInterpreterLine("hook.sh".into()),
        StartFailure::ForeignBinary("guard".into()),
        StartFailure::VariableNotExpanded,
        StartFailure::RelativePath("hook.sh".into()),
        StartFailure::VariableEmpty,
        StartFailure::DanglingLink("hook.sh".into()),
        StartFailure::InterpreterMissing("hook.sh".into()),
        StartFailure::BashSyntaxUnderSh,
        StartFailure::ProgramMissing {
            program: "jq".into(),
        },
        StartFailure::ScriptMissing,
        StartFailure::ProgramNotExecutable,
        StartFailure::NotLaunched,
        StartFailure::InterpreterGaveUp,
    ];
    let samples = failures.map(|failure| Fault::CannotStart {
        refuses_everything: failure == StartFailure::InterpreterGaveUp,
        failure,
        is_certain: true,
    });
    assert_snapshot!(page(GUARD, samples));
}

#[test]
fn hooks_that_do_not_do_their_work() {
    let samples = [
        Fault::Untrusted,
        Fault::TimedOut {
            after_seconds: Some(1.5),
        },
        Fault::TimedOut {
            after_seconds: None,
        },
        Fault::PathSplitAtSpace,
        Fault::NeedsUnfetchedPackages,
        Fault::ServerDidNotAnswer,
        Fault::McpToolUnreachable,
        Fault::Crashed {
            exit: Some(1),
            kind: CrashKind::ModuleMissing,
        },
        Fault::Crashed {
            exit: Some(128),
            kind: CrashKind::NoRepository,
        },
        Fault::Crashed {
            exit: Some(1),
            kind: CrashKind::StackTrace,
        },
        Fault::Crashed {
            exit: None,
            kind: CrashKind::Unexplained,
        },
        Fault::FailedClosed(Box::new(Fault::Crashed {
            exit: Some(1),
            kind: CrashKind::StackTrace,
        })),
        Fault::FailedClosed(Box::new(Fault::TimedOut {
            after_seconds: Some(5.0),
        })),
        Fault::BashSyntaxUnderSh,
        Fault::OwnFileMissed("rules.txt".into()),
        Fault::ProgramMissed("jq".into()),
        Fault::ArgumentsTooLong("jq".into()),
        Fault::InnerProgramCrashed,
        Fault::IdleWithout("jq".into()),
    ];
    assert_snapshot!(page(GUARD, samples));
}

#[test]
fn faults_whose_words_depend_on_the_event() {
    let samples = [
        Fault::TimedOut {
            after_seconds: Some(1.0),
        },
        Fault::Slow { ms: 5500 },
    ];
    assert_snapshot!(page("SessionEnd", samples));
}

fn against_schema(path: &[&str], problem: SchemaProblem) -> AnswerFlaw {
    let path = path.iter().map(ToString::to_string).collect();
    AnswerFlaw::AgainstSchema { path, problem }
}

#[test]
fn answers_that_are_ignored() {
    let flaws = [
        AnswerFlaw::Exit2Ignored,
        AnswerFlaw::Exit2WithoutReason,
        AnswerFlaw::TextAroundJson,
        AnswerFlaw::InvalidJson("expected value".into()),
        AnswerFlaw::FieldAtTopLevel {
            written: "context",
            field: "additionalContext",
        },
        AnswerFlaw::FieldNested("systemMessage"),
        AnswerFlaw::MisspeltField {
            written: "desicion".into(),
            meant: "decision",
        },
        AnswerFlaw::WrongEventName(Some("Stop".into())),
        AnswerFlaw::WrongEventName(None),
        AnswerFlaw::BlockIgnored,
        AnswerFlaw::UnknownDecision("deny".into()),
        AnswerFlaw::PermissionDecisionIgnored,
        AnswerFlaw::UnknownPermissionDecision(json!("block")),
        AnswerFlaw::ContextIgnored,
        AnswerFlaw::HaltIgnored,
        against_schema(&[], SchemaProblem::UnknownField("note".into())),
        against_schema(&["a"], SchemaProblem::MissingField("b".into())),
        against_schema(
            &["a", "b"],
            SchemaProblem::WrongType(vec!["string".into(), "null".into()]),
        ),
        against_schema(
            &["a"],
            SchemaProblem::WrongValue(vec![json!("allow"), json!("deny")]),
        ),
        AnswerFlaw::ClientComplained("expected string".into()),
        AnswerFlaw::ClientComplained("expected string, got null".into()),
        AnswerFlaw::ReplacementIgnored,
    ];
    assert_snapshot!(page("Notification", flaws.map(Fault::AnswerIgnored)));
}

#[test]
fn hooks_that_work_and_may_not_do_what_was_meant() {
    let samples = [
        Fault::ContextCutShort { characters: 12_000 },
        Fault::ContextLost,
        Fault::NeverLetsGo { rounds: 8 },
        Fault::RefusedHarmlessAction {
            step: "bash true".into(),
        },
        Fault::NoWorktree,
        Fault::AsyncGuard,
        Fault::OutputUnseen(Unseen::PlainOutput),
        Fault::OutputUnseen(Unseen::SystemMessage),
        Fault::OutputUnseen(Unseen::UnknownField("note".into())),
        Fault::Slow { ms: 1000 },
    ];
    assert_snapshot!(page(GUARD, samples));
}

#[test]
fn what_a_hook_loses_or_leaves_and_what_its_code_gives_away() {
    let mut samples = vec![
        Fault::ContextNotRenewed(vec!["compact", "clear"]),
        Fault::LeavesProcess("node watch.js".into()),
        Fault::TimeoutInMilliseconds,
        Fault::TimeoutCut(3),
        Fault::OnlyInProject,
        Fault::UnsetVariable {
            variable: "TOOL_NAME".into(),
            meant: "tool_name".into(),
        },
        Fault::ImportSwallowed("yaml".into()),
    ];
    samples.extend([false, true].map(|is_answer_lost| Fault::OutputHeld {
        waited_ms: 3000,
        is_answer_lost,
    }));
    for sent in [&[][..], &["stdout"], &["stdout", "stderr"]] {
        samples.push(Fault::UnsentField {
            field: "output".into(),
            sent: sent.iter().map(ToString::to_string).collect(),
        });
    }
    for sign in ["flock", "mapfile", "source", "of a later release"] {
        samples.push(Fault::Unportable(sign.into()));
    }
    assert_snapshot!(page(GUARD, samples));
}

fn never_matches(matcher: &str, mistake: MatcherMistake) -> Fault {
    Fault::MatcherNeverMatches {
        matcher: matcher.into(),
        mistake,
    }
}

#[test]
fn hooks_that_did_not_run() {
    let names = vec!["Bash".into(), "Write".into()];
    let samples = [
        Fault::PluginDropped,
        Fault::NotLoaded,
        Fault::MisspeltCondition {
            meant: "Bash".into(),
        },
        never_matches(
            "Bash(git *)",
            MatcherMistake::PermissionRule {
                tool: "Bash".into(),
            },
        ),
        never_matches("[Bash", MatcherMistake::InvalidRegex),
        never_matches("Bash Write", MatcherMistake::BadList { names }),
        never_matches(
            "bash",
            MatcherMistake::Misspelt {
                meant: "Bash".into(),
            },
        ),
        never_matches("(?!Read)", MatcherMistake::LookAround),
        never_matches("mcp__db", MatcherMistake::BareServer("mcp__db".into())),
        Fault::FormNotRunOnEvent(HookForm::Model),
        Fault::FormNotRun(HookForm::Http),
        Fault::FormNotLoaded,
        Fault::MatchesNoTool {
            matcher: "Note".into(),
            is_for_mcp: false,
        },
        Fault::MatchesNoTool {
            matcher: "mcp__db__.*".into(),
            is_for_mcp: true,
        },
        Fault::MatchesNoAction {
            matcher: "sunrise".into(),
        },
        Fault::ConditionNotMet,
        Fault::FiresOnlyWith(Prerequisite {
            event: GUARD,
            other_event: "SessionStart",
            field: Some("watchPaths"),
            is_only_for_plugins: true,
        }),
        Fault::OutOfReach("only a terminal does that"),
        Fault::FailedOnMadeUpCall,
        Fault::MissesOwnServer {
            tool: "mcp__plugin_demo_db__query".into(),
        },
        Fault::MissesOwnAgent("demo:reviewer".into()),
        Fault::NotFired,
    ];
    assert_snapshot!(page(GUARD, samples));
}

#[test]
fn events_that_the_client_lacks() {
    let samples = [
        Fault::MisspeltEvent {
            meant: GUARD.into(),
        },
        Fault::UnknownEvent,
    ];
    assert_snapshot!(page("PreTooluse", samples));
}

#[test]
fn hooks_that_lacked_something() {
    let mut lacks = vec![
        Lack::Program("gcc".into()),
        Lack::FilesOfProgram("ruby".into()),
        Lack::Credential("ACME_API_KEY".into()),
        Lack::Host("files.test".into()),
        Lack::Service("localhost:5432".into()),
        Lack::Model,
        Lack::TimeToInstall,
        Lack::AfterInstall(Lack::Host("files.test".into()).into()),
        Lack::OtherSystem("guard".into()),
        Lack::Room(SandboxLimit::Processes),
        Lack::Room(SandboxLimit::Memory),
        Lack::Room(SandboxLimit::Scratch),
        Lack::Time,
    ];
    for shortfall in [
        Shortfall::NotMirrored,
        Shortfall::NoWheel,
        Shortfall::OtherSource,
        Shortfall::OverLimit,
        Shortfall::Offline,
        Shortfall::NoPackageManager,
        Shortfall::FetchFailed,
    ] {
        let name = "left-pad".into();
        lacks.push(Lack::Package { name, shortfall });
    }
    assert_snapshot!(page(GUARD, lacks.into_iter().map(Fault::Lacked)));
}
