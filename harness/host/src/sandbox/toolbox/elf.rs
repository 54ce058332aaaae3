//! Reads what an ELF file needs in order to load, without running it.
//!
//! A client is too large to hold in memory, and a subject's executable is outside input. So only
//! the few tables that matter are read, and each only up to a limit.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64, Vernaux, Verneed};
use object::read::elf::{Dyn, FileHeader, ProgramHeader};
use object::{LittleEndian as Le, pod};
use serde::Serialize;

const MAX_TABLE_BYTES: u64 = 1 << 20;
const MAX_STRING_BYTES: u64 = 4096;
const MAX_DYNAMIC_ENTRIES: usize = 1024;
const MAX_VERSIONS: u16 = 128;

type Segment = ProgramHeader64<Le>;
type DynamicEntry = Dyn64<Le>;

/// What must be there for an ELF file to load.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct LoadNeeds {
    pub loader: Option<String>,
    pub libraries: Vec<String>,
    /// The folders of `DT_RUNPATH` or `DT_RPATH`.
    pub search_folders: Vec<String>,
    /// The oldest C library that has all that it uses.
    pub libc: LibcVersion,
}

/// The second number of a version of the GNU C library, such as 36 for 2.36.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct LibcVersion(pub u32);

impl LibcVersion {
    /// Reads the start of a text such as `2.36-9`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.strip_prefix("2.")?.split(['.', '-']);
        numbers.next()?.parse().ok().map(Self)
    }
}

/// `None` for anything but a sound ELF file for this machine's processor.
pub fn needs(path: &Path) -> Option<LoadNeeds> {
    // Opening a pipe would block.
    if !path.is_file() {
        return None;
    }
    let file = File::open(path).ok()?;
    let segments = read_segments(&file)?;
    let mut needs = LoadNeeds::default();
    if let Some(interpreter) = segments
        .iter()
        .find(|segment| segment.p_type(Le) == elf::PT_INTERP)
    {
        needs.loader = Some(read_string(&file, interpreter.p_offset(Le))?);
    }
    let Some(dynamic) = segments
        .iter()
        .find(|segment| segment.p_type(Le) == elf::PT_DYNAMIC)
    else {
        return Some(needs);
    };
    let entries = read_dynamic_entries(&file, dynamic)?;
    let Some(string_table) = entries.iter().find(|entry| entry.tag(Le) == elf::DT_STRTAB) else {
        return Some(needs);
    };
    let strings_offset = file_offset(&segments, string_table.val(Le))?;
    for entry in &entries {
        match entry.tag(Le) {
            elf::DT_NEEDED => needs
                .libraries
                .push(read_value(&file, strings_offset, entry)?),
            elf::DT_RUNPATH | elf::DT_RPATH => {
                let folders = read_value(&file, strings_offset, entry)?;
                needs
                    .search_folders
                    .extend(folders.split(':').map(str::to_owned));
            }
            elf::DT_VERNEED => {
                let table = file_offset(&segments, entry.val(Le))?;
                needs.libc = newest_libc(&file, table, strings_offset).unwrap_or_default();
            }
            _ => {}
        }
    }
    Some(needs)
}

/// The table at `offset` chains the libraries, each with a chain of the versions needed of it.
fn newest_libc(file: &File, mut offset: u64, strings_offset: u64) -> Option<LibcVersion> {
    let mut newest = LibcVersion::default();
    for _ in 0..MAX_VERSIONS {
        let library: Verneed<Le> = read_struct(file, offset)?;
        let mut version_offset = offset.checked_add(library.vn_aux.get(Le).into())?;
        for _ in 0..library.vn_cnt.get(Le).min(MAX_VERSIONS) {
            let version: Vernaux<Le> = read_struct(file, version_offset)?;
            let name_offset = strings_offset.checked_add(version.vna_name.get(Le).into())?;
            let name = read_string(file, name_offset)?;
            let libc = name.strip_prefix("GLIBC_").and_then(LibcVersion::parse);
            newest = newest.max(libc.unwrap_or_default());
            version_offset += u64::from(version.vna_next.get(Le));
        }
        match library.vn_next.get(Le) {
            0 => break,
            next => offset += u64::from(next),
        }
    }
    Some(newest)
}

