//! package: drift, reproducibility and refusals.

use std::io::Read;

use super::*;

fn project() -> Project {
    let project = Project::new();
    project.write("linux", b"\x7fELF");
    project.write("windows.exe", b"MZ");
    project
}

/// `UPDATE_PACKAGES=1` accepts a change; read it in the diff.
#[test]
fn the_packages_have_not_drifted() {
    let project = project();
    for hook in ["afk", "ui-flag", "rules"] {
        assert_eq!(project.run(&format!("package {hook} --out {hook} --executable linux")).code, 0);
        let mut listing = String::new();
        for file in project.files(hook) {
            listing += &format!("==> {file}\n");
            if file.ends_with(".json") {
                listing += &format!("{}\n", project.json(format!("{hook}/{file}")));
            } else if file.ends_with(".md") {
                listing += &project.read(format!("{hook}/{file}"));
            }
        }
        let listing = listing.replace(env!("CARGO_PKG_VERSION"), "VERSION");
        let recorded = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/packages/{hook}.txt"));
        if std::env::var_os("UPDATE_PACKAGES").is_some() {
            fs::write(&recorded, &listing).unwrap();
        }
        assert_eq!(listing, project.read(recorded).replace("\r\n", "\n"), "UPDATE_PACKAGES=1 accepts the change");
    }
}

#[test]
fn the_archive_is_reproducible_and_holds_the_plugin() {
    let name = format!("afk-{}", env!("CARGO_PKG_VERSION"));
    let [first, second] = [project(), project()];
    let [bytes, again] = [&first, &second].map(|project| {
        project.run("package afk --out out --executable linux");
        fs::read(project.root.join(format!("out/{name}.tar.gz"))).unwrap()
    });
    assert_eq!(bytes, again);
    assert_eq!(bytes[4..8], [0; 4], "the gzip header holds a time");

    let mut count = 0;
    for mut entry in tar::Archive::new(flate2::read::GzDecoder::new(&bytes[..])).entries().unwrap().map(Result::unwrap)
    {
        let path = entry.path().unwrap().strip_prefix(&name).unwrap().to_owned();
        let (header, mode) = (entry.header(), if path.starts_with("bin") { 0o755 } else { 0o644 });
        assert_eq!((header.mtime().unwrap(), header.uid().unwrap(), header.mode().unwrap()), (946_684_800, 0, mode));
        let mut content = String::new();
        entry.read_to_string(&mut content).unwrap();
        assert_eq!(content, first.read(Path::new("out").join(path)));
        count += 1;
    }
    assert_eq!(count + 1, first.files("out").len());
}

#[test]
fn the_packaged_executable_runs() {
    let project = project();
    assert_eq!(project.run("package rules --out out").code, 0);
    let output = Command::new(project.root.join("out/bin/tenterhook-hooks")).arg("--version").output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), project.run("--version").out);
}

#[test]
fn a_windows_executable_and_an_mcp_server_are_wired_in() {
    let project = project();
    let servers = json!({ "mcpServers": { "notes": { "command": "notes-server" } } });
    project.write("mcp.json", servers.to_string());
    assert_eq!(project.run("package afk --out out --executable windows.exe --mcp mcp.json").code, 0);
    assert_eq!(project.read("out/bin/tenterhook-hooks.exe"), "MZ");
    for file in ["hooks", "codex", "cursor"] {
        assert_holds(&project.read(format!("out/hooks/{file}.json")), "tenterhook-hooks.exe");
    }
    assert_eq!(project.json("out/.mcp.json"), servers);
    assert_eq!(project.json("out/.codex-plugin/plugin.json")["mcpServers"], "./.mcp.json");
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let project = project();
    project.write("used/mine.txt", "{}");
    let before = project.files(".");
    for (options, cause) in [
        ("--out used", "new or empty"),
        ("--out linux", "new or empty"),
        ("--out new --executable absent", "cannot read absent"),
        ("--out new --executable used/mine.txt", "not a Linux, macOS or Windows executable"),
        ("--out new --executable linux --mcp used/mine.txt", "mcpServers"),
    ] {
        let outcome = project.run(&format!("package afk {options}"));
        assert_holds(&outcome.err, cause);
        assert_eq!((outcome.code, &project.files(".")), (2, &before));
    }
}
