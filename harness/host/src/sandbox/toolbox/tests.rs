//! Toolboxes built from a small made-up machine.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::PathBuf;
use std::time::Duration;

use tenterhook_core::format::container::Quota;

use super::compose::OutsideNeeds;
use super::machine::Machine;
use super::prepare::Order;
use super::{Arrangement, Item, Toolbox, Toolboxes};
use crate::cache::{Area, Cache};
use crate::error::{Error, ErrorKind, Result};
use crate::folder::children;
use crate::installation::Installation;
use crate::platform::Platform;
use crate::progress::Monitor;
use crate::sandbox::backend::Request;
use crate::sandbox::options::{ToolboxChoice, Tools};

/// A machine whose only programs are the scripts `jq` and `cat`.
struct Fixture {
    folder: tempfile::TempDir,
    cache: Cache,
    arrangement: Arrangement,
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::at(folder.path().join("cache"));
        let fixture = Self {
            folder,
            cache,
            arrangement: Arrangement::Tree,
        };
        fixture.write_script("bin/jq", "one");
        fixture.write_script("bin/cat", "two");
        fixture
    }

    fn write_script(&self, path: &str, body: &str) -> PathBuf {
        let path = self.folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o700)).unwrap();
        path
    }

    fn prepare(&self, tools: &Tools) -> Result<Toolbox> {
        let request = Request {
            argument: "",
            platform: Platform::native()?,
            installation: &Installation::default(),
            tools,
            quota: Quota::default(),
            base_image: None,
            cache: &self.cache,
            monitor: &Monitor::silent(),
        };
        Toolboxes::default().fulfil(&Order {
            request,
            machine: Machine::searching([self.folder.path().join("bin")]),
            needs: OutsideNeeds::default(),
            arrangement: self.arrangement,
        })
    }

    fn full_toolbox(&self) -> Toolbox {
        self.prepare(&full()).unwrap()
    }

    fn refusal(&self, tools: &Tools) -> Error {
        self.prepare(tools).err().unwrap()
    }
}

fn copy_of(toolbox: &Toolbox, path: &str) -> PathBuf {
    match &toolbox.manifest().unwrap()[path] {
        Item::File(object) => toolbox.file(path, object),
        other => panic!("{path} is {other:?}"),
    }
}

fn full() -> Tools {
    Tools {
        toolbox: ToolboxChoice::Machine,
        full: true,
        ..Tools::default()
    }
}

fn with(program: &str) -> Tools {
    Tools {
        extra: vec![program.into()],
        ..full()
    }
}

fn without(program: &str) -> Tools {
    Tools {
        without: vec![program.into()],
        ..full()
    }
}

#[test]
fn a_variant_shares_its_files_and_has_its_own_digest() {
    let fixture = Fixture::new();
    let whole = fixture.full_toolbox();
    let variant = fixture.prepare(&without("jq")).unwrap();
    assert_eq!(whole.programs(), ["cat", "jq", "sh"]);
    assert_eq!(variant.programs(), ["cat", "sh"]);
    assert_ne!(whole.digest(), variant.digest());

    let cat = copy_of(&whole, "/usr/bin/cat").metadata().unwrap();
    let variants_cat = copy_of(&variant, "/usr/bin/cat").metadata().unwrap();
    assert_eq!(cat.ino(), variants_cat.ino());
    assert_eq!(cat.mode() & 0o777, 0o755);
}

#[test]
fn equal_content_has_an_equal_digest_wherever_it_came_from() {
    assert_eq!(
        Fixture::new().full_toolbox().digest(),
        Fixture::new().full_toolbox().digest()
    );
}

#[test]
fn an_upgraded_or_newly_installed_program_is_noticed() {
    let fixture = Fixture::new();
    let before = fixture.full_toolbox();
    fixture.write_script("bin/jq", "upgraded");
    assert_ne!(fixture.full_toolbox().digest(), before.digest());
    fixture.write_script("bin/sed", "new");
    assert_eq!(
        fixture.full_toolbox().programs(),
        ["cat", "jq", "sed", "sh"]
    );
}

