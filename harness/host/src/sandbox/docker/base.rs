//! Builds on a local image: keeps all that it has, and fills in from the toolbox only what it lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};

use bollard::models::ContainerConfig;
use bollard::query_parameters::{CommitContainerOptions, UploadToContainerOptions};

use super::LABEL;
use super::connection::{Connection, LONG, SHORT};
use super::container::{self, Created};
use super::image::Sent;
use super::layer::{self, Layer, Member};
use crate::error::{Error, Result};
use crate::layout;
use crate::sandbox::Tools;
use crate::sandbox::rootfs::{Piece, Rootfs, SH_SWITCH};
use crate::sandbox::toolbox::{is_left_out, parent};

/// Takes the place of a program that is to be left out: a copy into a container cannot delete.
const NOWHERE: &str = "/opt/tenterhook/left-out";

/// A local image, as the engine describes it.
pub struct Base {
    pub id: String,
    /// The names of the variables that it sets.
    pub variables: Vec<String>,
    path: String,
}

impl Base {
    pub fn find(connection: &Connection, name: &str) -> Result<Self> {
        let allowed =
            |character: char| character.is_ascii_alphanumeric() || "._-/:@".contains(character);
        if !name.starts_with(|first: char| first.is_ascii_alphanumeric())
            || !name.chars().all(allowed)
            || name.contains("..")
        {
            return Err(Error::input(
                format!("{name:?} is not an image's name"),
                "give a name that `docker images` lists",
            ));
        }
        let answer = connection.wait(SHORT, connection.docker.inspect_image(name))?;
        let image = connection
            .found("inspect an image", answer)?
            .ok_or_else(|| {
                let remedy =
                    format!("tenterhook never pulls: run `docker pull {name}`, or build it, first");
                Error::unavailable(format!("the Docker engine has no image {name}"), remedy)
            })?;
        let config = image.config.unwrap_or_default();
        if let Some(volume) = config.volumes.iter().flatten().next() {
            let cause =
                format!("the image {name} declares the volume {volume:?}, which would be writable");
            return Err(Error::input(cause, "use an image with no VOLUME"));
        }
        let environment = config.env.unwrap_or_default();
        Ok(Self {
            id: image.id.unwrap_or_default(),
            variables: environment
                .iter()
                .filter_map(|pair| Some(pair.split_once('=')?.0.into()))
                .collect(),
            path: environment
                .iter()
                .find_map(|pair| pair.strip_prefix("PATH="))
                .unwrap_or_default()
                .into(),
        })
    }

