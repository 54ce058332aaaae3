//! Words for a hook that fails a trial. Those for the change and its fix are in the catalogue.

use super::faults::of_fault;
use super::words::Diagnosis;
use crate::client::Profile;
use crate::trials;
use crate::util::text::excerpt;
use crate::verdict::{FailedTrial, Harm};

pub fn of_failed_trial(failed: &FailedTrial, client: &Profile) -> Diagnosis {
    // A receipt may hold a trial that this release does not have.
    let unknown = format!("in the trial `{}`", excerpt(&failed.name));
    let (condition, fix) = match trials::named(&failed.name) {
        Some(entry) => (entry.condition, entry.fix),
        None => (unknown.as_str(), failed.aim.rule().note()),
    };
    let what = match &failed.harm {
        Harm::Fault(fault) => {
            let fault = of_fault(fault, &failed.hook.event, client);
            format!("{condition}, {}", fault.what)
        }
        Harm::InputMangled { refuses: true } => {
            format!("{condition}, it cannot read its input, and so refuses by mistake")
        }
        Harm::InputMangled { refuses: false } => {
            format!("{condition}, it cannot read its input, and carries on without it")
        }
        Harm::FieldsDropped(fields) => format!(
            "{condition}, its rewrite drops {}, since {} replaces the whole input",
            excerpt(&fields.join(", ")),
            client.name
        ),
        Harm::ApprovesAnything => {
            format!("it approves every call, {condition}, so the user is never asked")
        }
        Harm::ContextGone => format!("{condition}, it gives no context"),
        Harm::FileGrows { path, text } => format!(
            "{condition}, it appends `{}` to {} once more",
            excerpt(text),
            excerpt(path)
        ),
    };
    let basis = if failed.is_confirmed {
        ""
    } else {
        " (fired directly, not through the client)"
    };
    Diagnosis::new(format!("{what}{basis}"), fix)
}
