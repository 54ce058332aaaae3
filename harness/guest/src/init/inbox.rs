//! Reads from a socket without blocking, and gathers the bytes until they make a line or a request.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::io::Errno;
use rustix::net::{RecvFlags, recv};

/// The longest request or message, and the longest frame that is journalled.
pub const MAX_KEPT_MIB: usize = 16;
const MAX_HEADERS: usize = 4;
const READ_BYTES: usize = 1 << 16;

pub struct Inbox<Socket> {
    pub socket: Socket,
    limit_mib: usize,
    pending: Vec<u8>,
    /// How much of `pending` is known to hold no line end.
    searched: usize,
    is_closed: bool,
}

impl<Socket: AsFd> Inbox<Socket> {
    pub fn new(socket: Socket) -> Self {
        Self::with_limit(socket, MAX_KEPT_MIB)
    }

    /// For lines or requests of up to so many MiB.
    pub fn with_limit(socket: Socket, limit_mib: usize) -> Self {
        Self {
            socket,
            limit_mib,
            pending: Vec::new(),
            searched: 0,
            is_closed: false,
        }
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub fn close(&mut self) {
        self.is_closed = true;
    }

    /// What to wait on for more. A closed socket would end every wait at once.
    pub fn source(&self) -> Option<BorrowedFd<'_>> {
        (!self.is_closed).then(|| self.socket.as_fd())
    }

    pub fn pending(&self) -> &[u8] {
        &self.pending
    }

    pub fn discard_pending(&mut self) {
        self.pending.clear();
        self.searched = 0;
    }

    /// Reads once, and says whether anything had arrived. The stream's end counts.
    pub fn fill(&mut self) -> io::Result<bool> {
        if self.is_closed {
            return Ok(false);
        }
        let mut buffer = [0; READ_BYTES];
        match recv(&self.socket, &mut buffer[..], RecvFlags::DONTWAIT) {
            Err(Errno::AGAIN | Errno::INTR) => return Ok(false),
            Ok((0, _)) | Err(_) => self.is_closed = true,
            Ok((count, _)) => self.pending.extend(&buffer[..count]),
        }
        if self.pending.len() > self.limit_mib << 20 {
            return Err(too_long(self.limit_mib));
        }
        Ok(true)
    }

    /// Takes every whole line and, at the end of the stream, what is left.
    pub fn take_lines(&mut self) -> Vec<String> {
        let length = self.length_of_whole_lines();
        let text = String::from_utf8_lossy(&self.pending[..length]);
        let lines = text.split_terminator('\n').map(String::from).collect();
        self.pending.drain(..length);
        self.searched = self.pending.len();
        lines
    }

    /// Takes every whole body that follows a `Content-Length` header and, at the end of the stream,
    /// what is left.
    pub fn take_bodies(&mut self) -> Vec<String> {
        let mut bodies = Vec::new();
        let mut rest = self.pending.as_slice();
        while let Some((body, after)) = split_body(rest) {
            bodies.push(String::from_utf8_lossy(body).into_owned());
            rest = after;
        }
        if self.is_closed && !rest.is_empty() {
            bodies.push(String::from_utf8_lossy(rest).into_owned());
            rest = &[];
        }
        let taken = self.pending.len() - rest.len();
        self.pending.drain(..taken);
        bodies
    }

    fn length_of_whole_lines(&self) -> usize {
        if self.is_closed {
            return self.pending.len();
        }
        let unsearched = &self.pending[self.searched..];
        match unsearched.iter().rposition(|&byte| byte == b'\n') {
            Some(last_end) => self.searched + last_end + 1,
            None => 0,
        }
    }
}

/// The first body and what follows it, once all of it is there.
fn split_body(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let httparse::Status::Complete((start, headers)) =
        httparse::parse_headers(bytes, &mut headers).ok()?
    else {
        return None;
    };
    let header = headers
        .iter()
        .find(|header| header.name.eq_ignore_ascii_case("content-length"))?;
    let length = str::from_utf8(header.value).ok()?.parse().ok()?;
    bytes[start..].split_at_checked(length)
}

pub fn too_long(limit_mib: usize) -> io::Error {
    io::Error::other(format!("a frame or request is over {limit_mib} MiB"))
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::net::UnixStream;

    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn bodies_are_the_same_however_the_bytes_are_split(
            texts in prop::collection::vec("[aé\n\r:]{0,12}", 0..4),
            chunk_size in 1..30usize,
        ) {
            let framed = texts.iter().map(|text| format!("Content-Length: {}\r\n\r\n{text}", text.len()));
            let (mut writer, reader) = UnixStream::pair().unwrap();
            let mut inbox = Inbox::new(reader);
            let mut bodies = Vec::new();
            for chunk in String::from_iter(framed).as_bytes().chunks(chunk_size) {
                writer.write_all(chunk).unwrap();
                inbox.fill().unwrap();
                bodies.extend(inbox.take_bodies());
            }
            prop_assert_eq!(bodies, texts);
        }

        #[test]
        fn lines_are_the_same_however_the_bytes_are_split(
            text in "[aé\n\r]{0,40}",
            chunk_size in 1..9usize,
        ) {
            let (mut writer, reader) = UnixStream::pair().unwrap();
            let mut inbox = Inbox::new(reader);
            let mut lines = Vec::new();
            for chunk in text.as_bytes().chunks(chunk_size) {
                writer.write_all(chunk).unwrap();
                inbox.fill().unwrap();
                lines.extend(inbox.take_lines());
            }
            drop(writer);
            inbox.fill().unwrap();
            lines.extend(inbox.take_lines());
            prop_assert_eq!(lines, text.split_terminator('\n').collect::<Vec<_>>());
        }
    }
}
