//! The part of tenterhook that runs inside the sandbox.
//!
//! One executable plays three parts, and `dispatch` chooses by the name that it was called with:
//!
//! - `init` is PID 1. It performs the plan, stands in for the model, and writes the journal. Its
//!   `observer` watches what the other processes do.
//! - `recorder` stands in front of the shell, and reports each hook that passes through it.
//! - `emitter` is the hook that leaves a marker. With a flag, it is an `mcp_server` instead.
//!
//! The last two tell PID 1 what they saw over `hook_socket`. All three exist only on Linux.

// A new op or row must be handled everywhere that it matters, and not fall into a catch-all arm.
#![warn(clippy::wildcard_enum_match_arm)]
// On other systems, only what the host shares is used.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

// The modules are listed in their order: each imports only from those above it, and a test holds
// them to that. The blank lines keep rustfmt from sorting them.

mod file_state;

#[cfg(target_os = "linux")]
mod private;

#[cfg(target_os = "linux")]
mod hook_socket;

#[cfg(target_os = "linux")]
mod tag;

#[cfg(target_os = "linux")]
mod mcp_server;

#[cfg(target_os = "linux")]
mod emitter;

#[cfg(target_os = "linux")]
mod recorder;

#[cfg(target_os = "linux")]
mod observer;

#[cfg(target_os = "linux")]
mod init;

#[cfg(target_os = "linux")]
mod dispatch;

#[cfg(all(test, target_os = "linux"))]
mod testing;

#[cfg(target_os = "linux")]
pub use dispatch::dispatch;
pub use file_state::mode_of;
