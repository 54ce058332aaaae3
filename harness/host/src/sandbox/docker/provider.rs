//! Gets a container of the image that a run needs, building that image only if the engine lacks it.
//!
//! The executables in a new image are read back and hashed before it is used. An image's id fixes
//! its bytes, so a note in the cache spares later runs that check.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tenterhook_core::format::layout;
use tenterhook_core::format::sandbox::{FileDigest, Image, Readback};

use super::base::{self, Base};
use super::connection::Connection;
use super::container::LiveContainer;
use super::images::{self, ImageName};
use super::layer::{AlteredFile, ImageLayers};
use super::transfer::Upload;
use super::{isolation, load, overlay};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::sandbox::backend::Request;
use crate::sandbox::fingerprint::fingerprint;
use crate::sandbox::guest_file::{guest_changed, guest_digest, guest_digests};
use crate::sandbox::rootfs::Rootfs;

const IMAGE_TURN: &str = "image";
const TAG_DIGITS: usize = 32;
/// Somebody may prune a new image before a container holds it.
const BUILD_ATTEMPTS: u32 = 3;

/// What the cache remembers of an image that has been read back.
#[derive(Serialize, Deserialize)]
pub struct VerifiedImage {
    pub image: Image,
    pub readback: Readback,
}

/// A container that has not been started, and its image.
pub struct Provided<'a> {
    pub container: LiveContainer<'a>,
    pub verified: VerifiedImage,
}

pub struct Provider<'a> {
    connection: &'a Connection,
    rootfs: &'a Rootfs<'a>,
    request: Request<'a>,
    base: Option<Base>,
    guest: FileDigest,
    name: ImageName,
}

impl<'a> Provider<'a> {
    pub fn new(
        connection: &'a Connection,
        rootfs: &'a Rootfs,
        request: Request<'a>,
    ) -> Result<Self> {
        let base = match request.base_image {
            Some(reference) => Some(Base::find(connection, reference)?),
            None => None,
        };
        let guest = guest_digest(rootfs.guest)?;
        // Programs are left out of a base by covering them, which no layer's digest shows.
        let built_on = base.as_ref().map(|base| (&base.id, &request.tools.without));
        let mut tag = fingerprint(&(rootfs.layer_digests(&guest), built_on));
        tag.truncate(TAG_DIGITS);
        let name = ImageName {
            tag,
            role: role(rootfs, request),
        };
        Ok(Self {
            connection,
            rootfs,
            request,
            base,
            guest,
            name,
        })
    }

