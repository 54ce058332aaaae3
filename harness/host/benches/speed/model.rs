//! The floor's model: gives the recorded replies in order, and parses no request body.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::script::text;

type Replies = Mutex<VecDeque<Value>>;

/// Serves until the process ends. The function that it returns counts the replies that are left.
pub fn serve(address: &str, replies: Vec<Value>) -> io::Result<impl Fn() -> usize + use<>> {
    let listener = TcpListener::bind(address)?;
    let replies = Arc::new(Replies::new(replies.into()));
    let shared = Arc::clone(&replies);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let replies = Arc::clone(&shared);
            std::thread::spawn(move || converse(&stream, &replies));
        }
    });
    Ok(move || replies.lock().unwrap().len())
}

fn converse(mut stream: &TcpStream, replies: &Replies) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::with_capacity(1 << 16, stream);
    loop {
        let head: Vec<String> = (&mut reader)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let Some(request) = head.first() else {
            return Ok(());
        };
        let length = head.iter().find_map(|line| {
            line.to_lowercase()
                .strip_prefix("content-length: ")?
                .parse()
                .ok()
        });
        io::copy(
            &mut (&mut reader).take(length.unwrap_or(0)),
            &mut io::sink(),
        )?;
        let next = request.starts_with("POST /v1/messages?").then(|| {
            let mut replies = replies.lock().unwrap();
            replies
                .pop_front()
                .map(|block| events(&block, replies.len()))
        });
        let (status, body) = next
            .flatten()
            .map_or(("400 Bad Request", String::new()), |body| ("200 OK", body));
        let head = format!(
            "HTTP/1.1 {status}\r\ncontent-type: text/event-stream\r\ncontent-length: {}",
            body.len()
        );
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
    }
}

fn events(block: &Value, serial: usize) -> String {
    let (mut opening, usage) = (
        block.clone(),
        json!({ "input_tokens": 1, "output_tokens": 1 }),
    );
    let (delta, stop_reason) = if block["type"] == "tool_use" {
        opening["input"] = json!({});
        (
            json!({ "type": "input_json_delta", "partial_json": block["input"].to_string() }),
            "tool_use",
        )
    } else {
        opening["text"] = json!("");
        (
            json!({ "type": "text_delta", "text": block["text"] }),
            "end_turn",
        )
    };
    let message = json!({
        "id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": "claude-opus-5-5",
        "content": [], "usage": usage,
    });
    [
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": opening }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
    .map(|event| format!("event: {}\ndata: {event}\n\n", text(&event["type"])))
    .concat()
}
