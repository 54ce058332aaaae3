//! An audit's part of a report.

use schemars::JsonSchema;
use serde::Serialize;

use crate::advice;
use crate::client::Profile;
use crate::format::audit::Behaviour;
use crate::util::text::clipped;
use crate::verdict::{Audit, AuditedActor, Who};

const MAX_CONTEXT_CHARS: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct AuditSummary {
    /// Each hook and MCP server.
    pub actors: Vec<ActorLine>,
    /// With `--from`: what the old build did not do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added: Option<Behaviour>,
    /// And what only the old build did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped: Option<Behaviour>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct ActorLine {
    /// A hook's event and matcher, or a server's name.
    pub name: String,
    /// `FILE:LINE`.
    pub declared_at: Option<String>,
    pub command: String,
    pub ran: bool,
    /// Of its slowest run.
    pub ms: Option<u64>,
    pub behaviour: Behaviour,
    /// The start of the longest text that it added to the model's context.
    pub context: Option<String>,
    /// A sentence for each way in which it was not seen whole.
    pub not_exercised: Vec<String>,
    /// The `seq` of the rows of its trees.
    pub rows: Vec<usize>,
}

impl AuditSummary {
    pub fn of(audit: &Audit, client: &Profile) -> Self {
        Self {
            actors: audit.actors.iter().map(|it| line_of(it, client)).collect(),
            added: audit.added.clone(),
            dropped: audit.dropped.clone(),
        }
    }
}

fn line_of(actor: &AuditedActor, client: &Profile) -> ActorLine {
    let (matcher, command) = match &actor.who {
        Who::Hook(hook) => (hook.matcher.as_str(), hook.command.clone()),
        Who::Server(server) => ("", server.url.clone().unwrap_or(server.argv.join(" "))),
        Who::UndeclaredHook(command) | Who::OtherProcess(command) => ("", command.clone()),
    };
    let place = actor.who.file_and_line();
    let context = actor.context.as_deref();
    ActorLine {
        name: format!("{} {matcher}", actor.who.name()).trim().into(),
        declared_at: place.map(|(file, line)| format!("{file}:{line}")),
        command,
        ran: actor.has_run,
        ms: actor.ms,
        behaviour: actor.behaviour.clone(),
        context: context.map(|text| clipped(text, MAX_CONTEXT_CHARS)),
        not_exercised: advice::audit::gaps(actor, client),
        rows: actor.rows.clone(),
    }
}
