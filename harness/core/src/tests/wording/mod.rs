//! Every sentence in `advice`, as snapshots of a sample of each value that has words.
//!
//! No other test of the gate depends on wording. After rewording, run these with
//! `INSTA_UPDATE=always`, and read the difference. A new variant needs a sample here.

mod audit;
mod breaches;
mod faults;
mod findings;
mod limits;
mod misses;
mod page;
mod trials;
