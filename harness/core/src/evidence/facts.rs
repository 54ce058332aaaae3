//! All that the evidence shows of one run, and the questions that the verdict asks of it by phase.

use std::ops::Range;

use super::direct::DirectFacts;
use super::guard_rows::TableFacts;
use super::hook_run::{HookRun, Owner};
use super::tree::ProcessTree;
use crate::client::{
    CallEnd, CallFacts, Cited, FrameFacts, ModelApi, Op, PhaseIndex, RunSpec, SETUP_PHASE,
    Timeline, Turn, TurnFacts, TurnKind,
};
use crate::format::journal::{
    Direction, Entry, HookEnd, ModelRequest, Reply, RequestClass, RowIndex,
};
use crate::format::observation::Hindrance;
use crate::hook::{Declaration, HookInput, Role};
use crate::scenario::Step;

/// Of the rows that show one thing, this many are cited.
pub const MAX_CITED_ROWS: usize = 20;

/// The plan, the journal and the client's frames of one run, with its requests and hook runs.
pub struct Facts<'a> {
    pub spec: &'a RunSpec<'a>,
    pub model_api: &'static dyn ModelApi,
    pub timeline: Timeline<'a>,
    pub frames: FrameFacts,
    /// In the journal's order.
    pub requests: Vec<RequestView<'a>>,
    /// In the order of their phases, then of their first rows.
    pub runs: Vec<HookRun<'a>>,
    /// The observed trees that are no hook's, in the order in which they began.
    pub other_trees: Vec<ProcessTree<'a>>,
    /// The hooks that the guest fired by itself, in the journal's order.
    pub direct_runs: Vec<DirectFacts<'a>>,
    pub tables: TableFacts<'a>,
}

/// One model request, and what it showed the model for the first time.
pub struct RequestView<'a> {
    pub row: RowIndex,
    pub phase: PhaseIndex,
    pub request: &'a ModelRequest,
    pub new_texts: Vec<&'a str>,
}

impl<'a> Facts<'a> {
    /// Each hook's stdin, wherever a marker or the recorder kept it.
    pub(super) fn hook_inputs(&self) -> Vec<Cited<HookInput<'a>>> {
        let mut inputs = Vec::new();
        for (row, entry) in self.timeline.entries() {
            if entry.holds_hook_input() {
                inputs.push(Cited::new(row, HookInput(self.timeline.json(row))));
            }
        }
        inputs
    }

    /// The id of the call that the hook's input in this row is about.
    pub(super) fn call_at(&self, row: RowIndex) -> &'a str {
        let requests = self.requests_in(self.timeline.phase_of[row]).iter();
        let mut earlier = requests.rev().filter(|view| view.row < row);
        let last_call = earlier.find_map(|view| match &view.request.reply {
            Reply::Call(id) => Some(id.as_str()),
            Reply::Done | Reply::Judgement { .. } | Reply::CutOff => None,
        });
        let input = HookInput(self.timeline.json(row));
        self.spec
            .client
            .call_of(input, last_call.unwrap_or_default())
    }

    /// Why the guest could not observe a run that it would have.
    pub fn hindrance(&self) -> Option<Hindrance> {
        for (_, entry) in self.timeline.entries_of(SETUP_PHASE) {
            if let Entry::Unobserved { hindrance } = entry {
                return Some(*hindrance);
            }
        }
        None
    }

    /// Whether the client takes a failure of this run for a refusal.
    pub fn blocks_on_failure(&self, run: &HookRun<'_>) -> bool {
        let dialect = self.spec.client.dialect;
        run.declaration()
            .is_some_and(|hook| dialect.blocks_on_failure(hook))
    }

    /// Whether each hook that became a process has its tree.
    pub fn is_observed(&self) -> bool {
        self.spec.is_to_be_observed() && self.hindrance().is_none()
    }
}

