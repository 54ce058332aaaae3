//! `package`: the files of each plugin, the archive, and refusals.

use std::fs;
use std::io;
use std::path::Path;
use std::process::Command;

use flate2::read::GzDecoder;
use serde_json::json;

use crate::project::Project;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Holds stand-ins for executables, which are much quicker to compress than a real one.
fn project_with_executables() -> Project {
    let project = Project::new();
    project.write("linux", b"\x7fELF");
    project.write("windows.exe", b"MZ");
    project
}

/// Names every file in `folder`, with the content of those that are text. JSON is on one line.
fn listing(project: &Project, folder: &str) -> String {
    let mut listing = String::new();
    for file in project.files_under(folder) {
        listing += &format!("==> {file}\n");
        let path = Path::new(folder).join(&file);
        if file.ends_with(".json") {
            listing += &format!("{}\n", project.read_json(path));
        } else if file.ends_with(".md") {
            listing += &project.read(path);
        }
    }
    listing.replace(VERSION, "VERSION")
}

/// Packages afk into `out`, and returns the archive.
fn package_afk(project: &Project) -> Vec<u8> {
    assert_eq!(
        project.run("package afk --out out --executable linux").code,
        0
    );
    fs::read(project.root.join(format!("out/afk-{VERSION}.tar.gz"))).unwrap()
}

#[test]
fn each_plugin_holds_its_released_files() {
    let project = project_with_executables();
    for hook in ["afk", "ui-flag", "rules"] {
        let outcome = project.run(&format!("package {hook} --out {hook} --executable linux"));
        assert_eq!(outcome.code, 0);
        insta::assert_snapshot!(format!("{hook}_plugin"), listing(&project, hook));
    }
}

#[test]
fn the_archive_is_reproducible() {
    let archive = package_afk(&project_with_executables());
    assert_eq!(archive, package_afk(&project_with_executables()));
    assert_eq!(GzDecoder::new(&archive[..]).header().unwrap().mtime(), 0);
}

#[test]
fn the_archive_holds_every_other_file_with_a_fixed_time_owner_and_mode() {
    let project = project_with_executables();
    let bytes = package_afk(&project);
    let mut archive = tar::Archive::new(GzDecoder::new(&bytes[..]));
    let mut entry_count = 0;
    for entry in archive.entries().unwrap() {
        let entry = entry.unwrap();
        let full_path = entry.path().unwrap().into_owned();
        let path = full_path.strip_prefix(format!("afk-{VERSION}")).unwrap();
        let expected_mode = if path.starts_with("bin") {
            0o755
        } else {
            0o644
        };
        assert_eq!(entry.header().mode().unwrap(), expected_mode);
        assert_eq!(entry.header().mtime().unwrap(), 946_684_800);
        assert_eq!(entry.header().uid().unwrap(), 0);
        let content = io::read_to_string(entry).unwrap();
        assert_eq!(content, project.read(Path::new("out").join(path)));
        entry_count += 1;
    }
    assert_eq!(entry_count, project.files_under("out").len() - 1);
}

#[test]
fn the_packaged_executable_runs() {
    let project = Project::new();
    assert_eq!(project.run("package rules --out out").code, 0);
    let packaged = project.root.join("out/bin/tenterhook-hooks");
    let output = Command::new(packaged).arg("--version").output().unwrap();
    assert_eq!(output.stdout, project.run("--version").stdout.as_bytes());
}

#[test]
fn a_windows_executable_gets_windows_command_lines() {
    let project = project_with_executables();
    let outcome = project.run("package afk --out out --executable windows.exe");
    assert_eq!(outcome.code, 0);
    assert_eq!(project.read("out/bin/tenterhook-hooks.exe"), "MZ");
    insta::assert_snapshot!(listing(&project, "out/hooks"));
}

#[test]
fn mcp_servers_are_copied_and_named_in_the_manifest() {
    let project = project_with_executables();
    let servers = json!({ "mcpServers": { "notes": { "command": "notes-server" } } });
    project.write("mcp.json", servers.to_string());

    let outcome = project.run("package afk --out out --executable linux --mcp mcp.json");

    assert_eq!(outcome.code, 0);
    assert_eq!(project.read_json("out/.mcp.json"), servers);
    let manifest = project.read_json("out/.codex-plugin/plugin.json");
    assert_eq!(manifest["mcpServers"], "./.mcp.json");
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let project = project_with_executables();
    project.write("used/mine.txt", "{}");
    let files_before = project.files_under(".");
    let mut report = String::new();
    for options in [
        "--out used",
        "--out linux",
        "--out new --executable absent",
        "--out new --executable used/mine.txt",
        "--out new --executable linux --mcp used/mine.txt",
    ] {
        let outcome = project.run(&format!("package afk {options}"));
        assert_eq!(outcome.code, 2, "{options}");
        assert_eq!(project.files_under("."), files_before, "{options}");
        report += &format!("{options}\n{}\n", outcome.stderr);
    }
    insta::assert_snapshot!(report);
}
