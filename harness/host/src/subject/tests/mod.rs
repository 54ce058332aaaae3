//! What is found in a folder, and what is read from it.

mod repositories;

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::os::unix::fs::symlink;
use std::path::Path;

use tempfile::TempDir;
use tenterhook_core::format::build::{FileMode, SubjectKind};
use tenterhook_core::util::digest::sha256;

use super::find::{self, Conventions};
use super::load::Loaded;

const MANIFEST: &str = ".claude-plugin/plugin.json";
const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
const SKILL: &str = "---\nhooks:\n  Stop: [{hooks: [{command: x}]}]\n---\n";

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let top = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = top.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    top
}

fn load(folder: &Path) -> Loaded {
    Loaded::from_folder("b", folder, &Conventions::of_all_clients()).unwrap()
}

fn assert_guest_gets_what_is_recorded(loaded: &Loaded) {
    let mut archive = tar::Builder::new(Vec::new());
    loaded.append_to(&mut archive, "0").unwrap();
    let archive = archive.into_inner().unwrap();
    let mut sent = BTreeMap::new();
    for entry in tar::Archive::new(archive.as_slice()).entries().unwrap() {
        let (mut entry, mut bytes) = (entry.unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        bytes.extend(
            entry
                .link_name_bytes()
                .iter()
                .flat_map(|target| target.iter()),
        );
        sent.insert(entry.path().unwrap().display().to_string(), sha256(bytes));
    }
    let recorded = loaded.build.files.iter();
    let recorded = recorded.map(|(path, state)| (format!("0/{path}"), state.sha256.clone()));
    assert_eq!(sent, recorded.collect());
}

#[test]
fn files_that_grow_change_or_go_after_loading_are_sent_as_they_were() {
    let large = "x".repeat(5 << 20);
    let top = folder_with(&[("large.log", &large), ("state", "1"), ("draft", "")]);
    let loaded = load(top.path());
    fs::write(top.path().join("large.log"), large + "more").unwrap();
    fs::write(top.path().join("state"), "2").unwrap();
    fs::remove_file(top.path().join("draft")).unwrap();
    assert_guest_gets_what_is_recorded(&loaded);
}

#[cfg(target_os = "linux")]
#[test]
fn files_with_latin_1_names_are_all_sent() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let top = folder_with(&[]);
    for name in [b"caf\xe9", b"caf\xe8"] {
        fs::write(top.path().join(OsStr::from_bytes(name)), name).unwrap();
    }
    let loaded = load(top.path());
    assert_eq!(loaded.build.files.len(), 2);
    assert_guest_gets_what_is_recorded(&loaded);
}

#[test]
fn a_receipt_keeps_other_files_only_if_a_client_finds_hooks_in_them() {
    let top = folder_with(&[
        ("skills/guarded/SKILL.md", SKILL),
        ("skills/plain/SKILL.md", "---\nname: plain\n---\nhooks:"),
        ("docs/example.md", SKILL),
        (".codex/config.toml", "token = 'private'"),
    ]);
    let texts = load(top.path()).build.texts;
    assert_eq!(Vec::from_iter(texts.keys()), ["skills/guarded/SKILL.md"]);
}

#[test]
fn declarations_are_read_through_links_within_the_plugin() {
    let top = folder_with(&[("src/hooks.json", "{}"), ("src/one/SKILL.md", SKILL)]);
    symlink("src", top.path().join("hooks")).unwrap();
    symlink("src", top.path().join("skills")).unwrap();
    let texts = load(top.path()).build.texts;
    assert_eq!(
        Vec::from_iter(texts.keys()),
        ["hooks/hooks.json", "skills/one/SKILL.md"]
    );
}

#[test]
fn a_link_to_what_the_marketplace_publishes_is_followed_and_no_other() {
    let top = folder_with(&[
        (
            "shop/.claude-plugin/marketplace.json",
            r#"{"plugins":[{"source":"./p"}]}"#,
        ),
        ("shop/.gitignore", "secret"),
        ("shop/secret", "{}"),
        ("shop/common/hooks.json", "{}"),
        ("shop/common/secret", ""),
        ("shop/p/.claude-plugin/keep", ""),
        ("outside", ""),
    ]);
    let plugin = top.path().join("shop/p");
    for (link, target) in [
        ("hooks", "../common"),
        ("one.json", "../common/hooks.json"),
        (MANIFEST, "../../secret"),
        ("outside", "../../outside"),
        ("up", ".."),
    ] {
        symlink(target, plugin.join(link)).unwrap();
    }
    let build = load(&plugin).build;
    let copied = build
        .files
        .iter()
        .filter(|(_, it)| it.mode != FileMode::Link);
    assert_eq!(
        Vec::from_iter(copied.map(|(path, _)| path)),
        [".claude-plugin/keep", "hooks/hooks.json", "one.json"]
    );
    assert_eq!(Vec::from_iter(build.texts.keys()), ["hooks/hooks.json"]);
}

#[test]
fn a_plugin_that_only_its_marketplace_describes_is_found_with_its_entry() {
    let entries = r#"{"plugins":[{"source":"./q"},{"source":"./p","hooks":{"Stop":[]}}]}"#;
    let top = folder_with(&[(MARKETPLACE, entries), ("p/run.sh", ""), ("q/run.sh", "")]);
    let found = find::one(&top.path().join("p"), &Conventions::of_all_clients()).unwrap();
    let listing = load(&found.folder).build.listing.unwrap();
    assert_eq!(
        (listing.path, listing.entry),
        (format!("../{MARKETPLACE}"), 1)
    );
    assert_eq!(load(&top.path().join("q")).build.listing, None);
}

#[test]
fn a_project_and_a_nested_plugin_are_found_beside_a_plugin() {
    let top = folder_with(&[
        (MANIFEST, "{}"),
        (".claude/settings.json", "{}"),
        ("more/inner/.claude-plugin/plugin.json", "{}"),
        ("node_modules/other/.claude-plugin/plugin.json", "{}"),
    ]);
    let conventions = Conventions::of_all_clients();
    let search = find::all(top.path(), &conventions).unwrap();
    assert_eq!(search.project_beside.unwrap().kind, SubjectKind::Project);
    assert_eq!(
        find::unlisted(top.path(), &search.found, &conventions),
        [top.path().join("more/inner")]
    );
}
