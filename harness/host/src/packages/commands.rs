//! Finds the packages that a command installs or launches, such as `npx tsx` or `uvx ruff`.
//!
//! This is a guess from words, and only chooses what is fetched first. What it overlooks is fetched
//! once the sandbox's registry is asked for it.

use tenterhook_core::format::package::Ecosystem;
use tenterhook_core::util::path::name_of;

use super::group::{Basis, Group, Want};
use super::{npm, python};

/// What a command does with the words that are not options.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// Each is a package.
    Installs,
    /// The first is a package, unless an option names one.
    Launches,
    /// They are a program's own, and only options name packages.
    Runs,
}

const COMMANDS: [(Ecosystem, Use, &str); 5] = [
    (
        Ecosystem::Npm,
        Use::Installs,
        "npm install, npm i, npm ci, npm add, bun install, bun i, bun add, pnpm install, pnpm i, \
         pnpm add, yarn install, yarn add",
    ),
    (
        Ecosystem::Npm,
        Use::Launches,
        "npx, bunx, bun x, npm exec, npm x, pnpm dlx, yarn dlx",
    ),
    (
        Ecosystem::Python,
        Use::Installs,
        "pip install, pip3 install, python -m pip install, python3 -m pip install, \
         uv pip install, uv tool install, uv add, pipx install",
    ),
    (
        Ecosystem::Python,
        Use::Launches,
        "uvx, uv tool run, pipx run",
    ),
    (Ecosystem::Python, Use::Runs, "uv run"),
];

/// The options whose value is no package, and may be given as the next word.
const OPTIONS_WITH_A_VALUE: &str = "\
    --prefix --cwd -C --registry --cache --loglevel --omit --include --tag --workspace --filter \
    -c --call --constraint -r --requirement -e --editable -t --target -i --index-url --index \
    --extra-index-url --default-index --find-links --python --project --directory --extra \
    --group --cache-dir --env-file --with-requirements --with-editable --timeout --retries";

/// Words that stand before the program's name.
const PREFIXES: &str = "if then elif else do while until ! { exec command env nohup time timeout";

/// What one command asks a registry for.
#[derive(Debug, PartialEq)]
pub enum Request {
    Packages(Group),
    /// Whatever the nearest `package.json` declares.
    Manifest {
        with_development: bool,
    },
}

/// The requests of each plain command in a shell script or a command line.
pub fn in_shell_text(text: &str) -> Vec<Request> {
    let joined = text.replace("\r\n", "\n").replace("\\\n", " ");
    let commands = joined.lines().flat_map(commands_on);
    commands
        .filter_map(|command| in_words(&shlex::split(command)?))
        .collect()
}

/// Splits a line where a shell would begin a command. What is in quotes is left whole.
fn commands_on(line: &str) -> Vec<&str> {
    let mut commands = Vec::new();
    let mut start = 0;
    let mut quote = None;
    for (index, character) in line.char_indices() {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (None, '"' | '\'') => quote = Some(character),
            (None, '#') if index == 0 || line[..index].ends_with(char::is_whitespace) => {
                commands.push(&line[start..index]);
                return commands;
            }
            (None, ';' | '&' | '|' | '(' | ')' | '`') => {
                commands.push(&line[start..index]);
                start = index + 1;
            }
            _ => {}
        }
    }
    commands.push(&line[start..]);
    commands
}

/// The request of a program with its arguments.
pub fn in_words(words: &[String]) -> Option<Request> {
    let mut words: Vec<&str> = words
        .iter()
        .map(String::as_str)
        .skip_while(|word| is_prefix(word))
        .take_while(|word| !is_redirection(word))
        .collect();
    let program = words.first_mut()?;
    *program = name_of(program);

    for (ecosystem, usage, spellings) in COMMANDS {
        for spelling in spellings.split(", ") {
            let command: Vec<&str> = spelling.split(' ').collect();
            if let Some(arguments) = words.strip_prefix(&command[..]) {
                return request(ecosystem, usage, arguments);
            }
        }
    }
    None
}

fn is_prefix(word: &str) -> bool {
    let is_duration = word.starts_with(|c: char| c.is_ascii_digit());
    is_duration || word.contains('=') || is_among(word, PREFIXES)
}

fn is_redirection(word: &str) -> bool {
    let after_number = word.trim_start_matches(|c: char| c.is_ascii_digit());
    after_number.starts_with(['<', '>'])
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// A command's arguments, sorted by what they are.
#[derive(Default)]
struct Arguments<'a> {
    plain: Vec<&'a str>,
    /// The packages that hold the program to launch.
    providers: Vec<&'a str>,
    /// The packages that are added to whatever runs.
    additions: Vec<&'a str>,
    /// Each of the other options, with its value or an empty one.
    options: Vec<(&'a str, &'a str)>,
}

impl<'a> Arguments<'a> {
    fn read(ecosystem: Ecosystem, usage: Use, words: &[&'a str]) -> Self {
        let mut sorted = Self::default();
        let mut words = words.iter().copied();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                sorted.plain.push(word);
                if usage == Use::Installs {
                    continue;
                }
                break;
            }
            let (option, attached) = match word.split_once('=') {
                Some((option, value)) => (option, Some(value)),
                None => (word, None),
            };
            let mut value = || attached.or_else(|| words.next()).unwrap_or_default();
            match (ecosystem, option) {
                (Ecosystem::Npm, "-p" | "--package") if usage == Use::Launches => {
                    sorted.providers.push(value());
                }
                (Ecosystem::Python, "--from" | "--spec") => sorted.providers.push(value()),
                (Ecosystem::Python, "--with" | "-w") => sorted.additions.push(value()),
                (Ecosystem::Python, "-p") => sorted.options.push((option, value())),
                _ if is_among(option, OPTIONS_WITH_A_VALUE) => {
                    sorted.options.push((option, value()));
                }
                _ => sorted.options.push((option, "")),
            }
        }
        sorted
    }

    fn has_any(&self, options: &[(&str, &str)]) -> bool {
        options.iter().any(|option| self.options.contains(option))
    }
}

fn request(ecosystem: Ecosystem, usage: Use, words: &[&str]) -> Option<Request> {
    let arguments = Arguments::read(ecosystem, usage, words);
    if arguments.has_any(&[("--no-install", ""), ("--no", ""), ("--offline", "")]) {
        return None;
    }
    if ecosystem == Ecosystem::Npm && usage == Use::Installs && arguments.plain.is_empty() {
        let for_use_only = [("--omit", "dev"), ("--production", ""), ("--prod", "")];
        let with_development = !arguments.has_any(&for_use_only);
        return Some(Request::Manifest { with_development });
    }
    let mut named = arguments.providers;
    if named.is_empty() && usage != Use::Runs {
        named = arguments.plain;
    }
    let wants: Vec<Want> = match ecosystem {
        Ecosystem::Npm => named.into_iter().filter_map(npm::want_in_command).collect(),
        Ecosystem::Python => {
            let all = named.into_iter().chain(arguments.additions);
            all.flat_map(python_wants).collect()
        }
    };
    Group::of(ecosystem, wants).map(Request::Packages)
}

/// uv also takes `NAME@VERSION`, and a list with commas.
fn python_wants(argument: &str) -> Vec<Want> {
    let text = argument.trim_end_matches("@latest").replace('@', "==");
    match python::want(&text, Basis::Named) {
        Some(want) => vec![want],
        None => {
            let parts = text.split(',');
            parts
                .filter_map(|it| python::want(it, Basis::Named))
                .collect()
        }
    }
}
