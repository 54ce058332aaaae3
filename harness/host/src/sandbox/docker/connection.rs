//! Blocking, interruptible calls to a Docker engine, and the errors that they end in.
//!
//! Wherever a function takes an `action`, that completes the words "the Docker engine cannot".

use std::error::Error as StdError;
use std::pin::pin;
use std::time::Duration;

use bollard::errors::Error as EngineError;
use bollard::{API_DEFAULT_VERSION, Docker};
use tokio::runtime::{self, Runtime};
use tokio::time;

use crate::error::{Error, Result};
use crate::progress::Monitor;
use crate::sandbox::supervise::TICK;

/// For a call that moves no image.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(60);
/// For one that does, perhaps to another machine.
pub const TRANSFER_TIMEOUT: Duration = Duration::from_secs(1800);
/// How much of the engine's own words an error repeats.
const MAX_REASON_CHARS: usize = 400;
const NOT_FOUND: u16 = 404;

/// What the engine made of a call.
pub type Answer<T> = Result<T, EngineError>;

/// One thread's connection to the engine.
pub struct Connection {
    pub host: String,
    pub docker: Docker,
    pub runtime: Runtime,
    monitor: Monitor,
}

impl Connection {
    pub fn open(host: &str, monitor: &Monitor) -> Result<Self> {
        let docker = client_for(host)?;
        let runtime = runtime::Builder::new_current_thread()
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
            format!("the Docker engine cannot {action}: {reason}"),
            "check the engine, or use --sandbox embedded",
        )
    }
}

/// Chooses the transport for an address. Nothing is sent yet.
fn client_for(host: &str) -> Result<Docker> {
    let timeout = TRANSFER_TIMEOUT.as_secs();
    let client = match host.split_once("://") {
        #[cfg(unix)]
        Some(("unix", _)) => Docker::connect_with_unix(host, timeout, API_DEFAULT_VERSION),
        Some(("tcp" | "http", _)) => Docker::connect_with_http(host, timeout, API_DEFAULT_VERSION),
        _ => {
            return Err(Error::unavailable(
                format!("tenterhook cannot reach a Docker engine at {host:?}"),
                "use a unix:// or tcp:// address (ssh -L can forward a remote socket), or \
                 --sandbox embedded",
            ));
        }
    };
    client.map_err(|error| no_answer(host, &root_cause(&error)))
}

fn no_answer(host: &str, reason: &str) -> Error {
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
    let mut cause: &dyn StdError = error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}
