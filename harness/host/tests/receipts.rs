//! Receipts as outside input: signatures against OpenSSH, seals against coreutils, and files that mean harm.

use std::fs;
use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch, has_program, repository};

const RESEAL: &str = "cd receipt && sha256sum -- *.json *.jsonl >SHA256SUMS";
const SIGN: &str = "ssh-keygen -Y sign -n tenterhook -f";
const VERIFY: &str = "ssh-keygen -Y verify -f signers -I ci -n tenterhook -s receipt/SHA256SUMS.sig <receipt/SHA256SUMS";

fn copied() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy("receipts/lifecycle-embedded", "receipt");
    scratch
}

fn sh(scratch: &Scratch, script: &str) -> Ran {
    Command::new("sh")
        .args(["-ec", script])
        .current_dir(scratch.path(""))
        .output()
        .unwrap()
        .into()
}

/// Makes the keys `ours` and `theirs`, and `signers`, which allows the first.
fn make_keys(scratch: &Scratch) {
    sh(
        scratch,
        "for key in ours theirs; do ssh-keygen -q -t ed25519 -N '' -f $key; done",
    )
    .exits(0);
    scratch.write("signers", &format!("ci {}", scratch.read("ours.pub")));
}

fn edit(scratch: &Scratch, file: &str, change: impl FnOnce(&mut Value)) {
    let path = format!("receipt/{file}");
    let mut json = serde_json::from_str(&scratch.read(&path)).unwrap();
    change(&mut json);
    sh(scratch.write(&path, &json.to_string()), RESEAL).exits(0);
}

#[test]
fn every_stored_receipt_passes_and_sha256sum_agrees() {
    let scratch = Scratch::new();
    let ran = scratch.run(&["replay", repository("receipts").to_str().unwrap(), "--json"]);
    assert!(ran.exits(0).reports().len() >= 3);
    for report in ran.reports() {
        let folder = report["receipt"].as_str().unwrap();
        let checked = Command::new("sha256sum")
            .args(["--strict", "-c", "SHA256SUMS"])
            .current_dir(folder)
            .output();
        Ran::from(checked.unwrap())
            .exits(0)
            .says("journal.jsonl: OK");
    }
}

#[test]
fn sha256sum_and_replay_agree_on_each_seal() {
    for (script, holds) in [
        ("sha256sum *.json *.jsonl >SHA256SUMS", true),
        ("sha256sum -b ./*.json ./*.jsonl >SHA256SUMS", true),
        ("echo >>SHA256SUMS", true),
        ("echo >>image.json", false),
        ("rm report.json", false),
        (
            "sha256sum SHA256SUMS >../line; cat ../line >>SHA256SUMS",
            false,
        ),
    ] {
        let scratch = copied();
        sh(&scratch, &format!("cd receipt; {script}")).exits(0);
        assert_eq!(
            sh(&scratch, "cd receipt; sha256sum -c SHA256SUMS").code == 0,
            holds,
            "{script}"
        );
        scratch
            .run(&["replay", "receipt"])
            .exits(if holds { 0 } else { 3 });
    }
}

#[test]
fn a_seal_saved_on_windows_still_holds() {
    let scratch = copied();
    let sums = scratch.read("receipt/SHA256SUMS").replace('\n', "\r\n");
    scratch.write("receipt/SHA256SUMS", &format!("\u{feff}{sums}\r\n"));
    fs::rename(scratch.path("receipt"), scratch.path("reçu d'hier")).unwrap();
    scratch.run(&["replay", "reçu d'hier"]).exits(0);
}

#[test]
fn ssh_keygen_verifies_what_a_run_signed() {
    if !has_program("ssh-keygen") {
        return;
    }
    let scratch = Scratch::new();
    make_keys(&scratch);
    scratch
        .drive(&["run", "flag-lane", "--sign", "ours", "--out", "receipt"])
        .exits(0);
    sh(
        &scratch,
        &format!("{VERIFY}; cd receipt; sha256sum --strict -c SHA256SUMS"),
    )
    .exits(0)
    .says("Good");
    let ran = scratch.run(&["gate", "receipt", "--signers", "signers", "--json"]);
    assert_eq!(ran.exits(0).reports()[0]["signed_by"], "ci");
    scratch
        .run(&["replay", "receipt"])
        .exits(0)
        .says("Not authenticated");
}

#[test]
fn a_key_that_cannot_sign_is_refused_before_the_run() {
    if !has_program("ssh-keygen") {
        return;
    }
    for (options, cause) in [
        ("-t ed25519 -a 1 -N secret", "has a passphrase"),
        ("-t rsa -b 1024 -N ''", "is not an OpenSSH Ed25519"),
    ] {
        let scratch = Scratch::new();
        sh(&scratch, &format!("ssh-keygen -q {options} -f key")).exits(0);
        scratch
            .run(&["run", "flag-lane", "--sign", "key", "--out", "receipt"])
            .exits(2)
            .says(cause);
        assert!(!scratch.path("receipt").exists());
    }
}

