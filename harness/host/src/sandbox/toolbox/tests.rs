//! Toolboxes built from a small made-up machine.

use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use super::*;
use crate::ErrorKind;

struct Fixture {
    folder: tempfile::TempDir,
    cache: Cache,
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let fixture = Self {
            cache: Cache::at(folder.path().join("cache")),
            folder,
        };
        fixture.script("bin/jq", "one");
        fixture.script("bin/cat", "two");
        fixture
    }

    fn script(&self, path: &str, body: &str) -> PathBuf {
        let path = self.folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o700)).unwrap();
        path
    }

    fn prepare(&self, extra: &[&str], without: &[&str]) -> Result<Toolbox> {
        let names = |names: &[&str]| names.iter().map(|name| (*name).to_owned()).collect();
        let tools = Tools {
            full: true,
            extra: names(extra),
            without: names(without),
            ..Tools::default()
        };
        let machine = Machine::searching([self.folder.path().join("bin")]);
        prepare_from(&machine, &tools, &[], &self.cache, &Monitor::silent())
    }
}

#[test]
fn a_variant_shares_its_files_and_has_its_own_digest() {
    let fixture = Fixture::new();
    let (whole, variant) = (
        fixture.prepare(&[], &[]).unwrap(),
        fixture.prepare(&[], &["jq"]).unwrap(),
    );
    assert_eq!(
        (whole.tools(), variant.tools()),
        (
            &["cat", "jq", "sh"].map(String::from)[..],
            &["cat", "sh"].map(String::from)[..]
        )
    );
    assert_ne!(whole.digest(), variant.digest());
    let copy = |toolbox: &Toolbox| toolbox.file("/usr/bin/cat").metadata().unwrap();
    assert_eq!(
        (copy(&whole).ino(), copy(&whole).mode() & 0o777),
        (copy(&variant).ino(), 0o755)
    );
}

#[test]
fn equal_content_has_an_equal_digest_wherever_it_came_from() {
    assert_eq!(
        Fixture::new().prepare(&[], &[]).unwrap().digest(),
        Fixture::new().prepare(&[], &[]).unwrap().digest()
    );
}

#[test]
fn an_upgraded_or_newly_installed_program_is_noticed() {
    let fixture = Fixture::new();
    let before = fixture.prepare(&[], &[]).unwrap();
    fixture.script("bin/jq", "upgraded");
    assert_ne!(fixture.prepare(&[], &[]).unwrap().digest(), before.digest());
    fixture.script("bin/sed", "new");
    assert!(
        fixture
            .prepare(&[], &[])
            .unwrap()
            .tools()
            .contains(&"sed".into())
    );
}

#[test]
fn a_damaged_copy_is_rebuilt() {
    let fixture = Fixture::new();
    fs::write(
        fixture.prepare(&[], &[]).unwrap().file("/usr/bin/jq"),
        "#!/bin/sh\nONE\n",
    )
    .unwrap();
    assert_eq!(
        fs::read_to_string(fixture.prepare(&[], &[]).unwrap().file("/usr/bin/jq")).unwrap(),
        "#!/bin/sh\none\n"
    );
}

#[test]
fn a_missing_extra_is_unavailable_and_a_path_is_bad_input() {
    let kind = |extra: &[&str], without: &[&str]| {
        Fixture::new()
            .prepare(extra, without)
            .err()
            .map(|error| error.kind())
    };
    assert_eq!(kind(&["absent"], &[]), Some(ErrorKind::Unavailable));
    assert_eq!(kind(&["../bin/jq"], &[]), Some(ErrorKind::Input));
    assert_eq!(kind(&[], &["sh"]), Some(ErrorKind::Input));
}

#[test]
fn a_program_from_an_npm_package_brings_the_package_even_with_a_link_loop() {
    let fixture = Fixture::new();
    let program = fixture.script("lib/node_modules/lint/bin/cli.js", "three");
    let package = fixture.script("lib/node_modules/lint/package.json", "");
    symlink("..", package.with_file_name("bin/up")).unwrap();
    symlink(program, fixture.folder.path().join("bin/lint")).unwrap();
    let manifest = fixture.prepare(&["lint"], &[]).unwrap().manifest().unwrap();
    assert_eq!(
        manifest["/usr/bin/lint"],
        Item::Link("/usr/lib/node_modules/lint/bin/cli.js".into())
    );
    assert!(manifest.contains_key("/usr/lib/node_modules/lint/package.json"));
}

#[test]
fn a_script_whose_interpreter_cannot_come_along_is_refused_by_name() {
    let fixture = Fixture::new();
    fs::write(
        fixture.script("bin/black", ""),
        "#!/home/someone/venv/bin/python\n",
    )
    .unwrap();
    let error = fixture.prepare(&["black"], &[]).err().unwrap();
    assert_eq!(
        error.to_string(),
        "cannot take black into the sandbox: it needs /home/someone/venv/bin/python"
    );
}

#[test]
fn pruning_everything_frees_the_objects() {
    let fixture = Fixture::new();
    drop(fixture.prepare(&[], &[]).unwrap());
    // A child that another test has just forked holds this process's locks until it calls exec.
    let emptied = (0..200).any(|_| {
        fixture.cache.prune(&[], true).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(1));
        fs::read_dir(fixture.cache.root().join("objects"))
            .into_iter()
            .flatten()
            .next()
            .is_none()
    });
    assert!(emptied);
}

#[test]
fn only_paths_that_land_under_usr_are_kept() {
    assert_eq!(
        plan::under_usr("/lib64/ld.so").as_deref(),
        Some("/usr/lib64/ld.so")
    );
    assert_eq!(
        plan::under_usr("/usr/bin/../lib/./x").as_deref(),
        Some("/usr/lib/x")
    );
    for path in ["/usr/../etc", "/home/x", "lib", "/"] {
        assert_eq!(plan::under_usr(path), None, "{path}");
    }
}
