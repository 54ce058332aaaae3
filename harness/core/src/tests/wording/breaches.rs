//! The words for each reason to reject a receipt.

use insta::assert_snapshot;
use serde_json::json;

use super::page::{Page, client};
use crate::advice;
use crate::client::{BadInputs, FrameBreach, Identity, Inability, ModelSign};
use crate::evidence::{Breach, ModelUse, ReportClaim, TreeBreach};
use crate::format::attestation::{GuestWeakness, Mount};
use crate::format::container::Weakness;
use crate::format::frozen::{Limit, Witness};
use crate::format::receipt::{BadLine, Damage, LineDamage};
use crate::format::sandbox::Ending;
use crate::format::signature::BadSignature;
use crate::rules::Rule;
use crate::scenario::{Mode, Occasion};

fn page(breaches: impl IntoIterator<Item = Breach>) -> String {
    let mut page = Page::default();
    for breach in breaches {
        page.add(
            &breach,
            breach.rule(),
            advice::of_breach(&breach, client().name),
        );
    }
    page.text
}

#[test]
fn damaged_files() {
    let samples = [
        Damage::Refused("notes is a folder".into()),
        Damage::Missing("inputs.json"),
        Damage::Unreadable {
            file: "inputs.json",
            error: "expected value".into(),
        },
        Damage::NoSeal,
        Damage::MalformedSeal,
        Damage::SealListsItself("SHA256SUMS".into()),
        Damage::ListedButAbsent("image.json".into()),
        Damage::Unlisted("notes.txt".into()),
        Damage::WrongDigest("journal.jsonl".into()),
    ];
    assert_snapshot!(page(samples.map(Breach::Damaged)));
}

#[test]
fn damaged_lines() {
    let samples = [
        LineDamage::TooLong,
        LineDamage::CutShort,
        LineDamage::Unreadable("expected value".into()),
        LineDamage::Misnumbered(9),
    ];
    assert_snapshot!(page(
        samples.map(|damage| Breach::BadLine(BadLine { row: 7, damage }))
    ));
}

#[test]
fn bad_signatures() {
    let samples = [
        BadSignature::Absent,
        BadSignature::Unreadable,
        BadSignature::UnknownKey,
        BadSignature::UnsupportedAlgorithm("ssh-rsa".into()),
        BadSignature::Mismatched,
    ];
    assert_snapshot!(page(samples.map(Breach::BadSignature)));
}

#[test]
fn weak_containers() {
    use Weakness::*;
    let samples = [
        UnknownSandbox,
        HasNetwork,
        WrongUser,
        WritableRoot,
        Privileged,
        KeepsCapabilities,
        CanGainPrivileges,
        SharedNamespace,
        MachineMounted,
        OutputLogged,
        TooMuchScratch,
        TooManyProcesses,
        TooMuchMemory,
        ExtraSwap,
        TooManyCpus,
        GapsMisstated,
        Lacks(Limit::Memory),
    ];
    assert_snapshot!(page(samples.map(Breach::WeakContainer)));
}

#[test]
fn weak_guests() {
    use GuestWeakness::*;
    let samples = [
        NotPid1,
        Dumpable,
        WrongUid,
        WrongGid,
        MachineRoot,
        HasCapabilities,
        CanGainPrivileges,
        NoSyscallFilter,
        HasNetwork,
        HasRoute,
        WritableRoot,
        NoScratch,
        OtherScratchSize,
        OtherProcessLimit,
        OtherMemoryLimit,
        OtherCpuLimit,
        WritableMount(Mount {
            point: "/data".into(),
            filesystem: "ext4".into(),
        }),
    ];
    assert_snapshot!(page(samples.map(Breach::WeakGuest)));
}

