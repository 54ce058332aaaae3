//! Tests of the executable, run as its users run it.
//!
//! - `replayed` needs no client, sandbox, npm or Docker. It works on stored receipts and bad input.
//! - `live` runs the real clients. It is slow, so it holds only what a replay cannot show.
//!
//! Tests assert exit codes, JSON fields and rule ids. Sentences are compared only in the modules
//! named `wording`. To accept new wording, run `INSTA_UPDATE=always scripts/test wording::` and
//! read the changes to the snapshots.

mod live;
mod replayed;
mod support;
