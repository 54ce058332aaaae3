//! Diagnosis: why a hook's run went wrong, and how to mend it.

use super::Case;
use super::hook_runs::{Ending, HookRun, Owner};
use super::start_faults::{self, missing_programs};
use crate::client::answer::Flaw;
use crate::json::Lenient;
use crate::rules::{self, Findings, Group, Rule, Verdict};
use crate::scenario::Variation;
use crate::subject::declared::{Declaration, Form};
use crate::text::{clipped, excerpt};

pub const USE_BASH: &str =
    "use POSIX syntax, or move the code to a script that begins with #!/usr/bin/env bash";

#[derive(Clone, Debug)]
pub struct Fault {
    pub rule: &'static Rule,
    pub what: String,
    pub fix: String,
    /// False where a sound hook might do the same.
    pub certain: bool,
}

pub fn fault(
    rule: &'static Rule,
    what: impl Into<String>,
    fix: impl Into<String>,
) -> Option<Fault> {
    Some(Fault {
        rule,
        what: what.into(),
        fix: fix.into(),
        certain: true,
    })
}

/// Whether the hook failed to do its job at all, as opposed to answering badly.
pub fn crashed(case: &Case<'_>, run: &HookRun<'_>) -> bool {
    of_run(case, run).is_some_and(|fault| fault.certain && fault.rule != &rules::ANSWER_HONOURED)
        && refusal(case, run).is_none()
}

pub fn never_started(case: &Case<'_>, run: &HookRun<'_>) -> bool {
    run.ending == Ending::Refused
        || (run.exit != Some(0)
            && run.ending == Ending::Ended
            && start_faults::diagnose(case, run).is_some())
}

/// The reason that the hook itself gave for refusing. An interpreter's exit 2 is not one.
pub fn refusal<'a>(case: &Case<'_>, run: &'a HookRun<'_>) -> Option<&'a str> {
    run.answer
        .refusal
        .as_deref()
        .filter(|_| !never_started(case, run))
}

