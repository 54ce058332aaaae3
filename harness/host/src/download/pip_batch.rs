//! Fetches the wheels for many requirements in one call of pip, and says why that failed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use tenterhook_core::format::package::Shortfall;

use super::logout::Logout;
use super::pip::{Pip, platform_tags, wheels_in};
use super::tool::{self, Outcome, one_line};
use crate::error::{Error, Result};
use crate::platform::Platform;
use crate::progress::{Monitor, Progress};

/// pip's last word on a requirement that nothing fits, with the package as the group.
static UNMET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"No matching distribution found for ([A-Za-z0-9-]+)").expect("a valid pattern")
});

/// A line of pip's log about one file that an index lists, with the file's name as the group.
static LISTED_FILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:Skipping|Found) link.*?/([^/\s#]+\.(?:whl|tar\.gz|zip))\b")
        .expect("a valid pattern")
});

/// How pip's log begins its search for one package.
const SEARCH_BEGINS: &str = "location(s) to search for versions of";

pub struct PipBatch<'a> {
    pub platform: Platform,
    /// Such as `3.11`.
    pub python: &'a str,
    pub monitor: &'a Monitor,
}

pub enum PipOutcome {
    /// A wheel for each requirement.
    Fetched(Vec<PathBuf>),
    /// Nothing was fetched, since no wheel fits the requirement on this package.
    Unmet {
        name: String,
        /// The names of the files that the index does have for it.
        listed: Vec<String>,
    },
    Failed(Shortfall),
}

impl PipBatch<'_> {
    /// The caller has validated `requirements`, and no two are on one package. `folder` is private
    /// and empty. pip is stopped soon after its downloads have outgrown `max_bytes`.
    pub fn wheels(
        &self,
        requirements: &[String],
        max_bytes: u64,
        folder: &Path,
    ) -> Result<PipOutcome> {
        let Some(pip) = Pip::find(self.monitor)? else {
            return Ok(PipOutcome::Failed(Shortfall::NoPackageManager));
        };
        let downloads = folder.join("downloads");
        fs::create_dir(&downloads).map_err(|error| Error::unwritable(&downloads, &error))?;
        let mut command = pip.download(&platform_tags(self.platform), self.python, folder);
        let logout = Logout::of_pip(pip.command(), self.monitor)?;
        logout.apply_to(&mut command);
        // Only its most verbose log tells a missing wheel from a missing package.
        command.args(["-vv", "--no-cache-dir", "--"]);
        command.args(requirements).env("TMPDIR", &downloads);
        let watcher = &mut tool::while_within(&downloads, max_bytes);
        Ok(match tool::run(command, self.monitor, watcher)? {
            Outcome::Succeeded { .. } => PipOutcome::Fetched(wheels_in(folder)),
            Outcome::Stopped => PipOutcome::Failed(Shortfall::OverLimit),
            Outcome::NotStarted(_) => PipOutcome::Failed(Shortfall::NoPackageManager),
            Outcome::Failed { stdout, stderr } => unmet(&stdout, &stderr).unwrap_or_else(|| {
                let notice = format!("pip could not fetch a package: {}", one_line(&stderr));
                self.monitor.tell(Progress::Phase(notice));
                PipOutcome::Failed(Shortfall::FetchFailed)
            }),
        })
    }
}

/// pip ends with the same words when the index is out of reach, so its log must show an answer.
fn unmet(log: &str, complaint: &str) -> Option<PipOutcome> {
    let name = UNMET.captures(complaint)?[1].to_owned();
    let (_, search) = log.rsplit_once(SEARCH_BEGINS)?;
    let mut failures = search
        .lines()
        .filter(|it| it.contains("Could not fetch URL"));
    if failures.any(|line| !line.contains("404 Client Error")) {
        return None;
    }
    let files = LISTED_FILE.captures_iter(search);
    let listed = files.map(|groups| groups[1].to_owned()).collect();
    Some(PipOutcome::Unmet { name, listed })
}