    /// `None` if the cached client turns out to be damaged.
    pub fn provide(&self) -> Result<Option<Provided<'a>>> {
        if let Some(provided) = self.reuse_verified_image()? {
            return Ok(Some(provided));
        }
        let _turn = self
            .request
            .cache
            .wait_for_turn(IMAGE_TURN, self.request.monitor)?;
        // Another run may have built it while this one waited.
        if let Some(provided) = self.reuse_verified_image()? {
            return Ok(Some(provided));
        }
        for _ in 0..BUILD_ATTEMPTS {
            let Some(image) = self.find_or_build_image()? else {
                return Ok(None);
            };
            if let Some(provided) = self.verify(image)? {
                return Ok(Some(provided));
            }
        }
        Err(self.connection.refused(
            "keep the image",
            "three times it vanished, or did not hold what was sent",
        ))
    }

    fn reuse_verified_image(&self) -> Result<Option<Provided<'a>>> {
        let note: Option<VerifiedImage> = self.request.cache.read_note(&self.note_name());
        let Some(verified) = note.filter(|note| self.is_expected(&note.readback)) else {
            return Ok(None);
        };
        // Asked for a container of an image that has gone, an older Podman reports a fault of its
        // own, and not that the image is missing.
        let is_podman = self.connection.greeting.is_podmans();
        if is_podman && self.image_id()?.as_ref() != Some(&verified.image.id) {
            return Ok(None);
        }
        let container = self.create_container(&verified.image.id)?;
        Ok(container.map(|container| Provided {
            container,
            verified,
        }))
    }

    /// Describes the image that the engine then has. `None` if the cached client is damaged.
    fn find_or_build_image(&self) -> Result<Option<Image>> {
        let mut image = self.rootfs.image(&self.guest);
        // Only a build can say which programs an image on a base has.
        if self.base.is_none() && self.image_id()?.is_some() {
            return Ok(Some(image));
        }
        self.request
            .monitor
            .tell(Progress::Phase("loading the image into Docker".into()));
        let Some(manifest) = self.rootfs.toolbox.manifest() else {
            return Err(self.discard_damaged_toolbox());
        };
        let layers = ImageLayers::new(self.rootfs, manifest, &guest_digests(self.rootfs.guest)?);
        let upload = match &self.base {
            None => load::load(
                self.connection,
                &self.name,
                self.request.platform,
                layers,
                &image.layers,
            )?,
            Some(base) => self.build_on(base, layers, &mut image)?,
        };

        // The writer's failure comes first, since it makes the engine fail too. A broken pipe only
        // means that the engine stopped reading, and its answer says why.
        if let Err(error) = upload.written
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            return match error.downcast::<AlteredFile>() {
                Ok(AlteredFile(path)) if self.is_client(&path) => Ok(None),
                Ok(AlteredFile(path)) if path == self.rootfs.guest => Err(guest_changed()),
                Ok(_) => Err(self.discard_damaged_toolbox()),
                Err(error) => Err(Error::unreadable(self.request.cache.root(), &error)),
            };
        }
        upload
            .answer
            .map_err(|error| self.connection.explain("load the image", &error))?;
        Ok(Some(image))
    }

    /// Builds the image on a base, and adds to `image` what only that can tell.
    fn build_on(&self, base: &Base, layers: ImageLayers, image: &mut Image) -> Result<Upload> {
        let container = base.create_container(self.connection, self.reaper())?;
        let listing = container.list_files()?;
        let overlay = overlay::build(
            &listing,
            &base.search_path,
            &self.rootfs.toolbox,
            self.request.tools,
            layers,
        );
        image.base = Some(base.id.clone());
        image.tools = overlay.programs;
        base::commit(self.connection, &container, &overlay.layer, &self.name)
    }

    /// Reads the executables back from a new container. `None` if the image has vanished, or does
    /// not hold what was sent.
    fn verify(&self, image: Image) -> Result<Option<Provided<'a>>> {
        let Some(id) = self.image_id()? else {
            return Ok(None);
        };
        let Some(container) = self.create_container(&id)? else {
            return Ok(None);
        };
        let readback = self.read_back(&container)?;
        if !self.is_expected(&readback) {
            // The engine keeps an image for as long as it has a container.
            drop(container);
            let _ = images::remove(self.connection, &id);
            return Ok(None);
        }
        images::remove_superseded(self.connection, &self.name.role, &id);
        let verified = VerifiedImage {
            image: Image { id, ..image },
            readback,
        };
        self.request
            .cache
            .write_note(&self.note_name(), &verified)?;
        Ok(Some(Provided {
            container,
            verified,
        }))
    }

    fn note_name(&self) -> String {
        format!("image-{}", self.name.tag)
    }

    /// The engine's id for the image, if it has one of that name.
    fn image_id(&self) -> Result<Option<String>> {
        let image = images::inspect(self.connection, &self.name.reference())?;
        Ok(image.and_then(|image| image.id))
    }

    fn create_container(&self, image_id: &str) -> Result<Option<LiveContainer<'a>>> {
        let image_variables = match &self.base {
            Some(base) => base.variables.as_slice(),
            None => &[],
        };
        let body = isolation::confined(
            image_id,
            self.request.argument,
            self.request.quota,
            image_variables,
        );
        LiveContainer::create(self.connection, self.reaper(), body)
    }

    /// The executable that removes a container if this process is killed.
    fn reaper(&self) -> &Path {
        &self.request.installation.executable
    }

    fn read_back(&self, container: &LiveContainer) -> Result<Readback> {
        let client = match &self.rootfs.client {
            Some(client) => container.hash_file(&client.path)?,
            None => FileDigest::of_nothing(),
        };
        let guest = container.hash_file(layout::GUEST)?;
        Ok(Readback { client, guest })
    }

    fn is_expected(&self, readback: &Readback) -> bool {
        let client = self.rootfs.client.as_ref();
        readback.guest == self.guest && client.is_none_or(|client| client.digest == readback.client)
    }

    fn is_client(&self, source: &Path) -> bool {
        let client = self.rootfs.client.as_ref();
        client.is_some_and(|client| client.source == source)
    }

    fn discard_damaged_toolbox(&self) -> Error {
        if let Err(error) = self.rootfs.toolbox.evict(self.request.cache) {
            return error;
        }
        Error::unavailable(
            "the cached toolbox was damaged, and has been discarded",
            "run the command again; if this recurs, run `tenterhook cache prune --all`",
        )
    }
}

/// What an image is for. A new image supersedes those with the same role.
fn role(rootfs: &Rootfs, request: Request) -> String {
    let tools = request.tools;
    let client = rootfs.client.as_ref().map(|client| &client.digest);
    let subject_executables: Vec<_> = tools
        .libraries_for
        .iter()
        .filter_map(|path| path.file_name()?.to_str())
        .collect();
    fingerprint(&(
        client,
        tools.full,
        &tools.extra,
        &tools.without,
        subject_executables,
        &rootfs.skeleton,
        request.base_image,
        Vec::from_iter(rootfs.toolbox.origin().layers.keys()),
    ))
}
