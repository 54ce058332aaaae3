//! Decides which of the machine's files each wanted program brings.
//!
//! Most programs are one executable or one script. Those that need more are in `runtimes`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::elf::LoadNeeds;
use super::machine::{self, Machine};
use super::plan::{Missing, Plan, program_path};
use super::shims;
use super::{programs, runtimes};
use crate::error::{Error, Result};
use crate::folder::base_name;
use crate::platform::Platform;
use crate::sandbox::options::Tools;
use crate::sandbox::paths::{TOOLBOX_SH, under_usr};

/// Libraries that the C library loads by name at run time, or that a client needs for what it
/// unpacks, so that no ELF file lists them.
const LOADED_AT_RUN_TIME: [&str; 4] = [
    "libgcc_s.so.1",
    "libnss_files.so.2",
    "librt.so.1",
    "libutil.so.1",
];
/// Distributions spell the folder of the `C.UTF-8` locale in two ways.
const LOCALE_FOLDERS: [&str; 2] = ["/usr/lib/locale/C.utf8", "/usr/lib/locale/C.UTF-8"];

/// Adds the programs of these names. An interpreter that is `provided` is not taken along.
pub fn add_programs(
    plan: &mut Plan,
    names: &[&str],
    provided: BTreeSet<String>,
    tools: &Tools,
    machine: &Machine,
) -> Result<()> {
    let mut planner = Planner {
        plan,
        machine,
        tools,
        seen_interpreters: provided,
    };
    for name in names {
        // A usual program that cannot be taken is passed over, but not one that was asked for.
        if let Err(missing) = planner.add_program(name)
            && tools.extra.iter().any(|extra| extra == name)
        {
            return Err(match machine.find(name) {
                Some(_) => cannot_take(name, &missing),
                None if machine.can_lend => not_on_path(name),
                None => cannot_lend(name),
            });
        }
    }
    Ok(())
}

/// Whether this machine has the program, in a form that can be moved into a sandbox.
pub fn can_be_copied(name: &str, platform: Platform) -> bool {
    let mut planner = Planner {
        plan: &mut Plan::new(),
        machine: &Machine::lending_to(platform),
        tools: &Tools::default(),
        seen_interpreters: BTreeSet::new(),
    };
    planner.add_program(name).is_ok()
}

/// Adds what a toolbox with no pinned shell must hold besides its programs.
pub fn add_shell(plan: &mut Plan, tools: &Tools) -> Result<()> {
    plan.add_file(Path::new("/bin/sh"), TOOLBOX_SH)
        .map_err(unsupported_machine)?;
    add_libraries(plan, &LOADED_AT_RUN_TIME);
    if tools.full {
        for folder in LOCALE_FOLDERS {
            plan.add_support_folder("locale", Path::new(folder), folder, |_| false);
        }
    }
    Ok(())
}

/// Adds those of these libraries that the machine has.
pub fn add_libraries(plan: &mut Plan, names: &[&str]) {
    let _ = plan.add_needs(&LoadNeeds {
        libraries: names.iter().map(ToString::to_string).collect(),
        ..LoadNeeds::default()
    });
}

/// Adds what the client, the guest or a pinned runtime needs in order to load.
pub fn add_required(plan: &mut Plan, needs: &LoadNeeds) -> Result<()> {
    plan.add_needs(needs).map_err(unsupported_machine)
}

/// Adds what one of the subject's own executables needs, as far as the machine has it. A subject
/// may choose no file of the machine but a library in the loader's own folders.
pub fn add_optional(plan: &mut Plan, needs: &LoadNeeds) {
    let mut needs = needs.clone();
    needs.libraries.retain(|name| !name.contains('/'));
    needs.search_folders.clear();
    // No C library is brought in for a subject's sake alone.
    needs.libc = Default::default();
    let _ = plan.add_needs(&needs);
}

fn unsupported_machine(missing: Missing) -> Error {
    let missing = missing.escape_debug();
    Error::unavailable(
        format!("the sandbox needs {missing}, which this machine cannot supply"),
        "use --toolbox pinned, or a Linux with the GNU C library in its usual place, such as \
         Debian or Fedora",
    )
}

fn not_on_path(program: &str) -> Error {
    Error::unavailable(
        format!("the sandbox is to have {program}, which is not on this machine's PATH"),
        format!("install {program}, or take it out of `tools`"),
    )
}

fn cannot_lend(program: &str) -> Error {
    Error::unavailable(
        format!("the sandbox is to have {program}, but this machine's programs cannot run there"),
        format!("take {program} out of `tools`, and use --image with an image that has it"),
    )
}

