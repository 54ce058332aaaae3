//! Lists a toolbox's files: those of its pinned layers, and what the machine must add to them.

use std::collections::BTreeSet;
use std::path::Path;

use tenterhook_core::format::sandbox::{ToolboxKind, ToolboxOrigin};

use super::elf::{self, LoadNeeds};
use super::machine::Machine;
use super::object::Item;
use super::pinned::StoredLayer;
use super::pinned_plan::{PinnedPlan, debians_loader};
use super::plan::{Node, Plan, SupportFolder, program_at, program_path};
use super::recipe::Recipe;
use super::{from_machine, programs};
use crate::error::Result;
use crate::platform::Platform;
use crate::sandbox::fingerprint::fingerprint;
use crate::sandbox::options::Tools;
use crate::sandbox::paths::{SH_SWITCH, TOOLBOX_SH};

/// What the executables that are not part of the toolbox need of it.
#[derive(Default, serde::Serialize)]
pub struct OutsideNeeds {
    /// Of the client and the guest.
    pub required: Vec<LoadNeeds>,
    /// Of the subject's own executables.
    pub optional: BTreeSet<LoadNeeds>,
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

fn needs_of_pinned_programs(plan: &Plan) -> Vec<LoadNeeds> {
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
