//! Proves, in the real client, that a coding agent's plugin hooks load, run and take effect.
//!
//! The command line is the main interface. The library does two things: [`replay()`] judges a
//! stored receipt, and [`Run`] runs a scenario.
//!
//! ```no_run
//! # fn main() -> Result<(), tenterhook::Error> {
//! let report = tenterhook::replay("receipts/lifecycle-embedded", None)?;
//! assert_eq!(report.verdict, tenterhook::Verdict::Pass);
//! for probe in &report.probes {
//!     println!("{}: {}", probe.name, probe.observed);
//! }
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

// The modules are listed in their order: each imports only from those above it, and a test holds
// them to that. The blank lines keep rustfmt from sorting them.

mod error;

mod folder;

mod platform;

mod installation;

mod progress;

mod quick_digest;

mod builtin;

mod cache;

mod download;

mod pin;

mod subject;

mod fetch;

mod packages;

mod sandbox;

mod receipt;

mod run;

mod check;

mod audit;

mod bisect;

mod conformance;

mod report;

mod report_file;

mod replay;

mod machine;

mod api;

mod cli;

#[cfg(test)]
mod testing;

pub use api::{Run, replay};
pub use error::{Error, ErrorKind};
#[doc(inline)]
pub use tenterhook_core::{
    gate::Probe,
    report::{ClientId, Report, ReportedFinding as Finding},
    rules::{Severity, Verdict},
};

/// The `tenterhook` program. It is public only for that executable.
#[doc(hidden)]
pub fn main() -> std::process::ExitCode {
    cli::main()
}
