use jiff::Timestamp;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::Format;
use super::attestation::{Attestation, GuestWeakness, Mount, WRITABLE};
use super::container::{Container, DOCKER, Quota, USER, Weakness};
use super::frozen::Limit;
use super::pin::{Pin, is_package};
use super::receipt::{LineDamage, MAX_LINE_BYTES, Receipt};
use super::signature::{BadSignature, Key, Signers};
use crate::testing::{built_ins, seeded};

#[test]
fn a_nonce_names_its_format() {
    for format in [Format::V1, Format::V2] {
        assert_eq!(Format::of_nonce(&format.new_nonce(&[7; 12])), Some(format));
        assert_eq!(Format::from_number(format.number()), Some(format));
    }
    assert_eq!(Format::of_nonce("9-07"), None);
}

fn a_pin() -> &'static Pin {
    &built_ins().pins[0]
}

#[test]
fn a_bom_and_crlf_change_nothing_in_a_pin() {
    let saved = format!("\u{feff}\r\n{}", a_pin().to_toml().replace('\n', "\r\n"));
    assert_eq!(&Pin::parse(&saved).unwrap(), a_pin());
}

#[test]
fn an_unknown_key_in_a_pin_is_refused_with_its_line() {
    let problem = Pin::parse(&format!("\ncolour = 1\n{}", a_pin().to_toml())).unwrap_err();
    assert!(
        problem.starts_with("line 2:") && problem.contains("`colour`"),
        "{problem}"
    );
}

#[test]
fn no_package_can_be_an_option_a_path_or_a_range() {
    let refused = [
        "--x@1.0.0",
        "../x@1.0.0",
        "a/b@1.0.0",
        "x@file:.",
        "x@^1.0.0",
        "x@1.0.0-a.tgz",
        "x",
        "@a@1.0.0",
    ];
    for text in refused {
        assert!(!is_package(text), "{text}");
    }
    assert!(is_package("@a/b@1.0.0"));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn an_edited_pin_is_refused_or_still_names_one_plain_file(
        at in 0usize..430,
        cut in 0usize..6,
        text in "[./a\\\\\" \n-]{0,4}",
    ) {
        let mut edited = a_pin().to_toml();
        edited.replace_range(at..at + cut, &text);
        if let Ok(pin) = Pin::parse(&edited) {
            for name in [pin.entry_name(), pin.file_name(), pin.program().to_owned()] {
                prop_assert!(!name.is_empty() && !name.starts_with(['.', '-']));
                prop_assert!(!name.contains(['/', '\\']));
            }
            prop_assert_eq!(Pin::parse(&pin.to_toml()), Ok(pin));
        }
    }
}

/// Every value that differs from `value` in one scalar, or by one list emptied.
fn single_changes(value: &Value) -> Vec<Value> {
    let mut found = Vec::new();
    match value {
        Value::Null => {}
        Value::Bool(flag) => found.push(json!(!flag)),
        Value::Number(number) => found.extend([json!(number.as_u64().unwrap() + 1), Value::Null]),
        Value::String(text) => found.push(json!(format!("{text}x"))),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                for changed in single_changes(item) {
                    found.push_mut(value.clone())[index] = changed;
                }
            }
            if !items.is_empty() {
                found.push(json!([]));
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                for changed in single_changes(field) {
                    found.push_mut(value.clone())[name] = changed;
                }
            }
        }
    }
    found
}

#[test]
fn any_one_change_to_a_sound_container_is_a_weakness() {
    let sound = [
        Container::promised(DOCKER, Quota::default()),
        Container::embedded(true, Quota::default()),
        Container::embedded(false, Quota::default()),
    ];
    for container in sound {
        assert_eq!(container.weaknesses(Quota::default()), []);
        for changed in single_changes(&json!(container)) {
            if let Ok(changed) = serde_json::from_value::<Container>(changed) {
                assert_ne!(changed.weaknesses(Quota::default()), [], "{changed:?}");
            }
        }
    }
}

#[test]
fn docker_cannot_declare_its_memory_limit_away() {
    let container = Container {
        memory_bytes: None,
        ..Container::promised(DOCKER, Quota::default())
    };
    assert_eq!(
        container.declaring_gaps().weaknesses(Quota::default()),
        [Weakness::Lacks(Limit::Memory)]
    );
}

