//! `.tenterhook/rules.toml`: parsing, checking and matching.

use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::events::{self, Block, Channel};
use crate::client::ClaudeOrCodex;
use crate::config::ConfigFile;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::pattern::Pattern;

pub const NAME: &str = "rules.toml";

pub struct Rules {
    file: ConfigFile,
    rules: Vec<Rule>,
}

pub struct Matched {
    pub message: String,
    pub block: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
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
    matches: Option<Spanned<String>>,
    field: Option<Spanned<String>>,
}

impl Rules {
    pub fn load(project: &Path) -> Result<Option<Self>> {
        let Some(file) = ConfigFile::find(project, NAME)? else {
            return Ok(None);
        };
        let rules = file.parse::<Written>()?.rule;
        rules.iter().try_for_each(|rule| rule.check(&file))?;
        Ok(Some(Self { file, rules }))
    }

    pub fn count(&self) -> usize {
        self.rules.len()
    }

    /// The rules that apply, in file order. Only this event's expressions are compiled.
    pub fn matching(&self, name: &str, event: &Event) -> Result<Vec<Matched>> {
        let mut matched = Vec::new();
        for rule in self
            .rules
            .iter()
            .filter(|rule| rule.event.get_ref() == name)
        {
            if rule.applies(&self.file, event)? {
                matched.push(Matched {
                    message: rule.message.get_ref().clone(),
                    block: rule.block,
                });
            }
        }
        Ok(matched)
    }

    /// The rules that are well formed but cannot do, on this client, what they ask.
    pub fn without_effect(&self, client: ClaudeOrCodex) -> Vec<Error> {
        let notes = self.rules.iter().filter_map(|rule| {
            let (client_name, event) = (client.name(), rule.event.get_ref());
            let note = match events::abilities(client, event) {
                None => format!("{client_name} has no {event} event"),
                Some(can) if can.channel == Channel::Nobody => {
                    format!("{client_name} ignores answers to {event}")
                }
                Some(can) if rule.block && can.block == Block::Impossible => {
                    format!(
                        "{client_name} cannot block {event}, so the rule only sends its message"
                    )
                }
                Some(_) => return None,
            };
            Some(self.file.error_at(&rule.event, note))
        });
        notes.collect()
    }
}

impl Rule {
    fn check(&self, file: &ConfigFile) -> Result<()> {
        let event = self.event.get_ref();
        if !events::all().any(|known| known == event) {
            let letters = event.replace(|character: char| !character.is_alphabetic(), "");
            let remedy = match events::all().find(|known| known.eq_ignore_ascii_case(&letters)) {
                Some(known) => format!("write {known:?}"),
                None => format!(
                    "use one of {}",
                    events::all().collect::<Vec<_>>().join(", ")
                ),
            };
            return Err(file.error_at(&self.event, format!("unknown event {event:?}; {remedy}")));
        }
        // The clients drop a block that has no reason.
        if self.message.get_ref().trim().is_empty() {
            return Err(file.error_at(
                &self.message,
                "`message` is empty; say what the rule is for",
            ));
        }
        match (&self.matches, &self.field) {
            (Some(source), _) => Pattern::check_syntax(source.get_ref())
                .map_err(|cause| bad_pattern(file, source, &cause)),
            (None, Some(field)) => {
                Err(file.error_at(field, "`field` says where `matches` looks; add `matches`"))
            }
            (None, None) => Ok(()),
        }
    }

    fn applies(&self, file: &ConfigFile, event: &Event) -> Result<bool> {
        let Some(source) = &self.matches else {
            return Ok(true);
        };
        let pattern = Pattern::compile(source.get_ref())
            .map_err(|cause| bad_pattern(file, source, &cause))?;
        let keys = self
            .field
            .iter()
            .flat_map(|field| field.get_ref().split('.'));
        let subject = keys.fold(event.as_json(), |value, key| value.get(key));
        Ok(!subject.is_null() && pattern.matches_json(subject))
    }
}

fn bad_pattern(file: &ConfigFile, source: &Spanned<String>, cause: &str) -> Error {
    file.error_at(source, format!("`matches`: {cause}"))
}
