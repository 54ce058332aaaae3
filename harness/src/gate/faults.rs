//! Diagnosis: why a hook's run went wrong, and how to mend it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::Case;
use super::hook_runs::{Ending, HookRun, Owner};
use crate::rules::{self, Findings, Group, Rule, Verdict};
use crate::scenario::Variation;
use crate::subject::Mode;
use crate::subject::declared::Form;
use crate::text::{clipped, excerpt};

#[derive(Clone, Debug)]
pub struct Fault {
    pub rule: &'static Rule,
    pub what: String,
    pub fix: String,
    /// False where a sound hook might do the same.
    pub certain: bool,
}

pub fn fault(rule: &'static Rule, what: impl Into<String>, fix: impl Into<String>) -> Option<Fault> {
    Some(Fault { rule, what: what.into(), fix: fix.into(), certain: true })
}

fn pattern(source: &str) -> Option<Regex> {
    Regex::new(source).ok()
}

/// The programs that a shell or a runtime says it could not find.
pub fn missing_programs(output: &str) -> BTreeSet<String> {
    static MISSING: LazyLock<Option<Regex>> = LazyLock::new(|| {
        pattern(concat!(
            r"(?m)(?:: |^)(?:/usr)?(?:/local)?(?:/s?bin/)?([A-Za-z0-9_.+-]+): (?:(?:command )?not found|bad interpreter)",
            r"|: (?:/usr)?(?:/local)?/s?bin/([A-Za-z0-9_.+-]+): No such file",
            r#"|env: ['‘]([A-Za-z0-9_.+-]+)['’]: No such|spawn(?:Sync)? ([A-Za-z0-9_.+-]+) ENOENT"#,
            r#"|FileNotFoundError: .*: '([A-Za-z0-9_+-]+)'|not found in \$PATH: "([A-Za-z0-9_.+-]+)""#,
        ))
    });
    if !["not found", "No such", "ENOENT"].iter().any(|sign| output.contains(sign)) {
        return BTreeSet::new();
    }
    let found = MISSING.iter().flat_map(|missing| missing.captures_iter(output));
    found.filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.as_str().to_owned())).collect()
}

/// Whether the hook failed to do its job at all, as opposed to answering badly.
pub fn crashed(case: &Case<'_>, run: &HookRun<'_>) -> bool {
    of_run(case, run).is_some_and(|fault| fault.certain && fault.rule != &rules::ANSWER_HONOURED)
        && refusal(case, run).is_none()
}

pub fn never_started(case: &Case<'_>, run: &HookRun<'_>) -> bool {
    run.ending == Ending::Refused
        || (run.exit != Some(0) && run.ending == Ending::Ended && start_fault(case, run).is_some())
}

/// The reason that the hook itself gave for refusing. An interpreter's exit 2 is not one.
pub fn refusal<'a>(case: &Case<'_>, run: &'a HookRun<'_>) -> Option<&'a str> {
    run.answer.refusal.as_deref().filter(|_| !never_started(case, run))
}

pub fn of_run(case: &Case<'_>, run: &HookRun<'_>) -> Option<Fault> {
    let hook = run.source.declarations.first();
    match run.ending {
        Ending::Unfinished => return None,
        Ending::Refused => {
            let what = "the client skipped it, because the plugin changed since the user trusted it";
            return fault(
                &rules::UPDATE_WINDOW,
                what,
                "the user must trust the plugin again; in a scenario, `do = \"trust\"`",
            );
        }
        // The client ends a background hook when it exits, which is no fault of the hook's.
        Ending::TimedOut if run.is_async() => return None,
        Ending::TimedOut => {
            let limit = hook.and_then(|hook| hook.handler["timeout"].as_f64()).filter(|_| run.event != "SessionEnd");
            let after = limit
                .or(run.duration_ms.map(|ms| (ms / 100) as f64 / 10.0))
                .map(|s| format!(" after {s} s"))
                .unwrap_or_default();
            let fix = if run.event == "SessionEnd" {
                "finish within a second, or detach the work"
            } else {
                "make it faster, or raise its `timeout`"
            };
            return fault(
                &rules::HOOK_IN_TIME,
                format!("it timed out{after}, so the client went ahead without its answer"),
                fix,
            );
        }
        Ending::Ended => {}
    }
    if case.brief.variation == Some(Variation::Spaces) && splits_a_path(&run.stderr) {
        let what = "a path with a space in it was split in two";
        return fault(
            &rules::PATH_WITH_SPACE,
            what,
            "put the path in double quotes, as in \"${CLAUDE_PLUGIN_ROOT}/script\"",
        );
    }
    let started = start_fault(case, run).filter(|_| run.exit != Some(0) || run.stderr.contains("\r: "));
    started
        .or_else(|| unfetched_packages(case, run))
        .or_else(|| exit_fault(run))
        .or_else(|| answer_fault(case, run))
        .or_else(|| quiet_fault(run))
}

