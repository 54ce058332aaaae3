//! One run, for a terminal. Colour is always included; the stream that prints it decides whether to keep it.

use std::collections::BTreeSet;

use anstyle::{AnsiColor, Style};

use super::{diagnostic, shell_word};
use crate::digest::short;
use crate::gate::outcome::{HookLine, HookState, Report, RunSummary};
use crate::inputs::Purpose;
use crate::rules::{RUN_FINISHED, Severity, Verdict};
use crate::run::Judged;
use crate::text::{clipped, count, excerpt, printable};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
const MAX_FINDINGS: usize = 20;

/// Any text, made safe for a terminal, in a style.
pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", printable(text))
}

pub fn style_of(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Pass => GOOD,
        Verdict::Fail | Verdict::Rejected => BAD,
        Verdict::Unsupported => UNSURE,
    }
}

/// Rows of styled cells, indented and aligned.
pub fn table(rows: &[Vec<(Style, String)>]) -> String {
    let length = |text: &str| printable(text).chars().count();
    let width = |column: usize| {
        rows.iter()
            .filter(|row| column + 1 < row.len())
            .map(|row| length(&row[column].1))
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0))
        .map(width)
        .collect();
    let line = |row: &Vec<(Style, String)>| {
        let cell = |((style, text), width): (&(Style, String), &usize)| {
            format!(
                "  {}{}",
                paint(*style, text),
                " ".repeat(width.saturating_sub(length(text)))
            )
        };
        row.iter()
            .zip(&widths)
            .map(cell)
            .collect::<String>()
            .trim_end()
            .to_owned()
            + "\n"
    };
    rows.iter().map(line).collect()
}

fn plain(text: impl Into<String>) -> (Style, String) {
    (Style::new(), text.into())
}

/// The heading, what happened, and the findings.
pub fn run(judged: &Judged, width: usize) -> String {
    let report = &judged.report;
    let body = match judged.inputs.as_ref().map(|inputs| &inputs.purpose) {
        _ if report.verdict == Verdict::Rejected && !report.hooks.is_empty() => String::new(),
        _ if !report.hooks.is_empty() => {
            table(&report.hooks.iter().map(hook_line).collect::<Vec<_>>())
        }
        Some(Purpose::Try {}) => tried(report),
        _ if !report.probes.is_empty() => probes(report),
        Some(Purpose::Run {}) => steps(report),
        _ => String::new(),
    };
    format!("{}\n{body}{}", heading(judged), findings(judged, width))
}

pub fn heading(judged: &Judged) -> String {
    let report = &judged.report;
    let name = if report.scenario.is_empty() {
        judged
            .receipt
            .as_deref()
            .map(shell_word)
            .unwrap_or_default()
    } else {
        report.title()
    };
    let sandbox = judged.isolation.first().map(|(_, name)| {
        format!(
            ", {name} sandbox, {:.1} s",
            judged.duration_ms as f64 / 1000.0
        )
    });
    let client = Some(&report.client)
        .filter(|client| !client.name.is_empty())
        .map(|client| format!("on {} {}", client.name, client.version));
    let verdict = paint(
        style_of(report.verdict),
        &report.verdict.word().to_uppercase(),
    );
    format!(
        "{verdict} {} {}",
        paint(BOLD, &name),
        paint(
            DIM,
            &(client.unwrap_or_default() + &sandbox.unwrap_or_default())
        )
    )
}

pub fn findings(judged: &Judged, width: usize) -> String {
    // All else that is wrong with a run that was cut short follows from that.
    let cut_short = judged
        .report
        .findings
        .iter()
        .position(|finding| finding.rule == RUN_FINISHED.id);
    let all = cut_short.map_or(&judged.report.findings[..], |at| {
        &judged.report.findings[at..=at]
    });
    let shown: String = all
        .iter()
        .take(MAX_FINDINGS)
        .map(|finding| format!("\n{}", diagnostic::finding(finding, judged, width)))
        .collect();
    let more = all
        .len()
        .checked_sub(MAX_FINDINGS)
        .filter(|more| *more > 0)
        .map(|more| format!("\n…and {more} more, which --json lists\n"));
    shown + &more.unwrap_or_default()
}

