//! A scenario that `parse` has accepted: each step has one action, and each duration is a number.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use super::file::{self, Act, Expect, Via};
use super::world::{Limits, Runtime, is_number};
use crate::util::text::excerpt;

#[derive(Clone, Debug)]
pub struct Scenario {
    /// In the order written. There is at least one, and the first is installed at the start.
    pub builds: Vec<BuildSource>,
    /// The variations to run besides the plain run, each once.
    pub variations: Vec<Variation>,
    /// `timeout`, or its default. `RunSpec::hook_limit` says how long a given hook may run.
    pub hook_limit: Duration,
    /// The versions that it chooses, each of one to three numbers.
    pub runtimes: BTreeMap<Runtime, String>,
    pub limits: Limits,
    pub steps: Vec<Step>,
    /// The top-level keys, with what they inherit from `[project]`. Its steps have moved to `steps`.
    pub file: file::File,
}

/// A build's name, and where its files come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BuildSource {
    pub name: String,
    /// A folder, `git:REF` or `git:REF:FOLDER`. `None` is the subject around the scenario's file.
    pub from: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Step {
    /// Its place in the file, from 0.
    pub index: usize,
    pub action: Action,
    /// How far the transcript is back-dated, as if the user had been away.
    pub away: Option<Duration>,
    pub written: file::Step,
}

/// The one thing that a step does. [`file::Step`] describes each.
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
    Fire(Occasion),
}

/// What a `fire` step asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occasion {
    pub event: String,
    /// What the event's matchers are to be compared with.
    pub value: Option<String>,
}

/// A tool of an MCP server, which clients name `mcp__SERVER__TOOL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct McpTool<'a> {
    pub server: &'a str,
    pub tool: &'a str,
}

/// A change of surroundings under which the same expectations must hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Variation {
    /// The plugin, home and project paths hold a space.
    Spaces,
    /// The model first moves to a subfolder.
    Cd,
    /// The workspace is no git repository.
    NoGit,
    /// It is a repository with no commit yet.
    EmptyRepo,
    /// The sandbox lacks this program.
    Without(String),
    /// The sandbox has this major version of node.
    Node(String),
}

impl Scenario {
    /// The steps that this client takes.
    pub fn steps_for<'a>(&'a self, client: &'a str) -> impl Iterator<Item = &'a Step> {
        self.steps
            .iter()
            .filter(move |step| applies_to(step.written.client.as_deref(), client))
    }
}

impl Step {
    /// The expectations that hold on this client, each with its place in the step's list.
    pub fn expectations<'a>(
        &'a self,
        client: &'a str,
    ) -> impl Iterator<Item = (usize, &'a Expect)> {
        let all = self.written.expect.iter().enumerate();
        all.filter(move |(_, expect)| applies_to(expect.client.as_deref(), client))
    }

    /// What it asks for, if it is a `fire` step.
    pub fn occasion(&self) -> Option<&Occasion> {
        if let Action::Fire(occasion) = &self.action {
            Some(occasion)
        } else {
            None
        }
    }

    /// The tool that it calls, if a stand-in server is to have that.
    pub fn stand_in_tool(&self) -> Option<McpTool<'_>> {
        self.written.mcp_reply.as_ref()?;
        McpTool::parse(&self.written.tool.as_ref()?.name)
    }

    /// The name under which the report says which build ran here.
    pub fn observation(&self) -> Option<&str> {
        let written = &self.written;
        written.probe.as_deref().or(written.name.as_deref())
    }
}

/// Whether a step or an expectation with this `client` key applies to `client`.
pub(super) fn applies_to(only_client: Option<&str>, client: &str) -> bool {
    only_client.is_none_or(|only| only == client)
}

/// The step's label. Journals store it and the gate compares it, so it must never change.
impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let action = match &self.action {
            Action::Prompt(text) => format!("prompt {text}"),
            Action::Probe(name) => format!("probe {name}"),
            Action::Bash(command) => format!("bash {command}"),
            Action::Write(write) => format!("write {}", write.path),
            Action::Read(path) => format!("read {path}"),
            Action::Tool(tool) => format!("tool {}", tool.name),
            Action::Subagent(task) => format!("subagent {task}"),
            Action::Skill(name) => format!("skill {name}"),
            Action::Update(build) => format!("update to {build}"),
            Action::Do(act) => act.word().to_owned(),
            Action::Fire(occasion) => format!("fire {occasion}"),
        };
        let route = match self.written.via {
            Some(Via::Flag) => " (flag lane)",
            Some(Via::Source) => " (source only)",
            None => "",
        };
        write!(formatter, "{}{route}", excerpt(&action))
    }
}

impl Action {
    pub fn calls_a_tool(&self) -> bool {
        match self {
            Self::Bash(_)
            | Self::Write(_)
            | Self::Read(_)
            | Self::Tool(_)
            | Self::Subagent(_)
            | Self::Skill(_) => true,
            Self::Prompt(_) | Self::Probe(_) | Self::Update(_) | Self::Do(_) | Self::Fire(_) => {
                false
            }
        }
    }

    /// Whether the user types something that may reach the model.
    pub fn prompts_the_model(&self) -> bool {
        self.calls_a_tool() || matches!(self, Self::Prompt(_))
    }
}

impl Occasion {
    /// Reads the value of `fire`. `Display` gives it back.
    pub fn parse(text: &str) -> Self {
        let (event, value) = text.split_once(':').unwrap_or((text, ""));
        Self {
            event: event.into(),
            value: (!value.is_empty()).then(|| value.into()),
        }
    }
}

impl fmt::Display for Occasion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(formatter, "{}:{value}", self.event),
            None => formatter.write_str(&self.event),
        }
    }
}

impl<'a> McpTool<'a> {
    /// `None` unless a client would leave the name as it is.
    pub fn parse(name: &'a str) -> Option<Self> {
        let (server, tool) = name.strip_prefix("mcp__")?.split_once("__")?;
        let is_plain = name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        (is_plain && !server.is_empty() && !tool.is_empty()).then_some(Self { server, tool })
    }
}

impl Variation {
    /// Reads one word of `vary`. `Display` gives the word back.
    pub fn parse(word: &str) -> Option<Self> {
        if let Some(tool) = word.strip_prefix("without:") {
            return is_plain_name(tool).then(|| Self::Without(tool.into()));
        }
        if let Some(major) = word.strip_prefix("node:") {
            return is_number(major).then(|| Self::Node(major.into()));
        }
        match word {
            "spaces" => Some(Self::Spaces),
            "cd" => Some(Self::Cd),
            "no-git" => Some(Self::NoGit),
            "empty-repo" => Some(Self::EmptyRepo),
            _ => None,
        }
    }
}

impl fmt::Display for Variation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Spaces => formatter.write_str("spaces"),
            Self::Cd => formatter.write_str("cd"),
            Self::NoGit => formatter.write_str("no-git"),
            Self::EmptyRepo => formatter.write_str("empty-repo"),
            Self::Without(tool) => write!(formatter, "without:{tool}"),
            Self::Node(major) => write!(formatter, "node:{major}"),
        }
    }
}

/// Whether this can name a program or a folder, and cannot be taken for a path or an option.
pub(super) fn is_plain_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.+".contains(c))
}
