//! The catalogue on the stored receipts. The program's own tests add receipts of users' plugins.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::*;
use crate::gate::evaluate;
use crate::journal::{Entry, Row};
use crate::receipt::{Opened, open_all};

/// Each receipt in `receipts/`: its name, its files and its evidence.
pub fn stored() -> Vec<(String, Files, Evidence)> {
    receipts_in("receipts")
}

/// The same for the runs with model turns.
pub fn redacted() -> Vec<(String, Files, Evidence)> {
    receipts_in("fixtures/redacted")
}

fn receipts_in(folder: &str) -> Vec<(String, Files, Evidence)> {
    let all = open_all(&repository(folder))
        .unwrap()
        .into_iter()
        .map(|opened| {
            let name = opened
                .path
                .file_name()
                .unwrap()
                .to_string_lossy()
                .into_owned();
            let files = opened.files().unwrap();
            let evidence = Evidence::read(&files, None).unwrap();
            (name, files, evidence)
        });
    all.collect()
}

/// Looks into a stored or redacted receipt, as the gate has read it.
pub fn inspect<T>(name: &str, look: impl Fn(&Forgery<'_>) -> T) -> T {
    static READ: Mutex<BTreeMap<String, Evidence>> = Mutex::new(BTreeMap::new());
    let read = || {
        let folders = ["receipts", "fixtures/redacted"].map(|folder| repository(folder).join(name));
        let files = Opened::folder(folders.iter().find(|folder| folder.exists()).unwrap())
            .files()
            .unwrap();
        Evidence::read(&files, None).unwrap()
    };
    let evidence = READ
        .lock()
        .unwrap()
        .entry(name.into())
        .or_insert_with(read)
        .clone();
    with_sound(&Files::default(), &evidence, &Report::default(), look).unwrap()
}

/// The report on it after an edit.
#[track_caller]
pub fn forged(name: &str, forge: impl Fn(&mut Forgery<'_>) -> Option<()>) -> Report {
    let edited = inspect(name, |sound| {
        let mut forgery = sound.clone();
        forge(&mut forgery).and_then(|()| forgery.finish())
    });
    evaluate(&edited.expect("the receipt holds nothing to edit in this way"))
}

/// The report after one value is changed in the first row that holds these texts.
#[track_caller]
pub fn with_value(name: &str, texts: &[&str], path: &str, new: impl Into<Value> + Clone) -> Report {
    forged(name, |f| f.set(f.find(texts)?, path, new.clone()))
}

impl Forgery<'_> {
    /// The first row that holds all these texts, in its fields or in its `raw`.
    pub fn find(&self, texts: &[&str]) -> Option<usize> {
        self.find_all(texts).first().copied()
    }

    pub fn find_all(&self, texts: &[&str]) -> Vec<usize> {
        let holds = |entry: &Entry| {
            let whole = format!(
                "{} {}",
                serde_json::json!(entry),
                entry.raw().unwrap_or_default()
            );
            texts.iter().all(|text| whole.contains(text))
        };
        self.rows(holds).collect()
    }

    pub fn entry(&self, row: usize) -> &Entry {
        self.case.entry(row)
    }

    pub fn edit_inputs(&mut self, edit: impl FnOnce(&mut crate::inputs::Inputs)) -> Option<()> {
        edit(self.inputs());
        Some(())
    }
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The verdict on the lifecycle after this corruption.
fn trial(client: &str, control: &Control) -> Trial {
    let is_wanted = |inputs: &crate::inputs::Inputs| {
        inputs.scenario.name == "lifecycle" && inputs.pin.client == client
    };
    let (_, files, evidence) = stored()
        .into_iter()
        .find(|(.., evidence)| evidence.inputs.as_ref().is_some_and(is_wanted))
        .unwrap();
    with_sound(&files, &evidence, &evaluate(&evidence), |sound| {
        control.try_on(sound)
    })
    .unwrap()
}

#[test]
fn every_rule_has_a_control_and_no_name_is_used_twice() {
    let own = crate::client::ALL
        .iter()
        .flat_map(|client| client.forger().catalogue());
    let all: Vec<&Control> = GENERAL.into_iter().flatten().chain(own).collect();
    for rule in crate::client::all_rules() {
        assert!(
            all.iter().any(|control| control.rule == rule),
            "{} has no control",
            rule.id
        );
    }
    assert_eq!(
        all.iter()
            .map(|control| control.name)
            .collect::<BTreeSet<_>>()
            .len(),
        all.len()
    );
}

#[test]
fn evidence_at_odds_is_rejected_and_agreed_bad_news_fails() {
    let mut wrong = Vec::new();
    for (name, files, evidence) in stored() {
        let forger = crate::client::named(&evidence.inputs.as_ref().unwrap().pin.client)
            .unwrap()
            .forger();
        let trials = run(&files, &evidence, &evaluate(&evidence));
        assert!(
            trials
                .iter()
                .filter(|trial| trial.outcome == Outcome::Caught)
                .count()
                > 80,
            "{name}"
        );
        for (control, trial) in catalogue(forger).zip(trials) {
            // What is only a warning for a user's plugin may fail the synthetic one.
            let fits = |verdict| {
                verdict == control.earns
                    || (control.earns, verdict) == (Verdict::Pass, Verdict::Fail)
            };
            if trial.outcome == Outcome::Missed || !trial.verdict.is_none_or(fits) {
                wrong.push(format!("{name}: {trial:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_corruption_that_only_another_rule_sees_is_missed() {
    let trial = trial(
        "codex",
        &rejected("misfiled", &rules::CLEAN_EXIT, |f| f.delete([0])),
    );
    assert_eq!(
        (trial.outcome, trial.verdict),
        (Outcome::Missed, Some(Verdict::Rejected))
    );
}

#[test]
fn a_warning_does_not_catch_what_must_not_pass() {
    let chatter: Forge = |f| {
        let life = &f.case.course.lives[0];
        f.insert_after(
            life.start,
            Entry::Log {
                process: life.name.clone(),
                raw: "hello".into(),
            },
        )
    };
    assert_eq!(
        trial(
            "claude-code",
            &warned("", &rules::FRAMES_UNDERSTOOD, chatter)
        )
        .outcome,
        Outcome::Caught
    );
    assert_eq!(
        trial(
            "claude-code",
            &rejected("", &rules::FRAMES_UNDERSTOOD, chatter)
        )
        .outcome,
        Outcome::Missed
    );
}

#[test]
fn a_finding_that_the_sound_receipt_had_catches_nothing() {
    let mut findings = Findings::default();
    findings.fail(&rules::CLEAN_EXIT, "process A exited 1");
    let before = Report {
        verdict: Verdict::Fail,
        findings: findings.0.clone(),
        ..Report::default()
    };
    findings.fail(&rules::CLEAN_EXIT, "process A exited 1");
    let (after, control) = (
        Report {
            findings: findings.0,
            ..before.clone()
        },
        failed("", &rules::CLEAN_EXIT, |_| None),
    );
    assert!(!control.is_caught(&before, &before) && control.is_caught(&before, &after));
}

#[test]
fn a_step_may_hold_ten_thousand_rows_and_no_more() {
    let (.., sound) = stored().swap_remove(0);
    let is_step = |row: &&Arc<Row>| matches!(row.entry, Entry::Step { .. });
    let in_the_first = sound.rows[2..]
        .iter()
        .take_while(|row| !is_step(row))
        .count();
    for (rows, verdict) in [(10_000, Verdict::Pass), (10_001, Verdict::Rejected)] {
        let (mut evidence, wait) = (
            sound.clone(),
            Arc::new(Row::new(Entry::Wait {
                reason: String::new(),
                ms: 1,
            })),
        );
        evidence.rows.splice(2..2, vec![wait; rows - in_the_first]);
        assert_eq!(evaluate(&evidence).verdict, verdict);
    }
}

#[test]
fn a_completion_after_the_result_is_legitimate() {
    let late = |sound: &Forgery<'_>| {
        let ended = |row: usize| {
            sound
                .reading
                .turns
                .get(&sound.case.course.phase_of[row])?
                .ended
        };
        sound
            .reading
            .announced
            .iter()
            .filter_map(|hook| hook.answered)
            .any(|row| ended(row).is_some_and(|end| end < row))
    };
    let captured = stored().into_iter().filter(|(_, files, evidence)| {
        let report = evaluate(evidence);
        report.verdict == Verdict::Pass && with_sound(files, evidence, &report, late).unwrap()
    });
    assert!(
        captured.count() > 0,
        "keep a passing receipt in which a hook answers after its prompt's result"
    );
}
