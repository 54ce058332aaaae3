//! Reads what a held call refers to: the caller's memory, its folders and its sockets.
//!
//! The caller may be killed at any moment, or have passed nonsense, so anything here can be `None`.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use libc::{AT_FDCWD, PATH_MAX, c_void, iovec};

use super::calls::{Address, Buffer, PathAt};

/// No page is smaller, so a block is readable as a whole or not at all.
const BLOCK_BYTES: u64 = 4096;
pub const WORD_BYTES: u64 = size_of::<u64>() as u64;

pub struct Caller {
    /// The thread's.
    pub pid: i32,
    /// By their first address. Arguments and variables lie close together, so few are read.
    blocks: HashMap<Address, Vec<u8>>,
}

impl Caller {
    pub fn new(pid: i32) -> Self {
        Self {
            pid,
            blocks: HashMap::new(),
        }
    }

    /// Whether the kernel lets the guest read this process's memory at all.
    pub fn is_readable(&self) -> bool {
        // Nothing is ever mapped at address 0, which is noticed only once access is granted.
        let outcome = read_memory(self.pid, 0, 1);
        outcome.is_err_and(|error| error.raw_os_error() == Some(libc::EFAULT))
    }

    pub fn bytes(&self, buffer: Buffer, limit: usize) -> Option<Vec<u8>> {
        read_memory(self.pid, buffer.start, limit.min(buffer.length as usize)).ok()
    }

    pub fn word(&mut self, address: Address) -> Option<u64> {
        let bytes = self.rest_of_block(address)?.first_chunk()?;
        Some(u64::from_ne_bytes(*bytes))
    }

    pub fn set_word(&self, address: Address, value: u64) {
        let mut bytes = value.to_ne_bytes();
        let local = span(bytes.as_mut_ptr() as Address, bytes.len());
        // SAFETY: of this process's memory, the kernel reads only `bytes`.
        unsafe { libc::process_vm_writev(self.pid, &local, 1, &span(address, bytes.len()), 1, 0) };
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
                new.insert(read_memory(self.pid, start, BLOCK_BYTES as usize).ok()?)
            }
        };
        block.get(offset as usize..).filter(|rest| !rest.is_empty())
    }
}

fn identity(path: &Path) -> Option<[u64; 2]> {
    let metadata = fs::metadata(path).ok()?;
    Some([metadata.dev(), metadata.ino()])
}

fn read_memory(pid: i32, start: Address, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    let local = span(bytes.as_mut_ptr() as Address, length);
    // SAFETY: of this process's memory, the kernel writes only `bytes`.
    let count = unsafe { libc::process_vm_readv(pid, &local, 1, &span(start, length), 1, 0) };
    bytes.truncate(count.try_into().map_err(|_| io::Error::last_os_error())?);
    Ok(bytes)
}

fn span(start: Address, length: usize) -> iovec {
    iovec {
        iov_base: start as *mut c_void,
        iov_len: length,
    }
}
