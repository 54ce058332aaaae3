//! Which of the client's launches of a hook a direct run copies, and how long it may take.
//!
//! The guest and the gate both choose here, and so agree.

use std::time::Duration;

use super::run_spec::RunSpec;
use crate::format::trial::{PLACEHOLDER, Target};
use crate::hook::{Declaration, HookInput};
use crate::util::json;

/// Only quick hooks are tried, so one that takes this long has hung.
const DIRECT_LIMIT: Duration = Duration::from_secs(10);

/// A launch as the recorder told of it.
#[derive(Clone, Copy)]
pub struct RecordedLaunch<'a> {
    pub run: u32,
    pub command: &'a str,
    pub root: Option<&'a str>,
    /// The hook's stdin.
    pub raw: &'a str,
    pub event: &'a str,
    /// The id of the model's call that it is about, if it is about one.
    pub call: &'a str,
}

impl RunSpec<'_> {
    pub fn hook_with_key(&self, key: &str) -> Option<&Declaration> {
        let mut hooks = self.first_declarations().hooks.iter();
        hooks.find(|hook| hook.key() == key)
    }

    pub fn hook_of(&self, target: &Target) -> Option<&Declaration> {
        self.hook_with_key(&target.hook)
    }

    /// The number of the target's first run whose input has free text, or else of its first.
    pub fn launch_to_copy<'l>(
        &self,
        target: &Target,
        launches: impl Iterator<Item = RecordedLaunch<'l>>,
    ) -> Option<u32> {
        let hook = self.hook_of(target)?;
        let own = launches.filter(|launch| is_launch_of(launch, hook, &target.matched_value));
        let best = own.min_by_key(|launch| {
            let is_exact = hook.is_exactly(launch.command, launch.root);
            (!is_exact, !launch.raw.contains(PLACEHOLDER))
        });
        Some(best?.run)
    }

    pub fn direct_limit(&self, target: &Target) -> Duration {
        let seconds = self.hook_of(target).and_then(Declaration::timeout_seconds);
        let declared = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        declared.map_or(DIRECT_LIMIT, |declared| declared.min(DIRECT_LIMIT))
    }
}

fn is_launch_of(launch: &RecordedLaunch<'_>, hook: &Declaration, matched_value: &str) -> bool {
    if !hook.could_be(launch.command, launch.root) {
        return false;
    }
    let input = json::parse(launch.raw);
    launch.event == hook.event && HookInput(&input).matched_value() == matched_value
}