fn splits_a_path(stderr: &str) -> bool {
    let whole =
        |rest: &str| [" home", " project", " plugins", "-home", "-project"].iter().any(|tail| rest.starts_with(tail));
    stderr.split("/sandbox/my").skip(1).any(|rest| !whole(rest))
}

fn start_fault(case: &Case<'_>, run: &HookRun<'_>) -> Option<Fault> {
    let stderr = run.stderr.as_str();
    if stderr.is_empty() || run.source.declarations.first().is_some_and(|hook| hook.form == Form::Http) {
        return None;
    }
    let build = case.brief.inputs.folders().nth(run.source.files_of.unwrap_or(run.source.build))?;
    let script = build.files.keys().filter(|path| run.command.contains(*path)).max_by_key(|path| path.len());
    let has = |signs: &[&str]| signs.iter().any(|sign| stderr.contains(sign));
    let closes =
        if run.exit == Some(2) { "; its exit 2 refuses every call, which only looks like a working guard" } else { "" };
    let cannot =
        |what: String, fix: String| fault(&rules::HOOK_STARTS, format!("it cannot start: {what}{closes}"), fix);
    let not_found = run.exit == Some(127) || has(&["ENOENT", "Executable not found"]);
    let unopened = has(&[
        "can't open file",
        ": 0: cannot open",
        ": 0: Can't open",
        "Can't open perl script",
        "Cannot find module '/",
    ]);

    if let Some(script) = script.filter(|script| {
        build.crlf.contains(script)
            && (not_found || run.exit == Some(126) || stderr.contains('\r') || is_shell_error(run))
    }) {
        return cannot(
            format!("{script} has CRLF line ends"),
            "save it with LF, and add `*.sh text eol=lf` to .gitattributes".into(),
        );
    }
    if let Some(script) =
        script.filter(|script| build.files[*script].mode == Mode::File && (run.exit == Some(126) || has(&["EACCES"])))
    {
        return cannot(format!("{script} is not executable"), format!("chmod +x {script}, and commit the mode"));
    }
    let names_script =
        script.is_some_and(|script| stderr.contains(&format!("{script}: ")) || stderr.contains(&format!("{script}'")));
    let missing =
        missing_programs(stderr).into_iter().find(|program| !script.is_some_and(|script| script.ends_with(program)));
    match (script, missing) {
        (Some(script), None)
            if (not_found || unopened)
                && names_script
                && !run.command.contains("_ROOT")
                && !run.command.contains("/sandbox/")
                && !run.command.contains("_DIR") =>
        {
            cannot(
                format!("the path to {script} is relative, and hooks run in the project's current folder"),
                format!("write \"${{CLAUDE_PLUGIN_ROOT}}/{script}\""),
            )
        }
        _ if has(&["[[: not found"]) => cannot(
            "it uses bash syntax, and runs under /bin/sh".into(),
            "use `[ … ]`, or a script that begins with #!/usr/bin/env bash".into(),
        ),
        (_, Some(program)) if not_found && !run.command.contains(&format!("/{program}")) => cannot(
            format!("the program `{program}` is not installed"),
            format!("test for `{program}` first, and say so or refuse when it is missing"),
        ),
        (Some(script), None) if not_found && names_script => cannot(
            format!("the interpreter on the first line of {script} does not exist"),
            "begin it with #!/usr/bin/env NAME".into(),
        ),
        _ if not_found || unopened => cannot(
            "a script that it names does not exist".into(),
            "correct the path, or add the file to the plugin".into(),
        ),
        _ if run.exit == Some(126) => {
            cannot("its program cannot be executed".into(), "make it executable, and built for Linux".into())
        }
        _ if run.exit == Some(2) && is_shell_error(run) => cannot(
            "its interpreter gave up with an error".into(),
            "correct the script, or name the right interpreter".into(),
        ),
        _ => None,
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
    let mut found =
        OWN_ERROR.iter().filter(|_| run.stderr.contains(": ")).flat_map(|own| own.captures_iter(&run.stderr));
    found.any(|groups| groups.name("source").is_none_or(|source| is_own(source.as_str())))
}

/// A client's installer runs `npm install` for a plugin with a lock file, which it cannot do offline.
fn unfetched_packages(case: &Case<'_>, run: &HookRun<'_>) -> Option<Fault> {
    let files = &case.brief.inputs.builds.get(run.source.build)?.files;
    let is_locked =
        ["package-lock.json", "bun.lock", "npm-shrinkwrap.json"].iter().any(|lock| files.contains_key(*lock));
    let lacks_one = ["Cannot find module '", "Cannot find package '"]
        .iter()
        .any(|sign| run.stderr.split_once(sign).is_some_and(|(_, name)| !name.starts_with(['/', '.'])));
    let what = "it needs npm packages that the installer could not fetch offline";
    let unfetched =
        run.exit != Some(0) && is_locked && lacks_one && !files.keys().any(|path| path.starts_with("node_modules/"));
    Some(Fault {
        certain: false,
        ..fault(&rules::HOOK_EXERCISED, what, "run `npm install` in the plugin's folder first")?
    })
    .filter(|_| unfetched)
}

fn exit_fault(run: &HookRun<'_>) -> Option<Fault> {
    if run.source.declarations.first().is_some_and(|hook| hook.form == Form::Http) && run.exit != Some(0) {
        let fix = "answer it in a scenario with `http_reply`";
        return Some(Fault {
            certain: false,
            ..fault(&rules::HOOK_EXERCISED, "its server did not answer with success", fix)?
        });
    }
    let ending = match run.exit {
        Some(0 | 2) => return None,
        Some(exit) => format!("it exited {exit}"),
        None => "it was killed, or never started".into(),
    };
    let fix = match () {
        () if run.stderr.contains("No module named") || run.stderr.contains("Cannot find ") => {
            "ship the module with the plugin; a scenario can add it with `dependencies`"
        }
        () if run.stderr.contains("Traceback") || run.stderr.contains("\n    at ") => "mend the error that it shows",
        () => "to refuse, exit 2 with the reason on stderr; to allow, exit 0",
    };
    fault(&rules::HOOK_SURVIVES, format!("{ending}, which the client takes for a broken hook, and goes ahead"), fix)
}

fn answer_fault(case: &Case<'_>, run: &HookRun<'_>) -> Option<Fault> {
    let complaint = (!run.complaint.is_empty()).then(|| {
        let what = format!("{} says: {}", case.brief.client.name(), excerpt(&run.complaint));
        crate::client::answer::Flaw::new(what, "answer in a form that this event accepts; see docs/clients.md")
    });
    let flaw = run.answer.flaws.first().cloned().or(complaint)?;
    fault(&rules::ANSWER_HONOURED, format!("its answer is ignored: {}", flaw.what), flaw.fix)
}

/// A script that hits an error and still exits 0.
fn quiet_fault(run: &HookRun<'_>) -> Option<Fault> {
    if ["[[: not found", "source: not found", "function: not found", "unexpected operator"]
        .iter()
        .any(|sign| run.stderr.contains(sign))
    {
        let what = "it uses bash syntax under /bin/sh, so its tests fail whatever the input";
        return fault(&rules::HOOK_SURVIVES, what, "use POSIX syntax, or begin the script with #!/usr/bin/env bash");
    }
    let program = missing_programs(&run.stderr).into_iter().next().filter(|_| run.stderr.contains("not found"))?;
    let what = format!("it calls `{program}`, which is not installed, and carries on");
    Some(Fault { certain: false, ..fault(&rules::HOOK_SURVIVES, what, format!("test for `{program}` first"))? })
}

/// What the hook gave, for a finding to show.
pub fn output_of(run: &HookRun<'_>) -> String {
    let exit = run.exit.map(|exit| format!("exit {exit}"));
    let streams =
        [("stdout", &run.stdout), ("stderr", &run.stderr)].into_iter().filter(|(_, text)| !text.trim().is_empty());
    exit.into_iter()
        .chain(streams.map(|(name, text)| format!("{name}: {}", some_lines(text.trim()))))
        .collect::<Vec<_>>()
        .join("\n")
}

/// The first and the last, and the point of a stack trace wherever that is.
fn some_lines(text: &str) -> String {
    let mut lines: Vec<String> = text.lines().map(|line| clipped(line, 240)).collect();
    if lines.len() > 7 {
        let error = lines[3..lines.len() - 3].iter().find(|line| line.contains("Error")).cloned();
        lines.splice(3..lines.len() - 3, error.into_iter().chain(["…".into()]));
    }
    lines.join("\n")
}

/// A program copied in by itself may lack what it needs. A hook that fails in it is then not to blame.
pub fn excuse_added_programs(case: &Case<'_>, findings: &mut Findings) {
    let added = &case.brief.inputs.added;
    let names = |text: &str, program: &str| {
        text.match_indices(program).any(|(at, _)| !text[..at].ends_with(char::is_alphanumeric))
    };
    let failed = case.runs.iter().filter(|run| !added.is_empty() && run.owner == Owner::Subject && crashed(case, run));
    let mut blamed = failed.filter_map(|run| {
        Some((run, added.iter().find(|program| names(&run.stderr, program) || names(&run.command, program))?))
    });
    let Some((run, program)) = blamed.next() else { return };
    let judges_the_hook = |id: &str| {
        rules::RULES.iter().any(|rule| rule.id == id && matches!(rule.group, Group::Expectation | Group::Hook))
    };
    findings.0.retain(|finding| !judges_the_hook(finding.rule));
    let message =
        format!("a hook failed while using `{program}`, which the sandbox has only as a lone copy from the machine");
    findings
        .add(&rules::TOOLS_PRESENT, Verdict::Unsupported, message)
        .at(run.rows.clone())
        .showing(output_of(run))
        .fix("give --image a Docker image that has it installed");
}
