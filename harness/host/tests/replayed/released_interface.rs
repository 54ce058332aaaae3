//! The commands, flags, rule ids and scenario keys of release 0.1.0, which must all still work.
//!
//! The lists are in `fixtures/format-1/released`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::support::{Exit, Ran, Scratch, manual, run_in_repository};

fn released<T: DeserializeOwned>(file: &str) -> T {
    let text = manual::page(&format!("fixtures/format-1/released/{file}"));
    serde_json::from_str(&text).unwrap()
}

/// What the release's `--help` listed for one command.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReleasedCommand {
    /// The words after `tenterhook`.
    command: Vec<String>,
    /// Each long and short flag, with a sample value if it takes one.
    flags: BTreeMap<String, Option<String>>,
    /// The values that a flag, or under `""` the positional argument, is limited to.
    choices: BTreeMap<String, Vec<String>>,
}

impl ReleasedCommand {
    /// Runs the command with `--help` last, so that the rest is parsed and nothing is done.
    fn help_after(&self, arguments: &[&str]) -> Ran {
        let scratch = Scratch::new();
        let mut command = scratch.command("");
        Ran::of(command.args(&self.command).args(arguments).arg("--help"))
    }

    /// Arguments that use each flag once, and each choice once.
    fn uses(&self) -> Vec<Vec<&str>> {
        let mut uses: Vec<Vec<&str>> = Vec::new();
        for (flag, sample) in &self.flags {
            match sample {
                Some(value) => uses.push(vec![flag, value]),
                None => uses.push(vec![flag]),
            }
        }
        for (flag, values) in &self.choices {
            for value in values {
                if flag.is_empty() {
                    uses.push(vec![value]);
                } else {
                    uses.push(vec![flag, value]);
                }
            }
        }
        uses
    }
}

fn released_commands() -> Vec<ReleasedCommand> {
    let commands: Vec<ReleasedCommand> = released("command-line.json");
    assert!(!commands.is_empty());
    commands
}

#[test]
fn each_released_flag_is_still_listed() {
    for released in released_commands() {
        let help = released.help_after(&[]).exits(Exit::Pass).stdout;
        let words: BTreeSet<&str> = help.split([' ', ',', '\n']).collect();
        for flag in released.flags.keys() {
            assert!(words.contains(flag.as_str()), "no {flag} in\n{help}");
        }
    }
}

#[test]
fn each_released_flag_and_choice_is_still_accepted() {
    for released in released_commands() {
        for arguments in released.uses() {
            released.help_after(&arguments).exits(Exit::Pass);
        }
    }
}

#[test]
fn each_released_rule_is_still_explained() {
    let rules: BTreeMap<String, Vec<String>> = released("rules.json");
    for rule in rules.values().flatten() {
        let ran = run_in_repository(&format!("explain {rule}"));
        ran.exits(Exit::Pass).names(rule);
    }
}

#[test]
fn scenarios_with_every_released_key_are_still_accepted() {
    for name in ["every-key.toml", "short-forms.toml"] {
        let scratch = Scratch::new();
        scratch.link("fixtures");
        let scenario = format!("fixtures/format-1/released/{name}");
        // Every shard checks the whole scenario, and this one is left with nothing to run.
        let ran = scratch.run(&format!("run {scenario} --shard 1000/1000 --out out"));
        ran.exits(Exit::Pass);
    }
}
