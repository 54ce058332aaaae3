//! Which programs a toolbox holds, and what git, perl, python and node need besides their executables.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::SH;
use super::elf::Needs;
use super::machine::{self, Machine, ask};
use super::plan::{Missing, Plan, parent, under_usr};
use crate::error::{Error, Result};
use crate::sandbox::Tools;
use crate::sandbox::rootfs::SH_SWITCH;

/// Each is taken if the machine has it.
const USUAL: &str = "bash dash [ arch awk b2sum base32 base64 basename bc bunzip2 bzip2 cat chgrp chmod chown cksum cmp \
    column comm cp csplit curl cut date dd df diff diff3 dirname du echo egrep env envsubst expand expr factor false \
    fgrep find flock fmt fold free gawk getconf getent getopt grep groups gunzip gzip head hexdump hostname iconv id \
    install join kill link ln locale logname ls mawk md5sum mkdir mkfifo mktemp mv nice nl nohup nproc numfmt od \
    paste patch pgrep pkill pr printenv printf ps pwd readlink realpath rev rm rmdir sed seq setsid sha1sum \
    sha224sum sha256sum sha384sum sha512sum shasum shuf sleep sort split stat stty sum sync tac tail tar tee test \
    timeout touch tput tr true truncate tsort tty uname unexpand uniq unlink unxz unzip uptime uuidgen wc which \
    whoami xargs xxd xz yes zcat git jq perl python3 python node npm npx";

/// Libraries that the C library loads by name at run time.
const LOADED_LATE: [&str; 2] = ["libgcc_s.so.1", "libnss_files.so.2"];

/// The names that a toolbox with these options looks for.
pub fn wanted(tools: &Tools) -> impl Iterator<Item = &str> {
    let usual = USUAL.split_whitespace().filter(|_| tools.full);
    usual
        .chain(tools.extra.iter().map(String::as_str))
        .filter(|name| !is_left_out(name, tools))
}

/// A program goes with the one that it is a name for, or cannot run without.
pub fn is_left_out(name: &str, tools: &Tools) -> bool {
    let needs = match name {
        "npm" | "npx" | "nodejs" => "node",
        "shasum" => "perl",
        "egrep" | "fgrep" => "grep",
        "gawk" | "mawk" => "awk",
        name if name == "python" || name.starts_with("python3.") => "python3",
        name => name,
    };
    tools
        .without
        .iter()
        .any(|without| without == name || without == needs)
}

/// `required` are the client and the guest; `optional` are a plugin's own programs.
pub fn plan(
    tools: &Tools,
    required: &[Needs],
    optional: &[Needs],
    machine: &Machine,
) -> Result<Plan> {
    let mut recipes = Recipes {
        plan: Plan::new(),
        machine,
        tools,
        interpreters: BTreeSet::new(),
    };
    let unsupplied = |missing: Missing| {
        let remedy = "the client needs a Linux with the GNU C library in its usual place, such as Debian or Fedora";
        Error::unavailable(
            format!(
                "the sandbox needs {}, which this machine cannot supply",
                missing.escape_debug()
            ),
            remedy,
        )
    };
    for needs in required {
        recipes.plan.libraries(needs).map_err(unsupplied)?;
    }
    recipes
        .plan
        .file(Path::new("/bin/sh"), SH)
        .map_err(unsupplied)?;
    recipes.plan.link("/usr/bin/sh", SH_SWITCH);
    let _ = recipes.plan.libraries(&Needs {
        libraries: LOADED_LATE.map(str::to_owned).into(),
        ..Needs::default()
    });
    for name in wanted(tools) {
        match recipes.program(name) {
            Err(missing) if tools.extra.iter().any(|extra| extra == name) => {
                return Err(Error::unavailable(
                    format!(
                        "cannot take {name} into the sandbox: it needs {}",
                        missing.escape_debug()
                    ),
                    "install a build from your distribution, or use --image with an image that has it",
                ));
            }
            _ => {}
        }
    }
    if tools.full {
        for locale in ["/usr/lib/locale/C.utf8", "/usr/lib/locale/C.UTF-8"] {
            recipes
                .plan
                .tree("locale", Path::new(locale), locale, &|_| false);
        }
    }
    for needs in optional {
        // A plugin chooses no file of the machine but a library in the loader's own folders.
        let libraries = needs
            .libraries
            .iter()
            .filter(|name| !name.contains('/'))
            .cloned()
            .collect();
        let _ = recipes.plan.libraries(&Needs {
            loader: needs.loader.clone(),
            libraries,
            search: Vec::new(),
        });
    }
    Ok(recipes.plan)
}

