//! Fetches many npm packages at once, into a private cache of npm's, and reads them from there.
//!
//! npm is never asked to resolve dependencies, since it would follow their git and URL sources. It
//! is given only names, and names with exact versions, which the caller has validated.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use serde_json::{Value, json};
use tenterhook_core::format::package::Shortfall;
use tenterhook_core::util::json::{self, Lenient};

use super::npm::Npm;
use super::tool::{self, Outcome, one_line};
use crate::error::{Error, Result};
use crate::folder::children;
use crate::progress::{Monitor, Progress};

/// npm holds all the listings of one call in memory.
const PACKAGES_IN_A_CALL: usize = 400;
/// Windows starts `npm.cmd` through cmd, whose lines end at 8191 characters. This leaves room for
/// npm's options and paths.
const MAX_SPECS_LENGTH: usize = if cfg!(windows) { 6000 } else { 100_000 };
/// How often a failed call is made again with half of its packages, to find those at fault.
const MAX_SPLITS: usize = 24;
/// Listings count against no limit but this.
const MAX_LISTING_BYTES: u64 = 1 << 30;

/// The codes of failures that one package can cause. Any other would meet them all.
static PACKAGE_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^E(\d+|TARGET|NOVERSIONS|INTEGRITY|ALLOW\w+)$").expect("a valid pattern")
});

/// A line of npm's log, with the address that was not found as the group.
static NOT_FOUND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"fetch GET 404 (\S+)").expect("a valid pattern"));

pub struct NpmBatch<'a> {
    /// npm's cache.
    folder: PathBuf,
    /// Or why there is none.
    npm: Result<Npm, Shortfall>,
    monitor: &'a Monitor,
    /// The files of that cache whose listings have been read.
    read: BTreeSet<PathBuf>,
    /// The addresses for which the registry answered 404.
    not_found: Vec<String>,
    splits: usize,
}

/// Why a call of npm failed.
struct Failure {
    shortfall: Shortfall,
    may_concern_one_package: bool,
}

impl<'a> NpmBatch<'a> {
    /// `folder` is private and empty.
    pub fn new(folder: &Path, monitor: &'a Monitor) -> Result<Self> {
        let search = monitor.timed();
        let npm = match Npm::find(&search) {
            Ok(found) => found.ok_or(Shortfall::NoPackageManager),
            Err(error) => {
                // Ctrl-C and the deadline end the run. Any other failure only leaves it lacking.
                search.check_while("fetching npm")?;
                monitor.tell(Progress::Phase(error.cause().into()));
                Err(Shortfall::FetchFailed)
            }
        };
        Ok(Self {
            folder: folder.into(),
            npm,
            monitor,
            read: BTreeSet::new(),
            not_found: Vec::new(),
            splits: 0,
        })
    }

    /// Passes the registry's document for each name to `on_listing`, and gives those that have none.
    pub fn listings(
        &mut self,
        names: &[String],
        on_listing: &mut dyn FnMut(&str, Value),
    ) -> Result<BTreeMap<String, Shortfall>> {
        let calls = names.chunks(PACKAGES_IN_A_CALL).collect();
        let failures = self.call_for_all(calls, Self::ask_for_listings)?;
        let mut unanswered = BTreeSet::from_iter(names);
        for file in self.listing_files() {
            if !self.read.insert(file.clone()) {
                continue;
            }
            let listing = json::parse(&fs::read_to_string(file).unwrap_or_default());
            let name = listing["name"].text().to_owned();
            if unanswered.remove(&name) {
                on_listing(&name, listing);
            }
        }
        let mut shortfalls = BTreeMap::new();
        for name in unanswered {
            let ending = format!("/{}", name.replace('/', "%2f"));
            let shortfall = match failures.get(name) {
                Some(shortfall) => *shortfall,
                None if self.not_found.iter().any(|url| url.ends_with(&ending)) => {
                    Shortfall::NotPublished
                }
                None => Shortfall::FetchFailed,
            };
            shortfalls.insert(name.clone(), shortfall);
        }
        Ok(shortfalls)
    }

    /// Fetches each `NAME@VERSION`, for [`Self::content`] to find. It gives up soon after their
    /// archives have outgrown `max_bytes`. Returns those for which npm failed.
    pub fn archives(
        &mut self,
        specs: &[String],
        max_bytes: u64,
    ) -> Result<BTreeMap<String, Shortfall>> {
        // npm fetches each listing once more, and writes two copies of an archive as it comes.
        let ceiling = 2 * (tool::size_of(&self.folder) + max_bytes);
        self.call_for_all(in_command_lines(specs), |batch, mut command, specs| {
            command.args(["cache", "add", "--prefer-offline"]);
            command.args(specs);
            let watcher = &mut tool::while_within(&batch.folder, ceiling);
            let outcome = tool::run(command, batch.monitor, watcher)?;
            Ok(batch.failure_in(&outcome))
        })
    }

    /// The file that npm has stored under one digest, such as `sha512-…`, having checked it.
    pub fn content(&self, integrity: &str) -> Option<PathBuf> {
        let (algorithm, digest) = integrity.split_once('-')?;
        let digits = hex::encode(BASE64_STANDARD.decode(digest).ok()?);
        if !["sha512", "sha1"].contains(&algorithm) || digits.len() < 8 {
            return None;
        }
        let parts = [algorithm, &digits[..2], &digits[2..4], &digits[4..]];
        let path = self
            .folder
            .join("_cacache/content-v2")
            .join(parts.join("/"));
        path.is_file().then_some(path)
    }

