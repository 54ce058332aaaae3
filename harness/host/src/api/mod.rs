//! The library's public functions. They do what the commands `replay` and `run` do, in silence.

mod replay;
#[cfg(target_os = "linux")]
mod run;

pub use replay::replay;
#[cfg(target_os = "linux")]
pub use run::Run;
