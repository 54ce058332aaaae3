//! Each client's event table must be at one with itself.

use std::collections::BTreeSet;

use super::{ALL, default, named, names};
use crate::hook::{EventTable, MatcherTarget};

fn tables() -> impl Iterator<Item = &'static EventTable> {
    ALL.iter().map(|client| client.profile().events)
}

#[test]
fn each_client_is_found_by_its_name() {
    assert_eq!(names(), ["claude-code", "codex", "copilot"]);
    assert_eq!(default().profile().name, "claude-code");
    assert_eq!(named("codex").unwrap().profile().name, "codex");
    assert!(named("Codex").is_none());
}

#[test]
fn no_event_is_listed_twice_or_as_both_own_and_foreign() {
    for table in tables() {
        let mut seen = BTreeSet::new();
        for name in table.names().chain(table.foreign.iter().copied()) {
            assert!(seen.insert(name), "{name}");
        }
    }
}

#[test]
fn a_foreign_event_is_some_other_clients() {
    for name in tables().flat_map(|table| table.foreign) {
        assert!(tables().any(|table| table.find(name).is_some()), "{name}");
    }
}

#[test]
fn a_firing_matches_one_of_its_events_values_or_nothing() {
    for event in tables().flat_map(|table| table.events) {
        let MatcherTarget::OneOf(values) = event.matcher else {
            continue;
        };
        for value in event
            .firings
            .iter()
            .filter_map(|firing| firing.matched_value)
        {
            assert!(value.is_empty() || values.contains(&value), "{event:?}");
        }
    }
}

#[test]
fn an_event_that_fires_reliably_has_a_way_to_fire() {
    for event in tables().flat_map(|table| table.events) {
        assert!(
            !event.fires_reliably || !event.firings.is_empty(),
            "{event:?}"
        );
    }
}

#[test]
fn each_event_and_each_listed_value_is_fired_or_has_a_reason_why_not() {
    for table in tables() {
        for event in table.events {
            let has_reason = |value| table.why_out_of_reach(event.name, value).is_some();
            assert_eq!(event.firings.is_empty(), has_reason(""), "{event:?}");

            let MatcherTarget::OneOf(values) = event.matcher else {
                continue;
            };
            for value in values {
                let mut fired = event.firings.iter().map(|firing| firing.matched_value);
                let is_fired = fired.any(|fired| fired.is_none_or(|fired| fired == *value));
                assert_ne!(is_fired, has_reason(value), "{}:{value}", event.name);
            }
        }
    }
}
