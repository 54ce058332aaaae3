//! How tenterhook's images are named on the engine, and how they are listed and removed.

use std::collections::HashMap;

use bollard::models::{ImageInspect, ImageSummary};
use bollard::query_parameters::{InspectImageOptions, ListImagesOptions, RemoveImageOptions};

use super::connection::{CALL_TIMEOUT, Connection};
use crate::cache::Entry;
use crate::error::Result;

pub const REPOSITORY: &str = "tenterhook";
/// The label on every image and container that tenterhook creates.
pub const ROLE_LABEL: &str = "tenterhook.role";

/// What an image is known by.
pub struct ImageName {
    /// A digest of its content. The engine's own id differs from one image store to another.
    pub tag: String,
    /// A digest of what it is for, whatever the versions of the guest and the toolbox in it. A new
    /// image supersedes those with the same role.
    pub role: String,
}

impl ImageName {
    /// The name that `docker images` shows.
    pub fn reference(&self) -> String {
        format!("{REPOSITORY}:{}", self.tag)
    }
}

/// `None` if the engine has no such image.
pub fn inspect(connection: &Connection, reference: &str) -> Result<Option<ImageInspect>> {
    let options: Option<InspectImageOptions> = None;
    let inspection = connection.docker.inspect_image(reference, options);
    let answer = connection.wait(CALL_TIMEOUT, inspection)?;
    connection.if_found("inspect an image", answer)
}

/// The images that tenterhook has made.
pub fn ours(connection: &Connection) -> Result<Vec<ImageSummary>> {
    let options = ListImagesOptions {
        filters: Some(HashMap::from([("label".into(), vec![ROLE_LABEL.into()])])),
        ..ListImagesOptions::default()
    };
    let listing = connection.docker.list_images(Some(options));
    let mut images = connection.call("list its images", listing)?;
    images.retain(is_ours);
    Ok(images)
}

/// An image that a user built on one of ours inherits the label, so its names count too.
fn is_ours(image: &ImageSummary) -> bool {
    let mut references = image.repo_tags.iter();
    image.labels.contains_key(ROLE_LABEL)
        && references.all(|reference| matches!(repository_of(reference), REPOSITORY | "<none>"))
}

/// Podman puts a registry before a bare name: one if the image was loaded, another if committed.
fn repository_of(reference: &str) -> &str {
    let name = reference
        .trim_start_matches("localhost/")
        .trim_start_matches("docker.io/library/");
    name.rsplit_once(':')
        .map_or(name, |(repository, _)| repository)
}

/// An image as `tenterhook cache` lists it.
pub fn entry(image: &ImageSummary) -> Entry {
    let reference = image
        .repo_tags
        .iter()
        .find(|reference| repository_of(reference) == REPOSITORY);
    Entry {
        kind: "image",
        name: reference.unwrap_or(&image.id).clone(),
        bytes: image.size.max(0) as u64,
    }
}

/// Never forced, so the engine keeps an image that any container is using.
pub fn remove(connection: &Connection, id: &str) -> Result<()> {
    let options = RemoveImageOptions {
        noprune: true,
        ..RemoveImageOptions::default()
    };
    let removal = connection.docker.remove_image(id, Some(options), None);
    connection.call("remove an image", removal)?;
    Ok(())
}

/// Removes the images that served the same role with an older guest or toolbox.
pub fn remove_superseded(connection: &Connection, role: &str, current_id: &str) {
    for image in ours(connection).unwrap_or_default() {
        let has_role = image
            .labels
            .get(ROLE_LABEL)
            .is_some_and(|label| label == role);
        if has_role && image.id != current_id {
            let _ = remove(connection, &image.id);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_ours_when_named(reference: &str) -> bool {
        is_ours(&ImageSummary {
            labels: HashMap::from([(ROLE_LABEL.into(), String::new())]),
            repo_tags: vec![reference.into()],
            ..ImageSummary::default()
        })
    }

    #[test]
    fn an_image_is_ours_under_podmans_names_and_not_under_a_users() {
        for prefix in ["", "localhost/", "docker.io/library/"] {
            assert!(is_ours_when_named(&format!("{prefix}tenterhook:1a")));
            assert!(!is_ours_when_named(&format!("{prefix}mine:1a")));
            assert!(!is_ours_when_named(&format!("{prefix}me/tenterhook:1a")));
        }
    }
}
