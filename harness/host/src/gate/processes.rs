//! Rules on the client's processes: each is its own, ends cleanly, and keeps to one session and the default mode.

use std::collections::BTreeSet;

use super::Case;
use super::hook_runs::Ending;
use crate::client::facts::Outcome;
use crate::journal::Entry;
use crate::json::Lenient;
use crate::rules::{self, Findings, Verdict};
use crate::text::excerpt;

/// A run of probes gives a client nothing to say on stderr. If it speaks of these all the same, a claim is in doubt.
const WEIGHTY: [&str; 6] = [
    "hook",
    "plugin",
    "setting",
    "permission",
    "retry",
    "api error",
];

pub fn check(case: &Case<'_>, findings: &mut Findings) {
    check_lives(case, findings);
    check_hook_inputs(case, findings);
    check_modes(case, findings);
    check_recorded_ends(case, findings);
    let only_probes = !case.brief.uses_the_model();
    for (row, entry) in case.entries() {
        match entry {
            Entry::Exec { argv, exit, output } if *exit != Some(0) => {
                let command = excerpt(
                    &argv[if argv.get(1).is_some_and(|flag| flag == "-c") {
                        2
                    } else {
                        0
                    }..]
                        .join(" "),
                );
                let ending = exit.map_or("was killed".into(), |exit| format!("exited {exit}"));
                findings
                    .fail(&rules::COMMANDS_SUCCEEDED, format!("`{command}` {ending}"))
                    .at([row])
                    .showing(output.trim());
            }
            Entry::Log { raw, .. } if case.brief.synthetic => {
                let said = raw.to_lowercase();
                let bears_on_a_claim =
                    only_probes && WEIGHTY.iter().any(|word| said.contains(word));
                let verdict = if bears_on_a_claim {
                    Verdict::Rejected
                } else {
                    Verdict::Pass
                };
                findings
                    .add(
                        &rules::FRAMES_UNDERSTOOD,
                        verdict,
                        "the client wrote to its stderr",
                    )
                    .at([row])
                    .showing(raw);
            }
            _ => {}
        }
    }
}

fn check_lives(case: &Case<'_>, findings: &mut Findings) {
    let (mut pids, mut sessions) = (BTreeSet::new(), BTreeSet::new());
    for (life, own_sessions) in case.course.lives.iter().zip(&case.reading.sessions) {
        if !pids.insert(life.pid) || !own_sessions.iter().all(|session| sessions.insert(session)) {
            findings
                .reject(
                    &rules::PROCESS_LIFE,
                    format!("process {} reuses a PID or a session", life.name),
                )
                .at([life.start]);
        }
        match (life.hangup, life.exit) {
            (Some(_), Some((_, Some(0)))) => {}
            (Some(_), Some((row, code))) => {
                let ending = code.map_or("was killed by a signal".into(), |code| {
                    format!("exited {code}")
                });
                findings
                    .fail(
                        &rules::CLEAN_EXIT,
                        format!("process {} {ending}", life.name),
                    )
                    .at([row]);
            }
            _ => {
                _ = findings
                    .reject(
                        &rules::PROCESS_LIFE,
                        format!("process {} was not stopped and seen to end", life.name),
                    )
                    .at([life.start])
            }
        }
    }
}

/// A run that the client saw succeed has the recorder's end too. Without it, any output would fit the frames.
fn check_recorded_ends(case: &Case<'_>, findings: &mut Findings) {
    let succeeded = case
        .reading
        .announced
        .iter()
        .filter(|hook| hook.outcome == Outcome::Success);
    let succeeded: BTreeSet<usize> = succeeded.filter_map(|hook| hook.answered).collect();
    for run in case
        .runs
        .iter()
        .filter(|run| run.ending == Ending::Unfinished)
    {
        if run.rows.iter().any(|row| succeeded.contains(row)) {
            findings
                .reject(&rules::HOOKS_PAIRED, "a recorded hook has no end")
                .at(run.rows.clone());
        }
    }
}

fn hook_inputs<'a>(case: &Case<'a>) -> impl Iterator<Item = (usize, &'a serde_json::Value)> {
    let rows = case
        .entries()
        .filter(|(_, entry)| matches!(entry, Entry::Marker { .. } | Entry::HookStart { .. }));
    rows.map(|(row, _)| (row, case.course.rows[row].json()))
}

fn check_hook_inputs(case: &Case<'_>, findings: &mut Findings) {
    for (row, input) in hook_inputs(case) {
        let sessions = case
            .course
            .life_at(row)
            .and_then(|life| case.reading.sessions.get(life));
        // A process that was never prompted and announced no hook has not named its session.
        let unnamed = sessions.is_some_and(Vec::is_empty)
            && matches!(case.entry(row), Entry::HookStart { .. });
        let clears = case
            .turn(case.course.phase_of[row])
            .is_some_and(|turn| turn.kind == crate::plan::TurnKind::Clear);
        if !unnamed
            && !clears
            && !sessions.is_some_and(|sessions| {
                sessions
                    .iter()
                    .any(|session| input["session_id"] == **session)
            })
        {
            findings
                .reject(
                    &rules::ONE_SESSION,
                    "a hook's input is from another session",
                )
                .at([row]);
        }
    }
}

fn check_modes(case: &Case<'_>, findings: &mut Findings) {
    let names_a_mode = |input: &serde_json::Value| {
        input["hook_event_name"] == "UserPromptSubmit" || !input["permission_mode"].is_null()
    };
    let of_hooks = hook_inputs(case)
        .filter(|(_, input)| names_a_mode(input))
        .map(|(row, input)| (row, input["permission_mode"].text()));
    let modes: Vec<(usize, &str)> = case
        .reading
        .modes
        .iter()
        .map(|(row, mode)| (*row, mode.as_str()))
        .chain(of_hooks)
        .collect();
    let others: Vec<_> = modes
        .iter()
        .filter(|(_, mode)| *mode != "default")
        .collect();
    if let Some((_, mode)) = others.first() {
        let verdict = if others.len() == modes.len() {
            Verdict::Fail
        } else {
            Verdict::Rejected
        };
        let mode = if mode.is_empty() {
            "not given".into()
        } else {
            format!("`{}`, not `default`", excerpt(mode))
        };
        findings
            .add(
                &rules::PERMISSION_MODE,
                verdict,
                format!("the permission mode is {mode}"),
            )
            .at(others.iter().map(|(row, _)| *row).take(20));
    }
}
