//! The rules, as `explain` and docs/rules.md give them.

use crate::client::all_rules;
use crate::rules::{Group, Rule};

const GROUPS: [(Group, &str, &str); 4] = [
    (
        Group::Receipt,
        "The receipt",
        "A breach rejects the receipt.",
    ),
    (
        Group::Evidence,
        "The evidence",
        "A breach rejects the run where the witnesses disagree, and fails it where they agree.",
    ),
    (Group::Expectation, "Expectations", "A miss fails the run."),
    (
        Group::Hook,
        "Hooks",
        "`check` reports a breach as an error or a warning, and `--allow ID` drops it.",
    ),
];

pub fn explain(rule: &Rule) -> String {
    let weight = GROUPS
        .iter()
        .find(|(group, ..)| *group == rule.group)
        .map_or("", |(.., weight)| weight);
    format!("{}\n\n{}\n{}\n{weight}\n", rule.id, rule.claim, rule.detail)
}

pub fn markdown() -> String {
    let mut page =
        "# Rules\n\nThe gate evaluates every rule on every receipt. `tenterhook explain RULE` describes one, and\n\
        `tenterhook explain` prints this page.\n"
            .to_owned();
    for (group, title, weight) in GROUPS {
        page += &format!("\n## {title}\n\n{weight}\n\n| Rule | Claim | Note |\n|---|---|---|\n");
        page.extend(
            all_rules()
                .filter(|rule| rule.group == group)
                .map(|rule| format!("| `{}` | {} | {} |\n", rule.id, rule.claim, rule.detail)),
        );
    }
    page
}
