//! What a build takes from git: modes, links, line ends, and its commit.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use tenterhook_core::format::build::{Build, Commit, FileMode};
use tenterhook_core::util::digest::sha256;

use super::{assert_guest_gets_what_is_recorded, load};
use crate::subject::find::Conventions;
use crate::subject::load::Loaded;

/// A marketplace, `linux`, whose plugin has every kind of file, and its clone `windows`, as Git for
/// Windows would make it.
const CHECKOUTS: &str = r#"
    git init -q linux; cd linux
    mkdir -p .claude-plugin common 'my plügin/src'
    echo '{"plugins":[{"source":"./my plügin","hooks":{"Stop":[]}},{"name":"other"}]}' \
        >.claude-plugin/marketplace.json
    echo '*.bat eol=crlf' >.gitattributes; echo ignored >.gitignore; echo a >README
    printf '#!/bin/sh\n' >common/tool; chmod +x common/tool; echo a >common/data
    cd 'my plügin'
    echo '["good.sh", "plain.sh", "crlf.sh", "new.sh", "run.bat"]' >src/hooks.json
    printf '#!/bin/sh\n' | tee good.sh plain.sh >run.bat
    printf '#!/bin/sh\r\n' >crlf.sh; chmod +x good.sh crlf.sh
    printf '\0\r\n' >binary
    ln -s src hooks; ln -s ../common shared; ln -s loop loop
    cd ..; commit; rm */run.bat; git checkout -q .
    git clone -q -c core.autocrlf=true -c core.symlinks=false . ../windows
    cd ../windows; git config core.fileMode false; chmod -x */*.sh common/tool
    grep -q "$(printf '\r')" */good.sh; test ! -L */hooks"#;
const PLUGIN: &str = "my plügin";

struct Checkouts(TempDir);

impl Checkouts {
    fn new() -> Self {
        let checkouts = Self(tempfile::tempdir().unwrap());
        checkouts.shell(".", CHECKOUTS);
        checkouts
    }

