//! Prints `pin`, `cache` and `doctor`.

use std::path::Path;

use serde_json::{Value, json};
use tenterhook_core::format::pin::Pin;
use tenterhook_core::util::text::printable;

use crate::cli::arguments::{self, CacheAction};
use crate::cli::console::{Console, mebibytes};
use crate::cli::exit::Exit;
use crate::error::Result;
use crate::installation::Installation;
use crate::machine::{self, Checkup, Item, Stored};
use crate::report::style::{BAD, DIM, GOOD, UNSURE, plain, styled, table};
use crate::report::{json_text, shell_word};

pub fn pin(arguments: &arguments::Pin, console: &Console) -> Result<Exit> {
    let describe = if arguments.json { pin_json } else { pin_text };
    machine::pin_clients(
        &arguments.clients,
        &arguments.platforms,
        arguments.archive.as_deref(),
        &arguments.pins.folder,
        &console.monitor(),
        |pin, path| console.print(&describe(pin, path)),
    )?;
    Ok(Exit::Pass)
}

fn pin_json(pin: &Pin, path: &Path) -> String {
    json_text(&json!({ "path": path.to_string_lossy(), "pin": pin })) + "\n"
}

fn pin_text(pin: &Pin, path: &Path) -> String {
    let client = format!("{}@{}", pin.client, pin.version);
    let path = shell_word(path);
    printable(&format!(
        "Pinned {client} in {path}. Commit it, and pass --client {client}.\n"
    ))
}

pub fn cache(arguments: &arguments::Cache, console: &Console) -> Result<Exit> {
    let stored = match arguments.action {
        CacheAction::List => machine::list_cache()?,
        CacheAction::Prune => machine::prune_cache(&arguments.pins.folder, arguments.all)?,
    };
    if arguments.json {
        for entry in &stored.entries {
            let line = json!({ "kind": entry.kind, "name": entry.name, "bytes": entry.bytes });
            console.print(&format!("{line}\n"));
        }
    } else {
        console.print(&cache_text(&stored, arguments.action));
    }
    Ok(Exit::Pass)
}

fn cache_text(stored: &Stored, action: CacheAction) -> String {
    let mut rows = Vec::new();
    for entry in &stored.entries {
        rows.push(vec![
            styled(DIM, entry.kind),
            plain(&entry.name),
            styled(DIM, format!("{} MiB", mebibytes(entry.bytes))),
        ]);
    }
    let total = mebibytes(stored.entries.iter().map(|entry| entry.bytes).sum());
    let relation = match action {
        CacheAction::List => "in",
        CacheAction::Prune => "removed from",
    };
    let mut place = printable(&shell_word(&stored.cache_folder));
    if stored.includes_engine {
        place.push_str(" and the engine");
    }
    format!("{}{total} MiB {relation} {place}\n", table(&rows))
}

pub fn doctor(arguments: &arguments::Doctor, console: &Console) -> Result<Exit> {
    let installation = Installation::current()?;
    let checkup = machine::examine(arguments.sandbox, &installation, &console.monitor())?;
    if arguments.json {
        for item in &checkup.items {
            console.print(&(json_text(&item_json(item)) + "\n"));
        }
    } else {
        console.print(&checkup_text(&checkup));
    }
    if checkup.is_ready {
        Ok(Exit::Pass)
    } else {
        Ok(Exit::CannotRun)
    }
}

fn item_json(item: &Item) -> Value {
    match &item.result {
        Ok(detail) => json!({ "name": item.name, "works": true, "detail": detail }),
        Err(error) => json!({
            "name": item.name,
            "works": false,
            "detail": error.to_string(),
            "remedy": error.remedy(),
        }),
    }
}

fn checkup_text(checkup: &Checkup) -> String {
    let failure_style = if checkup.is_ready { UNSURE } else { BAD };
    let mut rows = Vec::new();
    for item in &checkup.items {
        let name = plain(item.name);
        rows.push(match &item.result {
            Ok(detail) => vec![styled(GOOD, "works"), name, styled(DIM, detail)],
            Err(error) => {
                let detail = format!("{error}; {}", error.remedy());
                vec![styled(failure_style, "no"), name, plain(detail)]
            }
        });
    }
    let conclusion = if checkup.is_ready {
        "tenterhook can run here."
    } else {
        "tenterhook cannot run a client here yet."
    };
    format!("{}{conclusion}\n", table(&rows))
}
