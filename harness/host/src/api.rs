//! The library's public functions.

use std::path::Path;
#[cfg(target_os = "linux")]
use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::gate::outcome::Report;
use crate::receipt::sign::Signers;
use crate::receipt::{Evidence, open_all};

/// Opens one receipt, a folder or a `.tar.gz`, and rebuilds its verdict from the evidence.
///
/// With `signers`, an `allowed_signers` file, a receipt that none of its keys signed is rejected.
///
/// # Errors
///
/// When the path holds no receipt, several, or one of a later format. A damaged receipt is not an error: its report
/// says [`Verdict::Rejected`](crate::Verdict::Rejected).
pub fn replay(receipt: impl AsRef<Path>, signers: Option<&Path>) -> Result<Report> {
    let (path, signers) = (receipt.as_ref(), signers.map(Signers::load).transpose()?);
    let several = |_| {
        Error::input(
            format!("{} holds several receipts", path.display()),
            "name one of them",
        )
    };
    let [opened] = open_all(path)?.try_into().map_err(several)?;
    Ok(crate::gate::judge(&Evidence::read(
        &opened.files()?,
        signers.as_ref(),
    )?))
}

/// Runs a scenario on a real client, in a sandbox.
///
/// ```no_run
/// # fn main() -> Result<(), tenterhook::Error> {
/// let reports = tenterhook::Run::new("lifecycle", "/usr/local/bin/tenterhook").client("codex").execute("receipts/new")?;
/// assert!(reports.iter().all(|report| report.verdict == tenterhook::Verdict::Pass));
/// # Ok(())
/// # }
/// ```
#[cfg(target_os = "linux")]
#[derive(Clone, Debug)]
pub struct Run {
    scenario: PathBuf,
    guest: PathBuf,
    client: String,
}

#[cfg(target_os = "linux")]
impl Run {
    /// `scenario` is a built-in name or a file. `executable` is the `tenterhook` program of this same version, which
    /// runs inside the sandbox in place of the caller's own.
    pub fn new(scenario: impl Into<PathBuf>, executable: impl Into<PathBuf>) -> Self {
        Self {
            scenario: scenario.into(),
            guest: executable.into(),
            client: crate::client::ALL[0].name().into(),
        }
    }

    /// `NAME` or `NAME@VERSION`. The default is `claude-code`.
    #[must_use]
    pub fn client(self, client: impl Into<String>) -> Self {
        Self {
            client: client.into(),
            ..self
        }
    }

    /// Runs the scenario and each of its variations, and gives their reports. `out` must be new or empty; it becomes
    /// the receipt, or a folder of them.
    ///
    /// # Errors
    ///
    /// When the input is bad, or this machine cannot run the client. A missed expectation is not an error.
    pub fn execute(&self, out: impl AsRef<Path>) -> Result<Vec<Report>> {
        use crate::run::{Options, Runner, Wanted, lay_out};

        let clients = vec![Wanted::parse(&self.client)?];
        let cells = lay_out(&[&self.scenario], &clients)?;
        crate::receipt::claim_folder(out.as_ref())?;
        let options = Options {
            clients,
            guest: self.guest.clone(),
            pins: crate::pin::USER_FOLDER.into(),
            ..Options::default()
        };
        let runner = Runner::new(options, crate::progress::Monitor::silent())?;
        let folder = |cell: &crate::run::Cell| {
            if cells.len() == 1 {
                out.as_ref().into()
            } else {
                cell.folder(out.as_ref(), &runner.options.clients)
            }
        };
        cells
            .iter()
            .map(|cell| Ok(runner.run(cell, &folder(cell), None)?.report))
            .collect()
    }
}
