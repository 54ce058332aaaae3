//! Joins the witnesses of each hook run: the hook's marker or the recorder, the client's frames, and its debug log.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::Case;
use super::attribute::{self, Attribution};
use crate::client::answer::{self, Answer, Said};
use crate::client::facts::{Announced, Logged, Named, Outcome};
use crate::emitter::{self, BLOCKER};
use crate::journal::{Class, Entry, HookEnd, Reply};
use crate::json::Lenient;
use crate::rules::{self, Findings};
use crate::subject::declared::{Form, fills};
use crate::text::excerpt;

#[derive(Clone, Debug)]
pub struct HookRun<'a> {
    pub phase: usize,
    pub rows: Vec<usize>,
    pub event: String,
    /// What the matcher was compared with.
    pub subject: String,
    pub command: String,
    /// The plugin's folder, from the recorder, or its name, from the client.
    pub root: Option<&'a str>,
    pub plugin: Option<&'a str>,
    /// The build that a marker names.
    pub marker: Option<&'a str>,
    /// Null where it could not be observed.
    pub input: &'a Value,
    pub stdout: String,
    pub stderr: String,
    pub exit: Option<i32>,
    pub duration_ms: Option<u64>,
    pub ending: Ending,
    /// What the client said against it.
    pub complaint: String,
    pub witnesses: Vec<&'static str>,
    pub owner: Owner,
    pub source: Attribution<'a>,
    pub answer: Answer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Ended,
    TimedOut,
    /// The client would not run it.
    Refused,
    /// It was still running in the background.
    Unfinished,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    Subject,
    Harness,
    /// A plugin alongside, or the user's settings.
    Other(String),
    Unknown,
}

const MARKER: &str = "marker";
const RECORDER: &str = "recorder";
const FRAMES: &str = "frames";
const LOG: &str = "debug log";

/// The witnesses of one event in one step.
#[derive(Default)]
struct Group<'a> {
    traces: Vec<(HookRun<'a>, Option<&'a HookEnd>)>,
    announced: Vec<&'a Announced>,
    logged: Vec<&'a Logged>,
}

/// How many recorded runs of each event and command have no line in the debug log yet.
type Unlogged = BTreeMap<(String, String), usize>;

impl<'a> HookRun<'a> {
    fn at(case: &Case<'a>, row: usize, event: &str, witness: &'static str) -> Self {
        Self {
            phase: case.course.phase_of[row],
            rows: vec![row],
            event: event.into(),
            subject: String::new(),
            command: String::new(),
            root: None,
            plugin: None,
            marker: None,
            input: &Value::Null,
            stdout: String::new(),
            stderr: String::new(),
            exit: None,
            duration_ms: None,
            ending: Ending::Ended,
            complaint: String::new(),
            witnesses: vec![witness],
            owner: Owner::Unknown,
            source: Attribution::default(),
            answer: Answer::default(),
        }
    }

    fn with_input(case: &Case<'a>, row: usize, witness: &'static str) -> Self {
        let input = case.course.rows[row].json();
        let keys = [
            "tool_name",
            "source",
            "trigger",
            "notification_type",
            "agent_type",
            "command_name",
            "reason",
        ];
        let subject = keys
            .iter()
            .find_map(|key| input[key].as_str())
            .unwrap_or_default()
            .into();
        Self {
            input,
            subject,
            ..Self::at(case, row, input["hook_event_name"].text(), witness)
        }
    }

    fn add_frames(&mut self, frames: &'a Announced) {
        self.rows
            .extend([frames.started].into_iter().chain(frames.answered));
        self.witnesses.push(FRAMES);
        match frames.outcome {
            Outcome::Cancelled if self.ending != Ending::Unfinished && self.exit.is_none() => {
                self.ending = Ending::TimedOut
            }
            Outcome::Refused => self.ending = Ending::Refused,
            Outcome::Error if self.exit == Some(0) => self.complaint = frames.said.clone(),
            _ => {}
        }
    }