#[test]
fn unfinished_runs() {
    let mut samples = vec![Breach::Unfinished {
        ending: Ending::Exited,
        stopped: Some("the client did not answer".into()),
        last_words: "out of memory".into(),
    }];
    for ending in [
        Ending::Exited,
        Ending::Deadline,
        Ending::Interrupted,
        Ending::OutputLimit,
        Ending::Lost,
    ] {
        samples.push(Breach::Unfinished {
            ending,
            stopped: None,
            last_words: String::new(),
        });
    }
    assert_snapshot!(page(samples));
}

#[test]
fn false_reports() {
    use ReportClaim::*;
    let samples = [
        Verdict,
        Probes,
        Scenario,
        Steps,
        BuiltIn,
        OwnControl,
        Client,
        ModelRequests,
    ];
    assert_snapshot!(page(samples.map(Breach::ReportDisagrees)));
}

#[test]
fn bad_inputs() {
    let samples = [
        BadInputs::UnknownFormat,
        BadInputs::NonceOfOtherFormat,
        BadInputs::UnknownClient,
        BadInputs::BadVersion,
        BadInputs::BadScenario("unknown key `denyed`".into()),
        BadInputs::UnknownVariation,
        BadInputs::OtherBuilds,
    ];
    assert_snapshot!(page(samples.map(Breach::BadInputs)));
}

#[test]
fn impossible_scenarios() {
    let samples = [
        Inability::NoSuchEvent("Interrupt".into()),
        Inability::NoSuchTool("apply_patch".into()),
        Inability::NoSuchMode(Mode::Auto),
        Inability::CannotFire(Occasion::parse("Setup:now")),
        Inability::HooksCannotAsk,
        Inability::NoPluginSubagents,
        Inability::MissingPlugin("base@shop".into()),
        Inability::NothingExpected,
    ];
    assert_snapshot!(page(samples.map(Breach::ImpossibleScenario)));
}

#[test]
fn provenance() {
    assert_snapshot!(page([
        Breach::OtherClientReadBack,
        Breach::OtherGuestReadBack,
        Breach::OwnControlMissed,
        Breach::NotTheBuiltInScenario,
        Breach::BuiltInRunOtherwise,
        Breach::NotTheBuiltInPin,
        Breach::PinDiffersFromBuiltIn,
        Breach::DigestsDoNotAddUp { build: "v1".into() },
    ]));
}

#[test]
fn the_journal_against_the_plan() {
    assert_snapshot!(page([
        Breach::StepTooLong { limit: 10_000 },
        Breach::EdgeRowMisplaced,
        Breach::JournalOfOtherRun,
        Breach::NoClosingRow,
        Breach::UnplannedStep {
            step: "reload".into()
        },
        Breach::MissingStep {
            step: "reload".into()
        },
        Breach::IncompleteStep {
            step: "reload".into()
        },
        Breach::UnplannedOp,
        Breach::OtherOp,
        Breach::WrongBackdate,
        Breach::MissingBackdate {
            step: "prompt".into()
        },
        Breach::OtherLaunch,
        Breach::OtherFilesWritten { build: "v1".into() },
        Breach::OtherFilesOnDisk,
    ]));
}

#[test]
fn processes() {
    assert_snapshot!(page([
        Breach::ProcessesOverlap,
        Breach::StepBeforeExit,
        Breach::SentToClosedProcess,
        Breach::RowOutsideProcess,
        Breach::ProcessReused {
            process: "B".into()
        },
        Breach::ProcessNotStopped {
            process: "A".into()
        },
        Breach::InputOfOtherSession,
        Breach::ModesDisagree {
            mode: "plan".into()
        },
        Breach::ModesDisagree {
            mode: String::new()
        },
        Breach::TellingLogLine("hook failed".into()),
    ]));
}

