//! Words for why a hook never got to its own work.

use super::words::Diagnosis;
use crate::client::Profile;
use crate::hook::HookForm;
use crate::verdict::StartFailure;

pub const USE_BASH: &str =
    "use POSIX syntax, or move the code to a script that begins with #!/usr/bin/env bash";
pub const PASS_ON_STDIN: &str = "pass long text on stdin or in a file";
pub const MEND_THE_ERROR: &str = "mend the error that it shows";

/// A file of the plugin, as a hook should spell it.
pub fn quoted_path(client: &Profile, path: &str) -> String {
    format!("\"${{{}}}/{path}\"", client.variables.plugin_root)
}

pub fn of_start_failure(failure: &StartFailure, client: &Profile) -> Diagnosis {
    match failure {
        StartFailure::FormNotRun(form) => of_form_not_run(*form, client),
        StartFailure::CrlfLineEnds(script) => Diagnosis::new(
            format!("{script} has CRLF line ends"),
            "save it with LF, and add `*.sh text eol=lf` to .gitattributes",
        ),
        StartFailure::ByteOrderMark(script) => Diagnosis::new(
            format!("{script} begins with a byte order mark, which hides its #! line"),
            "save it as UTF-8 with no BOM",
        ),
        StartFailure::NotExecutable(script) => Diagnosis::new(
            format!("{script} is not executable"),
            format!("chmod +x {script}, and commit the mode; on Windows, `git add --chmod=+x` it"),
        ),
        StartFailure::ArgumentsInProgram => Diagnosis::new(
            "in exec form, `command` is the program alone",
            "move its arguments to `args`",
        ),
        StartFailure::ArgumentsTooLong { program } => Diagnosis::new(
            format!("the arguments or variables for `{program}` are longer than the system allows"),
            PASS_ON_STDIN,
        ),
        StartFailure::NoInterpreterLine(script) => Diagnosis::new(
            format!("{script} has no #! line, which a hook in exec form needs"),
            "begin it with #!/usr/bin/env NAME",
        ),
        StartFailure::ForeignBinary(file) => Diagnosis::new(
            format!("{file} is built for another system or processor"),
            "ship a build for Linux too",
        ),
        StartFailure::VariableNotExpanded => Diagnosis::new(
            "a variable in its path was not expanded",
            "use double quotes, not single ones",
        ),
        StartFailure::RelativePath(script) => Diagnosis::new(
            format!(
                "the path to {script} is relative, and hooks run in the project's current folder"
            ),
            format!("write {}", quoted_path(client, script)),
        ),
        StartFailure::VariableEmpty => {
            let plugin = client.variables.plugin_root;
            let project = client.variables.project_dir;
            Diagnosis::new(
                "a variable in its path is empty here",
                format!("a plugin has ${{{plugin}}}, and a project ${project}"),
            )
        }
        StartFailure::DanglingLink(script) => Diagnosis::new(
            format!("{script} is a link, which leads nowhere or was not installed"),
            "ship the file itself",
        ),
        StartFailure::InterpreterMissing(script) => Diagnosis::new(
            format!("the interpreter on the first line of {script} does not exist"),
            "begin it with #!/usr/bin/env NAME",
        ),
        StartFailure::BashSyntaxUnderSh => {
            Diagnosis::new("it uses bash syntax, and runs under /bin/sh", USE_BASH)
        }
        StartFailure::ProgramMissing { program } => Diagnosis::new(
            format!("the program `{program}` is not installed"),
            format!("install it here; for users without it, test for `{program}` first and say so"),
        ),
        StartFailure::ScriptMissing => Diagnosis::new(
            "a script that it names does not exist",
            "correct the path, or add the file to the plugin",
        ),
        StartFailure::ProgramNotExecutable => Diagnosis::new(
            "its program cannot be executed",
            "make it executable, and built for Linux",
        ),
        StartFailure::NotLaunched => Diagnosis::new(
            "the client would not launch it",
            "mend what the client names",
        ),
        StartFailure::InterpreterGaveUp => Diagnosis::new(
            "its interpreter gave up with an error, or a program in it did",
            MEND_THE_ERROR,
        ),
    }
}

pub fn of_form_not_run(form: HookForm, client: &Profile) -> Diagnosis {
    if form == HookForm::Exec {
        return Diagnosis::new(
            format!("{} has no exec form, and ignores `args`", client.name),
            "write the whole command line in `command`",
        );
    }
    Diagnosis::new(
        format!("{} did not run this type of hook", client.name),
        "use a `command` hook there",
    )
}
