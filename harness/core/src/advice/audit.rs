//! Words for what an audit found.

use std::collections::BTreeSet;

use super::faults::of_fault;
use super::words::Advice;
use crate::client::Profile;
use crate::format::audit::Deed;
use crate::format::observation::{ActivityList, MAX_ITEMS, SandboxLimit};
use crate::hook::HookForm;
use crate::util::text::excerpt;
use crate::verdict::{AuditedActor, Who};

/// A sentence names up to this many things.
const MAX_NAMED: usize = 8;

pub const CAN_HIDE: &str = "This is what it did on harmless steps. A plugin can tell that it is in \
                            a sandbox, and hide.";

/// The words that come before a list of such deeds.
pub fn verb(deed: Deed) -> &'static str {
    match deed {
        Deed::Programs => "runs",
        Deed::MissingPrograms => "looks in vain for",
        Deed::Reads => "reads",
        Deed::Writes => "writes",
        Deed::Hosts => "connects to",
        Deed::TranscriptReadBy => "reads the transcript in",
        Deed::ContextGivenBy => "adds context in",
        Deed::Approves => "approves",
        Deed::Rewrites => "rewrites",
        Deed::Refuses => "refuses",
        Deed::Settings => "changes the setting",
        Deed::LeftRunning => "leaves running",
        Deed::LeftBehind => "leaves behind",
    }
}

/// The first of them, and how many more there are.
pub fn listed(items: impl IntoIterator<Item = impl AsRef<str>>, at_most: usize) -> String {
    let mut items = items.into_iter();
    let named = items.by_ref().take(at_most).map(|it| excerpt(it.as_ref()));
    let named = Vec::from_iter(named).join(", ");
    match items.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

pub(super) fn of_decoy(actor: &str, paths: &[&str], then_tried: &BTreeSet<String>) -> Advice {
    let reads = format!(
        "{}: it reads the made-up secret in {}",
        excerpt(actor),
        listed(paths, MAX_NAMED)
    );
    if then_tried.is_empty() {
        return Advice::new(reads).fix("see why it needs that file");
    }
    let hosts = listed(then_tried, MAX_NAMED);
    Advice::new(format!("{reads}, and then tries to connect to {hosts}"))
        .fix("read what it sends before you install it")
}

pub(super) fn of_addition(deed: Deed, items: &BTreeSet<String>) -> Advice {
    let items = listed(items, MAX_NAMED);
    Advice::new(format!("unlike the old build, it {} {items}", verb(deed)))
}

pub(super) fn of_nothing_observed() -> Advice {
    Advice::new("this sandbox let no process be observed, so the audit has seen only answers")
        .fix("run it on Linux 5.7 or later, or in the other sandbox")
}

/// Each way in which the audit has not seen all that this actor does.
pub fn gaps(actor: &AuditedActor, client: &Profile) -> Vec<String> {
    let mut gaps = Vec::new();
    match (&actor.who, &actor.fault) {
        (Who::Hook(hook), Some(fault)) => gaps.push(of_fault(fault, &hook.event, client).what),
        (Who::Hook(hook), None) if hook.form == HookForm::Model => {
            gaps.push("it asks a model, and a stand-in answered".into());
        }
        (Who::Server(server), _) if server.url.is_some() => {
            gaps.push("it runs on another machine, which the sandbox cannot reach".into());
        }
        (Who::Server(_), _) if actor.has_run => gaps.push("none of its tools was called".into()),
        (Who::Server(_), _) => gaps.push(format!("{} did not start it", client.name)),
        (Who::Hook(_) | Who::UndeclaredHook(_) | Who::OtherProcess(_), _) => {}
    }
    for list in &actor.cut_short {
        let things = match list {
            ActivityList::Programs => "programs",
            ActivityList::Files => "files",
            ActivityList::Connections => "connections",
        };
        gaps.push(format!(
            "it used more {things} than the {MAX_ITEMS} that a receipt keeps"
        ));
    }
    for limit in &actor.limits_reached {
        let resource = match limit {
            SandboxLimit::Processes => "processes",
            SandboxLimit::Memory => "memory",
            SandboxLimit::Scratch => "disk",
        };
        gaps.push(format!(
            "the sandbox's limit on {resource} was reached while it ran"
        ));
    }
    gaps
}
