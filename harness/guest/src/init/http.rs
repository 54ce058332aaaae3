//! Just enough HTTP for a loopback server that answers once and closes.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::net::TcpStream;
use std::time::Duration;

use httparse::Status;
use tenterhook_core::util::text::clipped;

const MAX_HEADERS: usize = 128;
/// How much of a request's first line the journal keeps.
const MAX_LINE_CHARS: usize = 500;
const WRITE_LIMIT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Request {
    pub method: String,
    pub target: String,
    /// Their names are in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Request {
    /// The request, once all of it has come. What is not HTTP becomes one that no route accepts.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let mut slots = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut head = httparse::Request::new(&mut slots);
        let after_head = match head.parse(bytes) {
            Ok(Status::Complete(length)) => &bytes[length..],
            Ok(Status::Partial) => return None,
            Err(_) => {
                return Some(Self {
                    method: "(not HTTP)".into(),
                    ..Self::default()
                });
            }
        };

        let mut headers = BTreeMap::new();
        for header in head.headers.iter() {
            let value = String::from_utf8_lossy(header.value).into_owned();
            headers.insert(header.name.to_lowercase(), value);
        }
        let body = whole_body(&headers, after_head)?;
        Some(Self {
            method: head.method?.into(),
            target: head.path?.into(),
            headers,
            body: String::from_utf8_lossy(&body).into_owned(),
        })
    }

    /// The whole URL, which only a request to a proxy has as its target.
    pub fn url(&self) -> String {
        match self.headers.get("host") {
            Some(host) if self.target.starts_with('/') => format!("http://{host}{}", self.target),
            _ => self.target.clone(),
        }
    }

    /// Its method and target.
    pub fn line(&self) -> String {
        clipped(&format!("{} {}", self.method, self.target), MAX_LINE_CHARS)
    }
}

fn whole_body(headers: &BTreeMap<String, String>, bytes: &[u8]) -> Option<Vec<u8>> {
    if headers.contains_key("transfer-encoding") {
        return join_chunks(bytes);
    }
    let length = match headers.get("content-length") {
        Some(length) => length.parse().unwrap_or(0),
        None => 0,
    };
    bytes.get(..length).map(Vec::from)
}

fn join_chunks(mut bytes: &[u8]) -> Option<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let Ok(Status::Complete((start, size))) = httparse::parse_chunk_size(bytes) else {
            return None;
        };
        let (chunk, rest) = bytes[start..].split_at_checked(size.try_into().ok()?)?;
        if chunk.is_empty() {
            return Some(body);
        }
        body.extend(chunk);
        bytes = rest.get("\r\n".len()..)?;
    }
}

/// Grants a `CONNECT`. The request that it was for follows on the same connection.
pub fn open_tunnel(mut socket: &TcpStream) -> io::Result<()> {
    socket.write_all(b"HTTP/1.1 200 \r\n\r\n")
}

pub struct Response {
    status: u16,
    content_type: &'static str,
    body: String,
}

impl Response {
    pub fn json(status: u16, body: &str) -> Self {
        Self {
            status,
            content_type: "application/json",
            body: body.into(),
        }
    }

    pub fn success(content_type: &'static str, body: String) -> Self {
        Self {
            status: 200,
            content_type,
            body,
        }
    }

    /// An error in the form of a model's API.
    pub fn refusal() -> Self {
        let error = r#"{"type":"invalid_request_error","message":"refused by tenterhook"}"#;
        Self::json(400, &format!(r#"{{"type":"error","error":{error}}}"#))
    }

    pub fn send(&self, mut socket: &TcpStream) -> io::Result<()> {
        let text = format!(
            "HTTP/1.1 {} \r\n\
             content-type: {}\r\n\
             content-length: {}\r\n\
             connection: close\r\n\
             \r\n\
             {}",
            self.status,
            self.content_type,
            self.body.len(),
            self.body
        );
        socket.set_write_timeout(Some(WRITE_LIMIT))?;
        socket.write_all(text.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_complete_only_with_its_whole_body() {
        let sized = "POST /a HTTP/1.1\r\nContent-Length: 5\r\n\r\nhello";
        let chunked = "POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n\
                       2\r\nhe\r\n3\r\nllo\r\n0\r\n";
        for bytes in [sized, chunked].map(str::as_bytes) {
            assert!((0..bytes.len()).all(|end| Request::parse(&bytes[..end]).is_none()));
            assert_eq!(Request::parse(bytes).unwrap().body, "hello");
        }
    }
}
