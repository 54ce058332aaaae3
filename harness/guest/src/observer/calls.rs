//! The system calls that are trapped, and what their arguments mean.

use libc::{AT_EMPTY_PATH, AT_FDCWD, O_DIRECTORY, O_PATH, SIGCHLD, c_long};

/// The longest name, with a query's header and an extension record.
pub const MAX_QUERY_BYTES: u32 = 320;
/// An open with one of these reads nothing.
const OPENS_NO_FILE: i32 = O_DIRECTORY | O_PATH;

pub type Arguments = [u64; 6];
/// In the caller's memory.
pub type Address = u64;

/// A path, and the descriptor of the folder that it is relative to.
#[derive(Clone, Copy)]
pub struct PathAt {
    pub folder: i32,
    pub text: Address,
}

#[derive(Clone, Copy)]
pub struct Buffer {
    pub start: Address,
    pub length: u64,
}

pub enum Call {
    Open {
        path: PathAt,
        flags: i32,
    },
    /// The flags are the first field of a structure.
    OpenAsTold {
        path: PathAt,
        how: Address,
    },
    /// Asks whether a file exists, or what it is.
    Probe(PathAt),
    Remove(PathAt),
    Rename {
        from: PathAt,
        to: PathAt,
    },
    Link(PathAt),
    Start {
        path: PathAt,
        argv: Address,
        environment: Address,
    },
    Connect {
        socket: i32,
        peer: Buffer,
    },
    Send {
        socket: i32,
        data: Buffer,
        peer: Buffer,
    },
    SendMessage {
        socket: i32,
        header: Address,
    },
    Kill {
        pid: i32,
        signal: i32,
    },
    HandleChildSignal {
        action: Address,
    },
}

/// A test that the filter makes of one argument, to spare the watcher calls that tell nothing.
#[derive(Clone, Copy)]
pub enum Condition {
    Always,
    Lacks { argument: u32, flags: i32 },
    Is { argument: u32, value: i32 },
    AtMost { argument: u32, value: u32 },
}

pub struct Trap {
    pub number: c_long,
    pub condition: Condition,
    pub read: fn(Arguments) -> Call,
}

pub fn traps() -> impl Iterator<Item = &'static Trap> {
    ON_EVERY_PROCESSOR.iter().chain(ON_THIS_PROCESSOR)
}

const fn always(number: c_long, read: fn(Arguments) -> Call) -> Trap {
    when(number, Condition::Always, read)
}

const fn when(number: c_long, condition: Condition, read: fn(Arguments) -> Call) -> Trap {
    Trap {
        number,
        condition,
        read,
    }
}

const fn lacks(argument: u32, flags: i32) -> Condition {
    Condition::Lacks { argument, flags }
}

fn at(folder: u64, text: Address) -> PathAt {
    PathAt {
        folder: folder as i32,
        text,
    }
}

/// Relative to the working folder.
fn here(text: Address) -> PathAt {
    at(AT_FDCWD as u64, text)
}

fn buffer(start: Address, length: u64) -> Buffer {
    Buffer { start, length }
}

fn probe_at([folder, text, ..]: Arguments) -> Call {
    Call::Probe(at(folder, text))
}

fn rename_at([from_folder, from, to_folder, to, ..]: Arguments) -> Call {
    Call::Rename {
        from: at(from_folder, from),
        to: at(to_folder, to),
    }
}

/// Of several messages, only the first is read.
fn send_message([socket, header, ..]: Arguments) -> Call {
    Call::SendMessage {
        socket: socket as i32,
        header,
    }
}

const COULD_BE_A_QUERY: Condition = Condition::AtMost {
    argument: 2,
    value: MAX_QUERY_BYTES,
};
const IS_FOR_CHILDREN: Condition = Condition::Is {
    argument: 0,
    value: SIGCHLD,
};

const ON_EVERY_PROCESSOR: &[Trap] = &[
    when(
        libc::SYS_openat,
        lacks(2, OPENS_NO_FILE),
        |[folder, text, flags, ..]| Call::Open {
            path: at(folder, text),
            flags: flags as i32,
        },
    ),
    always(libc::SYS_openat2, |[folder, text, how, ..]| {
        Call::OpenAsTold {
            path: at(folder, text),
            how,
        }
    }),
    // With an empty path, these ask about a file that is open already.
    when(libc::SYS_newfstatat, lacks(3, AT_EMPTY_PATH), probe_at),
    when(libc::SYS_statx, lacks(2, AT_EMPTY_PATH), probe_at),
    always(libc::SYS_faccessat, probe_at),
    always(libc::SYS_faccessat2, probe_at),
    always(libc::SYS_unlinkat, |[folder, text, ..]| {
        Call::Remove(at(folder, text))
    }),
    always(libc::SYS_renameat, rename_at),
    always(libc::SYS_renameat2, rename_at),
    always(libc::SYS_symlinkat, |[_, folder, text, ..]| {
        Call::Link(at(folder, text))
    }),
    always(libc::SYS_linkat, |[_, _, folder, text, ..]| {
        Call::Link(at(folder, text))
    }),
    always(libc::SYS_execve, |[text, argv, environment, ..]| {
        Call::Start {
            path: here(text),
            argv,
            environment,
        }
    }),
    always(
        libc::SYS_execveat,
        |[folder, text, argv, environment, ..]| Call::Start {
            path: at(folder, text),
            argv,
            environment,
        },
    ),
    always(libc::SYS_connect, |[socket, peer, length, ..]| {
        Call::Connect {
            socket: socket as i32,
            peer: buffer(peer, length),
        }
    }),
    when(
        libc::SYS_sendto,
        COULD_BE_A_QUERY,
        |[socket, data, length, _, peer, peer_length]| Call::Send {
            socket: socket as i32,
            data: buffer(data, length),
            peer: buffer(peer, peer_length),
        },
    ),
    always(libc::SYS_sendmsg, send_message),
    always(libc::SYS_sendmmsg, send_message),
    always(libc::SYS_kill, |[pid, signal, ..]| Call::Kill {
        pid: pid as i32,
        signal: signal as i32,
    }),
    when(
        libc::SYS_rt_sigaction,
        IS_FOR_CHILDREN,
        |[_, action, ..]| Call::HandleChildSignal { action },
    ),
];

/// The older forms, which take no folder.
#[cfg(target_arch = "x86_64")]
const ON_THIS_PROCESSOR: &[Trap] = &[
    when(
        libc::SYS_open,
        lacks(1, OPENS_NO_FILE),
        |[text, flags, ..]| Call::Open {
            path: here(text),
            flags: flags as i32,
        },
    ),
    always(libc::SYS_creat, |[text, ..]| Call::Open {
        path: here(text),
        flags: libc::O_CREAT | libc::O_WRONLY,
    }),
    always(libc::SYS_stat, |[text, ..]| Call::Probe(here(text))),
    always(libc::SYS_lstat, |[text, ..]| Call::Probe(here(text))),
    always(libc::SYS_access, |[text, ..]| Call::Probe(here(text))),
    always(libc::SYS_unlink, |[text, ..]| Call::Remove(here(text))),
    always(libc::SYS_rename, |[from, to, ..]| Call::Rename {
        from: here(from),
        to: here(to),
    }),
    always(libc::SYS_symlink, |[_, text, ..]| Call::Link(here(text))),
    always(libc::SYS_link, |[_, text, ..]| Call::Link(here(text))),
];

#[cfg(not(target_arch = "x86_64"))]
const ON_THIS_PROCESSOR: &[Trap] = &[];