    /// A container of the base, with a list of its files.
    pub fn open<'a>(
        &self,
        connection: &'a Connection,
        rootfs: &Rootfs,
    ) -> Result<(Created<'a>, Listing)> {
        let created = Created::new(connection, rootfs.guest, container::idle(&self.id))?;
        let created = created
            .ok_or_else(|| connection.refused("open the base image", "it has been removed"))?;
        let listing =
            Listing::read(connection.download(connection.docker.export_container(&created.name)));
        Ok((
            created,
            listing
                .map_err(|error| connection.refused("list the base image", &error.to_string()))?,
        ))
    }

    /// What to copy over the base, and the programs that are then on `PATH`.
    pub fn overlay(
        &self,
        listing: &Listing,
        rootfs: &Rootfs,
        tools: &Tools,
        layers: [Layer; 3],
    ) -> (Layer, Vec<String>) {
        let [client, toolbox, top] = layers;
        let programs = listing.programs(&format!("{}:{}", self.path, layout::PATH));
        let served = rootfs
            .toolbox
            .support()
            .iter()
            .filter(|(program, _)| programs.contains_key(program));
        let unwanted: Vec<_> = served.map(|(_, folder)| format!("{folder}/")).collect();
        let mut overlay = client;
        let mut fill = |path: &str, member| {
            if !listing.has(path) {
                overlay.insert(listing.resolve(path, false), member);
            }
        };
        for (path, member) in toolbox
            .into_iter()
            .filter(|(_, member)| *member != Member::Small(Piece::Folder))
        {
            let name = path.rsplit('/').next().unwrap_or_default();
            let is_program = ["/usr/bin", "/usr/local/bin"].contains(&parent(&path));
            if is_program && programs.contains_key(name)
                || unwanted.iter().any(|folder| path.starts_with(folder))
            {
                continue;
            }
            match rootfs.toolbox.loader() {
                // The base's own loader stays, and looks for libraries beside itself.
                Some((loader, folder)) if parent(&path) == folder && listing.has(loader) => {
                    fill(
                        &format!("{}/{name}", parent(&listing.resolve(loader, true))),
                        member,
                    );
                }
                Some((loader, _)) if path.strip_prefix("/usr") == Some(loader) => {
                    fill(loader, member)
                }
                _ => fill(&path, member),
            }
        }
        for (path, member) in top {
            let is_merge =
                matches!(&member, Member::Small(Piece::Link(target)) if target.starts_with("usr/"));
            let is_loaders = is_merge && overlay.keys().any(|inner| parent(inner) == path);
            // The engine supplies /etc/hosts and the kernel's folders.
            if !(is_loaders
                || is_merge && listing.has(&path)
                || ["/etc/hosts", "/dev", "/proc"].contains(&path.as_str()))
            {
                overlay.insert(listing.resolve(&path, false), member);
            }
        }
        let mut link = |path: &str, target: &str| {
            overlay.insert(
                listing.resolve(path, false),
                Member::Small(Piece::Link(target.into())),
            )
        };
        // The guest searches only its own PATH, and knows where bash is.
        for (name, path) in programs.iter().filter(|(name, _)| *name != "sh") {
            if !layout::PATH
                .split(':')
                .any(|folder| listing.resolve(folder, true) == parent(path))
            {
                link(&format!("/usr/local/bin/{name}"), path);
            }
        }
        let bash = programs.get("bash").map_or("/usr/bin/bash", String::as_str);
        if listing.has("/bin")
            && listing.resolve("/bin", true) == "/bin"
            && !listing.has(layout::REAL_BASH)
        {
            link(layout::REAL_BASH, bash);
        }
        // Where the base's sh is only a link, what it links to can go on being the real one.
        let shell = listing.resolve("/bin/sh", true);
        if listing.has("/bin/sh") && !shell.ends_with("/sh") {
            link(layout::REAL_SH, &shell);
        }
        for path in ["/bin/sh", "/usr/bin/sh"]
            .into_iter()
            .filter(|path| listing.has(parent(path)))
        {
            link(path, SH_SWITCH);
        }
        for folder in layout::PATH.split(':').chain(self.path.split(':')) {
            for name in listing
                .programs(folder)
                .keys()
                .filter(|name| is_left_out(name, tools))
            {
                link(&format!("{folder}/{name}"), NOWHERE);
            }
        }
        let names: BTreeSet<_> = programs
            .keys()
            .chain(rootfs.toolbox.tools())
            .filter(|name| !is_left_out(name, tools))
            .collect();
        let mut overlay = layer::with_folders(overlay);
        overlay.retain(|path, member| {
            *member != Member::Small(Piece::Folder) || path == layout::SCRATCH || !listing.has(path)
        });
        (overlay, names.into_iter().cloned().collect())
    }
}

/// Copies the overlay into a container of the base, and makes that an image.
pub fn commit(
    connection: &Connection,
    created: &Created,
    overlay: &Layer,
    tag: &str,
    role: &str,
) -> Result<Sent> {
    let options = UploadToContainerOptions {
        path: "/".into(),
        ..UploadToContainerOptions::default()
    };
    let sent = connection.upload(
        |output| layer::write(overlay, output).map(drop),
        |body| {
            connection.docker.upload_to_container(
                &created.name,
                Some(options),
                bollard::body_try_stream(body),
            )
        },
    )?;
    let (Ok(()), Ok(())) = sent else {
        return Ok(sent);
    };
    let (repo, tag) = tag
        .split_once(':')
        .map(|(repo, tag)| (repo.to_owned(), tag.to_owned()))
        .unzip();
    let options = CommitContainerOptions {
        container: Some(created.name.clone()),
        repo,
        tag,
        ..Default::default()
    };
    let config = ContainerConfig {
        labels: Some([(LABEL.into(), role.into())].into()),
        ..ContainerConfig::default()
    };
    Ok((
        Ok(()),
        connection
            .wait(LONG, connection.docker.commit_container(options, config))?
            .map(drop),
    ))
}