struct Recipes<'a> {
    plan: Plan,
    machine: &'a Machine,
    tools: &'a Tools,
    /// Those that a script has already asked for.
    interpreters: BTreeSet<String>,
}

impl Recipes<'_> {
    /// Takes the first program of this name that can be moved into the sandbox.
    fn program(&mut self, name: &str) -> Result<(), Missing> {
        let (mut result, path) = (Err(name.to_owned()), format!("/usr/bin/{name}"));
        if self.plan.has_program(name) {
            return Ok(());
        }
        for found in self.machine.candidates(name) {
            self.plan.watched.extend(machine::version_files(&found));
            result = match name {
                "git" => self.git(&found),
                "perl" => self.perl(&found),
                "python3" => self.python(&found),
                "python" => self
                    .program("python3")
                    .map(|()| self.plan.link(&path, "/usr/bin/python3")),
                "node" => self.node(&found),
                // Node brings its own, where it has them.
                "npm" | "npx" if self.program("node").is_ok() && self.plan.has_program(name) => {
                    Ok(())
                }
                _ => machine::behind_shim(&found)
                    .ok_or(name.into())
                    .and_then(|real| self.plain(name, &real)),
            };
            if result.is_ok() {
                // Scripts name the place where their author's machine had it.
                if found.starts_with("/usr/local/bin") {
                    self.plan.link(&format!("/usr/local/bin/{name}"), &path);
                }
                break;
            }
        }
        result
    }

    /// An executable, or a script with its interpreter and, if it belongs to an npm package, that package.
    fn plain(&mut self, name: &str, found: &Path) -> Result<(), Missing> {
        let path = format!("/usr/bin/{name}");
        let real = fs::canonicalize(found).map_err(|_| name)?;
        let Some(interpreter) = machine::interpreter(&real) else {
            return self.plan.file(found, &path);
        };
        // A virtual environment's python, say, has no place in the sandbox.
        if interpreter.contains('/') && under_usr(&interpreter).is_none() {
            return Err(interpreter);
        }
        let interpreter = file_name(Path::new(&interpreter));
        // Scripts may name each other as interpreters.
        if !is_left_out(&interpreter, self.tools) && self.interpreters.insert(interpreter.clone()) {
            self.program(&interpreter)?;
        }
        let package = real
            .ancestors()
            .skip(1)
            .find(|folder| folder.join("package.json").is_file());
        let Some(package) = package.filter(|package| is_installed_package(package)) else {
            return self.plan.file(found, &path);
        };
        let home = package.to_str().and_then(under_usr);
        let home = home.unwrap_or_else(|| format!("/usr/lib/node_modules/{}", file_name(package)));
        self.plan.tree(name, package, &home, &|name| name == "man");
        self.plan.link(
            &path,
            &format!(
                "{home}/{}",
                real.strip_prefix(package).map_err(|_| name)?.display()
            ),
        );
        Ok(())
    }

    fn git(&mut self, found: &Path) -> Result<(), Missing> {
        let helpers = PathBuf::from(
            ask(found, &["--exec-path"])
                .and_then(|mut lines| lines.pop())
                .ok_or("git")?,
        );
        let prefix = helpers.parent().and_then(Path::parent).ok_or("git")?;
        // Git looks for these where it was built to, or beside itself if it was built to be moved.
        let home = prefix.to_str().and_then(under_usr).unwrap_or("/usr".into());
        let folder = format!(
            "{home}/{}",
            helpers.strip_prefix(prefix).map_err(|_| "git")?.display()
        );
        let real = Some(helpers.join("git"))
            .filter(|git| git.is_file())
            .unwrap_or(found.into());
        self.plan.file(&real, "/usr/bin/git")?;
        let inode = |path: &Path| fs::metadata(path).ok().map(|file| file.ino());
        for helper in fs::read_dir(&helpers).into_iter().flatten().flatten() {
            if inode(&helper.path()) == inode(&real) {
                self.plan.link(
                    &format!("{folder}/{}", file_name(&helper.path())),
                    "/usr/bin/git",
                );
            }
        }
        let servers = [
            "daemon",
            "http-",
            "imap",
            "ftp",
            "cvs",
            "svn",
            "p4",
            "scalar",
            "git-shell",
            "instaweb",
            "gui",
        ];
        self.plan.tree("git", &helpers, &folder, &|name| {
            servers.iter().any(|word| name.contains(word))
        });
        let templates = "share/git-core/templates";
        self.plan.tree(
            "git",
            &prefix.join(templates),
            &format!("{home}/{templates}"),
            &|_| false,
        );
        Ok(())
    }

    /// Perl's module folders are compiled in, so only a perl installed under `/usr` can be taken.
    fn perl(&mut self, found: &Path) -> Result<(), Missing> {
        let script = r#"use Config; print "$_\n" for $^X, grep { $_ ne $Config{sitelibexp} && $_ ne $Config{sitearchexp} } @INC"#;
        let lines = ask(found, &["-e", script]).unwrap_or_default();
        let (real, folders) = lines
            .split_first()
            .filter(|(real, _)| under_usr(real).is_some())
            .ok_or("a perl under /usr")?;
        self.plan.file(Path::new(real), "/usr/bin/perl")?;
        for (folder, path) in folders
            .iter()
            .filter_map(|folder| Some((folder, under_usr(folder)?)))
        {
            self.plan.tree("perl", Path::new(folder), &path, &|name| {
                name.ends_with(".pod") || name == "CORE"
            });
        }
        Ok(())
    }

    /// Python finds its standard library relative to its executable, so both move under `/usr`.
    fn python(&mut self, found: &Path) -> Result<(), Missing> {
        let script = "import os, sys; print(os.path.realpath(sys.executable)); print(os.path.dirname(os.__file__))";
        let lines = ask(found, &["-I", "-S", "-c", script]).unwrap_or_default();
        let [real, library] = lines.as_slice() else {
            return Err("a python3 that runs".into());
        };
        let (versioned, lib) = (
            file_name(Path::new(library)),
            file_name(Path::new(parent(library))),
        );
        let path = format!("/usr/bin/{versioned}");
        self.plan.file(Path::new(real), &path)?;
        self.plan.link("/usr/bin/python3", &path);
        let unused = [
            "site-packages",
            "dist-packages",
            "sitecustomize.py",
            "test",
            "tests",
            "idlelib",
            "tkinter",
            "turtledemo",
            "ensurepip",
        ];
        let skip = |name: &str| {
            unused.contains(&name)
                || name.contains(".opt-")
                || ["config-3", "_tkinter", "_test"]
                    .iter()
                    .any(|start| name.starts_with(start))
        };
        self.plan.tree(
            "python3",
            Path::new(library),
            &format!("/usr/{lib}/{versioned}"),
            &skip,
        );
        Ok(())
    }

    fn node(&mut self, found: &Path) -> Result<(), Missing> {
        let real = PathBuf::from(
            ask(found, &["-p", "process.execPath"])
                .and_then(|mut lines| lines.pop())
                .ok_or("node")?,
        );
        self.plan.file(&real, "/usr/bin/node")?;
        if real.starts_with("/usr/bin") {
            // Distributions keep parts of node itself, and npm's dependencies, out here.
            for folder in [
                "/usr/share/nodejs",
                "/usr/lib/node_modules/cjs-module-lexer",
                "/usr/lib/node_modules/undici",
            ] {
                self.plan
                    .tree("node", Path::new(folder), folder, &|name| name == "@types");
            }
        }
        for name in wanted(self.tools).filter(|name| ["npm", "npx"].contains(name)) {
            let _ = self.plain(name, &real.with_file_name(name));
        }
        Ok(())
    }
}

/// Whether a folder with a `package.json` is one that npm or a distribution installed, not somebody's project.
fn is_installed_package(folder: &Path) -> bool {
    folder
        .ancestors()
        .skip(1)
        .take(2)
        .any(|above| above.ends_with("node_modules") || above.ends_with("nodejs"))
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