    /// Whether the client goes on without waiting for it.
    pub fn is_async(&self) -> bool {
        self.answer.detached || self.source.declarations.iter().any(|hook| hook.is_async())
    }

    fn name(&mut self, named: &'a Named) {
        (self.command, self.plugin) = (named.command.clone(), named.plugin.as_deref());
    }
}

pub fn join<'a>(case: &Case<'a>, findings: &mut Findings) -> Vec<HookRun<'a>> {
    // Some versions announce a process's SessionStart hooks only after its first prompt.
    let key = |row: usize, event: &str| {
        (
            case.course.life_at(row),
            (event != "SessionStart").then(|| case.course.phase_of[row]),
            event.to_owned(),
        )
    };
    let mut groups: BTreeMap<_, Group<'a>> = BTreeMap::new();
    for trace in traces(case, findings) {
        groups
            .entry(key(trace.0.rows[0], &trace.0.event))
            .or_default()
            .traces
            .push(trace);
    }
    for announced in &case.reading.announced {
        groups
            .entry(key(announced.started, &announced.event))
            .or_default()
            .announced
            .push(announced);
    }
    for logged in &case.reading.logged {
        groups
            .entry(key(logged.row, &logged.event))
            .or_default()
            .logged
            .push(logged);
    }
    let mut unlogged = Unlogged::new();
    let mut runs: Vec<HookRun<'a>> = groups
        .into_values()
        .flat_map(|group| join_group(case, group, &mut unlogged, findings))
        .collect();
    for run in &mut runs {
        if let (Some(exit), Ending::Ended, None) = (run.exit, run.ending, run.marker) {
            let said = Said {
                event: &run.event,
                exit,
                stdout: &run.stdout,
                stderr: &run.stderr,
            };
            run.answer = answer::read(case.brief.client, &said, case.schemas());
        }
    }
    runs.extend(judged_by_a_model(case));
    runs.sort_by_key(|run| (run.phase, run.rows[0]));
    attribute::name_builds(case, &mut runs);
    runs
}

/// Runs as the hook's own side tells them.
fn traces<'a>(case: &Case<'a>, findings: &mut Findings) -> Vec<(HookRun<'a>, Option<&'a HookEnd>)> {
    let (mut traces, mut open) = (
        Vec::<(HookRun<'a>, Option<&'a HookEnd>)>::new(),
        HashMap::new(),
    );
    for (row, entry) in case.entries() {
        match entry {
            Entry::Marker { build, .. } => {
                let run = HookRun::with_input(case, row, MARKER);
                let known = build == BLOCKER
                    || case
                        .brief
                        .inputs
                        .builds
                        .iter()
                        .any(|known| known.name == *build);
                let prompt = case.turn(run.phase).map(|turn| &turn.prompt);
                let fresh = !case.is_probe(run.phase)
                    || run.event != "UserPromptSubmit"
                    || prompt.is_some_and(|prompt| run.input["prompt"] == **prompt);
                if !known
                    || !fresh
                    || !run.input["cwd"]
                        .text()
                        .starts_with(&case.brief.places.workspace)
                {
                    findings
                        .reject(
                            &rules::WITNESSES_AGREE,
                            "a marker names an unknown build, or another step's prompt or folder",
                        )
                        .at([row]);
                }
                let stdout = emitter::output(build, run.input);
                traces.push((
                    HookRun {
                        marker: Some(build),
                        command: emitter::command(build),
                        stdout,
                        exit: Some(0),
                        ..run
                    },
                    None,
                ));
            }
            Entry::HookStart {
                run, command, root, ..
            } => {
                if open.insert(*run, traces.len()).is_some() || case.brief.synthetic {
                    findings
                        .reject(
                            &rules::HOOKS_PAIRED,
                            "a recorded hook starts twice, or where nothing is recorded",
                        )
                        .at([row]);
                }
                let run = HookRun::with_input(case, row, RECORDER);
                traces.push((
                    HookRun {
                        command: command.clone(),
                        root: root.as_deref(),
                        ending: Ending::Unfinished,
                        ..run
                    },
                    None,
                ));
            }
            Entry::HookEnd(end) => {
                let Some((run, slot)) = open.remove(&end.run).map(|index| &mut traces[index])
                else {
                    findings
                        .reject(
                            &rules::HOOKS_PAIRED,
                            "a recorded hook ends that never started",
                        )
                        .at([row]);
                    continue;
                };
                (run.stdout, run.stderr, run.exit, run.duration_ms) = (
                    end.stdout.clone(),
                    end.stderr.clone(),
                    end.exit,
                    Some(end.duration_ms),
                );
                // The recorder reports a hook that a signal ended, so one with no report was killed from outside.
                run.ending = if end.exit.is_none() && end.partial {
                    Ending::TimedOut
                } else {
                    Ending::Ended
                };
                run.rows.push(row);
                *slot = Some(end);
            }
            Entry::Served { .. } if case.brief.synthetic => {
                _ = findings
                    .reject(
                        &rules::WITNESSES_AGREE,
                        "an http hook was served that no build has",
                    )
                    .at([row])
            }
            _ => {}
        }
    }
    traces
}

