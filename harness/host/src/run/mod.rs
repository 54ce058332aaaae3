//! From a scenario and a client to a sealed receipt.

mod batch;
#[cfg(target_os = "linux")]
mod execute;
mod programs;
mod source;
mod suitability;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use batch::{Shard, in_parallel, lay_out};
#[cfg(target_os = "linux")]
pub use execute::{Options, Runner};
pub use source::{NEW_BUILD, OLD_BUILD, Source, Subject, find_scenarios};

use crate::client::{self, Client};
use crate::error::{Error, Result};
use crate::gate::outcome::Report;
use crate::inputs::{Inputs, Matrix, Purpose};
use crate::text::{file_name, suggestion};

/// A client as the user names it: `NAME` or `NAME@VERSION`.
#[derive(Clone)]
pub struct Wanted {
    pub client: &'static dyn Client,
    pub version: String,
}

/// One scenario, in one variation, on one client.
#[derive(Clone)]
pub struct Cell {
    pub source: Arc<Source>,
    pub variation: Option<String>,
    pub purpose: Purpose,
    /// Its index among the runner's clients.
    pub client: usize,
    pub matrix: Option<Matrix>,
}

/// A verdict, with what is needed to show it.
#[derive(Clone, Debug, Default)]
pub struct Judged {
    pub report: Report,
    /// None where there was nothing to run.
    pub receipt: Option<PathBuf>,
    pub inputs: Option<Inputs>,
    /// Where the scenario and each build are on this machine. A replay does not know.
    pub scenario_path: Option<PathBuf>,
    pub build_paths: Vec<Option<PathBuf>>,
    /// The isolation in force, as labelled lines.
    pub isolation: Vec<(&'static str, String)>,
    pub duration_ms: u64,
}

impl Judged {
    pub fn of(evidence: &crate::receipt::Evidence, receipt: PathBuf) -> Self {
        let record = evidence.record.as_ref();
        Self {
            report: crate::gate::judge(evidence),
            receipt: Some(receipt),
            inputs: evidence.inputs.clone(),
            isolation: record
                .map(|record| record.container.summary())
                .unwrap_or_default(),
            duration_ms: record.map_or(0, |record| record.execution.duration_ms),
            ..Self::default()
        }
    }
}

impl Wanted {
    pub fn parse(text: &str) -> Result<Self> {
        let (name, version) = text
            .split_once('@')
            .map_or((text, None), |(name, version)| (name, Some(version)));
        let is_short_for = |full: &&str| !name.is_empty() && full.starts_with(name);
        let remedy = || {
            client::names().into_iter().find(is_short_for).map_or_else(
                || suggestion(name, &client::names()),
                |full| format!("did you mean `{full}`?"),
            )
        };
        let client = client::named(name)
            .ok_or_else(|| Error::input(format!("unknown client `{name}`"), remedy()))?;
        let version = version.unwrap_or(client.default_version());
        match (
            semver::Version::parse(version),
            semver::Version::parse(client.oldest_version()),
        ) {
            (Ok(version), Ok(oldest)) if version < oldest => Err(Error::unavailable(
                format!("{name} {version} is older than tenterhook can drive"),
                format!("use {oldest} or later"),
            )),
            (Err(_), _) if version != "latest" => Err(Error::input(
                format!("`{version}` is not a version"),
                format!("write {name}@{} or {name}@latest", client.default_version()),
            )),
            _ => Ok(Self {
                client,
                version: version.into(),
            }),
        }
    }

    pub fn label(&self) -> String {
        format!("{}@{}", self.client.name(), self.version)
    }
}

impl Cell {
    /// Its receipt's folder among several. Two titles may be spelt alike as file names, so such a name ends in a digest.
    pub fn folder(&self, out: &Path, clients: &[Wanted]) -> PathBuf {
        let title = self.title();
        let spelt = title
            .replace(" [", ".")
            .replace(']', "")
            .replace([' ', ':'], "-");
        let is_exact = file_name(&spelt) == spelt
            && (self.source.path.is_none() || file_name(&self.source.name) == self.source.name);
        let suffix = if is_exact {
            String::new()
        } else {
            format!("-{}", &crate::digest::sha256(&title)[..8])
        };
        out.join(format!(
            "{}{suffix}.{}",
            file_name(&spelt),
            clients[self.client].label()
        ))
    }

    pub fn title(&self) -> String {
        crate::gate::outcome::title(&self.source.name, self.variation.as_deref())
    }
}
