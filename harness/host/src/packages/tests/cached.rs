use std::fs;

use tenterhook_core::format::package::{Ecosystem, Package, Shortfall};
use tenterhook_core::format::registry::Resource;

use crate::cache::Cache;
use crate::packages::delivery::{Delivery, Draft, MAX_PACKAGES};
use crate::packages::group::{Basis, Want};
use crate::packages::{Group, Stock, Target};
use crate::platform::Platform;
use crate::progress::Monitor;

fn group_of(count: usize) -> Group {
    let wants = (0..count).map(|number| Want::new(format!("@s/p{number}"), "", Basis::Named));
    Group::of(Ecosystem::Npm, wants).unwrap()
}

fn publish(cache: &Cache) -> Delivery {
    let mut draft = Draft::new(Ecosystem::Npm, cache).unwrap();
    let listing = Resource::NpmListing { name: "a".into() };
    draft.add_document(&listing, b"{}").unwrap();
    draft.publish(&group_of(2), &Monitor::silent()).unwrap()
}

#[test]
fn a_damaged_delivery_is_not_used_and_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::at(folder.path().join("caché with spaces"));
    let delivery = publish(&cache);
    let name = delivery.name();
    let listing = delivery.path_of(delivery.contents.files.values().next().unwrap());
    let contents = listing.with_file_name("contents.json");
    drop(delivery);

    for (path, damage) in [(listing, "[]"), (contents, r#"{"packages":[],"files":{}}"#)] {
        fs::write(path, damage).unwrap();
        assert!(Delivery::open(&name, &cache).is_none());
        publish(&cache);
        assert!(Delivery::open(&name, &cache).is_some());
    }
    assert_eq!(cache.entries().unwrap()[0].kind, "packages");
    assert_eq!(cache.prune(&[], false).unwrap(), []);
    assert_eq!(cache.prune(&[], true).unwrap()[0].name, name);
}

#[test]
fn a_group_that_may_not_be_fetched_is_lacking_and_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::at(folder.path().into());
    let monitor = Monitor {
        offline: true,
        ..Monitor::silent()
    };
    let target = Target {
        platform: Platform::LinuxX64,
        python: "3.11",
    };
    for (count, expected) in [
        (MAX_PACKAGES, Shortfall::Offline),
        (MAX_PACKAGES + 1, Shortfall::OverLimit),
    ] {
        let offer = Stock::default().offer(&[group_of(count)], target, &cache, &monitor);
        let packages = offer.unwrap().packages();
        let shortfalls: Vec<_> = packages.iter().filter_map(Package::shortfall).collect();
        assert_eq!(shortfalls, vec![expected; count]);
    }
}
