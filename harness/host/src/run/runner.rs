//! [`Runner`]: what the runs of one command share.
//!
//! That is the user's options, the cache, the sandbox, the clients and the packages. Each costly
//! thing is made once, by the first run that needs it.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;
use std::{process, thread};

use jiff::Timestamp;
use tenterhook_core::clients;
use tenterhook_core::format::signature::Key;

use super::cell::Cell;
use super::kept_workspace;
use super::wanted::{ObtainedClient, WantedClient};
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::installation::Installation;
use crate::packages::{Group, Offer, Stock, Target};
use crate::progress::Monitor;
use crate::receipt;
use crate::receipt::claim_folder;
use crate::sandbox::{Choice, Sandbox, ToolboxChoice};

/// What the user chose for all the runs of a command.
#[derive(Default)]
pub struct Options {
    /// Each is `NAME`, `NAME@VERSION` or `all`. None stands for the default client.
    pub clients: Vec<String>,
    /// One for each client, or none.
    pub archives: Vec<PathBuf>,
    pub sandbox: Choice,
    pub toolbox: ToolboxChoice,
    /// Whether nothing may be fetched.
    pub offline: bool,
    /// Whether the subject is a stranger's, whose packages are fetched with no login.
    pub is_foreign: bool,
    /// A local Docker image to build the sandbox on.
    pub image: Option<String>,
    /// More programs of this machine for the sandbox.
    pub tools: Vec<String>,
    pub pins_folder: PathBuf,
    /// Whether a client version that has no pin is refused.
    pub locked: bool,
    /// The folder for the receipts. The default is a new one in the cache.
    pub out: Option<PathBuf>,
    /// The folder to which each run's workspace is copied.
    pub keep: Option<PathBuf>,
    /// The key file with which to sign each receipt.
    pub signing_key: Option<PathBuf>,
    /// For a whole run. The default grows with the scenario.
    pub deadline: Option<Duration>,
    pub installation: Installation,
}

pub struct Runner {
    pub options: Options,
    /// In the order asked for, each once. There is at least one.
    pub clients: Vec<WantedClient>,
    pub key: Option<Key>,
    pub cache: Cache,
    pub monitor: Monitor,
    sandbox: OnceLock<Result<Sandbox>>,
    packages: Stock,
}

impl Runner {
    /// Checks the options. It fetches and starts nothing.
    pub fn new(options: Options, monitor: Monitor) -> Result<Self> {
        let monitor = Monitor {
            offline: options.offline,
            deadline: options.deadline,
            ..monitor
        };
        Ok(Self {
            clients: wanted_clients(&options.clients, &options.archives)?,
            key: options
                .signing_key
                .as_deref()
                .map(receipt::load_key)
                .transpose()?,
            cache: Cache::locate()?.watched_by(&monitor),
            monitor,
            options,
            sandbox: OnceLock::new(),
            packages: Stock::default(),
        })
    }

    pub fn sandbox(&self) -> Result<&Sandbox> {
        let choice = match self.options.sandbox {
            // Only an engine can build on an image.
            Choice::Auto if self.options.image.is_some() => Choice::Docker,
            choice => choice,
        };
        let installation = &self.options.installation;
        let select = || Sandbox::select(choice, installation, &self.cache, &self.monitor);
        let sandbox = self.sandbox.get_or_init(select);
        sandbox.as_ref().map_err(Error::clone)
    }

    /// Pins, fetches and verifies a client, for the sandbox's platform.
    pub fn obtain<'a>(&self, wanted: &'a WantedClient) -> Result<&'a ObtainedClient> {
        let options = &self.options;
        wanted.obtain(
            self.sandbox()?.platform(),
            &options.pins_folder,
            options.locked,
            &self.cache,
            &self.monitor,
        )
    }

    /// Fetches and verifies groups of packages, for the sandbox's registry to offer.
    pub fn offer(&self, groups: &[Group], target: Target) -> Result<Offer> {
        let monitor = Monitor {
            is_anonymous: self.options.is_foreign,
            ..self.monitor.timed()
        };
        self.packages.offer(groups, target, &self.cache, &monitor)
    }

    /// Does `work`, and meanwhile fetches these clients in turn, so that later runs need not wait.
    pub fn while_fetching(&self, clients: &[&WantedClient], work: impl FnOnce()) {
        thread::scope(|scope| {
            scope.spawn(|| {
                for wanted in clients {
                    if self.monitor.interrupted() {
                        break;
                    }
                    // An error is kept, and the first run that needs this client reports it.
                    let _ = self.obtain(wanted);
                }
            });
            work();
        });
    }

    /// The folder that the user named, which must be new or empty. Or else a new one in the cache,
    /// which lies outside any plugin.
    pub fn claim_output_folder(&self) -> Result<PathBuf> {
        let folder = match &self.options.out {
            Some(folder) => folder.clone(),
            None => {
                let time = Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f");
                let name = format!("{time}-{}", process::id());
                self.cache.root().join("receipts").join(name)
            }
        };
        claim_folder(&folder)?;
        if let Some(keep) = &self.options.keep {
            kept_workspace::claim(keep, &folder)?;
        }
        Ok(folder)
    }

    /// Where this cell's workspace goes, in a command of `cell_count` cells.
    pub fn folder_to_keep(&self, cell: &Cell, cell_count: usize) -> Option<PathBuf> {
        Some(cell.receipt_folder(self.options.keep.as_ref()?, cell_count))
    }

    /// An error once the user has asked the command to stop.
    pub fn check_not_interrupted(&self) -> Result<()> {
        self.monitor.check_not_interrupted()
    }
}

/// `all` stands for every client, each at its default version.
fn spelt_out(name: &str) -> Result<Vec<WantedClient>> {
    if name != "all" {
        return Ok(vec![WantedClient::parse(name)?]);
    }
    let mut all = Vec::new();
    for name in clients::names() {
        let mut wanted = WantedClient::parse(name)?;
        wanted.is_one_of_all = true;
        all.push(wanted);
    }
    Ok(all)
}

fn wanted_clients(names: &[String], archives: &[PathBuf]) -> Result<Vec<WantedClient>> {
    let mut clients: Vec<WantedClient> = Vec::new();
    for name in names {
        for wanted in spelt_out(name)? {
            if clients.iter().all(|other| other.label() != wanted.label()) {
                clients.push(wanted);
            }
        }
    }
    if clients.is_empty() {
        clients.push(WantedClient::parse(clients::default().profile().name)?);
    }
    if !archives.is_empty() && archives.len() != clients.len() {
        return Err(Error::input(
            "there are not as many --archive files as clients",
            "give one for each --client, in the same order",
        ));
    }
    for (wanted, archive) in clients.iter_mut().zip(archives) {
        wanted.archive = Some(archive.clone());
    }
    Ok(clients)
}
