//! Finds where a script reads a field, and whether that is plainly a field of the hook's input.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::script::{Script, group, pattern};

/// The fields of the input whose own fields are followed.
const OUTER_FIELDS: [&str; 2] = ["tool_input", "tool_response"];

/// A variable that is given the input's text, in Python, JavaScript or a shell.
static TEXT_VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?<name>\w+) ?= ?(?:.*(?i:stdin|readFileSync\(0)",
        r#"|"?\$\( *cat(?: -)? *(?:\)|2>|\|\|))"#,
        r"|(?s:stdin.{0,80}?)\b(?<appended>\w+) ?\+= ?\w",
    ))
});
/// One variable, or several in braces, that is given parsed JSON or another variable.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:(?<name>\w+)|\{(?<names>[\w\s,:]+)\}) ?= ?(?<value>[\w(][^;\n]*)")
});
static PARSING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\A(?:json\.loads?|JSON\.parse)\( *(?<source>.*)"));
/// What is left of a value once it has taken one field, with or without a default.
static ONE_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?<name>\w+)(?:["'\]\)]|, \{\}\)|\s*(?:or|\|\||\?\?) \{\}\)?)*\s*\z"#)
});
/// `.NAME`, `["NAME"]` or `.get("NAME")`.
static ACCESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:\.get\(\s*["']|\[["']|\??\.)(?<name>\w+)"#));
static JQ_FILTER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\bjq +(?:-[a-z]+ +)*['"]?\.(?<name>\w+)"#));
/// A call of jq with nothing piped in, and no file.
static JQ_ON_STDIN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:^ *|\$\( *|\bif )jq +(?:-[a-z]+ +)*(?:'[^']*'|[.\w]+) *(?:2>\S+ *)?(?:[)|]|$)")
});
/// How far before an access its holder is looked for.
const MAX_HOLDER_BYTES: usize = 60;

pub struct Read<'s> {
    pub name: &'s str,
    pub offset: usize,
    /// The field of the input that it is within, which is empty for the input itself. `None` where
    /// it may be a field of anything.
    pub within: Option<&'s str>,
}

pub fn all_in(script: &Script) -> Vec<Read<'_>> {
    let texts = text_variables(script);
    let (holders, mut all) = follow_assignments(script, &texts);
    for found in script.matches(&JQ_FILTER) {
        let (name, offset) = group(&found, "name");
        let line = script.line_around(offset);
        let is_of_input = JQ_ON_STDIN.is_match(line.as_bytes())
            || texts.iter().any(|variable| expands(line, variable));
        all.push(Read {
            name,
            offset,
            within: is_of_input.then_some(""),
        });
    }
    for found in script.matches(&ACCESS) {
        let (name, offset) = group(&found, "name");
        let start = found.get_match().start();
        let before = &script.text.as_bytes()[start.saturating_sub(MAX_HOLDER_BYTES)..start];
        let holder = ONE_FIELD.captures(before).map(|it| group(&it, "name").0);
        let within = match holder {
            _ if before.ends_with(b"stdin)") => Some(""),
            Some(field) if OUTER_FIELDS.contains(&field) => Some(field),
            Some(variable) if before.ends_with(variable.as_bytes()) => {
                holders.get(variable).copied().flatten()
            }
            Some(_) | None => None,
        };
        all.push(Read {
            name,
            offset,
            within,
        });
    }
    all
}

fn text_variables(script: &Script) -> Vec<&str> {
    let mut names = Vec::new();
    for found in script.matches(&TEXT_VARIABLE) {
        names.extend([group(&found, "name").0, group(&found, "appended").0]);
    }
    names.retain(|name| !name.is_empty());
    names
}

/// By each variable's name, what it holds, as in [`Read::within`].
type Holders<'s> = BTreeMap<&'s str, Option<&'s str>>;

/// Also gives the fields that are read by taking the input apart, as in `const { a, b } = input`.
fn follow_assignments<'s>(script: &'s Script, texts: &[&str]) -> (Holders<'s>, Vec<Read<'s>>) {
    let mut holders = Holders::new();
    let mut reads = Vec::new();
    for found in script.matches(&ASSIGNMENT) {
        let value = group(&found, "value").0.trim();
        let parsed = PARSING.captures(value.as_bytes());
        let last_field = ONE_FIELD.captures(value.as_bytes());
        let outer = last_field.map(|it| group(&it, "name").0);
        let held = match (outer.filter(|it| OUTER_FIELDS.contains(it)), &parsed) {
            (Some(outer), _) => Some(outer),
            (None, Some(parsed)) => is_the_input(group(parsed, "source").0, texts).then_some(""),
            (None, None) => holders.get(value).copied().flatten(),
        };
        let (name, _) = group(&found, "name");
        // A variable that is also given other JSON could hold either.
        if !name.is_empty() && (held.is_some() || parsed.is_some()) {
            let known = holders.entry(name).or_insert(held);
            *known = known.filter(|known| Some(*known) == held);
        }
        let (names, offset) = group(&found, "names");
        for entry in names.split_terminator(',') {
            reads.push(Read {
                name: entry.split(':').next().unwrap_or_default().trim(),
                offset,
                within: held,
            });
        }
    }
    (holders, reads)
}

/// `source` begins with what is parsed.
fn is_the_input(source: &str, texts: &[&str]) -> bool {
    let first_word = source
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .next();
    let names_stdin = source.to_lowercase().contains("stdin") || source.contains("readFileSync(0");
    let takes_a_field = source.contains(").get(") || source.contains(")[");
    !takes_a_field && (names_stdin || first_word.is_some_and(|word| texts.contains(&word)))
}

fn expands(line: &str, variable: &str) -> bool {
    let mut spellings = [format!("${variable}"), format!("${{{variable}}}")].into_iter();
    spellings.any(|it| line.contains(&format!("\"{it}\"")) || line.contains(&format!(" {it} ")))
}
