//! Reads what a held call refers to: the caller's memory, its folders and its sockets.
//!
//! The caller may be killed at any moment, or have passed nonsense, so anything here can be `None`.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use libc::{AT_FDCWD, PATH_MAX};

use super::calls::{Address, Buffer, PathAt};

/// No page is smaller, so a block is readable as a whole or not at all.
const BLOCK_BYTES: u64 = 4096;
pub const WORD_BYTES: u64 = size_of::<u64>() as u64;

pub struct Caller {
    /// The thread's.
    pub pid: i32,
    /// Docker's filter allows this way in, and before version 23 not `process_vm_readv`.
    memory: File,
    /// By their first address. Arguments and variables lie close together, so few are read.
    blocks: HashMap<Address, Vec<u8>>,
}

impl Caller {
    /// None too where the kernel does not let the guest read this process's memory.
    pub fn open(pid: i32) -> Option<Self> {
        Some(Self {
            pid,
            memory: File::open(format!("/proc/{pid}/mem")).ok()?,
            blocks: HashMap::new(),
        })
    }

    pub fn bytes(&self, buffer: Buffer, limit: usize) -> Option<Vec<u8>> {
        read_memory(
            &self.memory,
            buffer.start,
            limit.min(buffer.length as usize),
        )
    }

    pub fn word(&mut self, address: Address) -> Option<u64> {
        let bytes = self.rest_of_block(address)?.first_chunk()?;
        Some(u64::from_ne_bytes(*bytes))
    }

    pub fn set_word(&self, address: Address, value: u64) -> Option<()> {
        let memory = File::options()
            .write(true)
            .open(format!("/proc/{}/mem", self.pid));
        memory
            .ok()?
            .write_all_at(&value.to_ne_bytes(), address)
            .ok()
    }

    /// Up to its terminator, or some way past `limit`.
    pub fn text(&mut self, address: Address, limit: usize) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        while text.len() <= limit {
            let block = self.rest_of_block(address.checked_add(text.len() as u64)?)?;
            if let Some(end) = block.iter().position(|&byte| byte == 0) {
                text.extend(&block[..end]);
                break;
            }
            text.extend(block);
        }
        Some(text)
    }

    /// Absolute, and otherwise as the caller spelt it.
    pub fn path(&mut self, path: PathAt) -> Option<PathBuf> {
        let text = self.text(path.text, PATH_MAX as usize)?;
        let given = PathBuf::from(OsString::from_vec(text));
        if given.is_absolute() {
            return Some(given);
        }
        let folder = if path.folder == AT_FDCWD {
            self.working_folder()?
        } else {
            fs::read_link(self.descriptor(path.folder)).ok()?
        };
        let is_named = folder.is_absolute() && !given.as_os_str().is_empty();
        is_named.then(|| folder.join(given))
    }

    pub fn working_folder(&self) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{}/cwd", self.pid)).ok()
    }

    /// Whether this file is the executable that the caller is running.
    pub fn runs(&self, executable: &str) -> bool {
        let own = identity(Path::new(&format!("/proc/{}/exe", self.pid)));
        own.is_some() && own == identity(Path::new(executable))
    }

    pub fn inode_of(&self, socket: i32) -> Option<u64> {
        Some(fs::metadata(self.descriptor(socket)).ok()?.ino())
    }

    pub fn is_udp(&self, socket: i32) -> bool {
        let mut protocol = [0; 32];
        let attribute = "system.sockprotoname";
        rustix::fs::getxattr(self.descriptor(socket), attribute, &mut protocol).is_ok()
            && protocol.starts_with(b"UDP")
    }

    fn descriptor(&self, number: i32) -> String {
        format!("/proc/{}/fd/{number}", self.pid)
    }

    fn rest_of_block(&mut self, address: Address) -> Option<&[u8]> {
        let offset = address % BLOCK_BYTES;
        let start = address - offset;
        let block = match self.blocks.entry(start) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(read_memory(&self.memory, start, BLOCK_BYTES as usize)?)
            }
        };
        block.get(offset as usize..).filter(|rest| !rest.is_empty())
    }
}

fn identity(path: &Path) -> Option<[u64; 2]> {
    let metadata = fs::metadata(path).ok()?;
    Some([metadata.dev(), metadata.ino()])
}

fn read_memory(memory: &File, start: Address, length: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length];
    let count = memory.read_at(&mut bytes, start).ok()?;
    bytes.truncate(count);
    Some(bytes)
}