/// Every path in an image, with the target of each link.
pub struct Listing(BTreeMap<String, Option<String>>);

impl Listing {
    fn read(export: impl Read) -> io::Result<Self> {
        let mut paths = BTreeMap::new();
        for entry in tar::Archive::new(export).entries()? {
            let entry = entry?;
            let target = entry
                .link_name_bytes()
                .filter(|_| entry.header().entry_type().is_symlink());
            let path = String::from_utf8_lossy(&entry.path_bytes())
                .trim_start_matches("./")
                .trim_matches('/')
                .to_owned();
            paths.insert(
                format!("/{path}"),
                target.map(|target| String::from_utf8_lossy(&target).into_owned()),
            );
        }
        Ok(Self(paths))
    }

    /// A path with the links in its folders followed, and with `last`, a link at its end too.
    fn resolve(&self, path: &str, last: bool) -> String {
        let (mut resolved, mut hops) = (String::new(), 0);
        let mut parts: Vec<&str> = path.rsplit('/').collect();
        while let Some(part) = parts.pop() {
            let next = format!("{resolved}/{part}");
            match (part, self.0.get(&next)) {
                ("" | ".", _) => {}
                ("..", _) => resolved.truncate(parent(&resolved).len()),
                (_, Some(Some(target))) if hops < 40 && (last || !parts.is_empty()) => {
                    hops += 1;
                    parts.extend(target.rsplit('/'));
                    if target.starts_with('/') {
                        resolved.clear();
                    }
                }
                _ => resolved = next,
            }
        }
        resolved
    }

    fn has(&self, path: &str) -> bool {
        self.0.contains_key(&self.resolve(path, true))
    }

    /// The first program of each name on a search path.
    fn programs(&self, search: &str) -> BTreeMap<String, String> {
        let mut programs = BTreeMap::new();
        for folder in search.split(':').filter(|folder| folder.starts_with('/')) {
            let folder = self.resolve(folder, true) + "/";
            let inside = self
                .0
                .range(folder.clone()..)
                .map_while(|(path, _)| Some((path.strip_prefix(&folder)?, path)));
            for (name, path) in inside.filter(|(name, path)| !name.contains('/') && self.has(path))
            {
                programs.entry(name.into()).or_insert_with(|| path.clone());
            }
        }
        programs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing() -> Listing {
        let paths = [
            ("/bin", Some("usr/bin")),
            ("/loop", Some("/loop")),
            ("/usr", None),
            ("/usr/bin", None),
            ("/usr/bin/broken", Some("nothing")),
            ("/usr/bin/dash", None),
            ("/usr/bin/sh", Some("../../bin/dash")),
        ];
        Listing(
            paths
                .map(|(path, target)| (path.to_owned(), target.map(str::to_owned)))
                .into(),
        )
    }

    #[test]
    fn links_are_followed_inside_the_image_and_a_loop_ends() {
        assert_eq!(listing().resolve("/bin/sh", false), "/usr/bin/sh");
        assert_eq!(listing().resolve("/../bin/sh", true), "/usr/bin/dash");
        assert!(!listing().has("/loop/x"));
    }

    #[test]
    fn a_dangling_link_is_not_a_program() {
        assert_eq!(
            listing()
                .programs("/bin:relative")
                .into_keys()
                .collect::<Vec<_>>(),
            ["dash", "sh"]
        );
    }
}
