//! Edits of a stored receipt's inputs.

use crate::client::BadInputs;
use crate::controls::Forgery;
use crate::evidence::Breach;
use crate::format::build::{FileMode, FileState, tree_digest};
use crate::format::inputs::Inputs;
use crate::gate::Judgement;
use crate::rules::Rule;
use crate::testing::forged;
use crate::util::digest::sha256;

const LIFECYCLE: &str = "lifecycle-embedded";

fn with_inputs(receipt: &str, edit: impl FnOnce(&mut Inputs)) -> Judgement {
    forged(receipt, |sound| {
        Forgery::of(sound).change_inputs(edit).finish()
    })
}

#[test]
fn a_built_in_scenario_takes_no_program_dependency_or_variation() {
    for judgement in [
        with_inputs(LIFECYCLE, |inputs| inputs.added = ["jq".into()].into()),
        with_inputs(LIFECYCLE, |inputs| {
            inputs.dependencies = inputs.builds[..1].into()
        }),
        with_inputs(LIFECYCLE, |inputs| {
            inputs.variation = Some("without:jq".into())
        }),
    ] {
        judgement.assert_has(Breach::BuiltInRunOtherwise);
    }
}

#[test]
fn inputs_of_an_unknown_format_are_not_judged_further() {
    let judgement = with_inputs(LIFECYCLE, |inputs| inputs.format = 0);
    assert_eq!(
        judgement.only_breaches(),
        [Breach::BadInputs(BadInputs::UnknownFormat)]
    );
    assert_eq!(judgement.probes, []);
}

/// Whether a build may keep this text for a file that has the digest of some other text.
fn may_differ_from_its_digest(mode: FileMode, text: &str) -> bool {
    let judgement = with_inputs("check-claude-code", |inputs| {
        let build = &mut inputs.builds[0];
        build.files.insert(
            "a.json".into(),
            FileState {
                mode,
                sha256: sha256("other"),
            },
        );
        build.texts.insert("a.json".into(), text.into());
        build.digest = tree_digest(&build.files);
    });
    !judgement.breaks(Rule::InputsGenuine)
}

#[test]
fn a_kept_text_has_its_files_digest_unless_it_is_a_links_or_was_not_utf_8() {
    assert!(!may_differ_from_its_digest(FileMode::File, "{}"));
    assert!(may_differ_from_its_digest(FileMode::Link, "{}"));
    assert!(may_differ_from_its_digest(FileMode::File, "\u{fffd}"));
}
