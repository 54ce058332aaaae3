//! What a receipt does not prove. Each report ends with this.

use std::collections::BTreeSet;

use crate::evidence::Facts;
use crate::format::container::Container;
use crate::format::inputs::Inputs;
use crate::format::observation::Hindrance;
use crate::format::pin::Origin;
use crate::format::sandbox::{ToolboxKind, ToolboxOrigin};
use crate::util::text::count;

/// The limits that follow from how the run was made. The first always names the client.
pub fn of_receipt(inputs: &Inputs, container: Option<&Container>) -> Vec<String> {
    let pin = &inputs.pin;
    let mut limits = vec![format!(
        "It shows {} {} on {}, headless, and no other client, version or platform.",
        pin.client, pin.version, pin.platform
    )];
    if inputs.pinned == Origin::FirstUse {
        limits.push("This version was pinned on first use, by the registry's word alone.".into());
    }
    if let Some(container) = container.filter(|container| !container.not_enforced.is_empty()) {
        let gaps = container.not_enforced.join(", ");
        limits.push(format!(
            "The {} sandbox could not enforce: {gaps}.",
            container.sandbox
        ));
    }
    if inputs.audit().is_some() {
        limits.push(super::audit::CAN_HIDE.into());
    }
    limits.push("Unsigned digests show damage, not authorship.".into());
    limits.push("A hostile plugin, client or engine can lie from inside.".into());
    limits
}

/// How far another machine might give another verdict.
pub fn of_toolbox(origin: &ToolboxOrigin) -> Vec<String> {
    let mut limits = Vec::new();
    if origin.kind == ToolboxKind::Machine {
        limits.push("The sandbox's programs were the machine's own, and not pinned.".into());
    }
    if !origin.from_machine.is_empty() {
        let names = origin.from_machine.join(", ");
        limits.push(format!(
            "These were the machine's own, and not pinned: {names}."
        ));
    }
    for (layer, error) in &origin.not_had {
        limits.push(format!(
            "The pinned layer `{layer}` could not be had: {error}."
        ));
    }
    limits
}

/// Those that follow from what happened in it.
pub fn of_facts(facts: &Facts<'_>) -> Vec<String> {
    let spec = facts.spec;
    let mut limits = Vec::new();
    if !facts.frames.blind_spots.is_empty() {
        let unseen = facts.frames.blind_spots.join("; ");
        limits.push(format!(
            "{} {} cannot witness: {unseen}.",
            spec.client.name, spec.version
        ));
    }
    if let Some(hindrance) = facts.hindrance() {
        limits.push(format!(
            "Processes were not observed, since {}. A fault's cause rests on stderr alone.",
            reason_for(hindrance)
        ));
    }
    let mut options = spec.scenario.file.options.keys();
    if options.any(|name| spec.option(name).is_none()) {
        limits.push(format!(
            "{} has no plugin options, so the hooks got none.",
            spec.client.name
        ));
    }
    if let Some(text) = &spec.inputs.only {
        limits.push(format!(
            "Only the steps and rows that hold {text:?} were taken."
        ));
    }
    let direct = facts
        .tables
        .rows
        .values()
        .filter(|row| row.is_direct)
        .count();
    if direct > 0 {
        limits.push(format!(
            "The hooks were fired directly on {}. The client was given {} on a harmless call, one of \
             each form; a row that is not `confirmed` rests on direct firing alone.",
            count(direct, "guard row"),
            count(facts.tables.echoes.len(), "recorded answer")
        ));
    }
    if spec.expects(|expect| expect.user_sees.is_some()) {
        limits.push(
            "`user_sees` rests on the form of a hook's answer: no screen was looked at.".into(),
        );
    }
    let lone_runs = facts.runs.iter().filter(|run| run.witnesses.len() == 1);
    let events: BTreeSet<&str> = lone_runs.map(|run| run.event.as_str()).collect();
    if !events.is_empty() {
        limits.push(format!(
            "Some runs rest on one witness: {}.",
            Vec::from_iter(events).join(", ")
        ));
    }
    let model = if spec.uses_the_model() {
        "The model is a scripted stand-in, so nothing here shows what a real one would do with a \
         text."
    } else {
        "Skill and command discovery is supplementary: skill activation is not shown by this \
         experiment."
    };
    limits.push(model.into());
    limits
}

fn reason_for(hindrance: Hindrance) -> &'static str {
    match hindrance {
        Hindrance::NoNotifications => "this kernel or engine gives no seccomp notifications",
        Hindrance::MemoryUnreadable => "this kernel lets no process read another's memory",
        Hindrance::CannotTagProcesses => "the hard limit on file locks has been lowered",
    }
}
