//! What a plugin did in an audit's run, and the two things that are held against it.
//!
//! `actors` finds the hooks and servers with their trees, and `deeds` turns each one's into a
//! `Behaviour`. `secrets` looks at the decoys, and `change` compares two builds.

mod actors;
mod change;
mod deeds;
mod examine;
mod noise;
mod secrets;

pub use actors::Who;
pub use examine::{Audit, AuditedActor, examine};
