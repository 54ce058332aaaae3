//! Loads an image from a tar that is written on the fly, and keeps the engine's stock of them small.

use std::collections::HashMap;
use std::io::{self, Write};

use bollard::models::ImageSummary;
use bollard::query_parameters::{ImportImageOptions, ListImagesOptions, RemoveImageOptions};
use futures_util::TryStreamExt;
use serde_json::json;
use tar::EntryType;

use super::connection::{Answer, Connection};
use super::layer::{self, Layer};
use super::{LABEL, REPOSITORY};
use crate::cache::Entry;
use crate::digest;
use crate::error::Result;

/// Lists `content=layer` for each layer, so that a later image need not send a layer again.
const LAYERS_LABEL: &str = "tenterhook.layers";

/// What the writer and the engine each made of an upload.
pub type Sent = (io::Result<()>, Answer<()>);

/// Loads the layers under `tag`. `contents` are their digests by content, and `role` is the value of the label.
pub fn load(
    connection: &Connection,
    tag: &str,
    role: &str,
    layers: [Layer; 3],
    contents: &[String; 3],
) -> Result<Sent> {
    let layers = layers.map(layer::with_folders);
    let send = |present: &[String]| {
        connection.upload(
            |output| write(output, tag, role, &layers, contents, present),
            |body| {
                let options = ImportImageOptions {
                    quiet: true,
                    ..ImportImageOptions::default()
                };
                connection
                    .docker
                    .import_image(options, bollard::body_try_stream(body), None)
                    .try_for_each(|_| async { Ok(()) })
            },
        )
    };
    let shared = ours(connection)?
        .into_iter()
        .map(|image| shared_layers(&image.labels, contents));
    let present = shared.max_by_key(Vec::len).unwrap_or_default();
    match send(&present)? {
        // Not every image store accepts a tar that leaves out the layers that it has.
        (_, Err(_)) if !present.is_empty() => send(&[]),
        sent => Ok(sent),
    }
}

/// The digests of an image's lowest layers, as far as they hold what is wanted.
fn shared_layers(labels: &HashMap<String, String>, contents: &[String]) -> Vec<String> {
    let listed = labels
        .get(LAYERS_LABEL)
        .into_iter()
        .flat_map(|label| label.split(' '));
    listed
        .zip(contents)
        .map_while(|(pair, content)| Some(pair.strip_prefix(content)?.strip_prefix('=')?.into()))
        .collect()
}

/// The format of `docker save`. The layers come first, since the rest needs their digests.
fn write(
    output: &mut dyn Write,
    tag: &str,
    role: &str,
    layers: &[Layer],
    contents: &[String],
    present: &[String],
) -> io::Result<()> {
    let names: Vec<_> = (0..layers.len())
        .map(|index| format!("layer{index}.tar"))
        .collect();
    let mut digests = present.to_vec();
    for (layer, name) in layers.iter().zip(&names).skip(present.len()) {
        let mut header = layer::header(EntryType::Regular, 0o644, layer::size(layer)?);
        header.set_path(name)?;
        header.set_cksum();
        output.write_all(header.as_bytes())?;
        digests.push(format!("sha256:{}", layer::write(layer, output)?));
    }
    let pairs: Vec<_> = contents
        .iter()
        .zip(&digests)
        .map(|(content, layer)| format!("{content}={layer}"))
        .collect();
    let config = json!({
        "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
        "os": "linux",
        "created": "2000-01-01T00:00:00Z",
        "config": { "Labels": { LABEL: role, LAYERS_LABEL: pairs.join(" ") } },
        "rootfs": { "type": "layers", "diff_ids": digests },
    })
    .to_string();
    let config_name = format!("{}.json", digest::sha256(&config));
    let manifest =
        json!([{ "Config": config_name, "RepoTags": [tag], "Layers": names }]).to_string();
    let mut builder = tar::Builder::new(output);
    for (name, text) in [(config_name.as_str(), config), ("manifest.json", manifest)] {
        builder.append_data(
            &mut layer::header(EntryType::Regular, 0o644, text.len() as u64),
            name,
            text.as_bytes(),
        )?;
    }
    builder.finish()
}

/// The images with tenterhook's label and no name but its own. One that a user built on ours inherits the label.
pub fn ours(connection: &Connection) -> Result<Vec<ImageSummary>> {
    let filters = Some(HashMap::from([("label".into(), vec![LABEL.into()])]));
    let listing = connection.docker.list_images(Some(ListImagesOptions {
        filters,
        ..ListImagesOptions::default()
    }));
    let mut images = connection.call("list its images", listing)?;
    let is_ours = |tag: &String| {
        tag.split_once(':')
            .is_some_and(|(name, _)| [REPOSITORY, "<none>"].contains(&name))
    };
    images.retain(|image| image.labels.contains_key(LABEL) && image.repo_tags.iter().all(is_ours));
    Ok(images)
}

pub fn entry(image: &ImageSummary) -> Entry {
    let name = image
        .repo_tags
        .iter()
        .find(|tag| tag.starts_with(REPOSITORY))
        .unwrap_or(&image.id)
        .clone();
    Entry {
        kind: "image",
        name,
        bytes: image.size.max(0) as u64,
    }
}

/// Never forced, so the engine keeps an image that any container is using.
pub fn remove(connection: &Connection, id: &str) -> bool {
    let options = RemoveImageOptions {
        noprune: true,
        ..RemoveImageOptions::default()
    };
    connection
        .call(
            "remove an image",
            connection.docker.remove_image(id, Some(options), None),
        )
        .is_ok()
}

/// Removes the images that served the same role with an older guest or toolbox.
pub fn remove_superseded(connection: &Connection, role: &str, current: &str) {
    for image in ours(connection).unwrap_or_default() {
        if image.id != current && image.labels.get(LABEL).is_some_and(|label| label == role) {
            remove(connection, &image.id);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layer_is_shared_only_if_all_below_it_are() {
        let labels = HashMap::from([(LAYERS_LABEL.into(), "a=1 b=2 c=3".into())]);
        let shared = |contents: [&str; 3]| shared_layers(&labels, &contents.map(String::from));
        assert_eq!(shared(["a", "b", "x"]), ["1", "2"]);
        assert_eq!(shared(["x", "b", "c"]), [""; 0]);
    }
}