/// Whether these frames are the client's account of this run. The strict test is tried first, for every run.
fn bears_out(frames: &Announced, run: &HookRun<'_>, end: Option<&HookEnd>, strict: bool) -> bool {
    if frames
        .named
        .as_ref()
        .is_some_and(|named| named.command != run.command)
        || frames.outcome == Outcome::Refused
    {
        return false;
    }
    if let Some(build) = run.marker {
        let words = emitter::words(build, run.input).unwrap_or_default();
        let in_order = frames
            .answered
            .is_some_and(|answered| run.rows[0] < answered);
        let expected = if build == BLOCKER && !words.is_empty() {
            Outcome::Stopped
        } else {
            Outcome::Success
        };
        return in_order
            && match &frames.stdout {
                Some(stdout) => {
                    *stdout == run.stdout
                        && frames.exit == Some(0)
                        && frames.outcome == Outcome::Success
                        && frames.said.is_empty()
                }
                None => frames.said == words && frames.outcome == expected,
            };
    }
    let clean = |text: &str| text.trim().replace(['\u{fffd}', '\u{feff}'], "");
    match (&frames.stdout, run.exit) {
        (Some(stdout), Some(exit))
            if frames.exit == Some(exit) && clean(stdout) == clean(&run.stdout) =>
        {
            // A client may add to stderr or replace it, but not a refusal's reason.
            let is_kept = exit != 2 || clean(&frames.said).contains(&clean(&run.stderr));
            clean(&frames.said) == clean(&run.stderr)
                || (!strict && (is_kept || end.is_some_and(|end| end.partial)))
        }
        (None, Some(exit)) if strict => match frames.outcome {
            Outcome::Success => exit == 0,
            Outcome::Stopped => exit == 0 || exit == 2,
            outcome => outcome == Outcome::Error,
        },
        _ if strict => false,
        // A client that fails over an answer puts its own words in place of the hook's.
        (Some(stdout), Some(_)) if frames.outcome == Outcome::Error && frames.exit == Some(1) => {
            let answered = run.stdout.trim_start().starts_with('{')
                && (stdout.is_empty() || clean(stdout) == clean(&run.stdout));
            (answered && !frames.said.is_empty() && !frames.said.contains("spawn"))
                || end.is_some_and(|end| end.partial)
        }
        _ => {
            matches!(frames.outcome, Outcome::Pending | Outcome::Cancelled)
                || end.is_none_or(|end| end.partial || end.exit.is_none())
        }
    }
}

