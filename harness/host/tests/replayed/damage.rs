//! Folders of receipts that are damaged, incomplete or not receipts at all.

use crate::support::{Exit, Ran, Scratch, Verdict};

/// A script that damages a receipt from inside its folder, and a rule that must then reject it.
struct Damage {
    script: &'static str,
    rule: &'static str,
}

const fn damage(rule: &'static str, script: &'static str) -> Damage {
    Damage { script, rule }
}

/// Each of these is followed by a new seal, so that the digests do not give it away.
const RESEALED: [Damage; 12] = [
    damage("journal-whole", "truncate -s -9 journal.jsonl"),
    damage("journal-whole", "sed -i '$d' journal.jsonl"),
    damage("journal-whole", ": >journal.jsonl"),
    damage("journal-whole", r"printf '\377\n' >>journal.jsonl"),
    damage(
        "journal-whole",
        r#"{ printf '{"a":'; yes [ | head -c 400000 | tr -d '\n'; echo; } >>journal.jsonl"#,
    ),
    damage("journal-whole", "truncate -s +65M journal.jsonl"),
    damage("receipt-sealed", "truncate -s 99 inputs.json"),
    damage("receipt-sealed", r"printf '\377\376' >container.json"),
    damage(
        "receipt-sealed",
        r"yes [ | head -c 400000 | tr -d '\n' >report.json",
    ),
    damage(
        "receipt-sealed",
        "mv inputs.json ..; ln -s ../inputs.json .",
    ),
    damage("receipt-sealed", "echo hello >notes.txt"),
    damage("receipt-sealed", "mkdir more"),
];

/// Scripts after which no new seal can be, or is, written.
const UNSEALED: [&str; 4] = [
    "truncate -s 600M journal.jsonl",
    "rm journal.jsonl; mkfifo journal.jsonl",
    "rm SHA256SUMS",
    "sed -i 's|  image.json|  ../image.json|' SHA256SUMS",
];

/// Scripts that put what may be a lost receipt beside a sound one.
const LOST_NEIGHBOURS: [&str; 4] = [
    ": >lost.tar.gz",
    "ln -s receipt other",
    "cp -R receipt other; rm other/journal.jsonl other/inputs.json other/SHA256SUMS",
    "mkdir -p 1/2/3/4/5/6/7/8/9",
];

fn gate_resealed(script: &str) -> Ran {
    let scratch = Scratch::with_receipt();
    scratch.shell(&format!("cd receipt; {script}"));
    scratch.reseal();
    scratch.run("gate receipt --json")
}

fn replay_unsealed(script: &str) -> Ran {
    let scratch = Scratch::with_receipt();
    scratch.shell(&format!("cd receipt; {script}"));
    scratch.run("replay receipt --json")
}

fn replay_with_neighbour(script: &str) -> Ran {
    let scratch = Scratch::with_receipt();
    scratch.shell(script);
    scratch.run("replay . --json")
}

fn replay_later_format() -> Ran {
    let scratch = Scratch::with_receipt();
    let inputs = r#"{"format": 999, "something": "new"}"#;
    scratch.write("receipt/inputs.json", inputs);
    scratch.reseal();
    scratch.run("replay receipt --json")
}

#[test]
fn a_damaged_receipt_is_rejected_even_with_a_new_seal() {
    for Damage { script, rule } in RESEALED {
        let report = gate_resealed(script).exits(Exit::Rejected).report();
        let rules = report.rules();
        assert!(rules.contains(&rule), "{script}: {rules:?}");
    }
}

#[test]
fn a_receipt_whose_seal_cannot_be_checked_is_rejected() {
    for script in UNSEALED {
        let ran = replay_unsealed(script).exits(Exit::Rejected);
        assert_eq!(ran.rules()[0], "receipt-sealed", "{script}");
    }
}

#[test]
fn a_folder_does_not_pass_on_the_receipts_that_are_left() {
    for script in LOST_NEIGHBOURS {
        let ran = replay_with_neighbour(script).exits(Exit::Rejected);
        assert!(ran.verdicts().contains(&Verdict::Pass), "{script}");
    }
}

#[test]
fn a_link_to_something_else_beside_a_receipt_is_left_alone() {
    replay_with_neighbour("ln -s receipt/report.json latest.json").exits(Exit::Pass);
}

#[test]
fn a_later_format_is_bad_input_and_gets_no_verdict() {
    let ran = replay_later_format().exits(Exit::BadInput).names("999");
    assert_eq!(ran.stdout, "");
}

mod wording {
    use regex::Regex;

    use super::*;

    #[test]
    fn of_damaged_receipts() {
        let mut text = String::new();
        for Damage { script, .. } in RESEALED {
            text += &format!("$ {script}\n{}", gate_resealed(script).findings_as_text());
        }
        for script in UNSEALED {
            text += &format!("$ {script}\n{}", replay_unsealed(script).findings_as_text());
        }
        for script in LOST_NEIGHBOURS {
            let findings = replay_with_neighbour(script).findings_as_text();
            text += &format!("$ {script}\n{findings}");
        }
        insta::assert_snapshot!(text);
    }

    /// The formats that the program does know are left out, since each release may add one.
    #[test]
    fn of_a_later_format() {
        let known_formats = Regex::new(r"(999,).*").unwrap();
        let error = replay_later_format().stderr;
        insta::assert_snapshot!(known_formats.replace(&error, "$1 [known formats]"));
    }
}
