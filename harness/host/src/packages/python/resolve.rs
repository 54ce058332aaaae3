//! Finds and fetches every wheel that a group needs, a level of dependencies at a time.
//!
//! It never goes back on a choice. Where a later requirement does not fit a wheel, a second one is
//! fetched, and the package manager in the sandbox chooses between them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use pep508_rs::pep440_rs::{Version, VersionSpecifiers};
use pep508_rs::{ExtraName, MarkerEnvironment};
use tenterhook_core::format::package::Shortfall;
use tenterhook_core::format::registry::Resource;

use super::requirement::{self, marker_environment, normalized};
use super::wheel::{Wheel, version_in};
use crate::cache::Cache;
use crate::download::{PipBatch, PipOutcome};
use crate::error::Result;
use crate::packages::delivery::{Archive, Draft, MAX_PACKAGES};
use crate::packages::group::{Basis, Group, Target, Want};
use crate::progress::Monitor;

/// Each round is one start of pip: for a level, or again without a requirement that failed.
const MAX_ROUNDS: usize = 60;
/// A start of pip takes no more than this many requirements.
const MAX_IN_A_ROUND: usize = 300;

pub fn fetch(
    group: &Group,
    target: Target,
    draft: &mut Draft<'_>,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<()> {
    let pip = PipBatch {
        platform: target.platform,
        python: target.python,
        monitor,
    };
    let mut resolver = Resolver::new(group, marker_environment(target)?);
    resolver.add(group.needed().cloned().collect(), draft);
    let mut rounds = 0;
    while let Some(asks) = resolver.next_round(draft) {
        rounds += 1;
        if rounds > MAX_ROUNDS || resolver.wheel_count + asks.len() > MAX_PACKAGES {
            resolver.give_up(Shortfall::OverLimit, draft);
            break;
        }
        let work = cache.work_folder()?;
        let arguments: Vec<String> = asks.values().map(Ask::argument).collect();
        match pip.wheels(&arguments, draft.room(), work.path())? {
            PipOutcome::Fetched(paths) => resolver.take_wheels(&asks, &paths, draft)?,
            PipOutcome::Unmet { name, listed } => match asks.get(&normalized(&name)) {
                Some(ask) => resolver.note_unmet(ask, &listed),
                None => resolver.give_up(Shortfall::FetchFailed, draft),
            },
            PipOutcome::Failed(shortfall) => resolver.give_up(shortfall, draft),
        }
    }
    Ok(())
}

/// A want whose marker holds.
struct Need {
    want: Want,
    specifiers: VersionSpecifiers,
    extras: Vec<ExtraName>,
}

/// One requirement as pip is given it.
struct Ask {
    name: String,
    specifiers: VersionSpecifiers,
}

impl Ask {
    /// The brackets keep pip from reading an ending such as `.zip` as a file's.
    fn argument(&self) -> String {
        if self.specifiers.is_empty() {
            return self.name.clone();
        }
        format!("{} ({})", self.name, self.specifiers)
    }
}

/// All that is known of one package.
#[derive(Default)]
struct Known {
    wheels: Vec<Wheel>,
    /// The versions in the lock file.
    preferred: Vec<Version>,
    /// Of every need so far.
    specifiers: Vec<VersionSpecifiers>,
    /// For each argument that pip has had, what it means if no wheel fits even so.
    tried: BTreeMap<String, Shortfall>,
}

struct Resolver {
    environment: MarkerEnvironment,
    packages: BTreeMap<String, Known>,
    seen: BTreeSet<Want>,
    pending: Vec<Need>,
    /// Each wheel's file, with the extras whose requirements have been added.
    followed: BTreeSet<(String, Option<ExtraName>)>,
    wheel_count: usize,
}

impl Resolver {
    fn new(group: &Group, environment: MarkerEnvironment) -> Self {
        let mut packages: BTreeMap<String, Known> = BTreeMap::new();
        for want in group.wants.iter().filter(|it| it.basis == Basis::Preferred) {
            let version = want.versions.trim_start_matches('=').parse::<Version>();
            let known = packages.entry(want.name.clone()).or_default();
            known.preferred.extend(version);
        }
        Self {
            environment,
            packages,
            seen: BTreeSet::new(),
            pending: Vec::new(),
            followed: BTreeSet::new(),
            wheel_count: 0,
        }
    }

    fn add(&mut self, wants: Vec<Want>, draft: &mut Draft<'_>) {
        for want in wants {
            if want.basis == Basis::OtherSource {
                draft.add_lacking(&want.name, &want.versions, Shortfall::OtherSource);
            } else if self.seen.insert(want.clone())
                && let Some(parsed) = requirement::parse(&format!("{}{}", want.name, want.versions))
                && parsed.evaluate_markers(&self.environment, &[])
            {
                let specifiers = requirement::specifiers(&parsed);
                let known = self.packages.entry(want.name.clone()).or_default();
                known.specifiers.push(specifiers.clone());
                self.pending.push(Need {
                    want,
                    specifiers,
                    extras: parsed.extras,
                });
            }
        }
    }

