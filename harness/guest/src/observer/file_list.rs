//! A bounded list of files, in which a folder stands for the many that are in it.

use std::collections::BTreeSet;
use std::ops::Bound;

use tenterhook_core::format::observation::{MAX_ITEMS, kept_text};

/// Tools fill these, under names that differ from run to run.
const BULK_FOLDERS: [&str; 9] = [
    "/node_modules/",
    "/site-packages/",
    "/__pycache__/",
    "/.venv/",
    "/.npm/",
    "/.cache/uv/",
    "/.bun/install/",
    "/node-compile-cache/",
    "/.git/objects/",
];
/// A folder with more entries than this takes their place.
const MAX_IN_FOLDER: usize = 32;
/// The home and the workspace are at this depth. Neither ever stands for its files.
const TOP_DEPTH: usize = 2;

#[derive(Default)]
pub struct FileList {
    pub paths: BTreeSet<String>,
    pub is_cut_short: bool,
}

impl FileList {
    pub fn add(&mut self, path: &str) {
        let path = kept_text(bulk_folder_of(path).unwrap_or(path));
        if self.paths.contains(&path) || folders_of(&path).any(|folder| self.paths.contains(folder))
        {
            return;
        }
        self.paths.insert(path.clone());
        for folder in folders_of(&path).rev() {
            self.collapse_if_crowded(folder);
        }
        if self.paths.len() > MAX_ITEMS {
            self.paths.remove(&path);
            self.is_cut_short = true;
        }
    }

    fn collapse_if_crowded(&mut self, folder: &str) {
        let following = self
            .paths
            .range::<str, _>((Bound::Included(folder), Bound::Unbounded));
        let mut inside = following.take_while(|path| path.starts_with(folder));
        if inside.nth(MAX_IN_FOLDER).is_some() {
            self.paths.retain(|path| !path.starts_with(folder));
            self.paths.insert(folder.into());
        }
    }
}

/// The outermost, with its final slash.
pub fn bulk_folder_of(path: &str) -> Option<&str> {
    let ends = BULK_FOLDERS
        .iter()
        .filter_map(|name| Some(path.find(name)? + name.len()));
    Some(&path[..ends.min()?])
}

/// Those that may stand for the path, outermost first, each with its final slash.
fn folders_of(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    let ends: Vec<usize> = path.match_indices('/').map(|(slash, _)| slash).collect();
    ends.into_iter()
        .skip(TOP_DEPTH + 1)
        .map(|end| &path[..=end])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn list_of(paths: impl IntoIterator<Item = String>) -> FileList {
        let mut list = FileList::default();
        for path in paths {
            list.add(&path);
        }
        list
    }

    #[test]
    fn a_crowded_folder_stands_for_its_files_and_hides_no_others() {
        let mut list = list_of((0..5000).map(|n| format!("/sandbox/home/data/{}/{n}", n % 100)));
        list.add("/sandbox/home/.ssh/id_ed25519");
        list.add("/sandbox/project/node_modules/a/node_modules/b/index.js");
        let expected = [
            "/sandbox/home/.ssh/id_ed25519",
            "/sandbox/home/data/",
            "/sandbox/project/node_modules/",
        ];
        assert_eq!(Vec::from_iter(list.paths), expected);
        assert!(!list.is_cut_short);
    }

    #[test]
    fn the_home_never_stands_for_its_files() {
        let list = list_of((0..1000).map(|n| format!("/sandbox/home/{n}")));
        assert_eq!(list.paths.len(), MAX_ITEMS);
        assert!(list.is_cut_short);
    }

    proptest! {
        #![proptest_config(seeded(20))]

        #[test]
        fn a_list_that_is_not_cut_short_accounts_for_every_file(
            paths in prop::collection::vec("/sandbox/home(/[abé ]{1,2}){1,3}", 0..500),
        ) {
            let list = list_of(paths.clone());
            prop_assert!(list.paths.len() <= MAX_ITEMS);
            for path in paths {
                let is_listed = list.paths.contains(&path)
                    || folders_of(&path).any(|folder| list.paths.contains(folder));
                prop_assert!(is_listed || list.is_cut_short, "{}", path);
            }
        }
    }
}
