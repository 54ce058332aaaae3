//! The library's public functions. They do what the commands `replay` and `run` do, in silence.

mod replay;
mod run;

pub use replay::replay;
pub use run::Run;
