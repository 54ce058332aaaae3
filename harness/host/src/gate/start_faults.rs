//! Diagnosis of a hook that never got to its own work, from what the shell or the interpreter said.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::Case;
use super::faults::{Fault, fault};
use super::hook_runs::HookRun;
use crate::json::Lenient;
use crate::rules;
use crate::subject::declared::Form;
use crate::subject::{Build, Mode};

/// How interpreters say that their script is not there.
const UNOPENED: [&str; 5] = [
    ": can't open file '",
    ": 0: cannot open",
    ": 0: Can't open",
    "Can't open perl script",
    "Cannot find module '/",
];

fn pattern(source: &str) -> Option<Regex> {
    Regex::new(source).ok()
}

/// The programs that a shell or a runtime says it could not find.
pub fn missing_programs(output: &str) -> BTreeSet<String> {
    static MISSING: LazyLock<Option<Regex>> = LazyLock::new(|| {
        pattern(concat!(
            r"(?m)(?:: |^)(?:/usr)?(?:/local)?(?:/s?bin/)?([A-Za-z0-9_.+-]+): (?:(?:command )?not found\r?$|bad interpreter)",
            r"|: (?:/usr)?(?:/local)?/s?bin/([A-Za-z0-9_.+-]+): No such file",
            r#"|env: ['‘]([A-Za-z0-9_.+-]+)['’]: No such|spawn(?:Sync)? ([A-Za-z0-9_.+-]+) ENOENT"#,
            r#"|FileNotFoundError: .*: '([A-Za-z0-9_+-]+)'|not found in \$PATH: "([A-Za-z0-9_.+-]+)""#,
        ))
    });
    if !["not found", "No such", "ENOENT"]
        .iter()
        .any(|sign| output.contains(sign))
    {
        return BTreeSet::new();
    }
    let found = MISSING
        .iter()
        .flat_map(|missing| missing.captures_iter(output));
    found
        .filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.as_str().to_owned()))
        .collect()
}

pub fn diagnose(case: &Case<'_>, run: &HookRun<'_>) -> Option<Fault> {
    let form = run.source.declarations.first().map(|hook| hook.form);
    if run.stderr.is_empty() || form == Some(Form::Http) {
        return None;
    }
    let build = case
        .brief
        .inputs
        .folders()
        .nth(run.source.files_of.unwrap_or(run.source.build))?;
    let script = build
        .files
        .keys()
        .filter(|path| run.command.contains(*path))
        .max_by_key(|path| path.len());
    // Where nothing was recorded, the words are the client's own.
    let client_says = |signs: &[&str]| {
        run.input.is_null()
            && run.exit != Some(2)
            && signs.iter().any(|sign| run.stderr.contains(sign))
    };
    let symptoms = Symptoms {
        run,
        not_found: run.exit == Some(127) || client_says(&["ENOENT", "Executable not found"]),
        not_executable: run.exit == Some(126) || client_says(&["EACCES"]),
        unopened: UNOPENED.iter().any(|sign| run.stderr.contains(sign)),
    };
    let (what, fix) = script
        .and_then(|script| symptoms.in_script(build, script))
        .or_else(|| symptoms.elsewhere())?;
    let closes = if run.exit == Some(2) {
        "; its exit 2 refuses every call, which only looks like a working guard"
    } else {
        ""
    };
    fault(
        &rules::HOOK_STARTS,
        format!("it cannot start: {what}{closes}"),
        fix,
    )
}

struct Symptoms<'a, 'b> {
    run: &'b HookRun<'a>,
    not_found: bool,
    not_executable: bool,
    unopened: bool,
}

