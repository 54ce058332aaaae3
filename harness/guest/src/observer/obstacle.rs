//! Works out, from a program's file, whether the kernel must refuse to start it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tenterhook_core::format::observation::{Obstacle, kept_text};

pub const ELF_MACHINE: u16 = if cfg!(target_arch = "x86_64") {
    libc::EM_X86_64
} else {
    libc::EM_AARCH64
};

/// Enough for a `#!` line, or for a binary's headers and the name of its loader.
const HEAD_BYTES: u64 = 4096;

const ANY_EXECUTE_BIT: u32 = 0o111;

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path)
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & ANY_EXECUTE_BIT != 0)
}

/// In the order of the kernel's own checks. `folder` is the caller's working folder.
pub fn obstacle_to(path: &Path, folder: &Path, has_too_many_arguments: bool) -> Option<Obstacle> {
    if !path.exists() {
        return Some(Obstacle::Missing);
    }
    if !is_executable(path) {
        return Some(Obstacle::NotExecutable);
    }
    if has_too_many_arguments {
        return Some(Obstacle::ArgumentsTooLong);
    }
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    File::open(path)
        .ok()?
        .take(HEAD_BYTES)
        .read_to_end(&mut head)
        .ok()?;
    let interpreter = match interpreter_of(&head) {
        Ok(interpreter) => Path::new(OsStr::from_bytes(interpreter?)),
        Err(obstacle) => return Some(obstacle),
    };
    let is_missing = !folder.join(interpreter).exists();
    is_missing.then(|| Obstacle::InterpreterMissing(kept_text(&interpreter.to_string_lossy())))
}

/// The program that runs a file which begins like this. A static binary needs none.
fn interpreter_of(head: &[u8]) -> Result<Option<&[u8]>, Obstacle> {
    if let Some(rest) = head.strip_prefix(b"#!") {
        let line = rest.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let mut words = line.split(|byte| b" \t".contains(byte));
        let first = words.find(|word| !word.is_empty());
        return first.map(Some).ok_or(Obstacle::NoInterpreterLine);
    }
    if head.starts_with(b"\x7fELF")
        && number_at::<2>(head, elf::MACHINE) == Some(ELF_MACHINE.into())
    {
        return Ok(loader_of(head));
    }
    if head.contains(&0) {
        return Err(Obstacle::ForeignBinary);
    }
    Err(Obstacle::NoInterpreterLine)
}

/// Where a 64-bit ELF file has each field.
mod elf {
    pub const MACHINE: usize = 18;
    pub const SEGMENTS_START: usize = 32;
    pub const SEGMENT_COUNT: usize = 56;
    pub const SEGMENT_BYTES: usize = 56;
    /// Within a segment's header, which begins with its kind.
    pub const CONTENT_START: usize = 8;
}

fn loader_of(head: &[u8]) -> Option<&[u8]> {
    let table = head.get(number_at::<8>(head, elf::SEGMENTS_START)?..)?;
    let count = number_at::<2>(head, elf::SEGMENT_COUNT)?;
    let mut segments = table.chunks(elf::SEGMENT_BYTES).take(count);
    let segment =
        segments.find(|segment| number_at::<4>(segment, 0) == Some(libc::PT_INTERP as usize))?;
    let name = head.get(number_at::<8>(segment, elf::CONTENT_START)?..)?;
    Some(&name[..name.iter().position(|&byte| byte == 0)?])
}

fn number_at<const BYTES: usize>(bytes: &[u8], offset: usize) -> Option<usize> {
    let mut number = [0; size_of::<usize>()];
    number[..BYTES].copy_from_slice(bytes.get(offset..)?.first_chunk::<BYTES>()?);
    Some(usize::from_le_bytes(number))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn a_files_first_bytes_name_its_interpreter_as_the_kernel_reads_them() {
        let named = |name: &'static str| Ok(Some(name.as_bytes()));
        assert_eq!(
            interpreter_of(b"#! /usr/bin/env\tbun\n"),
            named("/usr/bin/env")
        );
        assert_eq!(interpreter_of(b"#!/bin/sh\r\necho"), named("/bin/sh\r"));
        for text in ["echo hi\n", "\u{feff}#!/bin/sh\n", "#!\n", ""] {
            assert_eq!(
                interpreter_of(text.as_bytes()),
                Err(Obstacle::NoInterpreterLine)
            );
        }
        let mach_o = b"\xcf\xfa\xed\xfe\x0c\0\0\x01";
        assert_eq!(interpreter_of(mach_o), Err(Obstacle::ForeignBinary));
    }

    #[test]
    fn a_binary_names_its_loader_unless_it_is_for_another_processor() {
        let mut binary = fs::read("/bin/sh").unwrap();
        let loader = interpreter_of(&binary).unwrap().unwrap();
        assert!(is_executable(Path::new(OsStr::from_bytes(loader))));
        binary[elf::MACHINE] ^= 1;
        assert_eq!(interpreter_of(&binary), Err(Obstacle::ForeignBinary));
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn a_damaged_binary_never_names_a_loader_with_a_terminator_in_it(
            damage in prop::collection::vec((20..900usize, any::<u8>()), 1..40),
            length in 20..1000usize,
        ) {
            let mut head = fs::read("/bin/sh").unwrap();
            for (place, byte) in damage {
                head[place] = byte;
            }
            let loader = interpreter_of(&head[..length]).unwrap();
            prop_assert!(loader.is_none_or(|name| !name.contains(&0)));
        }
    }
}
