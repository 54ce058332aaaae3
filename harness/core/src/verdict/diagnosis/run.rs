//! What is wrong with one run of a hook, if anything.
//!
//! The causes are tried from the most basic on: a hook that could not start has no answer to find
//! fault with.

use std::collections::BTreeSet;

use super::held_output::held_output;
use super::programs::programs_not_found;
use super::{guessed_start, lack, observed_start, stderr};
use crate::client::McpFailure;
use crate::evidence::{Facts, HookRun, RunEnding};
use crate::format::Format;
use crate::format::journal::RequestClass;
use crate::format::observation::Obstacle;
use crate::hook::answer::{AnswerFlaw, EXIT_REFUSE};
use crate::hook::{HookForm, Role};
use crate::scenario::Variation;
use crate::verdict::fault::{CrashKind, Fault, StartFailure};

/// More rounds of one turn than a hook that ever lets go would ask for.
const ENDLESS_ROUNDS: usize = 8;
/// With one of these, a client's installer fetches the plugin's npm packages.
const LOCK_FILES: [&str; 3] = ["package-lock.json", "bun.lock", "npm-shrinkwrap.json"];

pub fn fault_of(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<Fault> {
    let fault = apparent_fault(facts, run);
    match lack::of_run(facts, run, fault.as_ref()) {
        Some(lack) => Some(Fault::Lacked(lack)),
        None => fault.map(|fault| with_consequence(facts, run, fault)),
    }
}

/// As a rule the client goes ahead when a hook fails, but not always.
fn with_consequence(facts: &Facts<'_>, run: &HookRun<'_>, fault: Fault) -> Fault {
    let dialect = facts.spec.client.dialect;
    let blocks = run.declaration().is_some_and(|hook| {
        let crashed = matches!(fault, Fault::Crashed { .. });
        let timed_out = matches!(fault, Fault::TimedOut { .. });
        (crashed && dialect.blocks_on_failure(hook))
            || (timed_out && dialect.blocks_on_timeout(hook))
    });
    if blocks {
        Fault::FailedClosed(Box::new(fault))
    } else {
        fault
    }
}

/// What the client saw, whoever is to blame for it.
fn apparent_fault(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<Fault> {
    match run.ending {
        RunEnding::Unfinished => None,
        RunEnding::Refused => Some(Fault::Untrusted),
        // The client ends a background hook when it exits, which is no fault of the hook's.
        RunEnding::TimedOut if run.is_async() => None,
        RunEnding::TimedOut => Some(Fault::TimedOut {
            after_seconds: time_limit(facts, run),
        }),
        RunEnding::Ended => start_fault(facts, run)
            .or_else(|| exit_fault(facts, run))
            .or_else(|| held_output(facts, run))
            .or_else(|| answer_flaw(facts, run).map(Fault::AnswerIgnored))
            .or_else(|| swallowed_fault(facts, run)),
    }
}

/// The same, or else that the run is one round of a turn that its hook never lets end.
pub fn fault_or_loop(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<Fault> {
    fault_of(facts, run).or_else(|| endless_turn(facts, run))
}

/// Whether the hook failed to do its job at all, as opposed to answering badly.
pub fn crashed(facts: &Facts<'_>, run: &HookRun<'_>) -> bool {
    match fault_of(facts, run) {
        None | Some(Fault::AnswerIgnored(_)) => false,
        Some(fault) => fault.is_failure() && refusal(facts, run).is_none(),
    }
}

pub fn never_started(facts: &Facts<'_>, run: &HookRun<'_>) -> bool {
    match run.ending {
        RunEnding::Refused => true,
        RunEnding::Ended if run.has_form(HookForm::Model) => !run.succeeded(),
        RunEnding::Ended => !run.succeeded() && start_failure(facts, run).is_some(),
        RunEnding::TimedOut | RunEnding::Unfinished => false,
    }
}

fn start_failure(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<StartFailure> {
    if run.has_form(HookForm::Model) {
        return None;
    }
    match run.tree {
        Some(tree) => observed_start::start_failure(facts, run, tree.activity()),
        None => guessed_start::start_failure(facts, run),
    }
}

/// The reason that the hook itself gave for refusing. An interpreter's exit 2 is not one.
pub fn refusal<'r>(facts: &Facts<'_>, run: &'r HookRun<'_>) -> Option<&'r str> {
    let reason = run.answer.refusal.as_deref()?;
    let only_crashed = run.answer.refuses_by_failing && shows_a_crash(run);
    if only_crashed || never_started(facts, run) {
        return None;
    }
    Some(reason)
}

fn shows_a_crash(run: &HookRun<'_>) -> bool {
    stderr::crash_kind(&run.stderr) != CrashKind::Unexplained
}

/// Whether the client acts on its answer in spite of the exit code, as the hook meant it to.
fn has_answered(facts: &Facts<'_>, run: &HookRun<'_>) -> bool {
    refusal(facts, run).is_some() || (run.answer.asks_for_something() && !shows_a_crash(run))
}

/// The conversations that a hook with this role can keep going.
pub fn continued_class(role: Role) -> Option<RequestClass> {
    if role == Role::MayContinueTurn {
        Some(RequestClass::Main)
    } else if role == Role::MayContinueSubagent {
        Some(RequestClass::Subagent)
    } else {
        None
    }
}

/// The declared limit, or else how long the hook ran, to a tenth of a second.
fn time_limit(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<f64> {
    // As a session closes, the client keeps to a short limit of its own.
    if run.role != Role::ClosesSession
        && !lack::was_cut_off(facts, run)
        && let Some(seconds) = run.declaration().and_then(|hook| hook.timeout_seconds())
    {
        return Some(seconds);
    }
    let tenths = run.duration_ms? / 100;
    Some(tenths as f64 / 10.0)
}

fn start_fault(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<Fault> {
    if let Some(hook) = run.declaration()
        && !run.succeeded()
        && !hook.arguments().is_empty()
        && !facts.spec.client.hook_forms.contains(&hook.form)
    {
        let failure = StartFailure::FormNotRun(hook.form);
        return Some(Fault::CannotStart {
            failure,
            refuses_everything: false,
            is_certain: true,
        });
    }
    if facts.spec.variation == Some(Variation::Spaces) && stderr::has_split_path(&run.stderr) {
        return Some(Fault::PathSplitAtSpace);
    }
    // A script with CRLF line ends can stumble over every line and still exit 0.
    if !run.succeeded() || stderr::complains_of_carriage_return(&run.stderr) {
        let failure = start_failure(facts, run)?;
        return Some(Fault::CannotStart {
            failure,
            refuses_everything: run.exit == Some(EXIT_REFUSE) && run.answer.refusal.is_some(),
            is_certain: true,
        });
    }
    None
}

fn exit_fault(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<Fault> {
    if run.succeeded() {
        None
    } else if facts.spec.format == Format::V1 && needs_unfetched_packages(facts, run) {
        Some(Fault::NeedsUnfetchedPackages)
    } else if run.has_form(HookForm::Http) {
        Some(Fault::ServerDidNotAnswer)
    } else if run.has_form(HookForm::McpTool) {
        Some(match lack::mcp_failure(facts, run) {
            McpFailure::TooEarly => Fault::FormNotRunOnEvent(HookForm::McpTool),
            McpFailure::UsersServer(_) | McpFailure::Other => Fault::McpToolUnreachable,
        })
    } else if run.has_form(HookForm::Model) {
        Some(Fault::FormNotRunOnEvent(HookForm::Model))
    } else if run.exit == Some(EXIT_REFUSE) || has_answered(facts, run) {
        None
    } else {
        Some(Fault::Crashed {
            exit: run.exit,
            kind: stderr::crash_kind(&run.stderr),
        })
    }
}

fn needs_unfetched_packages(facts: &Facts<'_>, run: &HookRun<'_>) -> bool {
    let Some(build) = facts.spec.inputs.builds.get(run.folder()) else {
        return false;
    };
    let has_lock_file = LOCK_FILES
        .iter()
        .any(|lock| build.files.contains_key(*lock));
    let mut paths = build.files.keys();
    stderr::lacks_npm_package(&run.stderr)
        && has_lock_file
        && !paths.any(|path| path.starts_with("node_modules/"))
}

fn answer_flaw(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<AnswerFlaw> {
    if let Some(flaw) = run.answer.flaws.first() {
        return Some(flaw.clone());
    }
    let complaint = facts.spec.client.dialect.gist_of_complaint(&run.complaint);
    if !complaint.is_empty() {
        return Some(AnswerFlaw::ClientComplained(complaint.into()));
    }
    let replacement = run.answer.replacement.as_ref()?;
    let was_due = facts
        .requests_in(run.phase)
        .iter()
        .any(|view| view.row > run.first_row());
    let was_ignored = was_due && !facts.step_added(run.phase, replacement.trim());
    was_ignored.then_some(AnswerFlaw::ReplacementIgnored)
}

/// A script that meets an error and goes on to answer as if nothing had happened.
fn swallowed_fault(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<Fault> {
    let said = &run.stderr;
    // With its #! line hidden, a script runs under sh. That surely matters only if it needs bash.
    if stderr::has_bom_before_shebang(said) {
        let failure = start_failure(facts, run)?;
        return Some(Fault::CannotStart {
            failure,
            refuses_everything: run.exit == Some(EXIT_REFUSE),
            is_certain: stderr::lacks_bash_test(said),
        });
    }
    let missed = programs_missed(run);
    if stderr::lacks_bash_syntax(said) || missed.contains("[[") {
        return Some(Fault::BashSyntaxUnderSh);
    }
    if let Some(path) = own_file_missed(facts, run) {
        return Some(Fault::OwnFileMissed(path.into()));
    }
    if let Some(program) = missed.first() {
        return Some(Fault::ProgramMissed(program.clone()));
    }
    let failed_starts = run.tree.iter().flat_map(|it| &it.activity().failed_starts);
    for start in failed_starts {
        if start.obstacle == Obstacle::ArgumentsTooLong {
            return Some(Fault::ArgumentsTooLong(start.program.name().into()));
        }
    }
    (run.succeeded() && stderr::has_uncaught_error(said)).then_some(Fault::InnerProgramCrashed)
}

/// Those that the hook called as if they were there. Any other was only tested for.
fn programs_missed(run: &HookRun<'_>) -> BTreeSet<String> {
    let mut complained_of = BTreeSet::new();
    if run.stderr.contains("not found") {
        complained_of = stderr::missing_programs(&run.stderr);
    }
    let Some(tree) = run.tree else {
        return complained_of;
    };
    let mut missed = programs_not_found(tree.activity());
    // Nobody tests for this one, so it counts even where the complaint was silenced.
    missed.retain(|name| name == "[[" || complained_of.contains(name));
    missed
}

/// A plugin's hook runs in the project's folder, where the plugin's own files are not.
fn own_file_missed<'a>(facts: &Facts<'a>, run: &HookRun<'_>) -> Option<&'a str> {
    if run.root.is_none() || !run.stderr.contains("No such file") {
        return None;
    }
    let build = facts.spec.inputs.builds.get(run.folder())?;
    let mut paths = build.files.keys().map(String::as_str);
    paths.find(|path| stderr::says_relative_file_missing(&run.stderr, path))
}

fn endless_turn(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<Fault> {
    let class = continued_class(run.role)?;
    let rounds = facts
        .runs_in(run.phase)
        .iter()
        .filter(|other| other.command == run.command && other.event == run.event)
        .filter(|other| other.answer.refusal.is_some() || other.answer.context.is_some())
        .count();
    // The last round is cut off, and so is followed by no request.
    let was_obeyed = facts.continuations(run.phase, class) >= ENDLESS_ROUNDS - 1;
    (rounds >= ENDLESS_ROUNDS && was_obeyed).then_some(Fault::NeverLetsGo { rounds })
}