fn cannot_take(program: &str, missing: &str) -> Error {
    let missing = missing.escape_debug();
    Error::unavailable(
        format!("cannot take {program} into the sandbox: it needs {missing}"),
        "install a build from your distribution, or use --image with an image that has it",
    )
}

struct Planner<'a> {
    plan: &'a mut Plan,
    machine: &'a Machine,
    tools: &'a Tools,
    /// Scripts may name each other as interpreters, so each is followed only once.
    seen_interpreters: BTreeSet<String>,
}

impl Planner<'_> {
    /// Takes the first program of this name that can be moved into the sandbox.
    fn add_program(&mut self, name: &str) -> Result<(), Missing> {
        if self.plan.has_program(name) {
            return Ok(());
        }
        let mut last_missing = name.to_owned();
        for found in self.machine.find_all(name) {
            self.plan.sources.extend(shims::version_files(&found));
            if let Err(missing) = self.add_candidate(name, &found) {
                last_missing = missing;
                continue;
            }
            // Scripts name the place where their author's machine had it.
            if found.starts_with("/usr/local/bin") {
                self.plan
                    .add_link(&format!("/usr/local/bin/{name}"), &program_path(name));
            }
            return Ok(());
        }
        Err(last_missing)
    }

    fn add_candidate(&mut self, name: &str, found: &Path) -> Result<(), Missing> {
        match name {
            "git" => runtimes::add_git(self.plan, found),
            "perl" => runtimes::add_perl(self.plan, found),
            "python3" => runtimes::add_python(self.plan, found),
            "python" => {
                self.add_program("python3")?;
                self.plan.add_link("/usr/bin/python", "/usr/bin/python3");
                Ok(())
            }
            "node" => self.add_node_and_npm(found),
            // Node brings its own, where it has them.
            "npm" | "npx" if self.add_program("node").is_ok() && self.plan.has_program(name) => {
                Ok(())
            }
            _ => {
                let real = shims::behind_shim(found).ok_or(name)?;
                self.add_ordinary(name, &real)
            }
        }
    }

    fn add_node_and_npm(&mut self, found: &Path) -> Result<(), Missing> {
        let node = runtimes::add_node(self.plan, found)?;
        for name in programs::wanted(self.tools) {
            if matches!(name, "npm" | "npx") {
                let _ = self.add_ordinary(name, &node.with_file_name(name));
            }
        }
        Ok(())
    }

    /// Adds an executable, or a script with its interpreter and any npm package that it is part of.
    fn add_ordinary(&mut self, name: &str, found: &Path) -> Result<(), Missing> {
        let path = program_path(name);
        let real = fs::canonicalize(found).map_err(|_| name)?;
        let Some(interpreter) = machine::interpreter(&real) else {
            return self.plan.add_file(found, &path);
        };
        self.add_interpreter(&interpreter)?;
        let Some(package) = installed_package_of(&real) else {
            return self.plan.add_file(found, &path);
        };

        let package_path = match package.to_str().and_then(under_usr) {
            Some(same_place) => same_place,
            None => format!("/usr/lib/node_modules/{}", base_name(package)),
        };
        self.plan
            .add_support_folder(name, package, &package_path, |name| name == "man");
        let script = real.strip_prefix(package).map_err(|_| name)?;
        self.plan
            .add_link(&path, &format!("{package_path}/{}", script.display()));
        Ok(())
    }

    fn add_interpreter(&mut self, interpreter: &str) -> Result<(), Missing> {
        // A virtual environment's python, say, has no place in the sandbox.
        if interpreter.contains('/') && under_usr(interpreter).is_none() {
            return Err(interpreter.into());
        }
        let name = base_name(Path::new(interpreter));
        if !programs::is_left_out(&name, self.tools) && self.seen_interpreters.insert(name.clone())
        {
            self.add_program(&name)?;
        }
        Ok(())
    }
}

/// The folder of a script's package, if npm or a distribution installed it. Somebody's own project
/// also has a `package.json`, and is not to be copied.
fn installed_package_of(script: &Path) -> Option<&Path> {
    let package = script
        .ancestors()
        .skip(1)
        .find(|folder| folder.join("package.json").is_file())?;
    // Two levels, because a scoped package lies in its scope's folder.
    let is_installed = package
        .ancestors()
        .skip(1)
        .take(2)
        .any(|above| above.ends_with("node_modules") || above.ends_with("nodejs"));
    is_installed.then_some(package)
}
