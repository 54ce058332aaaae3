//! [`Stock`]: the deliveries that one command has at hand, each verified or fetched once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tenterhook_core::format::package::{Ecosystem, Shortfall};

use super::delivery::{Delivery, Draft, MAX_PACKAGES, short_digest};
use super::group::{Group, Target};
use super::offer::Offer;
use super::{npm, python};
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::progress::{Monitor, Progress};

/// After this, a group's ranges are looked up again.
const FRESH_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// Of one run. Each costs a few starts of npm or pip.
const MAX_GROUPS: usize = 64;

#[derive(Default)]
pub struct Stock {
    /// By the name of each group's note.
    deliveries: Mutex<BTreeMap<String, Arc<Slot>>>,
}

/// The first run that needs a group fills this. `None` is one that `--offline` forbids fetching.
type Slot = OnceLock<Result<Option<Stocked>>>;

#[derive(Clone)]
struct Stocked {
    delivery: Arc<Delivery>,
    fetched: SystemTime,
}

/// Which entry of the cache holds a group.
#[derive(Serialize, Deserialize)]
struct Note {
    entry: String,
    fetched: SystemTime,
}

impl Stock {
    /// Fetches those of the groups that the cache lacks. A package that cannot be had is no error:
    /// the offer says why it is lacking. Earlier groups have the first claim on the limits.
    pub fn offer(
        &self,
        groups: &[Group],
        target: Target,
        cache: &Cache,
        monitor: &Monitor,
    ) -> Result<Offer> {
        let mut offer = Offer::default();
        let mut is_full = false;
        for (index, group) in groups.iter().enumerate() {
            if is_full || index >= MAX_GROUPS || group.needed().count() > MAX_PACKAGES {
                offer.add_lacking(group, Shortfall::OverLimit);
                continue;
            }
            match self.get(group, target, cache, monitor)? {
                None => offer.add_lacking(group, Shortfall::Offline),
                Some(stocked) if offer.has_room_for(&stocked.delivery) => {
                    offer.add(stocked.delivery, stocked.fetched);
                }
                Some(_) => {
                    is_full = true;
                    offer.add_lacking(group, Shortfall::OverLimit);
                }
            }
        }
        Ok(offer)
    }

    fn get(
        &self,
        group: &Group,
        target: Target,
        cache: &Cache,
        monitor: &Monitor,
    ) -> Result<Option<Stocked>> {
        let mut name = note_name(group, target)?;
        // What the user's login has brought must not reach a stranger's plugin from the cache.
        if monitor.is_anonymous {
            name += "-public";
        }
        let mut deliveries = self
            .deliveries
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let slot = deliveries.entry(name.clone()).or_default().clone();
        drop(deliveries);
        slot.get_or_init(|| obtain(&name, group, target, cache, monitor))
            .clone()
    }
}

fn note_name(group: &Group, target: Target) -> Result<String> {
    let python = (group.ecosystem == Ecosystem::Python).then_some(target.python);
    let key =
        serde_json::to_vec(&(group, target.platform.name(), python)).map_err(Error::internal)?;
    Ok(format!("packages-{}", short_digest(&key)))
}

fn obtain(
    name: &str,
    group: &Group,
    target: Target,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<Option<Stocked>> {
    let _turn = cache.wait_for_turn(name, monitor)?;
    let cached = Stocked::from_cache(name, cache);
    if monitor.offline || cached.as_ref().is_some_and(Stocked::is_fresh) {
        return Ok(cached);
    }
    let phase = format!("fetching the package {}", group.label());
    monitor.tell(Progress::Phase(phase));
    let mut draft = Draft::new(group.ecosystem, cache)?;
    match group.ecosystem {
        Ecosystem::Npm => npm::fetch(group, target, &mut draft, cache, monitor)?,
        Ecosystem::Python => python::fetch(group, target, &mut draft, cache, monitor)?,
    }
    let delivery = draft.publish(group, monitor)?;
    // Last week's packages are better than none.
    if let Some(cached) = cached
        && delivery.has_shortfall(is_this_machines)
        && !cached.delivery.has_shortfall(is_this_machines)
    {
        return Ok(Some(cached));
    }
    let fetched = SystemTime::now();
    let entry = delivery.name();
    cache.write_note(name, &Note { entry, fetched })?;
    let delivery = Arc::new(delivery);
    Ok(Some(Stocked { delivery, fetched }))
}

impl Stocked {
    fn from_cache(name: &str, cache: &Cache) -> Option<Self> {
        let note: Note = cache.read_note(name)?;
        Some(Self {
            delivery: Arc::new(Delivery::open(&note.entry, cache)?),
            fetched: note.fetched,
        })
    }

    /// A package that was not published is looked for again, since its author may be about to.
    fn is_fresh(&self) -> bool {
        self.fetched.elapsed().is_ok_and(|age| age < FRESH_FOR)
            && !self.delivery.has_shortfall(is_this_machines)
            && !self.delivery.has_shortfall(Shortfall::is_plugins_fault)
    }
}

/// Whether the cause lies in this machine's state, which the user may mend at any time.
fn is_this_machines(shortfall: Shortfall) -> bool {
    matches!(
        shortfall,
        Shortfall::FetchFailed | Shortfall::NoPackageManager
    )
}
