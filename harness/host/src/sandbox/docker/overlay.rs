//! Decides what to copy over a base image.
//!
//! The base's own programs and libraries win, and the toolbox fills in only what it lacks. The
//! client, the guest and the skeleton always go in, and `/bin/sh` is still recorded.

use std::collections::{BTreeMap, BTreeSet};

use tenterhook_core::format::layout;
use tenterhook_core::util::path::{folder_of, name_of};

use super::layer::{self, ImageLayer, ImageLayers, Member};
use super::listing::Listing;
use crate::sandbox::options::Tools;
use crate::sandbox::paths::SH_SWITCH;
use crate::sandbox::toolbox::{Toolbox, is_left_out};

/// A copy into a container cannot delete, so a program that is to be left out becomes a link to
/// this path, where there is nothing.
const NOWHERE: &str = "/opt/tenterhook/left-out";
const SUPPLIED_BY_THE_ENGINE: [&str; 3] = ["/etc/hosts", "/dev", "/proc"];

pub struct Overlay {
    /// What to copy over the base.
    pub layer: ImageLayer,
    /// The programs that are then on `PATH`.
    pub programs: Vec<String>,
}

/// `base` lists the base's files, and `base_search_path` is its `PATH`.
pub fn build(
    base: &Listing,
    base_search_path: &str,
    toolbox: &Toolbox,
    tools: &Tools,
    layers: ImageLayers,
) -> Overlay {
    let search_path = format!("{base_search_path}:{}", layout::PATH);
    let mut builder = Builder {
        base,
        base_programs: base.programs(&search_path),
        toolbox,
        layer: layers.client,
    };
    builder.fill_from_toolbox(layers.toolbox);
    builder.add_guest_and_skeleton(layers.guest);
    builder.link_programs_into_path();
    builder.link_shells();
    builder.cover_left_out_programs(&search_path, tools);

    let mut programs: BTreeSet<String> = builder.base_programs.into_keys().collect();
    programs.extend(toolbox.programs().iter().cloned());
    programs.retain(|name| !is_left_out(name, tools));

    // The base's folders keep their own modes, but the scratch folder must have ours.
    let mut layer = layer::with_folders(builder.layer);
    layer.retain(|path, member| {
        *member != Member::Folder || path == layout::SCRATCH || !base.has(path)
    });
    Overlay {
        layer,
        programs: programs.into_iter().collect(),
    }
}

struct Builder<'a> {
    base: &'a Listing,
    /// The path of each program that the base has, by name.
    base_programs: BTreeMap<String, String>,
    toolbox: &'a Toolbox,
    layer: ImageLayer,
}

impl Builder<'_> {
    fn insert(&mut self, path: &str, member: Member) {
        self.layer.insert(self.base.destination(path), member);
    }

    fn link(&mut self, path: &str, target: &str) {
        self.insert(path, Member::Link(target.into()));
    }

    fn fill_from_toolbox(&mut self, toolbox_layer: ImageLayer) {
        for (path, member) in toolbox_layer {
            if member == Member::Folder || self.base_has_own_version_of(&path) {
                continue;
            }
            let path = self.place_in_base(path);
            if !self.base.has(&path) {
                self.insert(&path, member);
            }
        }
    }

    /// Whether a file of the toolbox is, or serves, a program that the base has.
    fn base_has_own_version_of(&self, path: &str) -> bool {
        let is_program = matches!(folder_of(path), "/usr/bin" | "/usr/local/bin");
        if is_program && self.base_programs.contains_key(name_of(path)) {
            return true;
        }
        self.toolbox.support_folders().iter().any(|folder| {
            self.base_programs.contains_key(&folder.program)
                && path.starts_with(&format!("{}/", folder.path))
        })
    }

    /// Where a file of the toolbox must be in order to be found in the base.
    fn place_in_base(&self, path: String) -> String {
        let Some(loader) = self.toolbox.loader() else {
            return path;
        };
        // The base's own loader stays, and looks for libraries beside itself.
        if folder_of(&path) == loader.library_folder && self.base.has(&loader.path) {
            let base_loader = self.base.real_path(&loader.path);
            return format!("{}/{}", folder_of(&base_loader), name_of(&path));
        }
        // The base's `/lib64` may not be a link into `/usr`.
        if path.strip_prefix("/usr") == Some(&loader.path) {
            return loader.path.clone();
        }
        path
    }

    fn add_guest_and_skeleton(&mut self, guest_layer: ImageLayer) {
        for (path, member) in guest_layer {
            let links_into_usr =
                matches!(&member, Member::Link(target) if target.starts_with("usr/"));
            if SUPPLIED_BY_THE_ENGINE.contains(&path.as_str())
                || (links_into_usr && self.is_taken(&path))
            {
                continue;
            }
            self.insert(&path, member);
        }
    }

    /// Whether the base has this folder, or the loader has just been put in it.
    fn is_taken(&self, folder: &str) -> bool {
        self.base.has(folder) || self.layer.keys().any(|path| folder_of(path) == folder)
    }

    /// The guest searches only its own `PATH`, so the base's other programs get a link there.
    fn link_programs_into_path(&mut self) {
        let searched: Vec<String> = layout::PATH
            .split(':')
            .map(|folder| self.base.real_path(folder))
            .collect();
        for (name, path) in self.base_programs.clone() {
            if name != "sh" && !searched.iter().any(|folder| folder == folder_of(&path)) {
                self.link(&format!("/usr/local/bin/{name}"), &path);
            }
        }
    }

    fn link_shells(&mut self) {
        let base = self.base;
        // The guest expects bash in `/bin`, which in the base may not be a link into `/usr`.
        let has_own_bin = base.has("/bin") && base.real_path("/bin") == "/bin";
        if has_own_bin && !base.has(layout::REAL_BASH) {
            let bash = self.base_programs.get("bash").cloned();
            self.link(
                layout::REAL_BASH,
                bash.as_deref().unwrap_or("/usr/bin/bash"),
            );
        }
        // Where the base's sh is only a link, what it links to can go on being the real one.
        let base_shell = base.real_path("/bin/sh");
        if base.has("/bin/sh") && !base_shell.ends_with("/sh") {
            self.link(layout::REAL_SH, &base_shell);
        }
        for path in ["/bin/sh", "/usr/bin/sh"] {
            if base.has(folder_of(path)) {
                self.link(path, SH_SWITCH);
            }
        }
    }

    fn cover_left_out_programs(&mut self, search_path: &str, tools: &Tools) {
        for folder in search_path.split(':') {
            for name in self.base.programs(folder).keys() {
                if is_left_out(name, tools) {
                    self.link(&format!("{folder}/{name}"), NOWHERE);
                }
            }
        }
    }
}
