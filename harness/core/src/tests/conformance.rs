//! Each client's event table and dialect say what `conformance` measured of it.
//!
//! The measurements are in `fixtures/conformance`, and `scripts/measure-clients` makes them anew.

use std::collections::BTreeSet;
use std::fs;

use crate::client::Profile;
use crate::clients;
use crate::conformance::{ClientResult, Conformance, Effect, Experiment};
use crate::format::journal::Schemas;
use crate::hook::answer::StockAnswer::{
    Ask, BothContexts, BothDenials, Context, Exit1, Exit2, Plain, SystemMessage, TopLevelContext,
    UpdatedInput,
};
use crate::hook::answer::{Answer, HookOutput, StockAnswer};
use crate::hook::{Event, HookInput, Role};
use crate::testing::repository;

/// The client, the event, and the answers on which its dialect and its measurement differ.
type Disagreement<'a> = (&'a str, &'a str, &'a [StockAnswer]);

/// One that has gone fails the test too.
const KNOWN: &[Disagreement<'_>] = &[
    // The table says that the user is shown these. No frame of a headless session does that.
    ("claude-code", "SessionStart", &[Exit2, SystemMessage]),
    ("claude-code", "PermissionRequest", &[SystemMessage]),
    ("claude-code", "SubagentStart", &[Exit2, SystemMessage]),
    ("claude-code", "SubagentStop", &[SystemMessage]),
    // The client quotes whatever these hooks print, in a command's or a tool's result.
    (
        "claude-code",
        "PreCompact",
        &[Context, TopLevelContext, BothContexts],
    ),
    (
        "claude-code",
        "PostCompact",
        &[Plain, Context, TopLevelContext, BothContexts],
    ),
    ("claude-code", "WorktreeCreate", &[Plain, TopLevelContext]),
    // In a run the dialect has the client's schemas, which void these. No fixture holds them.
    ("codex", "SessionStart", &[BothContexts]),
    ("codex", "UserPromptSubmit", &[BothContexts]),
    ("codex", "PreToolUse", &[BothContexts, BothDenials]),
    ("codex", "PostToolUse", &[BothContexts]),
    ("codex", "SubagentStart", &[BothContexts]),
    // Only the client's complaint tells the gate that these are void.
    ("codex", "PreToolUse", &[Ask, UpdatedInput]),
    // These are failures, which `blocks_on_failure` or a flaw accounts for, and no answers.
    ("copilot", "PreToolUse", &[Exit1]),
    ("copilot", "PermissionRequest", &[Plain, Exit1]),
];

fn measurement(client: &Profile) -> ClientResult {
    let path = repository(&format!("fixtures/conformance/{}.json", client.name));
    let text = fs::read_to_string(path).expect("run scripts/measure-clients");
    let mut stored: Conformance = serde_json::from_str(&text).unwrap();
    stored.clients.remove(0)
}

/// What the dialect holds that the client acts on.
fn reading(client: &Profile, event: &'static Event, form: StockAnswer) -> Answer {
    let experiment = Experiment {
        event,
        answer: form,
        steps: 0..1,
    };
    let spelt = experiment.output();
    let output = HookOutput {
        event: event.name,
        input: HookInput::UNOBSERVED,
        exit: spelt.exit,
        stdout: &spelt.stdout,
        stderr: &spelt.stderr,
    };
    let answer = client.dialect.answer(output, &Schemas::new());
    if answer.flaws.is_empty() {
        answer
    } else {
        Answer::default()
    }
}

fn effect_of_refusal(role: Role) -> Option<Effect> {
    let effects = [
        (role.can_stop_a_prompt(), Effect::PromptStopped),
        (role.can_stop_a_call(), Effect::CallStopped),
        (role == Role::MayContinueTurn, Effect::TurnContinued),
        (role == Role::MayContinueSubagent, Effect::SubagentContinued),
        (role == Role::GatesCompaction, Effect::CompactionStopped),
    ];
    let (_, effect) = effects.into_iter().find(|(applies, _)| *applies)?;
    Some(effect)
}

fn is_told(effects: &BTreeSet<Effect>) -> bool {
    effects.contains(&Effect::ModelTold) || effects.contains(&Effect::SubagentTold)
}