pub fn hook_line(hook: &HookLine) -> Vec<(Style, String)> {
    let (style, mark) = match hook.state {
        HookState::Sound => (GOOD, "ok"),
        HookState::Warning => (UNSURE, "warn"),
        HookState::NotExercised => (UNSURE, "not run"),
        HookState::Faulty => (BAD, "FAULT"),
    };
    let reached = match (hook.loaded, hook.ran) {
        (_, true) if hook.state <= HookState::Warning => "loaded, ran, took effect",
        (_, true) => "loaded, ran",
        (Some(true), _) => "loaded",
        (Some(false), _) => "not loaded",
        (None, _) => "declared",
    };
    let name = clipped(format!("{} {}", hook.event, hook.matcher).trim(), 40);
    let note = hook.problem.as_ref().unwrap_or(&hook.effect);
    vec![
        (style, mark.into()),
        plain(excerpt(&name)),
        (DIM, format!("{}:{}", hook.file, hook.line)),
        plain(format!("{reached}: {}", excerpt(note))),
    ]
}

/// Whether a finding cites this step's first row, as a missed expectation does.
fn missed(report: &Report, row: usize) -> bool {
    report.findings.iter().any(|finding| {
        finding.severity == Severity::Error
            && finding.span.is_some()
            && finding.rows.first() == Some(&row)
    })
}

fn probes(report: &Report) -> String {
    let mut rows = vec![
        [
            "probe",
            "process",
            "before it",
            "observed",
            "listed version",
        ]
        .map(|title| (DIM, title.to_owned()))
        .to_vec(),
    ];
    let mut before = Vec::new();
    for step in &report.steps {
        let Some(probe) = &step.probe else {
            before.push(step.label.as_str());
            continue;
        };
        let observed = (
            if missed(report, step.row) { BAD } else { BOLD },
            probe.observed.clone(),
        );
        let (process, version) = (
            step.process.clone().unwrap_or_default(),
            step.listed_version.clone().unwrap_or("-".into()),
        );
        rows.push(vec![
            plain(&probe.name),
            plain(process),
            plain(clipped(&std::mem::take(&mut before).join(", "), 44)),
            observed,
            plain(version),
        ]);
    }
    let runs = report
        .steps
        .iter()
        .flat_map(|step| &step.hook_runs)
        .filter(|run| report.built_in && run.witnesses.contains(&"marker"));
    let commands: BTreeSet<_> = runs
        .map(|run| (&run.command, &run.command_sha256))
        .collect();
    let commands: Vec<_> = commands
        .into_iter()
        .map(|(command, digest)| {
            vec![
                (DIM, format!("ran {command}")),
                (DIM, format!("sha256 {}", short(digest))),
            ]
        })
        .collect();
    table(&rows) + &table(&commands)
}

fn steps(report: &Report) -> String {
    let line = |step: &crate::gate::outcome::StepSummary| {
        let mark = if missed(report, step.row) {
            (BAD, "missed".into())
        } else {
            (GOOD, "ok".into())
        };
        let telling = step
            .hook_runs
            .iter()
            .filter(|run| run.under_test)
            .map(|run| run.event.as_str());
        let events = Vec::from_iter(telling.collect::<BTreeSet<_>>()).join(", ");
        let events = if events.is_empty() {
            events
        } else {
            format!(" (hooks: {events})")
        };
        vec![
            mark,
            plain(clipped(&step.label, 48)),
            plain(step.effects.join(", ") + &events),
        ]
    };
    table(
        &report
            .steps
            .iter()
            .filter(|step| step.line.is_some())
            .map(line)
            .collect::<Vec<_>>(),
    )
}

