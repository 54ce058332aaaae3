//! Finds the Docker engine, and runs the guest on it.

use tenterhook_core::advice::isolation::of_weakness;
use tenterhook_core::format::sandbox::{Image, SandboxRecord};

use super::connection::{Connection, Greeting};
use super::discovery::{EngineAddress, Source, UserSetup};
use super::images;
use super::provider::{Provided, Provider};
use super::system::System;
use crate::cache::Entry;
use crate::error::{Error, ErrorKind, Result};
use crate::platform::Platform;
use crate::progress::Monitor;
use crate::sandbox::backend::{Outcome, Request};
use crate::sandbox::fingerprint::fingerprint;
use crate::sandbox::rootfs::Rootfs;
use crate::sandbox::supervise::Supervisor;

/// An engine that has answered.
#[derive(Debug)]
pub struct Engine {
    address: EngineAddress,
    greeting: Greeting,
    platform: Platform,
}

impl Engine {
    /// The engine that the user has chosen, or else the first that answers in a usual place. `None`
    /// if there is no sign of one.
    pub fn find(monitor: &Monitor) -> Result<Option<Self>> {
        Self::first_among(UserSetup::current().addresses()?, monitor)
    }

    /// The error for a command that needs an engine, where `find` has given none.
    pub fn none_found() -> Error {
        Error::unavailable(
            "there is no Docker engine in DOCKER_HOST, in a Docker context or in a usual place",
            System::CURRENT.how_to_start_an_engine(),
        )
    }

    /// An engine that has stopped often leaves its socket behind, so a failure counts only if no
    /// later address will do.
    fn first_among(addresses: Vec<EngineAddress>, monitor: &Monitor) -> Result<Option<Self>> {
        let mut first_failure = None;
        for address in addresses {
            match Self::at(&address, monitor) {
                Ok(Some(engine)) => return Ok(Some(engine)),
                Ok(None) => {}
                Err(error) if error.kind() != ErrorKind::Unavailable => return Err(error),
                Err(error) => {
                    let cause = format!("{error} (the address is {})", address.source);
                    let remedy = format!("{}{}", error.remedy(), address.source.way_out());
                    first_failure.get_or_insert(Error::unavailable(cause, remedy));
                }
            }
        }
        first_failure.map_or(Ok(None), Err)
    }

    /// `None` if a usual place is empty.
    fn at(address: &EngineAddress, monitor: &Monitor) -> Result<Option<Self>> {
        let connection = match address.source {
            Source::UsualPlace => Connection::open_if_there(&address.host, monitor)?,
            Source::Variable | Source::Context(_) => {
                Some(Connection::open(&address.host, monitor)?)
            }
        };
        let Some(Connection { greeting, .. }) = connection else {
            return Ok(None);
        };
        if greeting.about.os.as_deref() == Some("windows") {
            let host = address.host.escape_debug();
            return Err(Error::unavailable(
                format!("the engine at {host} runs Windows containers, and clients need Linux"),
                "choose \"Switch to Linux containers\" in Docker Desktop's menu, or name a Linux \
                 engine in DOCKER_HOST",
            ));
        }
        Ok(Some(Self {
            address: address.clone(),
            platform: Platform::on(greeting.about.arch.as_deref().unwrap_or_default())?,
            greeting,
        }))
    }

    /// Which engine this is, and how it was found.
    pub fn describe(&self) -> String {
        let is_podman = self.greeting.is_podmans();
        let product = if is_podman { "Podman" } else { "Docker" };
        let version = self.greeting.about.version.as_deref().unwrap_or_default();
        let EngineAddress { host, source } = &self.address;
        let (version, host) = (version.escape_debug(), host.escape_debug());
        format!("{product} {version} at {host} ({source})")
    }

    /// Changes with the engine's address, and with the version of any of its parts or its kernel.
    pub fn fingerprint(&self) -> String {
        let about = &self.greeting.about;
        let components = about.components.iter().flatten();
        let versions = Vec::from_iter(components.map(|component| &component.version));
        fingerprint(&(&self.address.host, versions, &about.kernel_version))
    }