/// Whether all that the dialect reads in the answer was seen to happen.
fn came_true(answer: &Answer, role: Role, effects: &BTreeSet<Effect>) -> bool {
    let refused = match effect_of_refusal(role) {
        Some(effect) => effects.contains(&effect),
        // Elsewhere a refusal may only object, and one with no reason has no word to look for.
        None => !effects.is_empty() || answer.refusal.as_deref() == Some(""),
    };
    let claims = [
        (answer.refusal.is_some(), refused),
        (answer.halt.is_some(), !effects.is_empty()),
        (answer.context.is_some(), is_told(effects)),
        (answer.message.is_some(), effects.contains(&Effect::Shown)),
        (answer.asks_user, effects.contains(&Effect::UserAsked)),
        (answer.approves, effects.contains(&Effect::CallApproved)),
        (
            answer.rewrite.is_some(),
            effects.contains(&Effect::InputRewritten),
        ),
    ];
    claims.into_iter().all(|(claimed, seen)| seen || !claimed)
}

/// Whether the dialect reads in the answer a cause for all that was seen to happen.
fn is_explained(
    answer: &Answer,
    form: StockAnswer,
    role: Role,
    effects: &BTreeSet<Effect>,
) -> bool {
    let stops = answer.refusal.is_some() || answer.halt.is_some();
    let prolongs = (role.can_continue() || role == Role::Notifies) && answer.context.is_some();
    effects.iter().all(|effect| match effect {
        Effect::UserAsked => answer.asks_user,
        Effect::CallApproved => answer.approves,
        Effect::InputRewritten => answer.rewrite.is_some(),
        // A client may quote any answer in a complaint, so a text counts only in its own form.
        Effect::Shown => form != SystemMessage || answer.message.is_some(),
        Effect::ModelTold | Effect::SubagentTold => {
            !is_meant_for_the_model(form) || answer.context.is_some()
        }
        Effect::PromptStopped
        | Effect::CallStopped
        | Effect::OutputWithheld
        | Effect::TurnStopped
        | Effect::TurnContinued
        | Effect::SubagentContinued
        | Effect::CompactionStopped => stops || prolongs,
    })
}

fn is_meant_for_the_model(form: StockAnswer) -> bool {
    matches!(form, Plain | Context | TopLevelContext | BothContexts)
}

fn disagreements(client: &Profile) -> BTreeSet<(&'static str, &'static str, StockAnswer)> {
    let mut found = BTreeSet::new();
    for measured in measurement(client).events {
        let event = client.events.get(&measured.event);
        for (form, effects) in measured.answers {
            let answer = reading(client, event, form);
            // On a rare event the table takes any answer, so as to hold none against a hook.
            let holds = came_true(&answer, event.role, &effects) || !event.fires_reliably;
            if !holds || !is_explained(&answer, form, event.role, &effects) {
                found.insert((client.name, event.name, form));
            }
        }
    }
    found
}

#[test]
fn each_client_is_measured_at_its_default_version_on_every_event_that_a_step_fires() {
    for client in clients::ALL.map(|client| client.profile()) {
        let measured = measurement(client);
        assert_eq!(measured.version, client.default_version);
        let names = Vec::from_iter(measured.events.iter().map(|it| it.event.as_str()));
        assert_eq!(names, Vec::from_iter(client.events.names()));

        for (event, measured) in client.events.events.iter().zip(measured.events) {
            let mut due = StockAnswer::for_role(event.role);
            due.retain(|_| !event.firings.is_empty());
            let given = Vec::from_iter(measured.answers.into_keys());
            assert_eq!(given, due, "{} {}", client.name, event.name);
        }
    }
}

#[test]
fn each_dialect_reads_each_answer_as_its_client_was_seen_to() {
    let profiles = clients::ALL.map(|client| client.profile());
    let found = BTreeSet::from_iter(profiles.into_iter().flat_map(disagreements));
    let mut known = BTreeSet::new();
    for (client, event, forms) in KNOWN {
        known.extend(forms.iter().map(|form| (*client, *event, *form)));
    }
    let (new, gone) = (&found - &known, &known - &found);
    assert!(
        new.is_empty() && gone.is_empty(),
        "new: {new:#?}\ngone: {gone:#?}"
    );
}
