//! Project settings that must be refused, at their line, before any sandbox starts.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::plugin::always;
use crate::support::{Exit, Scratch};

const BAD_ENTRIES: [&str; 13] = [
    "envs = {}",
    "env = { HOME = '/' }",
    "home = { '.claude/settings.json' = '{}' }",
    "home = { './.gitconfig' = '' }",
    "home = { a = '', 'a/b' = '' }",
    "options = { levle = 1 }",
    "options = { level = 9 }",
    "dependencies = { lib = '../outside' }",
    "dependencies = { lib = 'link' }",
    "allow_rules = ['hook-starts', 'hook-starts:Stpo']",
    "allow_rules = 'no-leftovers:Stop'",
    "limits = { memory = 'lots' }",
    "runtimes = { node = 18 }",
];

/// A repository that is a marketplace. Its plugin `a` has an option, and `b` has none.
fn repository() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("repo/.git/HEAD", "");
    scratch.write("outside/secret", "");
    symlink(scratch.path("outside"), scratch.path("repo/link")).unwrap();
    let mut plugins = Vec::new();
    for name in ["a", "b"] {
        scratch.write_plugin(&format!("repo/{name}"), &json!({ "Stop": always("true") }));
        plugins.push(json!({ "name": name, "source": format!("./{name}") }));
    }
    let level = json!({ "type": "number", "max": 5 });
    scratch.write_manifest(
        "repo/a",
        &json!({ "name": "a", "userConfig": { "level": level } }),
    );
    let listing = json!({ "name": "tools", "plugins": plugins }).to_string();
    scratch.write("repo/.claude-plugin/marketplace.json", &listing);
    scratch
}

/// Whether the command refuses the settings at the repository's top. With no client to be had, one
/// that accepts them cannot run.
fn refuses(scratch: &Scratch, command: &str) -> bool {
    let ran = scratch.run(command);
    let is_refused = ran.output().contains("../tenterhook.toml:2");
    ran.exits(if is_refused {
        Exit::BadInput
    } else {
        Exit::CannotRun
    });
    is_refused
}

#[test]
fn a_plugin_takes_its_own_table_or_else_the_nearest_in_its_repository() {
    let scratch = repository();
    scratch.write("tenterhook.toml", "[project]\nenvs = {}");
    assert!(!refuses(&scratch, "check repo/a"));

    scratch.write("repo/tenterhook.toml", "\u{feff}[project]\r\nenvs = {}\r\n");
    scratch.write("repo/a/tenterhook.toml", "[[step]]");
    scratch.write("repo/b/tenterhook.toml", "[project]");
    for command in ["check", "try --prompt hi"] {
        assert!(refuses(&scratch, &format!("{command} repo/a")));
        assert!(!refuses(&scratch, &format!("{command} repo/a --no-config")));
        assert!(!refuses(&scratch, &format!("{command} repo/b")));
    }
}

#[test]
fn a_shared_option_is_for_the_plugins_that_declare_it() {
    let scratch = repository();
    scratch.write("repo/tenterhook.toml", "[project]\noptions = { level = 9 }");
    assert!(refuses(&scratch, "check repo/a"));
    assert!(!refuses(&scratch, "check repo/b"));
}

#[test]
fn a_file_of_settings_alone_is_no_scenario() {
    let scratch = repository();
    scratch.write("repo/a/tenterhook.toml", "[project.env]\nplugin = 'x'");
    let ran = scratch.run("run repo/a/tenterhook.toml");
    ran.exits(Exit::BadInput).names("tenterhook init");
    scratch.write(
        "repo/a/s.toml",
        "[[step]]\nprompt = 'hi'\nexpect = { ran = 'Stop' }",
    );
    scratch.run("run repo/a").exits(Exit::CannotRun);
}

#[test]
fn a_files_own_steps_cannot_inherit_a_path_outside_the_repository() {
    let scratch = repository();
    let text = "[project]\ndependencies = { lib = '../link' }\n[[step]]\nprompt = 'hi'";
    scratch.write("repo/a/tenterhook.toml", text);
    scratch
        .run("run repo/a")
        .exits(Exit::BadInput)
        .names("tenterhook.toml:2");
}

#[test]
fn a_dependency_that_the_marketplace_lacks_is_told_of_without_a_client() {
    let scratch = repository();
    scratch.write_manifest("repo/a", &json!({ "name": "a", "dependencies": ["b"] }));
    scratch.write_manifest(
        "repo/b",
        &json!({ "name": "b", "dependencies": ["a", "gone"] }),
    );
    let ran = scratch.run("check repo/a --json").exits(Exit::CannotRun);
    assert_eq!(ran.names("`gone`").rules(), ["client-can"]);
}

mod wording {
    use super::*;

    #[test]
    fn of_bad_settings() {
        let scratch = repository();
        let mut text = String::new();
        for entry in BAD_ENTRIES {
            scratch.write("repo/tenterhook.toml", &format!("[project]\n{entry}\n"));
            text += &scratch.run("check repo/a").exits(Exit::BadInput).output();
        }
        insta::assert_snapshot!(scratch.masked(&text));
    }
}
