//! The plugin as a whole: its loading, the network, a disable, an update and what it leaves behind.

use serde_json::json;

use super::sketch::{ROOT, Sketch, build, http, ran, shell};
use crate::client::facts::Listing;
use crate::gate::outcome::Report;
use crate::inputs::CheckPart;
use crate::journal::{Entry, HookEnd};
use crate::subject::Build;

fn stop_hook() -> Sketch {
    Sketch::of(&[shell("Stop", "hook")])
}

#[test]
fn a_load_error_drops_the_plugin_only_if_nothing_of_it_is_listed_or_ran() {
    let erring = |sketch: &mut Sketch| {
        sketch.reading.load_errors.push((0, "bad".into()));
        sketch.report()
    };
    erring(&mut stop_hook()).finds_only("dropped the plugin's hooks");
    erring(stop_hook().run(ran("Stop", "users own").from(None)))
        .finds_only("dropped the plugin's hooks");
    erring(stop_hook().run(ran("Stop", "hook"))).finds_only("could not load part of the plugin");
}

#[test]
fn a_load_error_points_at_the_event_that_it_names() {
    for (said, hook) in [
        ("at [\"Stop\", 0]", 1),
        ("at hooks.Stop.0", 1),
        ("somewhere", 0),
    ] {
        let mut sketch = Sketch::of(&[shell("Setup", "a"), shell("Stop", "b")]);
        sketch.reading.load_errors.push((0, said.into()));
        let line = sketch.case(|case| case.brief.declared[0].hooks[hook].line);
        assert_eq!(
            sketch.report().finds("plugin-loaded").line,
            Some(line),
            "{said}"
        );
    }
}

#[test]
fn a_defect_that_loses_no_hook_counts_only_if_the_client_lists_none() {
    let mut defective = build("plugin", "demo", &[shell("Stop", "hook")], &[]);
    defective
        .texts
        .get_mut("hooks/hooks.json")
        .unwrap()
        .insert(0, '\u{feff}');
    for (hooks, expected) in [
        (vec![("Stop".into(), "hook".into())], ""),
        (vec![], "dropped the plugin's hooks: in"),
    ] {
        let mut sketch = Sketch::of_builds(vec![defective.clone()]);
        sketch.reading.listings.push(Listing { row: 0, hooks });
        sketch.report().finds_only(expected);
    }
}

#[test]
fn another_rules_finding_does_not_excuse_a_hook_that_never_ran() {
    stop_hook()
        .expect("file = 'a'")
        .checking(CheckPart::Hooks)
        .report()
        .finds("hook-exercised");
}

fn attempt(line: &str) -> Entry {
    Entry::Tripwire {
        line: line.into(),
        model: false,
    }
}

#[test]
fn a_network_attempt_is_a_warning_unless_the_step_or_the_client_made_it() {
    let (elsewhere, command) = (
        "CONNECT example.invalid:443",
        Entry::Exec {
            argv: vec![],
            exit: Some(0),
            output: String::new(),
        },
    );
    stop_hook()
        .row(attempt(elsewhere))
        .report()
        .finds_only("pass no-network");
    stop_hook()
        .row(attempt("CONNECT api.anthropic.com:443"))
        .report()
        .finds_only("");
    Sketch::of(&[http("Stop")])
        .row(attempt("POST http://localhost/hook"))
        .report()
        .finds_only("");
    stop_hook()
        .row(attempt(elsewhere))
        .row(attempt(elsewhere))
        .row(command)
        .report()
        .finds_only("");
    for (tool, expected) in [("WebFetch", ""), ("Read", "pass no-network")] {
        let step = format!("tool = {{ name = '{tool}' }}\nexpect = {{ not_ran = 'Stop' }}");
        stop_hook()
            .steps(&[&step])
            .row(attempt(elsewhere))
            .report()
            .finds_only(expected);
    }
}

