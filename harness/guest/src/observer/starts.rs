//! Reads a request to start a program from the caller's memory.

use std::ffi::OsStr;
use std::path::PathBuf;

use rustix::process::{Resource, getrlimit};
use tenterhook_core::format::observation::{Obstacle, kept_argv};

use super::caller::{Caller, WORD_BYTES};
use super::calls::{Address, PathAt};
use super::obstacle::obstacle_to;

/// Of one argument or variable, with its terminator.
const MAX_STRING_PAGES: usize = 32;
/// All of them may take a quarter of the stack's limit, but never more than this.
const MAX_TOTAL_BYTES: u64 = 6 << 20;

pub struct Start {
    pub path: PathBuf,
    /// As much as a row keeps.
    pub argv: Vec<String>,
    /// The `PATH` that the program gets.
    pub search_path: String,
    pub obstacle: Option<Obstacle>,
}

impl Start {
    pub fn read(
        caller: &mut Caller,
        path: PathAt,
        argv: Address,
        environment: Address,
    ) -> Option<Self> {
        let path = caller.path(path)?;
        let mut room = Room::for_a_start();
        let argv = room.read_strings(caller, argv)?;
        let environment = room.read_strings(caller, environment)?;
        let search_path = environment
            .iter()
            .find_map(|variable| variable.strip_prefix("PATH="));
        let folder = caller.working_folder()?;
        Some(Self {
            obstacle: obstacle_to(&path, &folder, room.is_exceeded),
            argv: kept_argv(&argv),
            search_path: search_path.unwrap_or_default().into(),
            path,
        })
    }

    /// Whether this is one try of many along the search path, as `execvp` makes them.
    pub fn is_by_name(&self) -> bool {
        let name = self.argv.first().map(OsStr::new);
        name.is_some() && name == self.path.file_name()
    }
}

/// What is left of the kernel's room for arguments and variables.
struct Room {
    bytes: u64,
    is_exceeded: bool,
}

impl Room {
    fn for_a_start() -> Self {
        let stack = getrlimit(Resource::Stack).current.unwrap_or(u64::MAX);
        Self {
            bytes: (stack / 4).min(MAX_TOTAL_BYTES),
            is_exceeded: false,
        }
    }

    /// Stops, as the kernel would, at the first for which there is no room.
    fn read_strings(&mut self, caller: &mut Caller, list: Address) -> Option<Vec<String>> {
        let longest = MAX_STRING_PAGES * rustix::param::page_size();
        let mut strings = Vec::new();
        while list != 0 && !self.is_exceeded {
            let address = caller.word(list.checked_add(strings.len() as u64 * WORD_BYTES)?)?;
            if address == 0 {
                break;
            }
            let text = caller.text(address, longest)?;
            let needed = text.len() as u64 + 1 + WORD_BYTES;
            self.is_exceeded = text.len() >= longest || needed > self.bytes;
            self.bytes = self.bytes.saturating_sub(needed);
            strings.push(String::from_utf8_lossy(&text).into_owned());
        }
        Some(strings)
    }
}
