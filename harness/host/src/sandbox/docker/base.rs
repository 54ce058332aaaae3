//! The local image that `--image` names, and how tenterhook's image is built on it.
//!
//! A container of the base is created and never started. Its files are listed, what it lacks is
//! copied into it (see `overlay`), and it is committed as a new image.

use std::path::Path;

use bollard::models::ContainerConfig;
use bollard::query_parameters::{CommitContainerOptions, UploadToContainerOptions};

use super::connection::{Connection, TRANSFER_TIMEOUT};
use super::container::LiveContainer;
use super::images::{self, ImageName, REPOSITORY, ROLE_LABEL};
use super::isolation;
use super::layer::{self, ImageLayer};
use super::transfer::{self, Upload};
use crate::error::{Error, Result};

/// A local image, as the engine describes it.
pub struct Base {
    pub id: String,
    /// The names of the variables that it sets.
    pub variables: Vec<String>,
    /// Its `PATH`.
    pub search_path: String,
}

impl Base {
    pub fn find(connection: &Connection, name: &str) -> Result<Self> {
        if !is_image_name(name) {
            return Err(Error::input(
                format!("{name:?} is not an image's name"),
                "give a name that `docker images` lists",
            ));
        }
        let Some(image) = images::inspect(connection, name)? else {
            return Err(Error::unavailable(
                format!("the Docker engine has no image {name}"),
                format!("tenterhook never pulls: run `docker pull {name}`, or build it, first"),
            ));
        };
        let config = image.config.unwrap_or_default();
        if let Some(volume) = config.volumes.unwrap_or_default().first() {
            return Err(Error::input(
                format!("the image {name} declares the volume {volume:?}, which would be writable"),
                "use an image with no VOLUME",
            ));
        }
        let environment = config.env.unwrap_or_default();
        let assignments = environment.iter().filter_map(|text| text.split_once('='));
        let search_path = environment
            .iter()
            .find_map(|text| text.strip_prefix("PATH="));
        Ok(Self {
            id: image.id.unwrap_or_default(),
            variables: assignments.map(|(name, _)| name.to_owned()).collect(),
            search_path: search_path.unwrap_or_default().into(),
        })
    }

    /// A container of the base, to list and to copy into.
    pub fn create_container<'a>(
        &self,
        connection: &'a Connection,
        reaper: &Path,
    ) -> Result<LiveContainer<'a>> {
        LiveContainer::create(connection, reaper, isolation::never_started(&self.id))?
            .ok_or_else(|| connection.refused("open the base image", "it has been removed"))
    }
}

/// The name becomes part of a URL, so it must not be able to name another endpoint.
fn is_image_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "._-/:@".contains(character))
        && !name.contains("..")
}

/// Copies the overlay into a container of the base, and makes that an image.
pub fn commit(
    connection: &Connection,
    container: &LiveContainer,
    overlay: &ImageLayer,
    name: &ImageName,
) -> Result<Upload> {
    let docker = &connection.docker;
    let options = UploadToContainerOptions {
        path: "/".into(),
        ..UploadToContainerOptions::default()
    };
    let upload = transfer::upload(
        connection,
        |output| layer::write(overlay, output).map(drop),
        |body| {
            docker.upload_to_container(
                &container.name,
                Some(options),
                bollard::body_try_stream(body),
            )
        },
    )?;
    if upload.written.is_err() || upload.answer.is_err() {
        return Ok(upload);
    }

    let options = CommitContainerOptions {
        container: Some(container.name.clone()),
        repo: Some(REPOSITORY.into()),
        tag: Some(name.tag.clone()),
        ..CommitContainerOptions::default()
    };
    let config = ContainerConfig {
        labels: Some([(ROLE_LABEL.into(), name.role.clone())].into()),
        ..ContainerConfig::default()
    };
    let answer = connection.wait(TRANSFER_TIMEOUT, docker.commit_container(options, config))?;
    Ok(Upload {
        written: Ok(()),
        answer: answer.map(drop),
    })
}