fn join_group<'a>(
    case: &Case<'a>,
    mut group: Group<'a>,
    unlogged: &mut Unlogged,
    findings: &mut Findings,
) -> Vec<HookRun<'a>> {
    // Silent hooks' frames look alike, and only a marker must come before its own, so markers choose first.
    group.traces.sort_by_key(|(run, _)| {
        (
            run.marker.is_none(),
            std::cmp::Reverse(run.marker.map(|_| run.rows[0])),
        )
    });
    for strict in [true, false] {
        for (run, end) in group
            .traces
            .iter_mut()
            .filter(|(run, _)| !run.witnesses.contains(&FRAMES))
        {
            if let Some(at) = group
                .announced
                .iter()
                .position(|frames| bears_out(frames, run, *end, strict))
            {
                run.add_frames(group.announced.remove(at));
            }
        }
    }
    let mut runs = Vec::new();
    for (mut run, _) in std::mem::take(&mut group.traces) {
        if let Some(at) = group
            .logged
            .iter()
            .position(|line| names(line, &run.command))
        {
            run.rows.push(group.logged.remove(at).row);
            run.witnesses.push(LOG);
        } else {
            *unlogged
                .entry((run.event.clone(), run.command.clone()))
                .or_default() += 1;
        }
        attribute::name_owner(case, &mut run);

        if !run.witnesses.contains(&FRAMES)
            && (run.marker.is_some() || case.brief.client.announces(&run.event, run.is_async()))
        {
            let message = format!(
                "the client's frames do not bear out a {} hook's {}",
                excerpt(&run.event),
                run.witnesses[0]
            );
            findings
                .reject(&rules::WITNESSES_AGREE, message)
                .at(run.rows.clone());
        }
        runs.push(run);
    }
    group
        .announced
        .sort_by_key(|frames| frames.answered.unwrap_or(usize::MAX));
    for frames in std::mem::take(&mut group.announced) {
        runs.push(untraced(case, frames, &mut group.logged, &runs, findings));
    }
    runs.extend(
        group
            .logged
            .into_iter()
            .filter_map(|line| only_logged(case, line, unlogged, findings)),
    );
    runs
}

/// A run that the recorder cannot see: exec form, `http`, or one that never started. Log lines and completions come in the same order.
fn untraced<'a>(
    case: &Case<'a>,
    frames: &'a Announced,
    logged: &mut Vec<&'a Logged>,
    known: &[HookRun<'a>],
    findings: &mut Findings,
) -> HookRun<'a> {
    let mut run = HookRun::at(case, frames.started, &frames.event, FRAMES);
    (run.subject, run.stderr, run.duration_ms) = (
        frames.subject.clone(),
        frames.said.clone(),
        frames.duration_ms,
    );
    run.stdout = frames.stdout.clone().unwrap_or_default();
    run.exit = frames.exit.filter(|_| frames.outcome != Outcome::Cancelled);
    run.ending = if frames.outcome == Outcome::Pending {
        Ending::Unfinished
    } else {
        Ending::Ended
    };
    (run.rows, run.witnesses) = (Vec::new(), Vec::new());
    run.add_frames(frames);

    let is_http = frames.exit.is_some_and(|status| {
        status >= 200 && (status > 255 || frames.outcome == Outcome::Success)
    });
    // A failure to start names the program, and one that the client never tried to launch has no line at all.
    let is_named = |line: &Logged| {
        line.named
            .command
            .split(' ')
            .next()
            .is_some_and(|program| frames.said.contains(program))
    };
    let is_unfinished = |line: &&Logged| {
        line.exit.is_none() && (frames.outcome != Outcome::Error || is_named(line))
    };
    let fits = |line: &&Logged| {
        line.exit == run.exit || (line.exit == Some(0) && frames.outcome == Outcome::Error)
    };
    let line = logged
        .iter()
        .position(fits)
        .or_else(|| logged.iter().position(is_unfinished))
        .filter(|_| !is_http);
    if let Some(named) = &frames.named {
        run.name(named);
    } else if let Some(line) = line.map(|at| logged.remove(at)) {
        run.name(&line.named);
        run.rows.push(line.row);
        run.witnesses.push(LOG);
        if line.exit == Some(0) && frames.outcome == Outcome::Error {
            (run.exit, run.complaint) = (Some(0), std::mem::take(&mut run.stderr));
        }
        run.duration_ms = line.duration_ms;
    } else if frames.outcome == Outcome::Error && !is_http {
        let seen = known
            .iter()
            .map(|run| &run.command)
            .chain(logged.iter().map(|line| &line.named.command));
        run.command =
            attribute::only_command_left(case, &run, &Vec::from_iter(seen)).unwrap_or_default();
    }
    attribute::name_owner(case, &mut run);
    let form = run.source.declarations.first().map(|hook| hook.form);
    if form == Some(Form::Http) {
        run.exit = Some(i32::from(
            frames.outcome != Outcome::Success
                && !frames
                    .exit
                    .is_some_and(|status| (200..300).contains(&status)),
        ));
    }
    let ran =
        matches!(frames.outcome, Outcome::Success | Outcome::Stopped) || frames.exit == Some(2);
    let needs_a_trace = case.brief.synthetic
        || form == Some(Form::Shell)
        || matches!(run.owner, Owner::Harness)
        || !attribute::may_be_untraced(case, &run);
    if needs_a_trace && (ran || (case.brief.synthetic && run.stdout.contains(" ran on "))) {
        let message = format!(
            "the client ran a {} hook that left no marker or record",
            excerpt(&run.event)
        );
        findings
            .reject(&rules::WITNESSES_AGREE, message)
            .at(run.rows.clone());
    }
    run
}

