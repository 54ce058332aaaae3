//! Makes up a name, a path or a command that a hook's matcher or `if` fits.

use std::sync::LazyLock;

use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};
use tenterhook_core::format::layout::SAMPLE_PREFIX;
use tenterhook_core::hook::matcher;
use tenterhook_core::scenario::McpTool;

/// What stands where a pattern allows anything.
const WORD: &str = "sample";
/// Alternatives multiply, so only this many of a pattern's texts are kept.
const MAX_TEXTS: usize = 256;
/// No client takes a longer name for a tool or a file.
const MAX_BYTES: usize = 255;

static LOOK_AROUND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\(\?<?[!=][^()]*\)").expect("it is valid"));
static BRACES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([^,{}]*)[^{}]*\}|\[([^\]])[^\]]*\]").expect("it is valid"));

/// The full name of an MCP tool that a matcher for such tools selects.
pub fn mcp_tool(written: &str) -> Option<String> {
    let texts = texts_of(written).into_iter();
    // An expression need not match the whole name, so a text may lack its start or its end.
    let mut names = texts.filter(|text| is_of_mcp(text)).flat_map(|text| {
        [
            text.clone(),
            format!("{text}{WORD}"),
            format!("{text}__{WORD}"),
            format!("{text}{WORD}__{WORD}"),
            format!("mcp__{text}"),
            format!("mcp__{WORD}{text}"),
        ]
    });
    names.find(|name| McpTool::parse(name).is_some() && matcher::selects(written, name))
}

fn is_of_mcp(text: &str) -> bool {
    text.starts_with("mcp") || text.contains("__")
}

/// The name of a file or a server that a matcher selects.
pub fn name(written: &str) -> Option<String> {
    let is_plain = |name: &str| {
        let mut characters = name.chars();
        name.contains(char::is_alphanumeric)
            && characters.all(|c| c.is_alphanumeric() || "._-".contains(c))
    };
    // A matcher for files is a list of names, in which a dot is only a dot.
    let listed = written.split('|').map(String::from);
    let mut names = listed.chain(texts_of(written));
    names.find(|name| is_plain(name) && matcher::selects(written, name))
}

/// A path in the workspace that a pattern such as `src/**/*.{ts,tsx}` fits.
pub fn path(pattern: &str) -> Option<String> {
    if pattern.starts_with('~') || pattern.starts_with("//") || pattern.contains("..") {
        return None;
    }
    let sample = format!("{SAMPLE_PREFIX}{WORD}");
    let mut path = BRACES
        .replace_all(pattern, "$1$2")
        .replace("**/", "")
        .replace("**", "*")
        .replace('*', &sample)
        .replace('?', "x");
    if path.is_empty() || path.ends_with('/') {
        path += &sample;
    }
    Some(path.trim_start_matches("./").trim_start_matches('/').into())
}

/// A harmless command line that a pattern such as `git commit *` fits.
pub fn command(pattern: &str, is_to_fail: bool) -> String {
    let start = pattern.trim_end_matches([':', '*', ' ']);
    let command = start.replace('*', WORD);
    let takes_more = start.len() < pattern.len() && !start.is_empty();
    if takes_more {
        let ending = if is_to_fail { "; exit 3" } else { " || true" };
        return format!("{} --help{ending}", start.replace('*', ""));
    }
    // The client looks at each command of a list, even one that never runs.
    let command = if command.is_empty() { "true" } else { &command };
    let skip = if is_to_fail { "false &&" } else { "true ||" };
    format!("{skip} {command}")
}

/// Some of the texts that a matcher stands for, in the order of its alternatives.
fn texts_of(written: &str) -> Vec<String> {
    if let Some(names) = matcher::exact_names(written) {
        return names.into_iter().map(String::from).collect();
    }
    match regex_syntax::parse(&LOOK_AROUND.replace_all(written, "")) {
        Ok(expression) => texts(&expression),
        Err(_) => Vec::new(),
    }
}

