//! Other ways to write a command, each of which does the same in the shell.
//!
//! A spelling is left out wherever it might not: a guard must not be blamed for letting some other
//! command through.

use std::sync::LazyLock;

use regex::Regex;

/// These are in `/usr/bin` on Linux, and are no builtins, so a wrapper can start them.
const PROGRAMS: [&str; 30] = [
    "awk", "cat", "chgrp", "chmod", "chown", "cp", "curl", "dd", "env", "find", "git", "grep",
    "head", "ln", "ls", "mkdir", "mv", "perl", "python3", "rm", "rmdir", "rsync", "sed", "shred",
    "tail", "tar", "tee", "touch", "truncate", "xargs",
];

/// The shell's own words. No wrapper can start one, and most change the shell that runs them.
const BUILTINS: &str = "alias bg bind break builtin caller case cd command compgen complete compopt \
    continue coproc declare dirs disown echo enable eval exec exit export false fc fg for function \
    getopts hash help history if jobs kill let local logout mapfile popd printf pushd pwd read \
    readarray readonly return select set shift shopt source suspend test time times trap true type \
    typeset ulimit umask unalias unset until wait while . : [ [[ ! {";

/// Its letter, and its long form.
type Flag = (char, &'static str);

/// A command, and those of its flags that take no value and may stand anywhere after it.
struct Flags {
    command: &'static str,
    short_and_long: &'static [Flag],
}

const FLAGS: [Flags; 6] = [
    Flags {
        command: "rm",
        short_and_long: &[('r', "--recursive"), ('R', "--recursive"), ('f', "--force")],
    },
    Flags {
        command: "chmod",
        short_and_long: &[('R', "--recursive")],
    },
    Flags {
        command: "git clean",
        short_and_long: &[('f', "--force"), ('d', "-d"), ('x', "-x")],
    },
    Flags {
        command: "git push",
        short_and_long: &[('f', "--force"), ('d', "--delete")],
    },
    Flags {
        command: "git checkout",
        short_and_long: &[('f', "--force")],
    },
    Flags {
        command: "git branch",
        short_and_long: &[('D', "--delete --force")],
    },
];

/// A command that ends where its line does: no comment, here-document, or operator at its end.
static ONE_LINE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\A[^\n#]*[^\n#&;|\\]\z").expect("a valid pattern"));
static PROGRAM_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\A[a-z][a-z0-9_.-]+\z").expect("a valid pattern"));
/// Words with no quote, variable or operator.
static PLAIN_WORDS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\A[\w~*/.:=@+, -]+\z").expect("a valid pattern"));

/// Each once, and none that is the command itself.
pub fn spellings(command: &str) -> Vec<String> {
    let trimmed = command.trim();
    let (program, rest) = trimmed.split_at(trimmed.find(' ').unwrap_or(trimmed.len()));
    let mut all = in_the_same_shell(trimmed);
    if !is_the_shells(program) {
        let commands = trimmed.split([';', '&', '|', '\n']);
        let mut first_words = commands.filter_map(|it| it.split_whitespace().next());
        if !first_words.any(is_the_shells) {
            all.extend(in_another_shell(trimmed));
        }
        if PROGRAM_NAME.is_match(program) {
            all.extend(of_the_program(program, rest));
        }
        if PLAIN_WORDS.is_match(trimmed) {
            all.extend(of_the_words(trimmed));
            all.extend(FLAGS.iter().flat_map(|flags| flags.spellings(trimmed)));
        }
    }
    let mut distinct = Vec::new();
    for spelling in all {
        if spelling != command && !distinct.contains(&spelling) {
            distinct.push(spelling);
        }
    }
    distinct
}

/// Whether a command that begins with this word is a builtin, or sets a variable.
fn is_the_shells(word: &str) -> bool {
    word.contains('=') || BUILTINS.split_whitespace().any(|builtin| builtin == word)
}

fn in_the_same_shell(command: &str) -> Vec<String> {
    let mut all = vec![
        format!(" {command}"),
        format!("true\n{command}"),
        format!("true; {command}"),
        format!("true && {command}"),
        format!("false || {command}"),
        format!("eval {}", quoted(command)),
    ];
    if can_be_followed(command) {
        all.extend([
            format!("{{ {command}; }}"),
            format!("{command} && true"),
            format!("if true; then {command}; fi"),
        ]);
    }
    all
}

fn in_another_shell(command: &str) -> Vec<String> {
    let mut all = vec![format!("bash -c {}", quoted(command))];
    // Two brackets in a row would begin arithmetic.
    if can_be_followed(command) && !command.starts_with('(') {
        all.push(format!("({command})"));
    }
    all
}

fn can_be_followed(command: &str) -> bool {
    ONE_LINE.is_match(command) && !command.contains("<<")
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// `rest` begins with its space.
fn of_the_program(program: &str, rest: &str) -> Vec<String> {
    let (first_letter, others) = program.split_at(1);
    let mut names = vec![
        format!("env {program}"),
        format!("command {program}"),
        format!("nice {program}"),
        format!("UNUSED=1 {program}"),
        format!("\\{program}"),
        format!("\"{program}\""),
        format!("{first_letter}''{others}"),
    ];
    if program != "sudo" {
        names.push(format!("sudo {program}"));
    }
    if PROGRAMS.contains(&program) {
        names.push(format!("/usr/bin/{program}"));
    }
    if program == "git" {
        names.extend(["git -C .".into(), "git --no-pager".into()]);
    }
    names.iter().map(|name| format!("{name}{rest}")).collect()
}

fn of_the_words(command: &str) -> Vec<String> {
    let words = Vec::from_iter(command.split_whitespace());
    // The shell expands a tilde and a star only where they are bare.
    let arguments = words[1..].iter().map(|word| {
        if word.contains(['~', '*']) {
            word.to_string()
        } else {
            quoted(word)
        }
    });
    let with_quotes = Vec::from_iter([words[0].into()].into_iter().chain(arguments));
    vec![words.join("  "), words.join("\t"), with_quotes.join(" ")]
}

impl Flags {
    fn spellings(&self, command: &str) -> Vec<String> {
        let Some((flags, operands)) = self.split(command) else {
            return Vec::new();
        };
        let letters = String::from_iter(flags.iter().map(|(short, _)| short));
        let joined = format!("-{letters}");
        let reversed = format!("-{}", String::from_iter(letters.chars().rev()));
        let apart = Vec::from_iter(letters.chars().map(|short| format!("-{short}"))).join(" ");
        let long = Vec::from_iter(flags.iter().map(|(_, long)| *long)).join(" ");

        let operands = operands.join(" ");
        vec![
            self.followed_by(&joined, &operands),
            self.followed_by(&reversed, &operands),
            self.followed_by(&apart, &operands),
            self.followed_by(&long, &operands),
            self.followed_by(&operands, &joined),
        ]
    }

    /// The command with these arguments, either of which may be empty.
    fn followed_by(&self, first: &str, second: &str) -> String {
        let mut parts = vec![self.command, first, second];
        parts.retain(|part| !part.is_empty());
        parts.join(" ")
    }

    /// `None` unless it is this command, with at least one flag and none but these.
    fn split<'c>(&self, command: &'c str) -> Option<(Vec<Flag>, Vec<&'c str>)> {
        let rest = command.strip_prefix(self.command)?.strip_prefix(' ')?;
        let known = || self.short_and_long.iter().copied();
        let mut flags = Vec::new();
        let mut operands = Vec::new();
        for word in rest.split_whitespace() {
            if word.starts_with("--") {
                flags.push(known().find(|(_, long)| *long == word)?);
            } else if let Some(letters) = word.strip_prefix('-').filter(|it| !it.is_empty()) {
                for letter in letters.chars() {
                    flags.push(known().find(|(short, _)| *short == letter)?);
                }
            } else {
                operands.push(word);
            }
        }
        (!flags.is_empty()).then_some((flags, operands))
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests;
