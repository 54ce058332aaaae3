//! The commands and their arguments. The doc comments here are the help text.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};
use tenterhook_core::clients;
use tenterhook_core::hook::answer::StockAnswer;

use super::options::{Jobs, Machine, OneSubject, Output, Pins, Receipts, Runs, Signers};
use crate::platform::Platform;
use crate::sandbox::Choice;

const EXIT_CODES: &str = "\
    Exit codes: 0 pass, 1 fail, 2 bad input, 3 rejected evidence,\n\
    4 cannot be run or unsupported, 5 a fault in tenterhook, 130 interrupted.\n\
    TENTERHOOK_CACHE names the cache folder, and DOCKER_HOST the Docker engine.";

const SOURCE_HELP: &str = "A plugin, a marketplace or a project: a folder, an archive, \
    git+URL[#REF], github:OWNER/REPO[#REF] or npm:NAME[@VERSION]";

const CONFORMANCE_OUT_HELP: &str =
    "A new or empty folder for conformance.json, a real input of each event, and the receipts";

/// Proves, in the real client, that a coding agent's plugin hooks load, run and take effect
#[derive(Parser)]
#[command(name = "tenterhook", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find what is wrong with a plugin's or a project's hooks
    Check(Check),
    /// Show what a plugin runs, reads, writes, approves and connects to
    Audit(Audit),
    /// Try one prompt or tool call, and show what each hook did
    Try(Try),
    /// Write a first test scenario, as tenterhook.toml
    Init(Init),
    /// Run test scenarios, and keep a receipt of each
    Run(Run),
    /// Show what each hook got and did, and what the model was told
    Show(Show),
    /// Judge receipts again from their evidence, with no client
    Replay(Replay),
    /// Replay, then corrupt copies to show that each change is caught
    Gate(Replay),
    /// Join receipts in one report, and name any run that is missing
    Report(Report),
    /// Compare the behaviour in two receipts; exit 1 if it differs
    Diff(Diff),
    /// Find the client release at which a scenario's verdict changes
    Bisect(Bisect),
    /// Measure what each event sends to a hook, and what each form of answer does
    Conformance(Conformance),
    /// Fetch a client version, and write its digests to a file to commit
    Pin(Pin),
    /// List or prune the cached clients, toolboxes, packages and images
    Cache(Cache),
    /// Start each sandbox, and say what works on this machine
    Doctor(Doctor),
    /// Describe a rule, or list them all
    Explain {
        /// The rule's id, as a finding gives it
        rule: Option<String>,
    },
    /// Print shell completions, the man page, a JSON Schema or the tables of a measurement
    Generate {
        #[command(subcommand)]
        what: Generated,
    },
}

#[derive(Args)]
pub struct Run {
    /// A scenario file, a folder of them, or a built-in: lifecycle, flag-lane, marketplace,
    /// activation [default: the nearest tenterhook.toml]
    #[arg(value_name = "SCENARIO")]
    pub scenarios: Vec<PathBuf>,
    /// Run only the steps and guard rows with this text, and the steps that they need
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
    pub only: Option<String>,
    #[command(flatten)]
    pub keep: Keep,
    #[command(flatten)]
    pub runs: Runs,
}

#[derive(Args)]
pub struct Check {
    #[arg(default_value = ".", help = SOURCE_HELP)]
    pub source: PathBuf,
    /// Also test an update, in an open session, from this older SOURCE or git:REF
    #[arg(long, value_name = "OLD")]
    pub from: Option<String>,
    /// Fail on warnings too
    #[arg(long)]
    pub strict: bool,
    /// Ignore this rule's findings, on all hooks or on one event's
    #[arg(long, value_name = "RULE[:EVENT]", value_delimiter = ',')]
    pub allow: Vec<String>,
    #[command(flatten)]
    pub config: Config,
    #[command(flatten)]
    pub runs: Runs,
}

#[derive(Args)]
pub struct Audit {
    #[arg(default_value = ".", help = SOURCE_HELP)]
    pub source: PathBuf,
    /// Show only what differs from this older SOURCE or git:REF; exit 1 if it does anything new
    #[arg(long, value_name = "OLD")]
    pub from: Option<String>,
    #[command(flatten)]
    pub runs: Runs,
}

#[derive(Args)]
pub struct Try {
    #[command(flatten)]
    pub subject: OneSubject,
    #[command(flatten)]
    pub config: Config,
    #[command(flatten)]
    pub step: TriedStep,
    #[command(flatten)]
    pub keep: Keep,
    #[command(flatten)]
    pub machine: Machine,
    #[command(flatten)]
    pub receipts: Receipts,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
#[group(required = true, multiple = true)]
#[command(group(ArgGroup::new("action")))]
pub struct TriedStep {
    /// Have the scripted model run this command, in the sandbox
    #[arg(
        long,
        value_name = "COMMAND",
        group = "action",
        allow_hyphen_values = true
    )]
    pub bash: Option<String>,
    /// Have it write this file
    #[arg(long, value_name = "PATH", group = "action")]
    pub write: Option<String>,
    /// Have it read this file, which is made up if the workspace lacks it
    #[arg(long, value_name = "PATH", group = "action")]
    pub read: Option<String>,
    /// Have it call any tool: {"name": NAME, "input": {…}}
    #[arg(long, value_name = "JSON", group = "action")]
    pub tool_call: Option<String>,
    /// Send this as the user's prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub prompt: Option<String>,
    /// Take any other step of a scenario, such as 'do = "restart"'
    #[arg(long, value_name = "TOML", group = "action", conflicts_with = "prompt")]
    pub step: Option<String>,
}