    /// Settles the needs that can be settled, and gives what pip must be asked for the rest, by name.
    fn next_round(&mut self, draft: &mut Draft<'_>) -> Option<BTreeMap<String, Ask>> {
        let mut asks = BTreeMap::new();
        let mut unsettled = Vec::new();
        while let Some(need) = self.pending.pop() {
            if let Some(wants) = self.wants_of_fitting_wheels(&need) {
                self.add(wants, draft);
                continue;
            }
            match self.packages[&need.want.name].next_ask(&need) {
                Ok(ask) => {
                    if asks.len() < MAX_IN_A_ROUND {
                        asks.entry(ask.name.clone()).or_insert(ask);
                    }
                    unsettled.push(need);
                }
                Err(Shortfall::NotPublished) => need.lack(need.want.basis.when_absent(), draft),
                Err(shortfall) => need.lack(shortfall, draft),
            }
        }
        self.pending = unsettled;
        (!asks.is_empty()).then_some(asks)
    }

    /// What the wheels that fit a need want in turn, and no other need has added. `None` if no wheel
    /// fits.
    fn wants_of_fitting_wheels(&mut self, need: &Need) -> Option<Vec<Want>> {
        let wheels = self.packages[&need.want.name].wheels.iter();
        let mut wants = None;
        for wheel in wheels.filter(|wheel| need.specifiers.contains(&wheel.version)) {
            let wants: &mut Vec<Want> = wants.get_or_insert_default();
            for extra in need.extras.iter().map(Some).chain([None]) {
                if self.followed.insert((wheel.file.clone(), extra.cloned())) {
                    wants.extend(wheel.wants(extra));
                }
            }
        }
        wants
    }

    fn take_wheels(
        &mut self,
        asks: &BTreeMap<String, Ask>,
        paths: &[impl AsRef<Path>],
        draft: &mut Draft<'_>,
    ) -> Result<()> {
        for ask in asks.values() {
            self.note_tried(ask, Shortfall::FetchFailed);
        }
        for path in paths.iter().map(AsRef::as_ref) {
            let Some(wheel) = Wheel::read(path, &self.environment) else {
                continue;
            };
            let Some(ask) = asks.get(&wheel.name) else {
                continue;
            };
            if add_wheel(&wheel, path, draft)? {
                self.wheel_count += 1;
                self.known(&ask.name).wheels.push(wheel);
            } else {
                self.note_tried(ask, Shortfall::OverLimit);
            }
        }
        Ok(())
    }

    fn note_unmet(&mut self, ask: &Ask, listed: &[String]) {
        let mut versions = listed.iter().filter_map(|file| version_in(file));
        let shortfall = if versions.any(|version| ask.specifiers.contains(&version)) {
            Shortfall::NoWheel
        } else {
            Shortfall::NotPublished
        };
        self.note_tried(ask, shortfall);
    }

    fn note_tried(&mut self, ask: &Ask, shortfall: Shortfall) {
        let known = self.known(&ask.name);
        known.tried.insert(ask.argument(), shortfall);
    }

    fn known(&mut self, name: &str) -> &mut Known {
        self.packages.entry(name.into()).or_default()
    }

    fn give_up(&mut self, shortfall: Shortfall, draft: &mut Draft<'_>) {
        for need in self.pending.drain(..) {
            need.lack(shortfall, draft);
        }
    }
}

impl Known {
    /// The locked version, else one that fits every need, else one that fits this need. Once all
    /// have been tried, the reason why the last one failed.
    fn next_ask(&self, need: &Need) -> Result<Ask, Shortfall> {
        let fitting = self.preferred.iter();
        let locked = fitting.filter(|it| need.specifiers.contains(it)).max();
        let locked = locked.and_then(|version| format!("=={version}").parse().ok());
        let of_all = self.specifiers.iter().flat_map(|it| it.iter().cloned());
        let mut shortfall = Shortfall::NotPublished;
        for specifiers in locked
            .into_iter()
            .chain([of_all.collect(), need.specifiers.clone()])
        {
            let name = need.want.name.clone();
            let ask = Ask { name, specifiers };
            match self.tried.get(&ask.argument()) {
                Some(found) => shortfall = *found,
                None => return Ok(ask),
            }
        }
        Err(shortfall)
    }
}

impl Need {
    fn lack(&self, shortfall: Shortfall, draft: &mut Draft<'_>) {
        draft.add_lacking(&self.want.name, &self.specifiers.to_string(), shortfall);
    }
}

/// Says whether there was room for it.
fn add_wheel(wheel: &Wheel, path: &Path, draft: &mut Draft<'_>) -> Result<bool> {
    let file = wheel.file.clone();
    let added = draft.add_archive(&Archive {
        path,
        name: &wheel.name,
        version: &wheel.version.to_string(),
        file: &wheel.file,
        resource: Resource::Wheel { file: file.clone() },
    })?;
    if added.is_some() {
        let metadata = wheel.metadata_for_sandbox();
        draft.add_document(&Resource::WheelMetadata { file }, metadata.as_bytes())?;
    }
    Ok(added.is_some())
}