impl Symptoms<'_, '_> {
    /// The cause and the fix, where the command names a file that the build has.
    fn in_script(&self, build: &Build, script: &String) -> Option<(String, String)> {
        let (run, mode) = (self.run, build.files[script].mode);
        let (stderr, command) = (&run.stderr, &run.command);
        let is_missed = (self.not_found || self.unopened)
            && [": ", "'", " "]
                .iter()
                .any(|end| stderr.contains(&format!("{script}{end}")));
        let is_one_word = run.source.declarations.first().is_some_and(|hook| {
            hook.form == Form::Exec
                && hook.handler["command"]
                    .text()
                    .contains(&format!("{script} "))
        });
        // A shell names the script and a line of it only once it runs.
        let is_at_a_line = |rest: &str| {
            rest.trim_start_matches("line ")
                .starts_with(|c: char| c.is_ascii_digit())
        };
        let has_begun = stderr
            .split(&format!("{script}: "))
            .skip(1)
            .any(is_at_a_line);
        let stumbles =
            self.not_found || self.not_executable || stderr.contains('\r') || is_shell_error(run);
        Some(match () {
            () if build.crlf.contains(script) && stumbles => (
                format!("{script} has CRLF line ends"),
                "save it with LF, and add `*.sh text eol=lf` to .gitattributes".into(),
            ),
            () if stderr.contains("\u{feff}#!") => (
                format!("{script} begins with a byte order mark, which hides its #! line"),
                "save it as UTF-8 with no BOM".into(),
            ),
            () if mode == Mode::File && self.not_executable => (
                format!("{script} is not executable"),
                format!("chmod +x {script}, and commit the mode"),
            ),
            () if !is_missed => return None,
            () if is_one_word => (
                "in exec form, `command` is the program alone".into(),
                "move its arguments to `args`".into(),
            ),
            () if stderr.contains("_ROOT") || stderr.contains("_DIR") => (
                "a variable in its path was not expanded".into(),
                "use double quotes, not single ones".into(),
            ),
            () if !["_ROOT", "/sandbox/", "_DIR"]
                .iter()
                .any(|anchor| command.contains(anchor)) =>
            {
                (
                    format!(
                        "the path to {script} is relative, and hooks run in the project's current folder"
                    ),
                    format!("write \"${{CLAUDE_PLUGIN_ROOT}}/{script}\""),
                )
            }
            () if stderr.contains(&format!(" /{script}")) => (
                "a variable in its path is empty here".into(),
                "a plugin has ${CLAUDE_PLUGIN_ROOT}, and a project $CLAUDE_PROJECT_DIR".into(),
            ),
            () if mode == Mode::Link => (
                format!("{script} is a link, which leads nowhere or was not installed"),
                "ship the file itself".into(),
            ),
            () if self.unopened || has_begun => return None,
            () if missing_programs(stderr)
                .iter()
                .any(|program| !script.ends_with(program)) =>
            {
                return None;
            }
            () if run
                .root
                .is_some_and(|root| !stderr.contains(&format!("{root}/{script}"))) =>
            {
                return None;
            }
            () => (
                format!("the interpreter on the first line of {script} does not exist"),
                "begin it with #!/usr/bin/env NAME".into(),
            ),
        })
    }

    fn elsewhere(&self) -> Option<(String, String)> {
        let run = self.run;
        let never_reached_the_shell = run.input.is_null()
            && run
                .source
                .declarations
                .first()
                .is_some_and(|hook| hook.form == Form::Shell);
        let missing = missing_programs(&run.stderr)
            .into_iter()
            .find(|program| !run.command.contains(&format!("/{program}")));
        let (what, fix) = match missing.filter(|_| self.not_found) {
            _ if run.stderr.contains("[[: not found") => (
                "it uses bash syntax, and runs under /bin/sh",
                super::faults::USE_BASH,
            ),
            Some(program) => {
                let fix = format!(
                    "install it here; for users without it, test for `{program}` first and say so"
                );
                return Some((format!("the program `{program}` is not installed"), fix));
            }
            None if self.not_found || self.unopened => (
                "a script that it names does not exist",
                "correct the path, or add the file to the plugin",
            ),
            None if self.not_executable => (
                "its program cannot be executed",
                "make it executable, and built for Linux",
            ),
            None if never_reached_the_shell => (
                "the client would not launch it",
                "mend what the client names",
            ),
            None if run.exit == Some(2) && is_shell_error(run) => (
                "its interpreter gave up with an error, or a program in it did",
                "mend the error that it shows",
            ),
            None => return None,
        };
        Some((what.into(), fix.into()))
    }
}

/// A refusal may quote any of these words, so only an interpreter's own form of complaint counts.
fn is_shell_error(run: &HookRun<'_>) -> bool {
    static OWN_ERROR: LazyLock<Option<Regex>> = LazyLock::new(|| {
        pattern(concat!(
            r"(?m)^(?<source>[^:\n]+): (?:-c: )?(?:line )?[0-9]+: .*(?:[Ss]yntax error|unexpected EOF|Bad substitution|Illegal (?:option|number)|cannot open|Can't open|can't cd|cannot create|parameter not set|numeric argument|invalid option)",
            r"|\A(?:jq: error|grep: |[gm]?awk: |error: Failed to spawn|usage: .*\n(?:.*\n)*.*: error: )",
        ))
    });
    let is_own = |source: &str| {
        let name = source.rsplit('/').next().unwrap_or(source);
        matches!(name, "sh" | "bash")
            || run.command.contains(name)
            || run.root.is_some_and(|root| source.starts_with(root))
    };
    let mut found = OWN_ERROR
        .iter()
        .filter(|_| run.stderr.contains(": "))
        .flat_map(|own| own.captures_iter(&run.stderr));
    found.any(|groups| {
        groups
            .name("source")
            .is_none_or(|source| is_own(source.as_str()))
    })
}
