//! Writes a root's content as tar layers.
//!
//! A layer is the same bytes each time. It is streamed, and each file is checked against its digest
//! as it passes.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tar::{Builder, EntryType, Header};
use tenterhook_core::format::layout;

use crate::quick_digest::{Digests, HashingReader, QuickDigest};
use crate::sandbox::paths::{folders_above, relative};
use crate::sandbox::rootfs::Rootfs;
use crate::sandbox::skeleton::Piece;
use crate::sandbox::toolbox::{FIXED_TIME, Item, Manifest, Object};

const TAR_BLOCK_BYTES: u64 = 512;
const READ_BUFFER_BYTES: u64 = 256 << 10;

/// By absolute path, so a folder comes before what it holds.
pub type ImageLayer = BTreeMap<String, Member>;

#[derive(Clone, Debug, PartialEq)]
pub enum Member {
    Folder,
    Link(String),
    Text(String),
    /// A copy of `source`, a file of the machine, which must be `object`.
    File {
        source: PathBuf,
        object: Object,
    },
}

impl Member {
    fn executable(source: &Path, size: u64, digest: &QuickDigest) -> Self {
        let object = Object {
            digest: digest.clone(),
            size,
            mode: 0o555,
            modified: FIXED_TIME,
        };
        Self::File {
            source: source.into(),
            object,
        }
    }
}

/// An image's layers, from the one that changes least to the one that changes most.
pub struct ImageLayers {
    pub client: ImageLayer,
    pub toolbox: ImageLayer,
    /// The guest and the skeleton.
    pub guest: ImageLayer,
}

impl ImageLayers {
    pub fn new(rootfs: &Rootfs, manifest: Manifest, guest_digests: &Digests) -> Self {
        let mut client = ImageLayer::new();
        if let Some(file) = &rootfs.client {
            client.insert(
                file.path.clone(),
                Member::executable(&file.source, file.digest.size, &file.quick_digest),
            );
        }

        let mut toolbox = ImageLayer::new();
        for (path, item) in manifest {
            let member = match item {
                Item::File(object) => Member::File {
                    source: rootfs.toolbox.file(&path, &object),
                    object,
                },
                Item::Link(target) => Member::Link(target),
                Item::Folder => Member::Folder,
            };
            toolbox.insert(path, member);
        }

        let mut guest = ImageLayer::new();
        for (path, piece) in rootfs.skeleton.clone() {
            let member = match piece {
                Piece::Folder => Member::Folder,
                Piece::Link(target) => Member::Link(target),
                Piece::Text(text) => Member::Text(text),
            };
            guest.insert(path, member);
        }
        guest.insert(
            layout::GUEST.into(),
            Member::executable(
                rootfs.guest,
                guest_digests.stored.size,
                &guest_digests.quick,
            ),
        );
        Self {
            client,
            toolbox,
            guest,
        }
    }
}

/// Inside an `io::Error`: a file of the machine that is not what its digest says.
#[derive(Debug)]
pub struct AlteredFile(pub PathBuf);

impl fmt::Display for AlteredFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} is damaged", self.0.display())
    }
}

impl std::error::Error for AlteredFile {}

/// Names every folder, since an engine gives an unnamed one whatever mode it likes.
pub fn with_folders(mut layer: ImageLayer) -> ImageLayer {
    let paths: Vec<String> = layer.keys().cloned().collect();
    for path in &paths {
        for folder in folders_above(path) {
            layer.entry(folder.into()).or_insert(Member::Folder);
        }
    }
    layer
}

/// A header that says nothing of this machine: the owner is root, and the time is fixed.
pub fn header(kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(FIXED_TIME);
    header
}

pub fn append_text(builder: &mut Builder<impl Write>, name: &str, text: &str) -> io::Result<()> {
    let mut header = header(EntryType::Regular, 0o644, text.len() as u64);
    builder.append_data(&mut header, name, text.as_bytes())
}

/// The length of what [`write()`] writes, without opening a file.
pub fn size(layer: &ImageLayer) -> io::Result<u64> {
    let mut without_files = Vec::new();
    let mut file_bytes = 0;
    write_tar(layer, &mut without_files, |_, object| {
        file_bytes += object.size.next_multiple_of(TAR_BLOCK_BYTES);
        Ok(io::empty())
    })?;
    Ok(without_files.len() as u64 + file_bytes)
}

/// Writes the layer and gives its digest. A file that does not match its own digest ends it with
/// [`AlteredFile`].
pub fn write(layer: &ImageLayer, output: &mut dyn Write) -> io::Result<String> {
    let mut output = HashingWriter {
        output,
        hasher: Sha256::new(),
    };
    write_tar(layer, &mut output, CheckedFile::open)?;
    Ok(hex::encode(output.hasher.finalize()))
}

