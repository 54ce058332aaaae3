//! Finds the programs that hooks look for, so that the sandbox lacks none that this machine has.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use tenterhook_core::client::RunSpec;
use tenterhook_core::format::journal::{Entry, Row};
use tenterhook_core::format::receipt::Receipt;
use tenterhook_core::hook::HookForm;
use tenterhook_core::verdict::missing_programs;

use super::subject::Subject;

/// A script's first line, with its interpreter as the group.
static INTERPRETER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\A#!\s*(?:/usr/bin/env\s+(?:-S\s+)?|\S*/)([\w.+-]+)").expect("a valid pattern")
});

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

/// The programs that a declaration starts, that a script's first line names, or that either tests
/// for. A hook that finds one of these missing may go quiet, which no output would show.
pub fn named(spec: &RunSpec<'_>, subject: &Subject) -> BTreeSet<String> {
    let mut programs = BTreeSet::new();
    for hook in spec.all_hooks() {
        if matches!(hook.form, HookForm::Shell | HookForm::Exec) {
            programs.extend(program_started_by(&hook.command));
        }
        // The line feed marks the start of a command, as it does in a script.
        programs.extend(captured(&PRESENCE_TEST, &format!("\n{}", hook.command)));
    }
    for loaded in subject.folders() {
        for script in loaded.build.scripts().filter_map(|path| loaded.text(path)) {
            programs.extend(captured(&INTERPRETER, &script));
            programs.extend(captured(&PRESENCE_TEST, &script));
        }
    }
    programs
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

/// The programs that a hook or a setup command was seen to miss.
pub fn missed(receipt: &Receipt) -> BTreeSet<String> {
    let outputs = receipt.rows.iter().filter_map(|row| error_output(row));
    outputs.flat_map(missing_programs).collect()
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
    fn a_command_names_the_program_that_it_starts_unless_that_is_a_path() {
        assert_eq!(program_started_by(" /usr/bin/ruby a.rb").unwrap(), "ruby");
        assert_eq!(program_started_by("bun; true").unwrap(), "bun");
        assert_eq!(program_started_by("./hook.sh"), None);
        assert_eq!(program_started_by("\"$ROOT\""), None);
    }
}
