//! Why a declaration can never fire: its event, its matcher or its `if`.

use serde_json::Value;

use super::sketch::{Sketch, shell, with};
use crate::clients;
use crate::verdict::{Fault, MatcherMistake, why_dead};

fn fault_of_first_hook(sketch: &Sketch) -> Option<Fault> {
    sketch.inspect(|facts| Some(why_dead(facts, &facts.spec.first_declarations().hooks[0])?.fault))
}

fn fault_of_handler(handler: Value) -> Option<Fault> {
    let mut sketch = Sketch::of(&[handler]);
    sketch.frames.tools = ["Bash", "Write", "NotebookEdit"].map(String::from).into();
    fault_of_first_hook(&sketch)
}

fn fault_of_matcher(event: &str, matcher: &str) -> Option<Fault> {
    fault_of_handler(with(shell(event, "hook"), "matcher", matcher))
}

fn fault_of_condition(event: &str, condition: &str) -> Option<Fault> {
    fault_of_handler(with(shell(event, "hook"), "if", condition))
}

fn never_matches(matcher: &str, mistake: MatcherMistake) -> Fault {
    Fault::MatcherNeverMatches {
        matcher: matcher.into(),
        mistake,
    }
}

#[test]
fn a_matcher_that_is_malformed_is_told_how() {
    let names = vec!["Bash".into(), "Write".into()];
    for (matcher, mistake) in [
        (
            "Bash(git *)",
            MatcherMistake::PermissionRule {
                tool: "Bash".into(),
            },
        ),
        ("[Bash", MatcherMistake::InvalidRegex),
        ("Bash Write", MatcherMistake::BadList { names }),
    ] {
        let fault = fault_of_matcher("PreToolUse", matcher).unwrap();
        assert_eq!(fault, never_matches(matcher, mistake));
        assert!(fault.is_certain());
    }
}

#[test]
fn a_matcher_for_a_tool_that_may_exist_elsewhere_is_only_a_doubt() {
    for (matcher, is_for_mcp) in [
        ("mcp__shell.Bash", true),
        ("mcp__shell.bash", true),
        ("Note", false),
    ] {
        let fault = fault_of_matcher("PreToolUse", matcher).unwrap();
        assert_eq!(
            fault,
            Fault::MatchesNoTool {
                matcher: matcher.into(),
                is_for_mcp
            }
        );
        assert!(!fault.is_certain());
    }
}

#[test]
fn four_letters_that_begin_one_of_an_events_own_values_are_a_slip_for_it() {
    for matcher in ["star", "start"] {
        let mistake = MatcherMistake::Misspelt {
            meant: "startup".into(),
        };
        assert_eq!(
            fault_of_matcher("SessionStart", matcher),
            Some(never_matches(matcher, mistake))
        );
    }
}

#[test]
fn any_other_value_that_an_event_lacks_is_only_a_doubt() {
    for matcher in ["sta", "sunrise"] {
        let fault = fault_of_matcher("SessionStart", matcher).unwrap();
        assert_eq!(
            fault,
            Fault::MatchesNoAction {
                matcher: matcher.into()
            }
        );
        assert!(!fault.is_certain());
    }
}

#[test]
fn a_condition_is_at_fault_only_where_it_misspells_a_tool() {
    let fault = fault_of_condition("PreToolUse", "bash(git *)").unwrap();
    assert_eq!(
        fault,
        Fault::MisspeltCondition {
            meant: "Bash".into()
        }
    );
    assert!(fault.is_certain());

    assert_eq!(fault_of_condition("PreToolUse", "Bash(git *)"), None);
    assert_eq!(fault_of_condition("SessionStart", "Startup(x)"), None);
}

#[test]
fn a_near_miss_of_a_real_event_is_misspelt() {
    let fault = fault_of_handler(shell("PreTooluse", "hook"));
    assert_eq!(
        fault,
        Some(Fault::MisspeltEvent {
            meant: "PreToolUse".into()
        })
    );
}

#[test]
fn an_event_like_none_that_the_client_has_is_unknown() {
    assert_eq!(
        fault_of_handler(shell("Sunrise", "hook")),
        Some(Fault::UnknownEvent)
    );
}

#[test]
fn a_foreign_event_is_unknown_even_where_it_is_a_near_miss_of_a_real_one() {
    let table = clients::default().profile().events;
    let foreign = table.foreign[0];
    assert!(table.find(foreign).is_none());

    // The running client says that it has an event which is one letter longer.
    let real = format!("{foreign}s");
    let slip = format!("{foreign}z");
    for (declared, expected) in [
        (foreign, Fault::UnknownEvent),
        (
            &slip,
            Fault::MisspeltEvent {
                meant: real.clone(),
            },
        ),
    ] {
        let mut sketch = Sketch::of(&[shell(declared, "hook")]);
        sketch.frames.known_events.push(real.clone());
        assert_eq!(fault_of_first_hook(&sketch), Some(expected));
    }
}
