//! [`Judged`]: what a run or a replay comes to, and what every report is made from.

use std::path::PathBuf;

use tenterhook_core::format::container::Container;
use tenterhook_core::format::inputs::{CheckPart, Inputs, Purpose};
use tenterhook_core::format::receipt::Receipt;
use tenterhook_core::replay;
use tenterhook_core::report::{Report, StepAccount};
use tenterhook_core::trials::FollowUp;

use crate::builtin;

/// A verdict, with what is needed to show it.
#[derive(Clone, Debug, Default)]
pub struct Judged {
    pub report: Report,
    /// `None` where there was nothing to run.
    pub receipt: Option<PathBuf>,
    pub inputs: Option<Inputs>,
    /// Where the scenario is on this machine. A replay does not know.
    pub scenario_path: Option<PathBuf>,
    /// Where each build is on this machine. A replay does not know.
    pub build_paths: Vec<Option<PathBuf>>,
    /// The isolation in force.
    pub container: Option<Container>,
    pub duration_ms: u64,
    /// After a live first run of `check`, what that calls for.
    pub follow_up: FollowUp,
    /// The run told at length, where that was asked for.
    pub story: Vec<StepAccount>,
}

impl Judged {
    /// Puts a receipt through the gate. `path` is where it is stored.
    pub fn of(receipt: &Receipt, path: PathBuf) -> Self {
        let mut judged = Self {
            report: replay::report(receipt, builtin::released()),
            receipt: Some(path),
            inputs: receipt.inputs.clone(),
            ..Self::default()
        };
        if let Some(record) = &receipt.sandbox {
            judged.container = Some(record.container.clone());
            judged.duration_ms = record.execution.duration_ms;
        }
        if receipt
            .inputs
            .as_ref()
            .is_some_and(|it| it.purpose == Purpose::Try {})
        {
            judged.story = replay::story(receipt, builtin::released());
        }
        judged
    }

    pub fn check_part(&self) -> Option<&CheckPart> {
        self.inputs.as_ref()?.check_part()
    }

    pub fn is_part_of_check(&self) -> bool {
        self.check_part().is_some()
    }

    pub fn is_an_audit(&self) -> bool {
        self.inputs.as_ref().is_some_and(|it| it.audit().is_some())
    }

    pub fn seconds(&self) -> f64 {
        self.duration_ms as f64 / 1000.0
    }
}
