//! Lists a toolbox's files: those of its pinned layers, and what the machine must add to them.

use std::collections::BTreeSet;
use std::path::Path;

use tenterhook_core::format::sandbox::{ToolboxKind, ToolboxOrigin};
use tenterhook_core::util::path::{folder_of, name_of};

use super::elf::{self, LibcVersion, Needs};
use super::machine::Machine;
use super::object::Item;
use super::pinned::StoredLayer;
use super::plan::{Loader, Node, Plan, SupportFolder, installed_folder, program_path};
use super::recipe::Recipe;
use super::{from_machine, programs};
use crate::error::Result;
use crate::platform::Platform;
use crate::sandbox::fingerprint::fingerprint;
use crate::sandbox::options::Tools;
use crate::sandbox::paths::{SH_SWITCH, TOOLBOX_SH, under_usr};

/// The parts of the C library, which work only with each other.
const LIBC_PARTS: [&str; 9] = [
    "libc.so.6",
    "libm.so.6",
    "libmvec.so.1",
    "libpthread.so.0",
    "libdl.so.2",
    "librt.so.1",
    "libresolv.so.2",
    "libutil.so.1",
    "libanl.so.1",
];

/// What the executables that are not part of the toolbox need of it.
#[derive(Default, serde::Serialize)]
pub struct OutsideNeeds {
    /// Of the client and the guest.
    pub required: Vec<Needs>,
    /// Of the subject's own executables.
    pub optional: BTreeSet<Needs>,
}

impl OutsideNeeds {
    /// Of the client and the guest, which are `executables`, and of those that `tools` names.
    pub fn read(executables: &[&Path], tools: &Tools) -> Self {
        let subjects = tools.libraries_for.iter();
        Self {
            required: executables
                .iter()
                .filter_map(|path| elf::needs(path))
                .collect(),
            optional: subjects.filter_map(|path| elf::needs(path)).collect(),
        }
    }
}

pub struct Composition {
    pub plan: Plan,
    /// The machine's toolbox has no digest here, since that is the digest of all its files.
    pub origin: ToolboxOrigin,
}

/// `layers` are the recipe's, fetched.
pub fn compose(
    recipe: &Recipe,
    layers: &[StoredLayer],
    needs: &OutsideNeeds,
    tools: &Tools,
    machine: &Machine,
    platform: Platform,
) -> Result<Composition> {
    let mut plan = Plan::new();
    let mut origin = ToolboxOrigin {
        kind: recipe.kind,
        ..ToolboxOrigin::default()
    };
    for stored in layers {
        add_layer(&mut plan, stored, tools);
        let layer = stored.layer;
        origin
            .layers
            .insert(layer.name.into(), layer.version().into());
    }
    plan.add_link("/usr/bin/sh", SH_SWITCH);

    match recipe.kind {
        ToolboxKind::Machine => complete_from_machine(&mut plan, recipe, needs, tools, machine)?,
        ToolboxKind::Pinned => {
            plan.loader = Some(debians_loader(platform));
            let manifests: Vec<_> = layers.iter().map(|stored| &stored.manifest).collect();
            origin.digest = fingerprint(&(manifests, &tools.without));
            let libc = layers.iter().filter_map(StoredLayer::libc).max();
            let mut pinned = PinnedPlan {
                plan: &mut plan,
                libc: libc.unwrap_or_default(),
                platform,
            };
            let additions = pinned.additions(&recipe.programs, needs, tools, machine)?;
            origin.from_machine = pinned.merge(additions, needs);
        }
    }
    Ok(Composition { plan, origin })
}

fn add_layer(plan: &mut Plan, stored: &StoredLayer, tools: &Tools) {
    for (path, item) in &stored.manifest {
        let node = match item {
            Item::File(object) => Node::Pinned {
                stored: stored.file(object),
                object: object.clone(),
            },
            Item::Link(target) => Node::Link(target.clone()),
            Item::Folder => Node::Folder,
        };
        // The real `sh` is a file of its own, so that a scenario can do without `dash`.
        if path == "/usr/bin/dash" {
            plan.nodes.insert(TOOLBOX_SH.into(), node.clone());
        }
        if !program_at(path).is_some_and(|name| programs::is_left_out(name, tools)) {
            plan.nodes.insert(path.clone(), node);
        }
    }
    let layer = stored.layer;
    for name in layer.programs {
        // Scripts name the place where their author's machine had it.
        if plan.has_program(name) {
            plan.add_link(&format!("/usr/local/bin/{name}"), &program_path(name));
        }
    }
    for folder in layer.support_folders {
        plan.support_folders.insert(SupportFolder {
            program: layer.programs[0].into(),
            path: folder.to_string(),
        });
    }
}

/// The machine gives all but the pinned runtimes that `plan` has.
fn complete_from_machine(
    plan: &mut Plan,
    recipe: &Recipe,
    needs: &OutsideNeeds,
    tools: &Tools,
    machine: &Machine,
) -> Result<()> {
    for required in needs.required.iter().chain(&needs_of_pinned_programs(plan)) {
        from_machine::add_required(plan, required)?;
    }
    if tools.only_libraries {
        return Ok(());
    }
    from_machine::add_shell(plan, tools)?;
    from_machine::add_programs(plan, &recipe.programs, BTreeSet::new(), tools, machine)?;
    for optional in &needs.optional {
        from_machine::add_optional(plan, optional);
    }
    Ok(())
}

fn needs_of_pinned_programs(plan: &Plan) -> Vec<Needs> {
    let mut all = Vec::new();
    for (path, node) in &plan.nodes {
        if let Node::Pinned { stored, .. } = node
            && program_at(path).is_some()
        {
            all.extend(elf::needs(stored));
        }
    }
    all
}

