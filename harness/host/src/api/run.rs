//! [`Run`], which runs a scenario in a sandbox.

use std::path::{Path, PathBuf};

use tenterhook_core::clients;
use tenterhook_core::report::Report;

use crate::error::Result;
use crate::installation::Installation;
use crate::pin;
use crate::progress::Monitor;
use crate::run::{Options, Runner, lay_out, run_cell};

/// Runs a scenario on a real client, in a sandbox.
///
/// ```no_run
/// # fn main() -> Result<(), tenterhook::Error> {
/// let run = tenterhook::Run::new("lifecycle", "/usr/local/bin/tenterhook");
/// for report in run.execute("receipts/new")? {
///     assert_eq!(report.verdict, tenterhook::Verdict::Pass);
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Run {
    scenario: PathBuf,
    installation: Installation,
    client: String,
}

impl Run {
    /// `scenario` is a built-in name or a file. `executable` is the `tenterhook` program of this
    /// same version. It, or the guest that was installed with it, runs inside the sandbox.
    pub fn new(scenario: impl Into<PathBuf>, executable: impl Into<PathBuf>) -> Self {
        Self {
            scenario: scenario.into(),
            installation: Installation::of(executable.into()),
            client: clients::default().profile().name.into(),
        }
    }

    /// `NAME` or `NAME@VERSION`, as for the option `--client`, and with the same default.
    #[must_use]
    pub fn client(self, client: impl Into<String>) -> Self {
        Self {
            client: client.into(),
            ..self
        }
    }

    /// Runs the scenario and each of its variations, and gives their reports. `out` must be new or
    /// empty; it becomes the receipt, or a folder of them.
    ///
    /// # Errors
    ///
    /// When the input is bad, or this machine cannot run the client. A missed expectation is not an
    /// error.
    pub fn execute(&self, out: impl AsRef<Path>) -> Result<Vec<Report>> {
        let options = Options {
            clients: vec![self.client.clone()],
            pins_folder: pin::USER_FOLDER.into(),
            out: Some(out.as_ref().into()),
            installation: self.installation.clone(),
            ..Options::default()
        };
        let runner = Runner::new(options, Monitor::silent())?;
        let cells = lay_out(&[&self.scenario], &runner.clients, None)?;
        let out = runner.claim_output_folder()?;
        let mut reports = Vec::new();
        for cell in &cells {
            let folder = cell.receipt_folder(&out, cells.len());
            reports.push(run_cell(&runner, cell, &folder, None)?.report);
        }
        Ok(reports)
    }
}
