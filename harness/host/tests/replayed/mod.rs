//! Tests that need no client, sandbox, npm or Docker: `scripts/test quick` runs them.
//!
//! Most judge a stored receipt again. The rest give the program input that it must refuse before
//! it starts a sandbox.

mod architecture;
mod archives;
mod audit;
mod bad_input;
mod conformance;
mod damage;
mod diff;
mod findings;
mod format_1;
mod gate;
mod guard_tables;
mod html;
mod manual;
mod project_settings;
mod released_interface;
mod report_files;
mod reports;
mod sarif;
mod schemas;
mod seals;
mod signatures;
mod terminal;
