use std::fs;

use serde_json::json;
use tenterhook_core::format::package::{Ecosystem, Package, Shortfall, Supply};
use tenterhook_core::format::registry::Asked;

use super::spelt;
use crate::packages::{Demand, Target, groups_for};
use crate::platform::Platform;
use crate::subject::find::Conventions;
use crate::subject::load::Loaded;

/// The groups that are chosen for these misses, each `NAME` or `NAME@VERSION`, in a plugin that
/// declares much.
fn chosen(ecosystem: Ecosystem, missed: &[&str], packages: &[Package]) -> Vec<String> {
    let manifest = json!({ "dependencies": { "a": "^1" }, "devDependencies": { "tool": "1" } });
    let lock = json!({ "packages": {
        "node_modules/a": { "version": "1.0.0" },
        "node_modules/b": { "version": "1.0.0" },
    }});
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in [
        ("package.json", manifest.to_string()),
        ("package-lock.json", lock.to_string()),
        (
            "site/package.json",
            r#"{"dependencies":{"a":"2","c":"1"}}"#.into(),
        ),
        (
            "node_modules/x/package.json",
            r#"{"dependencies":{"d":"9"}}"#.into(),
        ),
        (
            "one.py",
            "# /// script\n# dependencies = ['p==1', 'q']\n# ///".into(),
        ),
        ("two/requirements.txt", "p==2".into()),
    ] {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let loaded = Loaded::from_folder("b", folder.path(), &Conventions::of_all_clients()).unwrap();

    let mut demand = Demand::default();
    demand
        .commands
        .insert(["npx", "e@3"].map(String::from).into());
    for miss in missed {
        let mut parts = miss.split('@').map(String::from);
        demand.missed.insert(Asked {
            ecosystem,
            name: parts.next().unwrap(),
            version: parts.next(),
        });
    }
    let target = Target {
        platform: Platform::LinuxX64,
        python: "3.11",
    };
    let groups = groups_for(&demand, [&loaded].into_iter(), &[], packages, target);
    groups.iter().map(spelt).collect()
}

#[test]
fn a_miss_brings_the_group_that_explains_it_best() {
    let npm = |missed| chosen(Ecosystem::Npm, missed, &[]);
    assert_eq!(npm(&["a"]), ["a:^1"]);
    assert_eq!(npm(&["a", "c"]), ["a:2 c:1"]);
    assert_eq!(npm(&["a@1.0.0"]), ["a:1.0.0(locked) b:1.0.0(locked)"]);
    assert_eq!(npm(&["e"]), ["e:3"]);
    assert_eq!(npm(&["d", "f@1.0.0"]), ["d: f:1.0.0(indirect)"]);
    assert_eq!(
        chosen(Ecosystem::Python, &["p"], &[]),
        ["p:==1 q:", "p:==2"]
    );
}

#[test]
fn a_forged_or_explained_miss_brings_nothing() {
    let lacking = Package {
        ecosystem: Ecosystem::Npm,
        name: "a".into(),
        version: "^1".into(),
        supply: Supply::Lacking(Shortfall::Offline),
    };
    let missed = ["a", "--registry=x", "../b", "c@file:x"];
    assert!(chosen(Ecosystem::Npm, &missed, &[lacking]).is_empty());
}