#[test]
fn a_network_attempt_is_laid_to_the_hook_that_was_running() {
    const EVENT: &str = "SessionEnd";
    let blames = |order: &str, root: &str| {
        let (mut sketch, mut run) = (Sketch::of(&[shell(EVENT, "hook")]), 0);
        sketch.beside(&[shell(EVENT, "hook")]);
        for happening in order.split(' ') {
            match happening {
                "start" => {
                    run = sketch.begin(ran(EVENT, "hook").from(Some(root))).next_row() as u32 - 1
                }
                "end" => {
                    _ = sketch.row(Entry::HookEnd(HookEnd {
                        run,
                        exit: Some(0),
                        ..HookEnd::default()
                    }))
                }
                _ => _ = sketch.row(attempt("CONNECT example.invalid:443")),
            }
        }
        sketch.report().finds("no-network").file.is_some()
    };
    assert!(blames("start attempt end attempt", ROOT));
    assert!(!blames("attempt start end", ROOT) && !blames("start end attempt", ROOT));
    assert!(!blames("start attempt end", "/sandbox/plugins/beside"));
}

fn surveyed(files: &[&str], settings: &serde_json::Value) -> Report {
    let survey = |files: &[&str], settings: String| {
        let files = files
            .iter()
            .map(|path| (format!("/sandbox/{path}"), String::new()));
        Entry::Survey {
            files: files.collect(),
            settings,
        }
    };
    let mut sketch = Sketch::of(&[]);
    sketch
        .row(survey(&["project/kept"], r#"{"kept": 1}"#.into()))
        .row(survey(files, settings.to_string()));
    sketch.checking(CheckPart::Hooks).report()
}

#[test]
fn what_git_or_the_client_writes_anyway_is_no_leftover() {
    let routine = [
        "project/kept",
        "project/.git/index",
        "project/tenterhook-notes.txt",
        "home/.claude/settings.json",
    ];
    surveyed(
        &routine,
        &json!({ "kept": 1, "enabledPlugins": { "a": true }, "hooks": {}, "model": null }),
    )
    .finds_only("");
    surveyed(&[], &json!({ "model": "other" })).finds_only("the setting `model`");
    let left = [
        "home/.state",
        "project/.git/config",
        "project/.git/hooks/pre-commit",
        "project/a",
    ];
    let few = surveyed(&left[..3], &json!({}));
    assert_eq!(
        few.finds("3 files left after uninstall: ~/.state, ./.git/config, ./.git/hooks/pre-commit")
            .evidence,
        None
    );
    assert_eq!(
        surveyed(&left, &json!({}))
            .finds("4 files")
            .evidence
            .as_ref()
            .unwrap()
            .lines()
            .count(),
        4
    );
}

#[test]
fn an_update_is_delivered_if_its_files_are_there_and_nothing_old_ran() {
    let version = |name: &str, version: &str| {
        let mut build: Build = build(
            name,
            "demo",
            &[
                shell("Stop", &format!("./hook.sh {name}")),
                shell("Stop", &format!("echo {name}")),
            ],
            &[("hook.sh", name)],
        );
        build.texts.insert(
            ".claude-plugin/plugin.json".into(),
            format!("{:#}", json!({ "name": "demo", "version": version })),
        );
        build
    };
    let updated = |new_version, on_disk, commands: &[&str]| {
        let mut sketch = Sketch::of_builds(vec![version("old", "1"), version("new", new_version)]);
        sketch
            .steps(&["prompt = 'hi'\nname = 'after'\nexpect = { not_ran = 'Setup' }"])
            .on_disk(&[(ROOT, on_disk)]);
        commands
            .iter()
            .for_each(|command| _ = sketch.run(ran("Stop", command)));
        sketch.checking(CheckPart::Update).report()
    };
    let undelivered =
        "fail update-delivered: the update does not deliver the new files, even after a restart";
    updated("2", 1, &["./hook.sh new"]).finds_only("");
    for report in [
        updated("2", 0, &[]),
        updated("2", 1, &["./hook.sh old"]),
        updated("2", 1, &["echo old"]),
    ] {
        assert_eq!(report.lines(), [undelivered]);
    }
    let same_version = updated("1", 0, &[]);
    let finding = same_version.finds("both builds declare version 1 | raise \"version\"");
    assert_eq!(
        (finding.file.as_deref(), finding.line),
        (Some(".claude-plugin/plugin.json"), Some(3))
    );
}
