//! The claims on a receipt's page: each finding, hook, probe and rule, with the rows or files that it opens to.

use std::collections::{BTreeMap, BTreeSet};

use super::timeline::{end_of, missed_rows};
use crate::gate::outcome::{HookLine, HookState, Report, RunSummary, StepSummary};
use crate::inputs::Purpose;
use crate::journal::{Direction, Entry};
use crate::receipt::{self, Authorship, Evidence, Files};
use crate::report::notes_on;
use crate::rules::{Finding, Group, Rule, Severity};
use crate::run::Judged;
use crate::text::clipped;

pub struct Section {
    pub title: &'static str,
    pub claims: Vec<Claim>,
}

#[derive(Default)]
pub struct Claim {
    /// The class that colours it, and its word.
    pub state: (&'static str, String),
    pub id: String,
    pub text: String,
    pub notes: Vec<(&'static str, String)>,
    pub rows: Vec<usize>,
    pub open: bool,
}

pub fn sections(judged: &Judged, evidence: &Evidence, files: &Files) -> Vec<Section> {
    let (report, expected) = (&judged.report, expected_keys(judged).unwrap_or_default());
    let own = crate::client::named(&report.client.name).map_or(&[][..], |client| client.rules());
    let rules = |title, group| {
        let of_group = crate::rules::RULES
            .iter()
            .chain(own)
            .filter(|rule| rule.group == group);
        Section {
            title,
            claims: of_group
                .filter_map(|one| rule(one, judged, &expected, evidence, files))
                .collect(),
        }
    };
    let findings = report.findings.iter().enumerate().map(|(at, one)| Claim {
        open: at < 3,
        ..finding(one, judged)
    });
    let sections = [
        Section {
            title: "Findings",
            claims: findings.collect(),
        },
        Section {
            title: "Hooks",
            claims: hooks(report),
        },
        Section {
            title: "Probes",
            claims: probes(judged, evidence),
        },
        rules("Rules on expectations", Group::Expectation),
        rules("Rules on hooks", Group::Hook),
        rules("Rules on the evidence", Group::Evidence),
        rules("Rules on the receipt", Group::Receipt),
    ];
    sections
        .into_iter()
        .filter(|section| !section.claims.is_empty())
        .collect()
}

fn finding(finding: &Finding, judged: &Judged) -> Claim {
    Claim {
        state: if finding.severity == Severity::Error {
            ("fail", "error".into())
        } else {
            ("warn", "warning".into())
        },
        id: finding.rule.into(),
        text: finding.message.clone(),
        notes: notes_on(finding, judged),
        rows: finding.rows.clone(),
        ..Claim::default()
    }
}

/// Each declared hook, as `check` found it.
fn hooks(report: &Report) -> Vec<Claim> {
    let mut rows: BTreeMap<(&str, &str), Vec<usize>> = BTreeMap::new();
    for run in report
        .steps
        .iter()
        .flat_map(|step| &step.hook_runs)
        .filter(|run| run.under_test)
    {
        rows.entry((run.declared_at.as_deref().unwrap_or_default(), &run.event))
            .or_default()
            .extend(&run.rows);
    }
    let hook = |hook: &HookLine| {
        let (class, word) = match hook.state {
            HookState::Sound => ("pass", "ok"),
            HookState::Warning => ("warn", "warning"),
            HookState::NotExercised => ("warn", "not run"),
            HookState::Faulty => ("fail", "fault"),
        };
        let place = format!("{}:{}", hook.file, hook.line);
        Claim {
            state: (class, word.into()),
            id: format!("{} {}", hook.event, hook.matcher),
            text: hook.problem.as_ref().unwrap_or(&hook.effect).clone(),
            rows: rows
                .get(&(&*place, &*hook.event))
                .cloned()
                .unwrap_or_default(),
            notes: vec![("declared at", place), ("command", hook.command.clone())],
            open: false,
        }
    };
    report.hooks.iter().map(hook).collect()
}

fn probes(judged: &Judged, evidence: &Evidence) -> Vec<Claim> {
    let (report, missed) = (&judged.report, missed_rows(&judged.report));
    let probe = |(index, step): (usize, &StepSummary)| {
        let probe = step.probe.as_ref()?;
        // The rows of the hooks under test come first, since the observation rests on them.
        let runs = step.hook_runs.iter().filter(|run| run.under_test);
        let telling: BTreeSet<usize> = runs.flat_map(|run| run.rows.iter().copied()).collect();
        let others =
            (step.row..end_of(report, index, evidence)).filter(|row| !telling.contains(row));
        let listed = step
            .listed_version
            .as_ref()
            .map(|version| format!(", which listed version {version}"));
        Some(Claim {
            state: (
                if missed.contains(&step.row) {
                    "fail"
                } else {
                    "seen"
                },
                probe.observed.clone(),
            ),
            id: probe.name.clone(),
            text: format!(
                "in process {}{}",
                step.process.as_deref().unwrap_or("-"),
                listed.unwrap_or_default()
            ),
            rows: telling.iter().copied().chain(others).collect(),
            ..Claim::default()
        })
    };
    report.steps.iter().enumerate().filter_map(probe).collect()
}

/// The keys of the scenario's expectations that apply to this client.
fn expected_keys(judged: &Judged) -> Option<BTreeSet<String>> {
    let scenario: toml::Table = judged.inputs.as_ref()?.scenario.text.parse().ok()?;
    let applies = |table: &&toml::Value| {
        table
            .get("client")
            .and_then(toml::Value::as_str)
            .is_none_or(|only| only == judged.report.client.name)
    };
    let expects = scenario
        .get("step")?
        .as_array()?
        .iter()
        .filter(applies)
        .filter_map(|step| step.get("expect"));
    let tables = expects.flat_map(|expect| {
        expect
            .as_array()
            .map_or(std::slice::from_ref(expect), Vec::as_slice)
    });
    Some(
        tables
            .filter(applies)
            .filter_map(toml::Value::as_table)
            .flat_map(|table| table.keys().cloned())
            .collect(),
    )
}

/// An expectation's claim quotes the keys that ask for it.
fn keys_of(rule: &Rule) -> impl Iterator<Item = &'static str> {
    rule.claim.split('`').skip(1).step_by(2)
}

/// None for a rule that this run is not held to.
fn rule(
    rule: &Rule,
    judged: &Judged,
    expected: &BTreeSet<String>,
    evidence: &Evidence,
    files: &Files,
) -> Option<Claim> {
    let (report, purpose) = (
        &judged.report,
        judged.inputs.as_ref().map(|inputs| &inputs.purpose),
    );
    let found: Vec<&Finding> = report
        .findings
        .iter()
        .filter(|finding| finding.rule == rule.id)
        .collect();
    let is_allowed =
        matches!(purpose, Some(Purpose::Check { allow, .. }) if allow.contains(rule.id));
    let (class, word) = match rule.group {
        _ if found
            .iter()
            .any(|finding| finding.severity == Severity::Error) =>
        {
            ("fail", "broken")
        }
        _ if !found.is_empty() => ("warn", "warning"),
        Group::Hook if !matches!(purpose, Some(Purpose::Check { .. })) => return None,
        Group::Expectation if !keys_of(rule).any(|key| expected.contains(key)) => return None,
        _ if is_allowed => ("idle", "allowed"),
        _ if rule.id == "receipt-signed" && evidence.authorship == Authorship::Unchecked => {
            ("idle", "not asked")
        }
        // What was not found in bad evidence is not shown to be absent.
        _ if report.verdict == crate::rules::Verdict::Rejected => ("idle", "no finding"),
        Group::Hook => ("pass", "no finding"),
        Group::Expectation | Group::Evidence | Group::Receipt => ("pass", "held"),
    };
    let mut notes = Vec::from_iter(
        found
            .iter()
            .map(|finding| ("found", finding.message.clone())),
    );
    // The detail is worded for a rule that is broken.
    notes.extend((!found.is_empty()).then(|| ("note", rule.detail.to_owned())));
    let text = |name: &str| {
        Some(clipped(
            &String::from_utf8_lossy(files.bytes.get(name)?),
            super::LISTED,
        ))
    };
    notes.extend(
        files_read_by(rule)
            .iter()
            .filter_map(|name| Some((*name, text(name)?))),
    );
    let cited: BTreeSet<usize> = found
        .iter()
        .flat_map(|finding| &finding.rows)
        .copied()
        .collect();
    let rows = if cited.is_empty() {
        rows_read_by(rule, judged, evidence)
    } else {
        cited.into_iter().collect()
    };
    Some(Claim {
        state: (class, word.into()),
        id: rule.id.into(),
        text: rule.claim.into(),
        notes,
        rows,
        open: false,
    })
}

fn files_read_by(rule: &Rule) -> &'static [&'static str] {
    match rule.id {
        "receipt-sealed" => &[receipt::SUMS],
        "receipt-signed" => &[receipt::SIGNATURE],
        "inputs-genuine" => &[receipt::INPUTS],
        "readback-matches" => &[receipt::READBACK],
        "isolation-held" => &[receipt::CONTAINER],
        "run-finished" => &[receipt::EXECUTION],
        "report-agrees" => &[receipt::REPORT],
        _ => &[],
    }
}

