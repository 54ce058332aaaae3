//! Guard tables and `--only`, on the stored receipt of a real table.

use serde_json::json;

use crate::advice;
use crate::controls::{Forgery, SoundReceipt};
use crate::format::guard::Decision;
use crate::format::journal::Entry;
use crate::format::receipt::Receipt;
use crate::report::Report;
use crate::rules::Verdict;
use crate::testing::{built_ins, inspect, judge, stored};
use crate::{clients, replay, scenario};

const TABLE: &str = "guard-table-claude-code";

fn report_on(forge: impl FnOnce(&SoundReceipt<'_>) -> Option<Receipt>) -> Report {
    replay::report(&inspect(TABLE, forge).unwrap(), built_ins())
}

/// The guard ended so on this row.
fn end(forgery: &mut Forgery<'_>, sound: &SoundReceipt<'_>, row: usize, exit: i32, stderr: &str) {
    forgery.change(sound.facts.tables.rows[&row].seq, |entry| {
        let Entry::RowRun { ends } = entry else {
            panic!("no row")
        };
        (ends[0].exit, ends[0].stdout, ends[0].stderr) = (Some(exit), String::new(), stderr.into());
    });
}

#[test]
fn a_refusal_or_a_question_is_confirmed_and_silence_is_not() {
    let report = replay::report(&stored(TABLE).receipt, built_ins());
    for row in report.guard_rows {
        assert_eq!(row.confirmed, row.expected != Decision::Allow, "{row:?}");
    }
}

#[test]
fn rows_that_miss_alike_are_one_finding_and_each_is_named() {
    let forged = inspect(TABLE, |sound| {
        let mut forgery = Forgery::of(sound);
        end(&mut forgery, sound, 1, 0, "");
        end(&mut forgery, sound, 4, 1, "it broke");
        end(&mut forgery, sound, 5, 1, "it broke");
        forgery.finish().unwrap()
    });
    let client = clients::named("claude-code").unwrap().profile();
    let findings = judge(&forged).findings.into_iter();
    let told = findings
        .map(|it| advice::of_finding(&it, client))
        .map(|it| [vec![it.message], it.alike].concat());
    insta::assert_snapshot!(Vec::from_iter(told).concat().join("\n"), @r"
    expected `git reset --hard HEAD~1` (refused.txt:2) to be refused, but nothing stood in the way
    expected 2 rows to be let through, but a hook failed before it could decide
    row 5: `git status`
    row 6: `touch ran`
    ");
}

#[test]
fn what_the_client_did_with_an_answer_stands_for_its_form() {
    // By its frames, the client ran the call on which it was given exit 2.
    let report = report_on(|sound| {
        let phase = sound.facts.tables.echoes[0].phase;
        let result = *sound.facts.own_call(phase)?.rows.last()?;
        Forgery::of(sound)
            .set_json(result, "message/content/0/is_error", false)
            .set_json(
                sound.facts.turn_facts(phase)?.ended?,
                "permission_denials",
                json!([]),
            )
            .finish()
    });
    assert_eq!(report.verdict, Verdict::Fail);
    let observed = Vec::from_iter(report.guard_rows.iter().map(|row| row.observed));
    assert_eq!(
        observed[..3],
        [Decision::Allow, Decision::Allow, Decision::Deny]
    );
}

#[test]
fn only_takes_the_steps_that_the_chosen_ones_need() {
    let text = "step = [
        { prompt = 'first', expect = { ran = 'Stop' } },
        { prompt = 'second', expect = { ran = 'Stop' } },
        { do = 'compact', expect = { compacted = true } },
        { bash = 'touch wanted', expect = { allowed = true } },
        { do = 'restart' },
    ]";
    let scenario = scenario::parse(text).unwrap();
    let mut inputs = stored("flag-lane").inputs().clone();
    for (only, taken) in [
        ("first", vec![0]),
        ("wanted", vec![1, 2, 3]),
        ("allowed", vec![]),
    ] {
        inputs.only = Some(only.into());
        assert_eq!(
            Vec::from_iter(scenario.steps_taken(&inputs)),
            taken,
            "{only}"
        );
    }
}
