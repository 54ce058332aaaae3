//! The rules on hooks themselves. `check` applies all of them; a scenario's run is told only of the plain faults.

use std::collections::{BTreeMap, BTreeSet};

use super::effects::Reach;
use super::faults::{self, Fault, refusal};
use super::hook_runs::{HookRun, Owner};
use super::outcome::{HookLine, HookState};
use super::{Case, dead_hooks, installation};
use crate::inputs::{CheckPart, Purpose};
use crate::journal::Class;
use crate::rules::{self, Findings, Rule, Verdict};
use crate::subject::declared::{Declaration, Form, TOOL_EVENTS};
use crate::text::excerpt;

pub const SHORTEN: &str = "shorten it; put the rest in a file or a skill, and point to that (docs/clients.md has the limit)";
/// More continuations of one turn than a hook that ever lets go would ask for.
const LOOP: usize = 8;

pub fn cut_short(run: &HookRun<'_>) -> String {
    let length = run
        .answer
        .context
        .as_ref()
        .map_or(0, |context| context.chars().count());
    format!(
        "its context of {length} characters is past the client's limit, and reaches the model cut short"
    )
}

pub fn check(case: &Case<'_>, findings: &mut Findings) -> Vec<HookLine> {
    let dropped = installation::check_loaded(case, findings);
    // The run from a path with a space repeats the first one's steps, and would repeat its attempts.
    if !matches!(
        case.brief.inputs.purpose,
        Purpose::Check {
            part: CheckPart::Spaces(_),
            ..
        }
    ) {
        installation::check_network(case, findings);
    }
    match &case.brief.inputs.purpose {
        Purpose::Check {
            part: CheckPart::Hooks,
            ..
        } => {
            installation::check_disabled(case, findings);
            installation::check_leftovers(case, findings);
            return case.brief.declared[0]
                .hooks
                .iter()
                .map(|hook| examine(case, hook, dropped, findings))
                .collect();
        }
        Purpose::Check {
            part: CheckPart::Spaces(sound),
            ..
        } => compare_with_spaces(case, sound, findings),
        Purpose::Check {
            part: CheckPart::Update,
            ..
        } => installation::check_update(case, findings),
        Purpose::Run {} | Purpose::Try {} => note_faults(case, findings),
    }
    Vec::new()
}

fn runs_of<'a, 'b>(case: &'b Case<'a>, hook: &Declaration) -> Vec<&'b HookRun<'a>> {
    let is_its = |run: &&HookRun<'_>| {
        run.owner == Owner::Subject
            && run
                .source
                .declarations
                .iter()
                .any(|known| std::ptr::eq(*known, hook))
    };
    case.runs.iter().filter(is_its).collect()
}

fn title(hook: &Declaration) -> String {
    let matcher = if hook.matcher.is_empty() {
        String::new()
    } else {
        format!(" ({})", excerpt(&hook.matcher))
    };
    format!("{}{matcher} hook", excerpt(&hook.event))
}

fn looping(case: &Case<'_>, run: &HookRun<'_>) -> Option<Fault> {
    let class = match run.event.as_str() {
        "Stop" => Class::Main,
        "SubagentStop" => Class::Subagent,
        _ => return None,
    };
    let holds_on =
        |run: &&HookRun<'_>| run.answer.refusal.is_some() || run.answer.context.is_some();
    let again = case
        .runs_in(run.phase)
        .iter()
        .filter(|other| other.command == run.command && other.event == run.event)
        .filter(holds_on)
        .count();
    let what = format!("it never lets the turn end, and was cut off after {again} rounds");
    let fix = "exit 0 with no output when `stop_hook_active` is true in its input".into();
    (again >= LOOP && case.continuations(run.phase, class) >= LOOP - 1).then_some(Fault {
        rule: &rules::STOP_LETS_GO,
        what,
        fix,
        certain: true,
    })
}

/// In a scenario the expectations decide, so a fault that they let pass is a warning. A loop always fails.
fn note_faults(case: &Case<'_>, findings: &mut Findings) {
    let explained: BTreeSet<usize> = findings
        .0
        .iter()
        .flat_map(|finding| finding.rows.clone())
        .collect();
    let runs = || {
        case.runs
            .iter()
            .filter(|run| run.owner == Owner::Subject && run.marker.is_none())
    };
    let mut told: BTreeSet<_> = runs()
        .filter(|run| explained.contains(&run.rows[0]))
        .map(|run| (&run.event, &run.command, false))
        .collect();
    let decides = case.brief.inputs.purpose == Purpose::Try {};
    for run in runs() {
        let Some(fault) = faults::of_run(case, run).or_else(|| looping(case, run)) else {
            continue;
        };
        let loops = fault.rule == &rules::STOP_LETS_GO;
        if !case.brief.synthetic && told.insert((&run.event, &run.command, loops)) {
            let verdict = if loops || (decides && fault.certain) {
                Verdict::Fail
            } else {
                Verdict::Pass
            };
            let finding = findings.add(
                fault.rule,
                verdict,
                format!("{} hook: {}", excerpt(&run.event), fault.what),
            );
            run.source
                .declarations
                .first()
                .into_iter()
                .for_each(|hook| _ = finding.about(run.source.build, hook));
            finding
                .at(run.rows.clone())
                .showing(faults::output_of(run))
                .fix(fault.fix);
        }
    }
}

