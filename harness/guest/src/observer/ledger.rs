//! Gathers what some processes do, call by call, into one bounded `Activity`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use libc::{O_ACCMODE, O_CREAT, O_RDONLY, O_WRONLY};
use tenterhook_core::format::observation::{
    Activity, ActivityList, Connection, FailedStart, MAX_ITEMS, Obstacle, Program, SandboxLimit,
    kept_text,
};

use super::file_list::{FileList, bulk_folder_of};
use super::network::NAME_SERVER_PORT;
use super::paths::{self, folder_of, name_of};
use super::starts::{Start, is_executable};

/// So that a loop over one program leaves room for the others.
const MAX_STARTS_OF_A_PROGRAM: usize = 24;

#[derive(Default)]
pub struct Ledger {
    /// The lists that need no further work.
    activity: Activity,
    /// Those of every `PATH` that was seen.
    search_folders: BTreeSet<String>,
    /// By the program's name: the searches that have yet to succeed.
    searches: BTreeMap<String, Search>,
    read: FileList,
    written: FileList,
    not_found: FileList,
    /// Of the written files, those that were not there before.
    made: BTreeSet<String>,
    has_read_a_query: bool,
    pub proxy_connections: usize,
}

#[derive(Default)]
struct Search {
    paths: BTreeSet<String>,
    has_tried_to_start: bool,
}

/// Programs.
impl Ledger {
    pub fn new(search_path: &str) -> Self {
        let mut ledger = Self::default();
        ledger.learn_search_path(search_path);
        ledger
    }

    fn learn_search_path(&mut self, search_path: &str) {
        let room = MAX_ITEMS.saturating_sub(self.search_folders.len());
        let folders = search_path
            .split(':')
            .filter(|folder| folder.starts_with('/'));
        self.search_folders.extend(
            folders
                .take(room)
                .map(|folder| paths::tidy(Path::new(folder))),
        );
    }

    pub fn start(&mut self, start: Start) {
        self.learn_search_path(&start.search_path);
        let path = paths::tidy(&start.path);
        if start.obstacle == Some(Obstacle::Missing) && start.is_by_name() {
            self.search_in_vain(&path, true);
            return;
        }
        if start.obstacle != Some(Obstacle::Missing) {
            self.searches.remove(name_of(&path));
        }
        let program = Program {
            path: kept_text(&path),
            argv: start.argv,
        };
        match start.obstacle {
            Some(obstacle) => self.add_failed_start(FailedStart { program, obstacle }),
            None if paths::is_never_telling(&path) => {}
            None => self.add_program(program),
        }
    }

    fn add_program(&mut self, program: Program) {
        let programs = &mut self.activity.programs;
        if programs.contains(&program) {
            return;
        }
        let earlier = programs.iter().filter(|other| other.path == program.path);
        if earlier.count() < MAX_STARTS_OF_A_PROGRAM && programs.len() < MAX_ITEMS {
            programs.push(program);
        } else {
            self.cut_short(ActivityList::Programs);
        }
    }

    fn add_failed_start(&mut self, start: FailedStart) {
        let starts = &mut self.activity.failed_starts;
        if starts.contains(&start) {
            return;
        }
        if starts.len() < MAX_ITEMS {
            starts.push(start);
        } else {
            self.cut_short(ActivityList::Programs);
        }
    }

    fn search_in_vain(&mut self, path: &str, is_start: bool) {
        let name = name_of(path);
        if self.searches.len() >= MAX_ITEMS && !self.searches.contains_key(name) {
            self.cut_short(ActivityList::Programs);
            return;
        }
        let search = self.searches.entry(name.into()).or_default();
        search.has_tried_to_start |= is_start;
        if !is_start {
            search.paths.insert(path.into());
        }
    }

