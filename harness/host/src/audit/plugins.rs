//! The plugins that a folder holds or lists. One whose files are elsewhere is fetched only when it
//! is loaded, so that a shard fetches only its own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tenterhook_core::clients;
use tenterhook_core::format::build::{Listing, SubjectKind};
use tenterhook_core::util::json::Lenient;
use tenterhook_core::util::text::{excerpt, file_name};

use crate::check::Target;
use crate::error::Result;
use crate::fetch::{Address, Fetched};
use crate::run::{Runner, Settings, Subject, name_of};
use crate::subject::find::{self, Conventions, Found};
use crate::subject::load::{LeftOut, declarations_in};

/// Stands for a marketplace's folder of the plugins that it does not hold.
const REMOTE_FOLDER: &str = "remote";

pub struct Plugin<'a> {
    pub name: String,
    /// Within the audited folder. Its receipts go to the same place within the output folder.
    pub inner_folder: PathBuf,
    place: Place<'a>,
}

enum Place<'a> {
    Within(&'a Fetched, Found),
    /// With its entry in the marketplace.
    Elsewhere(Value),
}

/// A subject, and the files that it is read from.
pub struct LoadedPlugin {
    pub subject: Subject,
    _fetched: Option<Fetched>,
}

/// A folder with no plugin is an error.
pub fn all_in(fetched: &Fetched) -> Result<Vec<Plugin<'_>>> {
    let conventions = Conventions::of_all_clients();
    let top = &fetched.folder;
    let search = find::all(top, &conventions)?;
    if search.is_empty() {
        return Err(fetched.explain(find::nothing_in(top, &conventions)));
    }
    let mut plugins = Vec::new();
    // Who installs a plugin does not get the settings of its author's project.
    for found in search.found {
        let inner_folder = found.folder.strip_prefix(top).unwrap_or(Path::new(""));
        plugins.push(Plugin {
            name: declared_name(&found, &conventions).unwrap_or_else(|| name_of(&found.folder)),
            inner_folder: inner_folder.into(),
            place: Place::Within(fetched, found),
        });
    }
    let at_top = plugins.iter().find(|it| it.inner_folder == Path::new(""));
    let own_name = at_top.map(|plugin| plugin.name.clone());
    plugins.extend(listed_elsewhere(search.elsewhere, own_name.as_deref()));
    Ok(plugins)
}

/// Each once, since a folder may have a marketplace for each client, which list the same plugins.
/// `own_name` is left out: a plugin's own marketplace may list it by its repository's address.
fn listed_elsewhere<'a>(entries: Vec<Value>, own_name: Option<&str>) -> Vec<Plugin<'a>> {
    let mut plugins = Vec::new();
    let mut seen = BTreeSet::new();
    for entry in entries {
        let name = entry["name"].text().to_owned();
        if own_name == Some(&name) || !seen.insert((name.clone(), entry["source"].to_string())) {
            continue;
        }
        let folder = format!("{}-{}", seen.len(), file_name(&name));
        plugins.push(Plugin {
            inner_folder: Path::new(REMOTE_FOLDER).join(folder),
            name,
            place: Place::Elsewhere(entry),
        });
    }
    plugins
}

fn declared_name(found: &Found, conventions: &Conventions) -> Option<String> {
    let build = declarations_in(&found.folder, conventions);
    let manifests = clients::ALL.map(|client| client.profile().dialect.manifest(&build));
    let name = manifests.iter().find_map(|it| it["name"].as_str())?;
    (found.kind == SubjectKind::Plugin).then(|| name.into())
}

impl Plugin<'_> {
    pub fn load(
        &self,
        runner: &Runner,
        on_left_out: &(dyn Fn(&LeftOut) + Sync),
    ) -> Result<LoadedPlugin> {
        let load = |fetched: &Fetched, found: &Found| {
            let target = Target {
                folder: &found.folder,
                settings: Settings::Ignored,
                source: fetched.source.as_ref(),
                on_left_out,
            };
            target.load(found).map_err(|error| fetched.explain(error))
        };
        match &self.place {
            Place::Within(fetched, found) => Ok(LoadedPlugin {
                subject: load(fetched, found)?,
                _fetched: None,
            }),
            Place::Elsewhere(entry) => {
                let fetched = Address::of_entry(&entry["source"])
                    .and_then(|address| address.fetch(&runner.cache, &runner.monitor))
                    .map_err(|error| error.about(&format!("entry `{}`", excerpt(&self.name))))?;
                // The entry makes it a plugin, whatever its files are.
                let found = Found {
                    kind: SubjectKind::Plugin,
                    folder: fetched.folder.clone(),
                };
                let mut subject = load(&fetched, &found)?;
                subject.builds[0].build.listing = listing_of(entry);
                Ok(LoadedPlugin {
                    subject,
                    _fetched: Some(fetched),
                })
            }
        }
    }
}

/// A marketplace of that one entry, if it declares code.
fn listing_of(entry: &Value) -> Option<Listing> {
    find::declares_code(entry).then(|| Listing {
        path: "../marketplace.json".into(),
        text: format!("{:#}", json!({ "plugins": [entry] })),
        entry: 0,
    })
}
