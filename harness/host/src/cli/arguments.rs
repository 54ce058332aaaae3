//! The command line. The doc comments here are the help text.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use schemars::schema_for;

use crate::run::Shard;
use crate::sandbox::{self, Choice};

const EXIT_CODES: &str = "Exit codes: 0 pass, 1 fail, 2 bad input, 3 rejected evidence, 4 cannot be run or unsupported, \
    5 a fault in tenterhook, 130 interrupted.\nTENTERHOOK_CACHE names the cache folder, and DOCKER_HOST the engine.";

/// Proves, in the real client, that a coding agent's plugin hooks load, run and take effect
#[derive(Parser)]
#[command(name = "tenterhook", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Give a verdict on a plugin, or a project's hooks, with no scenario
    Check(Check),
    /// Take one step, and show what each hook got, said and caused
    Try(Try),
    /// Write a first scenario that passes, as tenterhook.toml
    Init(Init),
    /// Run scenarios, and keep a receipt of each
    Run(Run),
    /// Rebuild the verdict from a receipt's evidence
    Replay(Replay),
    /// Replay, then show that each corruption of the receipt is caught
    Gate(Replay),
    /// Replay receipts, name the cells that a matrix lacks, and write HTML, Markdown or JUnit
    Report(Report),
    /// Show what differs in behaviour between two receipts; exit 1 if anything does
    Diff(Diff),
    /// Find the two releases of a client between which a scenario's verdict changes
    Bisect(Bisect),
    /// Fetch a client version, verify it, and write a pin file to commit
    Pin(Pin),
    /// List or prune the cached clients, toolboxes and images
    Cache(Cache),
    /// Try the real set-up, and say what works on this machine
    Doctor(Doctor),
    /// Describe a rule, or list them all
    Explain {
        /// The id that a finding names
        rule: Option<String>,
    },
    /// Print shell completions, the man page or a JSON Schema
    Generate {
        #[command(subcommand)]
        what: Generated,
    },
}

/// Which client runs, and in what.
#[derive(Args, Clone)]
#[command(next_help_heading = "Client and sandbox")]
pub struct Machine {
    /// claude-code (the default) or codex, with an optional @VERSION or @latest; repeat it for a matrix
    #[arg(long = "client", value_name = "NAME[@VERSION]")]
    pub clients: Vec<String>,
    /// Use this npm archive and fetch nothing; one for each --client
    #[arg(long = "archive", value_name = "FILE")]
    pub archives: Vec<PathBuf>,
    /// Where the client runs
    #[arg(long, value_enum, default_value_t)]
    pub sandbox: Choice,
    /// Build the sandbox on this local Docker image
    #[arg(long)]
    pub image: Option<String>,
    /// Add this program of the machine to the sandbox
    #[arg(long = "tool", value_name = "NAME")]
    pub tools: Vec<String>,
    #[command(flatten)]
    pub pins: Pins,
    /// Refuse a client version that has no pin
    #[arg(long)]
    pub locked: bool,
    /// Stop a run after this many seconds [default: grows with its steps]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    pub deadline: Option<u32>,
}

