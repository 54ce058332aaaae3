//! Reads what an ELF file needs in order to load, without running it.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader};
use object::{LittleEndian as Le, pod};
use serde::Serialize;

/// The most that is read of any one table.
const TABLE_LIMIT: u64 = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Needs {
    pub loader: Option<String>,
    pub libraries: Vec<String>,
    /// The folders of `DT_RUNPATH` or `DT_RPATH`.
    pub search: Vec<String>,
}

/// `None` for anything but a sound ELF file for this machine's processor.
pub fn needs(path: &Path) -> Option<Needs> {
    let file = path.is_file().then(|| File::open(path).ok())??;
    parse(&|offset, length| {
        let mut bytes = vec![0; length.min(TABLE_LIMIT) as usize];
        let count = file.read_at(&mut bytes, offset).ok()?;
        bytes.truncate(count);
        Some(bytes)
    })
}

/// `read` gives up to a length of bytes from an offset: a client is too large to hold in memory.
fn parse(read: &dyn Fn(u64, u64) -> Option<Vec<u8>>) -> Option<Needs> {
    let start = read(0, size_of::<FileHeader64<Le>>() as u64)?;
    let header = FileHeader64::<Le>::parse(&*start).ok()?;
    let native = if cfg!(target_arch = "aarch64") {
        elf::EM_AARCH64
    } else {
        elf::EM_X86_64
    };
    if header.endian().is_err() || header.e_machine(Le) != native {
        return None;
    }
    let table = read(
        header.e_phoff(Le),
        u64::from(header.e_phnum(Le)) * size_of::<ProgramHeader64<Le>>() as u64,
    )?;
    let segments: &[ProgramHeader64<Le>] = pod::slice_from_all_bytes(&table).ok()?;
    let segment = |kind| segments.iter().find(|segment| segment.p_type(Le) == kind);
    let text = |offset| {
        String::from_utf8(
            read(offset, 4096)?
                .split(|byte| *byte == 0)
                .next()?
                .to_vec(),
        )
        .ok()
    };

    let mut needs = Needs::default();
    if let Some(interpreter) = segment(elf::PT_INTERP) {
        needs.loader = Some(text(interpreter.p_offset(Le))?);
    }
    let Some(dynamic) = segment(elf::PT_DYNAMIC) else {
        return Some(needs);
    };
    let table = read(dynamic.p_offset(Le), dynamic.p_filesz(Le))?;
    let (entries, _) =
        pod::slice_from_bytes::<Dyn64<Le>>(&table, table.len() / size_of::<Dyn64<Le>>()).ok()?;
    let entries = || {
        entries
            .iter()
            .take_while(|entry| entry.tag(Le) != elf::DT_NULL)
            .take(1024)
    };
    let Some(address) = entries()
        .find(|entry| entry.tag(Le) == elf::DT_STRTAB)
        .map(|entry| entry.val(Le))
    else {
        return Some(needs);
    };
    let strings = segments
        .iter()
        .filter(|segment| segment.p_type(Le) == elf::PT_LOAD)
        .find_map(|segment| {
            let within = address
                .checked_sub(segment.p_vaddr(Le))
                .filter(|within| *within < segment.p_filesz(Le))?;
            segment.p_offset(Le).checked_add(within)
        })?;
    for entry in entries() {
        let value = || text(strings.checked_add(entry.val(Le))?);
        match entry.tag(Le) {
            elf::DT_NEEDED => needs.libraries.push(value()?),
            elf::DT_RUNPATH | elf::DT_RPATH => {
                needs.search.extend(value()?.split(':').map(str::to_owned))
            }
            _ => {}
        }
    }
    Some(needs)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse_bytes(bytes: &[u8]) -> Option<Needs> {
        parse(&|offset, length| {
            let rest = bytes.get(usize::try_from(offset).ok()?..)?;
            Some(rest[..rest.len().min(length.min(TABLE_LIMIT) as usize)].to_vec())
        })
    }

    #[test]
    fn the_shell_needs_a_loader_and_a_c_library() {
        let needs = needs(Path::new("/bin/sh")).unwrap();
        assert!(Path::new(&needs.loader.unwrap()).exists());
        assert!(needs.libraries.iter().any(|name| name.starts_with("libc.")));
    }

    #[test]
    fn a_script_and_another_processors_program_need_nothing() {
        let mut foreign = std::fs::read("/bin/sh").unwrap();
        foreign[18] = 243;
        assert_eq!(
            (parse_bytes(&foreign), parse_bytes(b"#!/bin/sh\n")),
            (None, None)
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_file_gives_a_bounded_answer(edits in prop::collection::vec((0usize..800, any::<u8>()), 1..24)) {
            let mut bytes = std::fs::read("/bin/sh").unwrap();
            edits.into_iter().for_each(|(at, byte)| bytes[at] = byte);
            let libraries = parse_bytes(&bytes).unwrap_or_default().libraries;
            prop_assert!(libraries.len() <= 1024 && libraries.iter().all(|name| name.len() <= 4096));
        }
    }
}