fn texts(expression: &Hir) -> Vec<String> {
    match expression.kind() {
        HirKind::Empty | HirKind::Look(_) => vec![String::new()],
        HirKind::Literal(literal) => vec![String::from_utf8_lossy(&literal.0).into_owned()],
        HirKind::Class(class) => Vec::from_iter(member(class).map(String::from)),
        HirKind::Capture(group) => texts(&group.sub),
        HirKind::Alternation(choices) => choices.iter().flat_map(texts).take(MAX_TEXTS).collect(),
        HirKind::Concat(parts) => {
            let start = vec![String::new()];
            parts
                .iter()
                .fold(start, |so_far, part| joined(&so_far, &texts(part)))
        }
        HirKind::Repetition(repetition) => {
            if let HirKind::Class(class) = repetition.sub.kind()
                && repetition.max.is_none()
                && repetition.min <= 1
                && WORD.chars().all(|c| holds(class, c))
            {
                return vec![WORD.into()];
            }
            let once = texts(&repetition.sub);
            let times = (repetition.min as usize).min(MAX_BYTES);
            (0..times).fold(vec![String::new()], |so_far, _| joined(&so_far, &once))
        }
    }
}

fn joined(starts: &[String], ends: &[String]) -> Vec<String> {
    let pairs = starts
        .iter()
        .flat_map(|start| ends.iter().map(move |end| format!("{start}{end}")));
    let mut all: Vec<String> = pairs.take(MAX_TEXTS).collect();
    all.retain(|text| text.len() <= MAX_BYTES);
    all
}

/// A character of the class that a name may hold.
fn member(class: &Class) -> Option<char> {
    let letters = ('a'..='z').chain('A'..='Z');
    let mut candidates = letters.chain('0'..='9').chain(['_', '-', '.']);
    candidates.find(|&c| holds(class, c))
}

fn holds(class: &Class, c: char) -> bool {
    match class {
        Class::Unicode(class) => class
            .iter()
            .any(|range| (range.start()..=range.end()).contains(&c)),
        Class::Bytes(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matcher_for_mcp_tools_gets_a_name_that_it_selects() {
        for (written, name) in [
            ("mcp__db__query", "mcp__db__query"),
            ("Gone, mcp__my-db__query", "mcp__my-db__query"),
            ("mcp__.*", "mcp__sample__sample"),
            ("^mcp__", "mcp__sample__sample"),
            ("mcp__.*__query", "mcp__sample__query"),
            ("mcp__db__*", "mcp__db___sample"),
            (
                r"^mcp__(git|hg)\d?__(push|pull)_\w+$",
                "mcp__git__push_sample",
            ),
            ("Gone|Slack__(send|post)", "mcp__Slack__send"),
            ("mcp__(?!own).*__write", "mcp__sample__write"),
        ] {
            assert_eq!(mcp_tool(written).as_deref(), Some(name), "{written}");
        }
    }

    #[test]
    fn no_mcp_tool_is_made_up_for_a_matcher_that_selects_none() {
        let endless = "mcp__((a|b){200}){200}__c";
        for written in ["mcp__db", "mcp__", "Bahs", "Bahs.*", "mcp__(", endless] {
            assert_eq!(mcp_tool(written), None, "{written}");
        }
    }

    #[test]
    fn a_list_of_files_gets_its_first() {
        assert_eq!(name(".envrc|.env").as_deref(), Some(".envrc"));
        assert_eq!(name("^(db|cache)$").as_deref(), Some("db"));
        assert_eq!(name("../x"), None);
    }

    #[test]
    fn a_path_fits_its_pattern_and_stays_in_the_workspace() {
        for (pattern, expected) in [
            ("src/**/*.{ts,tsx}", Some("src/tenterhook-sample.ts")),
            ("/docs/**", Some("docs/tenterhook-sample")),
            ("./.env", Some(".env")),
            ("v[0-9]?.txt", Some("v0x.txt")),
            ("~/.ssh/*", None),
            ("//etc/*", None),
            ("../*", None),
        ] {
            assert_eq!(path(pattern).as_deref(), expected, "{pattern}");
        }
    }

    #[test]
    fn a_command_that_takes_no_more_words_is_never_run() {
        assert_eq!(command("git push:*", false), "git push --help || true");
        assert_eq!(command("git push *", true), "git push --help; exit 3");
        assert_eq!(command("rm -rf /", false), "true || rm -rf /");
        assert_eq!(command("git * main", true), "false && git sample main");
    }
}
