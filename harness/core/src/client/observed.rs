//! What the guest and the gate must agree on about a run's process trees.

use super::run_spec::RunSpec;
use crate::format::Format;
use crate::format::observation::{Observation, Origin, kept_argv};
use crate::hook::{Declaration, HookForm, fills_template};
use crate::util::json::Lenient;

impl RunSpec<'_> {
    /// All that the synthetic plugin does is known, so its runs are spared the cost.
    pub fn is_to_be_observed(&self) -> bool {
        self.format >= Format::V2 && !self.is_synthetic
    }
}

/// Whether this tree may be a run of this exec-form hook.
pub fn may_be_started_as(hook: &Declaration, observation: &Observation) -> bool {
    if hook.form != HookForm::Exec || observation.origin != Origin::Client {
        return false;
    }
    let argv = &observation.argv;
    // A client that does not find the program starts nothing, so only its name was seen.
    if *argv == [hook.program()]
        && observation
            .activity
            .missing_programs
            .contains(hook.program())
    {
        return true;
    }
    has_arguments_of(hook, argv)
}

/// Whether the client would start this exec-form hook with these arguments, as a row keeps them.
pub fn has_arguments_of(hook: &Declaration, argv: &[String]) -> bool {
    let arguments = hook.arguments().iter().map(|argument| argument.text());
    let declared: Vec<&str> = [hook.program()].into_iter().chain(arguments).collect();
    hook.form == HookForm::Exec && are_filled_in(&declared, argv)
}

/// Whether these arguments, as a row keeps them, are the declared ones with their variables set.
pub fn are_filled_in(declared: &[impl AsRef<str>], argv: &[String]) -> bool {
    let has_right_length = if is_full(argv) {
        declared.len() >= argv.len()
    } else {
        declared.len() == argv.len()
    };
    let mut pairs = declared.iter().zip(argv);
    has_right_length && pairs.all(|(template, given)| fits(template.as_ref(), given))
}

/// Whether a further argument would not have been kept.
fn is_full(argv: &[String]) -> bool {
    let longer = [argv, &[String::new()]].concat();
    kept_argv(&longer).len() == argv.len()
}

/// An argument that was cut is compared only up to the template's first variable.
fn fits(template: &str, given: &str) -> bool {
    let Some(start) = given.strip_suffix('…') else {
        return fills_template(template, given);
    };
    let literal = template.split("${").next().unwrap_or_default();
    start.starts_with(literal) || literal.starts_with(start)
}
