//! What the negative controls made of one receipt, for a terminal.

use tenterhook_core::controls::{ControlResult, Outcome};
use tenterhook_core::rules::{Group, Rule};

use super::style::{BAD, BOLD, DIM, GOOD, headings, paint, plain, table};

const GROUPS: [(Group, &str); 5] = [
    (Group::Receipt, "receipt"),
    (Group::Evidence, "evidence"),
    (Group::Expectation, "expectation"),
    (Group::Hook, "hook"),
    (Group::Audit, "audit"),
];

/// A line for each group of rules, then each miss, then the rules that no control could test on
/// this receipt.
pub fn summary(results: &[ControlResult]) -> String {
    if results.is_empty() {
        let why = "No controls: a rejected receipt cannot show what the gate would catch.";
        return format!("\n{}\n", paint(DIM, why));
    }
    let caught = with_outcome(results, Outcome::Caught).count();
    let missed = with_outcome(results, Outcome::Missed).count();
    let style = if missed == 0 { GOOD } else { BAD };
    let tally = paint(style, &format!("{caught} of {} caught", caught + missed));
    let mut text = format!(
        "\n{} {tally}\n{}",
        paint(BOLD, "Controls:"),
        by_group(results)
    );

    for ControlResult { rule, name, .. } in with_outcome(results, Outcome::Missed) {
        text += &format!(
            "  {} `{rule}` did not catch `{name}`. That is a fault in tenterhook; please report \
             it with this receipt.\n",
            paint(BAD, "MISSED")
        );
    }
    let untried = untried_rules(results).join(", ");
    if !untried.is_empty() {
        text += &paint(DIM, &format!("No control applies here for: {untried}."));
        text.push('\n');
    }
    text
}

fn with_outcome(
    results: &[ControlResult],
    outcome: Outcome,
) -> impl Iterator<Item = &ControlResult> {
    results
        .iter()
        .filter(move |result| result.outcome == outcome)
}

fn by_group(results: &[ControlResult]) -> String {
    let mut rows = vec![headings(["rules", "caught", "missed", "not applicable"])];
    for (group, name) in GROUPS {
        let mut row = vec![plain(name)];
        for outcome in [Outcome::Caught, Outcome::Missed, Outcome::NotApplicable] {
            let rules =
                with_outcome(results, outcome).filter_map(|result| Rule::from_id(result.rule));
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

fn untried_rules(results: &[ControlResult]) -> Vec<&'static str> {
    let mut ids: Vec<&str> = Rule::ALL.iter().map(|rule| rule.id()).collect();
    for result in results
        .iter()
        .filter(|result| result.outcome != Outcome::NotApplicable)
    {
        ids.retain(|id| *id != result.rule);
    }
    ids
}
