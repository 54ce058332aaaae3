//! Blocking, interruptible calls to a Docker engine, with uploads and downloads as plain streams.

use std::io::{self, BufWriter, Read, Write};
use std::pin::{Pin, pin};
use std::time::Duration;

use bollard::errors::Error as EngineError;
use bollard::{API_DEFAULT_VERSION, Docker};
use bytes::{Buf, Bytes};
use futures_util::{Stream, StreamExt};
use tokio::runtime::Runtime;
use tokio::sync::mpsc;

use crate::error::{Error, Result};
use crate::progress::Monitor;
use crate::sandbox::supervise::TICK;

/// For a call that moves no image.
pub const SHORT: Duration = Duration::from_secs(60);
/// For one that does, perhaps to another machine.
pub const LONG: Duration = Duration::from_secs(1800);

pub type Answer<T> = Result<T, EngineError>;
pub type Body = Pin<Box<dyn Stream<Item = io::Result<Bytes>> + Send>>;

/// One thread's line to the engine.
pub struct Connection {
    pub host: String,
    pub docker: Docker,
    pub runtime: Runtime,
    monitor: Monitor,
}

impl Connection {
    pub fn open(host: &str, monitor: &Monitor) -> Result<Self> {
        let docker = match host.split_once("://") {
            Some(("unix", _)) => {
                Docker::connect_with_unix(host, LONG.as_secs(), API_DEFAULT_VERSION)
            }
            Some(("tcp" | "http", _)) => {
                Docker::connect_with_http(host, LONG.as_secs(), API_DEFAULT_VERSION)
            }
            _ => {
                let remedy = "use a unix:// or tcp:// address (ssh -L can forward a remote socket), or --sandbox embedded";
                return Err(Error::unavailable(
                    format!("tenterhook cannot reach a Docker engine at {host:?}"),
                    remedy,
                ));
            }
        };
        let docker = docker.map_err(|error| silent(host, &root_cause(&error)))?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(Error::internal)?;
        Ok(Self {
            host: host.into(),
            docker,
            runtime,
            monitor: monitor.clone(),
        })
    }

    /// Waits for a call that must not be abandoned halfway, such as the creation of a container.
    pub fn complete<T>(&self, limit: Duration, call: impl Future<Output = T>) -> Result<T> {
        let answer = self
            .runtime
            .block_on(async { tokio::time::timeout(limit, call).await });
        answer.map_err(|_| silent(&self.host, &format!("no reply in {} s", limit.as_secs())))
    }

    /// Waits for a call until the user interrupts.
    pub fn wait<T>(&self, limit: Duration, call: impl Future<Output = T>) -> Result<T> {
        self.complete(limit, async {
            let mut call = pin!(call);
            while !self.monitor.interrupted() {
                if let Ok(answer) = tokio::time::timeout(TICK, &mut call).await {
                    return Ok(answer);
                }
            }
            Err(Error::interrupted())
        })?
    }

    /// A short call that has to succeed. `action` completes "the engine cannot".
    pub fn call<T>(&self, action: &str, call: impl Future<Output = Answer<T>>) -> Result<T> {
        self.wait(SHORT, call)?
            .map_err(|error| self.explain(action, &error))
    }

    /// `None` if the engine has no such image or container.
    pub fn found<T>(&self, action: &str, answer: Answer<T>) -> Result<Option<T>> {
        match answer {
            Err(EngineError::DockerResponseServerError {
                status_code: 404, ..
            }) => Ok(None),
            answer => answer
                .map(Some)
                .map_err(|error| self.explain(action, &error)),
        }
    }

    pub fn explain(&self, action: &str, error: &EngineError) -> Error {
        match error {
            EngineError::DockerResponseServerError { message, .. }
            | EngineError::DockerStreamError { error: message } => self.refused(action, message),
            error => silent(&self.host, &root_cause(error)),
        }
    }

    pub fn refused(&self, action: &str, reason: &str) -> Error {
        if self.monitor.interrupted() {
            return Error::interrupted();
        }
        let reason: String = reason
            .trim()
            .chars()
            .filter(|character| !character.is_control())
            .take(400)
            .collect();
        Error::unavailable(
            format!("the Docker engine cannot {action}: {reason}"),
            "check the engine, or use --sandbox embedded",
        )
    }

    /// Sends what `write` produces as the body of a call, holding only a few chunks at a time.
    /// If `write` fails, the body breaks off, so the engine keeps nothing of it.
    pub fn upload<T, F: Future<Output = Answer<T>>>(
        &self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send,
        call: impl FnOnce(Body) -> F,
    ) -> Result<(io::Result<()>, Answer<T>)> {
        let (sender, mut receiver) = mpsc::channel(8);
        let (to_body, mut body) = mpsc::channel(1);
        std::thread::scope(|scope| {
            let writer = scope.spawn(move || {
                let mut chunks = BufWriter::with_capacity(256 << 10, Chunks(sender));
                let written = write(&mut chunks).and_then(|()| chunks.flush());
                if written.is_err() {
                    let _ = chunks
                        .get_ref()
                        .0
                        .blocking_send(Err(io::Error::other("the upload was abandoned")));
                }
                written
            });
            let call = call(Box::pin(futures_util::stream::poll_fn(move |context| {
                body.poll_recv(context)
            })));
            // The body may outlive an abandoned call. This relay does not, and its end releases the writer.
            let relay = async move {
                while let Some(chunk) = receiver.recv().await {
                    if to_body.send(chunk).await.is_err() {
                        break;
                    }
                }
                drop((receiver, to_body));
                std::future::pending().await
            };
            let answer = self.wait(LONG, async {
                tokio::select! { answer = call => answer, answer = relay => answer }
            });
            Ok((
                writer
                    .join()
                    .map_err(|_| Error::internal("the image's writer panicked"))?,
                answer?,
            ))
        })
    }

    pub fn download<'a>(
        &'a self,
        stream: impl Stream<Item = Answer<Bytes>> + 'a,
    ) -> impl Read + 'a {
        Download {
            connection: self,
            stream: Box::pin(stream),
            chunk: Bytes::new(),
        }
    }
}

fn silent(host: &str, reason: &str) -> Error {
    Error::unavailable(
        format!(
            "no Docker engine answers at {}: {reason}",
            host.escape_debug()
        ),
        "start the engine, check DOCKER_HOST and your access to it, or use --sandbox embedded",
    )
}

fn root_cause(error: &EngineError) -> String {
    if matches!(error, EngineError::SocketNotFoundError(_)) {
        return "there is no such socket".into();
    }
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| {
        error.source()
    });
    causes.last().map(ToString::to_string).unwrap_or_default()
}

struct Chunks(mpsc::Sender<io::Result<Bytes>>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0
            .blocking_send(Ok(Bytes::copy_from_slice(bytes)))
            .map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Download<'a> {
    connection: &'a Connection,
    stream: Pin<Box<dyn Stream<Item = Answer<Bytes>> + 'a>>,
    chunk: Bytes,
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            match self
                .connection
                .wait(SHORT, self.stream.next())
                .map_err(io::Error::other)?
            {
                Some(chunk) => self.chunk = chunk.map_err(io::Error::other)?,
                None => return Ok(0),
            }
        }
        let count = buffer.len().min(self.chunk.len());
        self.chunk.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}
