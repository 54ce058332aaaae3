//! The two sandboxes, Docker and embedded. Each gives a record of what it had in force.
//!
//! [`Sandbox::select`] chooses one, and [`Sandbox::run`] runs the guest in it. Both show the same
//! root (`rootfs`), whose programs are pinned or this machine's (`toolbox`), and both bound the guest in
//! the same way (`supervise`).
//!
//! All but the options and the list of layers need Linux.

mod layers;
mod options;

#[cfg(target_os = "linux")]
mod backend;
#[cfg(target_os = "linux")]
mod docker;
#[cfg(target_os = "linux")]
mod embedded;
#[cfg(target_os = "linux")]
mod fingerprint;
#[cfg(target_os = "linux")]
mod guest_file;
#[cfg(target_os = "linux")]
mod helper;
#[cfg(target_os = "linux")]
mod paths;
#[cfg(target_os = "linux")]
mod rootfs;
#[cfg(target_os = "linux")]
mod run;
#[cfg(target_os = "linux")]
mod skeleton;
#[cfg(target_os = "linux")]
mod supervise;
#[cfg(target_os = "linux")]
mod sys;
#[cfg(target_os = "linux")]
mod toolbox;

pub use layers::Layer;
pub use options::{Choice, LAUNCH_ARGUMENT, ToolboxChoice, Tools, WantedLayer};
#[cfg(target_os = "linux")]
pub use {
    guest_file::guest_digest,
    helper::launch,
    run::{Job, Sandbox},
    toolbox::{Mirror, can_be_copied, is_left_out, is_usual_tool, on_this_machine, usual_tools},
};
