//! What `--help` adds to the list of arguments: the commands grouped by job, and their examples.
//!
//! clap can only list commands under one heading, so the first page has a template of its own.

use clap::builder::Styles;
use clap::{Command, CommandFactory};
use tenterhook_core::clients;

use super::arguments::Cli;

struct Group {
    heading: &'static str,
    commands: &'static [&'static str],
}

/// Each command is in one.
const GROUPS: &[Group] = &[
    Group {
        heading: "Test your plugin",
        commands: &["check", "try", "init", "run"],
    },
    Group {
        heading: "Review someone else's",
        commands: &["audit"],
    },
    Group {
        heading: "Read the receipt that a run leaves",
        commands: &["show", "replay", "report", "diff", "gate"],
    },
    Group {
        heading: "Clients and this machine",
        commands: &["pin", "bisect", "conformance", "doctor", "cache"],
    },
    Group {
        heading: "Reference",
        commands: &["explain", "generate"],
    },
];

pub struct Example {
    pub purpose: &'static str,
    /// They begin with the command. `{client}` stands for the default client, `{oldest}` for its
    /// oldest version and `{version}` for its default one.
    arguments: &'static str,
}

/// Each command has at least one.
const EXAMPLES: &[Example] = &[
    example("Check the plugin in this folder", "check"),
    example("Compare it on every client", "check --client all"),
    example(
        "Also check the update from your last release",
        "check --from git:v1.0.0",
    ),
    example(
        "In CI, keep the receipts and a JUnit report",
        "check --locked --out receipts --junit junit.xml",
    ),
    example(
        "See whether a hook stops a command",
        "try --bash 'git reset --hard'",
    ),
    example(
        "See what the hooks add to a prompt",
        "try --prompt 'Fix the failing test'",
    ),
    example("Write my-plugin/tenterhook.toml", "init my-plugin"),
    example("Run the nearest tenterhook.toml", "run"),
    example(
        "Run a folder of scenarios on two versions of a client",
        "run tests --client {client} --client {client}@latest",
    ),
    example(
        "See what a plugin does before you install it",
        "audit github:OWNER/REPO",
    ),
    example(
        "See what its new release does that the last did not",
        "audit 'github:OWNER/REPO#v2' --from git:v1",
    ),
    example("See the second step of a run", "show receipt --step 2"),
    example("Judge the receipts from CI again", "replay receipts.zip"),
    example(
        "Accept a receipt only from a key that you trust",
        "replay receipt --signers allowed_signers",
    ),
    example(
        "Join the receipts of several shards in one page",
        "report shards --html report.html",
    ),
    example("Compare two runs of one scenario", "diff before after"),
    example("Test the checks behind a verdict", "gate receipt"),
    example("Pin the newest release", "pin {client}@latest"),
    example(
        "Find the release that broke a scenario",
        "bisect tenterhook.toml --old {client}@{oldest} --new {client}@{version}",
    ),
    example(
        "Measure every client, and export its hooks' real inputs",
        "conformance --client all --out measured",
    ),
    example("See which sandboxes and tools work here", "doctor"),
    example("In CI, fail unless Docker works", "doctor --sandbox docker"),
    example("See what takes up space", "cache"),
    example("Free what is no longer needed", "cache prune"),
    example("Look up a finding's rule", "explain trust-honoured"),
    example("Print completions for bash", "generate completions bash"),
    example(
        "Print the schema of scenario files, for an editor",
        "generate schema scenario",
    ),
];

const fn example(purpose: &'static str, arguments: &'static str) -> Example {
    Example { purpose, arguments }
}

impl Example {
    /// As the user would type it.
    pub fn command_line(&self) -> String {
        let client = clients::default().profile();
        format!("tenterhook {}", self.arguments)
            .replace("{client}", client.name)
            .replace("{oldest}", client.oldest_version)
            .replace("{version}", client.default_version)
    }
}

pub fn examples_of(command: &str) -> impl Iterator<Item = &'static Example> {
    EXAMPLES
        .iter()
        .filter(move |example| example.arguments.split(' ').next() == Some(command))
}

/// The parser of the arguments, with all of its help.
pub fn parser() -> Command {
    let program = Cli::command();
    let template = first_page(&program);
    program
        .help_template(template)
        .mut_subcommands(with_examples)
}

/// A template for clap, which fills in the names between braces.
fn first_page(program: &Command) -> String {
    let literal = program.get_styles().get_literal();
    let names = program.get_subcommands().map(Command::get_name);
    let width = names.map(str::len).max().unwrap_or_default();
    let mut page = String::from("{about-with-newline}\n{usage-heading} {usage}\n\n");
    for group in GROUPS {
        page += &heading(group.heading, program.get_styles());
        for name in group.commands {
            let about = program.find_subcommand(name).and_then(Command::get_about);
            let about = about.map(ToString::to_string).unwrap_or_default();
            page += &format!("  {literal}{name:width$}{literal:#}  {about}\n");
        }
        page.push('\n');
    }
    page += &heading("Options", program.get_styles());
    page + "{options}\n\n\
            Start with `tenterhook check`. Each command's --help has its options and examples.\
            {after-help}"
}

fn with_examples(command: Command) -> Command {
    let mut text = heading("Examples", command.get_styles());
    for example in examples_of(command.get_name()) {
        text += &format!("  # {}\n  {}\n\n", example.purpose, example.command_line());
    }
    command.after_help(text.trim_end().to_owned())
}

fn heading(title: &str, styles: &Styles) -> String {
    let style = styles.get_header();
    format!("{style}{title}:{style:#}\n")
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn each_command_is_in_exactly_one_group() {
        let program = Cli::command();
        let mut commands = Vec::from_iter(program.get_subcommands().map(Command::get_name));
        let mut grouped = Vec::from_iter(GROUPS.iter().flat_map(|group| group.commands).copied());
        commands.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, commands);
    }

    #[test]
    fn the_first_page_lists_each_command_once() {
        let page = parser().render_help().to_string();
        for command in Cli::command().get_subcommands() {
            let start = format!("\n  {} ", command.get_name());
            assert_eq!(page.matches(&start).count(), 1, "{start} in\n{page}");
        }
    }

    #[test]
    fn each_commands_help_has_an_example() {
        for command in parser().get_subcommands_mut() {
            let start = format!("\n  tenterhook {}", command.get_name());
            let help = command.render_help().to_string();
            assert!(help.contains(&start), "{help}");
        }
    }

    #[test]
    fn each_example_is_a_valid_command_line() {
        for example in EXAMPLES {
            let line = example.command_line();
            assert!(!line.contains('{'), "{line}");
            if let Err(error) = Cli::try_parse_from(shlex::split(&line).unwrap()) {
                panic!("{line}: {error}");
            }
        }
    }
}
