//! The floor's stand-in model: it gives the recorded replies in order, and parses no request body.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

const BUFFER_SIZE: usize = 64 * 1024;

#[derive(Clone)]
pub struct Model {
    /// The content block of each reply that is still to be given.
    replies: Arc<Mutex<VecDeque<Value>>>,
}

impl Model {
    /// Serves, in other threads, until the process ends.
    pub fn serve(address: &str, replies: Vec<Value>) -> io::Result<Self> {
        let listener = TcpListener::bind(address)?;
        let replies = Arc::new(Mutex::new(replies.into()));
        let model = Self { replies };
        let server = model.clone();
        thread::spawn(move || server.accept_all(&listener));
        Ok(model)
    }

    pub fn replies_left(&self) -> usize {
        self.replies.lock().unwrap().len()
    }

    fn accept_all(&self, listener: &TcpListener) {
        for stream in listener.incoming().flatten() {
            let model = self.clone();
            thread::spawn(move || model.answer_all(&stream));
        }
    }

    fn answer_all(&self, mut stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::with_capacity(BUFFER_SIZE, stream);
        while let Some(request_line) = read_request(&mut reader)? {
            let response = match self.reply_to(&request_line) {
                Some(events) => http_response("200 OK", &events),
                None => http_response("400 Bad Request", ""),
            };
            stream.write_all(response.as_bytes())?;
        }
        Ok(())
    }

    fn reply_to(&self, request_line: &str) -> Option<String> {
        if !request_line.starts_with("POST /v1/messages?") {
            return None;
        }
        let mut replies = self.replies.lock().unwrap();
        let block = replies.pop_front()?;
        Some(event_stream(&block, replies.len()))
    }
}

/// Reads one request, and returns its first line. None once the connection has closed.
fn read_request(reader: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut lines = reader.by_ref().lines();
    let Some(request_line) = lines.next().transpose()? else {
        return Ok(None);
    };
    let mut body_length = 0;
    for line in lines {
        let header = line?.to_lowercase();
        if header.is_empty() {
            break;
        }
        if let Some(length) = header.strip_prefix("content-length: ") {
            body_length = length.parse().map_err(io::Error::other)?;
        }
    }
    io::copy(&mut reader.take(body_length), &mut io::sink())?;
    Ok(Some(request_line))
}

fn http_response(status: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 {status}\r\n\
        content-type: text/event-stream\r\n\
        content-length: {length}\r\n\r\n{body}"
    )
}

/// A reply of one content block, as the Messages API streams it.
fn event_stream(block: &Value, serial: usize) -> String {
    let mut empty_block = block.clone();
    let delta;
    let stop_reason;
    if block["type"] == "tool_use" {
        empty_block["input"] = json!({});
        delta = json!({ "type": "input_json_delta", "partial_json": block["input"].to_string() });
        stop_reason = "tool_use";
    } else {
        empty_block["text"] = json!("");
        delta = json!({ "type": "text_delta", "text": block["text"] });
        stop_reason = "end_turn";
    }
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message = json!({
        "id": format!("msg_{serial}"),
        "type": "message",
        "role": "assistant",
        "model": "claude-opus-5-5",
        "content": [],
        "usage": usage,
    });
    let mut stream = String::new();
    for event in [
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": empty_block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ] {
        let name = event["type"].as_str().unwrap_or_default();
        stream += &format!("event: {name}\ndata: {event}\n\n");
    }
    stream
}