#[derive(Args)]
pub struct Keep {
    /// Copy the workspace to this new or empty folder at the end
    #[arg(long = "keep", id = "keep", value_name = "DIR")]
    pub folder: Option<PathBuf>,
}

#[derive(Args)]
pub struct Show {
    /// A receipt's folder, or an archive of one
    pub receipt: PathBuf,
    /// Show only this step, counted from 1
    #[arg(long, value_name = "N", conflicts_with = "row")]
    pub step: Option<NonZeroUsize>,
    /// Show only this row of the guard tables, counted from 1
    #[arg(long, value_name = "N")]
    pub row: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct Init {
    #[command(flatten)]
    pub subject: OneSubject,
    #[command(flatten)]
    pub config: Config,
    #[command(flatten)]
    pub machine: Machine,
}

#[derive(Args)]
pub struct Config {
    /// Ignore the project settings in tenterhook.toml
    #[arg(long)]
    pub no_config: bool,
}

#[derive(Args)]
pub struct Replay {
    /// A receipt's folder, a folder of receipts, or a .tar.gz or .zip of either
    #[arg(required = true, value_name = "RECEIPT")]
    pub receipts: Vec<PathBuf>,
    #[command(flatten)]
    pub signers: Signers,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Report {
    #[command(flatten)]
    pub replay: Replay,
    /// Write the report as one self-contained HTML page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write the verdicts and findings as Markdown
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
}

#[derive(Args)]
pub struct Diff {
    /// The old receipt, whose lines are marked -
    #[arg(value_name = "RECEIPT")]
    pub old: PathBuf,
    /// The new receipt, whose lines are marked +
    #[arg(value_name = "RECEIPT")]
    pub new: PathBuf,
    #[command(flatten)]
    pub signers: Signers,
    /// Print the differences as one JSON object
    #[arg(long)]
    pub json: bool,
}

// The search chooses the clients, so the two options that name them do not apply.
#[derive(Args)]
#[command(mut_arg("clients", |clients| clients.hide(true).conflicts_with("old")))]
#[command(mut_arg("archives", |archives| archives.hide(true).conflicts_with("old")))]
pub struct Bisect {
    /// A scenario file, or a built-in such as lifecycle
    pub scenario: PathBuf,
    #[arg(long, value_name = "CLIENT@VERSION", help = earlier_end_help())]
    pub old: String,
    /// The newest version to try, which may be CLIENT@latest
    #[arg(long, value_name = "CLIENT@VERSION")]
    pub new: String,
    #[command(flatten)]
    pub machine: Machine,
    #[command(flatten)]
    pub receipts: Receipts,
    /// Print a JSON line for each run, then one with last_old and first_new
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
#[command(mut_arg("out", |out| out.required(true).help(CONFORMANCE_OUT_HELP)))]
pub struct Conformance {
    /// Measure only this event; may be repeated
    #[arg(long = "event", value_name = "NAME", value_delimiter = ',')]
    pub events: Vec<String>,
    /// Give only this form of answer, such as exit-2, besides silence; may be repeated
    #[arg(long = "answer", value_name = "NAME", value_delimiter = ',', value_parser = stock_answer)]
    pub answers: Vec<StockAnswer>,
    #[command(flatten)]
    pub jobs: Jobs,
    #[command(flatten)]
    pub machine: Machine,
    #[command(flatten)]
    pub receipts: Receipts,
    /// Print one JSON object a client
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Pin {
    #[arg(required = true, value_name = "CLIENT@VERSION", help = pin_help())]
    pub clients: Vec<String>,
    /// Pin the build for this platform; may be repeated [default: the sandbox's]
    #[arg(long = "platform", value_enum, value_name = "PLATFORM")]
    pub platforms: Vec<Platform>,
    /// Use this npm archive, checked against the registry's digest
    #[arg(long, value_name = "FILE")]
    pub archive: Option<PathBuf>,
    #[command(flatten)]
    pub pins: Pins,
    /// Print each pin as a JSON line
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Cache {
    /// `prune` removes images, unpinned clients, and what was unused for a week
    #[arg(value_enum, default_value_t)]
    pub action: CacheAction,
    /// With `prune`: remove pinned clients and recent entries too. Receipts stay
    #[arg(long)]
    pub all: bool,
    /// Print each entry as a JSON line
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub pins: Pins,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum CacheAction {
    #[default]
    List,
    Prune,
}

#[derive(Args)]
pub struct Doctor {
    /// Succeed only if this sandbox works
    #[arg(long, value_enum, default_value_t)]
    pub sandbox: Choice,
    /// Print each result as a JSON line
    #[arg(long)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Generated {
    /// Completions for a shell
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
    /// The man page, in roff
    Man,
    /// The JSON Schema of a scenario, a pin, a measurement, or one of a receipt's files
    Schema {
        /// The kind of file
        file: SchemaOf,
    },
    /// What `conformance` measured, as Markdown
    Tables {
        /// A conformance.json
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SchemaOf {
    Scenario,
    Pin,
    Journal,
    Inputs,
    Execution,
    Container,
    Image,
    Readback,
    Report,
    Conformance,
}

fn stock_answer(name: &str) -> Result<StockAnswer, String> {
    let all = StockAnswer::all();
    let names = Vec::from_iter(all.iter().map(|answer| answer.name()));
    let found = all.into_iter().find(|answer| answer.name() == name);
    found.ok_or_else(|| format!("choose from {}", names.join(", ")))
}

fn earlier_end_help() -> String {
    let client = clients::default().profile();
    format!(
        "The oldest version to try, such as {}@{}",
        client.name, client.oldest_version
    )
}

fn pin_help() -> String {
    let client = clients::default().profile();
    let name = client.name;
    format!(
        "The version to pin, such as {name}@{}, or {name}@latest",
        client.default_version
    )
}
