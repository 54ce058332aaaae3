//! Why a hook never got to its own work, from what the guest saw its processes ask for.

use super::programs::{script_of, system_program};
use super::stderr;
use crate::evidence::{Facts, HookRun};
use crate::format::build::{Build, FileMode};
use crate::format::observation::{Activity, FailedStart, Obstacle};
use crate::hook::HookForm;
use crate::hook::answer::EXIT_REFUSE;
use crate::verdict::fault::StartFailure;

/// A shell ends with one of these when it could not run, or could not find, its last command.
const EXITS_OF_A_FAILED_START: [i32; 2] = [126, 127];
/// Words of bash, which another shell takes for programs.
const BASH_WORDS: [&str; 3] = ["[[", "source", "function"];

pub fn start_failure(
    facts: &Facts<'_>,
    run: &HookRun<'_>,
    activity: &Activity,
) -> Option<StartFailure> {
    let folder = run.attribution.files_of.unwrap_or(run.folder());
    let start = Start {
        run,
        activity,
        build: facts.spec.inputs.folder(folder)?,
    };
    start
        .spoilt_script()
        .or_else(|| start.bash_expansion())
        .or_else(|| start.unopened_script())
        .or_else(|| start.unstarted_program())
        .or_else(|| start.interpreter_error())
}

struct Start<'r, 'a> {
    run: &'r HookRun<'a>,
    activity: &'r Activity,
    build: &'r Build,
}

impl Start<'_, '_> {
    /// A carriage return or a byte order mark ends up in the name of something to run.
    fn spoilt_script(&self) -> Option<StartFailure> {
        let mut names: Vec<&String> = self.activity.missing_programs.iter().collect();
        for start in &self.activity.failed_starts {
            names.push(&start.program.path);
            if let Obstacle::InterpreterMissing(interpreter) = &start.obstacle {
                names.push(interpreter);
            }
        }
        if names.iter().any(|name| name.contains("\u{feff}#!")) {
            return Some(StartFailure::ByteOrderMark(
                self.script_without_first_line()?,
            ));
        }
        // A shell can also trip over one in its own syntax, which starts nothing.
        let has_stumbled = names.iter().any(|name| name.ends_with('\r'))
            || stderr::complains_of_carriage_return(&self.run.stderr)
            || self.interpreter_error().is_some();
        let script = self.build.crlf.iter().find(|path| self.has_used(path))?;
        has_stumbled.then(|| StartFailure::CrlfLineEnds(script.clone()))
    }

    fn script_without_first_line(&self) -> Option<String> {
        let mut read = self.activity.files_read.iter();
        read.find_map(|path| {
            let script = self.own_file(path)?;
            self.run.stderr.contains(script).then(|| script.into())
        })
    }

    /// Whether a program was started from this file of the build, or with it as an argument.
    fn has_used(&self, script: &str) -> bool {
        let failed = self.activity.failed_starts.iter();
        let programs = failed.map(|start| &start.program);
        let mut words = programs
            .chain(&self.activity.programs)
            .flat_map(|program| &program.argv);
        words.any(|word| self.own_file(word) == Some(script))
            || stderr::names_a_line_of(&self.run.stderr, script)
    }

    /// In a subshell this ends nothing. It leaves a path empty, which is then not found.
    fn bash_expansion(&self) -> Option<StartFailure> {
        stderr::lacks_bash_expansion(self.run).then_some(StartFailure::BashSyntaxUnderSh)
    }

    fn unopened_script(&self) -> Option<StartFailure> {
        let programs = self.activity.programs.iter();
        let script = programs
            .filter_map(|program| script_of(&program.argv))
            .rfind(|script| self.was_not_found(script) && self.may_have_ended_on(script))?;
        Some(self.why_not_found(script))
    }

    /// Node also tries a name with each of several endings.
    fn was_not_found(&self, script: &str) -> bool {
        let mut missed = self.activity.files_not_found.iter();
        let mut read = self.activity.files_read.iter();
        missed
            .find(|path| is_spelt(path, script))
            .is_some_and(|path| !read.any(|other| other.starts_with(path)))
    }

    /// A hook may get over a mishap and fail later. It then speaks of something else.
    fn may_have_ended_on(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        self.run.stderr.trim().is_empty() || self.run.stderr.contains(name)
    }

