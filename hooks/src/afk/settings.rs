//! Loads and checks `.tenterhook/afk.toml`. The file and each of its keys are optional.

use std::path::Path;

use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::Deserialize;
use toml::Spanned;

use super::hand_off::HandOffSign;
use crate::config::ConfigFile;
use crate::error::Result;
use crate::pattern::Pattern;

const DEFAULT_MESSAGE: &str = "The user has been away for about {hours} hours while you worked. \
    Before you stop, use the hand-off skill to leave them a short hand-off.";

pub struct Settings {
    /// How old the last prompt must be for the user to count as away.
    pub min_absence: SignedDuration,
    /// The nudge, in which `{hours}` stands for the absence.
    pub message: String,
    pub hand_off: HandOffSign,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SettingsToml {
    /// Of any type, so that `after = 60` gets the advice to add a unit.
    after: Option<Spanned<toml::Value>>,
    message: Option<Spanned<String>>,
    shared: Option<Spanned<String>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            min_absence: SignedDuration::from_hours(1),
            message: DEFAULT_MESSAGE.to_owned(),
            hand_off: HandOffSign::SkillUsed,
        }
    }
}

impl Settings {
    pub fn load(project: &Path) -> Result<Self> {
        let mut settings = Self::default();
        let Some(file) = ConfigFile::find(project, "afk.toml")? else {
            return Ok(settings);
        };
        let written: SettingsToml = file.parse()?;
        if let Some(after) = &written.after {
            settings.min_absence = parse_after(&file, after)?;
        }
        if let Some(message) = written.message {
            // The clients drop a block that has no reason.
            if message.get_ref().trim().is_empty() {
                let advice = "`message` is empty; write one, or remove the line";
                return Err(file.error_at(&message, advice));
            }
            settings.message = message.into_inner();
        }
        if let Some(shared) = &written.shared {
            settings.hand_off = HandOffSign::Pattern(compile_shared(&file, shared)?);
        }
        Ok(settings)
    }
}

fn parse_after(file: &ConfigFile, after: &Spanned<toml::Value>) -> Result<SignedDuration> {
    if let Some(text) = after.get_ref().as_str()
        && let Ok(span) = text.trim().to_ascii_lowercase().parse::<Span>()
        && let Ok(duration) = span.to_duration(SpanRelativeTo::days_are_24_hours())
        && !duration.is_negative()
    {
        return Ok(duration);
    }
    let advice = r#"`after` needs a length of time with its unit, such as "1h" or "45m""#;
    Err(file.error_at(after, advice))
}

fn compile_shared(file: &ConfigFile, shared: &Spanned<String>) -> Result<Pattern> {
    let source = shared.get_ref();
    let pattern = Pattern::check_syntax(source)
        .and_then(|()| Pattern::compile(source))
        .map_err(|cause| file.error_at(shared, format!("`shared`: {cause}")))?;
    // Such a pattern would find a hand-off in nearly any turn, and silence the hook.
    if pattern.matches_empty_text() {
        let advice = "`shared` matches empty text; make it match only a hand-off";
        return Err(file.error_at(shared, advice));
    }
    Ok(pattern)
}