/// A plan with the pinned base, and the version of its C library.
struct PinnedPlan<'a> {
    plan: &'a mut Plan,
    libc: LibcVersion,
    platform: Platform,
}

impl PinnedPlan<'_> {
    /// The machine's files for these programs, and for the needs that this plan does not meet.
    fn additions(
        &self,
        names: &[&str],
        needs: &OutsideNeeds,
        tools: &Tools,
        machine: &Machine,
    ) -> Result<Plan> {
        let mut additions = Plan::new();
        additions.loader = self.plan.loader.clone();
        for required in needs.required.iter().filter(|needs| !self.meets(needs)) {
            from_machine::add_required(&mut additions, required)?;
        }
        for optional in needs.optional.iter().filter(|needs| !self.meets(needs)) {
            from_machine::add_optional(&mut additions, optional);
        }

        // One that the user asked for, and only the pinned toolbox has, is no error.
        let mut names = names.to_vec();
        names.retain(|name| machine.find(name).is_some() || !self.plan.has_program(name));
        let provided = self.plan.nodes.keys().filter_map(|path| program_at(path));
        let provided = provided.map(String::from).collect();
        from_machine::add_programs(&mut additions, &names, provided, tools, machine)?;
        Ok(additions)
    }

    fn meets(&self, needs: &Needs) -> bool {
        let has = |path: &str| self.plan.nodes.contains_key(path);
        let folder = debians_loader(self.platform).library_folder;
        let mut libraries = needs.libraries.iter();
        let loader = needs.loader.as_deref();
        needs.libc <= self.libc
            && loader.is_none_or(|loader| under_usr(loader).is_some_and(|path| has(&path)))
            && libraries.all(|name| has(&format!("{folder}/{name}")))
    }

    /// Adds the machine's files, and gives the names of the programs and libraries among them.
    ///
    /// A library that both have is the pinned one, unless the machine's files need a newer C
    /// library. Then the machine's libraries win, since an older program runs on newer ones.
    fn merge(&mut self, mut additions: Plan, needs: &OutsideNeeds) -> Vec<String> {
        let loader = debians_loader(self.platform);
        let is_machine_newer = additions.newest_libc > self.libc;
        if is_machine_newer {
            from_machine::add_libraries(&mut additions, &LIBC_PARTS);
            // Whatever asked for the newer library, its loader must come with it.
            let _ = additions.add_needs(&Needs {
                loader: needs.required.iter().find_map(|needs| needs.loader.clone()),
                ..Needs::default()
            });
        }

        let mut names = BTreeSet::new();
        for (path, node) in additions.nodes {
            let is_library = folder_of(&path) == loader.library_folder
                || under_usr(&loader.path).as_ref() == Some(&path);
            if is_library && !is_machine_newer && self.plan.nodes.contains_key(&path) {
                continue;
            }
            if is_library || program_at(&path).is_some() {
                names.insert(name_of(&path).to_owned());
            }
            self.plan.nodes.insert(path, node);
        }
        self.plan.sources = additions.sources;
        self.plan.support_folders.extend(additions.support_folders);
        if is_machine_newer && let Some(folder) = installed_folder(Path::new(&loader.path)) {
            self.link_libraries(&loader.library_folder, &folder);
        }
        names.into_iter().collect()
    }

    /// Another distribution's loader searches another folder.
    fn link_libraries(&mut self, from: &str, into: &str) {
        let paths: Vec<String> = self.plan.nodes.keys().cloned().collect();
        for path in paths.iter().filter(|path| folder_of(path) == from) {
            self.plan.add_link(&path.replacen(from, into, 1), path);
        }
    }
}

fn debians_loader(platform: Platform) -> Loader {
    let path = match platform {
        Platform::LinuxX64 => "/lib64/ld-linux-x86-64.so.2",
        Platform::LinuxArm64 => "/lib/ld-linux-aarch64.so.1",
    };
    Loader {
        path: path.into(),
        library_folder: format!("/usr/lib/{}-linux-gnu", platform.processor()),
    }
}

/// The name of the program that this path is, if it is one.
pub fn program_at(path: &str) -> Option<&str> {
    path.strip_prefix("/usr/bin/")
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    /// What a pinned toolbox with this C library takes from the machine for its `/bin/sh`.
    fn taken_for_the_shell(libc: LibcVersion) -> Vec<String> {
        let shell = elf::needs(Path::new("/bin/sh")).unwrap();
        let platform = Platform::native().unwrap();
        let loader = debians_loader(platform);
        let mut plan = Plan::new();
        plan.add_link(&under_usr(&loader.path).unwrap(), "pinned");
        for library in &shell.libraries {
            plan.add_link(&format!("{}/{library}", loader.library_folder), "pinned");
        }
        plan.loader = Some(loader);
        let needs = OutsideNeeds {
            required: vec![shell],
            ..OutsideNeeds::default()
        };
        let mut pinned = PinnedPlan {
            plan: &mut plan,
            libc,
            platform,
        };
        let additions = pinned.additions(&[], &needs, &Tools::default(), &Machine::searching([]));
        pinned.merge(additions.unwrap(), &needs)
    }

    #[test]
    fn the_machines_c_library_comes_in_whole_and_only_where_the_pinned_one_is_too_old() {
        assert_eq!(taken_for_the_shell(LibcVersion(999)), Vec::<String>::new());
        let taken = taken_for_the_shell(LibcVersion(1));
        for part in ["libc.so.6", "libm.so.6", "ld-linux"] {
            assert!(taken.iter().any(|name| name.starts_with(part)), "{taken:?}");
        }
    }
}
