//! `pin`, `cache` and `doctor`: the commands about this machine.

use serde_json::json;

use super::Exit;
use super::arguments::{self, CacheAction};
use super::console::Console;
use super::run::own_executable;
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::report::terminal::{BAD, DIM, GOOD, UNSURE, table};
use crate::report::{json_text, shell_word};
use crate::run::Wanted;
use crate::sandbox::{self, Choice, Sandbox};
use crate::text::printable;
use crate::{client, pin};

pub fn pin(arguments: &arguments::Pin, console: &Console) -> Result<Exit> {
    let (cache, watch, folder, archive) = (
        Cache::locate()?,
        console.watch(),
        &arguments.pins.folder,
        arguments.archive.as_deref(),
    );
    for wanted in arguments
        .clients
        .iter()
        .map(|name| Wanted::parse(name))
        .collect::<Result<Vec<_>>>()?
    {
        let request = pin::Request {
            source: wanted.client.source(),
            version: &wanted.version,
            pins_folder: folder,
            locked: false,
            archive,
        };
        let (pin, _) = pin::resolve(&request, &cache, &watch)?;
        pin::obtain(&pin, archive, &cache, &watch)?;
        let path = pin::write(&pin, folder)?;
        console.print(&match arguments.json {
            true => json_text(&json!({ "path": path.to_string_lossy(), "pin": pin })) + "\n",
            false => printable(&format!(
                "Pinned {}@{} in {}. Commit it, and pass --client {0}@{1}.\n",
                pin.client,
                pin.version,
                shell_word(&path)
            )),
        });
    }
    Ok(Exit::Pass)
}

pub fn cache(arguments: &arguments::Cache, console: &Console) -> Result<Exit> {
    let (cache, engine, prunes) = (
        Cache::locate()?,
        Sandbox::select(Choice::Docker).ok(),
        arguments.action == CacheAction::Prune,
    );
    let mut entries = match prunes {
        true => cache.prune(
            &[pin::built_in(), &pin::in_folder(&arguments.pins.folder)].concat(),
            arguments.all,
        )?,
        false => cache.entries()?,
    };
    for engine in engine.iter() {
        entries.extend(if prunes {
            engine.prune_images()?
        } else {
            engine.images()?
        });
    }
    if arguments.json {
        console.print(
            &entries
                .iter()
                .map(|entry| {
                    format!(
                        "{}\n",
                        json!({ "kind": entry.kind, "name": entry.name, "bytes": entry.bytes })
                    )
                })
                .collect::<String>(),
        );
        return Ok(Exit::Pass);
    }
    let row = |entry: &crate::cache::Entry| {
        vec![
            (DIM, entry.kind.into()),
            (anstyle::Style::new(), entry.name.clone()),
            (DIM, format!("{} MiB", entry.bytes >> 20)),
        ]
    };
    let (total, verb) = (
        entries.iter().map(|entry| entry.bytes).sum::<u64>() >> 20,
        if prunes { "removed from" } else { "in" },
    );
    let engine = if engine.is_some() {
        " and the engine"
    } else {
        ""
    };
    console.print(&format!(
        "{}{total} MiB {verb} {}{engine}\n",
        table(&entries.iter().map(row).collect::<Vec<_>>()),
        printable(&shell_word(cache.root()))
    ));
    Ok(Exit::Pass)
}

pub fn doctor(arguments: &arguments::Doctor, console: &Console) -> Result<Exit> {
    let (cache, watch, guest) = (Cache::locate()?, console.watch(), own_executable()?);
    let rehearse = |choice| {
        Sandbox::select(choice)?
            .rehearse(&guest, &cache, &watch)
            .map(|()| "a test program ran in it".to_owned())
    };
    let has = |program: &str, without: &str| match sandbox::on_this_machine(program) {
        true => Ok("found".to_owned()),
        false => Err(Error::unavailable(
            format!("not found: {without}"),
            format!("install {program}"),
        )),
    };
    let default = client::ALL[0];
    let is_cached = cache.entries()?.iter().any(|entry| {
        entry.name.contains(default.name()) && entry.name.contains(default.default_version())
    });
    let results = [
        ("docker sandbox", rehearse(Choice::Docker)),
        ("embedded sandbox", rehearse(Choice::Embedded)),
        (
            "npm",
            has(
                "npm",
                "a client that is not cached must come from --archive",
            ),
        ),
        (
            "git",
            has("git", "marketplace installs, and so `check`, cannot run"),
        ),
        ("platform", pin::platform().map(String::from)),
        (
            "cache",
            Ok(format!(
                "{}; {} {} is {}",
                shell_word(cache.root()),
                default.name(),
                default.default_version(),
                if is_cached {
                    "in it"
                } else {
                    "fetched on first use"
                }
            )),
        ),
    ];
    let works = |index: usize| results[index].1.is_ok();
    let has_sandbox = match arguments.sandbox {
        Choice::Auto if Sandbox::select(Choice::Docker).is_ok() => works(0),
        Choice::Docker => works(0),
        Choice::Auto | Choice::Embedded => works(1),
    };
    let ready = has_sandbox && (works(2) || is_cached) && works(4);
    if arguments.json {
        let line = |(name, result): &(&str, Result<String>)| match result {
            Ok(detail) => json!({ "name": name, "works": true, "detail": detail }),
            Err(error) => {
                json!({ "name": name, "works": false, "detail": error.to_string(), "remedy": error.remedy() })
            }
        };
        console.print(
            &results
                .iter()
                .map(|result| json_text(&line(result)) + "\n")
                .collect::<String>(),
        );
    } else {
        let plain = anstyle::Style::new();
        let row = |(name, result): &(&str, Result<String>)| match result {
            Ok(detail) => vec![
                (GOOD, "works".into()),
                (plain, (*name).to_owned()),
                (DIM, detail.clone()),
            ],
            Err(error) => vec![
                (if ready { UNSURE } else { BAD }, "no".into()),
                (plain, (*name).to_owned()),
                (plain, format!("{error}; {}", error.remedy())),
            ],
        };
        let verdict = if ready {
            "tenterhook can run here."
        } else {
            "tenterhook cannot run a client here yet."
        };
        console.print(&format!(
            "{}{verdict}\n",
            table(&results.iter().map(row).collect::<Vec<_>>())
        ));
    }
    Ok(if ready { Exit::Pass } else { Exit::CannotRun })
}