fn read_struct<T: pod::Pod>(file: &File, offset: u64) -> Option<T> {
    let bytes = read_at(file, offset, size_of::<T>() as u64)?;
    Some(*pod::from_bytes(&bytes).ok()?.0)
}

fn read_segments(file: &File) -> Option<Vec<Segment>> {
    let start = read_at(file, 0, size_of::<FileHeader64<Le>>() as u64)?;
    let header = FileHeader64::<Le>::parse(&*start).ok()?;
    let this_processor = if cfg!(target_arch = "aarch64") {
        elf::EM_AARCH64
    } else {
        elf::EM_X86_64
    };
    if header.endian().is_err() || header.e_machine(Le) != this_processor {
        return None;
    }
    let length = u64::from(header.e_phnum(Le)) * size_of::<Segment>() as u64;
    let table = read_at(file, header.e_phoff(Le), length)?;
    Some(pod::slice_from_all_bytes(&table).ok()?.to_vec())
}

fn read_dynamic_entries(file: &File, dynamic: &Segment) -> Option<Vec<DynamicEntry>> {
    let table = read_at(file, dynamic.p_offset(Le), dynamic.p_filesz(Le))?;
    let count = table.len() / size_of::<DynamicEntry>();
    let (entries, _) = pod::slice_from_bytes::<DynamicEntry>(&table, count).ok()?;
    let used = entries
        .iter()
        .take_while(|entry| entry.tag(Le) != elf::DT_NULL);
    Some(used.take(MAX_DYNAMIC_ENTRIES).copied().collect())
}

/// Where in the file the byte is that gets loaded at this address.
fn file_offset(segments: &[Segment], address: u64) -> Option<u64> {
    for segment in segments {
        if segment.p_type(Le) == elf::PT_LOAD
            && let Some(within) = address.checked_sub(segment.p_vaddr(Le))
            && within < segment.p_filesz(Le)
            && let Some(offset) = segment.p_offset(Le).checked_add(within)
        {
            return Some(offset);
        }
    }
    None
}

/// The string that an entry points to in the string table.
fn read_value(file: &File, strings_offset: u64, entry: &DynamicEntry) -> Option<String> {
    read_string(file, strings_offset.checked_add(entry.val(Le))?)
}

fn read_string(file: &File, offset: u64) -> Option<String> {
    let bytes = read_at(file, offset, MAX_STRING_BYTES)?;
    let before_nul = bytes.split(|byte| *byte == 0).next()?;
    String::from_utf8(before_nul.to_vec()).ok()
}

/// Up to `length` bytes from an offset.
fn read_at(mut file: &File, offset: u64, length: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset)).ok()?;
    let mut part = file.take(length.min(MAX_TABLE_BYTES));
    part.read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    /// The offset of `e_machine` in the header.
    const PROCESSOR_OFFSET: usize = 18;
    const RISC_V: u8 = 243;

    fn needs_of(bytes: &[u8]) -> Option<LoadNeeds> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, bytes).unwrap();
        needs(file.path())
    }

    #[test]
    fn the_shell_needs_a_loader_and_a_c_library() {
        let needs = needs(Path::new("/bin/sh")).unwrap();
        assert!(Path::new(&needs.loader.unwrap()).exists());
        assert!(needs.libraries.iter().any(|name| name.starts_with("libc.")));
        assert!(needs.libc >= LibcVersion(2));
    }

    #[test]
    fn a_script_and_another_processors_program_need_nothing() {
        let mut foreign = fs::read("/bin/sh").unwrap();
        foreign[PROCESSOR_OFFSET] = RISC_V;
        assert_eq!(needs_of(&foreign), None);
        assert_eq!(needs_of(b"#!/bin/sh\n"), None);
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_damaged_file_gives_a_bounded_answer(edits in vec((0usize..800, any::<u8>()), 1..24)) {
            let mut bytes = fs::read("/bin/sh").unwrap();
            for (at, byte) in edits {
                bytes[at] = byte;
            }
            let libraries = needs_of(&bytes).unwrap_or_default().libraries;
            prop_assert!(libraries.len() <= MAX_DYNAMIC_ENTRIES);
            prop_assert!(libraries.iter().all(|name| name.len() as u64 <= MAX_STRING_BYTES));
        }
    }
}
