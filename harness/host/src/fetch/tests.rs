//! Addresses that must be refused, and archives and repositories that must not get out of hand.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use serde_json::json;
use tar::EntryType;
use tempfile::TempDir;

use super::archive::unpack;
use super::{Address, Fetched};
use crate::cache::Cache;
use crate::progress::Monitor;
use crate::testing::seeded;

fn parsed(text: &str) -> Option<String> {
    Some(Address::parse(Path::new(text)).ok()?.to_string())
}

#[test]
fn each_form_of_address_reads_back_as_it_was_written() {
    for text in [
        "github:owner/repo",
        "github:owner/repo#v1.2",
        "git+https://code.test/a.git#release/2",
        "git+file:///my plugins/é",
        "npm:name",
        "npm:@scope/name",
        "npm:@scope/name@1.0.0-rc.1",
    ] {
        assert_eq!(parsed(text).as_deref(), Some(text));
    }
    assert_eq!(parsed("https://github.com/a/b/"), parsed("github:a/b"));
}

#[test]
fn what_git_or_npm_could_take_for_something_else_is_refused() {
    for text in [
        "git+ext::sh -c id",
        "git+--upload-pack=id",
        "git+ssh://code.test/a",
        "git+https://me:token@code.test/a",
        "github:owner/repo#--upload-pack=id",
        "github:owner/repo#main:refs/heads/x",
        "github:../..",
        "npm:../folder",
        "npm:owner/repo",
        "npm:name@github:owner/repo",
        "npm:name@..",
        "npm:plugin.tgz",
        "npm:name@1.TGZ",
        "npm:name@1.tar-gz",
        "https://code.test/a",
    ] {
        assert_eq!(parsed(text), None, "{text}");
    }
}

#[test]
fn a_marketplaces_entry_names_only_https_and_its_pin_outranks_its_ref() {
    let of = |source| Some(Address::of_entry(&source).ok()?.to_string());
    let pinned =
        json!({ "source": "git-subdir", "url": "o/r", "path": "./a", "ref": "v1", "sha": "1f" });
    assert_eq!(of(pinned).as_deref(), Some("github:o/r#1f in a"));
    for source in [
        json!({ "source": "url", "url": "file:///etc" }),
        json!({ "source": "url", "url": "http://code.test/a" }),
        json!({ "source": "git-subdir", "url": "o/r", "path": "../.." }),
        json!({ "source": "npm", "package": "a", "registry": "https://other.test" }),
        json!("../outside"),
    ] {
        assert_eq!(of(source.clone()), None, "{source}");
    }
}

/// Each entry is its kind, its name, and its target or text. The names are written unchecked.
fn tar_of(entries: &[(EntryType, &str, &str)], path: &Path) {
    let mut builder = tar::Builder::new(File::create(path).unwrap());
    for &(kind, name, text) in entries {
        let mut header = tar::Header::new_gnu();
        let (link, contents) = if kind == EntryType::Regular {
            ("", text)
        } else {
            (text, "")
        };
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(link).unwrap();
        header.set_entry_type(kind);
        header.set_mode(0o4755);
        header.set_size(contents.len() as u64);
        header.set_cksum();
        builder.append(&header, contents.as_bytes()).unwrap();
    }
    builder.finish().unwrap();
}

/// A folder with the archive `a.tar`, and `inner` into which it was unpacked; and whether it was.
fn unpacked(entries: &[(EntryType, &str, &str)]) -> (TempDir, bool) {
    let top = tempfile::tempdir().unwrap();
    let (archive, inner) = (top.path().join("a.tar"), top.path().join("inner"));
    tar_of(entries, &archive);
    fs::create_dir(&inner).unwrap();
    let is_unpacked = unpack(&archive, &inner).is_ok();
    (top, is_unpacked)
}

#[test]
fn an_entry_that_leads_out_or_is_no_file_refuses_the_archive() {
    use EntryType::{Fifo, Link, Regular, Symlink};
    for entries in [
        &[(Regular, "../out", "x")][..],
        &[(Regular, "/out", "x")],
        &[(Regular, "a", "x"), (Regular, "a", "y")],
        &[(Symlink, "a", "/etc")],
        &[(Symlink, "a/b", "../..")],
        &[(Symlink, "a", "."), (Symlink, "b", "a/..")],
        &[(Symlink, "a", "b"), (Regular, "a/through", "x")],
        &[(Link, "a", "../a.tar")],
        &[(Fifo, "a", "")],
    ] {
        assert!(!unpacked(entries).1, "{entries:?}");
    }
}

