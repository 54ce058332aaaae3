//! Blocking, interruptible calls to a Docker engine, and the errors that they end in.
//!
//! Wherever a function takes an `action`, that completes the words "the engine cannot".

use std::error::Error as StdError;
use std::io;
use std::pin::pin;
use std::time::Duration;

use bollard::errors::Error as EngineError;
use bollard::models::SystemVersion;
use bollard::{API_DEFAULT_VERSION, ClientVersion, Docker};
use tokio::runtime::{self, Runtime};
use tokio::time;

use super::podman;
use super::system::System;
use crate::error::{Error, Result};
use crate::progress::Monitor;
use crate::sandbox::supervise::TICK;

/// For a call that moves no image.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(60);
/// For one that does, perhaps to another machine.
pub const TRANSFER_TIMEOUT: Duration = Duration::from_secs(1800);
/// For the first call, which may have to wake the engine.
const GREETING_TIMEOUT: Duration = Duration::from_secs(15);
/// How much of the engine's own words an error repeats.
const MAX_REASON_CHARS: usize = 400;
const NOT_FOUND: u16 = 404;
const NO_SOCKET: &str = "there is no such socket";

/// What the engine made of a call.
pub type Answer<T> = Result<T, EngineError>;

/// What an engine's first answers settle for every later call.
#[derive(Clone, Debug)]
pub struct Greeting {
    /// The newest that both the engine and bollard know. Engines differ in the oldest that they
    /// take as well, so no fixed version would do.
    api_version: ClientVersion,
    pub about: SystemVersion,
}

impl Greeting {
    pub fn is_podmans(&self) -> bool {
        let mut components = self.about.components.iter().flatten();
        components.any(|component| component.name == podman::COMPONENT)
    }
}

/// One thread's connection to the engine.
pub struct Connection {
    pub host: String,
    pub greeting: Greeting,
    pub docker: Docker,
    pub runtime: Runtime,
    monitor: Monitor,
}

impl Connection {
    /// Greets the engine at `host`.
    pub fn open(host: &str, monitor: &Monitor) -> Result<Self> {
        Self::open_if_there(host, monitor)?.ok_or_else(|| no_answer(host, NO_SOCKET))
    }

    /// The same, but `None` if there is no such socket or pipe.
    pub fn open_if_there(host: &str, monitor: &Monitor) -> Result<Option<Self>> {
        let unsettled = Greeting {
            api_version: *API_DEFAULT_VERSION,
            about: SystemVersion::default(),
        };
        let docker = match client_for(host, API_DEFAULT_VERSION)? {
            Err(error) if is_absence(&error) => return Ok(None),
            client => client.map_err(|error| no_answer(host, &root_cause(&error)))?,
        };
        let first = Self::new(host, unsettled, docker.clone(), monitor)?;
        match first.wait(GREETING_TIMEOUT, greet(docker))? {
            Ok(greeting) => Self::reopen(host, greeting, monitor).map(Some),
            Err(error) if is_absence(&error) => Ok(None),
            Err(error) => Err(first.explain("tell its version", &error)),
        }
    }

    /// Connects to an engine that has been greeted. Nothing is sent yet.
    pub fn reopen(host: &str, greeting: Greeting, monitor: &Monitor) -> Result<Self> {
        let docker = client_for(host, &greeting.api_version)?
            .map_err(|error| no_answer(host, &root_cause(&error)))?;
        Self::new(host, greeting, docker, monitor)
    }

    fn new(host: &str, greeting: Greeting, docker: Docker, monitor: &Monitor) -> Result<Self> {
        let runtime = runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(Error::internal)?;
        Ok(Self {
            host: host.into(),
            greeting,
            docker,
            runtime,
            monitor: monitor.clone(),
        })
    }

    /// Waits for a call that must not be abandoned halfway, such as the creation of a container.
    pub fn wait_uninterrupted<T>(
        &self,
        timeout: Duration,
        call: impl Future<Output = T>,
    ) -> Result<T> {
        // The timer has to be made inside the runtime.
        let answer = self
            .runtime
            .block_on(async { time::timeout(timeout, call).await });
        answer.map_err(|_| no_answer(&self.host, &format!("no reply in {} s", timeout.as_secs())))
    }

