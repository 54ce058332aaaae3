//! Loads and checks `.tenterhook/rules.toml`, and finds the rules that match an event.
//!
//! The file is read at every event. All of it is checked each time, so a mistake shows at once,
//! but only the current event's regular expressions are compiled, because that is the slow part.

use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::events::{self, Audience, EventKind};
use super::fields::{self, FieldDoubt};
use crate::client::ClaudeOrCodex;
use crate::config::ConfigFile;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::pattern::Pattern;

pub const FILE_NAME: &str = "rules.toml";

pub struct RulesFile {
    source: ConfigFile,
    rules: Vec<Rule>,
}

pub struct MatchedRule {
    pub message: String,
    pub block: bool,
}

/// What a closer look finds than the hook can afford, or be sure of, at each event.
#[derive(Default)]
pub struct Review {
    pub problems: Vec<Error>,
    pub notes: Vec<Error>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RulesToml {
    #[serde(default)]
    rule: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    event: Spanned<String>,
    message: Spanned<String>,
    #[serde(default)]
    block: bool,
    /// A regular expression. Without one the rule always applies.
    matches: Option<Spanned<String>>,
    /// The dotted path of the part of the event in which `matches` looks.
    field: Option<Spanned<String>>,
}

impl RulesFile {
    /// Returns `None` if the project has no rules file.
    pub fn load(project: &Path) -> Result<Option<Self>> {
        let Some(source) = ConfigFile::find(project, FILE_NAME)? else {
            return Ok(None);
        };
        let rules = source.parse::<RulesToml>()?.rule;
        for rule in &rules {
            rule.check(&source)?;
        }
        Ok(Some(Self { source, rules }))
    }

    pub fn rule_count(&self) -> usize {
        self.rules.len()
    }

    /// The rules that apply to `event`, in file order.
    pub fn matching(&self, kind: EventKind, event: &Event) -> Result<Vec<MatchedRule>> {
        let mut matched = Vec::new();
        for rule in &self.rules {
            if rule.kind() == Some(kind) && rule.condition_holds(&self.source, event)? {
                matched.push(MatchedRule {
                    message: rule.message.get_ref().clone(),
                    block: rule.block,
                });
            }
        }
        Ok(matched)
    }

    /// Compiles every regular expression, and looks every `field` up.
    pub fn review(&self) -> Review {
        let mut review = Review::default();
        for rule in &self.rules {
            if let Some(regex) = &rule.matches
                && let Err(cause) = Pattern::compile(regex.get_ref())
            {
                review
                    .problems
                    .push(pattern_error(&self.source, regex, &cause));
            }
            let (Some(field), Some(kind)) = (&rule.field, rule.kind()) else {
                continue;
            };
            match fields::doubt_about(field.get_ref(), kind) {
                Some(FieldDoubt::Mistake(text)) => {
                    review.problems.push(self.source.error_at(field, text));
                }
                Some(FieldDoubt::Unknown(text)) => {
                    review.notes.push(self.source.error_at(field, text));
                }
                None => {}
            }
        }
        review
    }

    /// A note for each rule that is well formed but asks for something that `client` cannot do.
    pub fn limitations_on(&self, client: ClaudeOrCodex) -> Vec<Error> {
        let mut notes = Vec::new();
        for rule in &self.rules {
            if let Some(note) = rule.limitation_on(client) {
                notes.push(self.source.error_at(&rule.event, note));
            }
        }
        notes
    }
}

impl Rule {
    /// `None` for an unknown event, which [`Self::check`] refuses.
    fn kind(&self) -> Option<EventKind> {
        EventKind::from_name(self.event.get_ref())
    }

    fn check(&self, source: &ConfigFile) -> Result<()> {
        if self.kind().is_none() {
            let message = unknown_event_message(self.event.get_ref());
            return Err(source.error_at(&self.event, message));
        }
        // The clients drop a block that has no reason.
        if self.message.get_ref().trim().is_empty() {
            let message = "`message` is empty; say what the rule is for";
            return Err(source.error_at(&self.message, message));
        }
        if let Some(regex) = &self.matches {
            Pattern::check_syntax(regex.get_ref())
                .map_err(|cause| pattern_error(source, regex, &cause))?;
        } else if let Some(field) = &self.field {
            let message = "`field` says where `matches` looks; add `matches`";
            return Err(source.error_at(field, message));
        }
        Ok(())
    }

    fn condition_holds(&self, source: &ConfigFile, event: &Event) -> Result<bool> {
        let Some(regex) = &self.matches else {
            return Ok(true);
        };
        let pattern = Pattern::compile(regex.get_ref())
            .map_err(|cause| pattern_error(source, regex, &cause))?;
        let mut subject = event.as_json();
        if let Some(field) = &self.field {
            for key in field.get_ref().split('.') {
                subject = subject.get(key);
            }
        }
        Ok(pattern.matches_json(subject))
    }

    fn limitation_on(&self, client: ClaudeOrCodex) -> Option<String> {
        let kind = self.kind()?;
        let client_name = client.name();
        let event_name = kind.name();
        if !kind.exists_on(client) {
            Some(format!("{client_name} has no {event_name} event"))
        } else if kind.audience() == Audience::Nobody {
            Some(format!("{client_name} ignores answers to {event_name}"))
        } else if self.block && kind.block_method(client).is_none() {
            Some(format!(
                "{client_name} cannot block {event_name}, so the rule only sends its message"
            ))
        } else {
            None
        }
    }
}

/// Suggests the right spelling where only case and punctuation differ, as in `pre_tool_use`.
fn unknown_event_message(written: &str) -> String {
    let letters: String = written.chars().filter(|c| c.is_alphabetic()).collect();
    for kind in EventKind::ALL {
        if kind.name().eq_ignore_ascii_case(&letters) {
            return format!("unknown event {written:?}; write {:?}", kind.name());
        }
    }
    let known = events::list_names(&EventKind::ALL);
    format!("unknown event {written:?}; use one of {known}")
}

fn pattern_error(source: &ConfigFile, regex: &Spanned<String>, cause: &str) -> Error {
    source.error_at(regex, format!("`matches`: {cause}"))
}
