//! Reads the wants in a script's header, a `pyproject.toml` or a requirements file.
//!
//! Only names and versions are taken. No index, address or option is ever read.

use std::collections::BTreeMap;

use serde_json::Value;
use tenterhook_core::format::package::Ecosystem;
use tenterhook_core::util::json::Lenient;
use tenterhook_core::util::text::without_bom;

use super::requirement::{normalized, want};
use crate::packages::group::{Basis, Group, Want};

/// The dependencies in a script's inline metadata (PEP 723).
pub fn script_group(script: &str) -> Option<Group> {
    let mut lines = without_bom(script).lines().map(str::trim_end);
    lines.find(|line| *line == "# /// script")?;
    let mut header = String::new();
    for line in lines.take_while(|line| *line != "# ///") {
        header.push_str(line.strip_prefix('#')?);
        header.push('\n');
    }
    let header = parse_toml(&header);
    let wants = wants_in(header["dependencies"].strings(), &header);
    Group::of(Ecosystem::Python, wants)
}

/// What the project needs to run, and then all else that uv must see to resolve it. `lock` is its
/// `uv.lock`, or empty.
pub fn project_groups(pyproject: &str, lock: &str) -> [Option<Group>; 2] {
    let file = parse_toml(pyproject);
    let mut for_use = file["project"]["dependencies"].strings();
    for_use.extend(file["build-system"]["requires"].strings());
    // It asks for this only once it is told to build the project as editable, as `uv run` does.
    if file["build-system"]["build-backend"] == "hatchling.build" {
        for_use.push("editables");
    }
    let mut others = file["project"]["optional-dependencies"].strings();
    others.extend(file["tool"]["uv"]["dev-dependencies"].strings());
    for (_, members) in file["dependency-groups"].fields() {
        others.extend(members.items().iter().filter_map(Value::as_str));
    }

    let own_name = normalized(file["project"]["name"].text());
    let preferred = locked_versions(&parse_toml(lock));
    [for_use, others].map(|requirements| {
        // uv resolves a project for every system at once, so each marker may hold.
        let unmarked = requirements.iter().filter_map(|it| it.split(';').next());
        let mut wants = wants_in(unmarked.collect(), &file);
        wants.retain(|want| want.name != own_name);
        wants.extend(preferred.iter().cloned());
        Group::of(Ecosystem::Python, wants)
    })
}

pub fn requirements_group(text: &str) -> Option<Group> {
    let joined = without_bom(text).replace("\r\n", "\n").replace("\\\n", " ");
    let mut wants = Vec::new();
    for line in joined.lines() {
        let before_comment = line.split('#').next().unwrap_or_default();
        let before_options = before_comment.split(" --").next().unwrap_or_default();
        wants.extend(want(before_options, Basis::Named));
    }
    Group::of(Ecosystem::Python, wants)
}

/// `file` may give a package another source, under `[tool.uv.sources]`.
fn wants_in(requirements: Vec<&str>, file: &Value) -> Vec<Want> {
    let sources = file["tool"]["uv"]["sources"].fields();
    let sources: BTreeMap<_, _> = sources.map(|(name, it)| (normalized(name), it)).collect();
    let mut wants = Vec::new();
    for want in requirements.iter().filter_map(|it| want(it, Basis::Named)) {
        match sources.get(&want.name) {
            None => wants.push(want),
            Some(source) if source["path"].is_string() || source["workspace"] == true => {}
            Some(_) => wants.push(Want::new(want.name, "", Basis::OtherSource)),
        }
    }
    wants
}

fn locked_versions(lock: &Value) -> Vec<Want> {
    let mut wants = Vec::new();
    for package in lock["package"].items() {
        if package["source"]["registry"].is_string() {
            let pinned = format!("{}=={}", package["name"].text(), package["version"].text());
            wants.extend(want(&pinned, Basis::Preferred));
        }
    }
    wants
}

fn parse_toml(text: &str) -> Value {
    toml::from_str(without_bom(text)).unwrap_or_default()
}
