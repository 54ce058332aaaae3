//! Why a declaration cannot fire on this client: it names an event, a tool or a value that the
//! client does not have, or is of a kind that the client does not run there.
//!
//! A near miss of something that the client has is a fault. Anything else may be meant for another
//! client or version, and is only reported as not exercised.

use crate::evidence::Facts;
use crate::format::Format;
use crate::hook::{Declaration, MatcherTarget, Trigger, matcher};
use crate::util::text::near_miss;
use crate::verdict::fault::{Fault, Lack, MatcherMistake};

/// A shorter word may begin one of an event's values by chance.
const MIN_PREFIX_LENGTH: usize = 4;

pub struct FaultAtLine {
    pub fault: Fault,
    /// Of the declaration's part that is at fault, such as its event or its matcher.
    pub line: usize,
}

pub fn why_dead(facts: &Facts<'_>, hook: &Declaration) -> Option<FaultAtLine> {
    if let Some(fault) = event_fault(facts, hook) {
        return Some(FaultAtLine {
            fault,
            line: hook.event_line,
        });
    }
    let choices = Choices::of(facts, hook);
    if let Some(fault) = choices.condition_fault(hook) {
        return Some(FaultAtLine {
            fault,
            line: hook.line,
        });
    }
    if let Some(fault) = choices.matcher_fault(&hook.matcher) {
        return Some(FaultAtLine {
            fault: missed_own_agent(facts, hook).unwrap_or(fault),
            line: hook.matcher_line,
        });
    }
    Some(FaultAtLine {
        fault: handler_fault(facts, hook)?,
        line: hook.line,
    })
}

/// A client puts the plugin's name before that of an agent which the plugin brings.
fn missed_own_agent(facts: &Facts<'_>, hook: &Declaration) -> Option<Fault> {
    let spec = facts.spec;
    let mut firings = spec.event(&hook.event).firings.iter();
    let sees_agents = firings.any(|firing| firing.trigger == Trigger::Subagent);
    if !sees_agents || spec.is_project() || spec.format == Format::V1 {
        return None;
    }
    let paths = spec.inputs.folder(hook.folder)?.files.keys();
    let agent = paths
        .filter_map(|path| path.strip_prefix("agents/")?.strip_suffix(".md"))
        .find(|agent| matcher::selects(&hook.matcher, agent))?;
    let full_name = format!("{}:{agent}", spec.plugin_of(hook.folder).name);
    (!matcher::selects(&hook.matcher, &full_name)).then_some(Fault::MissesOwnAgent(full_name))
}

fn handler_fault(facts: &Facts<'_>, hook: &Declaration) -> Option<Fault> {
    let dialect = facts.spec.client.dialect;
    if !dialect.runs_form_on_event(hook) {
        return Some(Fault::FormNotRunOnEvent(hook.form));
    }
    if let Some(lack) = shell_lacked(facts, hook) {
        return Some(Fault::Lacked(lack));
    }
    let listing = facts.frames.listings.first()?;
    let is_run_as_a_rule = facts.spec.client.hook_forms.contains(&hook.form);
    if !listing.fact.is_empty() || facts.spec.is_project() || !is_run_as_a_rule {
        return None;
    }
    let manifest = dialect.overriding_manifest(facts.spec.inputs.folder(hook.folder)?)?;
    Some(Fault::HiddenByManifest(manifest))
}

/// The shell that the hook asks for, if the sandbox was not given it.
pub(super) fn shell_lacked(facts: &Facts<'_>, hook: &Declaration) -> Option<Lack> {
    let shell = facts.spec.client.dialect.other_shell(hook)?;
    let was_added = facts.spec.inputs.added.iter().any(|added| added == shell);
    (facts.spec.format >= Format::V2 && !was_added).then(|| Lack::Program(shell.into()))
}

fn event_fault(facts: &Facts<'_>, hook: &Declaration) -> Option<Fault> {
    let table = facts.spec.client.events;
    // The running client's own list comes first, since the table is of one version.
    let mut known: Vec<&str> = facts
        .frames
        .known_events
        .iter()
        .map(String::as_str)
        .collect();
    if known.is_empty() {
        known = table.names().collect();
    }
    if known.contains(&hook.event.as_str()) {
        return None;
    }
    let is_real_elsewhere = table.find(&hook.event).is_some() || table.is_foreign(&hook.event);
    match near_miss(&hook.event, known) {
        Some(meant) if !is_real_elsewhere => Some(Fault::MisspeltEvent {
            meant: meant.into(),
        }),
        _ => Some(Fault::UnknownEvent),
    }
}

