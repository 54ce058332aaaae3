//! What shells and interpreters print when something is wrong.
//!
//! These words tell what cannot be observed, such as a syntax error, and they are all that a run
//! without observation has. A hook's own refusal may quote any of them, which is why most patterns
//! demand the interpreter's exact form.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::evidence::HookRun;
use crate::format::layout::SCRATCH;
use crate::format::observation::Program;
use crate::util::text::contains_any;
use crate::verdict::fault::CrashKind;

/// The programs that a shell or a runtime says it could not find.
pub fn missing_programs(output: &str) -> BTreeSet<String> {
    // Each has one group, which is the program.
    const FORMS: [&str; 6] = [
        concat!(
            r"(?:: |^)(?:/usr)?(?:/local)?(?:/s?bin/)?([A-Za-z0-9_.+-]+): ",
            r"(?:(?:command )?not found\r?$|bad interpreter)"
        ),
        r": (?:/usr)?(?:/local)?/s?bin/([A-Za-z0-9_.+-]+): No such file",
        r"env: ['‘]([A-Za-z0-9_.+-]+)['’]: No such",
        r"spawn(?:Sync)? ([A-Za-z0-9_.+-]+) ENOENT",
        r"FileNotFoundError: .*: '([A-Za-z0-9_+-]+)'",
        r#"not found in \$PATH: "([A-Za-z0-9_.+-]+)""#,
    ];
    static MISSING: LazyLock<Regex> = LazyLock::new(|| any_of(&FORMS));

    let mut programs = BTreeSet::new();
    // Most output has none of these, and then the expression need not even be compiled.
    if contains_any(output, &["not found", "No such", "ENOENT"]) {
        for groups in MISSING.captures_iter(output) {
            let program = groups.iter().skip(1).flatten().next();
            programs.extend(program.map(|program| program.as_str().to_owned()));
        }
    }
    programs
}

/// Whether the hook's own shell gave up with an error.
pub fn has_shell_error(run: &HookRun<'_>) -> bool {
    const FORM: &str = concat!(
        r"^(?<source>[^:\n]+): (?:-c: )?(?:line )?[0-9]+: .*",
        r"(?:[Ss]yntax error|unexpected EOF|Bad substitution|Illegal (?:option|number)",
        r"|cannot open|Can't open|can't cd|cannot create|parameter not set",
        r"|numeric argument|invalid option)"
    );
    static ERROR: LazyLock<Regex> = LazyLock::new(|| any_of(&[FORM]));

    // Without this the expression need not be compiled.
    run.stderr.contains(": ")
        && ERROR
            .captures_iter(&run.stderr)
            .any(|groups| is_the_hooks_own(run, &groups["source"]))
}

/// Whether one of the programs that were started gave up with an error.
pub fn has_tools_error(stderr: &str, started: &[Program]) -> bool {
    let mut words = started.iter().flat_map(|program| &program.argv);
    tool_at_fault(stderr).is_some_and(|tool| words.any(|word| word.ends_with(tool)))
}

/// The tool whose own error this is, among those that exit 2 for one.
pub fn tool_at_fault(stderr: &str) -> Option<&str> {
    // Each has one group, which ends the tool's name or one of its arguments.
    const FORMS: [&str; 5] = [
        r"\A(jq): error\b",
        concat!(
            r"\A(grep): (?:.*: (?:No such file or directory|Is a directory|Permission denied)$",
            r"|Unmatched |Invalid |Trailing backslash|invalid option|unrecognized option)"
        ),
        r"\A[gm]?(awk): (?:line [0-9]|cmd\. line:|fatal: |cannot open |not an option)",
        r"\Aerror: Failed to spawn: `(.+)`",
        // Python's argparse.
        r"\Ausage: .*\n(?:.*\n)*(\S+): error: ",
    ];
    static ERROR: LazyLock<Regex> = LazyLock::new(|| any_of(&FORMS));

    if !stderr.contains(": ") {
        return None;
    }
    let groups = ERROR.captures(stderr)?;
    Some(groups.iter().skip(1).flatten().next()?.as_str())
}

fn any_of(forms: &[&str]) -> Regex {
    Regex::new(&format!("(?m){}", forms.join("|"))).expect("the unit tests use each expression")
}

/// `source` is what a shell puts before its complaint: its own name, or its script's.
fn is_the_hooks_own(run: &HookRun<'_>, source: &str) -> bool {
    let name = source.rsplit('/').next().unwrap_or(source);
    matches!(name, "sh" | "bash")
        || run.command.contains(name)
        || run.root.is_some_and(|root| source.starts_with(root))
}

/// Whether an interpreter says that its script is not there.
pub fn says_script_unopened(stderr: &str) -> bool {
    let signs = [
        ": can't open file '",
        ": 0: cannot open",
        ": 0: Can't open",
        "Can't open perl script",
        "Cannot find module '/",
    ];
    contains_any(stderr, &signs)
}

/// Whether the script's path stands in a complaint, and not only at the start of a longer path.
pub fn names_file(stderr: &str, path: &str) -> bool {
    [": ", "'", " "]
        .iter()
        .any(|end| stderr.contains(&format!("{path}{end}")))
}