#[derive(Args, Clone)]
pub struct Pins {
    /// The folder of your own pin files
    #[arg(long = "pins", id = "pins", value_name = "DIR", default_value = crate::pin::USER_FOLDER)]
    pub folder: PathBuf,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Print one JSON object a run on stdout
    #[arg(long)]
    pub json: bool,
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Output")]
pub struct Receipts {
    /// A new or empty folder for the receipt, or receipts [default: in the cache]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Sign each receipt with this OpenSSH Ed25519 key
    #[arg(long, value_name = "KEY")]
    pub sign: Option<PathBuf>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Many runs")]
pub struct Many {
    /// How many run at once [default: the number of cores, up to 4]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Run only part K of N, split the same way on every machine
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
}

#[derive(Args)]
pub struct Run {
    /// A file, a folder of files, or a built-in: lifecycle, flag-lane, marketplace, activation
    #[arg(required = true, value_name = "SCENARIO")]
    pub scenarios: Vec<PathBuf>,
    #[command(flatten)]
    pub machine: Machine,
    #[command(flatten)]
    pub many: Many,
    #[command(flatten)]
    pub receipts: Receipts,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Check {
    /// A plugin, a marketplace of plugins, or a project with hooks
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// Also update an open session from this older build: a folder or git:REF
    #[arg(long, value_name = "OLD")]
    pub from: Option<String>,
    /// Make warnings fail
    #[arg(long)]
    pub strict: bool,
    /// Drop the findings of this hook rule
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    pub allow: Vec<String>,
    #[command(flatten)]
    pub machine: Machine,
    #[command(flatten)]
    pub many: Many,
    #[command(flatten)]
    pub receipts: Receipts,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
#[command(group(clap::ArgGroup::new("step").required(true).multiple(true)))]
pub struct Try {
    /// A plugin, or a project with hooks
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// The stand-in model runs this command, in the sandbox
    #[arg(
        long,
        value_name = "COMMAND",
        group = "step",
        allow_hyphen_values = true
    )]
    pub bash: Option<String>,
    /// The user types this
    #[arg(long, value_name = "TEXT", group = "step", allow_hyphen_values = true)]
    pub prompt: Option<String>,
    #[command(flatten)]
    pub machine: Machine,
    #[command(flatten)]
    pub receipts: Receipts,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Init {
    /// A plugin, or a project with hooks
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    #[command(flatten)]
    pub machine: Machine,
}

#[derive(Args)]
pub struct Replay {
    /// A receipt's folder, a folder of receipts, or a .tar.gz of either
    #[arg(required = true, value_name = "RECEIPT")]
    pub receipts: Vec<PathBuf>,
    /// Reject a receipt unless a key in this allowed_signers file signed it
    #[arg(long, value_name = "FILE")]
    pub signers: Option<PathBuf>,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Report {
    #[command(flatten)]
    pub replay: Replay,
    /// Write one self-contained page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write the grid and the findings as Markdown
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
}

#[derive(Args)]
pub struct Diff {
    /// The receipt whose side is marked -
    #[arg(value_name = "RECEIPT")]
    pub old: PathBuf,
    /// The receipt whose side is marked +
    #[arg(value_name = "RECEIPT")]
    pub new: PathBuf,
    /// Reject a receipt unless a key in this allowed_signers file signed it
    #[arg(long, value_name = "FILE")]
    pub signers: Option<PathBuf>,
    /// Print the differences as one JSON object
    #[arg(long)]
    pub json: bool,
}

// The search chooses the clients, so the two options that name them do not apply.
#[derive(Args)]
#[command(mut_arg("clients", |clients| clients.hide(true).conflicts_with("old")))]
#[command(mut_arg("archives", |archives| archives.hide(true).conflicts_with("old")))]
pub struct Bisect {
    /// A file, or a built-in such as lifecycle
    pub scenario: PathBuf,
    /// The earlier end, such as claude-code@2.1.143
    #[arg(long, value_name = "CLIENT@VERSION")]
    pub old: String,
    /// The later end, which may be @latest
    #[arg(long, value_name = "CLIENT@VERSION")]
    pub new: String,
    #[command(flatten)]
    pub machine: Machine,
    #[command(flatten)]
    pub receipts: Receipts,
    /// Print one JSON object a run, then one with last_old and first_new
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Pin {
    /// Such as claude-code@2.1.202, or claude-code@latest
    #[arg(required = true, value_name = "CLIENT@VERSION")]
    pub clients: Vec<String>,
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
    /// `prune` removes images, and the clients that no pin names
    #[arg(value_enum, default_value_t)]
    pub action: CacheAction,
    /// With `prune`: remove pinned clients and every toolbox too. Receipts stay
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
    Completions { shell: clap_complete::Shell },
    /// The man page, in roff
    Man,
    /// The JSON Schema of a scenario, a pin, or one of a receipt's files
    Schema { file: SchemaOf },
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
}

impl SchemaOf {
    pub fn schema(self) -> schemars::Schema {
        match self {
            Self::Scenario => schema_for!(crate::scenario::file::File),
            Self::Pin => schema_for!(crate::pin::Pin),
            Self::Journal => schema_for!(crate::journal::Line),
            Self::Inputs => schema_for!(crate::inputs::Inputs),
            Self::Execution => schema_for!(sandbox::Execution),
            Self::Container => schema_for!(sandbox::Container),
            Self::Image => schema_for!(sandbox::Image),
            Self::Readback => schema_for!(sandbox::Readback),
            Self::Report => schema_for!(crate::gate::outcome::Report),
        }
    }
}

/// One page, with each command's options under its own heading.
pub fn manual(page: &mut Vec<u8>) -> std::io::Result<()> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let top = clap_mangen::Man::new(command.clone());
    top.render_title(page)?;
    top.render_name_section(page)?;
    top.render_synopsis_section(page)?;
    top.render_extra_section(page)?;
    for command in command.get_subcommands() {
        let (man, mut section) = (clap_mangen::Man::new(command.clone()), Vec::new());
        man.render_synopsis_section(&mut section)?;
        man.render_description_section(&mut section)?;
        man.render_options_section(&mut section)?;
        let section = String::from_utf8_lossy(&section).replace(".SH ", ".SS ");
        page.extend(
            format!(
                ".SH \"TENTERHOOK {}\"\n{section}",
                command.get_name().to_uppercase()
            )
            .bytes(),
        );
    }
    Ok(())
}
