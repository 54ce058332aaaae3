use proptest::prelude::*;
use serde_json::json;
use tenterhook_core::format::package::Ecosystem;

use super::spelt;
use crate::packages::commands::{Request, in_shell_text};
use crate::packages::group::{Basis, Group};
use crate::packages::npm::{Manifest, locked_groups, want_in_command};
use crate::packages::python::{self, project_groups, requirements_group, script_group};
use crate::testing::seeded;

fn both(groups: [Option<Group>; 2]) -> [String; 2] {
    groups.map(|group| group.as_ref().map(spelt).unwrap_or_default())
}

/// As an editor on Windows may save it.
fn with_bom_and_crlf(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn a_manifest_gives_only_registry_names_and_versions() {
    let manifest = json!({
        "dependencies": {
            "a": "^1", "alias": "npm:@s/b@next", "git": "github:o/r", "short": "o/r",
            "url": "https://example.invalid/a.tgz", "hidden": "npm:c@git+ssh://h/r",
            "archive": "a.tgz", "local": "file:../x", "member": "workspace:*",
            "-x": "1", "a/b": "1", "d.tgz": "1", "bad-alias": "npm:../e@1",
        },
        "peerDependencies": { "peer": "*", "spare": "*" },
        "peerDependenciesMeta": { "spare": { "optional": true } },
        "devDependencies": { "tool": "2.x" },
    });
    let for_use = "@s/b:next a:^1 archive:(elsewhere) c:(elsewhere) git:(elsewhere) peer:* \
                   short:(elsewhere) url:(elsewhere)";
    assert_eq!(both(Manifest(&manifest).groups()), [for_use, "tool:2.x"]);
}

#[test]
fn npms_lock_files_give_exact_versions_for_this_platform() {
    let lock = json!({ "packages": {
        "": { "version": "1.0.0" },
        "node_modules/a": { "version": "1.0.0", "resolved": "https://m.invalid/a/-/a-1.0.0.tgz" },
        "node_modules/a/node_modules/alias": { "name": "@s/b", "version": "2.0.0" },
        "node_modules/git": { "version": "1.0.0", "resolved": "git+ssh://h/r.git#1" },
        "node_modules/linked": { "link": true },
        "node_modules/inner": { "version": "1.0.0", "inBundle": true },
        "node_modules/mac": { "version": "1.0.0", "os": ["darwin"] },
        "node_modules/arm": { "version": "1.0.0", "os": ["!win32"], "cpu": ["arm64"] },
        "node_modules/musl": { "version": "1.0.0", "libc": ["musl"] },
        "node_modules/tool": { "version": "3.0.0", "dev": true },
    }});
    let text = with_bom_and_crlf(&format!("{lock:#}"));
    assert_eq!(
        both(locked_groups("package-lock.json", &text, "x64")),
        [
            "@s/b:2.0.0(locked) a:1.0.0(locked) git:(elsewhere)",
            "tool:3.0.0(locked)"
        ]
    );
    let first_format = json!({ "dependencies": {
        "a": { "version": "1.0.0", "dependencies": { "alias": { "version": "npm:b@2.0.0" } } },
    }});
    let groups = locked_groups("npm-shrinkwrap.json", &first_format.to_string(), "x64");
    assert_eq!(both(groups)[0], "a:1.0.0(locked) b:2.0.0(locked)");
}

#[test]
fn the_lock_files_of_bun_pnpm_and_yarn_give_the_same() {
    let bun = r#"{ "packages": {
        "a": ["a@1.0.0", "", { "os": ["linux", "darwin"], "cpu": "x64" }, "sha512-A"],
        "a/alias": ["@s/b@2.0.0", "", {}, "sha512-A"],
        "mac": ["mac@1.0.0", "", { "os": "darwin" }, "sha512-A"],
        "member": ["member@workspace:member"],
    }}"#;
    let pnpm = "packages:\n\n  '@s/b@2.0.0':\n    resolution: {}\n\n  a@1.0.0(c@1.0.0): {}\n";
    let yarn =
        "# v1\n\n\"@s/b@^2\", \"@s/b@2\":\n  version \"2.0.0\"\n\na@^1:\n  version \"1.0.0\"\n";
    for (name, text) in [
        ("bun.lock", bun),
        ("pnpm-lock.yaml", pnpm),
        ("yarn.lock", yarn),
    ] {
        let [found, _] = both(locked_groups(name, &with_bom_and_crlf(text), "x64"));
        assert_eq!(found, "@s/b:2.0.0(locked) a:1.0.0(locked)", "{name}");
    }
}

