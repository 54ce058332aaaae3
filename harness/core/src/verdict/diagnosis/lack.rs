//! Whether a failure is the sandbox's doing.
//!
//! That a hook was refused something does not excuse every failure that follows. So each fault is
//! matched only with the lacks that could have led to it, and `failure` has the evidence for each.

use super::dead_hook::shell_lacked;
use super::failure::Failure;
use super::prerequisite::lack_of_program;
use super::stderr;
use crate::client::McpFailure;
use crate::evidence::{Facts, HookRun};
use crate::format::Format;
use crate::format::inputs::CheckPart;
use crate::format::journal::RowIndex;
use crate::verdict::fault::{CrashKind, Fault, Lack, StartFailure};

/// The lack behind a run with this fault, or behind a refusal.
pub fn of_run(facts: &Facts<'_>, run: &HookRun<'_>, fault: Option<&Fault>) -> Option<Lack> {
    if !can_be_excused(facts) {
        return None;
    }
    if matches!(
        fault,
        Some(Fault::CannotStart {
            failure: StartFailure::NotLaunched,
            ..
        })
    ) && let Some(lack) = run.declaration().and_then(|hook| shell_lacked(facts, hook))
    {
        return Some(lack);
    }
    let failure = Failure::of_run(facts, run);
    let lack = match fault {
        Some(Fault::McpToolUnreachable) => match mcp_failure(facts, run) {
            McpFailure::UsersServer(server) => Some(Lack::McpServer(server)),
            McpFailure::TooEarly | McpFailure::Other => None,
        },
        // Its exit code is no answer of its own, so any lack may be behind it.
        None if run.answer.refuses_by_failing => behind_crash(&failure),
        Some(Fault::TimedOut { .. }) => behind_timeout(facts, run, &failure),
        Some(Fault::CannotStart { failure: why, .. }) => behind_start(facts, why, &failure),
        Some(Fault::Crashed { kind, .. }) if *kind == CrashKind::ModuleMissing => {
            behind_missing_file(&failure)
        }
        Some(Fault::Crashed { .. }) => behind_crash(&failure),
        // A guard may refuse for its own reasons, so its words must name what it lacked.
        None if run.answer.refusal.is_some() => {
            own_lack(&failure).filter(|lack| is_named(lack, &run.stderr))
        }
        Some(_) | None => None,
    }?;
    // `check` repeats only the hooks that worked, and they had no more then.
    let part = facts.spec.inputs.check_part();
    let is_repeat = part.and_then(CheckPart::first_effects).is_some();
    (!is_repeat || matches!(lack, Lack::Room(_) | Lack::Time | Lack::TimeToInstall)).then_some(lack)
}

/// The lack behind the failure of a command that the guest ran, whose row this is.
pub fn of_command(facts: &Facts<'_>, row: RowIndex, argv: &[String], output: &str) -> Option<Lack> {
    if !can_be_excused(facts) {
        return None;
    }
    own_lack(&Failure::of_command(facts, row, argv, output))
}

/// Whether a failure of this run, had there been one, might have been put down to a lack.
pub fn might_be_excused(facts: &Facts<'_>, run: &HookRun<'_>) -> bool {
    can_be_excused(facts) && behind_crash(&Failure::of_run(facts, run)).is_some()
}

/// Whether the harness ended it, and not the client.
pub fn was_cut_off(facts: &Facts<'_>, run: &HookRun<'_>) -> bool {
    facts.recorded_end(run).is_some_and(|end| end.cut_off)
        || run.tree.is_some_and(|tree| tree.observation.cut_off)
}

pub fn mcp_failure(facts: &Facts<'_>, run: &HookRun<'_>) -> McpFailure {
    let Some(hook) = run.declaration() else {
        return McpFailure::Other;
    };
    let plugin = &facts.spec.plugin_of(hook.folder).name;
    let dialect = facts.spec.client.dialect;
    dialect.mcp_failure(hook, &run.stderr, plugin, &facts.frames.tools)
}

fn can_be_excused(facts: &Facts<'_>) -> bool {
    facts.spec.format >= Format::V2 && !facts.spec.is_synthetic
}

fn behind_timeout(facts: &Facts<'_>, run: &HookRun<'_>, failure: &Failure<'_, '_>) -> Option<Lack> {
    let is_harness_limit = facts.spec.scenario.file.timeout.is_none() && was_cut_off(facts, run);
    failure
        .refused_request()
        .or_else(|| failure.limit_reached())
        .or_else(|| after_install(failure))
        .or(failure.was_installing().then_some(Lack::TimeToInstall))
        .or(is_harness_limit.then_some(Lack::Time))
}

fn behind_start(facts: &Facts<'_>, why: &StartFailure, failure: &Failure<'_, '_>) -> Option<Lack> {
    match why {
        StartFailure::ProgramMissing { program } => {
            lack_of_program(facts.spec, program).or_else(|| behind_missing_file(failure))
        }
        StartFailure::ForeignBinary(file) => Some(Lack::OtherSystem(file.clone())),
        StartFailure::ScriptMissing => behind_missing_file(failure),
        StartFailure::NotLaunched | StartFailure::InterpreterGaveUp => behind_crash(failure),
        StartFailure::FormNotRun(_)
        | StartFailure::CrlfLineEnds(_)
        | StartFailure::ByteOrderMark(_)
        | StartFailure::NotExecutable(_)
        | StartFailure::ArgumentsInProgram
        | StartFailure::ArgumentsTooLong { .. }
        | StartFailure::VariableNotExpanded
        | StartFailure::RelativePath(_)
        | StartFailure::VariableEmpty
        | StartFailure::DanglingLink(_)
        | StartFailure::InterpreterMissing(_)
        | StartFailure::NoInterpreterLine(_)
        | StartFailure::BashSyntaxUnderSh
        | StartFailure::ProgramNotExecutable => None,
    }
}

fn behind_missing_file(failure: &Failure<'_, '_>) -> Option<Lack> {
    failure
        .unfinished_install()
        .or_else(|| failure.limit_reached())
}

fn behind_crash(failure: &Failure<'_, '_>) -> Option<Lack> {
    if stderr::shows_own_mistake(failure.output) {
        return failure.limit_reached();
    }
    own_lack(failure).or_else(|| after_install(failure))
}

fn after_install(failure: &Failure<'_, '_>) -> Option<Lack> {
    Some(Lack::AfterInstall(failure.unfinished_install()?.into()))
}

/// What these very processes asked for and did not get, the likeliest cause first.
fn own_lack(failure: &Failure<'_, '_>) -> Option<Lack> {
    if stderr::shows_own_mistake(failure.output) {
        return None;
    }
    failure
        .limit_reached()
        .or_else(|| failure.package_not_supplied())
        .or_else(|| failure.program_not_found())
        .or_else(|| failure.refused_request())
        .or_else(|| failure.unset_credential())
        .or_else(|| failure.broken_copy())
}

fn is_named(lack: &Lack, output: &str) -> bool {
    match lack {
        Lack::Package { name, .. } | Lack::Host(name) => output.contains(name),
        Lack::Room(_) => stderr::complains_of_room(output),
        Lack::Program(_)
        | Lack::FilesOfProgram(_)
        | Lack::OtherSystem(_)
        | Lack::Credential(_)
        | Lack::Service(_)
        | Lack::McpServer(_)
        | Lack::Model
        | Lack::Time
        | Lack::TimeToInstall
        | Lack::AfterInstall(_) => false,
    }
}