fn attestation_in(container: &Container) -> Attestation {
    let mounts = WRITABLE.map(|(point, kind)| Mount {
        point: point.into(),
        filesystem: kind.into(),
    });
    Attestation {
        pid: 1,
        dumpable: false,
        uids: [USER; 4],
        gids: [USER; 4],
        machine_root: false,
        capabilities: [0; 5],
        no_new_privileges: true,
        syscall_filter: container.syscall_filter,
        interfaces: vec!["lo".into()],
        routes: 0,
        read_only_root: true,
        writable_mounts: mounts.into(),
        scratch_bytes: Quota::default().scratch_bytes,
        pids: container.pids,
        memory_bytes: container.memory_bytes,
        millicpus: container.millicpus,
    }
}

#[test]
fn any_one_change_to_a_sound_attestation_is_a_weakness() {
    let container = Container::promised(DOCKER, Quota::default());
    let sound = attestation_in(&container);
    assert_eq!(sound.weaknesses(&container), []);
    for changed in single_changes(&json!(sound)) {
        if let Ok(changed) = serde_json::from_value::<Attestation>(changed) {
            assert_ne!(changed.weaknesses(&container), [], "{changed:?}");
        }
    }
}

#[test]
fn an_embedded_run_cannot_pass_for_a_docker_run() {
    use GuestWeakness::{NoSyscallFilter, OtherCpuLimit, OtherMemoryLimit};

    let embedded = Container::embedded(true, Quota::default());
    let attestation = attestation_in(&embedded);
    assert_eq!(attestation.weaknesses(&embedded), []);
    assert_eq!(
        attestation.weaknesses(&Container::promised(DOCKER, Quota::default())),
        [NoSyscallFilter, OtherMemoryLimit, OtherCpuLimit]
    );
}

#[test]
fn a_private_key_may_be_saved_with_a_bom_and_crlf() {
    let key = Key::from_seed(1);
    let parsed = Key::parse(&format!("\u{feff}{}", key.private_text())).unwrap();
    assert_eq!(parsed.public_text(), key.public_text());
}

/// Who signed, by an `allowed_signers` file with this before the key.
fn signer_with(line_start: &str) -> Result<Result<String, BadSignature>, String> {
    let key = Key::from_seed(1);
    let signature = key.sign(b"sums").unwrap();
    let file = format!(
        "\u{feff}# keys\r\n\r\n{line_start} {} a comment\r\n",
        key.public_text()
    );
    let signers = Signers::parse(&file, Timestamp::UNIX_EPOCH)?;
    Ok(signers.verify(b"sums", Some(signature.as_bytes())))
}

#[test]
fn options_limit_a_signer_as_they_do_for_ssh_keygen() {
    let allowing = [
        "",
        r#"namespaces="git,tenter*""#,
        r#"valid-after="19600101",valid-before="19800101Z""#,
    ];
    for options in allowing {
        assert_eq!(signer_with(&format!("ci {options}")), Ok(Ok("ci".into())));
    }
    let excluding = [
        r#"namespaces="git""#,
        r#"namespaces="*,!tenterhook""#,
        r#"valid-before="19600101""#,
        r#"valid-after="19800101""#,
        "cert-authority",
    ];
    for options in excluding {
        assert_eq!(
            signer_with(&format!("ci {options}")),
            Ok(Err(BadSignature::UnknownKey))
        );
    }
}

#[test]
fn a_signer_needs_a_principal_and_readable_times() {
    for line_start in [
        "",
        r#"ci valid-after="1980""#,
        r#"ci valid-after="1980-1-1""#,
    ] {
        assert!(signer_with(line_start).is_err(), "{line_start}");
    }
    assert_eq!(signer_with(r#""the ci""#), Ok(Ok("the ci".into())));
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_signature_holds_only_for_its_own_bytes(sums: Vec<u8>, other: Vec<u8>) {
        let key = Key::from_seed(1);
        let signers = key.as_only_signer();
        let signature = key.sign(&sums).unwrap();
        let signature = Some(signature.as_bytes());
        prop_assert!(signers.verify(&sums, signature).is_ok());
        prop_assert_eq!(signers.verify(&other, signature).is_ok(), other == sums);
        prop_assert!(signers.verify(&sums, Some(&other)).is_err());
    }

    #[test]
    fn text_with_no_key_names_no_signer(
        text in "(\\PC{0,12}|[ \"=,\n]|ssh-ed25519|namespaces){0,12}",
    ) {
        prop_assert!(Signers::parse(&text, Timestamp::UNIX_EPOCH).is_err());
    }
}

#[test]
fn a_line_is_too_long_only_past_the_limit() {
    let damage_at = |length| {
        let mut receipt = Receipt::default();
        receipt.append_rows(&vec![0; length]);
        receipt.bad_lines.remove(0).damage
    };
    assert_eq!(damage_at(MAX_LINE_BYTES), LineDamage::CutShort);
    assert_eq!(damage_at(MAX_LINE_BYTES + 1), LineDamage::TooLong);
}
