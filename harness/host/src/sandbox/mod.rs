//! The two sandboxes, Docker and embedded. Each gives a record of what it had in force.
//!
//! [`Sandbox::select`] chooses one, and [`Sandbox::run`] runs the guest in it. Both show the same
//! root (`rootfs`), whose programs are pinned or this machine's (`toolbox`), and both bound the guest in
//! the same way (`supervise`).

mod backend;
mod docker;
#[cfg_attr(not(target_os = "linux"), path = "embedded/unavailable.rs")]
mod embedded;
mod fingerprint;
mod guest_file;
mod helper;
mod layers;
mod options;
mod paths;
mod rehearsal;
mod rootfs;
mod run;
mod select;
mod skeleton;
mod supervise;
mod toolbox;

pub use guest_file::guest_digest;
pub use helper::launch;
pub use layers::Layer;
pub use options::{Choice, LAUNCH_ARGUMENT, ToolboxChoice, Tools, WantedLayer};
pub use run::{Job, Sandbox};
pub use toolbox::{
    Mirror, can_be_copied, is_left_out, is_usual_tool, on_this_machine, usual_tools,
};
