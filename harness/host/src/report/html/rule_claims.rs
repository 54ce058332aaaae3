//! A claim for each rule that a run was held to: whether it held, and the rows of any finding.

use std::collections::BTreeSet;

use tenterhook_core::format::Format;
use tenterhook_core::format::inputs::{Inputs, Purpose};
use tenterhook_core::format::receipt::{self, Authorship, Receipt, ReceiptFiles};
use tenterhook_core::report::{Report, ReportedFinding};
use tenterhook_core::rules::{Group, Rule, Severity, Verdict};
use tenterhook_core::util::text::clipped;
use tenterhook_core::verdict::Allowance;
use tenterhook_core::{clients, scenario, verdict};

use super::claim::{Chip, Claim, Tone};
use super::journal::MAX_LISTED_CHARACTERS;
use crate::report::notes::Note;

/// Each of these rules opens to the file that it is about.
const FILES_OF_RULES: [(Rule, &str); 7] = [
    (Rule::ReceiptSealed, receipt::SUMS),
    (Rule::ReceiptSigned, receipt::SIGNATURE),
    (Rule::InputsGenuine, receipt::INPUTS),
    (Rule::ReadbackMatches, receipt::READBACK),
    (Rule::IsolationHeld, receipt::CONTAINER),
    (Rule::RunFinished, receipt::EXECUTION),
    (Rule::ReportAgrees, receipt::REPORT),
];

pub struct RuleClaims<'a> {
    report: &'a Report,
    receipt: &'a Receipt,
    files: &'a ReceiptFiles,
    /// The rules on expectations that the scenario calls for, on this client.
    expected: BTreeSet<Rule>,
}

impl<'a> RuleClaims<'a> {
    pub fn new(report: &'a Report, receipt: &'a Receipt, files: &'a ReceiptFiles) -> Self {
        let expected = receipt
            .inputs
            .as_ref()
            .map(expected_rules)
            .unwrap_or_default();
        Self {
            report,
            receipt,
            files,
            expected,
        }
    }

    pub fn of_group(&self, group: Group) -> Vec<Claim> {
        let mut claims = Vec::new();
        for &rule in Rule::ALL.iter().filter(|rule| rule.group() == group) {
            let all = self.report.findings.iter();
            let findings: Vec<&ReportedFinding> =
                all.filter(|finding| finding.rule == rule.id()).collect();
            if !findings.is_empty() || self.was_held_to(rule) {
                claims.push(self.claim(rule, &findings));
            }
        }
        claims
    }

    fn purpose(&self) -> Option<&Purpose> {
        Some(&self.receipt.inputs.as_ref()?.purpose)
    }

    fn was_held_to(&self, rule: Rule) -> bool {
        if let Some(inputs) = &self.receipt.inputs
            && !can_apply(rule, inputs)
        {
            return false;
        }
        match rule.group() {
            Group::Receipt | Group::Evidence => true,
            Group::Expectation => self.expected.contains(&rule),
            Group::Hook => matches!(self.purpose(), Some(Purpose::Check { .. })),
            Group::Audit => match self.purpose() {
                Some(Purpose::Audit { request }) => {
                    rule != Rule::NothingAdded || request.before.is_some()
                }
                Some(_) | None => false,
            },
        }
    }

    fn is_allowed(&self, rule: Rule) -> bool {
        let Some(Purpose::Check { allow, .. }) = self.purpose() else {
            return false;
        };
        let mut allowances = allow.iter().map(|written| Allowance::parse(written));
        allowances.any(|allowance| allowance.rule == rule.id())
    }

    fn claim(&self, rule: Rule, findings: &[&ReportedFinding]) -> Claim {
        let mut notes: Vec<Note> = findings
            .iter()
            .map(|finding| Note::new("found", &finding.message))
            .collect();
        // The note is worded for a rule that is broken.
        if !findings.is_empty() {
            notes.push(Note::new("note", rule.note()));
        }
        notes.extend(self.file_of(rule));
        let rows: BTreeSet<_> = findings.iter().flat_map(|finding| &finding.rows).collect();
        Claim {
            chip: self.chip(rule, findings),
            id: rule.id().into(),
            text: rule.claim().into(),
            notes,
            rows: rows.into_iter().copied().collect(),
            is_open: false,
        }
    }

    fn chip(&self, rule: Rule, findings: &[&ReportedFinding]) -> Chip {
        if findings
            .iter()
            .any(|finding| finding.severity == Severity::Error)
        {
            Tone::Bad.chip("broken")
        } else if !findings.is_empty() {
            Tone::Doubtful.chip("warning")
        } else if self.is_allowed(rule) {
            Tone::Idle.chip("allowed")
        } else if rule == Rule::ReceiptSigned && self.receipt.authorship == Authorship::Unchecked {
            Tone::Idle.chip("not asked")
        } else if rule == Rule::TreesFit && !self.has_trees() {
            Tone::Idle.chip("none observed")
        } else if self.report.verdict == Verdict::Rejected {
            // What was not found in bad evidence is not shown to be absent.
            Tone::Idle.chip("no finding")
        } else if matches!(rule.group(), Group::Hook | Group::Audit) {
            Tone::Good.chip("no finding")
        } else {
            Tone::Good.chip("held")
        }
    }

    fn has_trees(&self) -> bool {
        let mut rows = self.receipt.rows.iter();
        rows.any(|row| row.entry.tree().is_some())
    }

    fn file_of(&self, rule: Rule) -> Option<Note> {
        let (_, name) = FILES_OF_RULES.iter().find(|(about, _)| *about == rule)?;
        let text = String::from_utf8_lossy(self.files.get(name)?);
        Some(Note::new(name, clipped(&text, MAX_LISTED_CHARACTERS)))
    }
}

/// Whether a rule has any bearing on this format and client.
fn can_apply(rule: Rule, inputs: &Inputs) -> bool {
    if rule == Rule::RowsFit {
        return !inputs.guard_rows.is_empty();
    }
    if rule == Rule::TrustHonoured {
        let client = clients::named(&inputs.pin.client);
        return client.is_some_and(|client| client.profile().asks_for_trust);
    }
    Format::from_number(inputs.format).is_none_or(|format| rule.applies_to(format))
}

fn expected_rules(inputs: &Inputs) -> BTreeSet<Rule> {
    let mut rules = BTreeSet::new();
    let Ok(scenario) = scenario::parse(&inputs.scenario.text) else {
        return rules;
    };
    let client = &inputs.pin.client;
    for index in scenario.steps_taken(inputs) {
        let expectations = scenario.steps[index].expectations(client);
        rules.extend(expectations.flat_map(|(_, expect)| verdict::rules_called_for(expect)));
    }
    rules.extend((!inputs.guard_rows.is_empty()).then_some(Rule::GuardRows));
    rules
}
