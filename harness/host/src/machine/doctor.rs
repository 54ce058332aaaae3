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
use crate::sandbox::{Choice, Layer, Mirror, Sandbox};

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
    let docker = Rehearsed::of(Sandbox::docker(monitor), installation, &cache, monitor);
    let embedded = Rehearsed::of(Sandbox::embedded(), installation, &cache, monitor);
    let chosen = match wanted {
        Choice::Auto if docker.result.is_err() && embedded.result.is_ok() => &embedded,
        Choice::Auto | Choice::Docker => &docker,
        Choice::Embedded => &embedded,
    };
    let npm = download::describe_npm(&cache, monitor);
    let git = find_program("git", "a `git:` build cannot be read");
    let pip = find_pip(monitor);
    let platform = chosen.platform.map_or_else(Platform::native, Ok);
    let toolbox = platform
        .clone()
        .and_then(|it| find_toolbox(it, installation));
    // This machine's programs can stand in for the pinned toolbox only on their own platform.
    let has_tools = match &platform {
        Ok(platform) => toolbox.is_ok() || platform.is_this_machines(),
        Err(_) => false,
    };
    let platform = platform.map(|platform| platform.name().into());

    let is_ready = chosen.result.is_ok() && (npm.is_ok() || is_cached) && has_tools;
    let mut items = vec![("docker sandbox", docker.result)];
    // Elsewhere nothing can make it work, so it is listed only for one who asks for it.
    if cfg!(target_os = "linux") || wanted == Choice::Embedded {
        items.push(("embedded sandbox", embedded.result));
    }
    items.extend([
        ("npm", npm),
        ("git", git),
        ("pip", pip),
        ("pinned toolbox", toolbox),
        ("platform", platform),
        ("cache", Ok(describe_cache(&cache, client, is_cached))),
    ]);
    let items = items.into_iter();
    Ok(Checkup {
        items: items.map(|(name, result)| Item { name, result }).collect(),
        is_ready,
    })
}

/// How a sandbox fared in its rehearsal.
struct Rehearsed {
    /// Absent if there was no such sandbox to try.
    platform: Option<Platform>,
    result: Result<String>,
}

impl Rehearsed {
    fn of(
        sandbox: Result<Sandbox>,
        installation: &Installation,
        cache: &Cache,
        monitor: &Monitor,
    ) -> Self {
        Self {
            platform: sandbox.as_ref().ok().map(Sandbox::platform),
            result: sandbox.and_then(|sandbox| sandbox.rehearse(installation, cache, monitor)),
        }
    }
}

/// `consequence` is what follows where the program is missing.
fn find_program(program: &str, consequence: &str) -> Result<String> {
    if which::which(program).is_ok() {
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