    /// A look in just one folder of the search path is for a file, and not for a program.
    fn settle_searches(&mut self) {
        for (name, search) in std::mem::take(&mut self.searches) {
            let mut places = self
                .search_folders
                .iter()
                .map(|folder| Path::new(folder).join(&name));
            if places.any(|place| is_executable(&place)) {
                continue;
            }
            if search.has_tried_to_start || search.paths.len() > 1 {
                self.activity.missing_programs.insert(kept_text(&name));
            } else if let Some(path) = search.paths.first() {
                self.miss(path);
            }
        }
    }
}

/// Files. Each `file` is as the caller spelt it, since a link may give `..` another meaning.
impl Ledger {
    pub fn probe(&mut self, file: &Path) {
        let path = paths::tidy(file);
        if self.searches.contains_key(name_of(&path)) && is_executable(file) {
            self.searches.remove(name_of(&path));
        } else if self.search_folders.contains(folder_of(&path)) {
            if !file.exists() {
                self.search_in_vain(&path, false);
            }
        } else if paths::is_worth_missing(&path) && !file.exists() {
            self.miss(&path);
        }
    }

    pub fn open(&mut self, file: &Path, flags: i32) {
        let path = paths::tidy(file);
        let mode = flags & O_ACCMODE;
        let may_create = flags & O_CREAT != 0;
        let only_reads = mode == O_RDONLY && !may_create;
        let is_telling = if only_reads {
            paths::is_worth_reading(&path) || paths::is_worth_missing(&path)
        } else {
            !paths::is_never_telling(&path)
        };
        if !is_telling {
            return;
        }
        match file.metadata() {
            Ok(found) if found.is_dir() => {}
            Ok(_) => {
                if mode != O_WRONLY && paths::is_worth_reading(&path) {
                    self.read.add(as_read(&path));
                }
                if mode != O_RDONLY {
                    self.written.add(&path);
                }
            }
            Err(_) if may_create && file.parent().is_some_and(Path::exists) => self.write(file),
            Err(_) => self.miss(&path),
        }
    }

    pub fn write(&mut self, file: &Path) {
        let path = paths::tidy(file);
        if paths::is_never_telling(&path) {
            return;
        }
        self.written.add(&path);
        if self.written.paths.contains(&path) && self.made.len() < MAX_ITEMS && !is_present(file) {
            self.made.insert(path);
        }
    }

    pub fn remove(&mut self, file: &Path) {
        let path = paths::tidy(file);
        if self.made.remove(&path) {
            self.written.paths.remove(&path);
            self.read.paths.remove(&path);
            self.not_found.paths.remove(&path);
        } else if !paths::is_never_telling(&path) && is_present(file) {
            self.written.add(&path);
        }
    }

    /// A tool that works well looks in vain for much in its own folders.
    fn miss(&mut self, path: &str) {
        let is_a_tools_own = bulk_folder_of(path).is_some() || as_read(path) != path;
        if paths::is_worth_missing(path) && !is_a_tools_own {
            self.not_found.add(path);
        }
    }
}

/// Connections, and the whole.
impl Ledger {
    pub fn has_tried(&self, connection: &Connection) -> bool {
        self.activity.connections.contains(connection)
    }

    pub fn connect(&mut self, connection: Connection) {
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

/// Git reads, and looks for, dozens of its own files. Only those that it writes tell anything.
fn as_read(path: &str) -> &str {
    const REPOSITORY: &str = "/.git/";
    path.find(REPOSITORY)
        .map_or(path, |start| &path[..start + REPOSITORY.len()])
}

/// Whether another entry says more: a later try that was answered, or the name that was asked.
fn is_superseded(
    connection: &Connection,
    tried: &BTreeSet<Connection>,
    has_read_a_query: bool,
) -> bool {
    if let Connection::Loopback {
        port,
        answered: false,
    } = *connection
    {
        let is_name_server = port == NAME_SERVER_PORT && has_read_a_query;
        is_name_server
            || tried.contains(&Connection::Loopback {
                port,
                answered: true,
            })
    } else if let Connection::Socket {
        path,
        answered: false,
    } = connection
    {
        tried.contains(&Connection::Socket {
            path: path.clone(),
            answered: true,
        })
    } else {
        false
    }
}
