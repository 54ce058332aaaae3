//! The Docker sandbox: makes sure that the engine has the image, and runs the guest in a container.
//!
//! Nothing is mounted and nothing is pulled, so an engine on another machine works like a local
//! one. `engine` is the entry point, `discovery` says where to look for one, `provider` gets a
//! container of the right image, and `connection` carries every call. The engine may be Podman.

mod base;
mod connection;
mod container;
mod discovery;
mod engine;
mod images;
mod isolation;
mod layer;
mod listing;
mod load;
mod overlay;
mod podman;
mod provider;
mod reaper;
mod system;
mod transfer;

pub use engine::Engine;
pub use reaper::reap;
