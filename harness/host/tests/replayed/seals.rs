//! A receipt's seal, `SHA256SUMS`, held against coreutils' `sha256sum`.

use std::fs;

use crate::support::{Exit, Scratch};

#[test]
fn every_published_receipt_passes_and_sha256sum_agrees() {
    let scratch = Scratch::new();
    scratch.copy("receipts", "receipts");
    let ran = scratch.run("replay receipts --json").passes_cleanly();
    assert!(ran.reports().len() >= 3);
    for report in ran.reports() {
        let folder = report.receipt.unwrap();
        let checked = scratch.try_shell(&format!("cd {folder}; sha256sum --strict -c SHA256SUMS"));
        checked.exits(Exit::Pass).names("journal.jsonl");
    }
}

#[test]
fn a_seal_that_sha256sum_accepts_holds() {
    for script in [
        "sha256sum *.json *.jsonl >SHA256SUMS",
        "sha256sum -b ./*.json ./*.jsonl >SHA256SUMS",
        "echo >>SHA256SUMS",
    ] {
        let scratch = Scratch::with_receipt();
        scratch.shell(&format!("cd receipt; {script}; sha256sum -c SHA256SUMS"));
        scratch.run("replay receipt").exits(Exit::Pass);
    }
}

#[test]
fn a_seal_that_sha256sum_refuses_is_rejected() {
    for script in [
        "echo >>image.json",
        "rm report.json",
        "sha256sum SHA256SUMS >../line; cat ../line >>SHA256SUMS",
    ] {
        let scratch = Scratch::with_receipt();
        scratch.shell(&format!("cd receipt; {script}"));
        let checked = scratch.try_shell("cd receipt; sha256sum -c SHA256SUMS");
        assert!(!checked.succeeded(), "{script}");
        let ran = scratch.run("replay receipt --json").exits(Exit::Rejected);
        assert_eq!(ran.rules()[0], "receipt-sealed", "{script}");
    }
}

#[test]
fn a_seal_saved_on_windows_still_holds() {
    let scratch = Scratch::with_receipt();
    let sums = scratch.read("receipt/SHA256SUMS").replace('\n', "\r\n");
    scratch.write("receipt/SHA256SUMS", &format!("\u{feff}{sums}\r\n"));
    fs::rename(scratch.path("receipt"), scratch.path("reçu d'hier")).unwrap();
    scratch.run("replay \"reçu d'hier\"").exits(Exit::Pass);
}

#[test]
fn the_stored_report_is_never_evidence() {
    let scratch = Scratch::with_receipt();
    let observed = scratch.run("replay receipt --json").observed();

    let stored = scratch.read("receipt/report.json");
    let mut report: serde_json::Value = serde_json::from_str(&stored).unwrap();
    report["probes"][0]["observed"] = "v2".into();
    scratch.write("receipt/report.json", &report.to_string());
    scratch.reseal();
    let edited = scratch.run("replay receipt --json").exits(Exit::Rejected);
    assert_eq!(edited.rules(), ["report-agrees"]);
    assert_eq!(edited.observed(), observed);

    scratch.shell("rm receipt/report.json");
    scratch.reseal();
    let without_report = scratch.run("replay receipt --json").exits(Exit::Pass);
    assert_eq!(without_report.observed(), observed);
}