#[test]
fn replay_and_ssh_keygen_agree_on_each_signature() {
    if !has_program("ssh-keygen") {
        return;
    }
    let signed = format!("{SIGN} ours receipt/SHA256SUMS");
    let allow = |options: &str| format!("{signed}; echo \"ci {options} $(cat ours.pub)\" >signers");
    for (script, refusal) in [
        (signed.clone(), None),
        (
            format!("{SIGN} ours -O hashalg=sha256 receipt/SHA256SUMS"),
            None,
        ),
        (allow(r#"namespaces=\"git,tenter?ook\""#), None),
        (
            allow(r#"namespaces=\"git\""#),
            Some("not among the allowed signers"),
        ),
        (
            allow(r#"namespaces=\"*,!tenter?ook\""#),
            Some("not among the allowed signers"),
        ),
        (
            allow(r#"valid-before=\"20000101\""#),
            Some("not among the allowed signers"),
        ),
        ("true".into(), Some("is not signed")),
        (
            format!("{SIGN} theirs receipt/SHA256SUMS"),
            Some("not among the allowed signers"),
        ),
        (
            signed.replace("tenterhook", "file"),
            Some("not for tenterhook"),
        ),
        (
            format!("{signed}; rm receipt/report.json; {RESEAL}"),
            Some("not over this SHA256SUMS"),
        ),
        (
            "echo scribble >receipt/SHA256SUMS.sig".into(),
            Some("cannot be read"),
        ),
    ] {
        let scratch = copied();
        make_keys(&scratch);
        sh(&scratch, &script).exits(0);
        assert_eq!(
            sh(&scratch, VERIFY).code == 0,
            refusal.is_none(),
            "{script}"
        );
        let ran = scratch.run(&["replay", "receipt", "--signers", "signers", "--json"]);
        match refusal {
            Some(reason) => assert_eq!(ran.exits(3).says(reason).rules(), ["receipt-signed"]),
            None => assert_eq!(ran.exits(0).reports()[0]["signed_by"], "ci"),
        }
    }
}

#[test]
fn a_damaged_folder_is_rejected_with_its_cause() {
    for (script, cause) in [
        ("truncate -s -9 journal.jsonl", "is cut short"),
        ("sed -i '$d' journal.jsonl", "no closing row"),
        (": >journal.jsonl", "no closing row"),
        ("truncate -s 99 inputs.json", "inputs.json cannot be read"),
        (
            r"printf '\377\376' >container.json",
            "container.json cannot be read",
        ),
        (r"printf '\377\n' >>journal.jsonl", "cannot be read"),
        (
            "yes [ | head -c 400000 | tr -d '\n' >report.json",
            "recursion limit",
        ),
        (
            "{ printf '{\"a\":'; yes [ | head -c 400000 | tr -d '\n'; echo; } >>journal.jsonl",
            "recursion limit",
        ),
        ("truncate -s +65M journal.jsonl", "is over 64 MiB"),
        (
            "mv inputs.json ..; ln -s ../inputs.json .",
            "inputs.json is a link",
        ),
        (
            "echo hello >notes.txt",
            "notes.txt is not one of a receipt's files",
        ),
        ("mkdir more", "more is a link or a folder"),
    ] {
        let scratch = copied();
        sh(&scratch, &format!("(cd receipt; {script}); {RESEAL}")).exits(0);
        scratch
            .run(&["gate", "receipt", "--json"])
            .exits(3)
            .says(cause);
    }
    for (script, cause) in [
        ("truncate -s 600M journal.jsonl", "is over 512 MiB"),
        ("rm journal.jsonl; mkfifo journal.jsonl", "not a plain file"),
        ("rm SHA256SUMS", "the run never finished"),
        (
            "sed -i 's|  image.json|  ../image.json|' SHA256SUMS",
            "lists ../image.json",
        ),
    ] {
        let scratch = copied();
        sh(&scratch, &format!("cd receipt; {script}")).exits(0);
        scratch
            .run(&["replay", "receipt", "--json"])
            .exits(3)
            .says(cause);
    }
}

#[test]
fn a_later_format_is_bad_input_and_no_verdict() {
    let scratch = copied();
    edit(&scratch, "inputs.json", |inputs| {
        *inputs = json!({ "format": 2, "something": "new" })
    });
    scratch
        .run(&["replay", "receipt"])
        .exits(2)
        .says("format version 2")
        .says("a newer tenterhook");
}

#[test]
fn the_stored_report_is_never_evidence() {
    let scratch = copied();
    let observed = scratch
        .run(&["replay", "receipt", "--json"])
        .exits(0)
        .observed();
    edit(&scratch, "report.json", |report| {
        report["probes"][0]["observed"] = "v2".into()
    });
    let ran = scratch.run(&["replay", "receipt", "--json"]);
    assert_eq!(
        (ran.exits(3).rules(), ran.observed()),
        (vec!["report-agrees".into()], observed.clone())
    );
    sh(&scratch, &format!("rm receipt/report.json; {RESEAL}")).exits(0);
    assert_eq!(
        scratch
            .run(&["replay", "receipt", "--json"])
            .exits(0)
            .observed(),
        observed
    );
}

#[test]
fn an_archive_replays_like_its_folder() {
    let scratch = copied();
    let observed = scratch.run(&["replay", "receipt", "--json"]).observed();
    let long = "long-name-".repeat(20);
    sh(
        &scratch,
        &format!("mkdir both; cp -R receipt both/{long}; cp -R receipt both/other"),
    )
    .exits(0);
    for (packing, count) in [
        ("receipt", 1),
        ("-C receipt .", 1),
        ("both", 2),
        ("--format=pax both", 2),
    ] {
        sh(&scratch, &format!("tar -czf a.tar.gz {packing}")).exits(0);
        let ran = scratch.run(&["replay", "a.tar.gz", "--json"]);
        assert_eq!(ran.exits(0).observed(), vec![&*observed; count].join(" "));
    }
}

/// The sound receipt, and then an entry with this header and this much content.
fn pack_with(scratch: &Scratch, name: &str, kind: tar::EntryType, size: u64, content: usize) {
    let mut tar = tar::Builder::new(Vec::new());
    tar.append_dir_all("receipt", scratch.path("receipt"))
        .unwrap();
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    tar.append(&header, vec![b'a'; content].as_slice()).unwrap();
    let file = fs::File::create(scratch.path("a.tar.gz")).unwrap();
    let mut gzip = flate2::write::GzEncoder::new(file, flate2::Compression::fast());
    gzip.write_all(&tar.into_inner().unwrap()).unwrap();
    gzip.finish().unwrap();
}

#[test]
fn a_hostile_archive_is_rejected_and_nothing_is_unpacked() {
    use tar::EntryType::{Fifo, GNULongName, Link, Regular, Symlink};
    let scratch = copied();
    for (name, kind, size, content, cause) in [
        ("receipt/../../escaped", Regular, 1, 1, "leaves the archive"),
        ("/absolute", Regular, 1, 1, "leaves the archive"),
        ("a/b/c/d/e/f/g/h/i/j/k", Regular, 1, 1, "nested too deep"),
        ("receipt/SHA256SUMS.sig", Symlink, 0, 0, "is a link"),
        ("receipt/SHA256SUMS.sig", Link, 0, 0, "is a link"),
        ("receipt/SHA256SUMS.sig", Fifo, 0, 0, "not a plain file"),
        ("receipt/journal.jsonl", Regular, 1, 1, "is there twice"),
        (
            "receipt/notes.txt",
            Regular,
            1,
            1,
            "not one of a receipt's files",
        ),
        (
            "receipt/more/notes.txt",
            Regular,
            1,
            1,
            "a folder in a receipt",
        ),
        ("elsewhere/large", Regular, 1 << 40, 1, "is over 512 MiB"),
        (
            "././@LongLink",
            GNULongName,
            1 << 29,
            2 << 20,
            "over 1 MiB of headers",
        ),
    ] {
        pack_with(&scratch, name, kind, size, content);
        scratch
            .run(&["replay", "a.tar.gz", "--json"])
            .exits(3)
            .says(cause);
        assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 2);
    }
    sh(
        &scratch,
        "tar -czf a.tar.gz receipt; truncate -s -4 a.tar.gz",
    )
    .exits(0);
    scratch
        .run(&["replay", "a.tar.gz"])
        .exits(3)
        .says("the archive is damaged");
}

#[test]
fn a_folder_does_not_pass_on_the_receipts_that_are_left() {
    for (script, cause) in [
        (": >lost.tar.gz", "lost.tar.gz is not a gzip file"),
        ("ln -s receipt other", "other is a link"),
        (
            "cp -R receipt other; rm other/journal.jsonl other/inputs.json other/SHA256SUMS",
            "journal.jsonl is missing",
        ),
        ("mkdir -p 1/2/3/4/5/6/7/8/9", "nested over 8 folders deep"),
    ] {
        let scratch = copied();
        sh(&scratch, script).exits(0);
        scratch
            .run(&["replay", ".", "--json"])
            .exits(3)
            .says(cause)
            .says("\"verdict\":\"pass\"");
    }
}

#[test]
fn a_link_to_something_else_beside_a_receipt_is_left_alone() {
    let scratch = copied();
    sh(&scratch, "ln -s receipt/report.json latest.json").exits(0);
    scratch.run(&["replay", "."]).exits(0);
}

#[test]
fn a_path_with_no_receipt_is_bad_input() {
    let scratch = Scratch::new();
    scratch.write("empty/notes.txt", "hello");
    for (path, cause) in [
        ("empty", "holds no receipt"),
        ("empty/notes.txt", "holds no receipt"),
        ("gone", "gone"),
    ] {
        scratch.run(&["gate", path]).exits(2).says(cause);
    }
}