#[test]
fn a_damaged_copy_is_rebuilt() {
    for arrangement in [Arrangement::Tree, Arrangement::Flat] {
        let fixture = Fixture {
            arrangement,
            ..Fixture::new()
        };
        let damaged = copy_of(&fixture.full_toolbox(), "/usr/bin/jq");
        let modified = damaged.metadata().unwrap().modified().unwrap();
        fs::write(&damaged, "#!/bin/sh\nONE\n").unwrap();
        File::open(damaged).unwrap().set_modified(modified).unwrap();
        let rebuilt = copy_of(&fixture.full_toolbox(), "/usr/bin/jq");
        assert_eq!(fs::read_to_string(rebuilt).unwrap(), "#!/bin/sh\none\n");
    }
}

#[test]
fn a_flat_toolbox_has_the_same_digest_and_only_plain_files() {
    let mut fixture = Fixture::new();
    let tree = fixture.full_toolbox();
    fixture.arrangement = Arrangement::Flat;
    let flat = fixture.full_toolbox();
    assert_eq!(flat.digest(), tree.digest());
    for path in children(&flat.root()) {
        assert!(path.symlink_metadata().unwrap().is_file(), "{path:?}");
    }
    assert!(copy_of(&flat, "/usr/bin/jq").is_file());
}

#[test]
fn a_file_that_was_slipped_in_is_gone_again() {
    let fixture = Fixture::new();
    fs::write(fixture.full_toolbox().root().join("usr/bin/git"), "").unwrap();
    assert!(!fixture.full_toolbox().root().join("usr/bin/git").exists());
}

#[test]
fn a_missing_extra_is_unavailable_and_a_path_is_bad_input() {
    let fixture = Fixture::new();
    assert_eq!(
        fixture.refusal(&with("absent")).kind(),
        ErrorKind::Unavailable
    );
    assert_eq!(fixture.refusal(&with("../bin/jq")).kind(), ErrorKind::Input);
    assert_eq!(fixture.refusal(&without("sh")).kind(), ErrorKind::Input);
}

#[test]
fn a_program_from_an_npm_package_brings_the_package_even_with_a_link_loop() {
    let fixture = Fixture::new();
    let program = fixture.write_script("lib/node_modules/lint/bin/cli.js", "three");
    fixture.write_script("lib/node_modules/lint/package.json", "");
    symlink("..", program.with_file_name("up")).unwrap();
    symlink(program, fixture.folder.path().join("bin/lint")).unwrap();

    let manifest = fixture.prepare(&with("lint")).unwrap().manifest().unwrap();
    assert_eq!(
        manifest["/usr/bin/lint"],
        Item::Link("/usr/lib/node_modules/lint/bin/cli.js".into())
    );
    assert!(manifest.contains_key("/usr/lib/node_modules/lint/package.json"));
}

#[test]
fn a_script_whose_interpreter_cannot_come_along_is_refused_by_name() {
    let fixture = Fixture::new();
    let script = fixture.write_script("bin/black", "");
    fs::write(script, "#!/home/someone/venv/bin/python\n").unwrap();
    insta::assert_snapshot!(
        fixture.refusal(&with("black")),
        @"cannot take black into the sandbox: it needs /home/someone/venv/bin/python"
    );
}

#[test]
fn pruning_everything_frees_the_objects() {
    let fixture = Fixture::new();
    drop(fixture.full_toolbox());
    let objects = fixture.cache.area_path(Area::Objects);
    // A child that another test has just forked holds this process's locks until it calls exec.
    for _ in 0..200 {
        fixture.cache.prune(&[], true).unwrap();
        if children(&objects).is_empty() {
            break;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(children(&objects), Vec::<PathBuf>::new());
}