    /// Runs a script in a folder, with none of this machine's settings for git.
    fn shell(&self, folder: &str, script: &str) -> String {
        let commit =
            "commit() { git add -A; git -c user.name=t -c user.email=t@t.invalid commit -qm a; }";
        let output = Command::new("sh")
            .args(["-ec", &format!("{commit}\n{script}")])
            .current_dir(self.0.path().join(folder))
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    fn edit_plugin(&self, checkout: &str, script: &str) {
        self.shell(&format!("{checkout}/{PLUGIN}"), script);
    }

    fn build(&self, checkout: &str) -> Build {
        let loaded = load(&self.0.path().join(checkout).join(PLUGIN));
        assert_guest_gets_what_is_recorded(&loaded);
        loaded.build
    }

    fn build_at(&self, checkout: &str, revision: &str) -> Build {
        let folder = self.0.path().join(checkout).join(PLUGIN);
        let loaded =
            Loaded::from_git("b", &folder, revision, &Conventions::of_all_clients()).unwrap();
        assert_guest_gets_what_is_recorded(&loaded);
        loaded.build
    }

    fn is_dirty(&self, checkout: &str) -> bool {
        self.build(checkout).commit.unwrap().dirty
    }
}

#[test]
fn a_windows_checkout_and_a_revision_give_the_build_of_a_linux_checkout() {
    let checkouts = Checkouts::new();
    let linux = checkouts.build("linux");
    for (path, mode) in [
        ("good.sh", FileMode::Executable),
        ("plain.sh", FileMode::File),
        ("hooks", FileMode::Link),
        ("shared/tool", FileMode::Executable),
    ] {
        assert_eq!(linux.files[path].mode, mode, "{path}");
    }
    assert_eq!(linux.crlf, ["crlf.sh", "run.bat"]);
    assert!(linux.texts.contains_key("hooks/hooks.json") && linux.listing.is_some());
    let id = checkouts.shell("linux", "git rev-parse HEAD");
    assert_eq!(linux.commit, Some(Commit { id, dirty: false }));

    let mut windows = checkouts.build("windows");
    let listing = windows.listing.as_mut().unwrap();
    listing.text = listing.text.replace('\r', "");
    assert_eq!(windows, linux);

    checkouts.edit_plugin("windows", "echo later >good.sh; rm ../common/tool; commit");
    assert_eq!(checkouts.build_at("windows", "HEAD~"), linux);
}

#[test]
fn edited_and_new_files_are_taken_as_git_would_commit_them() {
    let checkouts = Checkouts::new();
    let edits = r"printf 'exit\r\n' | tee -a good.sh crlf.sh new.sh >ignored
        printf '#!/bin/sh\r\n' >new; printf src/. >hooks; git add --chmod=+x plain.sh";
    checkouts.edit_plugin("windows", edits);
    let build = checkouts.build("windows");
    for (path, mode, text) in [
        ("good.sh", FileMode::Executable, "#!/bin/sh\nexit\n"),
        ("crlf.sh", FileMode::Executable, "#!/bin/sh\r\nexit\r\n"),
        ("plain.sh", FileMode::Executable, "#!/bin/sh\n"),
        ("new.sh", FileMode::Executable, "exit\n"),
        ("new", FileMode::Executable, "#!/bin/sh\n"),
        ("ignored", FileMode::File, "exit\r\n"),
        ("hooks", FileMode::Link, "src/."),
    ] {
        let file = &build.files[path];
        assert_eq!((file.mode, &file.sha256), (mode, &sha256(text)), "{path}");
    }
}

#[test]
fn a_checkout_that_holds_modes_and_line_ends_is_taken_at_its_word() {
    let checkouts = Checkouts::new();
    checkouts.edit_plugin(
        "linux",
        r"git config core.autocrlf false; chmod -x good.sh; printf '#!\r\n' | tee good.sh >new.sh",
    );
    let build = checkouts.build("linux");
    assert_eq!(build.crlf, ["crlf.sh", "good.sh", "new.sh", "run.bat"]);
    assert_eq!(build.files["good.sh"].mode, FileMode::File);
    assert_eq!(build.files["new.sh"].mode, FileMode::File);

    checkouts.edit_plugin("linux", "echo 'good.sh text' >.gitattributes");
    assert_eq!(
        checkouts.build("linux").crlf,
        ["crlf.sh", "new.sh", "run.bat"]
    );
}

#[test]
fn a_file_keeps_its_mode_under_another_case_where_names_have_none() {
    let checkouts = Checkouts::new();
    checkouts.edit_plugin(
        "windows",
        "git config core.ignoreCase true; mv plain.sh Plain.sh",
    );
    assert_eq!(
        checkouts.build("windows").files["Plain.sh"].mode,
        FileMode::File
    );
}

#[test]
fn a_build_is_dirty_only_if_what_is_tested_differs_from_the_commit() {
    let checkouts = Checkouts::new();
    for (edit, is_dirty) in [
        ("echo b >>../README; touch ../new", false),
        (
            "sed -i.old s/other/another/ ../.claude-plugin/*.json",
            false,
        ),
        ("mkdir .claude; touch .claude/settings.local.json", false),
        ("git rm -q --cached good.sh", false),
        ("echo b >>good.sh; git add good.sh", true),
        (r"printf '#!/bin/sh\r\n' >good.sh", true),
        ("chmod -x good.sh", true),
        ("rm good.sh", true),
        ("touch ignored", true),
        ("echo b >>../common/data", true),
        ("rm ../common/data", true),
        ("rm shared; ln -s ../README shared", true),
        ("sed -i.old s/Stop/Setup/ ../.claude-plugin/*.json", true),
    ] {
        checkouts.edit_plugin(
            "linux",
            &format!("git reset -q --hard; git clean -qdfx ..; {edit}"),
        );
        assert_eq!(checkouts.is_dirty("linux"), is_dirty, "{edit}");
    }
}

#[test]
fn a_folder_that_no_commit_holds_names_none() {
    let checkouts = Checkouts::new();
    checkouts.shell(
        "linux",
        "git rm -qr --cached my*; echo 'my*' >.gitignore; commit",
    );
    assert_eq!(checkouts.build("linux").commit, None);
    checkouts.shell("linux", "rm -rf .git; git init -q");
    assert_eq!(checkouts.build("linux").commit, None);
}

#[test]
fn a_submodules_files_are_taken_from_its_own_repository() {
    let checkouts = Checkouts::new();
    let add = r"git init -q inner; cd inner; git config core.autocrlf true; git config core.fileMode false
        printf 'a\r\n' >tool; git add --chmod=+x tool; commit; cd ..; commit";
    checkouts.edit_plugin("windows", add);
    let tool = &checkouts.build("windows").files["inner/tool"];
    assert_eq!(
        (tool.mode, &tool.sha256),
        (FileMode::Executable, &sha256("a\n"))
    );
    assert!(!checkouts.is_dirty("windows"));
    checkouts.edit_plugin("windows", "cd inner; echo b >tool; commit");
    assert!(checkouts.is_dirty("windows"));
}

#[test]
fn no_program_that_the_repository_names_is_run() {
    let checkouts = Checkouts::new();
    let name_programs = r#"
        echo '* filter=own' >>.gitattributes; commit; echo edited >>'my plügin/good.sh'
        mark=$PWD/../mark; printf '#!/bin/sh\ntouch "%s"\n' "$PWD/../escaped" >"$mark"; chmod +x "$mark"
        for key in filter.own.clean filter.own.smudge filter.own.process core.fsmonitor; do
            git config $key "$mark"
        done
        mkdir -p .git/hooks; cp "$mark" .git/hooks/post-index-change"#;
    checkouts.shell("windows", name_programs);
    let index = checkouts.0.path().join("windows/.git/index");
    let index_before = fs::read(&index).unwrap();
    assert_ne!(
        checkouts.build("windows").digest,
        checkouts.build_at("windows", "HEAD").digest
    );
    let escaped = checkouts.0.path().join("escaped");
    assert!(!escaped.exists());
    assert_eq!(fs::read(&index).unwrap(), index_before);

    checkouts.shell("windows", "git status || true");
    assert!(escaped.exists());
}
