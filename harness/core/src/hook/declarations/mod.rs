//! Reads a build's hooks out of its files, each with its file and line.
//!
//! The reading is tolerant, since only the client can say what it accepts. What cannot be what the
//! author meant is noted as a [`Defect`], to explain a plugin that the client then drops. A
//! client's `Dialect` says which files to read.

mod found;
mod json_file;
mod reader;
mod shape;

pub use found::{Declarations, Defect, DefectKind, Unchecked, UncheckedReason};
pub use reader::{DEFAULT_HOOKS_FILE, DeclarationReader, named_files};
