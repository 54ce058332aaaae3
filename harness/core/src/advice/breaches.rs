//! Words for each reason to reject a receipt.

use super::words::Advice;
use super::{frames, isolation, probes, receipts};
use crate::evidence::{Breach, TreeBreach};
use crate::rules::Rule;
use crate::util::text::excerpt;

/// `client` is the name that the receipt gives.
pub fn of_breach(breach: &Breach, client: &str) -> Advice {
    use Breach::*;

    let message: &str = match breach {
        Damaged(damage) => &receipts::of_damage(damage),
        BadSignature(reason) => &receipts::of_bad_signature(reason),
        WeakContainer(weakness) => &isolation::of_weakness(*weakness),
        WeakGuest(weakness) => &format!(
            "by the guest's reading, {}",
            isolation::of_guest_weakness(weakness)
        ),
        Unfinished {
            ending,
            stopped,
            last_words,
        } => {
            let message = receipts::of_unfinished_run(*ending, stopped.as_deref());
            return Advice::new(message).showing(last_words);
        }
        OtherClientReadBack => "the client in the image is not the pinned one",
        OtherGuestReadBack => "the guest in the image is not the one that was sent",
        ReportDisagrees(claim) => &receipts::of_false_claim(*claim),
        OwnControlMissed => "the gate did not catch this run's own negative control",

        BadInputs(problem) => &receipts::of_bad_inputs(problem),
        NotTheBuiltInScenario => "the scenario is not the built-in one that it claims to be",
        BuiltInRunOtherwise => {
            "a built-in scenario ran on other fixtures, or in another way, than its own"
        }
        NotTheBuiltInPin => "the pin is not the built-in one that it claims to be",
        PinDiffersFromBuiltIn => "the pin differs from the built-in pin of that version",
        DigestsDoNotAddUp { build } => {
            let build = excerpt(build);
            &format!("the files of `{build}` do not have the digests given for them")
        }
        ImpossibleScenario(inability) => {
            let why = receipts::of_inability(inability, client);
            &format!("the scenario cannot have run: {why}")
        }

        BadLine(line) => &receipts::of_bad_line(line),
        StepTooLong { limit } => {
            &format!("a step has over {limit} rows, so the rest of the journal is not judged")
        }
        EdgeRowMisplaced => "the opening or closing row is out of place",
        JournalOfOtherRun => "the journal is from another run than inputs.json",
        NoClosingRow => "the journal has no closing row",
        RowOfLaterFormat => "a row holds what this receipt's format could not record",

        UnplannedStep { step } => {
            &format!("the scenario does not hold step `{}` here", excerpt(step))
        }
        MissingStep { step } => &format!("step `{step}` is missing"),
        IncompleteStep { step } => {
            &format!("step `{step}` lacks part of what the scenario implies")
        }
        UnplannedOp => "the harness did something that the scenario does not hold",
        OtherOp => "the harness did something other than the scenario implies at this point",
        WrongBackdate => "the transcript was not back-dated as the step says",
        MissingBackdate { step } => &format!("step `{step}` was not back-dated"),
        OtherLaunch => "the client was launched in another way than planned",
        OtherFilesWritten { build } => &format!("the files written are not those of `{build}`"),
        OtherFilesOnDisk => "the plugin's files on disk are not the build that was put there",

        ProcessesOverlap => "a process started before the one before it had ended",
        StepBeforeExit => "a step began before the stopped process had ended",
        SentToClosedProcess => "a frame was sent to a process that was not listening",
        RowOutsideProcess => "a row lies outside the life of its process",
        ProcessReused { process } => &format!("process {process} reuses a PID or a session"),
        ProcessNotStopped { process } => {
            &format!("process {process} was not stopped and seen to end")
        }
        InputOfOtherSession => "a hook's input is from another session",
        ModesDisagree { mode } => &probes::of_other_mode(mode),
        TellingLogLine(line) => return Advice::new(probes::WROTE_TO_STDERR).showing(line),
        Frame(breach) => return frames::of_frame_breach(breach),

        BadPart => "a part of a model request is altered or repeated",
        MissingPart => "a model request lacks one of its parts",
        RequestOutsideTurn => "a request was answered in a step with no model turn",
        RepliesNotHeard => "the client's frames do not show the answers that the stand-in gave",

        StrayMarker => "a marker names an unknown build, or another step's prompt or folder",
        StrayRecordedStart => "a recorded hook starts twice, or where nothing is recorded",
        StrayRecordedEnd => "a recorded hook ends that never started",
        MissingRecordedEnd => "a recorded hook has no end",
        StrayHttpHook => "an http hook was served that no build has",
        NotInFrames { event, witness } => {
            let event = excerpt(event);
            &format!("the client's frames do not bear out a {event} hook's {witness}")
        }
        AnnouncedButNotRecorded { event } => {
            let event = excerpt(event);
            &format!("the client ran a {event} hook that left no marker or record")
        }
        LoggedButNotRecorded { event } => {
            &format!("the client logged a {event} hook that left no record")
        }
        NothingFiredIt => "a hook ran that nothing in this step could have fired",

        Tree(breach) => of_tree_breach(*breach),
        OtherLaunchCopied => "a hook that was fired directly is not the one that its trial names",
        OtherGuardsFired => {
            "the hooks that a guard row was given to are not those that gate its tool"
        }
        OtherAnswerEchoed => {
            "the client was not given the answers that were recorded for a guard row"
        }
        RowCarriedOut => "the client ran a guard row, although the harness's hook refused it",
        OfferedAfterAll { package } => &format!(
            "the registry is said to lack {}, which was on offer",
            excerpt(package)
        ),

        StrayPart => "a step with no model request holds part of one",
        UnconfirmedModelUse(seen) => &probes::of_model_use(seen),
        BlockerRuns { step, count } => &probes::of_blocker_runs(step, *count),
        PluginListContradicted { step } => {
            &format!("at `{step}`, the client's list of plugins contradicts the hooks that ran")
        }
        ReloadListContradicted => "a reload's list of plugins contradicts the hooks that then ran",
        NotAStartup => "a hook ran as a session opened, and not at its process's startup",
    };
    Advice::new(message)
}

fn of_tree_breach(breach: TreeBreach) -> &'static str {
    use TreeBreach::*;

    match breach {
        InUnobservedRun => "a row tells of a process tree, in a run that was not observed",
        Missing => "a hook or command ran, and its process tree has no row",
        Stray => "a row of the observer's is repeated, out of place, or of nothing that ran",
        OfAnotherCommand => "a process tree does not fit the hook or command that it is said to be",
        NoAftermath => "processes were left running, and no row says what became of them",
        PastBounds => "a process tree's row holds more than the guest keeps",
        TripwireDisagrees => "the tripwire and a process tree tell of different requests",
        LimitNotInForce => "a process tree is said to have reached a limit that the sandbox lacked",
        TwoEndings => "a hook is said to have been killed by a signal, and to have ended otherwise",
    }
}

/// For a cell of a matrix whose receipt should be there, and is not.
pub fn of_absent_receipt(title: &str, client: &str) -> Advice {
    Advice::new(format!("the receipt of {title} on {client} is missing"))
        .fix("name the receipts of every shard; if this cell ended in an error, mend what that said and run it again")
}

/// For a cell that its client cannot run, and that so has no receipt.
pub fn of_unsupported_cell(title: &str, client: &str) -> Advice {
    Advice::new(format!(
        "{client} cannot run {title}, so there is no receipt"
    ))
    .fix(Rule::ClientCan.note())
}
