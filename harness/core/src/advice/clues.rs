//! Words for what a line of a hook's code gives away.

use super::words::Diagnosis;
use crate::rules::Rule;
use crate::trials::{System, sign_named};
use crate::util::text::excerpt;

pub fn of_unsent_field(field: &str, sent: &[String], client: &str) -> Diagnosis {
    let fix = match sent {
        [] => "do without it: no fields are sent in its place".into(),
        [meant] => format!("read `{}`", excerpt(meant)),
        _ => format!("go by what is sent there: {}", excerpt(&sent.join(", "))),
    };
    let what = format!(
        "it reads `{}`, which {client} does not send it",
        excerpt(field)
    );
    Diagnosis::new(what, fix)
}

pub fn of_unset_variable(variable: &str, meant: &str, client: &str) -> Diagnosis {
    Diagnosis::new(
        format!(
            "it reads ${}, which {client} does not set",
            excerpt(variable)
        ),
        format!("read `{}` from the JSON on stdin", excerpt(meant)),
    )
}

pub fn of_swallowed_import(module: &str) -> Diagnosis {
    Diagnosis::new(
        format!(
            "it cannot import `{}`, which the plugin does not ship, and exits as if all were well",
            excerpt(module)
        ),
        "ship the module or do without it; else tell the user, with a systemMessage",
    )
}

pub fn of_unportable(name: &str) -> Diagnosis {
    // A receipt may hold a sign that this release does not have.
    let sign = sign_named(name);
    let trouble = match sign.map(|sign| sign.lacked_by) {
        Some(System::MacOs) => "which macOS lacks",
        Some(System::Bash3) => "which needs bash 4, and macOS has 3.2",
        Some(System::Dash) => "which goes wrong where sh is not bash, as on Debian and Ubuntu",
        None => "which another system lacks",
    };
    Diagnosis::new(
        format!(
            "it uses `{}`, {trouble} (inferred from its code)",
            excerpt(name)
        ),
        sign.map_or(Rule::OtherSystems.note(), |sign| sign.fix),
    )
}