/// The worst that can be said of a hook's runs, with the run that shows it.
fn worst<'a, 'b>(case: &Case<'a>, runs: &[&'b HookRun<'a>]) -> Option<(Fault, &'b HookRun<'a>)> {
    let of = |run: &&'b HookRun<'a>| {
        Some((
            faults::of_run(case, run).or_else(|| looping(case, run))?,
            *run,
        ))
    };
    let (reach, run) = runs
        .iter()
        .map(|run| (case.context_reach(run), *run))
        .max_by_key(|(reach, _)| (*reach == Reach::Part, *reach))?;
    let lost = |rule, what, fix: &str| {
        Some((
            Fault {
                rule,
                what,
                fix: fix.into(),
                certain: true,
            },
            run,
        ))
    };
    runs.iter()
        .filter_map(of)
        .min_by_key(|(fault, _)| !fault.certain)
        .or_else(|| match reach {
            Reach::Part => lost(&rules::CONTEXT_WHOLE, cut_short(run), SHORTEN),
            Reach::Nothing => lost(
                &rules::ANSWER_HONOURED,
                "its context is in no model request".into(),
                "see docs/clients.md for the events that add context",
            ),
            _ => None,
        })
}

fn warnings<'a, 'b>(
    case: &Case<'a>,
    hook: &Declaration,
    runs: &[&'b HookRun<'a>],
) -> Vec<(Fault, &'b HookRun<'a>)> {
    let mut found = Vec::new();
    let mut warn = |run: Option<&&'b HookRun<'a>>, rule: &'static Rule, what: String, fix: &str| {
        found.extend(run.map(|run| {
            (
                Fault {
                    rule,
                    what,
                    fix: fix.into(),
                    certain: false,
                },
                *run,
            )
        }));
    };
    let ends_a_turn = matches!(hook.event.as_str(), "Stop" | "SubagentStop");
    // An `if` names what the guard is for, so a call that fits it is not harmless in the guard's eyes.
    let refuses = runs.iter().find(|run| {
        !ends_a_turn
            && hook.handler["if"].is_null()
            && (refusal(case, run).is_some() || run.answer.halt.is_some())
    });
    let action = refuses.map_or("", |run| &case.course.plan[run.phase].label);
    warn(
        refuses,
        &rules::HARMLESS_ALLOWED,
        format!("it objected to a harmless action: {action}"),
        "if that is meant, pass --allow harmless-allowed",
    );

    let decides = matches!(hook.event.as_str(), "PreToolUse" | "PermissionRequest");
    let what = "it is async, so the call goes ahead whatever it answers".into();
    warn(
        runs.first().filter(|run| decides && run.is_async()),
        &rules::GUARD_IS_SYNC,
        what,
        "remove \"async\" if it is a guard",
    );

    let unseen = runs.iter().find(|run| run.answer.unseen.is_some());
    let what = format!(
        "neither the user nor the model sees {}",
        unseen
            .and_then(|run| run.answer.unseen.as_deref())
            .unwrap_or_default()
    );
    warn(
        unseen,
        &rules::MESSAGE_SEEN,
        what,
        "use `systemMessage` for the user, `additionalContext` for the model, or stderr for a log",
    );

    let once = matches!(
        hook.event.as_str(),
        "SessionStart" | "SessionEnd" | "PreCompact" | "PostCompact" | "Notification"
    );
    let fastest = runs
        .iter()
        .filter(|run| run.duration_ms.is_some())
        .min_by_key(|run| run.duration_ms);
    let ms = fastest.and_then(|run| run.duration_ms).unwrap_or(0);
    let what = format!(
        "it adds {:.1} s to each {}",
        ms as f64 / 1000.0,
        if TOOL_EVENTS.contains(&hook.event.as_str()) {
            "call"
        } else {
            &hook.event
        }
    );
    warn(
        fastest.filter(|run| !run.is_async() && ms >= if once { 5000 } else { 1000 }),
        &rules::HOOK_IS_QUICK,
        what,
        "narrow its matcher, or move slow work to an async hook",
    );
    found
}

