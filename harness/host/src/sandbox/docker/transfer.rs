//! Uploads to the engine and downloads from it, as plain blocking streams.
//!
//! An image can be larger than the memory to spare, so only a few chunks are held at a time.

use std::io::{self, BufWriter, Read, Write};
use std::pin::Pin;

use bytes::{Buf, Bytes};
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::mpsc::{self, Receiver, Sender};

use super::connection::{Answer, CALL_TIMEOUT, Connection, TRANSFER_TIMEOUT};
use crate::error::{Error, Result};

const CHUNK_BYTES: usize = 256 << 10;
const QUEUED_CHUNKS: usize = 8;

type Chunk = io::Result<Bytes>;
pub type Body = Pin<Box<dyn Stream<Item = Chunk> + Send>>;

/// How each side of an upload ended. When one fails, the other usually does too.
pub struct Upload {
    pub written: io::Result<()>,
    pub answer: Answer<()>,
}

/// Sends what `write` produces as the body of `call`.
///
/// If `write` fails, the body breaks off, so the engine keeps nothing of it.
pub fn upload<F: Future<Output = Answer<()>>>(
    connection: &Connection,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send,
    call: impl FnOnce(Body) -> F,
) -> Result<Upload> {
    let (to_relay, from_writer) = mpsc::channel(QUEUED_CHUNKS);
    let (to_body, mut from_relay) = mpsc::channel(1);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| write_chunks(write, to_relay));
        let body = stream::poll_fn(move |context| from_relay.poll_recv(context));
        let call = call(Box::pin(body));
        let answer = connection.wait(TRANSFER_TIMEOUT, async {
            tokio::select! {
                answer = call => answer,
                never = relay(from_writer, to_body) => never,
            }
        });
        let Ok(written) = writer.join() else {
            return Err(Error::internal("the image's writer panicked"));
        };
        Ok(Upload {
            written,
            answer: answer?,
        })
    })
}

fn write_chunks(
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    sender: Sender<Chunk>,
) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(CHUNK_BYTES, ChunkWriter(&sender));
    let written = write(&mut output).and_then(|()| output.flush());
    if written.is_err() {
        let _ = sender.blocking_send(Err(io::Error::other("the upload was abandoned")));
    }
    written
}

/// Passes chunks on, and never returns.
///
/// The body may outlive a call that is abandoned, and a writer that fed it directly would then
/// block for ever. This is dropped with the call, which releases the writer.
async fn relay<T>(mut from_writer: Receiver<Chunk>, to_body: Sender<Chunk>) -> T {
    while let Some(chunk) = from_writer.recv().await {
        if to_body.send(chunk).await.is_err() {
            break;
        }
    }
    drop(from_writer);
    drop(to_body);
    std::future::pending().await
}

struct ChunkWriter<'a>(&'a Sender<Chunk>);

impl Write for ChunkWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.blocking_send(Ok(Bytes::copy_from_slice(bytes))) {
            Ok(()) => Ok(bytes.len()),
            Err(_) => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A reader of the body of an answer.
pub fn download<'a>(
    connection: &'a Connection,
    body: impl Stream<Item = Answer<Bytes>> + 'a,
) -> impl Read + 'a {
    Download {
        connection,
        body: Box::pin(body),
        unread: Bytes::new(),
    }
}

struct Download<'a> {
    connection: &'a Connection,
    body: Pin<Box<dyn Stream<Item = Answer<Bytes>> + 'a>>,
    unread: Bytes,
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            let next = self.connection.wait(CALL_TIMEOUT, self.body.next());
            let Some(chunk) = next.map_err(io::Error::other)? else {
                return Ok(0);
            };
            self.unread = chunk.map_err(io::Error::other)?;
        }
        let count = buffer.len().min(self.unread.len());
        self.unread.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}
