//! Finds the programs that hooks look for, so that the sandbox lacks none that can be had.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use tenterhook_core::client::RunSpec;
use tenterhook_core::format::journal::{Entry, Row};
use tenterhook_core::format::receipt::Receipt;
use tenterhook_core::hook::HookForm;
use tenterhook_core::verdict::{missing_programs, programs_not_found};

use super::source::Source;
use super::subject::Subject;
use crate::sandbox::Layer;
use crate::subject::load::Loaded;

/// A script's first line, with its interpreter as the group.
static INTERPRETER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\A#!\s*(?:/usr/bin/env\s+(?:-S\s+)?|\S*/)([\w.+-]+)").expect("a valid pattern")
});

/// A JSON field that holds a program alone, with the program as the group.
static COMMAND_FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""command"\s*:\s*"([\w.]+)""#).expect("a valid pattern"));

/// A test of whether a program is installed, with the program as the group.
static PRESENCE_TEST: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
        (?: command\ -v\x20
          | which\(["']                            # as in Python and JavaScript
          | (?: if | ! | && | \|\| | \n | \$\( )\s*  # where a shell command starts
            (?: which | hash | type (?:\ -[pP])? )\x20
        )
        ([\w.+-]+)"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// The programs that the run can be seen to need before it starts. Any other is found out by
/// running, which costs a second run.
pub fn named(spec: &RunSpec<'_>, subject: &Subject) -> BTreeSet<String> {
    let mut programs = BTreeSet::new();
    for hook in spec.all_hooks() {
        if matches!(hook.form, HookForm::Shell | HookForm::Exec) {
            programs.extend(program_started_by(&hook.command));
            programs.extend(named_in_shell(&hook.command));
        }
    }
    for loaded in subject.folders() {
        programs.extend(named_by_files(loaded));
    }
    for command in spec.scenario.file.setup.iter() {
        programs.extend(pinned_programs_in(command));
    }
    programs
}

fn named_by_files(loaded: &Loaded) -> Vec<String> {
    let mut programs = Vec::new();
    for path in loaded.build.scripts() {
        let script = loaded.text(path).unwrap_or_default();
        let interpreter = captured(&INTERPRETER, &script);
        if path.ends_with(".sh") || interpreter.iter().any(|name| name.ends_with("sh")) {
            programs.extend(named_in_shell(&script));
        } else {
            programs.extend(captured(&PRESENCE_TEST, &script));
        }
        programs.extend(interpreter);
    }
    // The client looks for an MCP server's program itself, which is not observed.
    let servers = loaded.text(".mcp.json").unwrap_or_default();
    for text in loaded.build.texts.values().chain([&servers]) {
        let commands = captured(&COMMAND_FIELD, text).join(" ");
        programs.extend(pinned_programs_in(&commands));
    }
    programs
}

/// What shell code tests for, and the pinned programs that it mentions.
fn named_in_shell(code: &str) -> Vec<String> {
    // The line feed marks the start of a command.
    let mut programs = captured(&PRESENCE_TEST, &format!("\n{code}"));
    programs.extend(pinned_programs_in(code));
    programs
}

fn pinned_programs_in(code: &str) -> Vec<String> {
    let lines = code
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    let words =
        lines.flat_map(|line| line.split(|c: char| c.is_whitespace() || ";|&(`".contains(c)));
    words
        .map(|word| word.trim_start_matches("/usr/bin/"))
        .filter(|word| Layer::with_program(word).is_some())
        .map(String::from)
        .collect()
}

fn captured(pattern: &Regex, text: &str) -> Vec<String> {
    let matches = pattern.captures_iter(text);
    matches.map(|groups| groups[1].to_owned()).collect()
}

/// The command's first word, if that is a program of the machine and not a file of the subject's.
fn program_started_by(command: &str) -> Option<String> {
    let first_word = command.split_whitespace().next()?;
    let word = first_word.trim_start_matches("/usr/bin/");
    if word.contains(['$', '"', '/']) {
        return None;
    }
    let name: String = word
        .chars()
        .take_while(|&c| c.is_alphanumeric() || "_.+-".contains(c))
        .collect();
    (!name.is_empty()).then_some(name)
}

/// The programs that a hook, a tool call or a command of the plan was seen to miss, and that pass
/// the test.
pub fn missed(
    receipt: &Receipt,
    source: &Source,
    is_suppliable: impl Fn(&String) -> bool,
) -> BTreeSet<String> {
    let mut sought = BTreeSet::new();
    let mut complained_of = BTreeSet::new();
    for row in &receipt.rows {
        if let Some(activity) = row.entry.activity() {
            sought.extend(programs_not_found(activity));
        }
        // Where the kernel cannot observe, a shell's complaints are all there is.
        complained_of.extend(error_output(row).into_iter().flat_map(missing_programs));
    }
    // A tool such as pip looks for others that it can do without. To copy those would only make
    // the run depend on this machine.
    sought.retain(|program| {
        is_suppliable(program)
            && (Layer::with_program(program).is_some() || is_mentioned(program, source))
    });
    sought.extend(complained_of.into_iter().filter(is_suppliable));
    sought
}

/// In the scenario, or in a file of the subject's own.
fn is_mentioned(program: &str, source: &Source) -> bool {
    own_texts(&source.subject).any(|text| text.contains(program)) || source.text.contains(program)
}

/// The text of each of the subject's files, but for those of its packages.
pub fn own_texts(subject: &Subject) -> impl Iterator<Item = String> {
    subject.folders().flat_map(|loaded| {
        let paths = loaded.build.files.keys();
        let own_paths = paths.filter(|path| !path.contains("node_modules/"));
        own_paths.filter_map(|path| loaded.long_text(path))
    })
}

/// The part of a row in which a shell would complain of a missing program.
fn error_output(row: &Row) -> Option<&str> {
    if let Entry::HookEnd(end) = &row.entry {
        return Some(&end.stderr);
    }
    if let Entry::Exec { output, .. } = &row.entry {
        return Some(output);
    }
    // Most frames hold no complaint, and looking at the raw text saves parsing them.
    if let Entry::Frame { raw, .. } = &row.entry
        && (raw.contains("ENOENT") || raw.contains("not found"))
    {
        return row.json()["stderr"].as_str();
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_names_its_interpreter_and_the_programs_that_it_tests_for() {
        let script = "#!/usr/bin/env -S deno run\n\
            command -v rg && type -P fd\n\
            which bat\n\
            shutil.which('uv')\n\
            # the type of thing which matters";
        assert_eq!(captured(&INTERPRETER, script), ["deno"]);
        assert_eq!(captured(&PRESENCE_TEST, script), ["rg", "fd", "bat", "uv"]);
    }

    #[test]
    fn shell_code_names_the_pinned_programs_outside_its_comments() {
        let code = "# once ran on bun\nx=$(python3 a.py)|/usr/bin/perl; ls node_modules a.node";
        assert_eq!(pinned_programs_in(code), ["python3", "perl"]);
    }

    #[test]
    fn a_command_names_the_program_that_it_starts_unless_that_is_a_path() {
        assert_eq!(program_started_by(" /usr/bin/ruby a.rb").unwrap(), "ruby");
        assert_eq!(program_started_by("bun; true").unwrap(), "bun");
        assert_eq!(program_started_by("./hook.sh"), None);
        assert_eq!(program_started_by("\"$ROOT\""), None);
    }
}
