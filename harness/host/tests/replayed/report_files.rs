//! Where a report may be written, and what it may replace.

use std::os::unix::fs::symlink;

use crate::support::{Exit, Scratch};

const REPORT_OPTIONS: [&str; 3] = ["--html", "--markdown", "--junit"];

/// Paths, in the folder that [`crowded_folder`] makes, to which no report may be written.
const FORBIDDEN_PATHS: [&str; 4] = ["mine.txt", "link/new", "receipt", "no/such"];

const ONE_FILE_FOR_TWO: &str = "report receipt --html one --markdown ./one";

fn crowded_folder() -> Scratch {
    let scratch = Scratch::with_receipt();
    symlink("receipt", scratch.path("link")).unwrap();
    scratch.write("mine.txt", "my notes");
    scratch
}

#[test]
fn a_report_replaces_an_earlier_one_of_its_kind_even_as_windows_saved_it() {
    for option in REPORT_OPTIONS {
        let scratch = Scratch::with_receipt();
        let command = format!("report receipt {option} 'é 1'");
        scratch.run(&command).exits(Exit::Pass);
        let first = scratch.read("é 1");
        scratch.write("é 1", &format!("\u{feff}{}", first.replace('\n', "\r\n")));
        scratch.run(&command).exits(Exit::Pass);
        assert_eq!(scratch.read("é 1"), first);
    }
}

#[test]
fn a_report_replaces_none_of_another_kind() {
    let scratch = Scratch::with_receipt();
    scratch
        .run("report receipt --markdown one")
        .exits(Exit::Pass);
    scratch
        .run("report receipt --html one")
        .exits(Exit::BadInput);
}

#[test]
fn two_reports_cannot_share_a_file() {
    let scratch = Scratch::with_receipt();
    scratch.run(ONE_FILE_FOR_TWO).exits(Exit::BadInput);
}

#[test]
fn a_report_harms_no_other_file_and_no_receipt() {
    let scratch = crowded_folder();
    for option in REPORT_OPTIONS {
        for path in FORBIDDEN_PATHS {
            let ran = scratch.run(&format!("report receipt {option} {path}"));
            assert_eq!(ran.exits(Exit::BadInput).stdout, "");
        }
    }
    assert_eq!(scratch.read("mine.txt"), "my notes");
    scratch.run("replay receipt").exits(Exit::Pass);
}

#[test]
fn replay_and_gate_write_junit() {
    for command in ["replay", "gate"] {
        let scratch = Scratch::new();
        scratch.copy("receipts/flag-lane", "receipt");
        let ran = scratch.run(&format!("{command} receipt --junit junit.xml"));
        ran.exits(Exit::Pass);
        let junit = scratch.junit("junit.xml");
        assert_eq!(junit.tests, 1);
        assert_eq!(junit.errors, 0);
    }
}

#[test]
fn an_error_takes_the_place_of_an_earlier_pass_in_the_junit_file() {
    let scratch = Scratch::with_receipt();
    for command in ["run absent.toml", "check absent", "try absent --bash true"] {
        scratch
            .run("replay receipt --junit junit.xml")
            .exits(Exit::Pass);
        let ran = scratch.run(&format!("{command} --junit junit.xml"));
        ran.exits(Exit::BadInput);
        let junit = scratch.junit("junit.xml");
        assert_eq!(junit.tests, 1, "{command}");
        assert_eq!(junit.errors, 1, "{command}");
    }
}

#[test]
fn each_run_that_had_no_sandbox_is_an_error_in_the_junit_file() {
    let scratch = Scratch::new();
    let ran = scratch.run("run lifecycle flag-lane --sandbox docker --junit junit.xml");
    ran.exits(Exit::CannotRun);
    let junit = scratch.junit("junit.xml");
    assert_eq!(junit.tests, 2);
    assert_eq!(junit.errors, 2);
}

mod wording {
    use super::*;

    #[test]
    fn of_refused_paths() {
        let scratch = crowded_folder();
        let mut text = scratch.run(ONE_FILE_FOR_TWO).stderr;
        for path in FORBIDDEN_PATHS {
            text += &scratch.run(&format!("report receipt --html {path}")).stderr;
        }
        insta::assert_snapshot!(scratch.masked(&text));
    }
}
