//! The real clients do what `fixtures/conformance` says, on a sample that shows most effects.
//!
//! The whole takes too long for a test. `scripts/measure-clients` measures it.

use serde_json::Value;
use tenterhook_core::clients;
use tenterhook_core::conformance::{ClientResult, Conformance};
use tenterhook_core::hook::answer::StockAnswer;
use tenterhook_core::hook::{Event, Role};

use super::machine::Live;
use crate::support::{Exit, manual};

const ANSWERS: [StockAnswer; 5] = [
    StockAnswer::Exit2,
    StockAnswer::Ask,
    StockAnswer::AllowUpdatedInput,
    StockAnswer::BothDenials,
    StockAnswer::BehaviorDeny,
];

/// Left out are the rare events, and those whose hooks are mostly there to watch.
fn is_in_sample(event: &Event) -> bool {
    let only_watch = [Role::Observes, Role::ClosesSession, Role::Notifies];
    event.fires_reliably && !only_watch.contains(&event.role)
}

fn only_client(text: &str) -> ClientResult {
    let conformance: Conformance = serde_json::from_str(text).unwrap();
    let [result] = conformance.clients.try_into().unwrap();
    result
}

fn assert_does_as_stored(client: &str) {
    let Some(live) = Live::new() else { return };
    let table = clients::named(client).unwrap().profile().events;
    let mut expected = only_client(&manual::page(&format!(
        "fixtures/conformance/{client}.json"
    )));
    expected
        .events
        .retain(|it| is_in_sample(table.get(&it.event)));
    for event in &mut expected.events {
        let answers = &mut event.answers;
        answers.retain(|answer, _| *answer == StockAnswer::Silence || ANSWERS.contains(answer));
    }

    let events = Vec::from_iter(expected.events.iter().map(|it| it.event.as_str())).join(",");
    let answers = ANSWERS.map(StockAnswer::name).join(",");
    let ran = live.drive(&format!(
        "conformance --client {client} --event {events} --answer {answers} --out 'résultat 1'"
    ));
    let printed: ClientResult = serde_json::from_str(&ran.exits(Exit::Pass).stdout).unwrap();
    let written = only_client(&live.read("résultat 1/conformance.json"));
    assert_eq!(printed, written);
    assert_eq!(written.events.len(), expected.events.len());

    for (measured, stored) in written.events.iter().zip(&expected.events) {
        assert_eq!(measured, stored);
        let payload = live.read(&format!(
            "résultat 1/payloads/{client}/{}.json",
            stored.event
        ));
        let payload: Value = serde_json::from_str(&payload).unwrap();
        assert!(payload.as_object().unwrap().keys().eq(&stored.fields));
    }
}

#[test]
fn claude_code_does_what_is_stored() {
    assert_does_as_stored("claude-code");
}

#[test]
fn codex_does_what_is_stored() {
    assert_does_as_stored("codex");
}

#[test]
fn copilot_does_what_is_stored() {
    assert_does_as_stored("copilot");
}
