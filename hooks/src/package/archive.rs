//! The release archive. It holds no time, owner or order of this machine, so the same files give the same bytes.

use std::io;

use flate2::{Compression, GzBuilder};
use tar::{Builder, EntryType, Header};

use super::Tree;

/// 2000-01-01: some tools complain of a file dated 1970.
const FIXED_TIME: u64 = 946_684_800;

pub fn pack(folder: &str, tree: &Tree, executable: &str) -> io::Result<Vec<u8>> {
    let mut archive = Builder::new(GzBuilder::new().write(Vec::new(), Compression::default()));
    for (path, content) in tree {
        let mut header = Header::new_ustar();
        header.set_entry_type(EntryType::Regular);
        header.set_size(content.len() as u64);
        header.set_mode(if path == executable { 0o755 } else { 0o644 });
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(FIXED_TIME);
        archive.append_data(&mut header, format!("{folder}/{path}"), content.as_slice())?;
    }
    archive.into_inner()?.finish()
}
