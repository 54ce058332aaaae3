//! The rules, as `explain` and docs/rules.md give them.

use tenterhook_core::rules::{Group, Rule};

const INTRODUCTION: &str = "\
# Rules

The gate evaluates every rule on every receipt. `tenterhook explain RULE` describes one, and
`tenterhook explain` prints this page.
";

pub fn explain(rule: Rule) -> String {
    format!(
        "{}\n\n{}\n{}\n{}\n",
        rule.id(),
        rule.claim(),
        rule.note(),
        consequence(rule.group())
    )
}

pub fn markdown() -> String {
    let mut page = INTRODUCTION.to_owned();
    for group in [
        Group::Receipt,
        Group::Evidence,
        Group::Expectation,
        Group::Hook,
        Group::Audit,
    ] {
        page += &format!("\n## {}\n\n{}\n\n", title(group), consequence(group));
        page += "| Rule | Claim | Note |\n|---|---|---|\n";
        for rule in Rule::ALL.iter().filter(|rule| rule.group() == group) {
            page += &format!("| `{}` | {} | {} |\n", rule.id(), rule.claim(), rule.note());
        }
    }
    page
}

fn title(group: Group) -> &'static str {
    match group {
        Group::Receipt => "The receipt",
        Group::Evidence => "The evidence",
        Group::Expectation => "Expectations",
        Group::Hook => "Hooks",
        Group::Audit => "Audits",
    }
}

fn consequence(group: Group) -> &'static str {
    match group {
        Group::Receipt => "A breach rejects the receipt.",
        Group::Evidence => {
            "A breach rejects the run where the witnesses disagree, and fails it where they agree."
        }
        Group::Expectation => "A miss fails the run.",
        Group::Audit => "An error fails an audit.",
        Group::Hook => {
            "`check` reports a breach as an error or a warning, and `--allow ID` drops it."
        }
    }
}
