//! The built-in scenarios and the synthetic plugin, which are embedded in the executable.
//!
//! `released.json` holds the digest of every version of them that was ever released. It only grows,
//! since a receipt of an earlier release names what was built in then.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use serde_json::Value;

use crate::digest::sha256;
use crate::json::{self, Lenient};

/// The scenarios, as `NAME.toml` or `NAME.CLIENT.toml`, and a folder for each synthetic build.
pub static FILES: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/fixtures/builtin");

static RELEASED: LazyLock<Value> =
    LazyLock::new(|| json::parse(include_str!("../../../fixtures/builtin/released.json")));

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
    FILES
        .files()
        .filter_map(|file| file.path().to_str()?.strip_suffix(".toml"))
        .filter(|stem| !stem.contains('.'))
        .collect()
}

/// Whether some release had this text as its built-in scenario of this name.
pub fn is_released_scenario(name: &str, text: &str) -> bool {
    lists(&RELEASED["scenarios"][name], &sha256(text))
}

/// Whether this is a build of the synthetic plugin, under the name that its hooks give themselves.
pub fn is_released_build(name: &str, digest: &str) -> bool {
    lists(&RELEASED["builds"][name], digest)
}

fn lists(digests: &Value, digest: &str) -> bool {
    digests.items().iter().any(|known| known == digest)
}
