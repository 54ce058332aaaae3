//! Just enough HTTP for a loopback server that answers once and closes.

use std::collections::BTreeMap;
use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

pub struct Request {
    pub method: String,
    pub target: String,
    /// Names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Request {
    pub fn line(&self) -> String {
        crate::text::clipped(&format!("{} {}", self.method, self.target), 500)
    }
}

/// The request, once all of it has come. What is not HTTP becomes a request that no route accepts.
pub fn parse(bytes: &[u8]) -> Option<Request> {
    let mut slots = [httparse::EMPTY_HEADER; 128];
    let mut head = httparse::Request::new(&mut slots);
    let start = match head.parse(bytes) {
        Ok(httparse::Status::Complete(start)) => start,
        Ok(httparse::Status::Partial) => return None,
        Err(_) => {
            return Some(Request {
                method: "(not HTTP)".into(),
                target: String::new(),
                headers: BTreeMap::new(),
                body: String::new(),
            });
        }
    };
    let header = |header: &httparse::Header<'_>| {
        (
            header.name.to_lowercase(),
            String::from_utf8_lossy(header.value).into_owned(),
        )
    };
    let headers: BTreeMap<String, String> = head.headers.iter().map(header).collect();
    let body = match headers.get("transfer-encoding") {
        Some(_) => unchunk(&bytes[start..])?,
        None => bytes[start..]
            .get(
                ..headers
                    .get("content-length")
                    .and_then(|length| length.parse().ok())
                    .unwrap_or(0),
            )?
            .to_vec(),
    };
    let body = String::from_utf8_lossy(&body).into_owned();
    Some(Request {
        method: head.method?.into(),
        target: head.path?.into(),
        headers,
        body,
    })
}

fn unchunk(mut bytes: &[u8]) -> Option<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let httparse::Status::Complete((start, size)) = httparse::parse_chunk_size(bytes).ok()?
        else {
            return None;
        };
        let (chunk, rest) = bytes[start..].split_at_checked(usize::try_from(size).ok()?)?;
        if chunk.is_empty() {
            return Some(body);
        }
        body.extend(chunk);
        bytes = rest.get(2..)?;
    }
}

/// A peer that has gone away is its own business, so errors are dropped.
pub fn respond(mut stream: &TcpStream, status: u16, kind: &str, body: &str) {
    let head = format!(
        "HTTP/1.1 {status} \r\ncontent-type: {kind}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
        body.len()
    );
    let _ = stream
        .set_write_timeout(Some(Duration::from_secs(10)))
        .and_then(|()| stream.write_all((head + body).as_bytes()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_complete_only_with_its_whole_body() {
        let sized = &b"POST /a HTTP/1.1\r\nContent-Length: 5\r\n\r\nhello"[..];
        let chunked =
            b"POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n";
        for bytes in [sized, chunked] {
            assert!((0..bytes.len()).all(|end| parse(&bytes[..end]).is_none()));
            assert_eq!(parse(bytes).unwrap().body, "hello");
        }
    }
}