/// What each hook got, said and caused.
fn tried(report: &Report) -> String {
    let describe = |run: &RunSummary| {
        let time = run
            .duration_ms
            .map(|ms| format!(" in {ms} ms"))
            .unwrap_or_default();
        let place = run.declared_at.clone().unwrap_or_else(|| run.owner.clone());
        let facts = [
            (
                "got",
                run.input
                    .clone()
                    .unwrap_or("(not observable for this form of hook)".into()),
            ),
            ("stdout", run.stdout.trim().into()),
            ("stderr", run.stderr.trim().into()),
            (
                "exit",
                run.exit
                    .map(|exit| format!("{exit}{time}"))
                    .unwrap_or_default(),
            ),
            ("caused", run.effect.clone()),
        ];
        let line = |(name, text): (&str, String)| {
            format!(
                "    {} {}\n",
                paint(DIM, &format!("{name:<6}")),
                printable(&text).replace('\n', "\n           ")
            )
        };
        let facts: String = facts
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .map(line)
            .collect();
        format!(
            "\n  {} {} {}\n{facts}",
            paint(BOLD, &run.event),
            paint(DIM, &place),
            printable(&excerpt(&run.command))
        )
    };
    let runs: String = report
        .steps
        .iter()
        .flat_map(|step| &step.hook_runs)
        .filter(|run| run.owner != "tenterhook")
        .map(describe)
        .collect();
    let effects: Vec<&str> = report
        .steps
        .iter()
        .flat_map(|step| &step.effects)
        .map(String::as_str)
        .collect();
    format!(
        "{}\n  {} {}\n",
        if runs.is_empty() {
            "\n  No hook ran.\n"
        } else {
            &runs
        },
        paint(BOLD, "Result:"),
        effects.join(", ")
    )
}

/// What the runs do not prove, and how to replay them.
pub fn closing(
    all: &[Judged],
    receipts: Option<&std::path::Path>,
    replayed: bool,
    columns: Option<usize>,
) -> String {
    let mut lines = Vec::new();
    if let [Judged { report, .. }] = all {
        let control = report.control.as_ref().filter(|control| control.caught);
        let control = control.map(|control| {
            format!(
                " Negative control: {} was caught by {}.",
                control.name, control.rule
            )
        });
        lines.push(format!(
            "{}.{}",
            count(report.model_requests, "model request"),
            control.unwrap_or_default()
        ));
    }
    let mut limits: Vec<&String> = Vec::new();
    for limit in all.iter().flat_map(|judged| &judged.report.limits) {
        if !limits.contains(&limit) && (all.len() == 1 || !limit.starts_with("It shows")) {
            limits.push(limit);
        }
    }
    lines.extend((!limits.is_empty()).then(|| {
        format!(
            "Limits: {}",
            limits.into_iter().cloned().collect::<Vec<_>>().join(" ")
        )
    }));
    let signers: BTreeSet<Option<&String>> = all
        .iter()
        .map(|judged| judged.report.signed_by.as_ref())
        .collect();
    let authorship = match signers.iter().copied().collect::<Option<Vec<_>>>() {
        Some(signers) => {
            format!(
                "Authenticated: signed by {}.",
                signers.into_iter().cloned().collect::<Vec<_>>().join(", ")
            )
        }
        None => "Not authenticated: no signature was verified (see --sign and --signers).".into(),
    };
    lines.push(if replayed {
        format!("This is a replay of stored evidence, not a new run. {authorship}")
    } else {
        authorship
    });
    let replay = receipts.map(|path| {
        format!(
            "Replay: {}\n",
            paint(BOLD, &format!("tenterhook replay {}", shell_word(path)))
        )
    });
    format!(
        "\n{}\n{}",
        paint(
            DIM,
            &Vec::from_iter(
                lines
                    .iter()
                    .map(|line| wrapped(line, columns.unwrap_or(usize::MAX)))
            )
            .join("\n")
        ),
        replay.unwrap_or_default()
    )
}

/// Breaks a line between words.
fn wrapped(text: &str, width: usize) -> String {
    let (mut lines, mut length) = (String::new(), 0);
    for word in text.split(' ') {
        let size = word.chars().count();
        let fits = length + 1 + size <= width;
        lines.extend((length > 0).then_some(if fits { ' ' } else { '\n' }));
        length = if length > 0 && fits {
            length + 1 + size
        } else {
            size
        };
        lines.push_str(word);
    }
    lines
}
