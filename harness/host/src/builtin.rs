//! What is embedded in the executable: the built-in scenarios, the synthetic plugin, the pins and
//! the measurements of clients.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use tenterhook_core::conformance::{ClientResult, Conformance};
use tenterhook_core::format::built_ins::BuiltIns;
use tenterhook_core::format::pin::Pin;
use tenterhook_core::util::json::{self, Lenient};

/// The scenarios, as `NAME.toml` or `NAME.CLIENT.toml`, and a folder for each synthetic build.
pub static FILES: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/fixtures/builtin");
/// A pin for each client and platform, npm's lock file for the same packages, and the toolbox's.
static PINS: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/pins");

/// What `conformance` measured of each client, at its default version.
static MEASUREMENTS: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/fixtures/conformance");

/// All that was ever built in, as the gate and the guest take it.
pub fn released() -> &'static BuiltIns {
    static RELEASED: LazyLock<BuiltIns> = LazyLock::new(|| {
        let digests = serde_json::from_str(text_in(&FILES, "released.json"));
        BuiltIns {
            pins: parse_pins(),
            ..digests.expect("a unit test reads released.json")
        }
    });
    &RELEASED
}

/// The pins that are released with tenterhook, for every platform.
pub fn pins() -> &'static [Pin] {
    &released().pins
}

pub fn measurement(client: &str) -> Option<&'static ClientResult> {
    static ALL: LazyLock<Vec<ClientResult>> = LazyLock::new(|| {
        let files = MEASUREMENTS.files();
        let stored = files.map(|file| serde_json::from_slice::<Conformance>(file.contents()));
        stored
            .flat_map(|it| it.expect("a test reads each measurement").clients)
            .collect()
    });
    ALL.iter().find(|measured| measured.client == client)
}

/// The text that pins the toolbox's archives for a platform.
pub fn toolbox_pins(platform: &str) -> &'static str {
    text_in(&PINS, &format!("toolbox/{platform}.txt"))
}

/// The text that pins the wheel with npm, for a host that has none.
pub fn npm_pins() -> &'static str {
    text_in(&PINS, "npm.txt")
}

/// Whether the lock file that npm wrote gives the pin's package the same SRI.
pub fn lock_agrees_with(pin: &Pin) -> bool {
    let Some((name, version)) = pin.package.rsplit_once('@') else {
        return false;
    };
    let lock = json::parse(text_in(&PINS, "package-lock.json"));
    lock["packages"].fields().any(|(_, entry)| {
        entry["name"] == name
            && entry["version"] == version
            && entry["integrity"] == pin.archive.sri
    })
}

/// The scenario of this name: the client's own version where it has one, else the common one.
pub fn text(name: &str, client: &str) -> Option<&'static str> {
    if !names().contains(&name) {
        return None;
    }
    let own = FILES.get_file(format!("{name}.{client}.toml"));
    let common = FILES.get_file(format!("{name}.toml"));
    own.or(common)?.contents_utf8()
}

/// The name of each built-in scenario.
pub fn names() -> Vec<&'static str> {
    toml_stems(&FILES)
        .filter(|stem| !stem.contains('.'))
        .collect()
}

fn parse_pins() -> Vec<Pin> {
    let mut pins = Vec::new();
    for stem in toml_stems(&PINS) {
        let pin = Pin::parse(text_in(&PINS, &format!("{stem}.toml")));
        pins.push(pin.expect("a unit test parses every built-in pin"));
    }
    pins
}

fn toml_stems(folder: &'static Dir<'static>) -> impl Iterator<Item = &'static str> {
    folder
        .files()
        .filter_map(|file| file.path().to_str()?.strip_suffix(".toml"))
}

fn text_in(folder: &'static Dir<'static>, name: &str) -> &'static str {
    folder
        .get_file(name)
        .and_then(|file| file.contents_utf8())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use tenterhook_core::clients;

    use super::*;

    #[test]
    fn every_pin_agrees_with_the_lock_and_is_written_as_tenterhook_writes_it() {
        assert_eq!(pins().len(), 2 * clients::ALL.len());
        for pin in pins() {
            assert!(lock_agrees_with(pin), "{}", pin.package);
            assert_eq!(
                text_in(&PINS, &pin.file_name()).replace('\r', ""),
                pin.to_toml()
            );
        }
    }

    #[test]
    fn a_changed_sri_disagrees_with_the_lock() {
        let mut pin = pins()[0].clone();
        pin.archive.sri = pins()[1].archive.sri.clone();
        assert!(!lock_agrees_with(&pin));
    }

    #[test]
    fn the_lock_holds_no_download_address() {
        let lock = text_in(&PINS, "package-lock.json");
        assert!(lock.contains("integrity") && !lock.contains("://"));
    }

    #[test]
    fn every_scenario_is_listed_as_released() {
        for name in names() {
            for client in clients::names() {
                assert!(
                    released().has_scenario(name, text(name, client).unwrap()),
                    "{name}"
                );
            }
        }
    }
}