/// All that a matcher on the hook's event could be compared with. It is empty if that is unknown.
struct Choices<'f> {
    values: Vec<&'f str>,
    are_tools: bool,
    syntax: matcher::Syntax,
}

impl<'f> Choices<'f> {
    fn of(facts: &'f Facts<'_>, hook: &Declaration) -> Self {
        let target = facts.spec.event(&hook.event).matcher;
        let dialect = facts.spec.client.dialect;
        let tools = facts.frames.tools.iter().map(String::as_str);
        let values = match target {
            MatcherTarget::ToolName => {
                Vec::from_iter(tools.filter(|tool| dialect.knows_tool_as(hook, tool)))
            }
            MatcherTarget::OneOf(values) => values.to_vec(),
            MatcherTarget::Unknown => Vec::new(),
        };
        Self {
            values,
            are_tools: target == MatcherTarget::ToolName,
            syntax: dialect.matcher_syntax(hook),
        }
    }

    fn condition_fault(&self, hook: &Declaration) -> Option<Fault> {
        let tool = hook.condition()?.split('(').next()?;
        if !self.are_tools || self.values.contains(&tool) {
            return None;
        }
        let meant = near_miss(tool, self.values.iter().copied())?;
        Some(Fault::MisspeltCondition {
            meant: meant.into(),
        })
    }

    fn matcher_fault(&self, written: &str) -> Option<Fault> {
        if self.values.is_empty() || self.syntax.selects_any(written, &self.values) {
            return None;
        }
        let matcher = written.to_owned();
        Some(match self.mistake_in(written) {
            Some(mistake) => Fault::MatcherNeverMatches { matcher, mistake },
            None if self.are_tools => Fault::MatchesNoTool {
                matcher,
                is_for_mcp: is_for_mcp(written),
            },
            None => Fault::MatchesNoAction { matcher },
        })
    }

    fn mistake_in(&self, written: &str) -> Option<MatcherMistake> {
        let real_words = words(written).filter(|word| self.values.contains(word));
        let names: Vec<String> = real_words.map(String::from).collect();
        if let Some(tool) = names.first()
            && written.contains(&format!("{tool}("))
        {
            return Some(MatcherMistake::PermissionRule { tool: tool.clone() });
        }
        if matcher::is_broken(written) || self.syntax.lacks_star_for(written) {
            return Some(MatcherMistake::InvalidRegex);
        }
        if matcher::looks_around(written) {
            return Some(MatcherMistake::LookAround);
        }
        if let Some(server) = self.bare_server(written) {
            return Some(MatcherMistake::BareServer(server.into()));
        }
        // The user's MCP servers are not here, so any name of one may be right.
        if is_for_mcp(written) {
            return None;
        }
        if !names.is_empty() {
            return Some(MatcherMistake::BadList { names });
        }
        let meant = words(written).find_map(|word| self.slip_for(word))?;
        Some(MatcherMistake::Misspelt {
            meant: meant.into(),
        })
    }

    /// The first name of a list in which each is an MCP server's, with no tool after it.
    fn bare_server<'m>(&self, written: &'m str) -> Option<&'m str> {
        let names = self.syntax.exact_names(written)?;
        let mut servers = names.iter().map(|name| name.strip_prefix("mcp__"));
        let are_all_bare =
            servers.all(|server| server.is_some_and(|it| !it.is_empty() && !it.contains("__")));
        (self.are_tools && are_all_bare).then(|| names[0])
    }

    fn slip_for(&self, word: &str) -> Option<&'f str> {
        let mut values = self.values.iter().copied();
        if let Some(meant) = near_miss(word, values.clone()) {
            return Some(meant);
        }
        // An event's own values are few, so there a word that begins one is a slip too.
        if self.are_tools || word.len() < MIN_PREFIX_LENGTH {
            return None;
        }
        values.find(|value| value.starts_with(word))
    }
}

fn words(matcher: &str) -> impl Iterator<Item = &str> {
    matcher
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

fn is_for_mcp(matcher: &str) -> bool {
    matcher.contains("mcp_")
}
