//! Gathers what some processes do, call by call, into one bounded `Activity`.

mod files;
mod programs;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tenterhook_core::format::observation::{
    Activity, ActivityList, Connection, MAX_ITEMS, SandboxLimit,
};

use self::programs::Search;
use super::file_list::FileList;
use super::network::NAME_SERVER_PORT;

#[derive(Default)]
pub struct Ledger {
    /// The lists that need no further work.
    activity: Activity,
    /// Those of every `PATH` that was seen.
    search_folders: BTreeSet<String>,
    /// By the program's name: the searches that have yet to succeed.
    searches: BTreeMap<String, Search>,
    /// The name of the latest search, until something else is done.
    latest_search: Option<String>,
    /// The absolute paths among the programs' arguments.
    operands: BTreeSet<String>,
    read: FileList,
    written: FileList,
    not_found: FileList,
    /// Of the written files, those that were not there before.
    made: BTreeSet<String>,
    /// Where the loader last looked in vain for a library.
    library_folder: String,
    has_read_a_query: bool,
    pub proxy_connections: usize,
}

impl Ledger {
    pub fn has_tried(&self, connection: &Connection) -> bool {
        self.activity.connections.contains(connection)
    }

    pub fn connect(&mut self, connection: Connection) {
        self.latest_search = None;
        let activity = &mut self.activity;
        if activity.read_before_connecting != self.read.paths {
            activity.read_before_connecting = self.read.paths.clone();
        }
        if activity.connections.len() < MAX_ITEMS {
            activity.connections.insert(connection);
        } else if !self.has_tried(&connection) {
            self.cut_short(ActivityList::Connections);
        }
    }

    /// `host` is None where the name is of no interest.
    pub fn look_up(&mut self, host: Option<String>) {
        self.has_read_a_query = true;
        if let Some(host) = host {
            self.connect(Connection::Lookup { host });
        }
    }

    pub fn reach(&mut self, limit: SandboxLimit) {
        self.activity.limits_reached.insert(limit);
    }

    pub fn cut_short(&mut self, list: ActivityList) {
        self.activity.cut_short.insert(list);
    }

    /// Gives all that was noted, and begins again.
    pub fn take(&mut self) -> Activity {
        let next = Self {
            search_folders: self.search_folders.clone(),
            ..Self::default()
        };
        std::mem::replace(self, next).finish()
    }

    fn finish(mut self) -> Activity {
        self.settle_searches();
        if [&self.read, &self.written, &self.not_found]
            .iter()
            .any(|list| list.is_cut_short)
        {
            self.cut_short(ActivityList::Files);
        }
        let tried = self.activity.connections.clone();
        self.activity
            .connections
            .retain(|connection| !is_superseded(connection, &tried, self.has_read_a_query));
        self.not_found
            .paths
            .retain(|path| path.ends_with('/') || !is_present(Path::new(path)));
        Activity {
            files_not_found: &self.not_found.paths - &self.written.paths,
            files_read: self.read.paths,
            files_written: self.written.paths,
            ..self.activity
        }
    }
}

/// A link counts, wherever it leads.
fn is_present(file: &Path) -> bool {
    file.symlink_metadata().is_ok()
}

/// Whether another entry says more: a later try that was answered, or the name that was asked.
fn is_superseded(
    connection: &Connection,
    tried: &BTreeSet<Connection>,
    has_read_a_query: bool,
) -> bool {
    match connection {
        Connection::Loopback {
            port,
            answered: false,
        } => {
            let is_name_server = *port == NAME_SERVER_PORT && has_read_a_query;
            let answered = Connection::Loopback {
                port: *port,
                answered: true,
            };
            is_name_server || tried.contains(&answered)
        }
        Connection::Socket {
            path,
            answered: false,
        } => tried.contains(&Connection::Socket {
            path: path.clone(),
            answered: true,
        }),
        Connection::Loopback { answered: true, .. }
        | Connection::Socket { answered: true, .. }
        | Connection::Outside { .. }
        | Connection::Proxy { .. }
        | Connection::Lookup { .. }
        | Connection::Model
        | Connection::Registry => false,
    }
}
