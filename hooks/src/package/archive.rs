//! Packs a plugin's files as a `.tar.gz`.
//!
//! The archive holds no time, owner or file order of the machine that made it, so the same files
//! always give the same bytes.

use std::io;

use flate2::{Compression, GzBuilder};
use tar::{Builder, EntryType, Header};

use super::PluginFiles;

/// 2000-01-01. Some tools complain of a file dated 1970.
const FIXED_MTIME: u64 = 946_684_800;

/// Puts every file under `top_folder`, and marks the one at `executable_path` as executable.
pub fn pack(top_folder: &str, plugin: &PluginFiles, executable_path: &str) -> io::Result<Vec<u8>> {
    let gzip = GzBuilder::new().write(Vec::new(), Compression::default());
    let mut tar = Builder::new(gzip);
    for (path, content) in plugin {
        let mode = if path == executable_path {
            0o755
        } else {
            0o644
        };
        let mut header = Header::new_ustar();
        header.set_entry_type(EntryType::Regular);
        header.set_size(content.len() as u64);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(FIXED_MTIME);
        tar.append_data(
            &mut header,
            format!("{top_folder}/{path}"),
            content.as_slice(),
        )?;
    }
    tar.into_inner()?.finish()
}
