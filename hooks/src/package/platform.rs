//! The platform that a plugin is for, which decides its command lines.
//!
//! It is read from the executable being packaged, so one machine can package for every platform.

const WINDOWS_MAGIC: &[u8] = b"MZ";

const UNIX_MAGICS: [&[u8]; 4] = [
    b"\x7fELF",
    b"\xcf\xfa\xed\xfe", // Mach-O
    b"\xca\xfe\xba\xbe", // universal Mach-O
    b"#!",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Unix,
    Windows,
}

impl Platform {
    /// Returns `None` if `content` does not begin as an executable does.
    pub fn of_executable(content: &[u8]) -> Option<Self> {
        if content.starts_with(WINDOWS_MAGIC) {
            Some(Self::Windows)
        } else if UNIX_MAGICS.iter().any(|magic| content.starts_with(magic)) {
            Some(Self::Unix)
        } else {
            None
        }
    }

    /// Where the executable goes in the plugin.
    pub fn executable_path(self) -> &'static str {
        match self {
            Self::Unix => "bin/tenterhook-hooks",
            Self::Windows => "bin/tenterhook-hooks.exe",
        }
    }
}
