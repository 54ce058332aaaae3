//! Stand-ins for the user's MCP servers: how a plan has a client start them, and tells them what
//! to answer.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::op::Op;
use crate::format::layout::{EMITTER, MCP_ANSWER, MCP_STAND_IN_FLAG};
use crate::scenario::{McpTool, Step};

/// What a stand-in server does with the next call of any of its tools.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct McpAnswer {
    pub text: String,
    pub is_error: bool,
    /// It first asks the user this.
    pub question: Option<String>,
}

impl McpAnswer {
    pub fn of_step(step: &Step) -> Option<Self> {
        let reply = step.written.mcp_reply.as_ref()?;
        Some(Self {
            text: reply.text.clone(),
            is_error: reply.error,
            question: None,
        })
    }

    /// The op that leaves it where the servers look.
    pub fn written(&self) -> Op {
        Op::write(MCP_ANSWER.into(), json!(self))
    }
}

/// By name, the `command` and `args` of each server that these tools need.
pub fn stand_in_servers<'a>(tools: impl Iterator<Item = McpTool<'a>>) -> BTreeMap<&'a str, Value> {
    let mut tools_by_server: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for McpTool { server, tool } in tools {
        tools_by_server.entry(server).or_default().insert(tool);
    }
    let mut servers = BTreeMap::new();
    for (server, tools) in tools_by_server {
        let mut args = vec![MCP_STAND_IN_FLAG];
        args.extend(tools);
        servers.insert(server, json!({ "command": EMITTER, "args": args }));
    }
    servers
}
