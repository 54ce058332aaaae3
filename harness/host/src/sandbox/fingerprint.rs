//! Names a value by its content, for the keys of toolboxes, layers and images.

use serde::Serialize;
use tenterhook_core::util::digest;

/// The SHA-256 of a value's JSON. The value must be made of strings, numbers and ordered
/// collections, so that equal values give equal text.
pub fn fingerprint(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("strings, numbers and collections are valid JSON");
    digest::sha256(json)
}
