//! What is released and may never change: the frozen words, and the rules of format 1.
//!
//! These are not snapshots, so that no tool can accept a change to them. A new word is added to the
//! end of its list here, and no word is ever edited or removed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{Debug, Display};
use std::fs;

use crate::format::Format;
use crate::format::frozen::{Effect, Limit, NoBuild, NoPlugin, PhaseLabel, StepEffect, Witness};
use crate::rules::Rule;
use crate::testing::repository;

/// Asserts that `released` lists all the values, each with its words.
#[track_caller]
fn assert_words<T: Copy + Debug + Display + PartialEq>(all: &[T], released: &[(T, &str)]) {
    for (value, words) in released {
        assert_eq!(value.to_string(), *words, "{value:?}");
    }
    let listed: Vec<T> = released.iter().map(|(value, _)| *value).collect();
    assert_eq!(all, listed);
}

#[test]
fn the_words_for_a_hooks_effects_are_as_released() {
    assert_words(
        Effect::ALL,
        &[
            (Effect::StillRunning, "was still running"),
            (Effect::LeftMarker, "left its marker"),
            (Effect::RefusedCall, "refused the call"),
            (Effect::RefusedButToolRan, "refused, but the tool ran"),
            (Effect::ContinuedTurn, "made the turn go on"),
            (
                Effect::TurnEndedAnyway,
                "asked to go on, but the turn ended",
            ),
            (Effect::StoppedPrompt, "stopped the prompt"),
            (
                Effect::RefusedButPromptSent,
                "refused, but the prompt reached the model",
            ),
            (Effect::StoppedCompaction, "stopped the compaction"),
            (
                Effect::RefusedButCompacted,
                "refused, but the compaction ran",
            ),
            (Effect::Objected, "objected"),
            (Effect::AskedToHalt, "asked to stop the turn"),
            (Effect::AskedUser, "sent the call to the user"),
            (Effect::RewroteInput, "gave the call new input"),
            (Effect::ContextArrived, "its context reached the model"),
            (
                Effect::ContextCutShort,
                "only part of its context reached the model",
            ),
            (Effect::ContextLost, "its context did not reach the model"),
            (
                Effect::ContextPending,
                "gave context, and no request followed",
            ),
            (Effect::MessagedUser, "gave the user a message"),
            (Effect::LetCallThrough, "let the call through"),
            (Effect::NoObjection, "had no objection"),
        ],
    );
}

#[test]
fn the_words_for_a_steps_effects_are_as_released() {
    assert_words(
        StepEffect::ALL,
        &[
            (
                StepEffect::PromptNotSent,
                "the prompt did not reach the model",
            ),
            (StepEffect::UserAsked, "the user was asked"),
            (StepEffect::ToolRan, "the tool ran"),
            (StepEffect::CallRefused, "the call was refused"),
            (StepEffect::CallDropped, "the client did not run the call"),
            (StepEffect::PromptSent, "the prompt reached the model"),
            (StepEffect::TurnContinued, "the turn went on"),
            (StepEffect::Compacted, "compacted"),
            (StepEffect::NotCompacted, "not compacted"),
        ],
    );
}

#[test]
fn the_words_for_a_probes_outcomes_are_as_released() {
    assert_words(
        NoBuild::ALL,
        &[
            (NoBuild::Absent, "absent"),
            (NoBuild::Refused, "refused"),
            (NoBuild::Crashed, "crashed"),
            (NoBuild::Mixed, "mixed"),
            (NoBuild::Unattributed, "unattributed"),
        ],
    );
}

#[test]
fn the_words_for_the_witnesses_are_as_released() {
    assert_words(
        Witness::ALL,
        &[
            (Witness::Marker, "marker"),
            (Witness::Recorder, "recorder"),
            (Witness::Frames, "frames"),
            (Witness::DebugLog, "debug log"),
            (Witness::ModelRequest, "model request"),
            (Witness::Server, "stand-in server"),
        ],
    );
}

#[test]
fn the_words_for_the_owners_that_are_no_plugin_are_as_released() {
    assert_words(
        NoPlugin::ALL,
        &[
            (NoPlugin::Harness, "tenterhook"),
            (NoPlugin::Settings, "settings"),
            (NoPlugin::Unattributed, "unattributed"),
        ],
    );
}

#[test]
fn the_words_for_a_sandboxs_limits_are_as_released() {
    assert_words(
        Limit::ALL,
        &[
            (Limit::Processes, "process limit"),
            (Limit::Memory, "memory limit"),
            (Limit::Swap, "swap limit"),
            (Limit::Cpu, "CPU limit"),
            (Limit::SyscallFilter, "system call filter"),
        ],
    );
}

#[test]
fn the_words_for_the_harnesss_own_phases_are_as_released() {
    assert_words(
        PhaseLabel::ALL,
        &[
            (PhaseLabel::Start, "start"),
            (PhaseLabel::MoveToSubfolder, "cd sub"),
            (PhaseLabel::Finish, "finish"),
            (PhaseLabel::Baseline, "baseline"),
            (PhaseLabel::Trial, "trial"),
            (PhaseLabel::Sample, "sample"),
            (PhaseLabel::GuardRows, "guard rows"),
            (PhaseLabel::Echo, "echo"),
        ],
    );
}

#[test]
fn the_rules_that_apply_to_format_1_are_the_ones_released_with_it() {
    let file = fs::read(repository("fixtures/format-1/released/rules.json")).unwrap();
    let by_group: BTreeMap<String, Vec<String>> = serde_json::from_slice(&file).unwrap();
    let released: BTreeSet<&str> = by_group.values().flatten().map(String::as_str).collect();

    let rules = Rule::ALL.iter().filter(|rule| rule.applies_to(Format::V1));
    let applied: BTreeSet<&str> = rules.map(|rule| rule.id()).collect();
    assert_eq!(applied, released);
}
