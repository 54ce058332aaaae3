//! One container on the engine: its files, its streams, and its removal whatever happens.

use std::io::{self, Read};
use std::path::Path;
use std::pin::pin;
use std::time::{Duration, Instant};

use bollard::container::{AttachContainerResults, LogOutput};
use bollard::errors::Error as EngineError;
use bollard::models::ContainerCreateBody;
use bollard::query_parameters::{
    AttachContainerOptions, CreateContainerOptions, DownloadFromContainerOptions,
};
use futures_util::{Stream, StreamExt};
use tenterhook_core::format::container::Container;
use tenterhook_core::format::sandbox::{Ending, FileDigest};
use tenterhook_core::util::digest;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc::{self, Receiver};
use tokio::time;

use super::connection::{Answer, CALL_TIMEOUT, Connection};
use super::listing::Listing;
use super::reaper::{Reaper, remove_container};
use super::{isolation, podman, transfer};
use crate::cache;
use crate::error::Result;
use crate::sandbox::supervise::{Supervisor, TICK};

const STOP_TIMEOUT: Duration = Duration::from_secs(10);
const QUEUED_INPUT_CHUNKS: usize = 4;

/// A container that exists until this value is dropped, or this process dies.
pub struct LiveContainer<'a> {
    connection: &'a Connection,
    pub name: String,
    _reaper: Reaper,
}

impl<'a> LiveContainer<'a> {
    /// `None` if the engine does not have the image. Creating a container never pulls one.
    pub fn create(
        connection: &'a Connection,
        reaper: &Path,
        body: ContainerCreateBody,
    ) -> Result<Option<Self>> {
        let name = format!("tenterhook-{}", cache::random_name()?);
        // The reaper starts first, so that there is never a container without one.
        let container = Self {
            connection,
            _reaper: Reaper::start(reaper, &connection.host, &name)?,
            name,
        };
        let options = CreateContainerOptions {
            name: Some(container.name.clone()),
            ..CreateContainerOptions::default()
        };
        let docker = if connection.greeting.is_podmans() {
            podman::creating(&connection.docker, &container.name, &body)
        } else {
            connection.docker.clone()
        };
        let creation = docker.create_container(Some(options), body);
        let answer = connection.wait_uninterrupted(CALL_TIMEOUT, creation)?;
        let created = connection.if_found("create a container", answer)?;
        Ok(created.map(|_| container))
    }

    /// Hashes one file as the engine serves it.
    pub fn hash_file(&self, path: &str) -> Result<FileDigest> {
        let connection = self.connection;
        let options = DownloadFromContainerOptions { path: path.into() };
        let body = connection
            .docker
            .download_from_container(&self.name, Some(options));
        hash_first_entry(transfer::download(connection, body))
            .map_err(|error| connection.refused("read the image back", &error.to_string()))
    }

    /// Lists the files of a base image's container.
    pub fn list_files(&self) -> Result<Listing> {
        let connection = self.connection;
        let body = connection.docker.export_container(&self.name);
        Listing::read(transfer::download(connection, body))
            .map_err(|error| connection.refused("list the base image", &error.to_string()))
    }

    /// Attaches to the guest's streams, and says what isolation the engine has on record.
    pub fn attach(&self) -> Result<(AttachContainerResults, Container)> {
        let docker = &self.connection.docker;
        let options = AttachContainerOptions {
            stream: true,
            stdin: true,
            stdout: true,
            stderr: true,
            // Podman would otherwise watch the input for Ctrl-P, Ctrl-Q.
            detach_keys: Some(String::new()),
            ..AttachContainerOptions::default()
        };
        let attach = docker.attach_container(&self.name, Some(options));
        let inspect = docker.inspect_container(&self.name, None);
        let both = async { tokio::try_join!(attach, inspect) };
        let (streams, inspected) = self.connection.call("attach to a container", both)?;
        let is_podman = self.connection.greeting.is_podmans();
        Ok((streams, isolation::in_force(inspected, is_podman)))
    }