#[test]
fn an_archive_keeps_its_execute_bits_and_inner_links_and_loses_its_git_folder() {
    let (top, is_unpacked) = unpacked(&[
        (EntryType::Regular, "./a/é b.sh", "text"),
        (EntryType::Symlink, "b/link", "../a/é b.sh"),
        (EntryType::Regular, "a/.GIT/config", "[core]"),
    ]);
    assert!(is_unpacked);
    let link = top.path().join("inner/b/link");
    assert_eq!(
        link.metadata().unwrap().permissions().mode() & 0o7777,
        0o755
    );
    assert!(!top.path().join("inner/a/.GIT").exists());
}

#[test]
fn a_size_past_the_limit_is_refused_before_a_byte_is_written() {
    let top = tempfile::tempdir().unwrap();
    let mut header = tar::Header::new_gnu();
    header.set_path("large").unwrap();
    header.set_mode(0o644);
    header.set_size(2 << 30);
    header.set_cksum();
    fs::write(top.path().join("a.tar"), header.as_bytes()).unwrap();
    assert!(unpack(&top.path().join("a.tar"), top.path()).is_err());
    assert!(!top.path().join("large").exists());
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn nothing_that_is_unpacked_lies_or_leads_outside(
        entries in prop::collection::vec((0..3usize, r"(\.\./|a/|b/){0,2}[ab]", r"(\.\./|\./|a/|b/){0,3}(a|b|\.\.)"), 1..5),
    ) {
        let kinds = [EntryType::Regular, EntryType::Symlink, EntryType::Link];
        let entries = Vec::from_iter(entries.iter().map(|(kind, name, text)| (kinds[*kind], &**name, &**text)));
        let (top, is_unpacked) = unpacked(&entries);
        prop_assert_eq!(fs::read_dir(&top).unwrap().count(), 2);
        let inner = top.path().join("inner").canonicalize().unwrap();
        for entry in walkdir::WalkDir::new(&inner).into_iter().filter(|_| is_unpacked) {
            let real = entry.unwrap().path().canonicalize();
            prop_assert!(real.map_or(true, |real| real.starts_with(&inner)));
        }
    }
}

fn fetched(address: &str, top: &Path) -> Fetched {
    let address = Address::parse(Path::new(address)).unwrap();
    let cache = Cache::at(top.join("cache"));
    address.fetch(&cache, &Monitor::silent()).unwrap()
}

#[test]
fn a_zip_is_named_by_its_digest_and_loses_the_folder_around_its_plugin() {
    let top = tempfile::tempdir().unwrap();
    let path = top.path().join("demo.zip");
    let mut zip = zip::ZipWriter::new(File::create(&path).unwrap());
    let options = zip::write::SimpleFileOptions::default();
    zip.start_file("demo-1.0\\hooks\\hooks.json", options)
        .unwrap();
    zip.write_all(b"{}").unwrap();
    zip.finish().unwrap();

    let fetched = fetched(path.to_str().unwrap(), top.path());
    assert!(fetched.folder.ends_with("demo") && fetched.folder.join("hooks/hooks.json").exists());
    let digest = tenterhook_core::util::digest::sha256(fs::read(path).unwrap());
    assert_eq!(fetched.source.unwrap().id, format!("sha256:{digest}"));
}

const A_HOSTILE_REPOSITORY: &str = r#"
    git init -q && echo '* filter=spy' >.gitattributes && echo old >file && ln -s /etc/passwd link
    git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,module
    git add .gitattributes file link && git -c user.name=t -c user.email=t@example.invalid commit -qm old
    git tag v1 && git rev-parse HEAD >commit
    echo new >file && git -c user.name=t -c user.email=t@example.invalid commit -qam new
    for setting in filter.spy.smudge core.fsmonitor uploadpack.packObjectsHook; do
        git config $setting "touch $PWD/ran; cat"
    done
"#;

#[test]
fn a_repository_is_written_at_its_tag_with_no_link_and_no_program_of_its_own() {
    let top = tempfile::tempdir().unwrap();
    let mut shell = Command::new("sh");
    let made = shell.args(["-ec", A_HOSTILE_REPOSITORY]).current_dir(&top);
    assert!(made.status().unwrap().success());

    let fetched = fetched(
        &format!("git+file://{}#v1", top.path().display()),
        top.path(),
    );
    let read = |path: &Path| fs::read_to_string(path).unwrap();
    assert_eq!(read(&fetched.folder.join("file")), "old\n");
    assert_eq!(read(&fetched.folder.join("link")), "/etc/passwd");
    assert_eq!(
        fetched.source.unwrap().id,
        read(&top.path().join("commit")).trim()
    );
    assert!(!top.path().join("ran").exists());
}
