//! Scenarios: steps and expectations, read from TOML. Parsing is pure, so the gate reads a receipt's scenario itself.

pub mod file;
mod parse;
mod spans;

use std::fmt;
use std::ops::Range;
use std::time::Duration;

pub use file::{Act, Expect, Install, Via};
pub use parse::{MAX_BYTES, parse};
pub use spans::Spans;

use crate::util::text::excerpt;

#[derive(Clone, Debug)]
pub struct Scenario {
    /// Name and source of each build, in the order written. `None` is the plugin around the scenario file.
    pub builds: Vec<(String, Option<String>)>,
    pub variations: Vec<Variation>,
    pub hook_limit: Duration,
    pub steps: Vec<Step>,
    pub file: file::File,
}

#[derive(Clone, Debug)]
pub struct Step {
    /// Its place in the file, from 0.
    pub index: usize,
    pub action: Action,
    pub away: Option<Duration>,
    pub written: file::Step,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Prompt(String),
    Probe(String),
    Bash(String),
    Write(file::Write),
    Read(String),
    Tool(file::Tool),
    Subagent(String),
    Skill(String),
    Update(String),
    Do(Act),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Variation {
    Spaces,
    Cd,
    Without(String),
}

/// What is wrong with a scenario, and where.
#[derive(Clone, Debug)]
pub struct ScenarioError {
    pub span: Range<usize>,
    pub cause: String,
    pub remedy: String,
}

impl Scenario {
    /// The steps that this client takes.
    pub fn steps_for<'a>(&'a self, client: &'a str) -> impl Iterator<Item = &'a Step> {
        self.steps.iter().filter(move |step| {
            step.written
                .client
                .as_deref()
                .is_none_or(|only| only == client)
        })
    }
}

impl Step {
    /// The expectations that hold on this client, each with its place in the step's list.
    pub fn expectations<'a>(
        &'a self,
        client: &'a str,
    ) -> impl Iterator<Item = (usize, &'a Expect)> {
        let all = self.written.expect.iter().enumerate();
        all.filter(move |(_, expect)| expect.client.as_deref().is_none_or(|only| only == client))
    }

    pub fn expects_event(&self, client: &str, event: &str) -> bool {
        self.expectations(client)
            .any(|(_, expect)| expect.events().any(|named| named == event))
    }

    /// The name under which the report says which build ran here.
    pub fn observation(&self) -> Option<&str> {
        self.written
            .probe
            .as_deref()
            .or(self.written.name.as_deref())
    }
}

impl Action {
    pub fn calls_a_tool(&self) -> bool {
        !matches!(
            self,
            Self::Prompt(_) | Self::Probe(_) | Self::Update(_) | Self::Do(_)
        )
    }

    /// Whether the user types something that may reach the model.
    pub fn prompts_the_model(&self) -> bool {
        self.calls_a_tool() || matches!(self, Self::Prompt(_))
    }
}

impl Expect {
    pub fn events(&self) -> impl Iterator<Item = &String> {
        self.ran
            .iter()
            .chain(&self.not_ran)
            .flat_map(|events| events.iter())
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        let listed = self
            .file
            .iter()
            .chain(&self.no_file)
            .flat_map(|paths| paths.iter());
        listed.chain(self.file_contains.iter().flat_map(|files| files.keys()))
    }
}

impl Variation {
    pub fn parse(word: &str) -> Option<Self> {
        match (word, word.strip_prefix("without:")) {
            ("spaces", _) => Some(Self::Spaces),
            ("cd", _) => Some(Self::Cd),
            (_, Some(tool)) if parse::is_program_name(tool) => Some(Self::Without(tool.into())),
            _ => None,
        }
    }
}

impl fmt::Display for Variation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Spaces => formatter.write_str("spaces"),
            Self::Cd => formatter.write_str("cd"),
            Self::Without(tool) => write!(formatter, "without:{tool}"),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, object) = match &self.action {
            Action::Prompt(text) => ("prompt", text.as_str()),
            Action::Probe(name) => ("probe", name.as_str()),
            Action::Bash(command) => ("bash", command.as_str()),
            Action::Write(write) => ("write", write.path.as_str()),
            Action::Read(path) => ("read", path.as_str()),
            Action::Tool(tool) => ("tool", tool.name.as_str()),
            Action::Subagent(task) => ("subagent", task.as_str()),
            Action::Skill(name) => ("skill", name.as_str()),
            Action::Update(build) => ("update to", build.as_str()),
            Action::Do(act) => (act.word(), ""),
        };
        let route = match self.written.via {
            Some(Via::Flag) => " (flag lane)",
            Some(Via::Source) => " (source only)",
            None => "",
        };
        write!(formatter, "{}{route}", excerpt(&format!("{verb} {object}")))
    }
}

impl Act {
    pub fn word(self) -> &'static str {
        match self {
            Self::Reload => "reload",
            Self::Restart => "restart",
            Self::Disable => "disable",
            Self::Enable => "enable",
            Self::Install => "install",
            Self::Uninstall => "uninstall",
            Self::Trust => "trust",
            Self::Compact => "compact",
            Self::Clear => "clear",
        }
    }
}
