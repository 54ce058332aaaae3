//! Recognises that the agent has already left a hand-off, so that it is not asked for another.

use super::activity::Activity;
use crate::json::Json;
use crate::pattern::Pattern;

const SKILL_NAME: &str = "hand-off";

/// What counts as a hand-off.
pub enum HandOffSign {
    /// The default: the agent used the plugin's skill.
    SkillUsed,
    /// `shared` in afk.toml matches a tool's name, input or result, or the agent's words.
    Pattern(Pattern),
}

impl HandOffSign {
    pub fn appears_in(&self, activity: &Activity) -> bool {
        match (self, activity) {
            (Self::SkillUsed, Activity::ToolCall { name, input }) => uses_skill(*name, *input),
            // Talk of the skill, or a listing that holds its file, is not a use of it.
            (Self::SkillUsed, Activity::Output(_)) => false,
            (Self::Pattern(pattern), Activity::ToolCall { name, input }) => {
                pattern.matches_json(*name) || matches_input(pattern, *input)
            }
            (Self::Pattern(pattern), Activity::Output(output)) => pattern.matches_json(*output),
        }
    }
}

fn matches_input(pattern: &Pattern, input: Json) -> bool {
    // Codex wraps a call's JSON arguments in a string.
    if let Some(text) = input.text()
        && let Some(arguments) = Json::parse(&text)
    {
        return pattern.matches_json(arguments);
    }
    pattern.matches_json(input)
}

/// Claude Code has a tool for skills. Elsewhere an agent uses one by reading its file.
fn uses_skill(tool_name: Json, input: Json) -> bool {
    if !tool_name.is("Skill") {
        return names_skill_file(input.raw());
    }
    let skill = input.get("skill").text().unwrap_or_default();
    // A plugin's skill is written `plugin:skill`.
    skill.rsplit(':').next() == Some(SKILL_NAME)
}

/// Looks for `hand-off/SKILL.md` in undecoded JSON, where the separator may be several backslashes.
fn names_skill_file(raw_input: &str) -> bool {
    // Few calls name any skill, and `contains` rules the rest out faster than `match_indices`.
    if !raw_input.contains("SKILL.md") {
        return false;
    }
    raw_input.match_indices("SKILL.md").any(|(index, _)| {
        let folder = raw_input[..index].trim_end_matches(['/', '\\']);
        folder.ends_with(SKILL_NAME)
    })
}