#[test]
fn pythons_files_give_only_names_and_versions() {
    let script = "# /// script\n# dependencies = [\n#   \"Py_YAML[x] >=6\",\n#\n# ]\n# ///\n";
    let group = script_group(&with_bom_and_crlf(script)).unwrap();
    assert_eq!(spelt(&group), "py-yaml:[x] >=6");

    let requirements = "a==1 \\\n  --hash=sha256:0\n\n--index-url https://i.invalid\n-e .\n\
                        -r /etc/passwd\n./b\nc.whl\nhttps://i.invalid/d.zip\n\
                        e @ git+https://h/${SECRET}\nf # comment\ng[x-]\n";
    let group = requirements_group(&with_bom_and_crlf(requirements)).unwrap();
    assert_eq!(spelt(&group), "a:==1 e:(elsewhere) f:");

    let project = r#"
        project = { name = "Own", dependencies = ["a; os_name == 'nt'", "git", "member"] }
        build-system.requires = ["backend"]
        dependency-groups.dev = ["own[all]", "tool", { include-group = "other" }]
        tool.uv.sources = { git = { git = "https://h/r" }, member = { workspace = true } }"#;
    let lock =
        "[[package]]\nname = 'a'\nversion = '2'\nsource = { registry = 'https://i.invalid' }";
    assert_eq!(
        both(project_groups(project, lock)),
        [
            "a: a:==2(preferred) backend: git:(elsewhere)",
            "a:==2(preferred) tool:"
        ]
    );
}

#[test]
fn a_command_names_what_it_installs_or_launches() {
    for (command, expected) in [
        ("npx -y tsx@4 hook.ts other", "tsx:4"),
        ("cd x && A=1 /usr/bin/npx --package=@s/a -p b c", "@s/a: b:"),
        ("if timeout 5 bun x a@latest; then :; fi", "a:latest"),
        (
            "npm i --prefix dir a \\\n 'b@^1' $C ./d o/r >log e",
            "a: b:^1",
        ),
        ("x=$(uvx --python 3.12 ruff@0.5 check)", "ruff:==0.5"),
        (
            "uv tool run --from 'a[b]>=1,<2' --with c,d tool",
            "a:[b]>=1,<2 c: d:",
        ),
        ("uv run --with=a hook.py --with b", "a:"),
        ("python3 -m pip install -r r.txt -i url -q a 2>&1", "a:"),
        ("npm ci", "manifest true"),
        ("bun install --production # npx a", "manifest false"),
        ("npx --no-install a; uv run a.py; echo 'run; npx a'", ""),
    ] {
        let requests = in_shell_text(command).into_iter().map(|it| match it {
            Request::Packages(group) => spelt(&group),
            Request::Manifest { with_development } => format!("manifest {with_development}"),
        });
        assert_eq!(Vec::from_iter(requests).join(" "), expected, "{command}");
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn no_text_gives_a_want_that_could_be_an_option_a_path_or_an_address(
        text in r#"(a|B1|npm:|git\+|\.tgz|\.whl|==|1\.0|os_name|extra|é|[-_@/.:,;*<^~'\[\]() ]){0,9}"#,
    ) {
        if let Some(want) = want_in_command(&text) {
            prop_assert!(Ecosystem::Npm.is_name(&want.name));
            prop_assert!(!want.versions.contains([':', '/']));
        }
        if let Some(want) = python::want(&text, Basis::Named) {
            prop_assert!(Ecosystem::Python.is_name(&want.name));
            let before_marker = want.versions.split(';').next().unwrap();
            prop_assert!(!before_marker.contains([':', '/', '@']));
        }
        in_shell_text(&format!("npx {text}\nuvx {text}\n{text}"));
    }
}
