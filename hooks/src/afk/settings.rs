//! `.tenterhook/afk.toml`: the threshold, the wording and what counts as a hand-off.

use std::path::Path;

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde::Deserialize;
use toml::Spanned;

use super::turn::{Act, Turn};
use crate::config::ConfigFile;
use crate::error::Result;
use crate::json::Json;
use crate::pattern::Pattern;

const DEFAULT_MESSAGE: &str = "The user has been away for about {hours} hours while you worked. \
    Before you stop, use the hand-off skill to leave them a short hand-off.";

pub struct Settings {
    after: SignedDuration,
    message: String,
    pub shared: Shared,
}

pub enum Shared {
    SkillUsed,
    Matching(Pattern),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    after: Option<Spanned<toml::Value>>,
    message: Option<Spanned<String>>,
    shared: Option<Spanned<String>>,
}

impl Settings {
    pub fn load(project: &Path) -> Result<Self> {
        let mut settings = Self {
            after: SignedDuration::from_hours(1),
            message: DEFAULT_MESSAGE.into(),
            shared: Shared::SkillUsed,
        };
        let Some(file) = ConfigFile::find(project, "afk.toml")? else {
            return Ok(settings);
        };
        let written: Written = file.parse()?;
        if let Some(after) = written.after {
            settings.after = after
                .get_ref()
                .as_str()
                .and_then(parse_duration)
                .ok_or_else(|| {
                    file.error_at(
                        &after,
                        r#"`after` needs a length of time with its unit, such as "1h" or "45m""#,
                    )
                })?;
        }
        if let Some(message) = written.message {
            // The clients drop a block that has no reason.
            if message.get_ref().trim().is_empty() {
                return Err(file.error_at(
                    &message,
                    "`message` is empty; write one, or remove the line",
                ));
            }
            settings.message = message.into_inner();
        }
        if let Some(shared) = written.shared {
            let pattern = Pattern::check_syntax(shared.get_ref())
                .and_then(|()| Pattern::compile(shared.get_ref()));
            let pattern =
                pattern.map_err(|cause| file.error_at(&shared, format!("`shared`: {cause}")))?;
            if pattern.matches_empty_text() {
                return Err(file.error_at(
                    &shared,
                    "`shared` matches empty text; make it match only a hand-off",
                ));
            }
            settings.shared = Shared::Matching(pattern);
        }
        Ok(settings)
    }

    /// How long the user has been away, once that is long enough.
    pub fn absence(&self, turn: Turn, now: Timestamp) -> Option<SignedDuration> {
        Some(now.duration_since(turn.prompted)).filter(|away| *away >= self.after)
    }

    /// What to tell the agent, if anything. Of the transcript, only the elapsed time goes into it.
    pub fn nudge(&self, turn: Turn, now: Timestamp) -> Option<String> {
        let away = self
            .absence(turn, now)
            .filter(|_| turn.worked && !turn.shared)?;
        Some(
            self.message
                .replace("{hours}", &format!("{:.1}", away.as_secs_f64() / 3600.0)),
        )
    }
}

fn parse_duration(text: &str) -> Option<SignedDuration> {
    let span: Span = text.trim().to_ascii_lowercase().parse().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours())
        .ok()
        .filter(|duration| !duration.is_negative())
}

impl Shared {
    pub fn is_shown_by(&self, act: &Act) -> bool {
        match (self, act) {
            (Self::SkillUsed, Act::Call { name, input }) => uses_skill(*name, *input),
            // Talk of the skill, or a listing that holds its file, is not a use of it.
            (Self::SkillUsed, Act::Output(_)) => false,
            (Self::Matching(pattern), Act::Call { name, input }) => {
                // Codex wraps a call's arguments in a string.
                let wrapped = input.text();
                let input = wrapped.as_deref().and_then(Json::parse).unwrap_or(*input);
                [*name, input]
                    .into_iter()
                    .any(|part| !part.is_null() && pattern.matches_json(part))
            }
            (Self::Matching(pattern), Act::Output(output)) => {
                !output.is_null() && pattern.matches_json(*output)
            }
        }
    }
}

/// Claude Code has a tool for skills. Elsewhere an agent uses one by reading its file.
fn uses_skill(name: Json, input: Json) -> bool {
    if name.is("Skill") {
        return input
            .get("skill")
            .text()
            .is_some_and(|skill| skill.rsplit(':').next() == Some("hand-off"));
    }
    let text = input.raw();
    text.contains("SKILL.md")
        && text.match_indices("SKILL.md").any(|(at, _)| {
            text[..at]
                .trim_end_matches(['/', '\\'])
                .ends_with("hand-off")
        })
}
