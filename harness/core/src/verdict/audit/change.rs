//! What one build does that another does not.
//!
//! Two runs of one build name their files differently: by the time, by a process's id, or by chance.
//! So paths are compared by what stays the same in them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::format::audit::{Behaviour, Deed};

const TEMPORARY: &str = "/tmp/";
/// `mktemp` and its like put at least this many random characters in a name.
const RANDOM_LENGTH: usize = 6;

static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[A-Za-z0-9_]+").expect("a valid pattern"));

/// Such as `launchAgent`, which chance does not spell.
static JOINED_WORDS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("^[A-Z]?[a-z]{3,}([A-Z][a-z]{3,})+$").expect("a valid pattern"));
static OF_PYTHONS_TEMPFILE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("^tmp[a-z0-9_]{8}$").expect("a valid pattern"));

/// What `one` does and `other` does not.
pub fn only_in(one: &Behaviour, other: &Behaviour) -> Behaviour {
    let mut difference = Behaviour {
        context_chars: one.context_chars.saturating_sub(other.context_chars),
        ..Behaviour::default()
    };
    for (deed, items) in one.lists() {
        let known = BTreeSet::from_iter(other.items(deed).map(|item| steady_part(deed, item)));
        let is_new = |item: &&String| !known.contains(&steady_part(deed, item));
        difference.add(deed, items.iter().filter(is_new));
    }
    difference
}

fn steady_part(deed: Deed, item: &str) -> String {
    if deed == Deed::Hosts && item.starts_with("localhost:") {
        return without_ephemeral_port(item).into();
    }
    if !deed.is_of_paths() {
        return item.into();
    }
    if item.starts_with(TEMPORARY) {
        return TEMPORARY.into();
    }
    WORD.replace_all(item, masked).into_owned()
}

fn masked(found: &Captures<'_>) -> String {
    let word = &found[0];
    if may_vary(word) {
        "*".into()
    } else {
        word.into()
    }
}

/// The kernel picks such a port for a server that asks for any.
fn without_ephemeral_port(host: &str) -> &str {
    const FIRST_EPHEMERAL_PORT: u16 = 32768;
    match host.split_once(':') {
        Some((name, port)) if port.parse().is_ok_and(|it: u16| it >= FIRST_EPHEMERAL_PORT) => name,
        _ => host,
    }
}

fn may_vary(word: &str) -> bool {
    if OF_PYTHONS_TEMPFILE.is_match(word) {
        return true;
    }
    if JOINED_WORDS.is_match(word) {
        return false;
    }
    let digits = word.matches(|c: char| c.is_ascii_digit()).count();
    let has_mixed_case =
        word[1..].contains(char::is_uppercase) && word.contains(char::is_lowercase);
    let is_hex = word.chars().all(|c| c.is_ascii_hexdigit());
    digits >= 2 || (word.len() >= RANDOM_LENGTH && (digits > 0 || has_mixed_case || is_hex))
}
