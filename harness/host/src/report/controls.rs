//! What the negative controls made of one receipt, for a terminal.

use anstyle::Style;

use super::terminal::{BAD, BOLD, DIM, GOOD, paint, table};
use crate::gate::controls::{Outcome, Trial};
use crate::rules::Group;

/// A line for each group of rules, then each miss, then the rules that this receipt gave no control a hold on.
pub fn summary(trials: &[Trial]) -> String {
    if trials.is_empty() {
        return format!(
            "\n{}\n",
            paint(
                DIM,
                "No controls: a rejected receipt cannot show what the gate would catch."
            )
        );
    }
    let count = |trials: &[&Trial], outcome| {
        trials
            .iter()
            .filter(|trial| trial.outcome == outcome)
            .count()
    };
    let of_rule = |id: &'static str| trials.iter().filter(move |trial| trial.rule == id);
    let mut rows = vec![
        ["rules", "caught", "missed", "not applicable"]
            .map(|word| (DIM, word.to_owned()))
            .to_vec(),
    ];
    for (group, name) in [
        (Group::Receipt, "receipt"),
        (Group::Evidence, "evidence"),
        (Group::Expectation, "expectation"),
        (Group::Hook, "hook"),
    ] {
        let rules = crate::client::all_rules().filter(|rule| rule.group == group);
        let own: Vec<&Trial> = rules.flat_map(|rule| of_rule(rule.id)).collect();
        let counts = [Outcome::Caught, Outcome::Missed, Outcome::NotApplicable]
            .map(|one| count(&own, one).to_string());
        rows.push(
            [name.to_owned()]
                .into_iter()
                .chain(counts)
                .map(|cell| (Style::new(), cell))
                .collect(),
        );
    }
    let all: Vec<&Trial> = trials.iter().collect();
    let (caught, missed) = (count(&all, Outcome::Caught), count(&all, Outcome::Missed));
    let tally = paint(
        if missed == 0 { GOOD } else { BAD },
        &format!("{caught} of {} caught", caught + missed),
    );
    let mut text = format!("\n{} {tally}\n{}", paint(BOLD, "Controls:"), table(&rows));
    for trial in trials
        .iter()
        .filter(|trial| trial.outcome == Outcome::Missed)
    {
        let what = format!(
            "`{}` did not catch `{}`. That is a fault in tenterhook",
            trial.rule, trial.name
        );
        text += &format!(
            "  {} {what}; please report it with this receipt.\n",
            paint(BAD, "MISSED")
        );
    }
    let is_untried =
        |id: &&'static str| of_rule(id).all(|trial| trial.outcome == Outcome::NotApplicable);
    let untried: Vec<&str> = crate::client::all_rules()
        .map(|rule| rule.id)
        .filter(is_untried)
        .collect();
    if !untried.is_empty() {
        text += &format!(
            "{}\n",
            paint(
                DIM,
                &format!("No control applies here for: {}.", untried.join(", "))
            )
        );
    }
    text
}
