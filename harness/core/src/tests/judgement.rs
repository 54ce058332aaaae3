//! Ways for a test to read a `Judgement`.
//!
//! Each `only_…` method also asserts that the judgement holds nothing of any other kind. So a test
//! that compares its result with a list shows that one condition alone was broken.

use crate::client::{FrameBreach, ModelSign};
use crate::evidence::Breach;
use crate::gate::Judgement;
use crate::rules::Rule;
use crate::verdict::{CallOutcome, Fault, Finding, Miss, Problem};

impl Judgement {
    pub(crate) fn breaches(&self) -> Vec<Breach> {
        let rejections = self.rejections.iter();
        rejections
            .map(|rejection| rejection.breach.clone())
            .collect()
    }

    pub(crate) fn frame_breaches(&self) -> Vec<FrameBreach> {
        let mut found = Vec::new();
        for breach in self.breaches() {
            if let Breach::Frame(breach) = breach {
                found.push(breach);
            }
        }
        found
    }

    /// The signs of a model that the frames gave, and that no request confirmed.
    pub(crate) fn model_signs(&self) -> Vec<ModelSign> {
        let mut found = Vec::new();
        for breach in self.breaches() {
            if let Breach::UnconfirmedModelUse(seen) = breach {
                found.extend(seen.signs);
            }
        }
        found
    }

    pub(crate) fn problems(&self) -> Vec<Problem> {
        self.findings
            .iter()
            .map(|finding| finding.problem.clone())
            .collect()
    }

    pub(crate) fn misses(&self) -> Vec<Miss> {
        let mut found = Vec::new();
        for problem in self.problems() {
            if let Problem::Missed(miss) = problem {
                found.push(miss);
            }
        }
        found
    }

    /// What became of the first call that should have been allowed, and was not.
    pub(crate) fn outcome_of_call_not_allowed(&self) -> Option<CallOutcome> {
        for miss in self.misses() {
            if let Miss::NotAllowed(outcome) = miss {
                return Some(outcome);
            }
        }
        None
    }

    /// Whether any breach or finding is under this rule.
    pub(crate) fn breaks(&self, rule: Rule) -> bool {
        self.breaches().iter().any(|breach| breach.rule() == rule)
            || self.problems().iter().any(|problem| problem.rule() == rule)
    }

    /// The first finding under this rule.
    #[track_caller]
    pub(crate) fn finding(&self, rule: Rule) -> Finding {
        match self
            .findings
            .iter()
            .find(|finding| finding.problem.rule() == rule)
        {
            Some(finding) => finding.clone(),
            None => panic!("no finding under {rule:?} in {self:#?}"),
        }
    }

    #[track_caller]
    pub(crate) fn assert_has(&self, breach: Breach) {
        let breaches = self.breaches();
        assert!(breaches.contains(&breach), "no {breach:?} in {breaches:#?}");
    }

    /// There is not even a warning.
    #[track_caller]
    pub(crate) fn assert_clean(&self) {
        assert_eq!(self.only_problems(), []);
    }

    #[track_caller]
    pub(crate) fn only_breaches(&self) -> Vec<Breach> {
        assert_eq!(self.problems(), []);
        self.breaches()
    }

    #[track_caller]
    pub(crate) fn only_frame_breaches(&self) -> Vec<FrameBreach> {
        let found = self.frame_breaches();
        assert_eq!(found.len(), self.only_breaches().len(), "{self:#?}");
        found
    }

    #[track_caller]
    pub(crate) fn only_model_signs(&self) -> Vec<ModelSign> {
        for breach in self.only_breaches() {
            assert!(
                matches!(breach, Breach::UnconfirmedModelUse(_)),
                "{breach:?}"
            );
        }
        self.model_signs()
    }

    #[track_caller]
    pub(crate) fn only_problems(&self) -> Vec<Problem> {
        assert_eq!(self.breaches(), []);
        self.problems()
    }

    #[track_caller]
    pub(crate) fn only_misses(&self) -> Vec<Miss> {
        let found = self.misses();
        assert_eq!(found.len(), self.only_problems().len(), "{self:#?}");
        found
    }

    #[track_caller]
    pub(crate) fn only_faults(&self) -> Vec<Fault> {
        let mut found = Vec::new();
        for problem in self.only_problems() {
            let Problem::HookFault { fault, .. } = problem else {
                panic!("{problem:?} is no fault of a hook");
            };
            found.push(fault);
        }
        found
    }

    #[track_caller]
    pub(crate) fn only_finding(&self) -> Finding {
        assert_eq!(self.only_problems().len(), 1, "{self:#?}");
        self.findings[0].clone()
    }
}
