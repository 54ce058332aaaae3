//! The programs that were started, that could not be, and that were looked for in vain.

use std::collections::BTreeSet;
use std::path::Path;

use tenterhook_core::format::observation::{
    ActivityList, FailedStart, MAX_ITEMS, Obstacle, Program, kept_text,
};
use tenterhook_core::util::path::name_of;

use super::Ledger;
use crate::observer::obstacle::is_executable;
use crate::observer::paths;
use crate::observer::starts::Start;

/// So that a loop over one program leaves room for the others.
const MAX_STARTS_OF_A_PROGRAM: usize = 24;

/// The tries for one name along the search path.
#[derive(Default)]
pub struct Search {
    paths: BTreeSet<String>,
    has_tried_to_start: bool,
}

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
        self.latest_search = None;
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
        // A search goes on past a file of that name which is not executable.
        self.activity.failed_starts.retain(|failed| {
            let was_passed_over =
                failed.program.argv == program.argv && failed.program.path != program.path;
            !(was_passed_over && failed.obstacle == Obstacle::NotExecutable)
        });
        let programs = &mut self.activity.programs;
        if programs.contains(&program) {
            return;
        }
        let earlier = programs.iter().filter(|other| other.path == program.path);
        if earlier.count() < MAX_STARTS_OF_A_PROGRAM && programs.len() < MAX_ITEMS {
            let paths = program.argv.iter().filter(|word| word.starts_with('/'));
            let tidied = paths.map(|word| paths::tidy(Path::new(word)));
            self.operands
                .extend(tidied.filter(|path| !paths::is_never_telling(path)));
            programs.push(program);
        } else {
            self.cut_short(ActivityList::Programs);
        }
    }

    fn add_failed_start(&mut self, start: FailedStart) {
        let starts = &mut self.activity.failed_starts;
        // A shell goes on along the search path, where a link may lead it to the same file.
        let mut alike = starts
            .iter()
            .filter(|other| other.obstacle == start.obstacle);
        if alike.any(|other| other.program.argv == start.program.argv) {
            return;
        }
        if starts.len() < MAX_ITEMS {
            starts.push(start);
        } else {
            self.cut_short(ActivityList::Programs);
        }
    }

    pub fn search_in_vain(&mut self, path: &str, is_start: bool) {
        let name = name_of(path);
        if self.searches.len() >= MAX_ITEMS && !self.searches.contains_key(name) {
            self.cut_short(ActivityList::Programs);
            return;
        }
        self.latest_search = Some(name.into());
        let search = self.searches.entry(name.into()).or_default();
        search.has_tried_to_start |= is_start;
        if !is_start {
            search.paths.insert(path.into());
        }
    }

    /// A look in just one folder of the search path is for a file, and not for a program.
    pub(super) fn settle_searches(&mut self) {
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
        let missing = &self.activity.missing_programs;
        self.activity.gave_up_on = self
            .latest_search
            .take()
            .filter(|name| missing.contains(name));
    }
}
