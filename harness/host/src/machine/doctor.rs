//! The command `doctor`: tries each thing that a run needs of this machine.

use tenterhook_core::client::Profile;
use tenterhook_core::clients;

use crate::cache::Cache;
use crate::download;
use crate::error::{Error, Result};
use crate::installation::Installation;
use crate::platform::Platform;
use crate::progress::Monitor;
use crate::report::shell_word;
use crate::sandbox::{self, Choice, Layer, Mirror, Sandbox};

pub struct Checkup {
    pub items: Vec<Item>,
    /// Whether a client can run here. It may, although some item does not work.
    pub is_ready: bool,
}

/// One thing that was tried.
pub struct Item {
    pub name: &'static str,
    /// What was found, or why it does not work.
    pub result: Result<String>,
}

/// `wanted` is the sandbox that must work.
pub fn examine(wanted: Choice, installation: &Installation, monitor: &Monitor) -> Result<Checkup> {
    let cache = Cache::locate()?;
    let client = clients::default().profile();
    let is_cached = cache.entries()?.iter().any(|entry| {
        entry.name.contains(client.name) && entry.name.contains(client.default_version)
    });
    let docker = try_sandbox(Choice::Docker, installation, &cache, monitor);
    let embedded = try_sandbox(Choice::Embedded, installation, &cache, monitor);
    let npm = download::describe_npm(&cache, monitor);
    let git = find_program("git", "a `git:` build cannot be read");
    let pip = find_pip(monitor);
    let platform = match Sandbox::select(wanted) {
        Ok(sandbox) => Ok(sandbox.platform()),
        Err(_) => Platform::native(),
    };
    let toolbox = platform
        .clone()
        .and_then(|it| find_toolbox(it, installation));
    let platform = platform.map(|platform| platform.name().into());

    // A run takes Docker wherever an engine answers, even one that then fails.
    let sandbox = match wanted {
        Choice::Auto if Sandbox::select(Choice::Docker).is_ok() => &docker,
        Choice::Docker => &docker,
        Choice::Auto | Choice::Embedded => &embedded,
    };
    let is_ready = sandbox.is_ok() && (npm.is_ok() || is_cached) && platform.is_ok();
    let items = [
        ("docker sandbox", docker),
        ("embedded sandbox", embedded),
        ("npm", npm),
        ("git", git),
        ("pip", pip),
        ("pinned toolbox", toolbox),
        ("platform", platform),
        ("cache", Ok(describe_cache(&cache, client, is_cached))),
    ];
    Ok(Checkup {
        items: items.map(|(name, result)| Item { name, result }).into(),
        is_ready,
    })
}

fn try_sandbox(
    choice: Choice,
    installation: &Installation,
    cache: &Cache,
    monitor: &Monitor,
) -> Result<String> {
    Sandbox::select(choice)?.rehearse(installation, cache, monitor)?;
    Ok("a test program ran in it".into())
}

/// `consequence` is what follows where the program is missing.
fn find_program(program: &str, consequence: &str) -> Result<String> {
    if sandbox::on_this_machine(program) {
        return Ok("found".into());
    }
    Err(Error::unavailable(
        format!("not found: {consequence}"),
        format!("install {program}"),
    ))
}

fn find_toolbox(platform: Platform, installation: &Installation) -> Result<String> {
    let archives = Layer::UNIX.archives(platform);
    let mut locations = archives.iter().map(|archive| archive.location);
    if locations.all(|location| installation.debian_archive(location).is_some()) {
        return Ok("it came with tenterhook".into());
    }
    Mirror::find().map(|_| "a Debian mirror is set".into())
}

fn find_pip(monitor: &Monitor) -> Result<String> {
    if download::has_pip(monitor)? {
        return Ok("found".into());
    }
    Err(Error::unavailable(
        "not found: uv and Python packages cannot be supplied to hooks",
        "install pip or uv",
    ))
}

fn describe_cache(cache: &Cache, client: &Profile, is_cached: bool) -> String {
    let state = if is_cached {
        "in it"
    } else {
        "fetched on first use"
    };
    format!(
        "{}; {} {} is {state}",
        shell_word(cache.root()),
        client.name,
        client.default_version
    )
}
