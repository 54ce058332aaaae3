//! Constructors for the scenarios that tenterhook writes by itself.
//!
//! Each makes a step with one action. Other keys are set with struct update syntax:
//! `Step { hold: true, ..Step::bash("ls") }`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::checked::{Action, Occasion};
use super::file::{Act, File, Step, Tool, Write};
use super::parse_step::written_actions;

/// A step together with the workspace files that it needs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PreparedStep {
    pub step: Step,
    /// Path to text.
    pub files: BTreeMap<String, String>,
}

impl File {
    /// Adds a step at the end, and its files to the workspace.
    pub fn push(&mut self, step: impl Into<PreparedStep>) {
        let prepared = step.into();
        self.step.push(prepared.step);
        self.files.extend(prepared.files);
    }
}

impl From<Step> for PreparedStep {
    fn from(step: Step) -> Self {
        Self {
            step,
            files: BTreeMap::new(),
        }
    }
}

impl Step {
    pub fn prompt(text: impl Into<String>) -> Self {
        Self {
            prompt: Some(text.into()),
            ..Self::default()
        }
    }

    pub fn bash(command: impl Into<String>) -> Self {
        Self {
            bash: Some(command.into()),
            ..Self::default()
        }
    }

    pub fn write(path: impl Into<String>, text: impl Into<String>) -> Self {
        let write = Write {
            path: path.into(),
            text: text.into(),
        };
        Self {
            write: Some(write),
            ..Self::default()
        }
    }

    pub fn read(path: impl Into<String>) -> Self {
        Self {
            read: Some(path.into()),
            ..Self::default()
        }
    }

    /// A call of any tool. An `input` that is not a JSON object stands for no input.
    pub fn tool(name: impl Into<String>, input: Value) -> Self {
        let tool = Tool {
            name: name.into(),
            input: input.as_object().cloned().unwrap_or_default(),
        };
        Self {
            tool: Some(tool),
            ..Self::default()
        }
    }

    pub fn subagent(task: impl Into<String>) -> Self {
        Self {
            subagent: Some(task.into()),
            ..Self::default()
        }
    }

    pub fn update(build: impl Into<String>) -> Self {
        Self {
            update: Some(build.into()),
            ..Self::default()
        }
    }

    pub fn act(act: Act) -> Self {
        Self {
            act: Some(act),
            ..Self::default()
        }
    }

    pub fn fire(occasion: &Occasion) -> Self {
        Self {
            fire: Some(occasion.to_string()),
            ..Self::default()
        }
    }

    /// This step, with a file that must be in the workspace for it.
    pub fn needing_file(self, path: impl Into<String>, text: impl Into<String>) -> PreparedStep {
        PreparedStep {
            step: self,
            files: BTreeMap::from([(path.into(), text.into())]),
        }
    }

    /// What the step does, if it names exactly one action.
    pub fn action(&self) -> Option<Action> {
        let [(_, action)] = written_actions(self).try_into().ok()?;
        Some(action)
    }
}
