//! The ops that put a plugin where Claude Code finds it: in a folder of its own, or in a
//! marketplace from which the client's installer takes it.

use std::collections::BTreeMap;

use serde_json::json;

use super::options;
use super::paths::{MANIFEST, MARKETPLACE, inline_root, plugin_id, subject_id, user_settings};
use crate::client::{Keep, Op, Plugin, RunSpec};
use crate::format::Format;
use crate::format::build::Build;
use crate::format::inputs::FolderIndex;
use crate::format::layout::MARKET;
use crate::scenario::{Act, Via};
use crate::util::json::Lenient;
use crate::util::text::file_name;

/// Only a git marketplace goes through the versioned cache. git maps this address to the local
/// repository.
const MARKET_URL: &str = "https://shop.invalid/shop.git";
/// What is kept of a plugin's own entry: what it runs, and whether a manifest may stand beside that.
const ENTRY_KEYS: [&str; 3] = ["hooks", "mcpServers", "strict"];

pub fn install_all(spec: &RunSpec<'_>) -> Vec<Op> {
    let mut ops = Vec::new();
    for plugin in spec.plugins_to_install() {
        ops.push(stage(spec, plugin, plugin.folder));
    }
    if spec.is_inline() || ops.is_empty() {
        return ops;
    }

    ops.extend(create_marketplace(spec));
    ops.push(installer(spec, &["marketplace", "add", MARKET_URL]));
    ops.push(read_settings(spec));
    for plugin in spec.plugins_to_install() {
        ops.push(installer(
            spec,
            &["install", &plugin_id(spec, &plugin.name)],
        ));
        ops.push(read_settings(spec));
    }
    if spec.inputs.builds[0].json(MANIFEST)["defaultEnabled"] == false {
        ops.extend(apply_to_subject(spec, Act::Enable));
    }
    ops
}

pub fn update(spec: &RunSpec<'_>, build: &str, via: Option<Via>) -> Vec<Op> {
    let folder = spec.folder_of_build(build);
    let mut ops = vec![stage(spec, &spec.subject, folder)];
    if spec.is_inline() {
        return ops;
    }
    if spec.inputs.builds.iter().any(|it| it.listing.is_some()) {
        ops.push(write_listing(spec, folder));
    }
    ops.extend(commit_marketplace(spec));
    if via.is_none() {
        ops.push(installer(
            spec,
            &["marketplace", "update", &spec.market_name],
        ));
        ops.push(installer(spec, &["update", &subject_id(spec)]));
        ops.push(read_settings(spec));
    }
    ops
}

/// Has the installer enable, disable, install or uninstall the subject.
pub fn apply_to_subject(spec: &RunSpec<'_>, act: Act) -> Vec<Op> {
    let mut arguments = vec![act.word().into(), subject_id(spec)];
    if act == Act::Install {
        arguments.extend(options::installer_arguments(spec));
    }
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    vec![installer(spec, &arguments), read_settings(spec)]
}

fn stage(spec: &RunSpec<'_>, plugin: &Plugin, folder: FolderIndex) -> Op {
    let root = if spec.is_inline() {
        inline_root(&spec.places, &plugin.name)
    } else {
        plugin.market_folder()
    };
    Op::Stage { folder, root }
}

/// The marketplace's file, while the subject has the files of this folder.
fn write_listing(spec: &RunSpec<'_>, subject_folder: FolderIndex) -> Op {
    let mut plugins = Vec::new();
    for plugin in spec.plugins_to_install() {
        let source = format!("./{}", file_name(&plugin.name));
        let mut entry = json!({ "name": plugin.name, "source": source });
        let folder = if *plugin == spec.subject {
            subject_folder
        } else {
            plugin.folder
        };
        let own_entry = spec.inputs.folder(folder).map(Build::listed_entry);
        for (key, value) in own_entry.unwrap_or_default().fields() {
            if ENTRY_KEYS.contains(&key.as_str()) {
                entry[key] = value.clone();
            }
        }
        plugins.push(entry);
    }
    let owner = json!({ "name": "tenterhook" });
    let listing = json!({ "name": spec.market_name, "owner": owner, "plugins": plugins });
    Op::write(format!("{MARKET}/{MARKETPLACE}"), listing)
}

fn create_marketplace(spec: &RunSpec<'_>) -> Vec<Op> {
    let mapping = format!("url.file://{MARKET}.insteadOf");
    let mut ops = vec![
        write_listing(spec, spec.subject.folder),
        Op::exec(&["git", "init", "-q"], MARKET),
        Op::exec(&["git", "config", "--global", &mapping, MARKET_URL], MARKET),
    ];
    ops.extend(commit_marketplace(spec));
    ops
}

fn commit_marketplace(spec: &RunSpec<'_>) -> [Op; 2] {
    let mut add = vec!["git"];
    if spec.format >= Format::V2 {
        // Straight into one pack, which the client's clone takes as it is. Loose objects would be
        // compressed again for that, and once more by git's own housekeeping.
        add.extend(["-c", "core.bigFileThreshold=0", "-c", "core.compression=1"]);
    }
    add.extend(["add", "--all", "--force"]);
    [
        Op::exec(&add, MARKET),
        Op::exec(
            &["git", "commit", "-q", "--allow-empty", "-m", "build"],
            MARKET,
        ),
    ]
}

/// Runs `claude plugin` with these arguments.
fn installer(spec: &RunSpec<'_>, arguments: &[&str]) -> Op {
    let executable = spec.executable();
    let mut argv = vec![executable.as_str(), "plugin"];
    argv.extend(arguments);
    Op::exec(&argv, &spec.places.workspace)
}

/// The installer rewrites the settings, so they are read again for the gate to compare the
/// client's replies with.
fn read_settings(spec: &RunSpec<'_>) -> Op {
    Op::Look(BTreeMap::from([(
        user_settings(&spec.places),
        Keep::PathAndText,
    )]))
}