/// An exec-form hook on an event that gives no frames.
fn only_logged<'a>(
    case: &Case<'a>,
    line: &'a Logged,
    unlogged: &mut Unlogged,
    findings: &mut Findings,
) -> Option<HookRun<'a>> {
    let mut run = HookRun {
        exit: line.exit,
        duration_ms: line.duration_ms,
        ..HookRun::at(case, line.row, &line.event, LOG)
    };
    run.name(&line.named);
    run.ending = if line.timed_out {
        Ending::TimedOut
    } else {
        Ending::Ended
    };
    attribute::name_owner(case, &mut run);
    let form = run.source.declarations.first()?.form;
    if case.brief.client.announces(&run.event, false) {
        return None;
    }
    if form == Form::Shell && was_recorded_earlier(line, unlogged) {
        return None;
    }
    if form == Form::Shell && line.exit == Some(0) {
        findings
            .reject(
                &rules::WITNESSES_AGREE,
                format!("the client logged a {} hook that left no record", run.event),
            )
            .at([line.row]);
    }
    Some(run)
}

/// The client does not wait for some hooks, such as InstructionsLoaded, and may log their end a step later.
fn was_recorded_earlier(line: &Logged, unlogged: &mut Unlogged) -> bool {
    let mut waiting = unlogged.iter_mut().filter(|(_, count)| **count > 0);
    let earlier =
        waiting.find(|((event, command), _)| *event == line.event && names(line, command));
    earlier.map(|(_, count)| *count -= 1).is_some()
}

fn names(line: &Logged, command: &str) -> bool {
    fills(command, &line.named.command) || command == line.named.command
}

/// A `prompt` or `agent` hook gives no frames. Its witness is its request, which holds its prompt.
fn judged_by_a_model<'a>(case: &Case<'a>) -> Vec<HookRun<'a>> {
    let judge = |sight: &super::Sight<'a>| {
        let (Class::Hook, Reply::Judgement { ok, reason }) =
            (sight.request.class, &sight.request.reply)
        else {
            return None;
        };
        let shows = |text: &str| sight.texts.iter().any(|shown| shown.contains(text));
        let asked = case.brief.all_hooks().map(|(_, hook)| hook).filter(|hook| {
            hook.form == Form::Model
                && hook
                    .command
                    .split("$ARGUMENTS")
                    .all(|part| shows(part.trim()))
        });
        let hook = asked.max_by_key(|hook| {
            (
                shows(&format!("\"hook_event_name\":\"{}\"", hook.event)),
                hook.command.len(),
            )
        })?;
        let mut run = HookRun {
            command: hook.command.clone(),
            exit: Some(0),
            ..HookRun::at(case, sight.row, &hook.event, "model request")
        };
        run.answer.refusal = (!ok).then(|| reason.clone());
        attribute::name_owner(case, &mut run);
        Some(run)
    };
    case.sights.iter().filter_map(judge).collect()
}
