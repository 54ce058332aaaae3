//! Tests that run the real clients, which npm fetches once into a cache under `target`.
//!
//! A run costs seconds, so a test belongs here only if it shows what a stored receipt cannot: the
//! guest, a sandbox, a client's own behaviour, or the steps that a command chooses. Where either
//! client would do, a test uses Codex, which starts in a third of the time.

mod audit;
mod authoring;
mod built_ins;
mod cases;
mod check;
mod conformance;
mod copilot;
mod diagnosis;
mod docker;
mod effects;
mod events;
mod guard_tables;
mod honest_runs;
mod interruption;
mod lacks;
mod machine;
mod manual;
mod noisy_hook;
#[cfg(target_os = "linux")]
mod observation;
mod package_managers;
mod packages;
mod project_settings;
mod proxy;
mod registry;
mod shards;
mod shipped_hooks;
mod subjects;
mod surroundings;
mod toolbox;
mod trials;
mod versions;
