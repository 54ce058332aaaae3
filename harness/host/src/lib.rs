//! Proves, in the real client, that a coding agent's plugin hooks load, run and take effect.
//!
//! The command line is the main interface. The library does two things: [`replay`] judges a stored receipt, and,
//! on Linux, [`Run`] runs a scenario.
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
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod api;
#[cfg(target_os = "linux")]
mod bisect;
mod brief;
mod builtin;
mod cache;
#[cfg(target_os = "linux")]
mod check;
mod cli;
mod client;
mod emitter;
mod error;
mod folder;
mod gate;
#[cfg(target_os = "linux")]
mod guest;
mod inputs;
mod journal;
mod layout;
#[cfg(target_os = "linux")]
mod machine;
mod pin;
mod plan;
mod progress;
mod receipt;
mod replay;
mod report;
mod report_file;
mod rules;
mod run;
mod sandbox;
mod subject;
#[cfg(test)]
mod testing;

#[cfg(target_os = "linux")]
pub use api::Run;
pub use api::replay;
pub use error::{Error, ErrorKind};
pub use gate::outcome::{ClientId, Probe, Report};
pub use rules::{Finding, Severity, Verdict};
use tenterhook_core::scenario;
use tenterhook_core::util::{digest, json, text};

/// The `tenterhook` program. It is public only for that executable.
#[doc(hidden)]
pub fn main() -> std::process::ExitCode {
    cli::main()
}
