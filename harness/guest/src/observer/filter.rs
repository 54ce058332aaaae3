//! The seccomp filter, as a classic BPF program made from the list of traps.

use std::mem::offset_of;

use libc::{
    BPF_ABS, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, ENOSYS,
    SECCOMP_RET_ALLOW, SECCOMP_RET_ERRNO, SECCOMP_RET_USER_NOTIF, c_long, seccomp_data,
    sock_filter,
};

use super::calls::{Condition, traps};
use super::obstacle::ELF_MACHINE;

/// How seccomp names a 64-bit, little-endian processor. The calls of a 32-bit program have other
/// numbers, and go unobserved.
const ARCHITECTURE: u32 = 0xc000_0000 | ELF_MACHINE as u32;

pub fn program() -> Vec<sock_filter> {
    let mut program = vec![
        load(offset_of!(seccomp_data, arch)),
        jump(BPF_JEQ, ARCHITECTURE, 1, 0),
        give(SECCOMP_RET_ALLOW),
        load(offset_of!(seccomp_data, nr)),
    ];
    for trap in traps() {
        program.extend(for_call(trap.number, notify_if(trap.condition)));
    }
    // Files that are opened through a ring pass no filter. Programs do without one, as they must
    // under Docker's own filter.
    let refusal = give(SECCOMP_RET_ERRNO | ENOSYS as u32);
    program.extend(for_call(libc::SYS_io_uring_setup, vec![refusal]));
    program.push(give(SECCOMP_RET_ALLOW));
    program
}

/// Any other call skips `body`, which must end in a result.
fn for_call(number: c_long, mut body: Vec<sock_filter>) -> Vec<sock_filter> {
    body.insert(0, jump(BPF_JEQ, number as u32, 0, body.len() as u8));
    body
}

fn notify_if(condition: Condition) -> Vec<sock_filter> {
    let notify = give(SECCOMP_RET_USER_NOTIF);
    let (argument, test) = match condition {
        Condition::Always => return vec![notify],
        Condition::Lacks { argument, flags } => (argument, jump(BPF_JSET, flags as u32, 1, 0)),
        Condition::Is { argument, value } => (argument, jump(BPF_JEQ, value as u32, 0, 1)),
        Condition::AtMost { argument, value } => (argument, jump(BPF_JGT, value, 1, 0)),
    };
    let low_half = offset_of!(seccomp_data, args) + argument as usize * size_of::<u64>();
    vec![load(low_half), test, notify, give(SECCOMP_RET_ALLOW)]
}

fn load(offset: usize) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

fn give(result: u32) -> sock_filter {
    statement(BPF_RET, result)
}

/// Skips so many instructions, by whether the test holds.
fn jump(test: u32, value: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter {
        jt: if_true,
        jf: if_false,
        ..statement(BPF_JMP | test, value)
    }
}

fn statement(code: u32, value: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k: value,
    }
}
