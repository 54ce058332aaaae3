//! All the runs of one declared hook, taken together.

use std::cmp::Reverse;

use crate::evidence::{Facts, HookRun};
use crate::hook::answer::EXIT_REFUSE;
use crate::hook::{Declaration, MatcherTarget};
use crate::verdict::context::{Reach, context_length, context_reach};
use crate::verdict::diagnosis::{fault_or_loop, shows_own_mistake};
use crate::verdict::effect::{RunOutcome, outcome_of};
use crate::verdict::fault::{CrashKind, Fault};

pub struct RunsOfHook<'f, 'a> {
    pub facts: &'f Facts<'a>,
    pub hook: &'a Declaration,
    pub runs: Vec<&'f HookRun<'a>>,
}

/// A fault, and the run that shows it.
pub struct ShownFault<'f, 'a> {
    pub fault: Fault,
    pub run: &'f HookRun<'a>,
}

/// One for each hook of the subject's first build, which is the only one that `check` fires.
pub fn of_each_hook<'f, 'a>(facts: &'f Facts<'a>) -> Vec<RunsOfHook<'f, 'a>> {
    let mut all = Vec::new();
    for hook in &facts.spec.first_declarations().hooks {
        let runs = facts.runs_of(hook);
        all.push(RunsOfHook { facts, hook, runs });
    }
    all
}

impl<'f, 'a> RunsOfHook<'f, 'a> {
    /// The first certain fault, else the first lack, else the first of any kind, else one in how
    /// its context fared.
    pub fn worst_fault(&self) -> Option<ShownFault<'f, 'a>> {
        let mut first_lack = None;
        let mut first_doubt = None;
        for &run in &self.runs {
            let Some(fault) = fault_or_loop(self.facts, run) else {
                continue;
            };
            let fault = allowing_for_made_up_input(self.facts, run, fault);
            if fault.is_certain() {
                return Some(ShownFault { fault, run });
            }
            let first = if fault.is_lack() {
                &mut first_lack
            } else {
                &mut first_doubt
            };
            first.get_or_insert(ShownFault { fault, run });
        }
        first_lack.or(first_doubt).or_else(|| self.context_fault())
    }

    /// A cut in any run is a fault. A loss is one only if no run's context arrived.
    fn context_fault(&self) -> Option<ShownFault<'f, 'a>> {
        let reaches = self
            .runs
            .iter()
            .map(|&run| (context_reach(self.facts, run), run));
        // A cut outranks all else. Failing one, the run whose context got furthest decides.
        let (reach, run) = reaches.max_by_key(|(reach, _)| (*reach == Reach::Part, *reach))?;
        let fault = match reach {
            Reach::Part => Fault::ContextCutShort {
                characters: context_length(run),
            },
            Reach::Nothing => Fault::ContextLost,
            Reach::Whole | Reach::Unknown => return None,
        };
        Some(ShownFault { fault, run })
    }

    /// Of the most telling run: one that answered, then one whose context got furthest, then the
    /// first.
    pub fn outcome(&self) -> Option<RunOutcome> {
        let run = self.runs.iter().max_by_key(|run| {
            let answered = !run.stdout.trim().is_empty() || run.exit == Some(EXIT_REFUSE);
            (
                answered,
                context_reach(self.facts, run),
                Reverse(run.first_row()),
            )
        })?;
        Some(outcome_of(self.facts, run))
    }
}

/// A hook may count on the fields that a real server's tool requires, and a stand-in's gets none.
fn allowing_for_made_up_input(facts: &Facts<'_>, run: &HookRun<'_>, fault: Fault) -> Fault {
    let step = facts.step(run.phase);
    let calls_a_stand_in = step.is_some_and(|step| step.stand_in_tool().is_some());
    let sees_the_call = facts.spec.event(&run.event).matcher == MatcherTarget::ToolName;
    let may_be_the_input = matches!(fault, Fault::Crashed { kind, .. } if kind != CrashKind::ModuleMissing)
        && !shows_own_mistake(&run.stderr);
    if calls_a_stand_in && sees_the_call && may_be_the_input {
        Fault::FailedOnMadeUpCall
    } else {
        fault
    }
}
