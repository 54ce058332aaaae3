//! Why a hook that was not observed never got to its own work: a guess from its exit code, its stderr
//! and its build's files.

use super::stderr;
use crate::evidence::{Facts, HookRun};
use crate::format::build::{Build, FileMode};
use crate::format::layout::SCRATCH;
use crate::hook::HookForm;
use crate::hook::answer::EXIT_REFUSE;
use crate::util::text::contains_any;
use crate::verdict::fault::StartFailure;

const EXIT_NOT_EXECUTABLE: i32 = 126;
const EXIT_NOT_FOUND: i32 = 127;
/// How the variables for a plugin's or a project's folder end.
const FOLDER_VARIABLES: [&str; 2] = ["_ROOT", "_DIR"];

pub fn start_failure(facts: &Facts<'_>, run: &HookRun<'_>) -> Option<StartFailure> {
    if run.stderr.is_empty() || run.has_form(HookForm::Http) {
        return None;
    }
    let folder = run.attribution.files_of.unwrap_or(run.folder());
    let build = facts.spec.inputs.folder(folder)?;
    let attempt = Attempt::of(run);

    let named_files = build
        .files
        .keys()
        .filter(|path| run.command.contains(*path));
    // A shorter path may be only the end of the script's own.
    if let Some(script) = named_files.max_by_key(|path| path.len())
        && let Some(failure) = attempt.failure_of_script(build, script)
    {
        return Some(failure);
    }
    attempt.failure_of_command()
}

/// A try at starting a hook, and how the system answered.
struct Attempt<'r, 'a> {
    run: &'r HookRun<'a>,
    not_found: bool,
    not_executable: bool,
    /// The interpreter started, and could not open its script.
    unopened: bool,
}

impl<'r, 'a> Attempt<'r, 'a> {
    fn of(run: &'r HookRun<'a>) -> Self {
        // Where the recorder saw nothing, stderr is the client's own error, unless it is a refusal.
        let is_clients_error = !run.input.is_observed() && run.exit != Some(EXIT_REFUSE);
        let client_error = if is_clients_error { &run.stderr } else { "" };
        Self {
            run,
            not_found: run.exit == Some(EXIT_NOT_FOUND)
                || contains_any(client_error, &["ENOENT", "Executable not found"]),
            not_executable: run.exit == Some(EXIT_NOT_EXECUTABLE)
                || client_error.contains("EACCES"),
            unopened: stderr::says_script_unopened(&run.stderr),
        }
    }

    /// The command names `script`, which the build has.
    fn failure_of_script(&self, build: &Build, script: &String) -> Option<StartFailure> {
        let said = &self.run.stderr;
        let mode = build.files[script].mode;
        if build.crlf.contains(script) && self.shows_signs_of_crlf() {
            return Some(StartFailure::CrlfLineEnds(script.clone()));
        }
        if stderr::has_bom_before_shebang(said) {
            return Some(StartFailure::ByteOrderMark(script.clone()));
        }
        if self.not_executable && mode == FileMode::File {
            return Some(StartFailure::NotExecutable(script.clone()));
        }
        if (self.not_found || self.unopened) && stderr::names_file(said, script) {
            return self.why_not_found(script, mode);
        }
        None
    }

    fn shows_signs_of_crlf(&self) -> bool {
        self.not_found
            || self.not_executable
            || self.run.stderr.contains('\r')
            || has_interpreter_error(self.run)
    }

    /// The build has the script, and yet it was not found.
    fn why_not_found(&self, script: &str, mode: FileMode) -> Option<StartFailure> {
        let run = self.run;
        let program = run.declaration().map_or("", |hook| hook.program());
        let is_anchored = contains_any(&run.command, &FOLDER_VARIABLES)
            || run.command.contains(&format!("{SCRATCH}/"));

        if run.has_form(HookForm::Exec) && program.contains(&format!("{script} ")) {
            Some(StartFailure::ArgumentsInProgram)
        } else if contains_any(&run.stderr, &FOLDER_VARIABLES) {
            Some(StartFailure::VariableNotExpanded)
        } else if !is_anchored {
            Some(StartFailure::RelativePath(script.into()))
        } else if run.stderr.contains(&format!(" /{script}")) {
            Some(StartFailure::VariableEmpty)
        } else if mode == FileMode::Link {
            Some(StartFailure::DanglingLink(script.into()))
        } else if self.lacks_interpreter(script) {
            Some(StartFailure::InterpreterMissing(script.into()))
        } else {
            None
        }
    }

    /// The kernel calls a script "not found" when the interpreter on its first line is missing.
    /// That is what is left once the script is known to be at its path, and never to have begun.
    fn lacks_interpreter(&self, script: &str) -> bool {
        let said = &self.run.stderr;
        let has_begun = self.unopened || stderr::names_a_line_of(said, script);
        let misses_only_itself = stderr::missing_programs(said)
            .iter()
            .all(|name| script.ends_with(name));
        let is_at_its_path = self
            .run
            .root
            .is_none_or(|root| said.contains(&format!("{root}/{script}")));
        !has_begun && misses_only_itself && is_at_its_path
    }

    /// No file of the build explains it.
    fn failure_of_command(&self) -> Option<StartFailure> {
        let run = self.run;
        if stderr::lacks_bash_test(&run.stderr) {
            Some(StartFailure::BashSyntaxUnderSh)
        } else if let Some(program) = self.missing_program() {
            Some(StartFailure::ProgramMissing { program })
        } else if self.not_found || self.unopened {
            Some(StartFailure::ScriptMissing)
        } else if self.not_executable {
            Some(StartFailure::ProgramNotExecutable)
        } else if run.has_form(HookForm::Shell) && !run.input.is_observed() {
            Some(StartFailure::NotLaunched)
        } else if run.exit == Some(EXIT_REFUSE) && has_interpreter_error(run) {
            Some(StartFailure::InterpreterGaveUp)
        } else {
            None
        }
    }

    /// One that was looked for on the search path. One that the command gives a path is a script.
    fn missing_program(&self) -> Option<String> {
        if !self.not_found {
            return None;
        }
        let mut programs = stderr::missing_programs(&self.run.stderr).into_iter();
        programs.find(|program| !self.run.command.contains(&format!("/{program}")))
    }
}

fn has_interpreter_error(run: &HookRun<'_>) -> bool {
    stderr::has_shell_error(run) || stderr::tool_at_fault(&run.stderr).is_some()
}
