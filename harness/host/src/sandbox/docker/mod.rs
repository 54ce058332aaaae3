//! The Docker sandbox: finds the engine, makes sure that it has the image, and runs the guest in a container.
//!
//! Nothing is mounted and nothing is pulled, so an engine on another machine works like a local one.

mod base;
mod connection;
mod container;
mod image;
mod layer;

use std::time::Duration;

use base::Base;
use connection::{Connection, SHORT};
use container::Created;
pub use container::reap;
use layer::Altered;
use serde::{Deserialize, Serialize};

use super::record::{FileDigest, Image, Readback, Record};
use super::rootfs::{Rootfs, fingerprint};
use super::run::{Request, guest_changed, guest_digest};
use super::supervise::Supervisor;
use crate::cache::{Area, Entry};
use crate::error::{Error, Result};
use crate::progress::{Monitor, Progress};
use crate::{digest, layout};

const DEFAULT_HOST: &str = "unix:///var/run/docker.sock";
const REPOSITORY: &str = "tenterhook";
/// On everything that tenterhook creates. An image's value is its role: what it is for, whatever its version.
const LABEL: &str = "tenterhook.role";
const PING_LIMIT: Duration = Duration::from_secs(5);

/// An engine that has answered.
#[derive(Debug)]
pub struct Engine {
    host: String,
}

/// What the cache remembers of an image that has been read back. An id fixes an image's bytes.
#[derive(Serialize, Deserialize)]
struct Known {
    image: Image,
    readback: Readback,
}

impl Engine {
    pub fn find() -> Result<Self> {
        let host = std::env::var("DOCKER_HOST")
            .ok()
            .filter(|host| !host.is_empty())
            .unwrap_or(DEFAULT_HOST.into());
        if !host.starts_with("unix:")
            && std::env::var_os("DOCKER_TLS_VERIFY").is_some_and(|value| !value.is_empty())
        {
            let remedy = "forward the engine's socket with ssh -L and name that in DOCKER_HOST, or use --sandbox embedded";
            return Err(Error::unavailable(
                "tenterhook cannot reach a Docker engine over TLS",
                remedy,
            ));
        }
        let connection = Connection::open(&host, &Monitor::silent())?;
        connection
            .complete(PING_LIMIT, connection.docker.ping())?
            .map_err(|error| connection.explain("answer", &error))?;
        Ok(Self { host })
    }

    pub fn images(&self) -> Result<Vec<Entry>> {
        Ok(
            image::ours(&Connection::open(&self.host, &Monitor::silent())?)?
                .iter()
                .map(image::entry)
                .collect(),
        )
    }

    pub fn prune_images(&self) -> Result<Vec<Entry>> {
        let connection = Connection::open(&self.host, &Monitor::silent())?;
        let images = image::ours(&connection)?;
        Ok(images
            .iter()
            .filter(|image| image::remove(&connection, &image.id))
            .map(image::entry)
            .collect())
    }

    pub fn run(
        &self,
        rootfs: &Rootfs,
        request: Request,
        supervisor: &mut Supervisor,
    ) -> Result<Option<Record>> {
        let connection = &Connection::open(&self.host, request.monitor)?;
        let base = request
            .base_image
            .map(|name| Base::find(connection, name))
            .transpose()?;
        let guest = guest_digest(rootfs.guest)?;
        let built_on = base.as_ref().map(|base| (&base.id, &request.tools.without));
        let key = fingerprint(&(rootfs.layers(&guest), built_on))[..32].to_owned();
        let provider = Provider {
            connection,
            rootfs,
            request,
            base,
            guest,
            key,
        };
        let Some((created, Known { image, readback })) = provider.provide()? else {
            return Ok(None);
        };

        let (streams, container) = created.attach()?;
        if let Some(weakness) = container.weaknesses().first() {
            return Err(connection.refused("confine the client", weakness));
        }
        let exit_code = created.run(streams, supervisor)?;
        Ok(Some(Record {
            execution: supervisor.finish(exit_code)?,
            container,
            image,
            readback,
        }))
    }
}

/// Gets a container of one image, doing as little as the engine's stock allows.
struct Provider<'a> {
    connection: &'a Connection,
    rootfs: &'a Rootfs<'a>,
    request: Request<'a>,
    base: Option<Base>,
    guest: FileDigest,
    /// Names the image by its content, which an engine's own id does differently in each image store.
    key: String,
}

