//! Looks for the signs of `systems` in a script, and for what shows that its author has seen to them.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::script::{Hit, Language, Script, group, pattern};
use super::systems::{SIGNS, Sign, System, USE_BASH};
use crate::format::clue::ClueKind;
use crate::util::path::name_of;

const COMMAND_START: &str =
    r"(?:^|[;&|({`!]|\b(?:if|elif|then|else|while|until|do|exec|nohup|xargs) )[ \t]*";
/// After `||`, these only hide the failure.
const NO_FALLBACK: [&str; 8] = [
    "true", ":", "exit", "return", "continue", "echo", "printf", "{",
];

/// Of one sign in one script, only the first so many are looked at.
const MAX_USES: usize = 20;

struct Compiled {
    sign: &'static Sign,
    pattern: Regex,
}

static COMPILED: LazyLock<Vec<Compiled>> = LazyLock::new(|| SIGNS.iter().map(compile).collect());
static ASKS_FOR_THE_SYSTEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"\buname\b|OSTYPE"));
static ASKS_FOR_BASH: LazyLock<Regex> = LazyLock::new(|| pattern(r"BASH_VERS|exec \S*bash"));

fn compile(sign: &'static Sign) -> Compiled {
    let source = match sign.pattern.strip_prefix('^') {
        Some(command) => format!("{COMMAND_START}(?<sign>{command})"),
        None => format!("(?<sign>{})", sign.pattern),
    };
    Compiled {
        sign,
        pattern: pattern(&source),
    }
}

/// `all` are the scripts of the hook with this command. Of the bashisms, only the first is given.
pub fn unportable(script: &Script, all: &[&Script], command: &str) -> Vec<Hit> {
    if script.language != Language::Shell {
        return Vec::new();
    }
    let is_run_by_sh = is_run_by_sh(script, command);
    let mut hits = Vec::new();
    let mut has_a_bashism = false;
    for Compiled { sign, pattern } in COMPILED.iter() {
        let may_matter = match sign.lacked_by {
            System::MacOs => true,
            System::Bash3 => !is_run_by_sh,
            System::Dash => is_run_by_sh,
        };
        let is_a_bashism = sign.fix == USE_BASH;
        if !may_matter || (is_a_bashism && has_a_bashism) {
            continue;
        }
        let found = pattern.captures_iter(script.code.as_bytes());
        let mut offsets = found.take(MAX_USES).map(|found| group(&found, "sign").1);
        if let Some(offset) = offsets.find(|at| !has_a_way_round(sign, script, *at, all)) {
            has_a_bashism |= is_a_bashism;
            hits.push(Hit {
                offset,
                name: sign.name.into(),
                kind: ClueKind::Unportable,
            });
        }
    }
    hits
}

/// What the command starts it with decides, and failing that its own first line.
fn is_run_by_sh(script: &Script, command: &str) -> bool {
    let words = Vec::from_iter(command.split_whitespace());
    for pair in words.windows(2) {
        let shell = name_of(pair[0]);
        if pair[1].contains(&script.path) && ["sh", "bash"].contains(&shell) {
            return shell == "sh";
        }
    }
    // Another script may have started it with bash, or read it in.
    command.contains(&script.path)
        && ["/sh", " sh"]
            .iter()
            .any(|sh| script.interpreter.ends_with(sh))
}

fn has_a_way_round(sign: &Sign, script: &Script, offset: usize, all: &[&Script]) -> bool {
    if sign.lacked_by != System::MacOs {
        return all.iter().any(|script| script.has(&ASKS_FOR_BASH));
    }
    let name = regex::escape(sign.name);
    let mut excuses = format!(r"(?:command -v|which|type(?: -\w)?|hash) +{name}\b|\b{name} *\(\)");
    if !sign.excuse.is_empty() {
        excuses += &format!("|{}", sign.excuse);
    }
    let excuses = pattern(&excuses);
    script.has(&ASKS_FOR_THE_SYSTEM)
        || has_fallback(script.line_around(offset))
        || all.iter().any(|script| script.has(&excuses))
}

fn has_fallback(line: &str) -> bool {
    let mut alternatives = line.split("||").skip(1);
    alternatives.any(|alternative| {
        let mut words = alternative.split([' ', '\t', '\r', '\n', '\\', ';', ')']);
        let first = words.find(|word| !word.is_empty());
        first.is_none_or(|word| !NO_FALLBACK.contains(&word) && !word.contains('='))
    })
}
