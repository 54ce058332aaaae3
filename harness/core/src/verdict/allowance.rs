//! `check --allow` and `allow_rules`: the findings that a user has chosen to live with.

use super::fault::Fault;
use super::finding::{Finding, Problem};
use super::hooks::{HookHealth, HookState};
use crate::client::RunSpec;
use crate::format::Format;
use crate::format::inputs::Purpose;
use crate::hook::Declaration;
use crate::rules::{Group, Rule};

/// `RULE`, or `RULE:EVENT` for the hooks of one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance<'a> {
    pub rule: &'a str,
    pub event: Option<&'a str>,
}

impl<'a> Allowance<'a> {
    pub fn parse(written: &'a str) -> Self {
        match written.split_once(':') {
            Some((rule, event)) => Self {
                rule,
                event: Some(event),
            },
            None => Self {
                rule: written,
                event: None,
            },
        }
    }

    /// Whether this rule's findings are about the whole plugin, so that no event can select one.
    pub fn takes_no_event(rule: Rule) -> bool {
        use Rule::{NoLeftovers, PluginLoaded, UpdateDelivered, UpdateWindow};
        matches!(
            rule,
            PluginLoaded | NoLeftovers | UpdateWindow | UpdateDelivered
        )
    }

    fn covers(self, rule: Rule, event: Option<&str>) -> bool {
        rule.group() == Group::Hook
            && self.rule == rule.id()
            && (self.event.is_none() || self.event == event)
    }
}

fn is_allowed(spec: &RunSpec<'_>, rule: Rule, event: Option<&str>) -> bool {
    let Purpose::Check { allow, .. } = &spec.inputs.purpose else {
        return false;
    };
    allow
        .iter()
        .any(|written| Allowance::parse(written).covers(rule, event))
}

pub(super) fn is_dropped(spec: &RunSpec<'_>, finding: &Finding) -> bool {
    is_allowed(spec, finding.problem.rule(), event_of(spec, finding))
}

/// The event of the hook that a finding is about, if it is about one.
fn event_of<'a>(spec: &'a RunSpec<'_>, finding: &'a Finding) -> Option<&'a str> {
    if let Some(hook) = finding.problem.hook() {
        return Some(&hook.event);
    }
    if let Problem::RunsWhileDisabled { event, .. } = &finding.problem {
        return Some(event);
    }
    let mut hooks = spec.subject_hooks().filter(|hook| points_at(finding, hook));
    let first = hooks.next()?;
    // In a file of one line, the place does not tell the hooks apart.
    hooks
        .all(|hook| hook.event == first.event)
        .then_some(&first.event)
}

fn points_at(finding: &Finding, hook: &Declaration) -> bool {
    finding.place.as_ref().is_some_and(|place| {
        place.folder == hook.folder && place.file == hook.file && place.line == hook.line
    })
}

impl HookHealth {
    /// Whether the finding on its worst fault was dropped.
    pub fn is_excused(&self, spec: &RunSpec<'_>) -> bool {
        let fault = self.worst_fault.as_ref();
        fault.is_some_and(|fault| is_allowed(spec, fault.rule(), Some(&self.hook.event)))
    }

    /// As a report shows it: a hook that works has only the warnings that are among `findings`.
    pub fn without_dropped_warnings(&self, spec: &RunSpec<'_>, findings: &[Finding]) -> Self {
        let mut shown = self.clone();
        if spec.format >= Format::V2 && self.state() == HookState::Warning && self.is_excused(spec)
        {
            shown.worst_fault = findings.iter().find_map(|finding| self.fault_in(finding));
        }
        shown
    }

    fn fault_in(&self, finding: &Finding) -> Option<Fault> {
        let Problem::HookFault { hook, fault } = &finding.problem else {
            return None;
        };
        let is_own =
            hook.event == self.hook.event && points_at(finding, &self.hook) && !fault.is_certain();
        is_own.then(|| fault.clone())
    }
}
