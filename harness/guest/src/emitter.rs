//! The program behind the synthetic plugin and the blocker, which no run can change.
//!
//! `mark LABEL` is a hook that leaves a marker. `mark --mcp BUILD` is the synthetic plugin's MCP
//! server.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;
use std::{env, fs};

use tenterhook_core::format::layout::{BLOCKER_WORKS, MARKER_FIELD, MCP_STAND_IN_FLAG};
use tenterhook_core::hook::HookInput;
use tenterhook_core::hook::marker::{self, BLOCKER, ROW_CALL_PREFIX};
use tenterhook_core::util::json;

use crate::hook_socket::{Link, Message};
use crate::mcp_server;

pub fn run(arguments: &[OsString]) -> io::Result<ExitCode> {
    match arguments {
        [flag, tools @ ..] if flag == MCP_STAND_IN_FLAG => {
            mcp_server::serve_stand_in(tools.iter().map(|tool| tool.to_string_lossy()))?;
        }
        [label] => leave_marker(&label.to_string_lossy())?,
        [flag, build] if flag == "--mcp" => mcp_server::serve_synthetic(&build.to_string_lossy())?,
        _ => return Err(io::Error::other("it takes a build's name")),
    }
    Ok(ExitCode::SUCCESS)
}

fn leave_marker(label: &str) -> io::Result<()> {
    let raw = io::read_to_string(io::stdin())?;
    let input = json::parse(&raw);
    let field = env::var(MARKER_FIELD).ok();
    let output = marker::stdout(label, HookInput(&input), field.as_deref());
    if label == BLOCKER && HookInput(&input).call().starts_with(ROW_CALL_PREFIX) {
        fs::write(BLOCKER_WORKS, "")?;
    }
    Link::open()?.tell(&Message::Marker {
        build: label.into(),
        raw,
    })?;
    io::stdout().write_all(output.as_bytes())
}
