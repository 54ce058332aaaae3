//! What `/proc` says of the sandbox's processes.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};
use tenterhook_core::format::observation::{MAX_ARGV_CHARS, MAX_ITEMS, TreeNumber, kept_argv};

use crate::tag::Tag;

/// Enough for all that a row keeps.
const MAX_COMMAND_LINE_BYTES: u64 = 8 * MAX_ARGV_CHARS as u64;
/// Besides one for each thread, a process's `task` folder has the two links of any folder.
const LINKS_OF_A_FOLDER: u64 = 2;

pub struct Status {
    pub name: String,
    pub is_zombie: bool,
    pub parent: i32,
    pub group: i32,
}

impl Status {
    pub fn of(pid: i32) -> Option<Self> {
        let bytes = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        // The name may hold brackets and spaces of its own.
        let (name, rest) = text.split_once('(')?.1.rsplit_once(')')?;
        let mut fields = rest.split_whitespace();
        Some(Self {
            name: name.into(),
            is_zombie: matches!(fields.next()?, "Z" | "X"),
            parent: fields.next()?.parse().ok()?,
            group: fields.next()?.parse().ok()?,
        })
    }
}

fn all_pids() -> impl Iterator<Item = i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// The arguments of each live process of the tree, up to the first [`MAX_ITEMS`].
pub fn alive_in(tree: TreeNumber) -> Vec<Vec<String>> {
    members_of(tree)
        .filter_map(argv_if_alive)
        .take(MAX_ITEMS)
        .collect()
}

/// Whether each thread of the tree waits, and not for a processor or for the observer.
pub fn is_asleep(tree: TreeNumber) -> bool {
    let folders = members_of(tree).flat_map(|pid| fs::read_dir(format!("/proc/{pid}/task")));
    let threads = Vec::from_iter(folders.flatten().flatten());
    !threads.is_empty() && threads.iter().all(|thread| is_waiting(&thread.path()))
}

/// `thread` is its folder in `/proc`.
fn is_waiting(thread: &Path) -> bool {
    let read = |name| fs::read_to_string(thread.join(name)).unwrap_or_default();
    read("status").contains("State:\tS") && !read("wchan").contains("seccomp")
}

pub fn kill_all_in(tree: TreeNumber) {
    for pid in members_of(tree).filter_map(Pid::from_raw) {
        // It may have ended since it was listed.
        let _ = kill_process(pid, Signal::KILL);
    }
}

/// One for each process that is in a tree.
pub fn tree_of_each() -> impl Iterator<Item = TreeNumber> {
    all_pids().filter_map(|pid| match Tag::of(pid)? {
        Tag::Tree(number) => Some(number),
        Tag::Client | Tag::Recorder => None,
    })
}

pub fn members_of(tree: TreeNumber) -> impl Iterator<Item = i32> {
    all_pids().filter(move |&pid| Tag::of(pid) == Some(Tag::Tree(tree)))
}

fn argv_if_alive(pid: i32) -> Option<Vec<String>> {
    let status = Status::of(pid).filter(|status| !status.is_zombie)?;
    let mut line = Vec::new();
    let file = File::open(format!("/proc/{pid}/cmdline")).ok()?;
    file.take(MAX_COMMAND_LINE_BYTES)
        .read_to_end(&mut line)
        .ok()?;
    // A process has none for a moment, as it starts a program.
    if line.is_empty() {
        return Some(vec![status.name]);
    }
    let line = String::from_utf8_lossy(&line);
    let argv: Vec<String> = line
        .trim_end_matches('\0')
        .split('\0')
        .map(String::from)
        .collect();
    Some(kept_argv(&argv))
}

/// Of all processes together.
pub fn thread_count() -> u64 {
    let folders = all_pids().filter_map(|pid| fs::metadata(format!("/proc/{pid}/task")).ok());
    folders
        .map(|folder| folder.nlink().saturating_sub(LINKS_OF_A_FOLDER))
        .sum()
}
