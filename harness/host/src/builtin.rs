//! The built-in scenarios and the synthetic plugin, embedded, and the digests by which every released one is known.

use include_dir::{Dir, include_dir};

use crate::digest::sha256;
use crate::json::{self, Lenient};

pub static FILES: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/fixtures/builtin");

/// The scenario of this name: the client's own version where it has one, else the common one.
pub fn text(name: &str, client: &str) -> Option<&'static str> {
    let file = FILES
        .get_file(format!("{name}.{client}.toml"))
        .or_else(|| FILES.get_file(format!("{name}.toml")));
    file.filter(|_| names().contains(&name))?.contents_utf8()
}

pub fn names() -> Vec<&'static str> {
    let stems = FILES
        .files()
        .filter_map(|file| file.path().to_str()?.strip_suffix(".toml"));
    stems.filter(|stem| !stem.contains('.')).collect()
}

/// `released.json` only grows: a receipt of an earlier release names what was built in then.
fn released(section: &str, name: &str, digest: &str) -> bool {
    static RELEASED: std::sync::LazyLock<serde_json::Value> = std::sync::LazyLock::new(|| {
        json::parse(include_str!("../../../fixtures/builtin/released.json"))
    });
    RELEASED[section][name]
        .items()
        .iter()
        .any(|known| known == digest)
}

pub fn is_released_scenario(name: &str, text: &str) -> bool {
    released("scenarios", name, &sha256(text))
}

/// Whether this is a build of the synthetic plugin, under the name that its hooks give themselves.
pub fn is_released_build(name: &str, digest: &str) -> bool {
    released("builds", name, digest)
}
