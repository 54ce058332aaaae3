//! The groups of options that several commands share. The doc comments on their fields are the help
//! text.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use tenterhook_core::clients;

use crate::pin;
use crate::report_file::ReportKind;
use crate::run::{self, Shard};
use crate::sandbox::{Choice, ToolboxChoice};

/// The options of the commands that make any number of runs.
#[derive(Args)]
pub struct Runs {
    #[command(flatten)]
    pub machine: Machine,
    #[command(flatten)]
    pub many: Many,
    #[command(flatten)]
    pub receipts: Receipts,
    #[command(flatten)]
    pub output: Output,
}

/// Which client runs, and in what.
#[derive(Args)]
#[command(next_help_heading = "Client and sandbox")]
pub struct Machine {
    #[arg(long = "client", value_name = "NAME[@VERSION]", help = client_help())]
    pub clients: Vec<String>,
    /// Take the client from this npm archive; give one for each --client
    #[arg(long = "archive", value_name = "FILE")]
    pub archives: Vec<PathBuf>,
    /// Where the client runs
    #[arg(long, value_enum, default_value_t)]
    pub sandbox: Choice,
    /// Where the sandbox's programs come from
    #[arg(long, value_enum, default_value_t)]
    pub toolbox: ToolboxChoice,
    /// Build the sandbox on this local Docker image
    #[arg(long)]
    pub image: Option<String>,
    /// Copy this program from your PATH into the sandbox; may be repeated
    #[arg(long = "tool", value_name = "NAME")]
    pub tools: Vec<String>,
    #[command(flatten)]
    pub pins: Pins,
    /// Refuse a client version that has no pin
    #[arg(long)]
    pub locked: bool,
    /// Fetch nothing; use the cache
    #[arg(long)]
    pub offline: bool,
    /// Stop a run after this many seconds [default: grows with its steps]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    pub deadline: Option<u32>,
}

#[derive(Args)]
pub struct Pins {
    /// The folder of your own pin files
    #[arg(long = "pins", id = "pins", value_name = "DIR", default_value = pin::USER_FOLDER)]
    pub folder: PathBuf,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Print a JSON line for each run
    #[arg(long)]
    pub json: bool,
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Also write the findings as SARIF 2.1.0
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Output")]
pub struct Receipts {
    /// Keep the receipts in this new or empty folder [default: in the cache]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Sign each receipt with this OpenSSH Ed25519 key
    #[arg(long, value_name = "KEY")]
    pub sign: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Many runs")]
pub struct Many {
    #[command(flatten)]
    pub jobs: Jobs,
    /// Run only part K of N, split the same way on every machine
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
}

#[derive(Args)]
pub struct Jobs {
    /// Make this many runs at once [default: the number of cores, up to 4]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct OneSubject {
    /// The folder of a plugin, or of a project with hooks
    #[arg(default_value = ".")]
    pub dir: PathBuf,
}

#[derive(Args)]
pub struct Signers {
    /// Reject a receipt unless a key in this allowed_signers file signed it
    #[arg(long = "signers", id = "signers", value_name = "FILE")]
    pub file: Option<PathBuf>,
}

impl Output {
    pub fn report_files(&self) -> impl Iterator<Item = (ReportKind, &Path)> {
        let all = [
            (ReportKind::Junit, &self.junit),
            (ReportKind::Sarif, &self.sarif),
        ];
        all.into_iter()
            .filter_map(|(kind, path)| Some((kind, path.as_deref()?)))
    }
}

impl Many {
    pub fn jobs(&self) -> usize {
        self.jobs.count()
    }
}

impl Jobs {
    pub fn count(&self) -> usize {
        self.jobs.map_or_else(run::default_jobs, NonZeroUsize::get)
    }
}

fn client_help() -> String {
    let mut names: Vec<String> = clients::names().into_iter().map(String::from).collect();
    names[0].push_str(" (the default)");
    let last = names.pop().unwrap_or_default();
    format!(
        "{} or {last}, with an optional @VERSION or @latest; repeat it to run on several, or write `all`",
        names.join(", ")
    )
}