/// What a phase was meant to do.
impl<'a> Facts<'a> {
    pub fn label(&self, phase: PhaseIndex) -> &'a str {
        &self.timeline.plan[phase].label
    }

    pub fn step(&self, phase: PhaseIndex) -> Option<&'a Step> {
        let index = self.timeline.plan.get(phase)?.step?;
        self.spec.scenario.steps.get(index)
    }

    pub fn turn(&self, phase: PhaseIndex) -> Option<&'a Turn> {
        self.timeline.plan.get(phase)?.turn()
    }

    pub fn turn_kind(&self, phase: PhaseIndex) -> Option<TurnKind> {
        Some(self.turn(phase)?.kind)
    }

    /// Whether the guest only fires hooks directly in it, with any commands that this needs.
    pub fn is_direct(&self, phase: PhaseIndex) -> bool {
        let mut ops = self.timeline.plan[phase].ops.iter();
        ops.any(|op| matches!(op, Op::FireDirectly { .. }))
    }

    pub fn is_probe(&self, phase: PhaseIndex) -> bool {
        self.turn_kind(phase) == Some(TurnKind::Probe)
    }

    pub fn clears(&self, phase: PhaseIndex) -> bool {
        self.turn_kind(phase) == Some(TurnKind::Clear)
    }

    /// The earlier phases that count to this one.
    ///
    /// A user thinks of a session's start as part of its first prompt. So where this is the first
    /// step to prompt in its session, these are the phases from that session's start up to it.
    pub fn lead_in(&self, phase: PhaseIndex) -> Range<PhaseIndex> {
        let none = phase..phase;
        if !self.is_prompting_step(phase) {
            return none;
        }
        for earlier in (0..phase).rev() {
            if self.is_prompting_step(earlier) {
                break;
            }
            if self.clears(earlier) || self.timeline.plan[earlier].starts_a_process() {
                return earlier..phase;
            }
        }
        none
    }

    fn is_prompting_step(&self, phase: PhaseIndex) -> bool {
        self.step(phase).is_some() && self.turn(phase).is_some() && !self.clears(phase)
    }
}

/// What happened in it.
impl<'a> Facts<'a> {
    pub fn first_row(&self, phase: PhaseIndex) -> RowIndex {
        self.timeline.rows_of(phase).start
    }

    pub fn turn_facts(&self, phase: PhaseIndex) -> Option<&TurnFacts> {
        self.frames.turns.get(&phase)
    }

    pub fn was_compacted(&self, phase: PhaseIndex) -> bool {
        self.turn_facts(phase).is_some_and(|turn| turn.compacted)
    }

    /// What became of the call that the step's expectations are about.
    pub fn own_call(&self, phase: PhaseIndex) -> Option<&CallFacts> {
        let call = self.turn(phase)?.own_call()?;
        self.turn_facts(phase)?.calls.get(&call.id)
    }

    /// A call that the frames do not tell of counts as dropped.
    pub fn own_call_end(&self, phase: PhaseIndex) -> CallEnd {
        self.own_call(phase)
            .map_or(CallEnd::Dropped, |call| call.end)
    }

    /// Whether the client asked the user about that call, and gave a hook as its reason.
    pub fn user_was_asked(&self, phase: PhaseIndex) -> bool {
        self.own_call(phase).is_some_and(|call| call.asked_by_hook)
    }

    /// From the request that the stand-in model answered with that call, up to its next.
    pub fn rows_of_own_call(&self, phase: PhaseIndex) -> Option<Range<RowIndex>> {
        let made = Reply::Call(self.turn(phase)?.own_call()?.id.clone());
        let requests = self.requests_of_class(phase, RequestClass::Main);
        let mut from_the_call = requests.skip_while(|view| view.request.reply != made);
        let start = from_the_call.next()?.row;
        let next = from_the_call.next().map(|view| view.row);
        Some(start..next.unwrap_or(self.timeline.rows_of(phase).end))
    }

