//! Edits of what the guest did, in stored receipts.

use std::collections::BTreeMap;

use serde_json::json;

use crate::controls::Forgery;
use crate::evidence::Breach;
use crate::format::journal::Entry;
use crate::format::sandbox::Ending;
use crate::gate::Judgement;
use crate::rules::Rule;
use crate::testing::{find, find_all, forged};
use crate::verdict::Problem;

const LIFECYCLE: &str = "lifecycle-embedded";
const EVERY_STEP: &str = "every-step-claude-code";

const LOOK: &[&str] = &["\"look\"", "dangerous"];
const COPIES: &[&str] = &["\"copies\""];

fn without_row(receipt: &str, texts: &[&str]) -> Judgement {
    forged(receipt, |sound| {
        Forgery::of(sound).delete(find(sound, texts)?).finish()
    })
}

#[test]
fn a_step_that_lacks_its_last_op_is_incomplete() {
    let breaches = without_row(EVERY_STEP, LOOK).breaches();
    assert!(
        matches!(breaches[..], [Breach::IncompleteStep { .. }]),
        "{breaches:?}"
    );
}

#[test]
fn a_step_that_is_to_be_back_dated_needs_its_row() {
    let breaches = without_row(EVERY_STEP, &["\"backdate\""]).only_breaches();
    assert!(
        matches!(breaches[..], [Breach::MissingBackdate { .. }]),
        "{breaches:?}"
    );
}

#[test]
fn a_look_is_for_the_patterns_that_the_plan_gives() {
    let judgement = forged(EVERY_STEP, |sound| {
        Forgery::of(sound)
            .set_field(find(sound, LOOK)?, "found", json!({}))
            .finish()
    });
    assert_eq!(judgement.only_breaches(), [Breach::OtherOp]);
}

#[test]
fn a_row_of_a_kind_that_its_step_does_not_call_for_is_unplanned() {
    let survey = Entry::Survey {
        files: BTreeMap::new(),
        settings: String::new(),
    };
    let judgement = forged(LIFECYCLE, |sound| {
        let row = find(sound, COPIES)?;
        Forgery::of(sound)
            .delete(row)
            .insert_after(row, survey)
            .finish()
    });
    judgement.assert_has(Breach::UnplannedOp);
}

#[test]
fn a_switch_is_set_in_its_own_file_and_alone() {
    for (field, new) in [("path", "/sandbox/other.json"), ("text", "{}")] {
        let judgement = forged(LIFECYCLE, |sound| {
            let disabling = find(sound, &["\"write\"", "false"])?;
            Forgery::of(sound).set_field(disabling, field, new).finish()
        });
        judgement.assert_has(Breach::OtherOp);
    }
}

#[test]
fn an_inline_plugin_has_one_copy() {
    let judgement = forged(LIFECYCLE, |sound| {
        let row = find(sound, COPIES)?;
        let copy = json!(sound.entry(row))["copies"][0].clone();
        Forgery::of(sound).set_field(row, "copies/+", copy).finish()
    });
    assert_eq!(judgement.only_breaches(), [Breach::OtherFilesOnDisk]);
}

#[test]
fn an_inline_plugins_copy_is_the_build_last_staged() {
    let judgement = forged(LIFECYCLE, |sound| {
        let later_digest = sound.spec().inputs.builds[1].digest.as_str();
        Forgery::of(sound)
            .set_field(find(sound, COPIES)?, "copies/0/digest", later_digest)
            .finish()
    });
    assert_eq!(judgement.only_breaches(), [Breach::OtherFilesOnDisk]);
}

#[test]
fn a_run_that_gave_up_says_so_and_is_not_blamed_for_its_last_step() {
    let judgement = forged(LIFECYCLE, |sound| {
        let last_probe = *find_all(sound, &["\"step\"", "probe"]).last()?;
        let close = sound.last_row()?;
        Forgery::of(sound)
            .delete_all(last_probe + 1..close)
            .set_field(close, "stopped", "it gave up")
            .finish()
    });
    judgement.assert_has(Breach::Unfinished {
        ending: Ending::Exited,
        stopped: Some("it gave up".into()),
        last_words: String::new(),
    });
    assert!(!judgement.breaks(Rule::JournalWhole));
    assert!(!judgement.breaks(Rule::ExpectBuild));
    assert_eq!(judgement.probes.len(), 7);
}

#[test]
fn the_tripwires_rows_do_not_count_to_a_steps_limit_and_only_twenty_are_cited() {
    let request = "CONNECT example.invalid:443";
    let times = 10_001;
    let judgement = forged(EVERY_STEP, |sound| {
        let attempts = vec![
            Entry::Tripwire {
                line: request.into(),
                model: false,
                tree: None,
            };
            times
        ];
        let mut forgery = Forgery::of(sound);
        forgery
            .entries_at(sound.plain_turn()?.sent)
            .extend(attempts);
        forgery.finish()
    });
    let finding = judgement.only_finding();
    assert_eq!(
        finding.problem,
        Problem::NetworkTried {
            request: request.into(),
            times
        }
    );
    assert_eq!(finding.rows.len(), 20);
}

#[test]
fn an_unfinished_runs_last_words_keep_their_order() {
    let log = |raw: &str| Entry::Log {
        process: "A".into(),
        raw: raw.into(),
    };
    let judgement = forged(LIFECYCLE, |sound| {
        let last_probe = *find_all(sound, &["\"step\"", "probe"]).last()?;
        let close = sound.last_row()?;
        Forgery::of(sound)
            .delete_all(last_probe + 1..close)
            .insert_after(last_probe, log("first"))
            .insert_after(last_probe, log("second"))
            .set_field(close, "stopped", "it gave up")
            .finish()
    });
    judgement.assert_has(Breach::Unfinished {
        ending: Ending::Exited,
        stopped: Some("it gave up".into()),
        last_words: "first\nsecond".into(),
    });
}