/// A rule that holds cites nothing, so its claim opens to the kinds of rows that it is about.
fn rows_read_by(rule: &Rule, judged: &Judged, evidence: &Evidence) -> Vec<usize> {
    let hooks = |wanted: fn(&RunSummary) -> bool| {
        let runs = judged.report.steps.iter().flat_map(|step| &step.hook_runs);
        runs.filter(|run| wanted(run))
            .flat_map(|run| run.rows.iter().copied())
            .collect()
    };
    let kinds = |wanted: &dyn Fn(&Entry) -> bool| {
        (0..evidence.rows.len())
            .filter(|seq| wanted(&evidence.rows[*seq].entry))
            .collect()
    };
    let saying = |words: &[&str]| {
        kinds(&|entry| match entry {
            Entry::Frame { raw, .. } | Entry::Marker { raw, .. } => {
                words.iter().any(|word| raw.contains(word))
            }
            _ => false,
        })
    };
    match rule.id {
        "isolation-held" => kinds(&|entry| matches!(entry, Entry::Open { .. })),
        "run-finished" | "journal-whole" => {
            kinds(&|entry| matches!(entry, Entry::Open { .. } | Entry::Close { .. }))
        }
        _ if rule.group == Group::Receipt => Vec::new(),
        "steps-as-planned" | "client-can" => kinds(&|entry| {
            matches!(
                entry,
                Entry::Step { .. }
                    | Entry::Write { .. }
                    | Entry::Frame {
                        dir: Direction::ToClient,
                        ..
                    }
            )
        }),
        "launch-as-planned" => kinds(&|entry| matches!(entry, Entry::Start { .. })),
        "files-as-built" | "update-delivered" => {
            kinds(&|entry| matches!(entry, Entry::Stage { .. } | Entry::Copies { .. }))
        }
        "commands-succeeded" => kinds(&|entry| matches!(entry, Entry::Exec { .. })),
        "process-life" => kinds(&|entry| matches!(entry, Entry::Start { .. } | Entry::Exit { .. })),
        "clean-exit" => kinds(&|entry| matches!(entry, Entry::Hangup { .. } | Entry::Exit { .. })),
        "requests-whole" | "expect-model" => {
            kinds(&|entry| matches!(entry, Entry::ModelRequest(_)))
        }
        "no-network" => kinds(&|entry| matches!(entry, Entry::Tripwire { .. })),
        "no-leftovers" => kinds(&|entry| matches!(entry, Entry::Survey { .. })),
        "expect-file" => kinds(&|entry| matches!(entry, Entry::Look { .. })),
        "client-identity" => saying(&[&judged.report.client.version, "\"pid\""]),
        "permission-mode" => saying(&["permission_mode", "permissionMode", "approvalPolicy"]),
        "controls-answered" => {
            saying(&["\"control_re", "\"result\":{", "\"method\":\"initialize\""])
        }
        "turns-complete" | "no-model-use" => saying(&["\"type\":\"result\"", "\"turn/completed\""]),
        "reload-succeeded" => saying(&["reload", "error_count"]),
        "settings-read-back" => saying(&["get_settings", "\"effective\"", "config/read"]),
        "loaded-state-fits" | "plugin-loaded" => saying(&["\"plugins\"", "\"pluginId\""]),
        "trust-honoured" => saying(&["trust"]),
        "blocker-held" => hooks(|run| run.owner == "tenterhook"),
        "startup-fits" => hooks(|run| run.event == "SessionStart"),
        "hooks-paired" | "witnesses-agree" | "tools-present" => hooks(|_| true),
        _ if rule.group == Group::Evidence => kinds(&Entry::is_from_client),
        _ => hooks(|run| run.under_test),
    }
}