/// A shell gives a line of a script only once it has begun to run it.
pub fn names_a_line_of(stderr: &str, script: &str) -> bool {
    let label = format!("{script}: ");
    let mut after_each = stderr.split(&label).skip(1);
    after_each.any(|rest| {
        rest.trim_start_matches("line ")
            .starts_with(|c: char| c.is_ascii_digit())
    })
}

/// Whether this file was looked for in the current folder, or at the root.
pub fn says_relative_file_missing(stderr: &str, path: &str) -> bool {
    [" ", " ./", " /"]
        .iter()
        .any(|start| stderr.contains(&format!("{start}{path}: No such file")))
}

pub fn has_bom_before_shebang(stderr: &str) -> bool {
    stderr.contains("\u{feff}#!")
}

/// A shell takes the carriage return at a line's end for part of a word, and quotes it.
pub fn complains_of_carriage_return(stderr: &str) -> bool {
    stderr.contains("\r: ")
}

pub fn lacks_bash_test(stderr: &str) -> bool {
    stderr.contains("[[: not found")
}

/// Bash itself would say it with a small letter.
pub fn lacks_bash_expansion(run: &HookRun<'_>) -> bool {
    run.stderr.contains(": Bad substitution") && has_shell_error(run)
}

pub fn lacks_bash_syntax(stderr: &str) -> bool {
    let signs = [
        "source: not found",
        "function: not found",
        "unexpected operator",
    ];
    lacks_bash_test(stderr) || contains_any(stderr, &signs)
}

/// Whether node misses a package, as opposed to a file.
pub fn lacks_npm_package(stderr: &str) -> bool {
    let signs = ["Cannot find module '", "Cannot find package '"];
    let mut names = signs.iter().filter_map(|sign| stderr.split_once(sign));
    names.any(|(_, name)| !name.starts_with(['/', '.']))
}

/// Under the `spaces` variation, whether one of the run's folders is named only up to its space.
pub fn has_split_path(stderr: &str) -> bool {
    // A client turns the space into a dash in the names of its own folders.
    let whole_names = [" home", " project", " plugins", "-home", "-project"];
    let before_space = format!("{SCRATCH}/my");
    let mut after_each = stderr.split(&before_space).skip(1);
    after_each.any(|rest| !whole_names.iter().any(|name| rest.starts_with(name)))
}

/// Whether jq, a shell or xargs says that it cannot make sense of a text that it was handed.
pub fn complains_of_its_input(stderr: &str) -> bool {
    let signs = [
        "parse error: ",
        "Argument list too long",
        "unexpected EOF while looking for matching",
        "Unterminated quoted string",
        "xargs: unmatched ",
    ];
    contains_any(stderr, &signs)
}

/// Whether Python or node printed an error that nothing caught.
pub fn has_uncaught_error(stderr: &str) -> bool {
    contains_any(
        stderr,
        &["Traceback (most recent call last)", "\nNode.js v"],
    )
}

pub fn crash_kind(stderr: &str) -> CrashKind {
    if contains_any(stderr, &["No module named", "Cannot find "]) {
        CrashKind::ModuleMissing
    } else if stderr.contains("not a git repository") {
        CrashKind::NoRepository
    } else if contains_any(stderr, &["Traceback", "\n    at "]) {
        CrashKind::StackTrace
    } else {
        CrashKind::Unexplained
    }
}

/// Whether an interpreter found fault with the hook's own text, which nothing outside can cause.
/// JSON that will not parse is left out: it may be what a refused download left behind.
pub fn shows_own_mistake(stderr: &str) -> bool {
    let signs = [
        "SyntaxError",
        "Syntax error",
        "syntax error",
        "IndentationError",
        "NameError",
        "ReferenceError",
    ];
    contains_any(stderr, &signs) && !stderr.contains("JSON")
}

/// Whether a failure with these words may have begun with a request that was refused. An uncaught
/// error must be about the network, or about an answer that is missing or cannot be read.
pub fn may_follow_a_refused_request(stderr: &str) -> bool {
    let signs = [
        "conn",
        "eai_again",
        "getaddrinfo",
        "resolution",
        "fetch",
        "http",
        "url",
        "proxy",
        "socket",
        "network",
        "timeout",
        "timed out",
        "json",
        "nonetype",
        "undefined",
        "null",
        "command failed",
        "calledprocesserror",
    ];
    // The lines of a stack trace name files and quote code.
    let mut messages = stderr.lines().filter(|line| !line.starts_with(' '));
    !has_uncaught_error(stderr) || messages.any(|line| contains_any(&line.to_lowercase(), &signs))
}

/// How a program says that it could have no more processes, memory or disk.
pub fn complains_of_room(stderr: &str) -> bool {
    let signs = ["fork", "Resource temporarily", "allocate", "No space left"];
    contains_any(stderr, &signs)
}

/// Whether the text has this name, and not only a longer one that holds it.
pub fn has_word(text: &str, name: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    text.match_indices(name).any(|(at, _)| {
        !text[..at].ends_with(is_in_name) && !text[at + name.len()..].starts_with(is_in_name)
    })
}