    /// The platform of its containers.
    pub fn platform(&self) -> Platform {
        self.platform
    }

    /// The error for an engine whose container falls short of the promise in this way.
    pub fn cannot_confine(weakness: &str) -> Error {
        Error::unavailable(
            format!("the engine cannot confine the client: {weakness}"),
            System::CURRENT.how_to_get_isolation(),
        )
    }

    fn connect(&self, monitor: &Monitor) -> Result<Connection> {
        Connection::reopen(&self.address.host, self.greeting.clone(), monitor)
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
            return Err(Self::cannot_confine(&of_weakness(weakness)));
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

#[cfg(all(test, unix))]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::os::unix::net::UnixListener;
    use std::path::Path;
    use std::sync::mpsc::{self, Receiver};
    use std::thread;

    use serde_json::json;

    use super::*;

    /// Starts an engine that has no images. Gives the first line of each request.
    fn serve(socket: &Path, system: &str, api_version: &str) -> Receiver<String> {
        let about = json!({ "Os": system, "Arch": "arm64", "ApiVersion": api_version }).to_string();
        let listener = UnixListener::bind(socket).unwrap();
        let (sender, requests) = mpsc::channel();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
                let asks_version = head[0].contains("/version");
                let body = if asks_version { &about } else { "[]" };
                let _ = sender.send(head[0].clone());
                write!(stream, "HTTP/1.0 200 OK\r\n\r\n{body}").unwrap();
            }
        });
        requests
    }

    fn search(folder: &Path, sockets: &[&str], source: Source) -> Result<Option<Engine>> {
        let addresses = sockets.iter().map(|name| EngineAddress {
            host: format!("unix://{}", folder.join(name).display()),
            source: source.clone(),
        });
        Engine::first_among(addresses.collect(), &Monitor::silent())
    }

    #[test]
    fn the_first_usual_place_with_a_linux_engine_is_taken() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        drop(UnixListener::bind(folder.join("stopped")).unwrap());
        serve(&folder.join("windows"), "windows", "1.44");
        serve(&folder.join("é b"), "linux", "1.44");
        serve(&folder.join("later"), "linux", "1.44");

        let sockets = ["absent", "stopped", "windows", "é b", "later"];
        let found = search(folder, &sockets, Source::UsualPlace);
        let engine = found.unwrap().unwrap();
        assert!(engine.address.host.ends_with("é b"));
        assert_eq!(engine.platform(), Platform::LinuxArm64);

        let error = search(folder, &sockets[..3], Source::UsualPlace).unwrap_err();
        assert!(error.cause().contains("stopped"));
        let error = search(folder, &["windows"], Source::UsualPlace).unwrap_err();
        assert!(error.remedy().contains("Linux containers"));
    }

    #[test]
    fn a_missing_socket_is_an_error_only_if_the_user_chose_it() {
        let folder = tempfile::tempdir().unwrap();
        let found = search(folder.path(), &["absent"], Source::UsualPlace);
        assert!(found.unwrap().is_none());
        let context = Source::Context("colima".into());
        let error = search(folder.path(), &["absent"], context).unwrap_err();
        assert!(error.cause().contains("colima"));
    }

    #[test]
    fn calls_name_the_newest_api_version_that_both_sides_know() {
        let folder = tempfile::tempdir().unwrap();
        let newest = bollard::API_DEFAULT_VERSION.to_string();
        for (engines, agreed) in [("1.41", "1.41"), ("1.999", &newest)] {
            let requests = serve(&folder.path().join(engines), "linux", engines);
            let found = search(folder.path(), &[engines], Source::Variable);
            found.unwrap().unwrap().images().unwrap();
            let last = requests.try_iter().last().unwrap();
            assert!(
                last.starts_with(&format!("GET /v{agreed}/images")),
                "{last}"
            );
        }
    }
}
