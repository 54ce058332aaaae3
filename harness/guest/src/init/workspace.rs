//! Sends the workspace to the host, after the journal's last row.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Component;

use tenterhook_core::format::inputs::END_OF_JOURNAL;
use walkdir::{DirEntry, WalkDir};

pub fn send(workspace: &str) -> io::Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    stdout.write_all(&[END_OF_JOURNAL])?;
    let mut archive = tar::Builder::new(stdout);
    archive.follow_symlinks(false);
    archive.sparse(false);
    for entry in WalkDir::new(workspace)
        .into_iter()
        .flatten()
        .filter(can_be_kept)
    {
        if let Ok(inner) = entry.path().strip_prefix(workspace) {
            archive.append_path_with_name(entry.path(), inner)?;
        }
    }
    archive.into_inner()?.flush()
}

/// The host takes no pipe, and no link that may lead out of the folder.
fn can_be_kept(entry: &DirEntry) -> bool {
    match entry.path().read_link() {
        Ok(target) => target
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir)),
        Err(_) => entry.file_type().is_file() && File::open(entry.path()).is_ok(),
    }
}
