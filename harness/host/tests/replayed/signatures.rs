//! A receipt's signature, held against OpenSSH's `ssh-keygen`.

use crate::support::{Exit, Ran, Scratch, has_program, ssh};

/// A stored receipt beside fresh keys. A script then signs it, or fails to.
struct Signing {
    script: &'static str,
    /// The options of our key's line in the allowed signers.
    options: &'static str,
}

const SIGN: &str = "ssh-keygen -Y sign -n tenterhook -f ours receipt/SHA256SUMS";

const fn by_script(script: &'static str) -> Signing {
    let options = "";
    Signing { script, options }
}

const fn with_options(options: &'static str) -> Signing {
    let script = SIGN;
    Signing { script, options }
}

const GOOD: [Signing; 3] = [
    by_script(SIGN),
    by_script("ssh-keygen -Y sign -n tenterhook -f ours -O hashalg=sha256 receipt/SHA256SUMS"),
    with_options(r#"namespaces="git,tenter?ook""#),
];

const BAD: [Signing; 8] = [
    with_options(r#"namespaces="git""#),
    with_options(r#"namespaces="*,!tenter?ook""#),
    with_options(r#"valid-before="20000101""#),
    by_script("true"),
    by_script("ssh-keygen -Y sign -n tenterhook -f theirs receipt/SHA256SUMS"),
    by_script("ssh-keygen -Y sign -n file -f ours receipt/SHA256SUMS"),
    by_script(
        "cd receipt; ssh-keygen -Y sign -n tenterhook -f ../ours SHA256SUMS; \
        rm report.json; sha256sum -- *.json *.jsonl >SHA256SUMS",
    ),
    by_script("echo scribble >receipt/SHA256SUMS.sig"),
];

impl Signing {
    fn apply(&self) -> Scratch {
        let scratch = Scratch::with_receipt();
        ssh::make_keys(&scratch);
        let key = scratch.read("ours.pub");
        scratch.write("signers", &format!("ci {} {key}", self.options));
        scratch.shell(self.script);
        scratch
    }
}

fn replay(scratch: &Scratch) -> Ran {
    scratch.run("replay receipt --signers signers --json")
}

/// The `ssh-keygen` options of keys that the program cannot sign with.
const UNUSABLE_KEYS: [&str; 2] = ["-t ed25519 -a 1 -N secret", "-t rsa -b 1024 -N ''"];

fn sign_with_new_key(scratch: &Scratch, options: &str) -> Ran {
    scratch.shell(&format!("ssh-keygen -q {options} -f key"));
    scratch.run("run flag-lane --sign key --out receipt")
}

#[test]
fn a_signature_that_ssh_keygen_accepts_names_its_signer() {
    if !has_program("ssh-keygen") {
        return;
    }
    for signing in GOOD {
        let scratch = signing.apply();
        assert!(ssh::verifies(&scratch), "{}", signing.script);
        let report = replay(&scratch).exits(Exit::Pass).report();
        assert_eq!(report.signed_by.as_deref(), Some("ci"));
    }
}

#[test]
fn a_signature_that_ssh_keygen_refuses_is_rejected() {
    if !has_program("ssh-keygen") {
        return;
    }
    for signing in BAD {
        let scratch = signing.apply();
        assert!(!ssh::verifies(&scratch), "{}", signing.script);
        let ran = replay(&scratch).exits(Exit::Rejected);
        assert_eq!(ran.rules(), ["receipt-signed"], "{}", signing.script);
    }
}

#[test]
fn keys_of_other_kinds_among_the_signers_void_nothing() {
    if !has_program("ssh-keygen") {
        return;
    }
    let scratch = by_script(SIGN).apply();
    scratch.shell(
        r#"for kind in ecdsa-256 ecdsa-384 ecdsa-521 rsa-1024; do
            ssh-keygen -q -t ${kind%-*} -b ${kind#*-} -N '' -f $kind
            echo "colleague $(cat $kind.pub)" >>signers
        done"#,
    );
    let report = replay(&scratch).exits(Exit::Pass).report();
    assert_eq!(report.signed_by.as_deref(), Some("ci"));
}

#[test]
fn a_signature_names_nobody_unless_signers_are_given() {
    let scratch = Scratch::new();
    scratch.copy("fixtures/format-1/signed-claude-code", "receipt");
    let ran = scratch.run("replay receipt --json").exits(Exit::Pass);
    assert_eq!(ran.report().signed_by, None);
}

#[test]
fn a_key_that_cannot_sign_is_refused_before_the_run() {
    if !has_program("ssh-keygen") {
        return;
    }
    for options in UNUSABLE_KEYS {
        let scratch = Scratch::new();
        sign_with_new_key(&scratch, options).exits(Exit::BadInput);
        assert!(!scratch.path("receipt").exists());
    }
}

mod wording {
    use regex::Regex;

    use super::*;

    #[test]
    fn of_bad_signatures() {
        if !has_program("ssh-keygen") {
            return;
        }
        let mut text = String::new();
        for signing in BAD {
            text += &format!("$ {} # options: {}\n", signing.script, signing.options);
            text += &replay(&signing.apply()).findings_as_text();
        }
        let fingerprint = Regex::new("SHA256:[A-Za-z0-9+/]{43}").unwrap();
        insta::assert_snapshot!(fingerprint.replace_all(&text, "[fingerprint]"));
    }

    #[test]
    fn of_unusable_keys() {
        if !has_program("ssh-keygen") {
            return;
        }
        let mut text = String::new();
        for options in UNUSABLE_KEYS {
            text += &sign_with_new_key(&Scratch::new(), options).stderr;
        }
        insta::assert_snapshot!(text);
    }
}
