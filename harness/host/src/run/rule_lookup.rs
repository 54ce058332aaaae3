//! Finds the rule whose id the user typed, for `check --allow` and `explain`.

use tenterhook_core::rules::Rule;
use tenterhook_core::util::text::near_miss;

use crate::error::{Error, Result};

pub fn find_rule(id: &str) -> Result<Rule> {
    if let Some(rule) = Rule::from_id(id) {
        return Ok(rule);
    }
    let remedy = match near_miss(id, Rule::ALL.iter().map(|rule| rule.id())) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "`tenterhook explain` lists them".into(),
    };
    Err(Error::input(format!("there is no rule `{id}`"), remedy))
}
