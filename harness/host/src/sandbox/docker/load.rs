//! Loads an image that has no base, from a tar that is written on the fly.

use std::collections::HashMap;
use std::io::{self, Write};

use bollard::query_parameters::ImportImageOptions;
use futures_util::TryStreamExt;
use serde_json::json;
use tar::EntryType;
use tenterhook_core::util::digest;

use super::connection::{Answer, Connection};
use super::images::{self, ImageName, ROLE_LABEL};
use super::layer::{self, ImageLayer, ImageLayers};
use super::transfer::{self, Body, Upload};
use crate::error::Result;
use crate::platform::Platform;

/// Lists `content digest=diff id` for each layer, so that a later image need not send it again. A
/// diff id is the engine's name for a layer: the digest of its tar.
const LAYERS_LABEL: &str = "tenterhook.layers";

/// Puts the layers on the engine as an image. `content_digests` are those of `Rootfs`.
pub fn load(
    connection: &Connection,
    name: &ImageName,
    platform: Platform,
    layers: ImageLayers,
    content_digests: &[String],
) -> Result<Upload> {
    let image = ImageTar {
        name,
        platform,
        layers: [layers.client, layers.toolbox, layers.guest].map(layer::with_folders),
        content_digests,
    };
    let already_there = images::ours(connection)?
        .iter()
        .map(|other| shared_diff_ids(&other.labels, content_digests))
        .max_by_key(Vec::len)
        .unwrap_or_default();
    let upload = image.send(connection, &already_there)?;
    if upload.answer.is_err() && !already_there.is_empty() {
        // Not every image store accepts a tar that leaves out the layers that it has.
        return image.send(connection, &[]);
    }
    Ok(upload)
}

/// The diff ids of an image's lowest layers, as far as they have the wanted content.
fn shared_diff_ids(labels: &HashMap<String, String>, content_digests: &[String]) -> Vec<String> {
    let Some(label) = labels.get(LAYERS_LABEL) else {
        return Vec::new();
    };
    let mut diff_ids = Vec::new();
    for (pair, wanted) in label.split(' ').zip(content_digests) {
        match pair.split_once('=') {
            Some((content, diff_id)) if content == wanted => diff_ids.push(diff_id.to_owned()),
            _ => break,
        }
    }
    diff_ids
}

/// An image in the format of `docker save`.
struct ImageTar<'a> {
    name: &'a ImageName,
    platform: Platform,
    layers: [ImageLayer; 3],
    content_digests: &'a [String],
}

impl ImageTar<'_> {
    /// `already_there` are the diff ids of the lowest layers, which are left out.
    fn send(&self, connection: &Connection, already_there: &[String]) -> Result<Upload> {
        transfer::upload(
            connection,
            |output| self.write(output, already_there),
            |body| import(connection, body),
        )
    }

    /// The layers come first, since the rest needs their digests.
    fn write(&self, output: &mut dyn Write, already_there: &[String]) -> io::Result<()> {
        let layer_files: Vec<_> = (0..self.layers.len())
            .map(|index| format!("layer{index}.tar"))
            .collect();
        let mut diff_ids = already_there.to_vec();
        for (layer, file) in self
            .layers
            .iter()
            .zip(&layer_files)
            .skip(already_there.len())
        {
            let mut header = layer::header(EntryType::Regular, 0o644, layer::size(layer)?);
            header.set_path(file)?;
            header.set_cksum();
            output.write_all(header.as_bytes())?;
            diff_ids.push(format!("sha256:{}", layer::write(layer, output)?));
        }

        let config = self.config(&diff_ids);
        let config_file = format!("{}.json", digest::sha256(&config));
        let manifest = json!([{
            "Config": config_file,
            "RepoTags": [self.name.reference()],
            "Layers": layer_files,
        }]);
        let mut builder = tar::Builder::new(output);
        layer::append_text(&mut builder, &config_file, &config)?;
        layer::append_text(&mut builder, "manifest.json", &manifest.to_string())?;
        builder.finish()
    }

    fn config(&self, diff_ids: &[String]) -> String {
        let pairs: Vec<_> = self
            .content_digests
            .iter()
            .zip(diff_ids)
            .map(|(content, diff_id)| format!("{content}={diff_id}"))
            .collect();
        let config = json!({
            "architecture": self.platform.docker_name(),
            "os": "linux",
            "created": "2000-01-01T00:00:00Z",
            "config": { "Labels": { ROLE_LABEL: self.name.role, LAYERS_LABEL: pairs.join(" ") } },
            "rootfs": { "type": "layers", "diff_ids": diff_ids },
        });
        config.to_string()
    }
}

async fn import(connection: &Connection, body: Body) -> Answer<()> {
    let options = ImportImageOptions {
        quiet: true,
        ..ImportImageOptions::default()
    };
    let messages = connection
        .docker
        .import_image(options, bollard::body_try_stream(body), None);
    messages.try_for_each(|_| async { Ok(()) }).await
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shared_with_a_b_c(content_digests: [&str; 3]) -> Vec<String> {
        let labels = HashMap::from([(LAYERS_LABEL.into(), "a=1 b=2 c=3".into())]);
        shared_diff_ids(&labels, &content_digests.map(String::from))
    }

    #[test]
    fn a_layer_is_shared_only_if_all_below_it_are() {
        assert_eq!(shared_with_a_b_c(["a", "b", "x"]), ["1", "2"]);
        assert!(shared_with_a_b_c(["x", "b", "c"]).is_empty());
    }
}
