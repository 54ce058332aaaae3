//! The MCP servers, over stdin and stdout: the synthetic plugin's own, and the stand-in for one of
//! the user's.

use std::fs;
use std::io::{self, Write};

use serde_json::{Value, json};
use tenterhook_core::client::McpAnswer;
use tenterhook_core::format::layout::MCP_ANSWER;
use tenterhook_core::util::json::{self, Lenient};

/// JSON-RPC's error code.
const METHOD_NOT_FOUND: i32 = -32601;
const QUESTION_ID: &str = "question";

/// It has one tool, whose description and result name the build.
pub fn serve_synthetic(build: &str) -> io::Result<()> {
    let tools = [tool("ping", &format!("tool description of {build}"))];
    let about = json!({ "name": "synthetic", "version": build });
    serve(&about, &tools, || {
        Ok(text_result(&format!("tool result of {build}")))
    })
}

/// Each of these tools takes any input, and answers as the plan last said.
pub fn serve_stand_in(names: impl Iterator<Item = impl AsRef<str>>) -> io::Result<()> {
    let tools = Vec::from_iter(names.map(|name| tool(name.as_ref(), "A stand-in.")));
    let about = json!({ "name": "stand-in", "version": "1" });
    serve(&about, &tools, answer_as_planned)
}

fn serve(about: &Value, tools: &[Value], call: impl Fn() -> io::Result<Value>) -> io::Result<()> {
    while let Some(request) = receive()? {
        // A notification gets no reply.
        if request["id"].is_null() {
            continue;
        }
        let mut reply = json!({ "id": request["id"] });
        match request["method"].text() {
            "initialize" => {
                reply["result"] = json!({
                    "protocolVersion": request["params"]["protocolVersion"],
                    "capabilities": { "tools": {} },
                    "serverInfo": about,
                });
            }
            "tools/list" => reply["result"] = json!({ "tools": tools }),
            "tools/call" => reply["result"] = call()?,
            _ => reply["error"] = json!({ "code": METHOD_NOT_FOUND, "message": "no such method" }),
        }
        send(reply)?;
    }
    Ok(())
}

fn answer_as_planned() -> io::Result<Value> {
    let answer: McpAnswer = serde_json::from_slice(&fs::read(MCP_ANSWER)?)?;
    if let Some(question) = &answer.question {
        ask_the_user(question)?;
    }
    let mut result = text_result(&answer.text);
    result["isError"] = json!(answer.is_error);
    Ok(result)
}

/// Waits for the answer, whatever it is.
fn ask_the_user(question: &str) -> io::Result<()> {
    let form = json!({ "type": "object", "properties": { "name": { "type": "string" } } });
    send(json!({
        "id": QUESTION_ID,
        "method": "elicitation/create",
        "params": { "message": question, "requestedSchema": form },
    }))?;
    while receive()?.is_some_and(|message| message["id"] != QUESTION_ID) {}
    Ok(())
}

fn tool(name: &str, description: &str) -> Value {
    json!({ "name": name, "description": description, "inputSchema": { "type": "object" } })
}

fn text_result(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

/// `None` once the client has hung up.
fn receive() -> io::Result<Option<Value>> {
    let line = io::stdin().lines().next().transpose()?;
    Ok(line.map(|line| json::parse(&line)))
}

fn send(mut message: Value) -> io::Result<()> {
    message["jsonrpc"] = json!("2.0");
    writeln!(io::stdout(), "{message}")
}