impl<'a> Provider<'a> {
    /// `None` if the cached client turns out to be damaged.
    fn provide(&self) -> Result<Option<(Created<'a>, Known)>> {
        if let Some(warm) = self.warm()? {
            return Ok(Some(warm));
        }
        let _turn = self
            .request
            .cache
            .wait_for_turn("image", self.request.monitor)?;
        if let Some(warm) = self.warm()? {
            return Ok(Some(warm));
        }
        // Somebody may prune the image before a container holds it.
        for _ in 0..3 {
            let mut image = self.rootfs.image(&self.guest);
            // Only a build can say which programs an image on a base has.
            if (self.base.is_some() || self.loaded()?.is_none()) && !self.build(&mut image)? {
                return Ok(None);
            }
            let Some(id) = self.loaded()? else { continue };
            let Some(created) = self.create(&id)? else {
                continue;
            };
            let readback = self.read_back(&created)?;
            if !self.is_sound(&readback) {
                drop(created);
                image::remove(self.connection, &id);
                continue;
            }
            image::remove_superseded(self.connection, &self.role(), &id);
            let known = Known {
                image: Image { id, ..image },
                readback,
            };
            self.request.cache.write_note(&self.note(), &known)?;
            return Ok(Some((created, known)));
        }
        Err(self.connection.refused(
            "keep the image",
            "three times it vanished, or did not hold what was sent",
        ))
    }

    fn warm(&self) -> Result<Option<(Created<'a>, Known)>> {
        let known = self
            .request
            .cache
            .read_note::<Known>(&self.note())
            .filter(|known| self.is_sound(&known.readback));
        let Some(known) = known else { return Ok(None) };
        Ok(self
            .create(&known.image.id)?
            .map(|created| (created, known)))
    }

    fn note(&self) -> String {
        format!("image-{}", self.key)
    }

    fn tag(&self) -> String {
        format!("{REPOSITORY}:{}", self.key)
    }

    fn role(&self) -> String {
        let (tools, client) = (
            self.request.tools,
            self.rootfs.client.as_ref().map(|client| &client.digest),
        );
        let programs: Vec<_> = tools
            .libraries_for
            .iter()
            .filter_map(|path| path.file_name()?.to_str())
            .collect();
        fingerprint(&(
            client,
            tools.full,
            &tools.extra,
            &tools.without,
            programs,
            &self.rootfs.frame,
            self.request.base_image,
        ))
    }

    fn loaded(&self) -> Result<Option<String>> {
        let answer = self
            .connection
            .wait(SHORT, self.connection.docker.inspect_image(&self.tag()))?;
        Ok(self
            .connection
            .found("inspect an image", answer)?
            .and_then(|image| image.id))
    }

    fn create(&self, image: &str) -> Result<Option<Created<'a>>> {
        let unset = self.base.as_ref().map_or(&[][..], |base| &base.variables);
        Created::new(
            self.connection,
            self.rootfs.guest,
            container::confined(image, self.request.argument, unset),
        )
    }

    /// Puts the image on the engine. False if the cached client is damaged.
    fn build(&self, image: &mut Image) -> Result<bool> {
        let (connection, rootfs) = (self.connection, self.rootfs);
        self.request
            .monitor
            .tell(Progress::Phase("loading the image into Docker".into()));
        let manifest = rootfs
            .toolbox
            .manifest()
            .ok_or_else(|| self.damaged_toolbox())?;
        let layers = layer::layers(rootfs, manifest, &self.guest);
        let (written, answer) = match &self.base {
            None => image::load(
                connection,
                &self.tag(),
                &self.role(),
                layers,
                &rootfs.layers(&self.guest),
            )?,
            Some(base) => {
                let (created, listing) = base.open(connection, rootfs)?;
                let (overlay, tools) = base.overlay(&listing, rootfs, self.request.tools, layers);
                (image.base, image.tools) = (Some(base.id.clone()), tools);
                base::commit(connection, &created, &overlay, &self.tag(), &self.role())?
            }
        };
        match written.map_err(|error| error.downcast::<Altered>()) {
            Err(Ok(Altered(path)))
                if rootfs
                    .client
                    .as_ref()
                    .is_some_and(|client| client.source == path) =>
            {
                Ok(false)
            }
            Err(Ok(Altered(path))) if path == rootfs.guest => Err(guest_changed()),
            Err(Ok(_)) => Err(self.damaged_toolbox()),
            Err(Err(error)) if error.kind() != std::io::ErrorKind::BrokenPipe => {
                Err(Error::unreadable(self.request.cache.root(), &error))
            }
            _ => answer
                .map(|()| true)
                .map_err(|error| connection.explain("load the image", &error)),
        }
    }

    fn damaged_toolbox(&self) -> Error {
        let evicted = self
            .request
            .cache
            .evict(Area::Toolboxes, digest::short(self.rootfs.toolbox.digest()));
        let remedy = "run the command again; if this recurs, run `tenterhook cache prune --all`";
        evicted.err().unwrap_or_else(|| {
            Error::unavailable(
                "the cached toolbox was damaged, and has been discarded",
                remedy,
            )
        })
    }

    fn read_back(&self, created: &Created) -> Result<Readback> {
        let client = self
            .rootfs
            .client
            .as_ref()
            .map(|client| created.read_back(&client.path))
            .transpose()?;
        Ok(Readback {
            client: client.unwrap_or_else(FileDigest::of_nothing),
            guest: created.read_back(layout::GUEST)?,
        })
    }

    fn is_sound(&self, readback: &Readback) -> bool {
        readback.guest == self.guest
            && self
                .rootfs
                .client
                .as_ref()
                .is_none_or(|client| client.digest == readback.client)
    }
}