/// `open` gives the content of each file of the machine.
fn write_tar<'a, R: Read>(
    layer: &'a ImageLayer,
    output: &mut dyn Write,
    mut open: impl FnMut(&'a Path, &'a Object) -> io::Result<R>,
) -> io::Result<()> {
    let mut builder = Builder::new(output);
    let mut first_names = BTreeMap::new();
    for (path, member) in layer {
        let name = relative(path);
        match member {
            Member::Folder => {
                // The engine gives a tmpfs the mode of the folder that it covers.
                let mode = if path == layout::SCRATCH {
                    0o1777
                } else {
                    0o755
                };
                let mut header = header(EntryType::Directory, mode, 0);
                builder.append_data(&mut header, name, io::empty())?;
            }
            Member::Link(target) => {
                builder.append_link(&mut header(EntryType::Symlink, 0o777, 0), name, target)?;
            }
            Member::Text(text) => append_text(&mut builder, name, text)?,
            Member::File { source, object } => {
                let mut header = header(EntryType::Regular, object.mode, object.size);
                header.set_mtime(object.modified);
                // An object is sent once, and any other name for it is a hard link.
                if let Some(first_name) = first_names.get(object) {
                    header.set_entry_type(EntryType::Link);
                    header.set_size(0);
                    builder.append_link(&mut header, name, first_name)?;
                } else {
                    first_names.insert(object, name);
                    builder.append_data(&mut header, name, open(source, object)?)?;
                }
            }
        }
    }
    builder.finish()
}

struct HashingWriter<'a> {
    output: &'a mut dyn Write,
    hasher: Sha256,
}

impl Write for HashingWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hasher.update(bytes);
        self.output.write_all(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

/// Reads a file, and fails at its end if it is not the object that it should be.
struct CheckedFile<'a> {
    file: BufReader<HashingReader<io::Take<File>>>,
    source: &'a Path,
    object: &'a Object,
}

impl<'a> CheckedFile<'a> {
    fn open(source: &'a Path, object: &'a Object) -> io::Result<Self> {
        let file = File::open(source).map_err(|_| altered(source))?;
        let capacity = object.size.min(READ_BUFFER_BYTES) as usize;
        Ok(Self {
            file: BufReader::with_capacity(capacity, HashingReader::new(file.take(object.size))),
            source,
            object,
        })
    }
}

impl Read for CheckedFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        if count == 0 && self.file.get_ref().digest() != self.object.digest {
            return Err(altered(self.source));
        }
        Ok(count)
    }
}

fn altered(source: &Path) -> io::Error {
    io::Error::other(AlteredFile(source.into()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use proptest::collection::btree_map;
    use proptest::prelude::*;
    use tenterhook_core::util::digest::sha256;

    use super::*;
    use crate::testing::seeded;

    /// Writes a file that is named by its digest.
    fn file_member(folder: &Path, bytes: &[u8]) -> Member {
        let source = folder.join(sha256(bytes));
        fs::write(&source, bytes).unwrap();
        let object = Object {
            digest: QuickDigest::of_file(&source).unwrap(),
            size: bytes.len() as u64,
            mode: 0o644,
            modified: 1,
        };
        Member::File { source, object }
    }

    fn paths_in(tar: &[u8]) -> Vec<String> {
        let mut archive = tar::Archive::new(tar);
        let entries = archive.entries().unwrap().map(Result::unwrap);
        entries
            .map(|entry| format!("/{}", entry.path().unwrap().display()))
            .collect()
    }

    #[test]
    fn a_file_that_differs_from_its_digest_ends_the_layer() {
        let folder = tempfile::tempdir().unwrap();
        let layer = ImageLayer::from([("/a".into(), file_member(folder.path(), b"right"))]);
        let source = folder.path().join(sha256("right"));
        fs::write(&source, "wrong").unwrap();

        let error = write(&layer, &mut io::sink()).unwrap_err();
        assert_eq!(error.downcast::<AlteredFile>().unwrap().0, source);
    }

    proptest! {
        #![proptest_config(seeded(32))]

        #[test]
        fn a_layer_has_its_announced_size_and_digest(
            half_blocks in btree_map("/d/[a-zé ]{1,120}", 0usize..5, 0..8),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let mut layer = ImageLayer::new();
            for (path, count) in half_blocks {
                layer.insert(path, file_member(folder.path(), &vec![7; count * 256]));
            }
            let layer = with_folders(layer);

            let mut tar = Vec::new();
            prop_assert_eq!(write(&layer, &mut tar).unwrap(), sha256(&tar));
            prop_assert_eq!(size(&layer).unwrap(), tar.len() as u64);
            prop_assert_eq!(paths_in(&tar), layer.into_keys().collect::<Vec<_>>());
        }
    }
}
