//! The text of one snapshot: each sample, the rule that it breaks, and the words for it.

use std::fmt::Debug;

use crate::advice::{self, Advice};
use crate::client::Profile;
use crate::clients;
use crate::rules::Rule;
use crate::verdict::{Finding, Problem, Weight};

#[derive(Default)]
pub struct Page {
    pub text: String,
}

impl Page {
    pub fn add(&mut self, sample: impl Debug, rule: Rule, advice: Advice) {
        self.text += &format!("[{}] {sample:?}\n", rule.id());
        self.add_line("", Some(advice.message));
        for case in advice.alike {
            self.add_line("each: ", Some(case));
        }
        self.add_line("cause: ", advice.cause);
        self.add_line("evidence: ", advice.evidence);
        self.add_line("fix: ", advice.fix);
    }

    pub fn add_finding(&mut self, sample: impl Debug, finding: &Finding) {
        self.add(
            sample,
            finding.problem.rule(),
            advice::of_finding(finding, client()),
        );
    }

    fn add_line(&mut self, label: &str, words: Option<String>) {
        if let Some(words) = words {
            self.text += &format!("    {label}{}\n", words.replace('\n', "\n        "));
        }
    }
}

/// The client that the samples speak of.
pub fn client() -> &'static Profile {
    clients::named("claude-code").unwrap().profile()
}

/// A finding with no place, cause or output. Its weight has no bearing on its words.
pub fn finding(problem: Problem) -> Finding {
    Finding::new(Weight::Failure, problem)
}
