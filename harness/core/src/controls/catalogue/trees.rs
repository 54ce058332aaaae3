//! Controls on the rows of observed process trees, and on the registry's.

use crate::controls::control::{Control, rejected};
use crate::controls::forgery::{Forgery, OTHER_DIGEST};
use crate::controls::sound::SoundReceipt;
use crate::format::journal::{Entry, RowIndex};
use crate::format::observation::{Connection, Hindrance, MAX_ITEMS, Origin};
use crate::format::package::{Ecosystem, Package, Supply};
use crate::format::receipt::Receipt;
use crate::rules::Rule;

pub static CONTROLS: &[Control] = &[
    rejected("tree-deleted", Rule::TreesFit, |sound| {
        Forgery::of(sound).delete(recorded_tree(sound)?).finish()
    }),
    rejected("tree-duplicated", Rule::TreesFit, |sound| {
        Forgery::of(sound).duplicate(recorded_tree(sound)?).finish()
    }),
    rejected("tree-of-another-command", Rule::TreesFit, |sound| {
        Forgery::of(sound)
            .set_field(recorded_tree(sound)?, "argv/0", "another")
            .finish()
    }),
    rejected("tree-past-its-bounds", Rule::TreesFit, |sound| {
        let paths = Vec::from_iter((0..=MAX_ITEMS).map(|number| format!("/{number}")));
        Forgery::of(sound)
            .set_field(recorded_tree(sound)?, "activity/files_read", paths)
            .finish()
    }),
    rejected("setup-tree-deleted", Rule::TreesFit, |sound| {
        let tree = tree_where(sound, |origin| origin == Origin::Guest)?;
        Forgery::of(sound).delete(tree).finish()
    }),
    rejected("aftermath-deleted", Rule::TreesFit, delete_an_aftermath),
    rejected(
        "refused-host-invented",
        Rule::TreesFit,
        invent_a_refused_host,
    ),
    rejected("tripwire-of-a-tree-deleted", Rule::TreesFit, |sound| {
        let rows = sound.rows_where(is_request_to_proxy_by_a_tree);
        Forgery::of(sound).delete_all(rows).finish()
    }),
    rejected("observed-run-called-unobserved", Rule::TreesFit, |sound| {
        recorded_tree(sound)?;
        let hindrance = Hindrance::NoNotifications;
        Forgery::of(sound)
            .insert_after(0, Entry::Unobserved { hindrance })
            .finish()
    }),
    rejected(
        "offered-package-called-lacking",
        Rule::RegistryAgrees,
        lack_an_offered_package,
    ),
];

fn recorded_tree(sound: &SoundReceipt<'_>) -> Option<RowIndex> {
    tree_where(sound, |origin| matches!(origin, Origin::Recorder(_)))
}

fn tree_where(sound: &SoundReceipt<'_>, wanted: impl Fn(Origin) -> bool) -> Option<RowIndex> {
    sound.first_row_where(|entry| matches!(entry, Entry::Observation(tree) if wanted(tree.origin)))
}

fn delete_an_aftermath(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let mut trees = sound.facts.runs.iter().filter_map(|run| run.tree);
    let tree = trees.find(|tree| !tree.observation.left_running.is_empty())?;
    let row = sound.first_row_where(|entry| matches!(entry, Entry::Aftermath(aftermath) if aftermath.tree == tree.observation.tree))?;
    Forgery::of(sound).delete(row).finish()
}

fn invent_a_refused_host(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let host = "control.invalid".into();
    Forgery::of(sound)
        .change(recorded_tree(sound)?, |entry| {
            if let Entry::Observation(tree) = entry {
                tree.activity.connections.insert(Connection::Proxy { host });
            }
        })
        .finish()
}

fn is_request_to_proxy_by_a_tree(entry: &Entry) -> bool {
    let Entry::Tripwire {
        line,
        model,
        tree: Some(_),
    } = entry
    else {
        return false;
    };
    Connection::of_refused_request(line, *model)
        .outside_host()
        .is_some()
}

fn lack_an_offered_package(sound: &SoundReceipt<'_>) -> Option<Receipt> {
    let package = Package {
        ecosystem: Ecosystem::Npm,
        name: "control".into(),
        version: "1.0.0".into(),
        supply: Supply::Offered {
            file: "control-1.0.0.tgz".into(),
            size: 0,
            sha256: OTHER_DIGEST.into(),
        },
    };
    let miss = Entry::NotOffered {
        ecosystem: package.ecosystem,
        name: package.name.clone(),
        version: Some(package.version.clone()),
    };
    Forgery::of(sound)
        .change_inputs(|inputs| inputs.packages.push(package))
        .insert_after(sound.process(0)?.start, miss)
        .finish()
}
