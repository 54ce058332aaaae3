//! One self-contained HTML page, with no script: the grid, and an article for each receipt.
//!
//! These files prepare values, and the templates in `harness/host/templates` lay them out and
//! escape every one.

mod article;
mod claim;
mod journal;
mod page;
mod rule_claims;
mod run_claims;
mod timeline;

pub use page::{Articles, SIGN, page};
