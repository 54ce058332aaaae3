//! Finds the rule whose id the user typed, for `check --allow` and `explain`.

use crate::client::all_rules;
use crate::error::{Error, Result};
use crate::rules::Rule;
use crate::text::near_miss;

pub fn find_rule(id: &str) -> Result<&'static Rule> {
    if let Some(rule) = all_rules().find(|rule| rule.id == id) {
        return Ok(rule);
    }
    let remedy = match near_miss(id, all_rules().map(|rule| rule.id)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "`tenterhook explain` lists them".into(),
    };
    Err(Error::input(format!("there is no rule `{id}`"), remedy))
}
