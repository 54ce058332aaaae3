//! One request to the registry, and its answer. Nothing here blocks.

use std::fs::File;
use std::io::{self, Cursor, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use rustix::event::{PollFd, PollFlags};
use tenterhook_core::format::registry::{Asked, Resource, lacking_mark};

use crate::init::http::Request;
use crate::init::inbox::Inbox;

const CHUNK_BYTES: u64 = 1 << 17;
const NOT_FOUND: &str = r#"{"error":"not on offer in tenterhook's sandbox"}"#;

/// A request for what is not on offer. Its answer waits until it is released.
pub struct Miss {
    pub asked: Asked,
    is_held: Arc<AtomicBool>,
}

impl Miss {
    pub fn release(self) {
        self.is_held.store(false, Ordering::Release);
    }
}

pub struct Connection {
    inbox: Inbox<TcpStream>,
    /// Set once the whole request has come.
    answer: Option<Box<dyn Read>>,
    /// What has been taken from `answer`, and is not yet sent.
    unsent: Vec<u8>,
    is_held: Arc<AtomicBool>,
}

impl Connection {
    pub fn new(socket: TcpStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self {
            inbox: Inbox::new(socket),
            answer: None,
            unsent: Vec::new(),
            is_held: Arc::default(),
        })
    }

    /// What it waits for, unless that is the journal.
    pub fn awaited(&self) -> Option<PollFd<'_>> {
        let event = match self.answer {
            None => PollFlags::IN,
            Some(_) if self.is_held.load(Ordering::Acquire) => return None,
            Some(_) => PollFlags::OUT,
        };
        Some(PollFd::new(&self.inbox.socket, event))
    }

    /// Does what can be done now, and says whether anything is left to do.
    pub fn advance(&mut self, folder: &Path, misses: &Sender<Miss>) -> io::Result<bool> {
        if self.answer.is_some() {
            return Ok(self.is_held.load(Ordering::Acquire) || self.send_some()?);
        }
        if self.inbox.fill()?
            && let Some(request) = Request::parse(self.inbox.pending())
        {
            self.prepare_answer(&request, folder, misses)?;
            return Ok(true);
        }
        Ok(!self.inbox.is_closed())
    }

    fn prepare_answer(
        &mut self,
        request: &Request,
        folder: &Path,
        misses: &Sender<Miss>,
    ) -> io::Result<()> {
        let only_reads = matches!(request.method.as_str(), "GET" | "HEAD");
        let resource = Resource::at(&request.target).filter(|_| only_reads);
        let mut response = Response::not_found();
        if let Some(resource) = resource {
            let file = File::open(folder.join(resource.file()));
            if let Some(asked) = resource.asked()
                && (file.is_err() || is_partly_lacking(&asked, folder))
            {
                self.is_held.store(true, Ordering::Release);
                let is_held = self.is_held.clone();
                let miss = Miss { asked, is_held };
                misses.send(miss).map_err(io::Error::other)?;
            }
            if let Ok(file) = file {
                response = Response::of_file(file, resource.content_type())?;
            }
        }
        let head = Cursor::new(response.head());
        self.answer = Some(if request.method == "HEAD" {
            Box::new(head)
        } else {
            Box::new(head.chain(response.body))
        });
        Ok(())
    }

    /// Says whether more is to be sent.
    fn send_some(&mut self) -> io::Result<bool> {
        if self.unsent.is_empty()
            && let Some(answer) = &mut self.answer
            && answer.take(CHUNK_BYTES).read_to_end(&mut self.unsent)? == 0
        {
            return Ok(false);
        }
        match self.inbox.socket.write(&self.unsent) {
            Ok(count) => drop(self.unsent.drain(..count)),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        Ok(true)
    }
}

fn is_partly_lacking(asked: &Asked, folder: &Path) -> bool {
    let mark = lacking_mark(asked.ecosystem, &asked.name);
    asked.version.is_none() && folder.join(mark).exists()
}

struct Response {
    status: &'static str,
    content_type: &'static str,
    length: u64,
    body: Box<dyn Read>,
}

impl Response {
    fn not_found() -> Self {
        Self {
            status: "404 Not Found",
            content_type: "application/json",
            length: NOT_FOUND.len() as u64,
            body: Box::new(NOT_FOUND.as_bytes()),
        }
    }

    fn of_file(file: File, content_type: &'static str) -> io::Result<Self> {
        Ok(Self {
            status: "200 OK",
            content_type,
            length: file.metadata()?.len(),
            body: Box::new(file),
        })
    }

    fn head(&self) -> String {
        format!(
            "HTTP/1.1 {}\r\n\
             content-type: {}\r\n\
             content-length: {}\r\n\
             connection: close\r\n\
             \r\n",
            self.status, self.content_type, self.length
        )
    }
}
