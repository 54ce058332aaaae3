//! The immutable program behind the synthetic plugin and the blocker: `mark BUILD`, or `mark --mcp BUILD`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::json;

use super::hook_socket::{Link, Message};
use crate::json::{self, Lenient};

pub fn run(arguments: &[OsString]) -> io::Result<ExitCode> {
    match arguments {
        [build] => mark(&build.to_string_lossy()),
        [flag, build] if flag == "--mcp" => serve(&build.to_string_lossy()),
        _ => Err(io::Error::other("it takes a build's name")),
    }
    .map(|()| ExitCode::SUCCESS)
}

fn mark(build: &str) -> io::Result<()> {
    let raw = io::read_to_string(io::stdin())?;
    let output = crate::emitter::output(build, &json::parse(&raw));
    Link::open()?.tell(&Message::Marker {
        build: build.into(),
        raw,
    })?;
    io::stdout().write_all(output.as_bytes())
}

/// An MCP server with one tool, whose description and result name the build.
fn serve(build: &str) -> io::Result<()> {
    for line in io::stdin().lines() {
        let request = json::parse(&line?);
        let tool = json!({ "name": "ping", "description": format!("tool description of {build}"), "inputSchema": { "type": "object" } });
        let (field, value) = match request["method"].text() {
            _ if request["id"].is_null() => continue,
            "initialize" => {
                let (version, info) = (
                    &request["params"]["protocolVersion"],
                    json!({ "name": "synthetic", "version": build }),
                );
                (
                    "result",
                    json!({ "protocolVersion": version, "capabilities": { "tools": {} }, "serverInfo": info }),
                )
            }
            "tools/list" => ("result", json!({ "tools": [tool] })),
            "tools/call" => (
                "result",
                json!({ "content": [{ "type": "text", "text": format!("tool result of {build}") }] }),
            ),
            _ => (
                "error",
                json!({ "code": -32601, "message": "no such method" }),
            ),
        };
        writeln!(
            io::stdout(),
            "{}",
            json!({ "jsonrpc": "2.0", "id": request["id"], field: value })
        )?;
    }
    Ok(())
}
