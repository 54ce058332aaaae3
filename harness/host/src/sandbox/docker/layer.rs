//! Writes a root's content as tar layers: the same bytes each time, streamed, and checked as they pass.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use sha2::{Digest, Sha256};
use tar::{Builder, EntryType, Header};

use crate::layout;
use crate::sandbox::record::FileDigest;
use crate::sandbox::rootfs::{Piece, Rootfs};
use crate::sandbox::toolbox::{FIXED_TIME, Item, Manifest, Object, parent};

/// By absolute path, so a folder comes before what it holds.
pub type Layer = BTreeMap<String, Member>;

#[derive(Clone, Debug, PartialEq)]
pub enum Member {
    File(PathBuf, Object),
    Small(Piece),
}

/// The payload of the error for a file that is not what its digest says.
#[derive(Debug)]
pub struct Altered(pub PathBuf);

impl std::fmt::Display for Altered {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} is damaged", self.0.display())
    }
}

impl std::error::Error for Altered {}

/// The client, the toolbox, and the guest with the frame: from what changes least to what changes most.
pub fn layers(rootfs: &Rootfs, manifest: Manifest, guest: &FileDigest) -> [Layer; 3] {
    let executable = |source: PathBuf, FileDigest { size, sha256 }: &FileDigest| {
        Member::File(
            source,
            Object {
                sha256: sha256.clone(),
                size: *size,
                mode: 0o555,
                modified: FIXED_TIME,
            },
        )
    };
    let client = rootfs.client.iter().map(|client| {
        (
            client.path.clone(),
            executable(client.source.clone(), &client.digest),
        )
    });
    let toolbox = manifest.into_iter().map(|(path, item)| {
        let member = match item {
            Item::File(object) => Member::File(rootfs.toolbox.file(&path), object),
            Item::Link(target) => Member::Small(Piece::Link(target)),
            Item::Folder => Member::Small(Piece::Folder),
        };
        (path, member)
    });
    let frame = rootfs
        .frame
        .iter()
        .map(|(path, piece)| (path.clone(), Member::Small(piece.clone())));
    let top = frame.chain([(layout::GUEST.into(), executable(rootfs.guest.into(), guest))]);
    [client.collect(), toolbox.collect(), top.collect()]
}

/// Names every folder, since an engine gives an unnamed one whatever mode it likes.
pub fn with_folders(mut layer: Layer) -> Layer {
    for path in layer.keys().cloned().collect::<Vec<_>>() {
        for folder in std::iter::successors(Some(parent(&path)), |path| Some(parent(path)))
            .take_while(|path| !path.is_empty())
        {
            layer
                .entry(folder.into())
                .or_insert(Member::Small(Piece::Folder));
        }
    }
    layer
}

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

/// The length of what [`write`] writes, without opening a file.
pub fn size(layer: &Layer) -> io::Result<u64> {
    struct Counter(u64);
    impl Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len() as u64;
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let (mut headers, mut content) = (Counter(0), 0);
    write_with(layer, &mut headers, |_, object| {
        content += object.size.next_multiple_of(512);
        Ok(io::empty())
    })?;
    Ok(headers.0 + content)
}

/// Writes the layer and gives its digest. A file that does not match its digest ends it with [`Altered`].
pub fn write(layer: &Layer, output: &mut dyn Write) -> io::Result<String> {
    let mut output = Hashed {
        inner: output,
        hasher: Sha256::new(),
    };
    write_with(layer, &mut output, |source, object| {
        let file = File::open(source).map_err(|_| io::Error::other(Altered(source.clone())))?;
        let file = io::BufReader::with_capacity(
            object.size.min(256 << 10) as usize,
            file.take(object.size),
        );
        Ok(Checked {
            file,
            hasher: Sha256::new(),
            source,
            object,
        })
    })?;
    Ok(hex::encode(output.hasher.finalize()))
}

fn write_with<'a, R: Read>(
    layer: &'a Layer,
    output: &mut dyn Write,
    mut open: impl FnMut(&'a PathBuf, &'a Object) -> io::Result<R>,
) -> io::Result<()> {
    let (mut builder, mut written) = (Builder::new(output), BTreeMap::new());
    for (path, member) in layer {
        let path = path.trim_start_matches('/');
        match member {
            Member::Small(Piece::Folder) => {
                // The engine gives a tmpfs the mode of the folder that it covers.
                let mode = if path == &layout::SCRATCH[1..] {
                    0o1777
                } else {
                    0o755
                };
                builder.append_data(
                    &mut header(EntryType::Directory, mode, 0),
                    path,
                    io::empty(),
                )?;
            }
            Member::Small(Piece::Link(target)) => {
                builder.append_link(&mut header(EntryType::Symlink, 0o777, 0), path, target)?
            }
            Member::Small(Piece::Text(text)) => {
                builder.append_data(
                    &mut header(EntryType::Regular, 0o644, text.len() as u64),
                    path,
                    text.as_bytes(),
                )?;
            }
            Member::File(source, object) => {
                let mut header = header(EntryType::Regular, object.mode, object.size);
                header.set_mtime(object.modified);
                match *written.entry(object).or_insert(path) {
                    first if first == path => {
                        builder.append_data(&mut header, path, open(source, object)?)?
                    }
                    first => {
                        header.set_entry_type(EntryType::Link);
                        header.set_size(0);
                        builder.append_link(&mut header, path, first)?;
                    }
                }
            }
        }
    }
    builder.finish()
}

struct Hashed<'a> {
    inner: &'a mut dyn Write,
    hasher: Sha256,
}

impl Write for Hashed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hasher.update(bytes);
        self.inner.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

struct Checked<'a> {
    file: io::BufReader<io::Take<File>>,
    hasher: Sha256,
    source: &'a PathBuf,
    object: &'a Object,
}

impl Read for Checked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        if count == 0 && hex::encode(self.hasher.clone().finalize()) != self.object.sha256 {
            return Err(io::Error::other(Altered(self.source.clone())));
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::digest::sha256;

    fn file(folder: &tempfile::TempDir, bytes: &[u8]) -> Member {
        let source = folder.path().join(sha256(bytes));
        std::fs::write(&source, bytes).unwrap();
        Member::File(
            source,
            Object {
                sha256: sha256(bytes),
                size: bytes.len() as u64,
                mode: 0o644,
                modified: 1,
            },
        )
    }

    #[test]
    fn a_file_that_differs_from_its_digest_ends_the_layer() {
        let folder = tempfile::tempdir().unwrap();
        let layer = Layer::from([("/a".into(), file(&folder, b"right"))]);
        std::fs::write(folder.path().join(sha256("right")), "wrong").unwrap();
        assert!(
            write(&layer, &mut io::sink())
                .unwrap_err()
                .downcast::<Altered>()
                .is_ok()
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_layer_has_its_announced_size_and_digest(files in prop::collection::btree_map("/d/[a-zé ]{1,120}", 0usize..5, 0..8)) {
            let folder = tempfile::tempdir().unwrap();
            let layer = with_folders(files.into_iter().map(|(path, size)| (path, file(&folder, &vec![7; size * 256]))).collect());
            let mut bytes = Vec::new();
            prop_assert_eq!(write(&layer, &mut bytes).unwrap(), sha256(&bytes));
            prop_assert_eq!(size(&layer).unwrap(), bytes.len() as u64);
            let mut archive = tar::Archive::new(&bytes[..]);
            let paths: Vec<_> = archive.entries().unwrap().map(|entry| format!("/{}", entry.unwrap().path().unwrap().display())).collect();
            prop_assert_eq!(paths, layer.into_keys().collect::<Vec<_>>());
        }
    }
}