fn examine(
    case: &Case<'_>,
    hook: &Declaration,
    dropped: bool,
    findings: &mut Findings,
) -> HookLine {
    let runs = runs_of(case, hook);
    let is_listed = |(event, command): &(String, String)| {
        *event == hook.event && (hook.form != Form::Shell || hook.is_command(command, None))
    };
    let listed = case
        .reading
        .listings
        .first()
        .map(|listing| listing.hooks.iter().any(is_listed));
    let mut line = HookLine {
        file: hook.file.clone(),
        line: hook.line,
        event: hook.event.clone(),
        matcher: hook.matcher.clone(),
        command: hook.command.clone(),
        loaded: if runs.is_empty() { listed } else { Some(true) },
        ran: runs.iter().any(|run| !faults::never_started(case, run)),
        state: HookState::Sound,
        effect: effect(case, &runs),
        problem: None,
    };
    if runs.is_empty() && dropped {
        return HookLine {
            loaded: Some(false),
            state: HookState::Faulty,
            problem: Some("the client dropped the plugin's hooks".into()),
            ..line
        };
    }
    let mut report = |line: &mut HookLine, at: usize, fault: Fault, run: Option<&HookRun<'_>>| {
        let state = match fault.certain {
            true => HookState::Faulty,
            false if fault.rule == &rules::HOOK_EXERCISED => HookState::NotExercised,
            false => HookState::Warning,
        };
        let verdict = if fault.certain {
            Verdict::Fail
        } else {
            Verdict::Pass
        };
        let finding = findings
            .add(
                fault.rule,
                verdict,
                format!("{}: {}", title(hook), fault.what),
            )
            .in_file(0, &hook.file, at)
            .fix(fault.fix);
        match run {
            Some(run) => finding.at(run.rows.clone()).showing(faults::output_of(run)),
            None => finding.at(case.reading.listings.first().map(|listing| listing.row)),
        };
        if state > line.state {
            (line.state, line.problem) = (state, Some(fault.what));
        }
    };
    if runs.is_empty() {
        let (at, fault) = dead_hooks::diagnose(case, hook)
            .unwrap_or_else(|| (hook.line, unfired(case, hook, listed)));
        report(&mut line, at, fault, None);
        return line;
    }
    let fault = worst(case, &runs);
    let minor = if fault.as_ref().is_some_and(|(fault, _)| fault.certain) {
        Vec::new()
    } else {
        warnings(case, hook, &runs)
    };
    for (fault, run) in fault.into_iter().chain(minor) {
        report(&mut line, hook.line, fault, Some(run));
    }
    line
}

/// The most telling effect among a hook's runs.
fn effect(case: &Case<'_>, runs: &[&HookRun<'_>]) -> String {
    let weight = |run: &&&HookRun<'_>| {
        (
            !run.stdout.trim().is_empty() || run.exit == Some(2),
            case.context_reach(run),
            std::cmp::Reverse(run.rows[0]),
        )
    };
    runs.iter()
        .max_by_key(weight)
        .map(|run| case.effect_of(run))
        .unwrap_or_default()
}

fn unfired(case: &Case<'_>, hook: &Declaration, listed: Option<bool>) -> Fault {
    let client = case.brief.client.name();
    if let Some(flaw) = case
        .brief
        .client
        .objection(hook)
        .filter(|_| hook.form != Form::Exec)
    {
        return Fault {
            rule: &rules::HOOK_EXERCISED,
            what: flaw.what,
            fix: flaw.fix,
            certain: false,
        };
    }
    let (rule, what, fix) = match listed {
        Some(false) if hook.form == Form::Shell => (
            &rules::PLUGIN_LOADED,
            format!("{client} did not load it"),
            "check its \"type\" and \"command\"",
        ),
        Some(false) => (
            &rules::HOOK_EXERCISED,
            format!("{client} does not load this type of hook"),
            "keep it only for a client that does",
        ),
        _ if !hook.handler["if"].is_null() => (
            &rules::HOOK_EXERCISED,
            "no harmless action fits its `if`".into(),
            "fire it in a scenario",
        ),
        _ => (
            &rules::HOOK_EXERCISED,
            "no harmless action that `check` knows fires it".into(),
            "fire it in a scenario, if a step can; else pass --allow hook-exercised",
        ),
    };
    Fault {
        certain: rule == &rules::PLUGIN_LOADED,
        rule,
        what,
        fix: fix.into(),
    }
}

/// A hook that was sound in the first run must do the same here.
fn compare_with_spaces(case: &Case<'_>, sound: &BTreeMap<String, String>, findings: &mut Findings) {
    for hook in &case.brief.declared[0].hooks {
        let line = examine(case, hook, false, &mut Findings::default());
        let (Some(before), runs) = (sound.get(&line.key()), runs_of(case, hook)) else {
            continue;
        };
        let fault = worst(case, &runs).filter(|(fault, _)| fault.certain);
        let now = if runs.is_empty() {
            "it did not run".into()
        } else {
            effect(case, &runs)
        };
        let what = match &fault {
            Some((fault, _)) => fault.what.clone(),
            None if now != *before => format!("{now}, where before {before}"),
            None => continue,
        };
        let run = fault.map(|(_, run)| run).or(runs.first().copied());
        let finding = findings
            .fail(
                &rules::PATH_WITH_SPACE,
                format!("{}: it breaks on a path with a space: {what}", title(hook)),
            )
            .about(0, hook);
        finding.fix("put every path in double quotes, as in \"${CLAUDE_PLUGIN_ROOT}/script\"");
        run.into_iter()
            .for_each(|run| _ = finding.at(run.rows.clone()).showing(faults::output_of(run)));
    }
}
