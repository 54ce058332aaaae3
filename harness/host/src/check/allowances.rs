//! Checks what `--allow` and `allow_rules` name, so that a slip cannot pass for an allowance.

use std::collections::BTreeSet;

use tenterhook_core::clients;
use tenterhook_core::rules::Group;
use tenterhook_core::util::text::suggestion;
use tenterhook_core::verdict::Allowance;

use crate::error::{Error, Result};
use crate::run::{Subject, find_rule};

/// Checks the allowances of the command line, and those of each subject's settings.
pub fn check(given: &BTreeSet<String>, subjects: &[Subject]) -> Result<()> {
    let events = known_events(subjects);
    let events: Vec<&str> = events.iter().map(String::as_str).collect();
    for written in given {
        check_one(written, &events)?;
    }
    for project in subjects
        .iter()
        .filter_map(|subject| subject.project.as_ref())
    {
        for (index, written) in project.table.allow_rules.iter().enumerate() {
            check_one(written, &events)
                .map_err(|error| project.at(&["allow_rules", &index.to_string()], error))?;
        }
    }
    Ok(())
}

/// Those that apply to this subject.
pub fn for_subject(given: &BTreeSet<String>, subject: &Subject) -> BTreeSet<String> {
    let mut all = given.clone();
    if let Some(project) = &subject.project {
        all.extend(project.table.allow_rules.iter().cloned());
    }
    all
}

fn check_one(written: &str, events: &[&str]) -> Result<()> {
    let Allowance { rule: id, event } = Allowance::parse(written);
    let rule = find_rule(id)?;
    if rule.group() != Group::Hook {
        return Err(Error::input(
            format!("`{id}` is a rule on the evidence, and cannot be allowed"),
            "only the rules on hooks can; `tenterhook explain` lists them",
        ));
    }
    match event {
        Some(_) if Allowance::takes_no_event(rule) => Err(Error::input(
            format!("`{id}` is about the whole plugin, and not the hooks of one event"),
            format!("allow `{id}` alone"),
        )),
        Some(event) if !events.contains(&event) => Err(Error::input(
            format!("unknown event `{event}`"),
            suggestion(event, events),
        )),
        _ => Ok(()),
    }
}

/// Of any client, since one list of allowances serves them all. A declared event counts too.
fn known_events(subjects: &[Subject]) -> BTreeSet<String> {
    let mut events = BTreeSet::new();
    for client in clients::ALL.map(|client| client.profile()) {
        events.extend(client.events.names().map(String::from));
        for subject in subjects {
            let declared = client
                .dialect
                .declarations(subject.newest_build(), subject.kind);
            events.extend(declared.hooks.into_iter().map(|hook| hook.event));
        }
    }
    events
}
