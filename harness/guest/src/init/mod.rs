//! PID 1 of the sandbox.
//!
//! `job` reads what the host asks for, and `session` performs its plan, an op at a time. While an
//! op waits, `event_loop` serves the client, the hooks and the loopback server. One thread does
//! all of this, so the journal's order is the order in which things were seen.

mod attest;
mod changed_launch;
mod children;
mod client_process;
mod direct;
mod disk;
mod echo;
mod event_loop;
mod files;
mod guard_rows;
mod hooks;
mod http;
mod inbox;
mod job;
mod journal;
mod registry;
mod request_log;
mod script;
mod server;
mod session;
mod stand_in;
mod stopwatch;
mod transcript;
mod watchdog;
mod workspace;

pub use job::{rehearse, run};
