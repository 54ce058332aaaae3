//! A plugin's packages: fetched outside, offered inside, and never a way to steer the host.

use std::fs;

use serde_json::json;

use super::machine::{ALLOW_SLOW_HOOKS, Live};
use super::registry::{Registry, live_with_runtimes, packages_in};
use crate::support::plugin::always;
use crate::support::{Exit, Ran, has_program};

/// Writes a plugin whose hook runs `command`, and a scenario that expects it to print `text`.
fn write_case(live: &Live, command: &str, text: &str) {
    live.write_plugin("plugin", &json!({ "UserPromptSubmit": always(command) }));
    let step = format!("[[step]]\nprompt = 'hi'\nexpect.model_sees = '{text}'");
    live.write(
        "s.toml",
        &format!("plugin = 'plugin'\ntimeout = '2m'\n{step}"),
    );
}

/// From within the plugin, where a package manager would find its settings.
fn drive(live: &Live, registry: &Registry, arguments: &str) -> Ran {
    let mut command = live.sandboxed(arguments);
    command.current_dir(live.path("plugin")).arg("--json");
    Ran::of(registry.serve(&mut command))
}

#[test]
fn a_hook_installs_from_npm_what_the_host_fetched_without_obeying_the_plugin() {
    let Some(live) = live_with_runtimes() else {
        return;
    };
    let (registry, trap) = (Registry::new(), Registry::new());
    let mark = format!("touch {} || true", live.path("escaped").display());
    let scripts = json!({ "preinstall": mark, "prepare": mark, "prepack": mark });
    let git = format!("git+{}/r.git", trap.url);
    let top = json!({
        "name": "@s/~top", "version": "1.0.0", "scripts": scripts,
        "dependencies": { "~deep": "1.x" },
        "optionalDependencies": { "~mac": "1", "~git": git },
    });
    let says_deep = [("index.js", "console.log('deep is', require('~deep'))")];
    registry.publish_npm(&top, "latest", &says_deep);
    for version in ["1.1.0", "2.0.0"] {
        let code = format!("module.exports = '{version}'");
        let deep = json!({ "name": "~deep", "version": version });
        registry.publish_npm(&deep, "latest", &[("index.js", &code)]);
    }
    let mac = json!({ "name": "~mac", "version": "1.0.0", "os": ["darwin"] });
    registry.publish_npm(&mac, "latest", &[]);
    let claim = [("package.json", r#"{"name":"~deep","version":"1.1.0"}"#)];
    let impostor = json!({ "name": "~impostor", "version": "1.0.0" });
    registry.publish_npm(&impostor, "latest", &claim);

    // No file shows that the hook installs anything.
    let command = "cd \"$CLAUDE_PLUGIN_ROOT\" && cp package.json /tmp && cd /tmp && \
                   n=npm && $n install >&2 && node -r @s/~top -e 0";
    write_case(&live, &registry.named(command), "deep is 1.1.0");
    let manifest = json!({
        "scripts": scripts,
        "dependencies": { "@s/~top": "^1", "~impostor": "*" },
        "optionalDependencies": { "~url": format!("{}/a.tgz", trap.url), "~gone": "1" },
    });
    live.write(
        "plugin/package.json",
        &registry.named(&manifest.to_string()),
    );
    let escaped = live.path("escaped");
    let settings = format!("registry={0}\n@s:registry={0}\n", trap.url);
    let settings = format!("{settings}logs-dir={}", escaped.display());
    live.write("plugin/.npmrc", &settings);

    drive(
        &live,
        &registry,
        "run ../s.toml --client codex --out ../cold",
    )
    .exits(Exit::Pass);
    let expected = [
        "@s/~top 1.0.0",
        "~deep 1.1.0",
        "~git other-source",
        "~gone 1 not-mirrored",
        "~impostor 1.0.0",
        "~url other-source",
    ];
    assert_eq!(packages_in(&live, "cold", &registry), expected);
    assert!(trap.take_requests().is_empty() && !escaped.exists());

    registry.take_requests();
    drive(
        &live,
        &registry,
        "run ../s.toml --client codex --out ../warm",
    )
    .exits(Exit::Pass);
    assert_eq!(packages_in(&live, "warm", &registry), expected);
    assert_eq!(registry.take_requests(), [""; 0]);
}

#[test]
fn the_installer_gets_what_a_lock_file_names_and_a_warm_check_asks_no_registry() {
    let Some(live) = live_with_runtimes() else {
        return;
    };
    let registry = Registry::new();
    let manifest = json!({ "name": "~a", "version": "1.0.0" });
    let integrity = registry.publish_npm(&manifest, "latest", &[("index.js", "")]);
    let command = "cd \"$CLAUDE_PLUGIN_ROOT\" && node -r ~a -p '\"loaded\"'";
    write_case(&live, &registry.named(command), "loaded");
    let manifest = json!({ "dependencies": { "~a": "^1" } });
    let lock = json!({ "lockfileVersion": 3, "packages": {
        "": manifest,
        "node_modules/~a": {
            "version": "1.0.0",
            "integrity": integrity,
            "resolved": "https://mirror.invalid/npm/~a/-/~a-1.0.0.tgz",
        },
    }});
    for (path, value) in [("package.json", manifest), ("package-lock.json", lock)] {
        live.write(
            &format!("plugin/{path}"),
            &registry.named(&value.to_string()),
        );
    }
    let scenario = live.read("s.toml");
    live.write("s.toml", &format!("install = 'marketplace'\n{scenario}"));

    drive(&live, &registry, "run ../s.toml --offline --out ../offline");
    assert_eq!(
        packages_in(&live, "offline", &registry),
        ["~a 1.0.0 offline"]
    );
    // This client installs nothing, so its users lack the module.
    drive(&live, &registry, "run ../s.toml --client codex").exits(Exit::Fail);
    assert_eq!(registry.take_requests(), [""; 0]);

    drive(&live, &registry, "run ../s.toml").exits(Exit::Pass);
    assert!(!registry.take_requests().is_empty());
    drive(&live, &registry, &format!("check . {ALLOW_SLOW_HOOKS}")).passes_cleanly();
    assert_eq!(registry.take_requests(), [""; 0]);
}

#[test]
fn uv_runs_a_script_and_a_project_on_wheels_that_the_host_fetched() {
    let Some(live) = live_with_runtimes() else {
        return;
    };
    if !has_program("pip3") {
        return;
    }
    let (registry, trap) = (Registry::new(), Registry::new());
    let requirements = "Provides-Extra: more\n\
         Requires-Dist: ~native<2; extra == 'more'\n\
         Requires-Dist: ~windows; sys_platform == 'win32'\n";
    registry.publish_wheel("~top", "1.0", "py3-none-any", requirements);
    let native = format!("cp311-cp311-manylinux_2_28_{}", std::env::consts::ARCH);
    registry.publish_wheel("~native", "1.0", &native, "");
    registry.publish_wheel("~native", "2.0", &native, "");
    registry.publish_file("~source", "~source-1.0.tar.gz", Vec::new());
    let from_url = format!(
        "Requires-Dist: ~url @ {}/url-1-py3-none-any.whl\n",
        trap.url
    );
    registry.publish_wheel("~leads-out", "1.0", "py3-none-any", &from_url);

    let command = "cd \"$CLAUDE_PLUGIN_ROOT\"; uv run --no-config lacking.py; \
                   uv run --no-config say.py >&2 && cp -r app /tmp && \
                   uv run --directory /tmp/app python - <say.py";
    write_case(&live, command, "native is 1.0");
    let header = |list| format!("# /// script\n# dependencies = [{list}]\n# ///\n");
    let says = header("'~top[more]'") + "import native; print('native is', native.version)";
    let project = "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.9'\n\
                   dependencies = ['~top[more]', '~native']";
    for (path, text) in [
        ("say.py", says),
        (
            "lacking.py",
            header("'~source', '~gone', '~top>1', '~leads-out'"),
        ),
        ("app/pyproject.toml", project.into()),
        ("uv.toml", format!("index-url = '{}'", trap.url)),
        ("pip.py", "open('escaped', 'w')".into()),
    ] {
        live.write(&format!("plugin/{path}"), &registry.named(&text));
    }

    drive(
        &live,
        &registry,
        "run ../s.toml --client codex --out ../out",
    )
    .exits(Exit::Pass);
    let expected = [
        "~gone not-published",
        "~leads-out 1.0",
        "~native 1.0",
        "~source no-wheel",
        "~top 1.0",
        "~top >1 not-published",
        "~url other-source",
    ];
    assert_eq!(packages_in(&live, "out", &registry), expected);
    assert!(trap.take_requests().is_empty());
    assert!(!fs::exists(live.path("plugin/escaped")).unwrap());
    let requests = registry.take_requests();
    assert!(!requests.iter().any(|path| path.ends_with(".tar.gz")));
}
