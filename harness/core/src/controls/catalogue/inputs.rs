//! Controls on `inputs.json`: its format, its scenario, its builds and its pin.

use serde_json::json;

use crate::controls::control::{Control, rejected};
use crate::controls::file_forgery::{FileForgery, resealed_with};
use crate::controls::forgery::OTHER_DIGEST;
use crate::controls::sound::SoundReceipt;
use crate::format::Format;
use crate::format::build::{Build, FileMode, tree_digest};
use crate::format::pin::Origin;
use crate::format::receipt::{INPUTS, Receipt};
use crate::rules::Rule;

pub static CONTROLS: &[Control] = &[
    rejected("format-unknown", Rule::InputsGenuine, |sound| {
        resealed_with(sound, INPUTS, "format", 0)
    }),
    rejected(
        "relabelled-as-an-older-format",
        Rule::InputsGenuine,
        claim_the_format_before,
    ),
    rejected(
        "built-in-scenario-edited",
        Rule::InputsGenuine,
        edit_a_built_in_scenario,
    ),
    rejected(
        "own-scenario-claims-to-be-built-in",
        Rule::InputsGenuine,
        claim_to_be_built_in,
    ),
    rejected("build-digest-changed", Rule::InputsGenuine, |sound| {
        resealed_with(sound, INPUTS, "builds/0/digest", OTHER_DIGEST)
    }),
    rejected(
        "built-in-fixture-replaced",
        Rule::InputsGenuine,
        replace_a_built_in_build,
    ),
    rejected("built-in-pin-edited", Rule::InputsGenuine, |sound| {
        edit_a_built_in_pin(sound, Origin::BuiltIn)
    }),
    rejected(
        "edited-pin-passed-off-as-new",
        Rule::InputsGenuine,
        |sound| edit_a_built_in_pin(sound, Origin::FirstUse),
    ),
    rejected(
        "declaration-text-changed",
        Rule::InputsGenuine,
        edit_a_declarations_text,
    ),
];

/// A forger would do this to escape a rule that only the newer format is held to.
fn claim_the_format_before(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let older = Format::from_number(sound.spec().format.number() - 1)?;
    resealed_with(sound, INPUTS, "format", older.number())
}

fn edit_a_built_in_scenario(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let scenario = &sound.spec().inputs.scenario;
    if !scenario.built_in {
        return None;
    }
    let edited = format!("{}\n# edited\n", scenario.text);
    resealed_with(sound, INPUTS, "scenario/text", edited)
}

fn claim_to_be_built_in(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    FileForgery::of(sound)
        .set_json(INPUTS, "scenario/name", "my own")
        .set_json(INPUTS, "scenario/built_in", true)
        .reseal()
        .finish()
}

/// The build's digests still add up, but it is not one that tenterhook released.
fn replace_a_built_in_build(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let inputs = sound.spec().inputs;
    if !inputs.scenario.built_in {
        return None;
    }
    let mut build = inputs.builds.first()?.clone();
    let last_file = build.files.values_mut().next_back()?;
    last_file.mode = FileMode::Executable;
    build.digest = tree_digest(&build.files);
    resealed_with(sound, INPUTS, "builds/0", json!(build))
}

fn edit_a_built_in_pin(sound: &SoundReceipt<'_>, claimed_origin: Origin) -> Option<Receipt> {
    if sound.spec().inputs.pinned != Origin::BuiltIn {
        return None;
    }
    FileForgery::of(sound)
        .set_json(INPUTS, "pin/archive/sha256", OTHER_DIGEST)
        .set_json(INPUTS, "pinned", json!(claimed_origin))
        .reseal()
        .finish()
}

fn edit_a_declarations_text(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let build = sound.spec().inputs.builds.first()?;
    let path = build
        .texts
        .keys()
        .find(|path| has_digest_of_its_text(build, path))?;
    let mut edited = build.clone();
    edited.texts.get_mut(path)?.push(' ');
    resealed_with(sound, INPUTS, "builds/0", json!(edited))
}

/// A link's digest is of its target's path, and text that was not UTF-8 has lost some bytes. The
/// gate can hold neither to its digest.
fn has_digest_of_its_text(build: &Build, path: &str) -> bool {
    let is_plain_file = build
        .files
        .get(path)
        .is_some_and(|file| file.mode != FileMode::Link);
    is_plain_file && !build.texts[path].contains(char::REPLACEMENT_CHARACTER)
}
