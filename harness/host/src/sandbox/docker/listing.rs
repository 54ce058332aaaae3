//! The paths in a base image, and where each leads once the image's own links are followed.

use std::collections::BTreeMap;
use std::io::{self, Read};

use tenterhook_core::util::path::folder_of;

/// As in Linux. It ends a loop of links.
const MAX_LINKS_FOLLOWED: u32 = 40;

pub struct Listing {
    /// Every absolute path, with its target if it is a symbolic link.
    paths: BTreeMap<String, Option<String>>,
}

/// What to do with a link at the very end of a path.
#[derive(PartialEq)]
enum LastLink {
    Follow,
    Keep,
}

impl Listing {
    /// Reads the tar of a container's files.
    pub fn read(export: impl Read) -> io::Result<Self> {
        let mut paths = BTreeMap::new();
        for entry in tar::Archive::new(export).entries()? {
            let entry = entry?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let path = format!("/{}", name.trim_start_matches("./").trim_matches('/'));
            let is_symlink = entry.header().entry_type().is_symlink();
            let target = match entry.link_name_bytes() {
                Some(target) if is_symlink => Some(String::from_utf8_lossy(&target).into_owned()),
                _ => None,
            };
            paths.insert(path, target);
        }
        Ok(Self { paths })
    }

    /// What a path leads to, with every link followed.
    pub fn real_path(&self, path: &str) -> String {
        self.resolve(path, LastLink::Follow)
    }

    /// Where a new file of this path would go: only the links among its folders are followed.
    pub fn destination(&self, path: &str) -> String {
        self.resolve(path, LastLink::Keep)
    }

    /// Whether the path leads to anything.
    pub fn has(&self, path: &str) -> bool {
        self.paths.contains_key(&self.real_path(path))
    }

    fn resolve(&self, path: &str, last_link: LastLink) -> String {
        let mut resolved = String::new();
        let mut links_followed = 0;
        // The parts that are still to be walked, with the next one last.
        let mut remaining: Vec<&str> = path.rsplit('/').collect();
        while let Some(part) = remaining.pop() {
            if part.is_empty() || part == "." {
                continue;
            }
            if part == ".." {
                resolved.truncate(folder_of(&resolved).len());
                continue;
            }
            let next = format!("{resolved}/{part}");
            let may_follow = links_followed < MAX_LINKS_FOLLOWED
                && (last_link == LastLink::Follow || !remaining.is_empty());
            match self.paths.get(&next) {
                Some(Some(target)) if may_follow => {
                    links_followed += 1;
                    remaining.extend(target.rsplit('/'));
                    if target.starts_with('/') {
                        resolved.clear();
                    }
                }
                _ => resolved = next,
            }
        }
        resolved
    }

    /// The path of the first program of each name on a search path.
    pub fn programs(&self, search_path: &str) -> BTreeMap<String, String> {
        let mut programs = BTreeMap::new();
        for folder in search_path
            .split(':')
            .filter(|folder| folder.starts_with('/'))
        {
            let prefix = self.real_path(folder) + "/";
            for (path, _) in self.paths.range(prefix.clone()..) {
                let Some(name) = path.strip_prefix(&prefix) else {
                    break;
                };
                if !name.contains('/') && self.has(path) {
                    programs.entry(name.into()).or_insert_with(|| path.clone());
                }
            }
        }
        programs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing() -> Listing {
        let paths = [
            ("/bin", Some("usr/bin")),
            ("/loop", Some("/loop")),
            ("/usr", None),
            ("/usr/bin", None),
            ("/usr/bin/broken", Some("nothing")),
            ("/usr/bin/dash", None),
            ("/usr/bin/sh", Some("../../bin/dash")),
        ];
        let paths = paths.map(|(path, target)| (path.to_owned(), target.map(str::to_owned)));
        Listing {
            paths: paths.into(),
        }
    }

    #[test]
    fn links_are_followed_inside_the_image_and_a_loop_ends() {
        assert_eq!(listing().destination("/bin/sh"), "/usr/bin/sh");
        assert_eq!(listing().real_path("/../bin/sh"), "/usr/bin/dash");
        assert!(!listing().has("/loop/x"));
    }

    #[test]
    fn a_dangling_link_is_not_a_program() {
        let names: Vec<_> = listing().programs("/bin:relative").into_keys().collect();
        assert_eq!(names, ["dash", "sh"]);
    }
}