    /// Whether the harness answered a question of the client's meanwhile, as a user does.
    pub fn user_answered(&self, phase: PhaseIndex) -> bool {
        self.rows_of_own_call(phase).unwrap_or_default().any(|row| {
            matches!(
                self.timeline.entry(row),
                Entry::Frame {
                    dir: Direction::ToClient,
                    ..
                }
            )
        })
    }

    pub fn requests_in(&self, phase: PhaseIndex) -> &[RequestView<'a>] {
        part_in_phase(&self.requests, phase, |view| view.phase)
    }

    /// The runs of anybody's hooks.
    pub fn runs_in(&self, phase: PhaseIndex) -> &[HookRun<'a>] {
        part_in_phase(&self.runs, phase, |run| run.phase)
    }

    /// Those of one hook of the subject's.
    pub fn runs_of(&self, hook: &Declaration) -> Vec<&HookRun<'a>> {
        let under_test = self.runs.iter().filter(|run| run.is_under_test());
        under_test.filter(|run| run.is_of(hook)).collect()
    }

    /// The recorder's last word on the run.
    pub fn recorded_end(&self, run: &HookRun<'_>) -> Option<&'a HookEnd> {
        run.rows.iter().find_map(|row| {
            let Entry::HookEnd(end) = self.timeline.entry(*row) else {
                return None;
            };
            Some(end)
        })
    }

    /// The runs under test that a step caused, but for those of a call that only supports its own.
    pub fn own_runs(&self, phase: PhaseIndex) -> Vec<&HookRun<'a>> {
        let runs = self.runs_in(phase).iter();
        runs.filter(|run| run.is_under_test() && !self.is_for_supporting_call(run))
            .collect()
    }

    /// The runs under test as the session opened, if that counts to this step.
    fn startup_runs(&self, phase: PhaseIndex) -> Vec<&HookRun<'a>> {
        self.lead_in(phase)
            .flat_map(|earlier| self.runs_in(earlier))
            .filter(|run| run.is_under_test())
            .filter(|run| matches!(run.role, Role::OpensSession | Role::SeesInstructions))
            .collect()
    }

    pub fn own_and_startup_runs(&self, phase: PhaseIndex) -> Vec<&HookRun<'a>> {
        [self.own_runs(phase), self.startup_runs(phase)].concat()
    }

    /// The runs by which a step tells whose build is in force.
    pub fn runs_that_show_the_build(&self, phase: PhaseIndex) -> Vec<&HookRun<'a>> {
        let mut runs = self.own_runs(phase);
        if self.is_probe(phase) {
            runs.retain(|run| run.role == Role::GatesPrompt);
        } else if runs.is_empty() {
            runs = self.startup_runs(phase);
        }
        // A restart is asked about the process that it starts, and not the one that it ends.
        if runs.iter().any(|run| run.role == Role::OpensSession) {
            runs.retain(|run| run.role != Role::ClosesSession);
        }
        runs
    }

    /// Only a run that might have been one of [`Self::runs_that_show_the_build`] counts.
    pub fn has_run_of_unknown_owner(&self, phase: PhaseIndex) -> bool {
        let mut unknown = self
            .runs_in(phase)
            .iter()
            .filter(|run| run.owner == Owner::Unknown);
        unknown.any(|run| run.role == Role::GatesPrompt || !self.is_probe(phase))
    }

    fn is_for_supporting_call(&self, run: &HookRun<'_>) -> bool {
        let Some(turn) = self.turn(run.phase) else {
            return false;
        };
        turn.calls
            .iter()
            .any(|call| call.is_supporting && run.call == call.id)
    }
}

/// The items of one phase, out of a list that is in the order of phases.
pub(super) fn part_in_phase<T>(
    items: &[T],
    phase: PhaseIndex,
    phase_of: impl Fn(&T) -> PhaseIndex,
) -> &[T] {
    let start = items.partition_point(|item| phase_of(item) < phase);
    let end = items.partition_point(|item| phase_of(item) <= phase);
    &items[start..end]
}