#[test]
fn requests_and_witnesses() {
    assert_snapshot!(page([
        Breach::BadPart,
        Breach::MissingPart,
        Breach::RequestOutsideTurn,
        Breach::RepliesNotHeard,
        Breach::StrayMarker,
        Breach::StrayRecordedStart,
        Breach::StrayRecordedEnd,
        Breach::MissingRecordedEnd,
        Breach::StrayHttpHook,
        Breach::NotInFrames {
            event: "Stop".into(),
            witness: Witness::Marker
        },
        Breach::AnnouncedButNotRecorded {
            event: "Stop".into()
        },
        Breach::LoggedButNotRecorded {
            event: "Stop".into()
        },
        Breach::NothingFiredIt,
    ]));
}

#[test]
fn observed_trees_and_the_registry() {
    let of_trees = [
        TreeBreach::InUnobservedRun,
        TreeBreach::Missing,
        TreeBreach::Stray,
        TreeBreach::OfAnotherCommand,
        TreeBreach::NoAftermath,
        TreeBreach::PastBounds,
        TreeBreach::TripwireDisagrees,
        TreeBreach::LimitNotInForce,
        TreeBreach::TwoEndings,
    ];
    let mut samples = Vec::from(of_trees.map(Breach::Tree));
    samples.push(Breach::OfferedAfterAll {
        package: "left-pad@1.3.0".into(),
    });
    samples.push(Breach::RowOfLaterFormat);
    samples.push(Breach::OtherLaunchCopied);
    assert_snapshot!(page(samples));
}

#[test]
fn probes() {
    let mut samples = vec![
        Breach::StrayPart,
        Breach::BlockerRuns {
            step: "probe first".into(),
            count: 2,
        },
        Breach::PluginListContradicted {
            step: "probe first".into(),
        },
        Breach::ReloadListContradicted,
        Breach::NotAStartup,
    ];
    for sign in [
        ModelSign::Frame("assistant".into()),
        ModelSign::NotZero("usage"),
        ModelSign::TurnFailed,
        ModelSign::TurnHasOutput,
        ModelSign::SubagentTurn,
        ModelSign::CallRefused,
    ] {
        samples.push(Breach::UnconfirmedModelUse(ModelUse {
            step: "probe first".into(),
            request_arrived: false,
            signs: vec![sign],
        }));
    }
    assert_snapshot!(page(samples));
}

#[test]
fn frames() {
    use FrameBreach::*;
    let samples = [
        NotAnObject,
        UnknownFrame("hook_retry".into()),
        OtherIdentity {
            of: Identity::Pid,
            said: json!(8),
            known: json!(7),
        },
        OtherIdentity {
            of: Identity::Version,
            said: json!("1.0.0"),
            known: json!("2.0.0"),
        },
        OtherSession("result".into()),
        StrayReply,
        UnansweredRequest,
        RepeatedTurnFrame("result".into()),
        FrameOutsideTurn("result".into()),
        ResultOfOtherPrompt,
        TurnOutOfOrder {
            seen: vec!["result".into(), "init".into()],
            expected: vec!["init", "result"],
        },
        CallWithoutResult,
        RepeatedHookFrame("system/hook_started".into()),
        BadHookStart,
        StrayCompletion,
        UnknownHookStatus,
        MissingCompletion {
            event: "Stop".into(),
        },
        TwoAccountsOfOutput,
        BlockerReasonMissing,
        NoReloadErrorCount,
        OtherSettings,
        ListsUnknownHook,
        ListsUnknownTool,
        ListsUnknownPlugin(json!({ "name": "stranger" })),
        UnlistedHookRan,
        TrustBypassed,
        UntrustedHookRan,
    ];
    assert_snapshot!(page(samples.map(Breach::Frame)));
}

#[test]
fn cells_without_a_receipt() {
    let title = "guard [spaces]";
    let client = "codex@1.0.0";
    let mut page = Page::default();
    page.add(
        "absent",
        Rule::ReceiptSealed,
        advice::of_absent_receipt(title, client),
    );
    page.add(
        "unsupported",
        Rule::ClientCan,
        advice::of_unsupported_cell(title, client),
    );
    assert_snapshot!(page.text);
}
