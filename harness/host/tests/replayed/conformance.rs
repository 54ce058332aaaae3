//! What `conformance` refuses before it runs anything, and the tables of a stored measurement.

use serde_json::json;

use crate::support::{Exit, Scratch, manual};

const STORED: &str = "fixtures/conformance/codex.json";

#[test]
fn a_folder_that_holds_anything_is_refused_and_left_as_it_is() {
    let scratch = Scratch::new();
    scratch.write("out/conformance.json", "mine");
    let ran = scratch.run("conformance --client all --out out");
    ran.exits(Exit::BadInput).names("--out");
    assert_eq!(scratch.read("out/conformance.json"), "mine");
    assert_eq!(scratch.path("out").read_dir().unwrap().count(), 1);
}

#[test]
fn bad_arguments_are_refused_with_what_would_do() {
    for (arguments, remedy) in [
        ("", "--out"),
        ("--out out --event PreToolUs", "PreToolUse"),
        ("--out out --answer exit2", "exit-2"),
    ] {
        let scratch = Scratch::new();
        let ran = scratch.run(&format!("conformance {arguments}"));
        ran.exits(Exit::BadInput).names(remedy);
        assert!(!scratch.path("out").exists());
    }
}

#[test]
fn a_client_that_cannot_be_had_leaves_no_result() {
    let scratch = Scratch::new();
    let ran = scratch.run("conformance --offline --out out");
    ran.exits(Exit::CannotRun);
    assert!(!scratch.path("out").exists());
}

#[test]
fn a_measurement_gives_the_same_tables_however_it_was_saved() {
    let scratch = Scratch::new();
    let text = manual::page(STORED);
    scratch.write("clean.json", &text);
    scratch.write(
        "saved.json",
        &format!("\u{feff}{}", text.replace('\n', "\r\n")),
    );
    let clean = scratch.run("generate tables clean.json").exits(Exit::Pass);
    assert_eq!(
        scratch.run("generate tables saved.json").stdout,
        clean.stdout
    );
}

#[test]
fn a_file_that_is_no_measurement_of_this_format_is_refused() {
    let scratch = Scratch::new();
    for text in ["", "{}", r#"{"format": 2, "clients": []}"#] {
        scratch.write("other.json", text);
        let ran = scratch.run("generate tables other.json");
        ran.exits(Exit::BadInput).names("other.json");
    }
}

#[test]
fn a_measurements_texts_make_no_markup() {
    let scratch = Scratch::new();
    let text = "<b>|\u{1b}";
    let event = json!({ "event": text, "fired_as": text, "fields": [text], "unmeasured": text });
    let client = json!({ "client": text, "version": text, "events": [event] });
    scratch.write(
        "odd.json",
        &json!({ "format": 1, "clients": [client] }).to_string(),
    );
    let ran = scratch.run("generate tables odd.json").exits(Exit::Pass);
    assert!(!ran.stdout.contains("<b>") && !ran.stdout.contains('\u{1b}'));
    let mut rows = ran.stdout.lines().filter(|line| line.starts_with('|'));
    assert!(rows.all(|row| row.matches('|').count() == 4));
}
