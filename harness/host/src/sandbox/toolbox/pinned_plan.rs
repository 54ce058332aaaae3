//! Adds this machine's files to a pinned toolbox, and decides whose C library the two then share.

use std::collections::BTreeSet;
use std::path::Path;

use tenterhook_core::util::path::{folder_of, name_of};

use super::compose::OutsideNeeds;
use super::elf::{LibcVersion, LoadNeeds};
use super::from_machine;
use super::machine::Machine;
use super::plan::{Loader, Plan, installed_folder, program_at};
use crate::error::Result;
use crate::platform::Platform;
use crate::sandbox::options::Tools;
use crate::sandbox::paths::under_usr;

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

/// A plan with the pinned base, and the version of its C library.
pub struct PinnedPlan<'a> {
    pub plan: &'a mut Plan,
    pub libc: LibcVersion,
    pub platform: Platform,
}

impl PinnedPlan<'_> {
    /// The machine's files for these programs, and for the needs that this plan does not meet.
    pub fn additions(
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

    fn meets(&self, needs: &LoadNeeds) -> bool {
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
    pub fn merge(&mut self, mut additions: Plan, needs: &OutsideNeeds) -> Vec<String> {
        let loader = debians_loader(self.platform);
        let is_machine_newer = additions.newest_libc > self.libc;
        if is_machine_newer {
            from_machine::add_libraries(&mut additions, &LIBC_PARTS);
            // Whatever asked for the newer library, its loader must come with it.
            let _ = additions.add_needs(&LoadNeeds {
                loader: needs.required.iter().find_map(|needs| needs.loader.clone()),
                ..LoadNeeds::default()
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

pub fn debians_loader(platform: Platform) -> Loader {
    let path = match platform {
        Platform::LinuxX64 => "/lib64/ld-linux-x86-64.so.2",
        Platform::LinuxArm64 => "/lib/ld-linux-aarch64.so.1",
    };
    Loader {
        path: path.into(),
        library_folder: format!("/usr/lib/{}-linux-gnu", platform.processor()),
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::sandbox::toolbox::elf;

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
