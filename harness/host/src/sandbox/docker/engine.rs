//! Finds the Docker engine, and runs the guest on it.

use std::env;
use std::time::Duration;

use tenterhook_core::advice::isolation::of_weakness;
use tenterhook_core::format::sandbox::{Image, SandboxRecord};

use super::connection::Connection;
use super::images;
use super::provider::{Provided, Provider};
use crate::cache::Entry;
use crate::error::{Error, Result};
use crate::platform::Platform;
use crate::progress::Monitor;
use crate::sandbox::backend::{Outcome, Request};
use crate::sandbox::rootfs::Rootfs;
use crate::sandbox::supervise::Supervisor;

const DEFAULT_HOST: &str = "unix:///var/run/docker.sock";
const PING_TIMEOUT: Duration = Duration::from_secs(5);

/// An engine that has answered.
#[derive(Debug)]
pub struct Engine {
    host: String,
    platform: Platform,
}

impl Engine {
    /// The engine that `DOCKER_HOST` names, or the local one.
    pub fn find() -> Result<Self> {
        let host = configured_host()?;
        let connection = Connection::open(&host, &Monitor::silent())?;
        let version = connection
            .wait_uninterrupted(PING_TIMEOUT, connection.docker.version())?
            .map_err(|error| connection.explain("answer", &error))?;
        let platform = Platform::on(&version.arch.unwrap_or_default())?;
        Ok(Self { host, platform })
    }

    /// The platform of its containers.
    pub fn platform(&self) -> Platform {
        self.platform
    }

    fn connect(&self, monitor: &Monitor) -> Result<Connection> {
        Connection::open(&self.host, monitor)
    }

    /// The images that tenterhook has put on the engine.
    pub fn images(&self) -> Result<Vec<Entry>> {
        let connection = self.connect(&Monitor::silent())?;
        Ok(images::ours(&connection)?
            .iter()
            .map(images::entry)
            .collect())
    }

    /// Removes those of them that no container is using, and returns what was removed.
    pub fn prune_images(&self) -> Result<Vec<Entry>> {
        let connection = self.connect(&Monitor::silent())?;
        let mut removed = Vec::new();
        for image in images::ours(&connection)? {
            if images::remove(&connection, &image.id).is_ok() {
                removed.push(images::entry(&image));
            }
        }
        Ok(removed)
    }

    /// Runs the guest in a new container, until it has gone.
    pub fn run(
        &self,
        rootfs: &Rootfs,
        request: Request,
        supervisor: &mut Supervisor,
    ) -> Result<Outcome> {
        let connection = self.connect(request.monitor)?;
        let provider = Provider::new(&connection, rootfs, request)?;
        let Some(Provided {
            container,
            verified,
        }) = provider.provide()?
        else {
            return Ok(Outcome::ClientDamaged);
        };
        let (streams, isolation) = container.attach()?;
        if let Some(&weakness) = isolation.weaknesses(request.quota).first() {
            return Err(connection.refused("confine the client", &of_weakness(weakness)));
        }
        let exit_code = container.run(streams, supervisor)?;
        Ok(Outcome::Ran(Box::new(SandboxRecord {
            execution: supervisor.finish(exit_code)?,
            container: isolation,
            // The same image may have come about in another way before.
            image: Image {
                toolbox_origin: Some(rootfs.toolbox.origin().clone()),
                ..verified.image
            },
            readback: verified.readback,
        })))
    }
}

fn configured_host() -> Result<String> {
    let host = match env::var("DOCKER_HOST") {
        Ok(host) if !host.is_empty() => host,
        _ => DEFAULT_HOST.into(),
    };
    let wants_tls = env::var_os("DOCKER_TLS_VERIFY").is_some_and(|value| !value.is_empty());
    if wants_tls && !host.starts_with("unix:") {
        return Err(Error::unavailable(
            "tenterhook cannot reach a Docker engine over TLS",
            "forward the engine's socket with ssh -L and name that in DOCKER_HOST, or use \
             --sandbox embedded",
        ));
    }
    Ok(host)
}
