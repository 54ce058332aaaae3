//! The program behind the synthetic plugin and the blocker, which no run can change.
//!
//! `mark LABEL` is a hook that leaves a marker. `mark --mcp BUILD` is the synthetic plugin's MCP
//! server.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::{Value, json};
use tenterhook_core::hook::{HookInput, marker};
use tenterhook_core::util::json::{self, Lenient};

use crate::hook_socket::{Link, Message};

/// JSON-RPC's error code.
const METHOD_NOT_FOUND: i32 = -32601;

pub fn run(arguments: &[OsString]) -> io::Result<ExitCode> {
    match arguments {
        [label] => leave_marker(&label.to_string_lossy())?,
        [flag, build] if flag == "--mcp" => serve_mcp(&build.to_string_lossy())?,
        _ => return Err(io::Error::other("it takes a build's name")),
    }
    Ok(ExitCode::SUCCESS)
}

fn leave_marker(label: &str) -> io::Result<()> {
    let raw = io::read_to_string(io::stdin())?;
    let output = marker::stdout(label, HookInput(&json::parse(&raw)));
    Link::open()?.tell(&Message::Marker {
        build: label.into(),
        raw,
    })?;
    io::stdout().write_all(output.as_bytes())
}

fn serve_mcp(build: &str) -> io::Result<()> {
    for line in io::stdin().lines() {
        let request = json::parse(&line?);
        // A notification gets no reply.
        if request["id"].is_null() {
            continue;
        }
        let mut reply = json!({ "jsonrpc": "2.0", "id": request["id"] });
        match mcp_result(build, &request) {
            Some(result) => reply["result"] = result,
            None => {
                reply["error"] = json!({ "code": METHOD_NOT_FOUND, "message": "no such method" });
            }
        }
        writeln!(io::stdout(), "{reply}")?;
    }
    Ok(())
}

/// The server has one tool, whose description and result name the build.
fn mcp_result(build: &str, request: &Value) -> Option<Value> {
    match request["method"].text() {
        "initialize" => Some(json!({
            "protocolVersion": request["params"]["protocolVersion"],
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "synthetic", "version": build },
        })),
        "tools/list" => {
            let tool = json!({
                "name": "ping",
                "description": format!("tool description of {build}"),
                "inputSchema": { "type": "object" },
            });
            Some(json!({ "tools": [tool] }))
        }
        "tools/call" => {
            let text = format!("tool result of {build}");
            Some(json!({ "content": [{ "type": "text", "text": text }] }))
        }
        _ => None,
    }
}
