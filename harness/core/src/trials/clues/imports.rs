//! An import whose failure ends the hook as if all were well.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::script::{Hit, Language, Script, group, pattern};
use super::standard_modules;
use crate::format::clue::ClueKind;

/// A `try` of nothing but imports, whose `except` begins by leaving.
static PYTHON_TRY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^[ \t]*try: *\r?\n(?<body>(?:[ \t]*(?:(?:import|from) .*)?\r?\n)+)",
        r"[ \t]*except.*:\s+(?:sys\.exit\(0?\)|exit\(0?\)|raise SystemExit(?:\(0?\))?\s)",
    ))
});
static PYTHON_IMPORT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[ \t]+(?:import|from) (?<name>\w+)"));
static JAVASCRIPT_TRY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^try \{\s*(?<body>(?:[^;\n]*(?:require|import)\([^)]*\)[^;\n]*?;?\s*)+)",
        r"\} catch(?: \(\w+\))? \{\s*process\.exit\(0?\)",
    ))
});
static JAVASCRIPT_IMPORT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:require|import)\(["'](?<name>[@\w][\w/-]*)["']"#));

pub fn swallowed(script: &Script) -> Vec<Hit> {
    let (block, import, standard) = match script.language {
        Language::Python => (&PYTHON_TRY, &PYTHON_IMPORT, standard_modules::PYTHON),
        Language::JavaScript => (&JAVASCRIPT_TRY, &JAVASCRIPT_IMPORT, standard_modules::NODE),
        Language::Shell => return Vec::new(),
    };
    let mut hits = Vec::new();
    for found in script.matches(block) {
        let (body, start) = group(&found, "body");
        for found in import.captures_iter(body.as_bytes()) {
            let (name, offset) = group(&found, "name");
            let package = name.split('/').next();
            if !standard.split(' ').any(|module| Some(module) == package) {
                hits.push(Hit {
                    offset: start + offset,
                    name: name.into(),
                    kind: ClueKind::Import,
                });
            }
        }
    }
    hits
}