pub fn of_run(case: &Case<'_>, run: &HookRun<'_>) -> Option<Fault> {
    let hook = run.source.declarations.first();
    match run.ending {
        Ending::Unfinished => return None,
        Ending::Refused => {
            let what =
                "the client skipped it, because the plugin changed since the user trusted it";
            return fault(
                &rules::UPDATE_WINDOW,
                what,
                "the user must trust the plugin again; in a scenario, `do = \"trust\"`",
            );
        }
        // The client ends a background hook when it exits, which is no fault of the hook's.
        Ending::TimedOut if run.is_async() => return None,
        Ending::TimedOut => {
            let limit = hook
                .and_then(|hook| hook.handler["timeout"].as_f64())
                .filter(|_| run.event != "SessionEnd");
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
    let loses_arguments =
        |hook: &&&Declaration| run.exit != Some(0) && !hook.handler["args"].items().is_empty();
    if let Some(flaw) = hook
        .filter(loses_arguments)
        .and_then(|hook| case.brief.client.objection(hook))
    {
        return fault(
            &rules::HOOK_STARTS,
            format!("it cannot start: {}", flaw.what),
            flaw.fix,
        );
    }
    if case.brief.variation == Some(Variation::Spaces) && splits_a_path(&run.stderr) {
        let what = "a path with a space in it was split in two";
        return fault(
            &rules::PATH_WITH_SPACE,
            what,
            "put the path in double quotes, as in \"${CLAUDE_PLUGIN_ROOT}/script\"",
        );
    }
    let started = start_faults::diagnose(case, run)
        .filter(|_| run.exit != Some(0) || run.stderr.contains("\r: "));
    started
        .or_else(|| unfetched_packages(case, run))
        .or_else(|| exit_fault(run))
        .or_else(|| answer_fault(case, run))
        .or_else(|| quiet_fault(case, run))
}

fn splits_a_path(stderr: &str) -> bool {
    let whole = |rest: &str| {
        [" home", " project", " plugins", "-home", "-project"]
            .iter()
            .any(|tail| rest.starts_with(tail))
    };
    stderr.split("/sandbox/my").skip(1).any(|rest| !whole(rest))
}

/// A client's installer runs `npm install` for a plugin with a lock file, which it cannot do offline.
fn unfetched_packages(case: &Case<'_>, run: &HookRun<'_>) -> Option<Fault> {
    let files = &case.brief.inputs.builds.get(run.source.build)?.files;
    let is_locked = ["package-lock.json", "bun.lock", "npm-shrinkwrap.json"]
        .iter()
        .any(|lock| files.contains_key(*lock));
    let lacks_one = ["Cannot find module '", "Cannot find package '"]
        .iter()
        .any(|sign| {
            run.stderr
                .split_once(sign)
                .is_some_and(|(_, name)| !name.starts_with(['/', '.']))
        });
    let what = "it needs npm packages that the installer could not fetch offline";
    let unfetched = run.exit != Some(0)
        && is_locked
        && lacks_one
        && !files.keys().any(|path| path.starts_with("node_modules/"));
    Some(Fault {
        certain: false,
        ..fault(
            &rules::HOOK_EXERCISED,
            what,
            "run `npm install` in the plugin's folder first",
        )?
    })
    .filter(|_| unfetched)
}

fn exit_fault(run: &HookRun<'_>) -> Option<Fault> {
    if run
        .source
        .declarations
        .first()
        .is_some_and(|hook| hook.form == Form::Http)
        && run.exit != Some(0)
    {
        let fix = "answer it in a scenario with `http_reply`";
        return Some(Fault {
            certain: false,
            ..fault(
                &rules::HOOK_EXERCISED,
                "its server did not answer with success",
                fix,
            )?
        });
    }
    if run
        .source
        .declarations
        .first()
        .is_some_and(|hook| hook.form == Form::Other)
        && run.exit != Some(0)
    {
        return fault(
            &rules::HOOK_STARTS,
            "its MCP tool could not be called",
            "name the server as plugin:PLUGIN:SERVER",
        );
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
        () if run.stderr.contains("not a git repository") => {
            "exit 0 outside a repository; a scenario can make one with `setup = [\"git init -q\"]`"
        }
        () if run.stderr.contains("Traceback") || run.stderr.contains("\n    at ") => {
            "mend the error that it shows"
        }
        () => "to refuse, exit 2 with the reason on stderr; to allow, exit 0",
    };
    fault(
        &rules::HOOK_SURVIVES,
        format!("{ending}, which the client takes for a broken hook, and goes ahead"),
        fix,
    )
}

fn answer_fault(case: &Case<'_>, run: &HookRun<'_>) -> Option<Fault> {
    let complaint = run
        .complaint
        .split("The hook's output was")
        .next()
        .filter(|said| !said.is_empty())
        .map(|said| {
            let fix = if said.contains("null") {
                "leave the field out, in place of null"
            } else {
                "answer in a form that this event accepts; see docs/clients.md"
            };
            Flaw::new(
                format!("{} says: {}", case.brief.client.name(), excerpt(said)),
                fix,
            )
        });
    let is_shown = |text: &&String| {
        case.added(run.phase)
            .any(|added| added.contains(text.trim()))
    };
    let was_due = case
        .sights_in(run.phase)
        .iter()
        .any(|sight| sight.row > run.rows[0]);
    let unreplaced = run
        .answer
        .replacement
        .as_ref()
        .filter(|text| was_due && !is_shown(text))
        .map(|_| {
            Flaw::new(
                "the model got the tool's own output, and not the replacement",
                "give `updatedToolOutput` the shape of the `tool_response` in the hook's input",
            )
        });
    let flaw = run
        .answer
        .flaws
        .first()
        .cloned()
        .or(complaint)
        .or(unreplaced)?;
    fault(
        &rules::ANSWER_HONOURED,
        format!("its answer is ignored: {}", flaw.what),
        flaw.fix,
    )
}

/// A script that hits an error and still exits 0.
fn quiet_fault(case: &Case<'_>, run: &HookRun<'_>) -> Option<Fault> {
    let has = |signs: &[&str]| signs.iter().any(|sign| run.stderr.contains(sign));
    if has(&["\u{feff}#!"]) {
        return start_faults::diagnose(case, run).map(|fault| Fault {
            certain: has(&["[[: not found"]),
            ..fault
        });
    }
    if has(&[
        "[[: not found",
        "source: not found",
        "function: not found",
        "unexpected operator",
    ]) {
        return fault(
            &rules::HOOK_SURVIVES,
            "it uses bash syntax under /bin/sh, so its tests fail whatever the input",
            USE_BASH,
        );
    }
    let files = case
        .brief
        .inputs
        .builds
        .get(run.source.build)
        .filter(|_| has(&["No such file"]) && run.root.is_some());
    let is_missed = |path: &&String| {
        [" ", " ./", " /"]
            .iter()
            .any(|start| run.stderr.contains(&format!("{start}{path}: No such file")))
    };
    if let Some(path) = files.and_then(|build| build.files.keys().find(is_missed)) {
        let what =
            format!("it looks for its own {path} outside the plugin, and carries on without it");
        return fault(
            &rules::HOOK_SURVIVES,
            what,
            format!("write \"${{CLAUDE_PLUGIN_ROOT}}/{path}\""),
        );
    }
    let (what, fix) = match missing_programs(&run.stderr).first() {
        Some(program) if has(&["not found"]) => (
            format!("it calls `{program}`, which is not installed, and carries on"),
            format!("test for `{program}` first"),
        ),
        _ if run.exit == Some(0) && has(&["Traceback (most recent call last)", "\nNode.js v"]) => (
            "a program in it crashed, and it carries on".into(),
            "mend the error that it shows".into(),
        ),
        _ => return None,
    };
    Some(Fault {
        certain: false,
        ..fault(&rules::HOOK_SURVIVES, what, fix)?
    })
}

/// What the hook gave, for a finding to show.
pub fn output_of(run: &HookRun<'_>) -> String {
    let exit = run.exit.map(|exit| format!("exit {exit}"));
    let streams = [("stdout", &run.stdout), ("stderr", &run.stderr)]
        .into_iter()
        .filter(|(_, text)| !text.trim().is_empty());
    exit.into_iter()
        .chain(streams.map(|(name, text)| format!("{name}: {}", some_lines(text.trim()))))
        .collect::<Vec<_>>()
        .join("\n")
}

/// The first and the last, and the point of a stack trace wherever that is.
fn some_lines(text: &str) -> String {
    let mut lines: Vec<String> = text.lines().map(|line| clipped(line, 240)).collect();
    if lines.len() > 7 {
        let error = lines[3..lines.len() - 3]
            .iter()
            .find(|line| line.contains("Error"))
            .cloned();
        lines.splice(3..lines.len() - 3, error.into_iter().chain(["…".into()]));
    }
    lines.join("\n")
}

/// A program copied in by itself may lack what it needs. A hook that fails in it is then not to blame.
pub fn excuse_added_programs(case: &Case<'_>, findings: &mut Findings) {
    let added = &case.brief.inputs.added;
    let names = |text: &str, program: &str| {
        text.match_indices(program)
            .any(|(at, _)| !text[..at].ends_with(char::is_alphanumeric))
    };
    let failed = case
        .runs
        .iter()
        .filter(|run| !added.is_empty() && run.owner == Owner::Subject && crashed(case, run));
    let mut blamed = failed.filter_map(|run| {
        Some((
            run,
            added
                .iter()
                .find(|program| names(&run.stderr, program) || names(&run.command, program))?,
        ))
    });
    let Some((run, program)) = blamed.next() else {
        return;
    };
    let judges_the_hook = |id: &str| {
        rules::RULES
            .iter()
            .any(|rule| rule.id == id && matches!(rule.group, Group::Expectation | Group::Hook))
    };
    findings.0.retain(|finding| !judges_the_hook(finding.rule));
    let message = format!(
        "a hook failed while using `{program}`, which the sandbox has only as a lone copy from the machine"
    );
    findings
        .add(&rules::TOOLS_PRESENT, Verdict::Unsupported, message)
        .at(run.rows.clone())
        .showing(output_of(run))
        .fix("give --image a Docker image that has it installed");
}
