//! The hooks that `check`'s first run found to work. With any, a run from paths with spaces follows.

use std::collections::BTreeMap;

use tenterhook_core::report::{HookLine, Report};
use tenterhook_core::rules::{Rule, Verdict};
use tenterhook_core::verdict::HookState;

/// What each hook that works did, by its key. It must do the same in the later runs.
///
/// There are none where the plugin did not load, or where the evidence is bad.
pub fn working_hooks(report: &Report) -> BTreeMap<String, String> {
    let mut findings = report.findings.iter();
    let failed_to_load = findings.any(|finding| finding.rule == Rule::PluginLoaded.id());
    if failed_to_load || report.verdict == Verdict::Rejected {
        return BTreeMap::new();
    }
    report
        .hooks
        .iter()
        .filter(|hook| works(hook))
        .map(|hook| (hook.key(), hook.effect.to_string()))
        .collect()
}

pub fn works(hook: &HookLine) -> bool {
    hook.ran && hook.state <= HookState::Warning
}
