//! How long a hook, an op and a phase of a run may take.
//!
//! These only end what hangs. A hook that keeps to the timeout that it declares never meets them.

use std::collections::BTreeMap;
use std::time::Duration;

use super::run_spec::RunSpec;
use crate::format::Format;
use crate::hook::Declaration;

/// The longest declared timeout that is honoured.
const MAX_DECLARED_SECONDS: f64 = 600.0;
/// Added to a declared timeout, so that the client's own timer fires first.
const MARGIN: Duration = Duration::from_secs(5);
const SLOW_HOOKS_IN_A_TURN: u32 = 3;
/// What the client itself may take over one op, on top of its hooks.
const TIME_FOR_THE_CLIENT: Duration = Duration::from_secs(30);
const TIME_FOR_A_QUICK_PHASE: Duration = Duration::from_secs(20);
const TIME_FOR_A_ROW: Duration = Duration::from_secs(3);

impl RunSpec<'_> {
    /// How long the hook that runs this command may take before the guest ends it.
    pub fn hook_limit(&self, command: &str) -> Duration {
        self.longest_limit(self.all_hooks().filter(|hook| hook.could_be(command, None)))
    }

    /// How long the guest waits for one thing. A turn may run several slow hooks in a row.
    pub fn op_limit(&self) -> Duration {
        self.longest_limit(self.all_hooks()) * SLOW_HOOKS_IN_A_TURN + TIME_FOR_THE_CLIENT
    }

    /// How long a plan of this many phases may take, unless the user says otherwise. In each phase
    /// every event's hooks may use up what they declare, side by side.
    pub fn default_deadline(&self, phases: usize) -> Duration {
        let mut by_event = BTreeMap::new();
        for hook in self.all_hooks() {
            let longest: &mut Duration = by_event.entry(&hook.event).or_default();
            *longest = self.declared_time(hook).unwrap_or_default().max(*longest);
        }
        let phase = TIME_FOR_A_QUICK_PHASE + by_event.values().sum();
        let rows = TIME_FOR_A_ROW * self.inputs.guard_rows.len() as u32;
        self.op_limit() * 2 + phase * phases as u32 + rows
    }

    /// Never less than the scenario's limit: a shorter timeout is for the client to enforce.
    fn longest_limit<'h>(&self, hooks: impl Iterator<Item = &'h Declaration>) -> Duration {
        hooks
            .filter_map(|hook| self.declared_time(hook))
            .fold(self.scenario.hook_limit, Duration::max)
    }

    /// `None` where the hook declares no time, or where its declaration does not count.
    fn declared_time(&self, hook: &Declaration) -> Option<Duration> {
        let has_one_limit = self.format < Format::V2 || self.scenario.file.timeout.is_some();
        if has_one_limit {
            return None;
        }
        let seconds = hook.timeout_seconds()?.min(MAX_DECLARED_SECONDS);
        Some(Duration::try_from_secs_f64(seconds).ok()? + MARGIN)
    }
}
