//! What the negative controls made of one receipt, for a terminal.

use tenterhook_core::controls::{Outcome, Trial};
use tenterhook_core::rules::{Group, Rule};

use super::style::{BAD, BOLD, DIM, GOOD, headings, paint, plain, table};

const GROUPS: [(Group, &str); 4] = [
    (Group::Receipt, "receipt"),
    (Group::Evidence, "evidence"),
    (Group::Expectation, "expectation"),
    (Group::Hook, "hook"),
];

/// A line for each group of rules, then each miss, then the rules that no control could test on
/// this receipt.
pub fn summary(trials: &[Trial]) -> String {
    if trials.is_empty() {
        let why = "No controls: a rejected receipt cannot show what the gate would catch.";
        return format!("\n{}\n", paint(DIM, why));
    }
    let caught = with_outcome(trials, Outcome::Caught).count();
    let missed = with_outcome(trials, Outcome::Missed).count();
    let style = if missed == 0 { GOOD } else { BAD };
    let tally = paint(style, &format!("{caught} of {} caught", caught + missed));
    let mut text = format!(
        "\n{} {tally}\n{}",
        paint(BOLD, "Controls:"),
        by_group(trials)
    );

    for Trial { rule, name, .. } in with_outcome(trials, Outcome::Missed) {
        text += &format!(
            "  {} `{rule}` did not catch `{name}`. That is a fault in tenterhook; please report \
             it with this receipt.\n",
            paint(BAD, "MISSED")
        );
    }
    let untried = untried_rules(trials).join(", ");
    if !untried.is_empty() {
        text += &paint(DIM, &format!("No control applies here for: {untried}."));
        text.push('\n');
    }
    text
}

fn with_outcome(trials: &[Trial], outcome: Outcome) -> impl Iterator<Item = &Trial> {
    trials.iter().filter(move |trial| trial.outcome == outcome)
}

fn by_group(trials: &[Trial]) -> String {
    let mut rows = vec![headings(["rules", "caught", "missed", "not applicable"])];
    for (group, name) in GROUPS {
        let mut row = vec![plain(name)];
        for outcome in [Outcome::Caught, Outcome::Missed, Outcome::NotApplicable] {
            let rules = with_outcome(trials, outcome).filter_map(|trial| Rule::from_id(trial.rule));
            row.push(plain(
                rules
                    .filter(|rule| rule.group() == group)
                    .count()
                    .to_string(),
            ));
        }
        rows.push(row);
    }
    table(&rows)
}

fn untried_rules(trials: &[Trial]) -> Vec<&'static str> {
    let mut ids: Vec<&str> = Rule::ALL.iter().map(|rule| rule.id()).collect();
    for trial in trials
        .iter()
        .filter(|trial| trial.outcome != Outcome::NotApplicable)
    {
        ids.retain(|id| *id != trial.rule);
    }
    ids
}