    /// One failure ends a whole call, so its packages are then tried in halves.
    fn call_for_all(
        &mut self,
        mut pending: Vec<&[String]>,
        mut call: impl FnMut(&mut Self, Command, &[String]) -> Result<Option<Failure>>,
    ) -> Result<BTreeMap<String, Shortfall>> {
        let mut failures = BTreeMap::new();
        pending.reverse();
        while let Some(items) = pending.pop() {
            let failure = match &self.npm {
                Ok(npm) => {
                    let command = self.command(npm);
                    call(self, command, items)?
                }
                Err(shortfall) => Some(Failure {
                    shortfall: *shortfall,
                    may_concern_one_package: false,
                }),
            };
            let Some(failure) = failure else {
                continue;
            };
            if failure.may_concern_one_package && items.len() > 1 && self.splits < MAX_SPLITS {
                self.splits += 1;
                let (first, second) = items.split_at(items.len() / 2);
                pending.extend([second, first]);
                continue;
            }
            let mut failed = vec![items];
            if !failure.may_concern_one_package {
                failed.append(&mut pending);
            }
            let failed = failed.concat().into_iter();
            failures.extend(failed.map(|item| (item, failure.shortfall)));
        }
        Ok(failures)
    }

    /// `npm outdated` is the one command that fetches many listings side by side, fetches nothing
    /// else, and goes on where one is missing.
    fn ask_for_listings(
        &mut self,
        mut command: Command,
        names: &[String],
    ) -> Result<Option<Failure>> {
        let project = tool::neutral_folder()?;
        let dependencies: BTreeMap<_, _> = names.iter().map(|name| (name, "*")).collect();
        let manifest = project.path().join("package.json");
        fs::write(
            &manifest,
            json!({ "dependencies": dependencies }).to_string(),
        )
        .map_err(|error| Error::unwritable(&manifest, &error))?;
        // `--long` asks for whole listings, since the short form does not say which C library.
        command.args(["outdated", "--long", "--include=prod", "--loglevel=http"]);
        let watcher = &mut tool::while_within(&self.folder, MAX_LISTING_BYTES);
        let outcome = tool::run_in(&project, command, self.monitor, watcher)?;

        if let Outcome::Succeeded { stdout, stderr } | Outcome::Failed { stdout, stderr } = &outcome
        {
            let addresses = NOT_FOUND.captures_iter(stderr);
            self.not_found.extend(addresses.map(|it| it[1].to_owned()));
            // It exits with 1 whenever it has something to list.
            let answer = json::parse(stdout);
            if answer.is_object() && !answer["error"]["summary"].is_string() {
                return Ok(None);
            }
        }
        Ok(self.failure_in(&outcome))
    }

    fn command(&self, npm: &Npm) -> Command {
        let mut command = npm.command();
        command.arg("--cache").arg(&self.folder);
        command.args(["--logs-max=0", "--global=false", "--color=false"]);
        command
    }

    fn failure_in(&self, outcome: &Outcome) -> Option<Failure> {
        let mut may_concern_one_package = false;
        let shortfall = match outcome {
            Outcome::Succeeded { .. } => return None,
            Outcome::NotStarted(_) => Shortfall::NoPackageManager,
            Outcome::Stopped => Shortfall::OverLimit,
            Outcome::Failed { stdout, stderr } => {
                let error = &json::parse(stdout)["error"];
                may_concern_one_package = PACKAGE_FAILURE.is_match(error["code"].text());
                // npm's words may name a private mirror, so they are shown and never stored.
                let reason = one_line(error["summary"].as_str().unwrap_or(stderr));
                let notice = format!("npm could not fetch a package: {reason}");
                self.monitor.tell(Progress::Phase(notice));
                Shortfall::FetchFailed
            }
        };
        Some(Failure {
            shortfall,
            may_concern_one_package,
        })
    }

    /// The answers to npm's requests for whole listings. An archive, whose bytes a package's author
    /// chooses, is never among them.
    fn listing_files(&self) -> Vec<PathBuf> {
        let mut paths = vec![self.folder.join("_cacache/index-v5")];
        let mut files = Vec::new();
        while let Some(path) = paths.pop() {
            paths.extend(children(&path));
            for line in fs::read_to_string(&path).unwrap_or_default().lines() {
                let entry = json::parse(line.split_once('\t').unwrap_or_default().1);
                if entry["metadata"]["reqHeaders"]["accept"] == "application/json" {
                    files.extend(self.content(entry["integrity"].text()));
                }
            }
        }
        files
    }
}

/// Divides `specs` into parts that each fit on one command line.
fn in_command_lines(specs: &[String]) -> Vec<&[String]> {
    // A space and two quotes may come with each.
    let longest = specs.iter().map(|spec| spec.len() + 3).max().unwrap_or(1);
    let count = (MAX_SPECS_LENGTH / longest).clamp(1, PACKAGES_IN_A_CALL);
    specs.chunks(count).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_are_spread_over_more_calls_and_none_is_lost() {
        let specs: Vec<String> = (0..900).map(|number| format!("{number:a>300}")).collect();
        let calls = in_command_lines(&specs);
        assert_eq!(calls.concat(), specs);
        for call in calls {
            assert!(call.join(" ").len() <= MAX_SPECS_LENGTH);
        }
    }
}