    fn unstarted_program(&self) -> Option<StartFailure> {
        let is_shells_verdict = self
            .run
            .exit
            .is_some_and(|exit| EXITS_OF_A_FAILED_START.contains(&exit));
        let never_was_a_process =
            self.run.has_form(HookForm::Exec) && self.activity.programs.is_empty();
        if !is_shells_verdict && !never_was_a_process {
            return None;
        }
        let failed = self.activity.failed_starts.iter().rev();
        let refused = failed
            .filter(|start| self.may_have_ended_on(&start.program.path))
            .find_map(|start| self.why_refused(start));
        refused.or_else(|| self.missing_program())
    }

    fn why_refused(&self, start: &FailedStart) -> Option<StartFailure> {
        let path = &start.program.path;
        let own_file = self.own_file(path);
        let name = own_file.unwrap_or(start.program.name()).to_owned();
        Some(match &start.obstacle {
            Obstacle::Missing => match system_program(path) {
                Some(program) if own_file.is_none() => lacking(program),
                _ => self.why_not_found(start.program.argv.first().unwrap_or(path)),
            },
            Obstacle::InterpreterMissing(interpreter) => match system_program(interpreter) {
                Some(program) => lacking(program),
                None => StartFailure::InterpreterMissing(name),
            },
            Obstacle::NotExecutable if own_file.is_some() => StartFailure::NotExecutable(name),
            Obstacle::NotExecutable => StartFailure::ProgramNotExecutable,
            Obstacle::ForeignBinary => StartFailure::ForeignBinary(name),
            Obstacle::ArgumentsTooLong => StartFailure::ArgumentsTooLong { program: name },
            Obstacle::NoInterpreterLine
                if self.activity.programs.is_empty() && self.run.has_form(HookForm::Exec) =>
            {
                StartFailure::NoInterpreterLine(name)
            }
            // A shell goes on to run such a script itself.
            Obstacle::NoInterpreterLine => return None,
        })
    }

    fn missing_program(&self) -> Option<StartFailure> {
        let missing = self.activity.missing_programs.iter();
        let mut suspects = missing.filter(|name| self.may_have_ended_on(name));
        let last_sought = self.activity.gave_up_on.as_ref();
        let program = suspects
            .clone()
            .find(|name| Some(*name) == last_sought)
            .or_else(|| suspects.next())?;
        if BASH_WORDS.contains(&program.as_str()) {
            return Some(StartFailure::BashSyntaxUnderSh);
        }
        Some(lacking(program))
    }

    /// `spelling` is the path as the hook gave it.
    fn why_not_found(&self, spelling: &str) -> StartFailure {
        if spelling.contains('$') {
            return StartFailure::VariableNotExpanded;
        }
        let Some(script) = self.own_file(spelling) else {
            let first_word = spelling.split(' ').next().unwrap_or_default();
            if self.run.has_form(HookForm::Exec) && self.own_file(first_word).is_some() {
                return StartFailure::ArgumentsInProgram;
            }
            return StartFailure::ScriptMissing;
        };
        if !spelling.starts_with('/') {
            StartFailure::RelativePath(script.into())
        } else if spelling.strip_prefix('/') == Some(script) {
            StartFailure::VariableEmpty
        } else if self.build.files[script].mode == FileMode::Link {
            StartFailure::DanglingLink(script.into())
        } else {
            StartFailure::ScriptMissing
        }
    }

    /// Shells and some tools exit 2 on an error of their own, which the client takes for a refusal.
    fn interpreter_error(&self) -> Option<StartFailure> {
        let is_error = self.run.exit == Some(EXIT_REFUSE)
            && (stderr::has_shell_error(self.run)
                || stderr::has_tools_error(&self.run.stderr, &self.activity.programs));
        is_error.then_some(StartFailure::InterpreterGaveUp)
    }

    /// The file of the build that is the longest ending of this path.
    fn own_file(&self, path: &str) -> Option<&str> {
        let starts = path.match_indices('/').map(|(at, _)| at + 1);
        let mut endings = std::iter::once(0).chain(starts).map(|at| &path[at..]);
        endings.find_map(|ending| Some(self.build.files.get_key_value(ending)?.0.as_str()))
    }
}

fn lacking(program: &str) -> StartFailure {
    StartFailure::ProgramMissing {
        program: program.into(),
    }
}

/// Whether a program that was given `spelling` may have looked for it at this absolute path.
fn is_spelt(path: &str, spelling: &str) -> bool {
    let after_dots = spelling.rsplit("./").next().unwrap_or(spelling);
    path.ends_with(&format!("/{}", after_dots.trim_start_matches('/')))
}