    /// Waits for a call, unless the user interrupts.
    pub fn wait<T>(&self, timeout: Duration, call: impl Future<Output = T>) -> Result<T> {
        self.wait_uninterrupted(timeout, self.until_interrupted(call))?
    }

    async fn until_interrupted<T>(&self, call: impl Future<Output = T>) -> Result<T> {
        let mut call = pin!(call);
        while !self.monitor.interrupted() {
            if let Ok(answer) = time::timeout(TICK, &mut call).await {
                return Ok(answer);
            }
        }
        Err(Error::interrupted())
    }

    /// Makes a short call that has to succeed.
    pub fn call<T>(&self, action: &str, call: impl Future<Output = Answer<T>>) -> Result<T> {
        self.wait(CALL_TIMEOUT, call)?
            .map_err(|error| self.explain(action, &error))
    }

    /// `None` if the answer is that the engine has no such image or container.
    pub fn if_found<T>(&self, action: &str, answer: Answer<T>) -> Result<Option<T>> {
        match answer {
            Ok(value) => Ok(Some(value)),
            Err(EngineError::DockerResponseServerError {
                status_code: NOT_FOUND,
                ..
            }) => Ok(None),
            Err(error) => Err(self.explain(action, &error)),
        }
    }

    /// The error for a failed call.
    pub fn explain(&self, action: &str, error: &EngineError) -> Error {
        match error {
            EngineError::DockerResponseServerError { message, .. }
            | EngineError::DockerStreamError { error: message } => self.refused(action, message),
            error => no_answer(&self.host, &root_cause(error)),
        }
    }

    /// The error for an engine that answers, but does not do what was asked.
    pub fn refused(&self, action: &str, reason: &str) -> Error {
        if self.monitor.interrupted() {
            return Error::interrupted();
        }
        let reason: String = reason
            .trim()
            .chars()
            .filter(|character| !character.is_control())
            .take(MAX_REASON_CHARS)
            .collect();
        Error::unavailable(
            format!("the engine cannot {action}: {reason}"),
            "restart or update the engine, or name another in DOCKER_HOST",
        )
    }
}

async fn greet(docker: Docker) -> Answer<Greeting> {
    let docker = docker.negotiate_version().await?;
    Ok(Greeting {
        api_version: docker.client_version(),
        about: docker.version().await?,
    })
}

/// Chooses the transport for an address, or says that this system has none. Nothing is sent yet.
fn client_for(host: &str, api_version: &ClientVersion) -> Result<Answer<Docker>> {
    let timeout = TRANSFER_TIMEOUT.as_secs();
    match host.split_once("://") {
        #[cfg(unix)]
        Some(("unix", _)) => Ok(Docker::connect_with_unix(host, timeout, api_version)),
        #[cfg(windows)]
        Some(("npipe", _)) => Ok(Docker::connect_with_named_pipe(host, timeout, api_version)),
        Some(("tcp" | "http", _)) => Ok(Docker::connect_with_http(host, timeout, api_version)),
        _ => Err(Error::unavailable(
            format!("tenterhook cannot reach a Docker engine at {host:?}"),
            System::CURRENT.how_to_address_an_engine(),
        )),
    }
}

fn no_answer(host: &str, reason: &str) -> Error {
    Error::unavailable(
        format!(
            "no Docker engine answers at {}: {reason}",
            host.escape_debug()
        ),
        System::CURRENT.how_to_start_an_engine(),
    )
}

/// bollard looks for a socket before it connects. A pipe is missed only then.
fn is_absence(error: &EngineError) -> bool {
    let io_error = innermost(error).downcast_ref::<io::Error>();
    matches!(error, EngineError::SocketNotFoundError(_))
        || io_error.is_some_and(|error| error.kind() == io::ErrorKind::NotFound)
}

fn root_cause(error: &EngineError) -> String {
    if is_absence(error) {
        return NO_SOCKET.into();
    }
    innermost(error).to_string()
}

fn innermost(error: &EngineError) -> &(dyn StdError + 'static) {
    let mut cause: &dyn StdError = error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause
}
