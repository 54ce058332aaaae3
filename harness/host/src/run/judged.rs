//! [`Judged`]: what a run or a replay comes to, and what every report is made from.

use std::path::PathBuf;

use crate::gate;
use crate::gate::outcome::Report;
use crate::inputs::Inputs;
use crate::receipt::Evidence;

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
    /// The isolation in force, as labelled lines.
    pub isolation: Vec<(&'static str, String)>,
    pub duration_ms: u64,
}

impl Judged {
    /// Puts a receipt's evidence through the gate.
    pub fn of(evidence: &Evidence, receipt: PathBuf) -> Self {
        let mut judged = Self {
            report: gate::judge(evidence),
            receipt: Some(receipt),
            inputs: evidence.inputs.clone(),
            ..Self::default()
        };
        if let Some(record) = &evidence.record {
            judged.isolation = record.container.summary();
            judged.duration_ms = record.execution.duration_ms;
        }
        judged
    }
}