    /// Starts the guest, and passes its streams on until it has gone. Gives its exit code.
    pub fn run(
        &self,
        streams: AttachContainerResults,
        supervisor: &mut Supervisor,
    ) -> Result<Option<i64>> {
        let connection = self.connection;
        let start = connection.docker.start_container(&self.name, None);
        connection
            .wait_uninterrupted(CALL_TIMEOUT, start)?
            .map_err(|error| connection.explain("start a container", &error))?;

        let (sender, receiver) = mpsc::channel(QUEUED_INPUT_CHUNKS);
        supervisor.start(move |bytes| sender.blocking_send(bytes.to_vec()).is_ok());
        connection
            .runtime
            .spawn(send_input(receiver, streams.input));
        Ok(connection
            .runtime
            .block_on(self.relay_output(streams.output, supervisor)))
    }

    /// Reads the output to its end, and only then asks for the exit code, so that none of it is
    /// lost. Kills the guest when the supervisor says so.
    async fn relay_output(
        &self,
        mut output: impl Stream<Item = Answer<LogOutput>> + Unpin,
        supervisor: &mut Supervisor<'_>,
    ) -> Option<i64> {
        let mut exit_code = pin!(self.exit_code());
        let mut output_open = true;
        let mut killed_at: Option<Instant> = None;
        while killed_at.is_none_or(|killed| killed.elapsed() < STOP_TIMEOUT) {
            if killed_at.is_none() && supervisor.must_stop() {
                killed_at = Some(Instant::now());
                let kill = self.connection.docker.kill_container(&self.name, None);
                let _ = time::timeout(STOP_TIMEOUT, kill).await;
            }
            tokio::select! {
                chunk = output.next(), if output_open => output_open = pass_on(chunk, supervisor),
                code = &mut exit_code, if !output_open => return code,
                () = time::sleep(TICK) => {}
            }
        }
        None
    }

    async fn exit_code(&self) -> Option<i64> {
        let mut answers = pin!(self.connection.docker.wait_container(&self.name, None));
        match answers.next().await? {
            Ok(answer) => Some(answer.status_code),
            // bollard reports any code but 0 as an error.
            Err(EngineError::DockerContainerWaitError { code, .. }) => Some(code),
            Err(_) => None,
        }
    }
}

impl Drop for LiveContainer<'_> {
    fn drop(&mut self) {
        let _ = remove_container(self.connection, &self.name);
    }
}

fn hash_first_entry(tar: impl Read) -> io::Result<FileDigest> {
    let mut archive = tar::Archive::new(tar);
    let Some(entry) = archive.entries()?.next() else {
        return Err(io::ErrorKind::UnexpectedEof.into());
    };
    let (size, sha256) = digest::sha256_stream(entry?)?;
    Ok(FileDigest { size, sha256 })
}

/// The stream is left open: some proxies take the closing of one direction for the end of both.
async fn send_input(
    mut chunks: Receiver<Vec<u8>>,
    mut stdin: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    while let Some(bytes) = chunks.recv().await {
        stdin.write_all(&bytes).await?;
    }
    stdin.flush().await
}

/// Gives the next chunk of output to the supervisor, and says whether more may follow.
fn pass_on(chunk: Option<Answer<LogOutput>>, supervisor: &mut Supervisor) -> bool {
    match chunk {
        Some(Ok(LogOutput::StdOut { message })) => supervisor.stdout(&message),
        Some(Ok(other)) => supervisor.stderr(&other.into_bytes()),
        Some(Err(error)) => {
            // A guest that exits with input unread resets the connection, and nothing is lost.
            if !is_connection_reset(&error) {
                supervisor.stop(Ending::Lost);
            }
            return false;
        }
        None => return false,
    }
    true
}

fn is_connection_reset(error: &EngineError) -> bool {
    matches!(error, EngineError::IOError { err } if err.kind() == io::ErrorKind::ConnectionReset)
}
